//! The hooks' notice, and when they keep quiet.

use super::notices;
use crate::support::{World, newest};

const ONE: &str = "check.run = 'one'\n";
const TWO: &str = "check.run = 'two'\n";

/// Runs `test` with hook files where git has no others, and with hooks in git's config.
fn with_each_git(test: impl Fn(&World)) {
    for git in [None, Some(newest("git"))] {
        let world = World::new();
        git.into_iter().for_each(|git| world.use_git(git));
        world.approved_config(ONE);
        test(&world);
    }
}

#[test]
fn a_pull_that_changes_the_file_gives_one_notice() {
    with_each_git(|world| {
        let unrelated = world.pull("other.txt", "text\n");
        assert_eq!((&*unrelated.stdout, &*unrelated.stderr), ("", ""));
        assert_eq!(world.trust_state(), "approved");
        assert_eq!(notices(&world.pull("tutti.toml", TWO)), 1);
        assert_eq!(notices(&world.pull("tutti.toml", ONE)), 0);
        assert_eq!(world.trust_state(), "changed");
    });
}

#[test]
fn a_switch_revokes_even_if_the_user_switches_back() {
    with_each_git(|world| {
        world.sh("git switch -qc other; git rm -q tutti.toml; git commit -qm gone; git reset -q --hard main; git branch without HEAD@{1}").ok();
        assert_eq!(world.trust_state(), "approved");
        assert_eq!(notices(&world.sh("git switch -q without; git switch -q main").ok()), 1);
        assert_eq!(world.trust_state(), "changed");
    });
}

#[test]
fn a_rebasing_pull_speaks_only_of_where_it_ends() {
    with_each_git(|world| {
        world.commit_upstream("other.txt", "one\n");
        world.commit("tutti.toml", TWO);
        world.approve();
        assert_eq!(
            notices(&world.sh("git pull -q --rebase").ok()),
            0,
            "the older file only passed through"
        );
        assert_eq!(world.trust_state(), "approved");
        world.commit_upstream(".worktreeinclude", ".env\n");
        assert_eq!(notices(&world.sh("git pull -q --rebase").ok()), 1);
    });
}

#[test]
fn a_bisect_or_an_automatic_stash_revokes_nothing() {
    with_each_git(|world| {
        world.commit("a", "a");
        world.commit("tutti.toml", TWO);
        world.approve();
        assert_eq!(
            notices(
                &world.sh("git bisect start HEAD HEAD~3; git bisect good; git bisect reset").ok()
            ),
            0
        );
        world.commit_upstream("other.txt", "one\n");
        world.write("tutti.toml", "check.run = 'not committed'\n");
        world.approve();
        assert_eq!(notices(&world.sh("git pull -q --no-rebase --autostash").ok()), 0);
        assert_eq!(world.trust_state(), "approved");
    });
}

#[test]
fn another_worktree_s_copy_does_not_count() {
    with_each_git(|world| {
        assert_eq!(
            notices(
                &world
                    .sh("git worktree add -q --detach ../old HEAD~; cd ../old; git switch -qc x")
                    .ok()
            ),
            0
        );
        assert_eq!(world.trust_state(), "approved");
    });
}

#[test]
fn the_hooks_never_fail_git() {
    with_each_git(|world| {
        world.user_config("not toml");
        world.write(".git/tutti/store/tutti.json", "damaged");
        world.write("tutti.toml", TWO);
        world.sh("git switch -qc broken").ok();
        let outcome = world.sh("rm ../bin/git-tutti; git switch -qc uninstalled").ok();
        assert_eq!((&*outcome.stdout, &*outcome.stderr), ("", ""));
    });
}

#[test]
fn a_global_install_covers_new_clones_and_can_be_undone() {
    with_each_git(|world| {
        let before = world.read(world.home.join(".gitconfig"));
        for _ in 0..2 {
            world.tutti(&["install", "--global"]).at(&world.home).ok();
        }
        world.sh("git clone -q . ../clone").ok();
        let clone = world.top.join("clone");
        world.tutti(&["install"]).at(&clone).ok().says("already installed");
        assert_eq!(
            world.tutti(&["trust", "status", "--json"]).at(&clone).json()["state"],
            "unapproved"
        );
        world
            .sh("git tutti trust approve --digest $(sha256sum tutti.toml | cut -c-64)")
            .at(&clone)
            .ok();
        world.commit("tutti.toml", TWO);
        assert_eq!(notices(&world.sh("git pull -q").at(&clone).ok()), 1);
        world.tutti(&["uninstall", "--global"]).ok();
        assert_eq!(world.read(world.home.join(".gitconfig")), before);
    });
}
