//! The two sockets. Each connection carries one request, and has a thread of its own.

use std::io::Read;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::Supervisor;
use super::turns::Input;
use crate::base::Problem;
use crate::base::bytes::Bytes;
use crate::checkpoint::Kind;
use crate::session::wire::{self, AgentRequest, MAX_AGENT_REQUEST, Reply, Request};

/// With these, an agent cannot use up the supervisor's threads or memory.
const MAX_AGENT_CONNECTIONS: usize = 16;
const AGENT_PATIENCE: Duration = Duration::from_secs(10);

fn reply(stream: &UnixStream, result: Result<impl Serialize>) -> Result<()> {
    let reply: Reply<_> = result.map_err(|error| Problem::of(&error));
    wire::send(stream, &reply)
}

impl Supervisor {
    pub(super) fn serve_control(&'static self, listener: &UnixListener) {
        for stream in listener.incoming().flatten() {
            std::thread::spawn(move || self.answer_command(&stream));
        }
    }

    pub(super) fn serve_agents(&'static self, listener: &UnixListener) {
        let connections = Arc::new(());
        for stream in listener.incoming().flatten() {
            while Arc::strong_count(&connections) > MAX_AGENT_CONNECTIONS {
                std::thread::sleep(Duration::from_millis(10));
            }
            let counted = connections.clone();
            std::thread::spawn(move || (self.answer_agent(&stream), drop(counted)));
        }
    }

    /// An error here only means that the command has gone.
    fn answer_command(&'static self, mut stream: &UnixStream) -> Result<()> {
        let request = wire::receive(stream)
            .or_else(|error| reply(stream, Err::<(), _>(error)).map(|()| None))?;
        let Some((request, busy)) = request.and_then(|request| Some((request, self.busy()?)))
        else {
            return Ok(());
        };
        // Without this first answer, the command knows that nothing was done.
        reply(stream, Ok(()))?;
        match request {
            Request::Hold => {
                self.first_hold.lock().take();
                Ok(stream.read(&mut [0]).map(drop)?)
            }
            Request::Follow => {
                drop(busy);
                self.tell_changes(stream)
            }
            Request::Screens => {
                drop(busy);
                let show = |size, drawing| reply(stream, Ok((size, drawing)));
                self.running().map_or(Ok(()), |agent| agent.host.preview(show))
            }
            Request::Launch { client, attach } => {
                let agent = self
                    .launch(&client, attach.then_some(stream), |notices| reply(stream, notices))?;
                drop(busy);
                agent.filter(|_| attach).inspect(|agent| agent.serve(stream));
                Ok(())
            }
            Request::Attach(client) => {
                let agent = self.running();
                reply(stream, Ok(agent.is_some()))?;
                drop(busy);
                let Some(agent) = agent else { return Ok(()) };
                agent.host.seat(stream, &client, true)?;
                *self.last_client.lock() = Some(client);
                agent.serve(stream);
                Ok(())
            }
            Request::Checkpoint(kind, label) => reply(stream, self.checkpoint(kind, label)),
            Request::Snapshot => reply(stream, self.files().snapshot()),
            Request::Diff(query) => reply(stream, self.diff(self.observer.diff, query)),
            Request::Restore(restore) => self
                .restore(&restore, |restored| drop(reply(stream, Ok(restored))))
                .or_else(|error| reply(stream, Err::<(), _>(error))),
            Request::Deliver => reply(stream, Ok(self.tell_agent(Input::Deliver).is_some())),
            Request::Interrupt => reply(stream, self.interrupt()),
            Request::Servers(action, names) => reply(stream, self.change_servers(action, &names)),
            Request::Stop => {
                drop(busy);
                self.stop();
                Ok(())
            }
        }
    }

    fn tell_changes(&self, stream: &UnixStream) -> Result<()> {
        let mut told = None;
        loop {
            let mut live = self.live.lock();
            self.live_changed.wait_while(&mut live, |live| told.as_ref() == Some(live));
            let now = told.insert(live.clone());
            drop(live);
            reply(stream, Ok(&*now))?;
        }
    }

    fn answer_agent(&'static self, stream: &UnixStream) -> Result<()> {
        stream.set_read_timeout(Some(AGENT_PATIENCE))?;
        stream.set_write_timeout(Some(AGENT_PATIENCE))?;
        let request = match wire::receive_at_most(stream, MAX_AGENT_REQUEST) {
            Ok(Some(request)) => request,
            Ok(None) => return Ok(()),
            Err(error) => return reply(stream, Err::<(), _>(error)),
        };
        let _busy = self.busy();
        let told = |input| Ok(Bytes::from(self.tell_agent(input).unwrap_or_default()));
        match request {
            AgentRequest::NativeEvent(event) => reply(stream, told(Input::Native(event))),
            AgentRequest::Event(event) => reply(stream, told(Input::Event(event))),
            AgentRequest::Checkpoint(label) => reply(stream, self.checkpoint(Kind::Manual, label)),
            AgentRequest::Checkpoints => reply(stream, self.session().checkpoints()),
            AgentRequest::Diff(query) => reply(stream, self.diff(self.observer.agents_diff, query)),
        }
    }
}
