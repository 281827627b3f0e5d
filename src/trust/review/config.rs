//! The review of `tutti.toml` and what it covers.

use std::collections::HashSet;

use bstr::ByteSlice;
use indexmap::IndexMap;

use super::{Line, Section};
use crate::config::{DevServer, ProjectConfig, RunIn, WORKTREE_INCLUDE, variables};
use crate::trust::approved::{Request, is_config};

const FULL_RIGHTS: &str = "runs with your full rights";
const SANDBOXED: &str = "runs in the sandbox";
const READABLE: &str = "the agent can read this";

pub(super) fn sections(request: &Request) -> Vec<Section> {
    let config = &request.config;
    let mut sections = vec![Section::new("Setup", setup(request))];
    for (name, server) in &config.dev {
        sections.push(Section::new(&format!("Dev server {name}"), dev_server(server)));
    }
    let ignored =
        request.ignored.iter().map(|ignored| Line::item("", &ignored.key).note(&ignored.why));
    sections.extend([
        Section::new("Check", commands(&config.check.run, |line| line.note(SANDBOXED))),
        Section::new("Teardown", commands(&config.teardown.run, rights(config.teardown.place))),
        Section::new("Variables", variables(&config.env).chain(passed_to_agent(config))),
        Section::new("Agents", agents(config)),
        Section::new("Files that this approval covers", covered(request)),
        Section::new("Ignored", ignored),
    ]);
    sections
}

fn setup(request: &Request) -> Vec<Line> {
    let setup = &request.config.setup;
    let include = request.bundle.content(WORKTREE_INCLUDE).unwrap_or_default();
    let included =
        include.lines().filter(|line| !line.trim().is_empty() && !line.starts_with(b"#"));
    let mut lines: Vec<_> =
        setup.copy.iter().map(|glob| Line::item("copy", glob).warning(READABLE)).collect();
    lines.extend(included.map(|pattern| {
        let line = Line::item("copy", pattern).note("from .worktreeinclude");
        if pattern.starts_with(b"!") { line } else { line.warning(READABLE) }
    }));
    lines.extend(setup.link.iter().map(|glob| Line::item("link", glob).warning(READABLE)));
    lines.extend(setup.after.iter().map(|server| Line::item("after", server)));
    lines.extend(commands(&setup.run, |line| line.warning(FULL_RIGHTS)));
    lines
}

fn dev_server(server: &DevServer) -> Vec<Line> {
    let mut lines = commands(&server.run, rights(server.place));
    lines.extend(server.dir.iter().map(|folder| Line::single("folder", folder)));
    lines.extend(server.port.map(|port| Line::single("port", &port.to_string())));
    lines.extend(server.after.iter().map(|server| Line::item("after", server)));
    lines.extend(variables(&server.env));
    lines
}

fn rights(place: RunIn) -> impl Fn(Line) -> Line {
    move |line| match place {
        RunIn::Session => line.note(SANDBOXED),
        RunIn::Checkout => line.warning(&format!("{FULL_RIGHTS}, in your checkout")),
    }
}

/// Order matters, so commands are compared by position.
fn commands(commands: &[String], rights: impl Fn(Line) -> Line) -> Vec<Line> {
    let line = |(position, command): (usize, &String)| Line {
        identity: format!("run {position}"),
        ..Line::single("run", command)
    };
    commands.iter().enumerate().map(line).map(rights).collect()
}

fn variables(env: &IndexMap<String, String>) -> impl Iterator<Item = Line> {
    env.iter().map(|(name, value)| {
        let mut line = Line::item("set", name).hiding(value.as_str());
        let mut sources = variables::references(value);
        sources.retain(|source| !source.starts_with("TUTTI_") && source != "PORT");
        if !sources.is_empty() {
            line = line.warning(&format!("built from ${}", sources.join(", $")));
        }
        if variables::loads_code(name) {
            line.warning("can make any command load other code")
        } else {
            line
        }
    })
}

fn passed_to_agent(config: &ProjectConfig) -> impl Iterator<Item = Line> {
    let mut seen = HashSet::new();
    config.agent.env.allow.iter().filter(move |name| seen.insert(*name)).map(|name| {
        match config.env.get(name) {
            Some(_) => {
                Line::item("pass", name).note("the agent can read the value that this file sets")
            }
            None => Line::item("pass", name)
                .warning("the agent can read its value from your environment"),
        }
    })
}

fn agents(config: &ProjectConfig) -> impl Iterator<Item = Line> {
    let default = config.agent.default.iter().map(|name| Line::single("default", name));
    default.chain(config.agents.iter().map(|(name, agent)| {
        let command = shlex::try_join(agent.command.iter().map(String::as_str)).unwrap_or_default();
        Line::item("custom", name)
            .showing(&format!("{name}: {command}"))
            .note("runs in the sandbox, when you name it")
    }))
}

fn covered(request: &Request) -> Vec<Line> {
    let bundle = &request.bundle;
    let mut lines: Vec<_> =
        bundle.files.values().filter(|file| !is_config(&file.path)).map(Line::file).collect();
    let links = bundle.links.iter();
    lines.extend(links.map(|(path, target)| {
        Line::item("symlink", path).note(&format!("leads to {}", target.as_bstr()))
    }));
    let is_unmatched = |input: &&String| {
        let input = input.trim_start_matches("./").trim_end_matches('/');
        let start = input.split(['*', '?', '[']).next().unwrap_or_default();
        !bundle
            .files
            .keys()
            .chain(bundle.links.keys())
            .any(|path| path.starts_with(start.as_bytes()))
    };
    let unmatched = request.config.setup.inputs.iter().filter(is_unmatched);
    lines.extend(unmatched.map(|input| {
        Line::item("input", input).warning("covers nothing: it is missing, or git ignores it")
    }));
    lines
}
