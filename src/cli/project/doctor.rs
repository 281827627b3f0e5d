//! `git tutti doctor`

use anyhow::{Result, bail};

use crate::base::text;
use crate::cli::console::{self, ATTENTION, BAD, DIM, GOOD};
use crate::onboard::doctor::{self, Finding, Level};
use crate::repo::Place;

/// Check git, the hooks, the sandbox, agents, gh, the store and your sessions
///
/// It exits with 1 if there is a problem. A warning is about something that you may not need.
#[derive(clap::Args)]
pub struct Arguments {
    /// Make the repairs that lose nothing
    #[arg(long)]
    fix: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let findings = doctor::examine(&Place::here()?.project, self.fix);
        if self.json {
            console::print_json(&findings)?;
        } else {
            findings.iter().try_for_each(print)?;
        }
        match findings.iter().filter(|finding| finding.level == Level::Problem).count() {
            0 => Ok(()),
            problems => bail!("found {}", text::count(problems, "problem")),
        }
    }
}

fn print(finding: &Finding) -> Result<()> {
    let (style, level) = match finding.level {
        Level::Ok => (GOOD, "ok"),
        Level::Fixed => (GOOD, "fixed"),
        Level::Warning => (ATTENTION, "warning"),
        Level::Problem => (BAD, "problem"),
    };
    let indented = |text: &str| text::harmless(text).replace('\n', &format!("\n{:22}", ""));
    console::print(format!(
        "{style}{level:9}{style:#}{:13}{}",
        finding.check,
        indented(&finding.message)
    ))?;
    finding
        .fix
        .iter()
        .try_for_each(|fix| console::print(format!("{:22}{DIM}fix:{DIM:#} {}", "", indented(fix))))
}
