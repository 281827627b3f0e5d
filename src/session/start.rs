//! Making a session. It ends up whole, or it leaves nothing behind.

use anyhow::Result;
use jiff::Timestamp;

use super::base::Origin;
use super::worktree::{ProjectRefs, homes};
use super::{Base, LIFECYCLE, Name, Output, Phase, Record, Session, SetupState, record};
use crate::agent::Choice;
use crate::base::files::{self, Lock};
use crate::base::{Exit, Notify, Problem, progress, text};
use crate::checkpoint::{Checkpointer, Kind};
use crate::config::{Access, UserConfig};
use crate::refuse;
use crate::repo::Project;
use crate::trust::Approved;

/// A prompt goes to the agent as one argument, and Linux allows 128 KiB for that.
const MAX_PROMPT_SIZE: usize = 120 << 10;

#[derive(Clone, Debug)]
pub struct StartOptions {
    pub name: NameChoice,
    pub agent: Choice,
    pub prompt: Option<String>,
    pub base: Base,
    pub access: Option<Access>,
    pub sandboxed: bool,
    pub from_tracker: bool,
}

#[derive(Clone, Debug)]
pub enum NameChoice {
    Exactly(Name),
    /// This, with a number if it is taken.
    Like(Name),
}

/// Where a long job tells of its progress.
#[derive(Clone, Copy)]
pub struct Console<'a> {
    pub notify: Notify<'a>,
    pub output: Output<'a>,
}

/// Creates a session and runs its setup. [`Session::launch`] then starts its agent.
/// A session whose setup fails is kept, and the error says so.
pub fn start(
    project: &Project,
    options: StartOptions,
    approved: Option<&Approved>,
    console: &Console,
) -> Result<Session> {
    let user = UserConfig::load(project)?;
    let (refs, origin) =
        side_by_side(|| ProjectRefs::read(project), || options.base.resolve(project));
    let (origin, refs) = (origin?, refs?);
    check(&options, &origin)?;
    let agent = options.agent.resolve(approved, &user)?;
    super::lifecycle::refuse_unless_it_asks(&agent, options.from_tracker || origin.from_tracker)?;
    crate::store::Store::open_or_create(project)?;
    let (name, _lock) = claim(project, &user, &options.name, &refs)?;
    let base = options.base.clone();
    let record = new_record(project, &user, name, options, &origin)?;
    let mut session = Session { project: project.clone(), user, record };

    let mut checkpointer = match progress::during("checking out the files", || {
        session.create(&base, &origin, &refs, console.notify)
    }) {
        Ok(checkpointer) => checkpointer,
        Err(error) => {
            let error = with_free_space(error, session.worktree());
            // The first error is the one that explains it, and `prune` removes what this leaves.
            let _ = session.delete();
            return Err(error);
        }
    };
    let set_up = approved.map_or(Ok(()), |approved| session.run_setup(approved, console));
    checkpointer.subject = session.subject();
    let taken = match approved.is_some_and(|approved| !approved.config().setup.run.is_empty()) {
        true => progress::during("taking a checkpoint", || checkpointer.take(Kind::Start, None))?,
        false => checkpointer.take_untouched()?,
    };
    checkpointer.finish()?;
    // Without a spare, the next start is only slower.
    let _ = session.order_spare(checkpointer.extent());
    checkpointer.drop_later();
    taken.notices().for_each(|notice| (console.notify)(&notice));
    set_up.map(|()| session)
}

/// Not on rayon's threads, which would then wait for programs instead of working.
fn side_by_side<A: Send, B>(one: impl FnOnce() -> A + Send, other: impl FnOnce() -> B) -> (A, B) {
    std::thread::scope(|scope| {
        let (one, other) = (scope.spawn(one), other());
        (one.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), other)
    })
}

/// Git does not always say why it could not write a file.
fn with_free_space(error: anyhow::Error, worktree: &std::path::Path) -> anyhow::Error {
    const LITTLE: u64 = 100 << 20;
    let disk = worktree.parent().and_then(|folder| rustix::fs::statvfs(folder).ok());
    match (Problem::of(&error), disk.map(|disk| disk.f_bavail.saturating_mul(disk.f_frsize))) {
        (problem @ Problem { fix: None, .. }, Some(free @ ..LITTLE)) => problem
            .fix(format!("the disk may be full, with {} free; `git tutti prune` frees some, and `paths.worktrees` in your config moves sessions", bytesize::ByteSize(free)))
            .into(),
        _ => error,
    }
}

fn check(options: &StartOptions, origin: &Origin) -> Result<()> {
    if (options.from_tracker || origin.from_tracker) && options.access == Some(Access::Full) {
        return Err(super::lifecycle::no_full_access().into());
    }
    let prompt = options.prompt.as_deref().unwrap_or_default();
    if prompt.len() > MAX_PROMPT_SIZE || prompt.contains('\0') {
        let problem = Problem::new("a first prompt must be text of at most 120 KiB");
        return Err(problem
            .fix("start without it, and use `git tutti send`")
            .exit(Exit::Usage)
            .into());
    }
    Ok(())
}

/// Finds a name that nothing has, and keeps others from taking it.
fn claim(
    project: &Project,
    user: &UserConfig,
    choice: &NameChoice,
    refs: &ProjectRefs,
) -> Result<(Name, Lock)> {
    if refs.has(b"refs/heads/tutti") {
        refuse!("the branch `tutti` keeps git from making branches under tutti/";
            "rename it with `git branch -m tutti NEW-NAME`");
    }
    let (NameChoice::Exactly(first) | NameChoice::Like(first)) = choice;
    let mut names = first.and_alternatives();
    loop {
        let name = names.next().unwrap_or_else(|| first.clone());
        let obstacle = match Lock::if_free(&record::lock_path(project, &name, LIFECYCLE))? {
            None => exists_already(&name),
            Some(lock) => match obstacle(project, user, &name, refs)? {
                None => return Ok((name, lock)),
                Some(obstacle) => obstacle,
            },
        };
        if let NameChoice::Exactly(_) = choice {
            return Err(obstacle.into());
        }
    }
}

fn obstacle(
    project: &Project,
    user: &UserConfig,
    name: &Name,
    refs: &ProjectRefs,
) -> Result<Option<Problem>> {
    let (worktree, branch) = (homes(project, user, name, "")?.0, name.branch());
    Ok(match Session::load(project, user, name)? {
        // Its maker held the lock that we have now, so it was cut off.
        Some(session) if session.record.phase == Phase::Creating => {
            session.delete().map(|_| None)?
        }
        Some(session) if session.is_archived() => {
            Some(Problem::new(format!("there is an archived session called {name}")).fix(format!(
                "bring it back with `git tutti unarchive -s {name}`, or pick another name"
            )))
        }
        Some(_) => Some(exists_already(name)),
        None if refs.has(name.branch_ref().as_bytes()) => Some(
            Problem::new(format!("the branch {branch} exists already"))
                .fix(format!("pick another name; `--base {branch}` starts from that branch")),
        ),
        None if worktree.symlink_metadata().is_ok() => Some(
            Problem::new(format!("{} exists already", text::path(worktree)))
                .fix("pick another name"),
        ),
        None => None,
    })
}

fn exists_already(name: &Name) -> Problem {
    Problem::new(format!("a session called {name} exists already"))
        .fix(format!("go on with it by `git tutti resume -s {name}`, or pick another name"))
}

fn new_record(
    project: &Project,
    user: &UserConfig,
    name: Name,
    options: StartOptions,
    origin: &Origin,
) -> Result<Record> {
    let id = name.new_id();
    let (worktree, private) = homes(project, user, &name, &id)?;
    Ok(Record {
        name,
        id,
        created: Timestamp::now(),
        phase: Phase::Creating,
        root: project.root.as_path().into(),
        common_dir: project.common_dir.as_path().into(),
        worktree: worktree.into(),
        private: private.into(),
        umask: 0,
        spare_made: None,
        base: origin.commit,
        base_branch: origin.base_branch.clone(),
        push_as: origin.push_as.clone(),
        pull_request: if let Base::Foreign { pull_request, .. } = options.base {
            pull_request
        } else {
            None
        },
        agent: options.agent,
        access: options.access,
        sandboxed: options.sandboxed,
        from_tracker: options.from_tracker || origin.from_tracker,
        tainted: !origin.is_trusted,
        prompt: options.prompt,
        prompted: false,
        conversation: None,
        news: Vec::new(),
        setup: SetupState::Skipped,
        ports: Default::default(),
        provided: Vec::new(),
        provided_files: Vec::new(),
        linked: Vec::new(),
    })
}

impl Session {
    fn create(
        &mut self,
        base: &Base,
        origin: &Origin,
        refs: &ProjectRefs,
        notify: Notify,
    ) -> Result<Checkpointer> {
        files::create_private_folder(&record::records_folder(&self.project))?;
        files::write_json(&self.file(record::EXTENSION), &self.record)?;
        let umask = self.create_folders()?;
        self.record.umask = umask;
        self.create_git_dir(refs)?;
        let enrol = || self.create_refs().and_then(|()| self.register());
        let fill = || {
            self.fetch_missing_objects()?;
            let spare = self.claim_spare()?;
            anyhow::Ok((spare.is_none() && self.check_out_verbatim()?, spare))
        };
        // Nothing runs in the sandbox before the probe has ended.
        let (probed, (enrolled, filled)) =
            side_by_side(|| self.probe_sandbox_for_launch(), || side_by_side(enrol, fill));
        let (is_complete, spare) = enrolled.and(filled)?;
        probed?;
        let (mut checkpointer, is_complete) = match spare {
            Some(spare) => self.adopt(spare)?,
            None => (self.checkpointer(), is_complete),
        };
        let (converted, spare_made) =
            (self.check_out(is_complete, notify)?, self.record.spare_made);
        checkpointer.record_checkout(&converted)?;
        if let Some(snapshot) = &origin.snapshot {
            checkpointer.begin_as(snapshot)?;
        }
        if let Base::Checkout { top, with_changes: true } = base {
            self.copy_changes(top, notify)?;
        }
        self.update(|record| {
            (record.phase, record.umask, record.spare_made) = (Phase::Open, umask, spare_made);
        })?;
        Ok(checkpointer)
    }
}
