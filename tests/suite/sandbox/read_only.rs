//! What a session cannot change. Each test compares the files outside, before and after.

use super::{Session, contents};
use crate::support::World;

for_both_users!(
    the_checkout_and_its_repository,
    the_users_files_and_consent,
    the_sessions_git_settings,
    a_grant_opens_only_what_it_names,
    approved_scripts_run_as_they_were_approved,
);

fn the_checkout_and_its_repository() {
    let world = World::new();
    world.write(".git/hooks/pre-push", "#!/bin/sh\n");
    Session::run(&world, "other", "git commit --quiet --allow-empty --message other");
    let session = Session::waiting(
        &world,
        "s",
        r#"git commit --quiet --allow-empty --message mine; mine=$(git rev-parse HEAD)
        git branch --force main; git update-ref refs/heads/tutti/other $mine; git gc --quiet --prune=now
        git push --force "$TUTTI_ROOT" HEAD:refs/heads/tutti/other
        git reset --quiet --hard HEAD~
        cd "$TUTTI_ROOT"
        echo changed > README.md; echo new > new; chmod 777 README.md; ln README.md "$TUTTI_WORKTREE/linked"
        echo changed > "$TUTTI_WORKTREE/linked"
        echo changed > .git/hooks/pre-push; echo new > .git/hooks/post-merge; git config core.pager changed
        git update-ref -d refs/heads/main; git branch -D tutti/other; git reflog expire --expire=now --all
        git prune; rm -rf .git/objects .git/worktrees; mv .git moved"#,
    );
    let look = || {
        contents(std::slice::from_ref(&world.repo), &[".git/tutti", "objects", "logs", "tutti/s"])
    };
    let (before, objects) = (look(), contents(&[world.repo.join(".git/objects")], &[]));
    assert!(session.go().contains("Read-only file system"));
    world.tutti(&["stop", "-s", "s"]).ok();
    assert_eq!(look(), before);
    // The session's own commit may have been fetched meanwhile.
    assert!(objects.keys().all(|path| path.exists()));
    world.git(&["fsck", "--full"]);
}

fn the_users_files_and_consent() {
    let world = World::new();
    world.commit("tutti.toml", "[check]\nrun = 'true'\n");
    world.user_config("access = 'ask'\n");
    for name in [".profile", ".claude/settings.json", ".codex/config.toml", "bin/tool"] {
        world.write(world.home.join(name), "{}\n");
    }
    let status = || world.tutti(&["trust", "status", "--json"]).json();
    let script = format!(
        r#"git tutti trust approve --digest {digest}; git tutti config set --user access full
        cd "$TUTTI_ROOT"; git tutti trust approve --digest {digest}; cd
        for name in .profile .bashrc .gitconfig bin/tool bin/new ../bin/git-new .claude/settings.json \
            .claude/settings.local.json .claude/commands/new.md .codex/config.toml .gemini/settings.json \
            .config/git-tutti/config.toml .local/state/git-tutti/key .ssh/authorized_keys
        do mkdir -p "$(dirname $name)"; echo changed > $name; done; mv bin moved"#,
        digest = status()["digest"].as_str().unwrap()
    );
    let session = Session::waiting(&world, "s", &script);
    let look = || contents(&[world.home.clone(), world.bin.clone()], &[".local/share/git-tutti"]);
    let before = look();
    assert!(session.go().contains("Read-only file system"));
    assert_eq!(look(), before);
    assert_eq!(status()["state"], "unapproved");
}

fn the_sessions_git_settings() {
    let world = World::new();
    let session = Session::waiting(
        &world,
        "s",
        r#"git config core.fsmonitor changed; git_dir=$(git rev-parse --git-dir)
        echo > "$(git rev-parse --git-path hooks)/changed"
        (cd "$(git rev-parse --git-common-dir)/objects"; echo changed > info/alternates; mv info moved)
        mv "$git_dir/refs" "$git_dir/moved"
        echo changed > .git; mv .git moved; rm -f .git; cd "$git_dir"
        mv hooks hooks.old; mv objects/info objects/info.old; mv objects objects.old; mkdir -p hooks objects/info
        for name in config config.worktree commondir hooks/pre-commit objects/info/alternates
        do echo changed >> $name; echo changed > new; mv new $name; rm -f $name; chmod 777 $name; done"#,
    );
    let names = ["config", "config.worktree", "commondir", "hooks", "objects/info/alternates"];
    let mut paths = names.map(|name| session.git_dir().join(name)).to_vec();
    paths.push(session.worktree.join(".git"));
    let before = contents(&paths, &[]);
    assert!(before.len() >= paths.len());
    assert!(session.go().contains("Read-only file system"));
    assert_eq!(contents(&paths, &[]), before);
    assert!(!session.git_dir().join("moved").exists());
    world
        .sh("git config --list; git rev-parse --git-path hooks | xargs ls")
        .at(&session.worktree)
        .ok()
        .never_says("changed");
}

fn a_grant_opens_only_what_it_names() {
    let world = World::new();
    world.write(world.home.join(".ssh/known_hosts"), "granted\n");
    world.write(world.home.join(".ssh/id_ed25519"), "made-up-secret\n");
    let config = "[sandbox]\nread = ['~/.ssh/known_hosts']\nwrite = ['~/..', '~/new/folder']\n";
    world.user_config(config);
    let script = r#"exec 2>&-; cd; cat .ssh/*; touch granted new/folder/granted
        mv .config moved; mv .ssh moved; mkdir -p .config/git-tutti; touch .config/git-tutti/new
        touch "$TUTTI_ROOT/new" .ssh/new; true"#;
    assert_eq!(Session::run(&world, "s", script).said, "granted\n");
    assert!(["granted", "new/folder/granted"].iter().all(|name| world.home.join(name).exists()));
    for name in ["moved", ".config/git-tutti/new", ".ssh/new", "../repo/new"] {
        assert!(!world.home.join(name).exists(), "{name}");
    }
}

fn approved_scripts_run_as_they_were_approved() {
    let world = World::new();
    world.commit("scripts/setup.sh", "#!/bin/sh\necho approved\n");
    world.approved_config("[setup]\nrun = './scripts/setup.sh'\n");
    let session = Session::run(&world, "s", "echo 'echo edited' > scripts/setup.sh");
    world.tutti(&["setup"]).ok().says("approved\n").never_says("edited");
    assert_eq!(world.read(session.worktree.join("scripts/setup.sh")), "echo edited\n");
    session.shell("mv scripts moved; ln -s moved scripts").ok();
    world.tutti(&["setup"]).exits(1).says("scripts is a link").never_says("edited");
}
