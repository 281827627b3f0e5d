//! `git tutti init`

use anyhow::Result;

use super::config_file::{Target, finish_saving, save_unread};
use super::{install, review};
use crate::cli::console::{self, BOLD};
use crate::config::import::{Draft, Tool};
use crate::config::{self, PROJECT_FILE, UserConfig};
use crate::repo::{Place, Project};
use crate::trust::{self, Editing};
use crate::{onboard, refuse};

/// Propose a first tutti.toml from what the project holds, and add the hooks
#[derive(clap::Args)]
pub struct Arguments {
    /// Import another tool's project file
    #[arg(long, value_name = "TOOL", ignore_case = true)]
    from: Option<Tool>,
    /// Save the proposal without asking, and without approving it
    #[arg(long)]
    write: bool,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let project = &Place::here()?.project;
        UserConfig::load(project)?;
        if project.root.join(PROJECT_FILE).symlink_metadata().is_ok() {
            if self.write || self.from.is_some() {
                refuse!("there is a {PROJECT_FILE} already"; "change it with `git tutti config edit`, or move it away first");
            }
            return join(project);
        }
        let editing = Editing::begin(project)?;
        let Draft { text, mut notes } = match self.from {
            Some(tool) => tool.import(&project.root)?,
            None => onboard::propose(project)?,
        };
        notes.extend(onboard::other_tool_file(project).filter(|_| self.from.is_none()));
        let tell_notes = || notes.iter().for_each(|note| console::notice(note));
        if self.write {
            tell_notes();
            save_unread(editing, text.as_bytes())?;
            install::add_missing_hooks(project);
            return Ok(());
        }
        if !console::can_ask() {
            console::print(crate::base::text::harmless(text.trim_end()))?;
            tell_notes();
            console::notice("nothing was saved; run this in a terminal, or add --write");
            return Ok(());
        }
        review::show_change(b"", text.as_bytes())?;
        tell_notes();
        if !console::confirm("Save and approve this?")? {
            console::notice("nothing was saved; add --write to save it unapproved and edit it");
            return Ok(());
        }
        finish_saving(project, editing.save(text.as_bytes())?)?;
        install::add_missing_hooks(project);
        ask_for_access(project)?;
        console::print("Commit tutti.toml, and begin with `git tutti start`")
    }
}

/// What a teammate needs in a project that has its file already.
fn join(project: &Project) -> Result<()> {
    console::print(format!("There is a {PROJECT_FILE} already; it was left as it is"))?;
    install::add_missing_hooks(project);
    let mut consent = trust::check(project)?;
    if consent.is_due() && console::can_ask() {
        consent = review::decide(project, consent, "Approve")?;
    }
    console::print(super::trust::sentence(&consent))?;
    ask_for_access(project)
}

fn ask_for_access(project: &Project) -> Result<()> {
    let settings =
        config::document("config.toml", &UserConfig::read(&project.user)?.unwrap_or_default())?;
    if settings.get("access").is_some() || !console::can_ask() {
        return Ok(());
    }
    let question = format!(
        "How much may agents do without asking you? They are sandboxed either way.\r\n\
         {BOLD}[A]{BOLD:#} Ask first   {BOLD}[e]{BOLD:#} Edit files   {BOLD}[f]{BOLD:#} Full: edit and run commands"
    );
    let access = match console::ask_key(&question)? {
        Some('e') => "edit",
        Some('f') => "full",
        _ => "ask",
    };
    Target::User(project.user.clone()).set(&"access".parse()?, access)
}
