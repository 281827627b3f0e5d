//! A model service on loopback that does what the prompt tells it to, and records every request.
//!
//! The newest user message with directions in it is the script:
//!
//! | Direction | The model's next move |
//! |---|---|
//! | `{{write PATH TEXT}}` | creates a file with the agent's edit tool |
//! | `{{run COMMAND}}` | runs a command |
//! | `{{tool NAME JSON}}` | calls any tool |
//! | `{{hold}}` | starts its answer, and goes on only after [`ModelServer::release`] |
//! | `{{fail}}` | answers with HTTP 400 |
//! | `{{say TEXT}}` | ends the turn with this text instead of `all done` |

mod script;
mod wire;

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use parking_lot::{Condvar, Mutex};
use serde_json::{Value, json};

use script::Script;
use wire::Api;

#[derive(Clone, Debug)]
pub struct Request {
    /// The first line, such as `POST /v1/messages HTTP/1.1`.
    pub line: String,
    /// By lowercase name.
    pub headers: BTreeMap<String, String>,
    pub body: Value,
}

#[derive(Default)]
struct Shared {
    requests: Mutex<Vec<Request>>,
    releases: Mutex<usize>,
    released: Condvar,
}

pub struct ModelServer {
    /// `http://127.0.0.1:PORT`.
    pub url: String,
    shared: Arc<Shared>,
}

impl ModelServer {
    /// Serves until the test's process ends.
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            shared: Arc::default(),
        };
        let shared = server.shared.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let shared = shared.clone();
                // An agent that is interrupted hangs up, which is no failure.
                std::thread::spawn(move || serve(stream, &shared));
            }
        });
        server
    }

    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests.lock().clone()
    }

    /// Whether any request so far held `text`, which must need no escaping in JSON.
    pub fn has_seen(&self, text: &str) -> bool {
        self.shared.requests.lock().iter().any(|request| request.body.to_string().contains(text))
    }

    /// The same for turns alone. An agent also sends a prompt to get a title for it, maybe first.
    pub fn has_had_turn_with(&self, text: &str) -> bool {
        let is_turn = |request: &&Request| Api::of(request).is_some_and(|api| api.is_turn(request));
        self.requests()
            .iter()
            .filter(is_turn)
            .any(|request| request.body.to_string().contains(text))
    }

    /// The user's side of the conversation, as the latest request for a turn carried it.
    pub fn user_texts(&self) -> Vec<String> {
        let conversation = |request: &Request| {
            Api::of(request).filter(|api| api.is_turn(request)).map(|api| api.heard(&request.body))
        };
        let heard = self.requests().iter().rev().find_map(conversation).unwrap_or_default();
        heard.into_iter().filter_map(script::Heard::into_text).collect()
    }

    /// Lets the answers that `{{hold}}` is holding go on.
    pub fn release(&self) {
        *self.shared.releases.lock() += 1;
        self.shared.released.notify_all();
    }
}

fn serve(mut stream: TcpStream, shared: &Shared) -> io::Result<()> {
    let request = read_request(&mut BufReader::new(&stream))?;
    let releases = *shared.releases.lock();
    shared.requests.lock().push(request.clone());
    if request.line.contains("/accounts/check ") {
        // With a subscription, Codex starts only once it is told where the account lives.
        let account = json!({"id": request.headers.get("chatgpt-account-id"),
            "workspace_backend_origin": "https://127.0.0.1", "account_routing_override": "NO_CONSTRAINT"});
        return write!(
            stream,
            "{}{}",
            head(200, "application/json"),
            json!({"accounts": [account]})
        );
    }
    let Some(api) = Api::of(&request) else {
        // Codex tries a WebSocket first, and falls back to HTTP on this status.
        let status = if request.headers.contains_key("upgrade") { 426 } else { 404 };
        return write!(stream, "{}{{}}", head(status, "application/json"));
    };
    let script = if api.is_turn(&request) {
        Script::read(&api.heard(&request.body))
    } else {
        Script::side_call()
    };
    if script.fails {
        let error = r#"{"type":"error","error":{"type":"invalid_request_error","message":"scripted failure"}}"#;
        return write!(stream, "{}{error}", head(400, "application/json"));
    }
    if !wire::is_streamed(&request) {
        return write!(stream, "{}{}", head(200, "application/json"), api.whole(&script.next));
    }
    stream.write_all(head(200, "text/event-stream").as_bytes())?;
    let events = api.events(&script.next);
    for (index, event) in events.iter().enumerate() {
        if script.holds && index + 1 == events.len() {
            shared.released.wait_while(&mut shared.releases.lock(), |now| *now == releases);
        }
        let name = event["type"].as_str().map(|name| format!("event: {name}\n"));
        stream.write_all(format!("{}data: {event}\n\n", name.unwrap_or_default()).as_bytes())?;
    }
    Ok(())
}

fn head(status: u16, content_type: &str) -> String {
    format!(
        "HTTP/1.1 {status} Scripted\r\ncontent-type: {content_type}\r\nconnection: close\r\n\r\n"
    )
}

fn read_request(input: &mut impl BufRead) -> io::Result<Request> {
    let line = read_line(input)?;
    let mut headers = BTreeMap::new();
    while let Some((name, value)) = read_line(input)?.split_once(':') {
        headers.insert(name.to_lowercase(), value.trim().to_owned());
    }
    let mut body = Vec::new();
    if let Some(length) = headers.get("content-length") {
        input.take(length.parse().unwrap()).read_to_end(&mut body)?;
    } else if headers.contains_key("transfer-encoding") {
        while let Ok(length @ 1..) = u64::from_str_radix(&read_line(input)?, 16) {
            input.take(length).read_to_end(&mut body)?;
            read_line(input)?;
        }
        read_line(input)?;
    }
    Ok(Request { line, headers, body: serde_json::from_slice(&body).unwrap_or_default() })
}

fn read_line(input: &mut impl BufRead) -> io::Result<String> {
    let mut line = String::new();
    input.read_line(&mut line)?;
    Ok(line.trim_end().to_owned())
}
