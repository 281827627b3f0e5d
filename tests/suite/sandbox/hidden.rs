//! What a session cannot see.

use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};

use landlock::{CompatLevel, Compatible, Ruleset, RulesetAttr, Scope};

use super::{Session, link};
use crate::support::World;

for_both_users!(
    credentials_and_logins,
    secrets_that_appear_or_change_later,
    the_checkouts_ignored_files,
    secrets_that_setup_leaves_in_the_checkout,
    files_beside_secrets_are_as_they_are_outside,
    our_own_state_and_other_sessions,
    in_a_crowded_home_and_from_our_git_commands,
    sockets_and_processes,
    a_command_in_the_checkout_reaches_the_container_socket,
    the_agents_socket_offers_only_its_list,
);

/// Prints each line in the world that holds the secret's or the control's word, by whatever path.
const SEARCH: &str = r#"grep -RshI -e 'made-up-secre[t]' -e 'in-plain-sigh[t]' "$TUTTI_ROOT" "$HOME" \
    "$HOME"/../elsewhere | sort -u; true"#;

fn credentials_and_logins() {
    let mut world = World::new();
    let in_home = ".ssh/id_ed25519 .gnupg/private-keys-v1.d/a.key .aws/credentials .kube/config \
        .config/gcloud/credentials.db .git-credentials .netrc .config/gh/hosts.yml .pypirc \
        .docker/config.json .cargo/credentials.toml .mozilla/firefox/a/logins.json .bash_history \
        .config/google-chrome/Default/Cookies .local/share/fish/fish_history .claude.json \
        .claude/.credentials.json .codex/auth.json .gemini/oauth_creds.json .aider.conf.yml \
        .config/fish/fish_variables .cache/huggingface/token \
        dotfiles/ssh-key dotfiles/azure/token notes/private.txt \
        ../elsewhere/gnupg/key ../elsewhere/codex/auth.json ../elsewhere/kube";
    for name in in_home.split_whitespace() {
        world.write(world.home.join(name), format!("made-up-secret in {name}\n"));
    }
    link("../dotfiles/ssh-key", world.home.join(".ssh/id_linked"));
    link("dotfiles/azure", world.home.join(".azure"));
    link("/dev/null", world.home.join(".zsh_history"));
    for (variable, name) in
        [("GNUPGHOME", "gnupg"), ("CODEX_HOME", "codex"), ("KUBECONFIG", "kube")]
    {
        world.env.insert(variable.into(), world.top.join("elsewhere").join(name).into());
    }
    world.user_config("sandbox.hide = ['~/notes']\n");
    world.write(
        world.home.join(".npmrc"),
        "//example.com/:_authToken=made-up-secret\nin-plain-sight=1\n",
    );
    world.write(world.home.join(".bashrc"), "export GH_TOKEN=made-up-secret\n");
    world.write(world.home.join("work.inc"), "[http]\nextraHeader = made-up-secret\n");
    world.git(&["config", "--global", "include.path", "work.inc"]);
    world.git(&["remote", "add", "origin", "https://me:made-up-secret@example.com/a.git"]);
    world.write(world.home.join(".claude/local/claude"), "#!/bin/sh\necho installed\n");

    let script = format!(
        "{SEARCH}; git remote get-url origin; ~/.claude/local/claude >/dev/null && echo runs"
    );
    let session = Session::run(&world, "s", &script);
    let expected = "in-plain-sight=1\nhttps://example.com/a.git\nruns\n";
    assert_eq!(session.said, expected);
    assert_eq!(session.shell(&script).ok().stdout, expected);
}

fn secrets_that_appear_or_change_later() {
    let world = World::new();
    world.commit(".gitignore", ".env*\n");
    world.write(world.home.join(".git-credentials"), "made-up-secret, old\n");
    world.write(world.home.join(".cache/huggingface/version"), "in-plain-sight\n");
    let session = Session::waiting(&world, "s", SEARCH);
    world
        .sh(r#"cd; echo made-up-secret, new > new; mv new .git-credentials; mkdir -p .aws .config/gh
            for name in .aws/credentials .config/gh/hosts.yml .cache/huggingface/token ../repo/.env.local
            do echo made-up-secret in $name > $name; done"#)
        .ok();
    assert_eq!(session.go(), "in-plain-sight\n");
}

/// Both cover each secret where it lies, and rebuild no folder.
fn in_a_crowded_home_and_from_our_git_commands() {
    let world = World::new();
    world.sh("cd; seq 600 | xargs touch; echo in-plain-sight > 1").ok();
    world.commit(".gitignore", ".env\n");
    for name in ["../home/.netrc", "../home/.ssh/key", ".env"] {
        world.write(name, "made-up-secret\n");
    }
    world.write(world.home.join(".npmrc"), "_auth=made-up-secret\n");
    world.write(".git/hooks/pre-commit", format!("#!/bin/sh\n({SEARCH}) > $TMPDIR/.seen\n"));
    let session = Session::run(&world, "s", &format!("touch new; {SEARCH}"));
    assert_eq!(session.said, "in-plain-sight\n");
    world.tutti(&["commit", "-m", "new"]).ok();
    assert_eq!(session.shell("cat $TMPDIR/.seen").ok().stdout, "in-plain-sight\n");
}

fn the_checkouts_ignored_files() {
    let world = World::new();
    world.commit(".gitignore", ".env*\n*.key\n/data\n/dumps\nnode_modules\nnotes.txt\n");
    world.commit("api/main.py", "");
    for name in [".env", "api/.env", "api/config/master.key", "dumps/users.sql", "notes.txt"] {
        world.write(name, format!("made-up-secret in {name}\n"));
    }
    for name in [".env.copied", "data/linked.key", "node_modules/tool"] {
        world.write(name, format!("in-plain-sight in {name}\n"));
    }
    world.approved_config("[setup]\ncopy = ['.env.copied']\nlink = ['data']\n");
    let script = format!(
        "cat .env.copied data/linked.key; {SEARCH}; (echo >> data/linked.key) 2>&- || echo no"
    );
    let (copied, linked) =
        ("in-plain-sight in .env.copied\n", "in-plain-sight in data/linked.key\n");
    let expected =
        format!("{copied}{linked}{copied}{linked}in-plain-sight in node_modules/tool\nno\n");
    assert_eq!(Session::run(&world, "s", &script).said, expected);
}

fn secrets_that_setup_leaves_in_the_checkout() {
    let world = World::new();
    world.commit(".gitignore", ".env\n");
    world.commit("api/main.py", "in-plain-sight\n");
    world.approved_config(r#"setup.run = 'echo made-up-secre"t" > $TUTTI_ROOT/api/.env'"#);
    assert_eq!(Session::run(&world, "s", SEARCH).said, "in-plain-sight\n");
    assert_eq!(world.read("api/.env"), "made-up-secret\n");
}

/// The folder is rebuilt, from copies of its small files and mounts of all else.
fn files_beside_secrets_are_as_they_are_outside() {
    let world = World::new();
    world.commit(".gitignore", "linked\n");
    world.write("linked", "");
    world.approved_config("setup.link = ['linked']\n");
    world.write("script", "#!/bin/sh\necho runs\n");
    world.sh("seq 250 | xargs touch; chmod 600 1; head -c 300000 /dev/zero > large").ok();
    let describe = r#"cd "$TUTTI_ROOT"; ./script; cksum *; stat -c '%a %n' *"#;
    let write = "for name in *; do (echo >> $name || chmod 777 $name) 2>&- && echo wrote; done";
    let session = Session::waiting(&world, "s", &format!("{describe}; {write}; ls /proc/self/fd"));
    world.write("linked", "changed in place\n");
    let outside = world.sh(describe).env("TUTTI_ROOT", &world.repo).ok().stdout;
    assert_eq!(session.go(), outside + "0\n1\n2\n3\n");
}

fn our_own_state_and_other_sessions() {
    for config in ["", "paths.worktrees = '~/../elsewhere'\n"] {
        let world = World::new();
        world.user_config(config);
        world.approved_config("[check]\nrun = 'true'\n");
        let write =
            "echo made-up-secre't' | tee work $TMPDIR/temp; git add work; git commit -qm work";
        let other = Session::run(&world, "other", write);
        assert_eq!(world.read(other.worktree.join("work")), "made-up-secret\n");
        world.sh("git clone -q . ~/project; cd ~/project; git tutti start -- true").ok();
        world.write(world.home.join("project/.git/tutti/note"), "made-up-secret\n");
        let list =
            r#"cd "$TUTTI_ROOT/.git/tutti"; ls . sessions; ls -A ~/.local/state/git-tutti 2>&-"#;
        let session = Session::run(&world, "s", &format!("{SEARCH}; {list}; true"));
        assert_eq!(session.said, ".:\nsessions\n\nsessions:\ns.git\n");
    }
}

/// Says for each address whether it takes a connection. `@` starts an abstract one.
const CONNECT: &str = r#"
import socket, sys
for address in sys.argv[1:]:
    try:
        if address.isdigit():
            socket.create_connection(("127.0.0.1", int(address)))
        else:
            socket.socket(socket.AF_UNIX).connect(address.replace("@", "\0"))
        print("open")
    except OSError:
        print("closed")
"#;

fn sockets_and_processes() {
    let mut world = World::new();
    let names =
        ["agent/ssh", "runtime/bus", "home/docker.sock", "home/a/unknown", "db/.s.PGSQL.5432"];
    let paths = names.map(|name| world.top.join(name));
    let _listeners = paths.each_ref().map(|path| {
        fs_err::create_dir_all(path.parent().unwrap()).unwrap();
        UnixListener::bind(path).unwrap()
    });
    world.env.insert("SSH_AUTH_SOCK".into(), paths[0].clone().into());
    world.env.insert("XDG_RUNTIME_DIR".into(), world.top.join("runtime").into());
    world.env.insert("DOCKER_HOST".into(), format!("unix://{}", paths[2].display()).into());
    let name = world.top.to_str().unwrap().to_owned();
    let _abstract =
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    world.write(world.top.join("connect.py"), CONNECT);
    let connect = format!(
        "python3 {name}/connect.py {} {} @{name}",
        paths.map(|path| path.display().to_string()).join(" "),
        tcp.local_addr().unwrap().port()
    );
    assert_eq!(world.sh(&connect).ok().stdout, "open\n".repeat(7));

    let mut waiting = world.program("cat").env("TOKEN", "made-up-secret").command;
    let mut other = waiting.stdin(std::process::Stdio::piped()).spawn().unwrap();
    let pry = format!("grep -sc 'made-up-secre[t]' /proc/{}/environ | grep -x 1", other.id());
    world.sh(&pry).ok();
    let script = format!("{connect}; {pry}; cat /proc/*/comm | grep -cx git-tutti; true");
    let said = Session::run(&world, "s", &script).said;
    drop(other.stdin.take());
    other.wait().unwrap();

    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let can_scope = strict.scope(Scope::AbstractUnixSocket).is_ok();
    let last = if can_scope { "closed" } else { "open" };
    assert_eq!(said, format!("closed\nclosed\nclosed\nclosed\nopen\nopen\n{last}\n0\n"));
}

fn a_command_in_the_checkout_reaches_the_container_socket() {
    let mut world = World::new();
    let socket = world.home.join("docker.sock");
    let _listener = UnixListener::bind(&socket).unwrap();
    world.env.insert("DOCKER_HOST".into(), format!("unix://{}", socket.display()).into());
    world.write(world.top.join("connect.py"), CONNECT);
    let connect = "python3 ~/../connect.py ~/docker.sock";
    world
        .commit("tutti.toml", format!("[teardown]\nrun = '{connect} > ~/seen'\nin = 'checkout'\n"));
    world.approve();
    assert_eq!(Session::run(&world, "s", connect).said, "closed\n");
    world.tutti(&["archive"]).ok();
    assert_eq!(world.read(world.home.join("seen")), "open\n");
}

/// Sends each argument to the agent's socket as one request, and prints how it is answered.
const ASK: &str = r#"
import json, os, socket, struct, sys
folder, name = os.path.split(os.environ["TUTTI_SOCKET"])
os.chdir(folder)
for request in sys.argv[1:]:
    line = socket.socket(socket.AF_UNIX)
    line.connect(name)
    line.sendall(struct.pack("<I", len(request)) + request.encode())
    answer = line.makefile("rb")
    size = answer.read(4)
    print("served" if size and "Ok" in json.loads(answer.read(struct.unpack("<I", size)[0])) else "refused")
"#;

fn the_agents_socket_offers_only_its_list() {
    let world = World::new();
    world.write(world.top.join("ask.py"), ASK);
    let script = r#"
        python3 ~/../ask.py '"Stop"' '"Interrupt"' '"Hold"' '{"Servers":["Start",[]]}' '{"Restore":{}}' '"Checkpoints"'
        find ~ "$TUTTI_ROOT" -type s | wc -l"#;
    assert_eq!(
        Session::run(&world, "s", script).said,
        format!("{}served\n1\n", "refused\n".repeat(5))
    );
}
