//! GitHub for the real `gh`: its API on a Unix socket, and bare repositories for its git side.

mod api;

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};

use super::{World, tool};

/// What the server knows about `acme/shop`, in the shapes of GitHub's GraphQL types.
#[derive(Default)]
pub struct Site {
    pub issues: Vec<Value>,
    pub pull_requests: Vec<Value>,
    /// These three belong to every pull request.
    pub checks: Vec<Value>,
    pub threads: Vec<Value>,
    pub reviews: Vec<Value>,
    /// By job id.
    pub logs: BTreeMap<u64, String>,
    pub rejects_token: bool,
    /// The first line and the body of each request.
    pub requests: Vec<(String, Value)>,
}

pub struct GitHubServer {
    /// The bare repository that `origin` is.
    pub origin: PathBuf,
    site: Arc<Mutex<Site>>,
}

impl GitHubServer {
    /// Gives the world a signed-in `gh`, and an `origin` at `github.com/acme/shop` that has `main`.
    /// Call it inside `in_private_network`.
    pub fn start(world: &mut World) -> Self {
        let socket = world.top.join("github.sock");
        let listener = UnixListener::bind(&socket).unwrap();
        let config = format!("http_unix_socket: {}\n", socket.display());
        world.write(world.home.join(".config/gh/config.yml"), config);
        world.env.insert("GH_TOKEN".into(), "made-up-token".into());
        world.use_gh(tool("gh"));

        let repositories = world.top.join("github");
        let origin = repositories.join("acme/shop.git");
        let rewrite = format!("url.{}/.insteadOf", repositories.display());
        world.git(&["config", "--global", &rewrite, "https://github.com/"]);
        world.git(&["init", "--quiet", "--bare", origin.to_str().unwrap()]);
        world.git(&["remote", "add", "origin", "https://github.com/acme/shop.git"]);
        world.git(&["push", "--quiet", "--set-upstream", "origin", "main"]);

        let site = Arc::<Mutex<Site>>::default();
        let shared = site.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let site = shared.clone();
                std::thread::spawn(move || serve(stream, &site));
            }
        });
        Self { origin, site }
    }

    /// While this is held, the server answers nobody.
    pub fn site(&self) -> MutexGuard<'_, Site> {
        self.site.lock()
    }

    pub fn add_issue(&self, number: u64, title: &str, body: &str, labels: &[&str]) {
        self.site().issues.push(json!({
            "__typename": "Issue",
            "id": format!("I_{number}"),
            "number": number,
            "title": title,
            "body": body,
            "url": format!("https://github.com/acme/shop/issues/{number}"),
            "labelNames": labels,
            "comments": { "nodes": [] },
        }));
    }

    /// Adds an open pull request into `main`, from `branch` of `owner/shop`, and gives its number.
    pub fn add_pull_request(&self, owner: &str, branch: &str) -> u64 {
        let head = format!("{owner}:{branch}");
        let input = json!({ "title": "Their work", "baseRefName": "main", "headRefName": head });
        self.site().open_pull_request(&input)["number"].as_u64().unwrap()
    }

    /// Adds a job of the workflow "CI". Without a conclusion it is still running.
    pub fn add_check(&self, name: &str, conclusion: Option<&str>, log: &str) {
        let mut site = self.site();
        let job = site.checks.len() as u64 + 1;
        site.logs.insert(job, log.into());
        site.checks.push(json!({
            "__typename": "CheckRun",
            "name": name,
            "checkSuite": { "workflowRun": { "workflow": { "name": "CI" } } },
            "status": if conclusion.is_some() { "COMPLETED" } else { "IN_PROGRESS" },
            "conclusion": conclusion,
            "startedAt": jiff::Timestamp::from_second(1_700_000_000 + job as i64).unwrap(),
            "detailsUrl": format!("https://github.com/acme/shop/actions/runs/9/job/{job}"),
        }));
    }

    pub fn add_thread(&self, path: &str, line: u32, body: &str, is_resolved: bool) {
        let comment = json!({
            "author": { "login": "reviewer" },
            "body": body,
            "diffHunk": "@@ -0,0 +1 @@\n+the line under review",
            "isMinimized": false,
            "state": "SUBMITTED",
        });
        self.site().threads.push(json!({
            "isResolved": is_resolved,
            "isOutdated": false,
            "path": path,
            "line": line,
            "originalLine": line,
            "diffSide": "RIGHT",
            "comments": { "totalCount": 1, "nodes": [comment] },
        }));
    }
}

impl World {
    /// Makes `gh` this program.
    pub fn use_gh(&self, program: PathBuf) {
        let _ = fs_err::remove_file(self.bin.join("gh"));
        fs_err::os::unix::fs::symlink(program, self.bin.join("gh")).unwrap();
    }
}

fn serve(mut stream: UnixStream, site: &Mutex<Site>) -> io::Result<()> {
    let mut input = BufReader::new(&stream);
    let lines = input.by_ref().lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
    let body = serde_json::from_reader(input.take(length.unwrap_or(0))).unwrap_or_default();
    let (status, kind, answer) = site.lock().answer(&head[0], body);
    let length = answer.len();
    write!(stream, "HTTP/1.1 {status}\r\nContent-Type: {kind}\r\nContent-Length: {length}\r\n")?;
    write!(stream, "Connection: close\r\n\r\n{answer}")
}
