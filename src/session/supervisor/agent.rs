//! Launching the agent, and what follows when it ends.

use std::ffi::OsString;
use std::os::unix::net::UnixStream;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Context as _, Result};
use parking_lot::Mutex;

use super::turns::{Input, Letter};
use super::{Event, Supervisor};
use crate::agent::{self, Activity, Context, Driver, SharedLogin};
use crate::base::processes::{self, Family};
use crate::base::{Notify, text};
use crate::checkpoint::Kind;
use crate::config::UserConfig;
use crate::sandbox::{self, Policy, Role};
use crate::session::inside::SOCKET_VARIABLE;
use crate::session::terminal::Host;
use crate::session::wire::Client;
use crate::session::{ServerAction, Session, SetupState};
use crate::{refuse, trust};

pub(super) struct Running {
    pub host: Host,
    pub inputs: mpsc::Sender<Letter>,
    /// The process that we started, with everything below it.
    pid: u32,
    /// The user has asked for its end, so no exit code is a failure.
    is_stopping: AtomicBool,
}

struct Prepared {
    command: Command,
    driver: Driver,
    login: SharedLogin,
    conversation: Option<String>,
}

impl Running {
    pub fn serve(&self, stream: &UnixStream) {
        self.host.serve(stream, |keys| drop(self.inputs.send((Input::Typed(keys.into()), None))));
    }
}

impl Supervisor {
    pub(super) fn running(&self) -> Option<Arc<Running>> {
        self.agent.lock().clone()
    }

    /// Calls `answer` with the notices or the failure, before `viewer` gets any output.
    pub(super) fn launch(
        &'static self,
        client: &Client,
        viewer: Option<&UnixStream>,
        answer: impl FnOnce(Result<Vec<String>>) -> Result<()>,
    ) -> Result<Option<Arc<Running>>> {
        if let Err(error) = self.refuse_second_agent() {
            return answer(Err(error)).map(|()| None);
        }
        let notices = Mutex::new(Vec::new());
        let notify = |notice: &str| notices.lock().push(notice.to_owned());
        let (go, wait_for_go) = mpsc::channel::<()>();
        let as_pipe = viewer.is_some() && !client.is_interactive;
        let started = self
            .prepare(&notify)
            .and_then(|prepared| self.spawn(prepared, client, as_pipe, wait_for_go));
        let agent = match started {
            Ok(agent) => agent,
            Err(error) => {
                self.stop_servers(&[]);
                return answer(Err(error)).map(|()| None);
            }
        };
        *self.last_client.lock() = Some(client.clone());
        answer(Ok(notices.into_inner()))?;
        viewer.map(|stream| agent.host.seat(stream, client, false)).transpose()?;
        drop(go);
        Ok(Some(agent))
    }

    fn prepare(&'static self, notify: Notify) -> Result<Prepared> {
        let mut session = self.session();
        session.user = UserConfig::load(&session.project)?;
        self.session.lock().user = session.user.clone();
        let consent = trust::check(&session.project)?;
        let approved = consent.approved();
        let agent = session.record.agent.resolve(approved, &session.user)?;
        crate::session::lifecycle::refuse_unless_it_asks(&agent, session.record.from_tracker)?;
        session.probe_sandbox()?;
        self.change_live(|live| live.warnings.clear());
        if approved.is_some_and(|approved| !approved.config().dev.is_empty())
            && session.record.setup == SetupState::Done
        {
            self.change_servers(ServerAction::Start, &[])?;
        }
        // What changed while the session was stopped is none of the agent's doing.
        if session.live().since.is_some() {
            self.checkpoint(Kind::BeforeTurn, None)?;
            self.or_warn(session.refresh_branches());
        } else if session.checkpoints()?.is_empty() {
            // Its start was cut off.
            self.checkpoint(Kind::Start, None)?;
        }

        let (home, settings) = (session.private().join("home"), session.private().join("settings"));
        let open = |policy: &mut Policy| {
            policy.write(&home).read(&settings).read(session.shared());
        };
        let mut variables = session.variables();
        variables.push(("TMPDIR".into(), session.temp_folder()?.into()));
        variables.push((SOCKET_VARIABLE.into(), session.agent_socket().into()));
        let record = &session.record;
        let launch = agent.launch(&Context {
            project: &session.project,
            user: &session.user,
            approved,
            worktree: session.worktree(),
            home: &home,
            settings: &settings,
            executable: sandbox::this_program()?,
            access: session.access(),
            prompt: record.prompt.as_deref().filter(|_| !record.prompted),
            conversation: record.conversation.as_deref(),
            sandboxed: session.is_sandboxed(),
            variables: &variables,
            project_env: &approved
                .map(|approved| session.project_env(approved))
                .transpose()?
                .unwrap_or_default(),
            confine: &|command, readable| {
                session.confine_with(Role::Git, command, |policy| {
                    open(readable.iter().fold(policy, Policy::read));
                })
            },
            notify,
        })?;
        let left_out = agent::left_out(&session.project, session.worktree());
        if agent.can_ask() && !left_out.is_empty() {
            notify(&format!(
                "not loading the repository's {}; `git tutti trust --extensions` reviews its skills and MCP servers",
                text::some_of(left_out)
            ));
        }

        let (program, arguments): (&OsString, _) =
            launch.command.split_first().context("the agent has no command")?;
        let mut command = Command::new(program);
        command.args(arguments).envs(&launch.env).current_dir(session.worktree());
        let command = session.confine_with(Role::Agent, command, |policy| {
            open(policy.in_terminal());
            for path in &launch.readable {
                policy.read(path);
            }
            for path in &launch.protected {
                policy.protect(path);
            }
        })?;
        let mut driver = Driver::new(&agent, &launch);
        record.news.iter().for_each(|news| driver.tell_with_next_prompt(news));
        Ok(Prepared {
            command,
            driver,
            login: launch.share_login()?,
            conversation: launch.conversation,
        })
    }

    /// The sandbox ends with the thread that started it, so that thread stays with the agent.
    fn spawn(
        &'static self,
        prepared: Prepared,
        client: &Client,
        as_pipe: bool,
        go: mpsc::Receiver<()>,
    ) -> Result<Arc<Running>> {
        let (Prepared { command, driver, login, conversation }, size) = (prepared, client.size);
        let ((tell, told), busy) = (mpsc::channel(), self.busy());
        std::thread::spawn(move || -> Result<()> {
            let _busy = busy;
            let (host, mut child) = match Host::spawn(command, size, as_pipe) {
                Ok(spawned) => spawned,
                Err(error) => {
                    let _ = tell.send(Err(error));
                    return Ok(());
                }
            };
            let (inputs, letters) = mpsc::channel();
            let agent = Arc::new(Running {
                host,
                inputs,
                pid: child.id(),
                is_stopping: AtomicBool::new(false),
            });
            *self.agent.lock() = Some(agent.clone());
            self.change_live(|live| {
                (live.activity, live.settled, live.exit_code, live.reason) =
                    (Some(Activity::Starting), false, None, None);
                live.undeliverable.clear();
            });
            let driven = agent.clone();
            let turns =
                std::thread::spawn(move || self.drive(&driven, driver, conversation, &letters));
            self.tell_agent(Input::Deliver);
            let _ = tell.send(Ok(agent.clone()));
            let _ = go.recv();

            let on_output = || drop(agent.inputs.send((Input::Output, None)));
            let code = agent.host.relay(on_output, || {
                let code = child.wait().map_or(1, processes::exit_code);
                let _ = agent.inputs.send((Input::Exited, None));
                drop(login);
                self.after_exit(&agent, code, turns.join().ok().flatten());
                code
            })?;
            agent.host.announce_exit(code);
            Ok(())
        });
        told.recv()?.context("cannot start the agent")
    }

    /// `open_turn` is the prompt of a turn that had not ended.
    fn after_exit(&'static self, agent: &Running, code: i32, open_turn: Option<String>) {
        let session = self.session();
        agent_family(&session).end();
        self.stop_servers(&[]);
        if session.has_worktree() {
            self.or_warn(self.checkpoint(Kind::Exit, open_turn));
            self.or_warn(session.publish_branch());
        }
        let was_stopped = agent.is_stopping.load(Ordering::SeqCst);
        self.emit(Event::Exited(code));
        self.agent.lock().take();
        self.change_live(|live| {
            (live.activity, live.exit_code) = (None, (!was_stopped).then_some(code))
        });
        if !was_stopped {
            self.alert_unless_attached(
                &if code == 0 { "has finished".into() } else { format!("exited with code {code}") },
                &agent.host,
            );
        }
    }

    pub(super) fn stop_agent(&self) {
        let Some(agent) = self.running() else { return };
        agent.is_stopping.store(true, Ordering::SeqCst);
        let family = agent_family(&self.session()).and_below(agent.pid);
        // One that is only just starting has no processes to find yet.
        while self.running().is_some_and(|running| Arc::ptr_eq(&running, &agent)) {
            agent.host.hang_up();
            family.end();
            self.live_changed.wait_for(&mut self.live.lock(), Duration::from_millis(20));
        }
        self.live_changed.wait_while_for(
            &mut self.live.lock(),
            |live| live.activity.is_some(),
            Duration::from_secs(1),
        );
    }

    fn refuse_second_agent(&self) -> Result<()> {
        if self.running().is_some() {
            let session = self.session();
            refuse!("the agent of session {} is running already", session.name(); "join it with `git tutti attach -s {}`", session.name());
        }
        Ok(())
    }
}

/// Only the agent is given its socket, so that marks whatever it starts.
fn agent_family(session: &Session) -> Family {
    Family::marked(SOCKET_VARIABLE, session.agent_socket().as_os_str())
}
