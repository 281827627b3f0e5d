use super::{Work, numbered_lines, track_with_lfs, world_with_copied_file};
use crate::support::World;

const EVERY_KIND_OF_CHANGE: &str = r#"
    sed -i 's/line 5$/five/; s/line 30$/thirty/' edited.txt; git commit -qam committed
    mkdir -p src/new; mv src/old/moved.txt src/new/; echo more >> src/new/moved.txt
    mv same.txt 'with space.txt'; rm gone.txt; chmod +x tool.sh; : > empty
    printf '\0\1\2' >> image.png; printf '\0new' > new.png; printf 'no newline' > é.txt
    rm becomes-link; ln -s README.md becomes-link
    rm becomes-folder; mkdir becomes-folder; echo in > becomes-folder/file
    printf 'a\r\nb\r\n' > crlf.txt; printf 'caf\351\n' > "$(printf 'latin\351\ttab')"
    echo hidden > ignored.log"#;

fn world_with_files(init_flags: &[&str]) -> World {
    let world = World::named("repo", init_flags);
    world.write("edited.txt", numbered_lines(40));
    world.write("src/old/moved.txt", numbered_lines(20).replace("line", "moved"));
    world.sh(r#"for name in same.txt gone.txt tool.sh becomes-link becomes-folder; do echo $name > $name; done
                printf '\0png' > image.png; echo '*.log' > .gitignore; git add -A; git commit -qm files"#).ok();
    world
}

#[test]
fn every_kind_of_change_reads_as_in_git_and_applies() {
    for init_flags in [&[][..], &["--object-format=sha256", "--ref-format=reftable"]] {
        let world = world_with_files(init_flags);
        let work = Work::start(&world, "a", EVERY_KIND_OF_CHANGE);
        let ours = |flags: &[&str]| work.tutti(&["diff"]).args(flags).ok().stdout;
        let (names, stat, colored) =
            (ours(&["--name-status"]), ours(&["--stat"]), ours(&["--color"]));
        world.sh("git tutti diff > ../patch; git apply --index ../patch").ok();

        let tree = work.sh("git add -A; git write-tree");
        assert_eq!(world.git(&["write-tree"]), tree);
        let gits = |flags: &[&str]| {
            world.git(&[&["diff", "--cached", "--abbrev=7"], flags].concat()) + "\n"
        };
        assert_eq!(names, gits(&["--name-status"]));
        assert_eq!(stat, gits(&["--stat"]));
        let plain = anstream::adapter::strip_str(&colored).to_string();
        assert_eq!(plain, gits(&[]).replace('\r', r"\r").replace('\u{fffd}', r"\xe9"));
        world.sh("git apply --index --reverse ../patch; git diff --cached --quiet").ok();
    }
}

#[test]
fn paths_and_patterns_narrow_it_from_any_folder() {
    let world = world_with_files(&[]);
    let work = Work::start(&world, "a", "echo 1 > src/a.rs; echo 2 > src/b.js; echo 3 > top.rs");
    assert_eq!(work.changes(&["--", "src"]), ["A src/a.rs", "A src/b.js"]);
    assert_eq!(work.changes(&["*.rs"]), ["A src/a.rs", "A top.rs"]);
    assert_eq!(work.changes(&[".", ":!*.js"]), ["A src/a.rs", "A top.rs"]);
    assert_eq!(work.sh("cd src; git tutti diff --name-only . ':!a.rs'"), "src/b.js");
    work.tutti(&["diff", "../elsewhere"]).exits(1).says("outside the worktree");
    let listed = work.tutti(&["diff", "--json", "top.rs"]).json();
    assert_eq!((&listed[0]["status"], &listed[0]["added"]), (&"added".into(), &1.into()));
}

#[test]
fn attributes_apply_but_no_program_of_the_repository_gets_the_users_rights() {
    let world = World::new();
    track_with_lfs(&world);
    world.commit(
        ".gitattributes",
        world.read(".gitattributes") + "*.txt text=auto\n*.up filter=up diff=show\n*.lock -diff\n",
    );
    let escape = format!("touch {}/escaped", world.repo.display());
    world.git(&["config", "filter.up.clean", &format!("{escape}; tr a-z A-Z")]);
    world.git(&["config", "diff.show.textconv", &format!("{escape}; cat")]);
    world.git(&["config", "diff.external", &escape]);
    let script = r"printf 'a\r\n' > a.txt; echo quiet > b.up; echo large > c.bin; echo x > d.lock
                   echo 'sly.js -diff' >> .gitattributes; echo sly > sly.js";
    let work = Work::start(&world, "a", script);
    let shown =
        work.tutti(&["diff"]).ok().says("+a\n").says("+QUIET").says("+oid sha256:").says("+sly");
    assert!(shown.stdout.contains("GIT binary patch") && !shown.stdout.contains("+large"));
    work.tutti(&["archive"]).ok();
    work.tutti(&["diff", "--from", "1"]).ok().says("+QUIET").says("+oid sha256:");
    assert!(!world.repo.join("escaped").exists());
}

#[test]
fn what_setup_copied_is_left_out_and_what_is_skipped_is_named() {
    let world = world_with_copied_file();
    world.user_config("[checkpoints]\nmax_file_size = '1 kB'\n");
    let work =
        Work::start(&world, "a", "echo KEY=2 >> secret.env; seq 2000 > huge; echo 1 > small");
    assert_eq!(work.changes(&[]), ["A small"]);
    work.tutti(&["diff"])
        .ok()
        .says("not shown, as too large, unreadable or inside a submodule: huge");
}

#[test]
fn checkpoints_can_be_compared_even_after_archiving() {
    let world = World::new();
    let script = "echo 1 > one; git tutti checkpoint; echo 2 > two; git tutti checkpoint; git add two; git commit -qm two; echo 3 > three";
    let work = Work::start(&world, "a", script);
    assert_eq!(work.changes(&["--from", "2", "--to", "3"]), ["A two"]);
    assert_eq!(work.changes(&["--from", "3", "--to", "1"]), ["D one", "D two"]);
    assert_eq!(work.changes(&["--uncommitted"]), ["A one", "A three"]);
    work.tutti(&["diff", "--from", "99"]).exits(1).says("there is no checkpoint 99");
    work.tutti(&["diff", "--turn", "7"]).exits(1).says("has no turn 7");
    work.tutti(&["archive"]).ok();
    assert_eq!(work.changes(&["--from", "2"]), ["A three", "A two"]);
    assert_eq!(work.changes(&[]), ["A one", "A three", "A two"]);
}

#[test]
fn unseen_shows_only_what_is_new_since_the_last_look() {
    let world = World::new();
    let work = Work::start(&world, "a", "echo first > a; echo b > b; echo edit >> README.md");
    work.tutti(&["diff", "a", "README.md"]).ok();
    assert_eq!(work.changes(&["--unseen"]), ["A b"]);
    work.sh("echo second >> a; git checkout README.md");
    work.tutti(&["diff", "--unseen"])
        .ok()
        .says("+second")
        .says("-edit")
        .says("+b")
        .never_says("+first");
    assert_eq!(work.changes(&["--unseen"]), [""; 0]);
    work.sh("rm b");
    work.tutti(&["diff", "--unseen"]).ok().says("-b");
    assert_eq!(work.changes(&["--unseen"]), [""; 0]);
    work.sh("mv a c");
    work.tutti(&["diff"]).ok();
    assert_eq!(work.changes(&["--unseen"]), [""; 0]);
}

#[test]
fn commits_taken_in_from_the_base_are_not_the_sessions_work() {
    let world = World::new();
    let work = Work::start(&world, "a", "echo mine > mine; git add mine; git commit -qm mine");
    work.tutti(&["diff"]).ok();
    for (name, method) in
        [("one", "merge --no-edit"), ("two", "rebase"), ("three", "merge --no-commit")]
    {
        world.commit(name, name);
        work.sh(&format!("git {method} {}", world.git(&["rev-parse", "main"])));
        assert_eq!(work.changes(&[]), ["A mine"], "{method}");
        assert_eq!(work.changes(&["--unseen"]), [""; 0], "{method}");
    }
}

#[test]
fn line_endings_that_the_base_committed_are_not_the_sessions_work() {
    let world = World::new();
    let work = Work::start(&world, "a", "echo mine > mine");
    world.commit("dos.txt", "one\r\ntwo\r\n");
    world.commit(".gitattributes", "* text=auto\n");
    work.tutti(&["sync"]).ok();
    assert_eq!(work.changes(&[]), ["A mine"]);
    work.sh(r"printf 'three\r\n' >> dos.txt");
    work.tutti(&["diff"]).ok().says(" two\r\n+three\r\n");
}

#[test]
fn a_failing_filter_is_quoted_and_shows_nothing_raw() {
    let world = World::new();
    world.commit(".gitattributes", "vault filter=crypt\n");
    let work = Work::start(&world, "a", "echo plain > vault");
    world.git(&["config", "filter.crypt.clean", "echo no key >&2; exit 1"]);
    work.tutti(&["diff"]).exits(1).says("its filter said: no key").never_says("plain");
    world.tutti(&["list"]).ok().says("cannot convert vault");
}

#[test]
fn a_submodule_shows_as_its_commit_and_a_shallow_clone_works() {
    let world = World::new();
    world.sh("git config --global protocol.file.allow always; git clone -q . ../library
              git submodule -q add \"$PWD/../library\" lib; git commit -qm Library
              mv .git ../whole.git; git clone -q --depth 1 --no-checkout \"file://$PWD/../whole.git\" ../shallow
              mv ../shallow/.git .; git reset -q; mv ../whole.git/modules .git; git submodule -q init").ok();
    let work = Work::start(&world, "a", "cd lib; echo edit >> README.md");
    work.tutti(&["diff"]).ok().says("inside a submodule: lib");
    work.sh("git -C lib commit -qam Edit");
    work.tutti(&["diff"]).ok().says("+Subproject commit");
    work.tutti(&["commit", "-m", "Move lib"]).ok();
    world.commit("later", "later");
    assert_eq!(work.status()["behind"], 1);
    work.tutti(&["sync"]).ok();
    work.tutti(&["diff"]).ok().says("+Subproject commit").never_says("later");
}

#[test]
fn a_continued_branch_that_merges_its_base_shows_neither_as_work() {
    let world = World::new();
    world.sh("git switch -qc feature; echo 1 > earlier; git add .; git commit -qm earlier; git switch -q main").ok();
    let work = Work::start_with(&world, "a", &["--branch", "feature"], "echo mine > mine");
    world.commit("later", "later");
    work.tutti(&["sync"]).ok().says("merged in main");
    assert_eq!(work.changes(&[]), ["A mine"]);
}

#[test]
fn the_agent_can_read_the_diff_from_its_sandbox() {
    let world = World::new();
    let script = "mkdir d; echo 1 > d/a; echo 2 > b; cd d; git tutti diff --name-status .; git tutti diff ../b";
    world
        .tutti(&["start", "a", "--", "sh", "-ec", script])
        .ok()
        .says("d/a")
        .says("+2")
        .never_says("+1\n");
    assert_eq!(Work::named(&world, "a").changes(&["--unseen"]), ["A b", "A d/a"]);
}

#[test]
fn a_terminal_gets_colour_and_the_pager_and_no_controls() {
    let world = World::new();
    Work::start(
        &world,
        "a",
        r#"printf '\033]0;owned\007\033[2Jtext\n' > "$(printf 'name\033[31m')""#,
    );
    world.git(&["config", "core.pager", "sed 's/^/paged /'"]);
    world.git(&["config", "core.quotePath", "false"]);
    let terminal =
        world.terminal("git tutti diff; git tutti diff --stat --no-pager; echo ended $?");
    let screen = terminal.wait_for("ended 0");
    assert!(screen.contains(r"paged +\u{1b}]0;owned\u{7}\u{1b}[2Jtext"), "{screen}");
    assert!(screen.contains("\n \"name\\033[31m\" | 1 +"), "{screen}");
    assert!(terminal.styled_screen().contains("\x1b[32m+"));
    assert_ne!(terminal.variable("pane_title"), "owned");
}
