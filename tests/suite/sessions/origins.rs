//! The ways to start: from a ref, a branch, a checkpoint or uncommitted work, and with several agents.

use crate::support::{Outcome, World};

#[track_caller]
fn start(world: &World, flags: &[&str], script: &str) -> Outcome {
    world.tutti(&[&["start"], flags, &["--", "sh", "-ec", script]].concat()).ok()
}

#[test]
fn base_and_branch_start_from_other_commits() {
    let world = World::new();
    world.sh("git tag -a v1 -m v1; git clone -q . ../origin; git remote add origin ../origin
              cd ../origin; git switch -qc feature/login; echo theirs > README.md; git commit -qam theirs").ok();
    world.git(&["fetch", "--quiet", "origin"]);
    world.commit("README.md", "newer\n");
    assert_eq!(start(&world, &["--base", "v1"], "cat README.md").stdout, "hello\n");
    assert_eq!(
        start(&world, &["--branch", "feature/login"], "cat README.md")
            .says("session feature-login")
            .stdout,
        "theirs\n"
    );
    world.tutti(&["start", "--branch", "v1", "--", "true"]).exits(1).says("there is no branch v1");
}

#[test]
fn with_changes_copies_uncommitted_work_and_leaves_yours() {
    let world = World::new();
    world.commit(".gitignore", "ignored\n");
    world.commit("gone", "");
    world.commit("swap/file", "");
    world.sh("echo edited > README.md; rm -r gone swap; echo file > swap; echo new > staged; git add staged; mkdir d; ln -s x d/link; touch ignored").ok();
    let before = world.git(&["status", "--short"]);
    let seen = start(
        &world,
        &["--with-changes"],
        "git add -A; git status --short --no-renames --ignored; cat README.md swap",
    )
    .stdout;
    assert_eq!(
        seen,
        "M  README.md\nA  d/link\nD  gone\nA  staged\nA  swap\nD  swap/file\nedited\nfile\n"
    );
    assert_eq!(world.git(&["status", "--short"]), before);
}

#[test]
fn from_checkpoint_starts_with_those_files() {
    let world = World::new();
    world.session_running("first", "echo a > file; git add file; git commit -qm a; rm README.md; git tutti checkpoint; echo b > file");
    assert_eq!(
        start(&world, &["second", "--from-checkpoint", "2"], "ls; cat file").stdout,
        "file\na\n"
    );
    world
        .tutti(&["start", "--from-checkpoint", "first:9", "--", "true"])
        .exits(1)
        .says("there is no checkpoint 9");
    world.tutti(&["archive", "-s", "first"]).ok();
    world.tutti(&["prune", "--yes"]).ok();
    fs_err::remove_file(world.worktree_of("second").join("file")).unwrap();
    world.tutti(&["restore", "1"]).ok();
    assert_eq!(world.read(world.worktree_of("second").join("file")), "a\n");
}

#[test]
fn several_agents_each_get_a_session_for_one_prompt() {
    let world = World::new();
    let agent = |name: &str| {
        format!("[agents.{name}]\ncommand = ['sh', '-c', 'echo {name} > who; sleep 600']\n")
    };
    world.user_config(&(agent("red") + &agent("blue")));
    world.tutti(&["start", "-p", "Paint it", "--agent", "red", "--agent", "blue"]).ok();
    for name in ["red", "blue"] {
        let session = format!("paint-{name}");
        assert_eq!(world.listed(&session)["last_prompt"], "Paint it");
        let who = world.worktree_of(&session).join("who");
        crate::support::eventually("the agent has run", || {
            fs_err::read_to_string(&who).is_ok_and(|who| who.trim() == name)
        });
    }
}

#[test]
fn submodules_are_there_or_the_user_is_told_why_not() {
    let world = World::new();
    world.sh("git config --global protocol.file.allow always
        for name in inner outer unused; do git init -q ../$name; echo $name > ../$name/file; git -C ../$name add file; git -C ../$name commit -qm $name; done
        git -C ../outer submodule -q add ../inner; git -C ../outer commit -qm nested
        git submodule -q add ../outer 'lib/the outer'; git submodule -q add ../unused; git commit -qm modules
        git submodule -q update --init --recursive; git submodule -q deinit unused; rm -rf ../inner ../outer").ok();
    let started = world.session_running(
        "one",
        "cat 'lib/the outer/file' 'lib/the outer/inner/file'; git status --short",
    );
    assert_eq!(started.says("submodule unused is empty").stdout, "outer\ninner\n");
}

#[test]
fn lfs_files_are_there_or_the_user_is_told_why_not() {
    let world = World::new();
    world.install(&["git-lfs"]);
    world.sh("git lfs install; git lfs track '*.bin'; echo large > a.bin; git add -A; git commit -qm lfs
              GIT_LFS_SKIP_SMUDGE=1 git clone -q . ../clone; GIT_LFS_SKIP_SMUDGE=1 git clone -q . ../cut-off; git -C ../cut-off remote set-url origin ../nowhere").ok();
    let script = ["start", "--", "sh", "-c", "cat a.bin; git status --short"];
    for checkout in ["repo", "clone"] {
        assert_eq!(
            world.tutti(&script).at(world.top.join(checkout)).ok().stdout,
            "large\n",
            "{checkout}"
        );
    }
    world
        .tutti(&script)
        .at(world.top.join("cut-off"))
        .ok()
        .says("only pointers in this session")
        .says("oid sha256:");
}

#[test]
fn with_changes_names_the_nested_repository_that_it_leaves_out() {
    let world = World::new();
    world.sh("git init -q nested; touch nested/file; git rm -q --cached README.md").ok();
    let started = world.tutti(&["start", "--with-changes", "--", "ls"]).ok();
    let started = started.says("did not copy nested/").says("changes to 1 file");
    assert_eq!(started.stdout, "README.md\n");
}

#[test]
fn ignored_hook_runners_come_along_however_their_folder_is_spelled() {
    let world = World::new();
    world.commit(".hooks/readme", "");
    world.write(".hooks/_/.gitignore", "*\n");
    world.write(".hooks/_/pre-commit", "#!/bin/sh\necho the hook ran\n");
    world.git(&["config", "core.hooksPath", "./.hooks/_/"]);
    world.session_running("one", "git commit -q --allow-empty -m try").says("the hook ran");
}
