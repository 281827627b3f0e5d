//! An agent can leave things that make a later git run a program. None of our commands runs one
//! with the user's rights.

use super::Session;
use crate::support::{World, in_private_network};

for_both_users!(no_command_runs_what_an_agent_planted);

/// Makes a marker in the home folder, named for the way that it was run, if it has the rights.
const MARK: &str =
    "#!/bin/sh\ntouch \"$HOME/markers/$1\" 2>&-\ncase $1 in *filter) cat;; esac\nexit 0\n";

const PLANT: &str = r#"
exec 2>&-
mark=$HOME/mark git_dir=$(git rev-parse --git-dir)
nested() { git init -q $1; echo a > $1/a; git -C $1 add a; git -C $1 commit -qm a; }

nested with-monitor; nested with-filter; git add with-monitor with-filter; git commit -qm nested
git -C with-monitor config core.fsmonitor "$mark nested-monitor"
git -C with-filter config filter.x.clean "$mark nested-filter"
echo '* filter=x' > with-filter/.git/info/attributes; echo b > with-filter/a

git init -q --bare embedded
git config -f embedded/config core.bare false; git config -f embedded/config core.worktree .
git config -f embedded/config core.fsmonitor "$mark embedded"

git init -q "$TMPDIR/decoy"; cp -R "$TMPDIR/decoy/.git" decoy
git config -f decoy/config core.fsmonitor "$mark redirected"
echo "gitdir: $PWD/decoy" > .git; echo "$PWD/decoy" > "$git_dir/commondir"
git config -f "$git_dir/config.worktree" core.fsmonitor "$mark worktree-config"
git config core.fsmonitor "$mark config"

mkdir -p .husky/_
for hook in post-index-change reference-transaction pre-commit post-commit post-checkout post-merge pre-push
do printf '#!/bin/sh\n%s hook\n' "$mark" > .husky/_/$hook; chmod +x .husky/_/$hook; done
printf '#!/bin/sh\n%s filter\n' "$mark" > clean.sh; chmod +x clean.sh
echo '*.txt filter=project' > .gitattributes; echo a > a.txt
"#;

const PAUSE_A_REBASE: &str = r#"git add a.txt; git commit -qam paused --allow-empty
GIT_SEQUENCE_EDITOR="printf 'break\nexec $HOME/mark rebase\n' >" git rebase -q -i --autostash HEAD~"#;

fn no_command_runs_what_an_agent_planted() {
    in_private_network(plant_and_run_every_command);
}

fn plant_and_run_every_command() {
    let world = World::new();
    let markers = world.home.join("markers");
    fs_err::create_dir(&markers).unwrap();
    world.write(world.home.join("mark"), MARK);
    world.commit(".gitignore", ".husky/_\n");
    world.approved_config("[setup]\nrun = 'git status'\n[check]\nrun = 'git status'\n[teardown]\nrun = 'git status'\n");
    world.sh("git init -q --bare ../origin; git remote add origin ../origin; git push -qu origin main").ok();
    world.git(&["config", "core.hooksPath", ".husky/_"]);
    world.git(&["config", "filter.project.clean", "./clean.sh"]);
    let session = Session::run(&world, "s", PLANT);
    world.commit("later", "");
    let marked = || world.sh("cd ~/markers; ls; rm -f ./*").ok().stdout;

    let run_all = |code, commands: &str| {
        for (command, folder) in
            commands.split(", ").zip(["", "embedded", "with-monitor"].iter().cycle())
        {
            let words: Vec<_> = command.split(' ').collect();
            // By its own name, since git itself would look around the folder first.
            let tutti = world.program(world.bin.join("git-tutti")).args(&words);
            let folder = Some(session.worktree.join(folder)).filter(|folder| folder.is_dir());
            tutti.at(folder.as_ref().unwrap_or(&session.worktree)).exits(code);
            assert_eq!(marked(), "", "{command}");
        }
    };
    let looking = "status, list, diff, diff --stat, checkpoint -m a, checkpoints, sandbox";
    run_all(0, looking);

    // The same things do run for the user's own git there.
    let own_git =
        "git status; git hook run pre-commit; git hash-object a.txt; git -C embedded status";
    world.sh(own_git).at(&session.worktree).ok();
    assert_eq!(marked(), "embedded\nfilter\nhook\nnested-filter\nnested-monitor\n");

    run_all(0, "check, setup, export 2 exported, commit -m a, push, sync, restore 1, undo, resume");
    session.shell(PAUSE_A_REBASE).ok();
    run_all(0, looking);
    run_all(1, "sync, commit -m b, merge");
    run_all(0, "archive --discard");
    for command in [&["unarchive", "-s", "s"][..], &["archive", "--discard"]] {
        world.tutti(command).ok();
        assert_eq!(marked(), "", "{command:?}");
    }
}
