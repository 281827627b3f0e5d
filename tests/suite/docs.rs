//! Runs the `console` examples of the README and the manual, each page in a fresh repository.

use std::path::{Path, PathBuf};

use git_tutti::base::text;

use crate::support::World;

fn pages() -> Vec<PathBuf> {
    let top = Path::new(env!("CARGO_MANIFEST_DIR"));
    let manual = fs_err::read_dir(top.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    manual
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .chain([top.join("README.md")])
        .collect()
}

#[test]
fn the_examples_give_what_they_show() {
    let mut ran = 0;
    for page in pages() {
        let content = fs_err::read_to_string(&page).unwrap();
        let blocks =
            content.split("```console\n").skip(1).map(|rest| rest.split("\n```").next().unwrap());
        let programs: Vec<_> = blocks
            .flat_map(str::lines)
            .filter_map(|line| line.strip_prefix("$ ")?.split(' ').next())
            .collect();
        if programs.is_empty() {
            continue;
        }
        let (world, cases) = (World::new(), trycmd::TestCases::new());
        // Trycmd would pass on our environment, and pass over a program that it has not been told of.
        for program in &programs {
            let line = text::shell_line(&world.program(program).command).unwrap();
            let wrapper = world.top.join("wrappers").join(program);
            world.write(&wrapper, [b"#!/bin/sh\n", line.as_slice(), b" \"$@\"\n"].concat());
            cases.register_bin(*program, wrapper);
        }
        cases.case(&page).run();
        ran += programs.len();
    }
    assert!(ran > 0);
}

#[test]
fn every_link_between_pages_leads_somewhere() {
    for page in pages() {
        let content = fs_err::read_to_string(&page).unwrap();
        let targets = content.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.is_empty() && !target.contains("://")) {
            assert!(page.with_file_name(target).exists(), "{} links to {target}", page.display());
        }
    }
}
