//! Dev servers, with real ones fetched over loopback.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::Stdio;

use serde_json::Value;

use crate::support::{World, eventually, in_private_network, tool};

const PYTHON: &str = "python3 -u -m http.server $PORT --bind 127.0.0.1";

fn server(world: &World, name: &str) -> Value {
    let servers = world.tutti(&["dev", "--json"]).json();
    servers.as_array().unwrap().iter().find(|server| server["name"] == name).unwrap().clone()
}

#[track_caller]
fn wait_for(world: &World, name: &str, state: &str) -> Value {
    eventually(&format!("{name} is {state}"), || server(world, name)["state"] == state);
    server(world, name)
}

fn fetch(world: &World, server: &Value, path: &str) -> String {
    world
        .program(tool("curl"))
        .args(&["-sf", &format!("{}/{path}", server["url"].as_str().unwrap())])
        .ok()
        .stdout
}

#[test]
fn servers_run_in_their_folders_in_order_and_know_their_siblings() {
    in_private_network(|| {
        let world = World::new();
        world.install(&["vite"]);
        world.commit("backend/data.json", "from the api");
        world.commit("frontend/index.html", "<p>%VITE_API%</p>");
        world.approved_config(&format!(
            r#"
            [setup]
            after = ["api"]
            run = "curl -sf localhost:$TUTTI_PORT_API/data.json > seeded"
            [dev.web]
            run = ["curl -sf $VITE_API/data.json", "vite --port $PORT --strictPort"]
            dir = "frontend"
            after = ["api"]
            env = {{ VITE_API = "http://localhost:${{TUTTI_PORT_API}}" }}
            [dev.api]
            run = "sleep 0.5; {PYTHON}"
            dir = "backend"
            port = 8000
        "#
        ));
        let worktree = world.detached_session("one", "until git tutti logs api | grep -q GET; do sleep 0.1; done; echo $TUTTI_PORT_WEB > told");
        assert_eq!(world.read(worktree.join("seeded")), "from the api");
        let (web, api) = (wait_for(&world, "web", "running"), server(&world, "api"));
        assert_eq!(api["port"], 8000);
        assert!(fetch(&world, &web, "").contains("<p>http://localhost:8000</p>"));
        eventually("the agent has read the log", || {
            fs_err::read_to_string(worktree.join("told"))
                .is_ok_and(|told| told == format!("{}\n", web["port"]))
        });

        world.tutti(&["dev", "stop", "api"]).ok();
        assert_eq!(
            (&server(&world, "api")["state"], &server(&world, "web")["state"]),
            (&"stopped".into(), &"running".into())
        );
        world.tutti(&["stop"]).ok();
        world.tutti(&["dev", "start", "web"]).ok();
        assert_eq!((server(&world, "web"), server(&world, "api")), (web, api));
    });
}

#[test]
fn a_taken_port_gives_way_to_a_free_one() {
    in_private_network(|| {
        let (world, _taken) = (World::new(), TcpListener::bind("0.0.0.0:8000").unwrap());
        world.approved_config(&format!("[dev.web]\nrun = '{PYTHON}'\nport = 8000\n"));
        world.detached_session("one", "");
        let web = wait_for(&world, "web", "running");
        assert_eq!(fetch(&world, &web, "README.md"), "hello\n");

        world.tutti(&["dev", "stop"]).ok();
        let _also_taken = TcpListener::bind(format!("127.0.0.1:{}", web["port"])).unwrap();
        world.tutti(&["dev", "start"]).exits(1).says("another program has its port");
        world.tutti(&["stop"]).ok();
        world.tutti(&["resume", "--detach"]).ok().says("is taken now");
        assert_ne!(wait_for(&world, "web", "running")["port"], web["port"]);
    });
}

#[test]
fn a_crashed_server_shows_its_last_lines_and_holds_back_those_after_it() {
    let world = World::new();
    world.approved_config("[dev.db]\nrun = 'echo no such table >&2; exit 3'\n[dev.web]\nrun = 'touch ran'\nafter = ['db']\n[dev.lost]\nrun = 'true'\ndir = 'nowhere'\n");
    let worktree = world.detached_session("one", "");
    for name in ["db", "web", "lost"] {
        wait_for(&world, name, "failed");
    }
    world
        .tutti(&["dev"])
        .ok()
        .says("exit code 3:\nno such table")
        .says("because db is not running")
        .says("`nowhere` is not a folder");
    world.tutti(&["dev", "restart", "db"]).exits(1).says("no such table");
    world.tutti(&["dev", "start", "api"]).exits(1).says("the servers are db, web, lost");
    assert!(!worktree.join("ran").exists());
}

#[test]
fn once_consent_ends_nothing_starts_or_restarts() {
    in_private_network(|| {
        let world = World::new();
        world.approved_config(&format!("[dev.web]\nrun = '{PYTHON}'\n"));
        let worktree = world.detached_session("one", "");
        let web = wait_for(&world, "web", "running");
        world.write("tutti.toml", "[dev.web]\nrun = 'touch changed'\n");
        world.tutti(&["dev", "restart"]).exits(3);
        assert_eq!(fetch(&world, &web, "README.md"), "hello\n");
        world.tutti(&["stop"]).ok();
        world.tutti(&["dev", "start"]).exits(3);
        world.tutti(&["resume", "--detach"]).ok().says("skipped");
        assert_eq!(server(&world, "web")["state"], "stopped");
        assert!(!worktree.join("changed").exists());
    });
}

#[test]
fn logs_are_bounded_and_can_be_followed_as_they_turn_over() {
    let world = World::new();
    world.user_config("[session]\nmax_log_size = '100 KiB'\n");
    world.approved_config("[dev.noisy]\nrun = 'echo early; until test -e go; do sleep 0.05; done; seq 500000; printf \"\\033]0;x\\007last\\n\"; sleep 600'\n");
    let worktree = world.detached_session("one", "");
    eventually("the log begins", || world.tutti(&["logs"]).outcome().stdout == "early\n");
    let mut follower =
        world.tutti(&["logs", "-f", "noisy"]).command.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), "early");
    world.write(worktree.join("go"), "");
    assert!(lines.any(|line| line == "last"));
    rustix::process::kill_process(
        rustix::process::Pid::from_child(&follower),
        rustix::process::Signal::TERM,
    )
    .unwrap();
    follower.wait().unwrap();
    let kept = world.tutti(&["logs", "noisy"]).ok().stdout;
    assert!(kept.len() <= 200 << 10 && kept.ends_with("500000\nlast\n"), "{}", kept.len());
    assert_eq!(world.tutti(&["logs", "noisy", "-n", "2"]).ok().stdout, "500000\nlast\n");
}
