//! Everyday work goes on inside, without stray errors.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;

use super::{Session, link};
use crate::support::{Outcome, World, in_private_network, newest};

for_both_users!(
    the_systems_git,
    the_newest_git,
    hook_managers,
    npm_and_pnpm,
    cargo_and_python,
    a_private_registry
);

#[track_caller]
fn is_clean(said: &str) {
    let stray = ["error", "warn", "fatal", "read-only", "denied", "erofs", "exdev", "busy"];
    assert!(!stray.iter().any(|word| said.to_lowercase().contains(word)), "{said}");
}

#[track_caller]
fn clean(outcome: Outcome) -> Outcome {
    is_clean(&format!("{}{}", outcome.stdout, outcome.stderr));
    outcome
}

const GIT_WORK: &str = r#"set -e
echo one > a; git add a; git commit -qm one; git tag -m tag tag
git switch -qc side; echo side > a; git commit -qam side
git switch -q "$TUTTI_BRANCH"; echo two > a; git commit -qam two
git rebase side >/dev/null 2>&1 || { echo both > a; git add a; GIT_EDITOR=true git rebase --continue; }
git branch -m side renamed; git branch -d renamed
echo stashed > a; git stash -q; git stash pop -q; git commit -qam stashed
test "$(cat old.bin)" = old; echo new > new.bin; git add new.bin; git commit -qm lfs
git submodule -q update --init; git -C library commit -q --allow-empty -m inner
git submodule -q add ~/../library second; git commit -qam submodules
for n in 1 2; do echo $n > a; git stash -q; done; git gc -q --prune=now; test "$(git show stash@{1}:a)" = 1
git commit -q --allow-empty -m last; git pack-refs --all; git fsck --no-dangling --no-progress
git clone -q --no-checkout . "$TMPDIR/clone"; git lfs install --local
git status | grep -q 'nothing to commit'"#;

fn git_work(git: &Path) {
    let world = &World::new();
    fs_err::remove_file(world.bin.join("git")).unwrap();
    link(git, world.bin.join("git"));
    world
        .sh("git config --global protocol.file.allow always; git lfs install --skip-repo
            git init -q ../library; git -C ../library commit -q --allow-empty -m library
            git submodule -q add \"$HOME/../library\" library; git lfs track '*.bin'; echo old > old.bin
            git add .; git commit -qm more; mkdir ~/.ssh; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/key
            git config --global gpg.format ssh; git config --global user.signingKey ~/.ssh/key
            git config --global commit.gpgSign true; git config tag.gpgSign true")
        .ok();
    world.write(".git/hooks/commit-msg", "#!/bin/sh\necho hooked >> \"$1\"\n");
    is_clean(&Session::run(world, "s", GIT_WORK).said);
    assert_eq!(world.git(&["log", "-1", "--format=%B", "tutti/s"]), "last\nhooked");
    assert_eq!(world.git(&["show", "tutti/s:a"]), "stashed");
    assert!(world.git(&["show", "tutti/s:new.bin"]).starts_with("version https://git-lfs"));
}

fn the_systems_git() {
    git_work(Path::new("/usr/bin/git"));
}

fn the_newest_git() {
    git_work(&newest("git"));
}

fn hook_managers() {
    let managers = [
        ("husky", ".husky/pre-commit", "touch hooked\n", "husky"),
        (
            "lefthook",
            "lefthook.yml",
            "pre-commit:\n  commands:\n    a:\n      run: touch hooked\n",
            "lefthook install",
        ),
        (
            "pre-commit",
            ".pre-commit-config.yaml",
            "repos: [{repo: local, hooks: [{id: a, name: a, entry: touch hooked, language: system}]}]\n",
            "pre-commit install",
        ),
    ];
    for (manager, file, config, install) in managers {
        let world = World::new();
        world.install(&[manager]);
        world.commit(file, config);
        world.sh(install).ok();
        let script = format!(
            "set -e; echo a > a; git add a; git commit -m a; rm hooked; {install}; echo b > a; git commit -am b"
        );
        let session = Session::run(&world, "s", &script);
        is_clean(&session.said);
        assert!(session.worktree.join("hooked").exists(), "{manager}: {}", session.said);
    }
}

/// A world whose project depends on the package `left`, packed as `left.tgz` beside the checkout.
fn node_world(version: &str) -> World {
    let world = World::new();
    world.install(&["npm", "pnpm", "husky"]);
    world.write("../package/package.json", r#"{"name": "left", "version": "1.0.0"}"#);
    world.write("../package/index.js", "console.log('left works')");
    world.sh("cd ..; tar czf left.tgz package").ok();
    world.write(world.home.join(".npmrc"), "audit=false\nfund=false\nupdate-notifier=false\n");
    let version = version.replace("TOP", world.top.to_str().unwrap());
    let package =
        serde_json::json!({"dependencies": {"left": version}, "scripts": {"prepare": "husky"}});
    world.commit("package.json", package.to_string());
    world
}

fn npm_and_pnpm() {
    in_private_network(|| {
        let mut world = node_world("file:TOP/left.tgz");
        let npm = Session::run(&world, "npm", "npm install && node -e 'require(`left`)'");
        is_clean(&npm.said);
        assert!(
            npm.said.contains("left works") && npm.worktree.join(".husky/_/pre-commit").exists()
        );

        // What setup installed with the user's store can be added to inside.
        world.approved_config("[setup]\nrun = 'pnpm install'\n");
        let pnpm = Session::run(&world, "pnpm", "pnpm add right@file:$HOME/../left.tgz");
        is_clean(&pnpm.said);
        let again =
            "rm -r node_modules; pnpm install; node -e 'require(`right`)'; test ! -e .pnpm-store";
        clean(pnpm.shell(again).ok()).says("left works");

        world.commit("pnpm-workspace.yaml", "storeDir: .own-store\n");
        is_clean(&Session::run(&world, "own", "pnpm add right@file:$HOME/../left.tgz").said);

        world.sh("git rm -q pnpm-workspace.yaml; git commit -qm default").ok();
        let moved = world.home.join("tools/pnpm");
        world.env.insert("PNPM_HOME".into(), moved.clone().into());
        is_clean(&Session::run(&world, "moved", "pnpm add right@file:$HOME/../left.tgz").said);
        assert!(moved.join("store").is_dir());
    });
}

fn cargo_and_python() {
    let world = World::new();
    for program in ["cargo", "rustc"] {
        link(Path::new(env!("CARGO")).with_file_name(program), world.bin.join(program));
    }
    world.write(world.home.join(".cargo/registry/CACHEDIR.TAG"), "");
    world.commit("src/main.rs", "fn main() { println!(\"built\") }\n");
    world.commit("Cargo.toml", "[package]\nname = 'a'\nedition = '2021'\n");
    let script = "cargo run --offline && python3 -m venv .venv && .venv/bin/pip list --disable-pip-version-check";
    let said = Session::run(&world, "s", script).said;
    is_clean(&said);
    assert!(said.contains("built\n"), "{said}");
}

/// Serves `left` on loopback to those who bring the token, and gives its address.
fn registry(tarball: Vec<u8>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let version = serde_json::json!({"name": "left", "version": "1.0.0", "dist": {"tarball": format!("http://{address}/left.tgz")}});
    let index = serde_json::json!({"name": "left", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}});
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head = lines.take_while(|line| !line.is_empty()).collect::<String>();
            let (status, body) =
                match (head.contains("Bearer made-up-token"), head.contains(".tgz")) {
                    (false, _) => ("401 Unauthorized", b"{}".to_vec()),
                    (true, true) => ("200 OK", tarball.clone()),
                    (true, false) => ("200 OK", index.to_string().into()),
                };
            let head = format!(
                "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
                body.len()
            );
            let _ = stream.write_all(&[head.as_bytes(), &body].concat());
        }
    });
    address
}

fn a_private_registry() {
    in_private_network(|| {
        let mut world = node_world("1.0.0");
        world.env.insert("NPM_TOKEN".into(), "made-up-token".into());
        let address = registry(fs_err::read(world.top.join("left.tgz")).unwrap());
        let sign_in = |token: &str| {
            let npmrc = format!(
                "audit=false\nupdate-notifier=false\nregistry=http://{address}/\n//{address}/:_authToken={token}\n"
            );
            world.write(world.home.join(".npmrc"), npmrc);
        };
        let install = "rm -rf node_modules package-lock.json; npm install --cache $(mktemp -d)";
        world.commit("tutti.toml", format!("[check]\nrun = '{install}'\n"));
        world.approve();
        sign_in("made-up-token");
        Session::run(&world, "s", "true");
        let grant = "git tutti config set --here sandbox.read '~/.npmrc'";
        world.tutti(&["check"]).exits(1).says(grant);
        world.sh(grant).ok();
        world.tutti(&["check"]).ok();

        sign_in("${NPM_TOKEN}");
        world.user_config("sandbox.env = ['NPM_TOKEN']\n");
        world.tutti(&["check"]).ok();
    });
}

#[test]
fn git_finds_a_global_config_that_a_variable_has_moved() {
    for (variable, value) in
        [("XDG_CONFIG_HOME", "moved"), ("GIT_CONFIG_GLOBAL", "moved/git/config")]
    {
        let mut world = World::new();
        world.sh("mkdir -p ../moved/git; mv ~/.gitconfig ../moved/git/config").ok();
        world.env.insert(variable.into(), world.top.join(value).into());
        Session::run(&world, "s", "git commit --allow-empty -m a");
        assert_eq!(world.git(&["log", "-1", "--format=%s %an", "tutti/s"]), "a Tester");
    }
}

#[test]
fn the_home_folder_can_be_the_project() {
    let world = World::named("home", &[]);
    world.commit(".gitignore", "*\n");
    world.write(".ssh/key", "");
    world.session_running("s", "git commit --allow-empty -m a; test ! -e ~/.ssh/key");
}

#[test]
fn gits_maintenance_ends_before_the_sandbox_does() {
    let world = World::new();
    world.git(&["config", "maintenance.autoDetach", "true"]);
    let script = "for name in a b; do git commit -q --allow-empty -m $name; git repack -qdl; done
        git -c gc.autoPackLimit=1 -c maintenance.strategy=gc commit -q --allow-empty -m last";
    let session = Session::run(&world, "s", script);
    let left = "find . -name '*.lock' -o -name gc.pid; ls objects/pack/*.pack | wc -l";
    assert_eq!(world.sh(left).at(session.git_dir()).ok().stdout, "1\n");
}
