//! Our hooks beside other people's, with the real hook managers.

use super::notices;
use crate::support::{World, newest};

/// A hook manager whose `post-merge` hook appends to `../theirs`.
struct Manager {
    tool: &'static str,
    file: &'static str,
    config: &'static str,
    install: &'static str,
}

const HUSKY: Manager = Manager {
    tool: "husky",
    file: ".husky/post-merge",
    config: "echo ran >>../theirs\n",
    install: "husky",
};
const LEFTHOOK: Manager = Manager {
    tool: "lefthook",
    file: "lefthook.yml",
    config: "# Ours.\npost-merge:\n    commands:\n        theirs:\n            run: echo ran >>../theirs\n",
    install: "lefthook install",
};
const PRE_COMMIT: Manager = Manager {
    tool: "pre-commit",
    file: ".pre-commit-config.yaml",
    config: "repos:\n- repo: local\n  hooks:\n  - id: theirs\n    name: theirs\n    entry: sh -c 'echo ran >>../theirs'\n    \
             language: system\n    stages: [post-merge]\n    always_run: true\n",
    install: "pre-commit install -t post-merge",
};

impl Manager {
    fn world(&self) -> World {
        let world = World::new();
        world.install(&[self.tool]);
        world.commit(self.file, self.config);
        world.commit("tutti.toml", "check.run = 'true'\n");
        world
    }

    fn lives_beside_ours(&self, is_ours_first: bool, is_git_new: bool) {
        let world = self.world();
        if is_git_new {
            world.use_git(newest("git"));
        }
        if is_ours_first {
            world.approve();
        }
        world.sh(self.install).ok();
        if !is_ours_first {
            let before = hook_files(&world);
            world.sh("git tutti install; git tutti uninstall").ok();
            assert_eq!(hook_files(&world), before);
            world.approve();
        }
        // Only these two push a hook file aside.
        if is_ours_first && !is_git_new && self.tool != "pre-commit" && !has_config_hooks(&world) {
            world.tutti(&["doctor"]).exits(1).says("git tutti install");
            world.tutti(&["doctor", "--fix"]).ok();
        }
        both_run(&world);
    }

    fn carries_team_entries(&self, install: &str) {
        let world = self.world();
        world.tutti(&["install", "--team"]).ok().says("Wrote");
        world.tutti(&["install", "--team"]).ok().says("already there");
        assert_eq!(world.trust_state(), "unapproved");
        world.sh(&format!("git add -A; git commit -qm team; {install}")).ok();
        world.tutti(&["install"]).ok().says("already installed");
        world.approve();
        both_run(&world);
        world
            .sh("rm ../bin/git-tutti; git switch -qc without; git switch -q main")
            .ok()
            .never_says("not found");
        world.pull("tutti.toml", "").never_says("not found").never_says("Failed");
    }
}

fn has_config_hooks(world: &World) -> bool {
    world.git(&["config", "--list"]).contains("hook.tutti")
}

/// Every byte, mode and link that an install might touch.
fn hook_files(world: &World) -> String {
    let list = "find .git/config .git/hooks* .husky .githooks* ~/hooks* 2>/dev/null | sort";
    world.sh(&format!("{list} | while read -r f; do stat -c '%N %a' \"$f\"; if [ -f \"$f\" ]; then cksum <\"$f\"; fi; done")).ok().stdout
}

#[track_caller]
fn both_run(world: &World) {
    world.write("../theirs", "");
    let pulled = world.pull("tutti.toml", "check.run = 'changed'\n");
    assert_eq!((notices(&pulled), &*world.read("../theirs")), (1, "ran\n"), "{pulled:?}");
}

fn lives_beside_ours_in_any_order(manager: &Manager) {
    for (is_ours_first, is_git_new) in [(false, false), (true, false), (false, true), (true, true)]
    {
        manager.lives_beside_ours(is_ours_first, is_git_new);
    }
}

#[test]
fn husky() {
    lives_beside_ours_in_any_order(&HUSKY);
    HUSKY.carries_team_entries("husky");
}

#[test]
fn lefthook() {
    lives_beside_ours_in_any_order(&LEFTHOOK);
    LEFTHOOK.carries_team_entries("lefthook install");
}

#[test]
fn pre_commit() {
    lives_beside_ours_in_any_order(&PRE_COMMIT);
    PRE_COMMIT.carries_team_entries("pre-commit install");
}

#[test]
fn git_lfs() {
    for is_ours_first in [false, true] {
        let world = World::new();
        world.install(&["git-lfs"]);
        world.commit("tutti.toml", "check.run = 'true'\n");
        if is_ours_first {
            world.approve();
        }
        if world.sh("git lfs install").outcome().code != 0 {
            assert!(is_ours_first);
            world.tutti(&["doctor"]).exits(1).says("Git LFS");
            world.tutti(&["doctor", "--fix"]).ok();
        }
        world.approve();
        world.commit_upstream("tutti.toml", "check.run = 'changed'\n");
        let pulled = world.sh("git pull -q").env("GIT_TRACE", "1").ok().says("git-lfs post-merge");
        assert_eq!(notices(&pulled), 1);
        world.sh("git tutti uninstall; git lfs update").ok();
    }
}

#[test]
fn plain_hooks_keep_their_name_arguments_and_exit_code() {
    let shell = "#!/usr/bin/env bash\n[ \"${0##*/}\" = post-merge ] || exit 7\necho ran >>../theirs; exec true";
    let python = "#!/usr/bin/python3\nimport os, sys, helper\nif os.path.basename(sys.argv[0]) != 'post-merge': sys.exit(7)\n\
                  if sys.argv[1:] == ['0']: open('../theirs', 'a').write(helper.WORD)\n";
    for (folder, script, place) in [
        (".git/hooks", shell, "cp"),
        (".git/hooks", python, "cp"),
        (".git/hooks", shell, "ln -s"),
        (".git/hooks", shell.split_once('\n').unwrap().1, "cp"),
        (".githooks", shell, "cp"),
        ("../home/hooks", python, "cp"),
    ] {
        let mut world = World::new();
        world.env.insert("PYTHONDONTWRITEBYTECODE".into(), "1".into());
        world.commit("tutti.toml", "check.run = 'true'\n");
        world.write("../script", script);
        world.write(format!("{folder}/helper.py"), "WORD = 'ran\\n'\n");
        world.sh(&format!("chmod 750 ../script; for hook in post-merge post-checkout; do {place} $PWD/../script {folder}/$hook; done")).ok();
        match folder {
            ".githooks" => drop(
                world
                    .sh("git config core.hooksPath .githooks; git add -A; git commit -qm hooks")
                    .ok(),
            ),
            "../home/hooks" => drop(world.sh("git config --global core.hooksPath '~/hooks'").ok()),
            _ => {}
        }
        world.commit_upstream("other.txt", "");
        let before = hook_files(&world);
        world.approve();
        if folder != ".git/hooks" && !has_config_hooks(&world) {
            assert_eq!(hook_files(&world), before, "approving must not change what others see");
        }
        world.tutti(&["install"]).ok();
        let installed = hook_files(&world);
        world.tutti(&["install"]).ok().says("already installed");
        assert_eq!(hook_files(&world), installed);
        both_run(&world);
        assert_ne!(world.sh("git switch -qc other").outcome().code, 0);
        world.tutti(&["uninstall"]).ok();
        assert_eq!(hook_files(&world), before, "{folder} {place} {script}");
    }
}

#[test]
fn a_team_without_a_manager_gets_a_bootstrap_script() {
    let world = World::new();
    world.commit("tutti.toml", "check.run = 'true'\n");
    world.tutti(&["install", "--team"]).ok().says("scripts/tutti-bootstrap.sh");
    world.sh("scripts/tutti-bootstrap.sh").ok().says("Installed the hooks");
    assert_eq!(world.trust_state(), "unapproved");
    world.sh("rm ../bin/git-tutti; scripts/tutti-bootstrap.sh").ok();
}

#[test]
fn team_entries_are_refused_rather_than_break_a_file() {
    let world = World::new();
    let flow_style = "post-merge: {commands: {a: {run: x}}}\n";
    world.write("lefthook.yml", flow_style);
    world.tutti(&["install", "--team"]).exits(1).says("git-tutti hook");
    assert_eq!(world.read("lefthook.yml"), flow_style);
}
