//! What goes over the supervisor's two sockets: frames of a length and a body.

use std::io::{self, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::terminal::{Device, Size};
use super::{Restore, ServerAction};
use crate::agent::TurnEvent;
use crate::base::bytes::Bytes;
use crate::base::{Problem, text};
use crate::checkpoint::Kind;

/// An agent's request is refused unread if it is larger.
pub const MAX_AGENT_REQUEST: usize = 16 << 20;
/// Everything else comes from git tutti itself.
const MAX_FRAME: usize = 1 << 30;

/// What the user's commands can ask, on the control socket.
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// Keeps the supervisor alive until the connection closes.
    Hold,
    /// Answered with the session's state, again at every change.
    Follow,
    /// Answered with the agent's screen, again at every change.
    Screens,
    Launch {
        client: Client,
        attach: bool,
    },
    Attach(Client),
    Checkpoint(Kind, Option<String>),
    Snapshot,
    Diff(serde_json::Value),
    Restore(Restore),
    /// The queue of messages has grown.
    Deliver,
    Interrupt,
    Servers(ServerAction, Vec<String>),
    Stop,
}

/// All that an agent can ask, on its own socket.
#[derive(Debug, Serialize, Deserialize)]
pub enum AgentRequest {
    /// What the agent gave one of its hooks.
    NativeEvent(Bytes),
    Event(TurnEvent),
    Checkpoint(Option<String>),
    Checkpoints,
    /// The arguments of `git tutti diff`.
    Diff(serde_json::Value),
}

/// The terminal that a command was run in.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Client {
    pub size: Size,
    /// Whether both its input and its output are that terminal.
    pub is_interactive: bool,
    /// Where to ring once the client has gone.
    pub bell: Option<Device>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum ToAgent {
    Input(Vec<u8>),
    Resize(Size),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum FromAgent {
    Output(Vec<u8>),
    /// For standard error.
    Aside(Vec<u8>),
    Exited(i32),
}

pub type Reply<T> = Result<T, Problem>;

pub fn send(to: impl Write, message: &impl Serialize) -> Result<()> {
    Ok(write_frame(to, &serde_json::to_vec(message)?)?)
}

/// The next message, or `None` once the other side has closed the connection.
pub fn receive<T: DeserializeOwned>(from: impl Read) -> Result<Option<T>> {
    receive_at_most(from, MAX_FRAME)
}

pub fn receive_at_most<T: DeserializeOwned>(from: impl Read, limit: usize) -> Result<Option<T>> {
    let parse =
        |body: Vec<u8>| serde_json::from_slice(&body).context("the message is not understood");
    read_frame(from, limit)?.map(parse).transpose()
}

/// Like [`send`], for a terminal's traffic, which JSON would swell.
pub fn stream(to: impl Write, message: &impl Serialize) -> Result<()> {
    Ok(write_frame(to, &postcard::to_vec(message)?)?)
}

pub fn next_in_stream<T: DeserializeOwned>(from: impl Read) -> Result<Option<T>> {
    Ok(read_frame(from, MAX_FRAME)?.map(|body| postcard::from_bytes(&body)).transpose()?)
}

fn write_frame(mut to: impl Write, body: &[u8]) -> io::Result<()> {
    let length = u32::try_from(body.len()).map_err(io::Error::other)?;
    to.write_all(&[&length.to_le_bytes(), body].concat())
}

fn read_frame(mut from: impl Read, limit: usize) -> Result<Option<Vec<u8>>> {
    let mut length = [0; 4];
    if from.read_exact(&mut length).is_err() {
        return Ok(None);
    }
    let length = u32::from_le_bytes(length) as usize;
    ensure!(length <= limit, "the message is larger than {}", bytesize::ByteSize(limit as u64));
    let mut body = Vec::with_capacity(length.min(1 << 20));
    let is_whole = from.take(length as u64).read_to_end(&mut body).is_ok_and(|read| read == length);
    Ok(is_whole.then_some(body))
}

pub fn listen(path: &Path) -> Result<UnixListener> {
    crate::base::files::remove_all(path)?;
    by_short_path(path, |path| UnixListener::bind(path))
        .with_context(|| format!("cannot create the socket {}", text::path(path)))
}

pub fn connect(path: &Path) -> io::Result<UnixStream> {
    by_short_path(path, |path| UnixStream::connect(path))
}

/// A socket's path must fit in about 100 bytes, so a longer one is reached through a link.
fn by_short_path<T>(path: &Path, open: impl Fn(&Path) -> io::Result<T>) -> io::Result<T> {
    let (Some(folder), Some(name), 100..) =
        (path.parent(), path.file_name(), path.as_os_str().len())
    else {
        return open(path);
    };
    let near = tempfile::tempdir_in("/tmp")?;
    let link = near.path().join("to");
    std::os::unix::fs::symlink(folder, &link)?;
    open(&link.join(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_request_is_an_error_or_nothing() {
        let mut whole = Vec::new();
        send(&mut whole, &AgentRequest::Checkpoint(Some("label".into()))).unwrap();
        let mut random = fastrand::Rng::with_seed(1);
        let mut understood = 0;
        for _ in 0..20_000 {
            let mut frame = whole[..random.usize(1..=whole.len())].to_vec();
            let place = random.usize(..frame.len());
            frame[place] = random.u8(..);
            if let Ok(Some(request)) = receive_at_most(frame.as_slice(), MAX_AGENT_REQUEST) {
                assert!(matches!(request, AgentRequest::Checkpoint(_)), "{request:?}");
                understood += 1;
            }
        }
        assert!(understood > 0);
    }

    #[test]
    fn an_oversized_request_is_refused_unread() {
        let endless = [0xff; 4].chain(io::repeat(b' '));
        let error = receive_at_most::<AgentRequest>(endless, MAX_AGENT_REQUEST).unwrap_err();
        assert_eq!(error.to_string(), "the message is larger than 16.0 MiB");
    }
}
