//! `git tutti push`

use anyhow::Result;

use crate::base::text;
use crate::cli::console;
use crate::cli::sessions::Pick;
use crate::session::Session;
use crate::ship::{self, PushRequest, Pushed};

/// Push the session's commits to origin, with your credentials
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    pick: Pick,
    #[command(flatten)]
    flags: Flags,
}

#[derive(clap::Args)]
pub struct Flags {
    /// Replace commits that the session pushed before, but never someone else's
    #[arg(short, long, alias = "force-with-lease")]
    force: bool,
    /// Sign the agent's commits first [default: ask, if you sign yours]
    #[arg(long)]
    sign: bool,
    /// Push them unsigned without asking
    #[arg(long, overrides_with = "sign")]
    no_sign: bool,
    /// Allow commits that add files that setup copied, such as .env
    #[arg(long)]
    with_copied_files: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let session = arguments.pick.session()?;
    let pushed = ship::push(&session, &arguments.flags.request(&session)?, &console::notice)?;
    console::print(describe(&pushed))
}

impl Flags {
    /// Offers to sign, if that is open.
    pub fn request(&self, session: &Session) -> Result<PushRequest> {
        let unsigned = if self.sign || self.no_sign { 0 } else { ship::unsigned_commits(session)? };
        let commits = text::count(unsigned, "unsigned commit");
        if unsigned > 0 && !console::can_ask() {
            console::notice(&format!("the session has {commits}; --sign signs them as you"));
        }
        let sign = self.sign
            || (unsigned > 0
                && console::confirm(&format!("Sign the session's {commits} as you?"))?);
        Ok(PushRequest { force: self.force, sign, with_copied_files: self.with_copied_files })
    }
}

pub fn describe(pushed: &Pushed) -> String {
    let (commit, branch, remote) =
        (super::short(pushed.commit), text::visible(&pushed.branch), text::visible(&pushed.remote));
    if pushed.changed {
        format!("Pushed {commit} to {branch} on {remote}.")
    } else {
        format!("{branch} on {remote} is up to date.")
    }
}
