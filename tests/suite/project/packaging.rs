//! Installing, the man pages, completions, and the files that are generated from the code.

use std::path::Path;

use crate::support::{BINARY, World, tool};

const SOURCE: &str = env!("CARGO_MANIFEST_DIR");

/// `TUTTI_TEST_REWRITE=1` writes the files instead.
#[test]
fn generated_files_are_current() {
    let world = World::new();
    for (file, command) in [
        ("docs/commands.md", ["man", "--markdown"]),
        ("docs/tutti.schema.json", ["config", "schema"]),
    ] {
        let (path, expected) = (Path::new(SOURCE).join(file), world.tutti(&command).ok().stdout);
        if std::env::var_os("TUTTI_TEST_REWRITE").is_some() {
            fs_err::write(&path, &expected).unwrap();
        }
        assert!(
            world.read(path) == expected,
            "{file} is stale; run `TUTTI_TEST_REWRITE=1 cargo test generated_files`"
        );
    }
}

#[test]
fn the_scripts_pass_shellcheck() {
    let world = World::new();
    world
        .program(tool("shellcheck"))
        .args(&["install.sh", "hooks/post-merge", "hooks/chain", "hooks/bootstrap.sh"])
        .at(SOURCE)
        .ok();
    // Only one of the three is built into the program.
    world.sh("cd hooks; cmp post-merge post-checkout; cmp post-merge post-rewrite").at(SOURCE).ok();
}

/// Installs into the home's `.local`, and gives that folder.
fn install(world: &World) -> String {
    let prefix = format!("{}/.local", world.home.display());
    let script = world
        .program(format!("{SOURCE}/install.sh"))
        .args(&["--binary", BINARY, "--prefix", &prefix]);
    script.ok().says("is not on your PATH");
    prefix
}

#[test]
fn install_gives_git_a_man_page_and_uninstall_leaves_nothing() {
    let world = World::new();
    let prefix = install(&world);
    world.sh("rm ../bin/git-tutti; PATH=~/.local/bin:$PATH; git tutti --help; man git-tutti-trust-approve").ok().says("side by side").says("--digest");
    world.program(format!("{SOURCE}/install.sh")).args(&["--uninstall", "--prefix", &prefix]).ok();
    assert_eq!(world.sh("find ~/.local ! -type d").ok().stdout, "");
}

#[test]
fn each_shell_completes_commands_and_session_names() {
    let world = World::new();
    install(&world);
    world.tutti(&["start", "quince", "--", "true"]).ok();
    world.write("../home/.bashrc", "PS1='ready> '\n. /usr/share/bash-completion/completions/git\n. ~/.local/share/bash-completion/completions/git-tutti\n");
    world.write("../home/.zshrc", "PS1='ready> '\nfpath+=(~/.local/share/zsh/site-functions)\nautoload compinit && compinit -u\n");
    for shell in ["bash", "zsh"] {
        let terminal = world.terminal(&tool(shell).to_string_lossy());
        terminal.wait_for("ready>");
        terminal.type_text("git tutti trust appr\t--dig\t");
        terminal.wait_for("git tutti trust approve --digest");
        terminal.type_text("\x15git tutti path -s qu\t");
        terminal.wait_for("git tutti path -s quince");
    }
    for program in ["git-tutti", "git tutti", "git -C . tutti"] {
        let complete = format!("complete -C '{program} path -s qu'");
        assert_eq!(world.program(tool("fish")).args(&["-c", &complete]).ok().stdout, "quince\n");
    }
}

#[test]
fn install_offers_bubblewrap_and_installs_it_only_on_a_yes() {
    let mut world = World::new();
    let programs = "sh id dirname mkdir cp chmod mv rm uname";
    world.sh(&format!("for name in {programs}; do ln -s $(command -v $name) ../bin; done")).ok();
    world.write(world.bin.join("sudo"), "#!/bin/sh\nexec \"$@\"\n");
    world.write(
        world.bin.join("apt-get"),
        "#!/bin/sh\necho \"$*\" >> ~/asked\n! test -e ~/offline\n",
    );
    world.env.insert("PATH".into(), world.bin.clone().into());
    let script = format!("'{SOURCE}/install.sh' --binary '{BINARY}' --prefix ~/.local");
    let (asked, advice) = (world.home.join("asked"), "Install it with: ");
    let answering = |answer: &str| {
        let terminal = world.terminal(&format!("{script}; echo ended with $?; read -r line"));
        terminal.wait_for("apt-get install -y bubblewrap\" now? [y/N]");
        terminal.type_text(answer);
        terminal.wait_for("ended with 0")
    };

    world.sh(&script).input("y\n").ok().says(advice);
    assert!(answering("\r").contains(advice) && !asked.exists());
    assert!(!answering("y\r").contains(advice));
    assert_eq!(world.read(asked), "update\ninstall -y bubblewrap\n");
    world.write(world.home.join("offline"), "");
    assert!(answering("y\r").contains(advice));
}
