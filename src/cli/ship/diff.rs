//! `git tutti diff`

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ColorChoice;

use super::diff_query::{Answer, Format, Part, Query};
use super::pager;
use crate::base::bytes::Bytes;
use crate::base::text;
use crate::cli::console;
use crate::cli::sessions::{self, Pick};
use crate::repo::GitConfig;
use crate::review::Look;
use crate::session::Session;
use crate::session::inside::Inside;
use crate::ship::{self, Range};

/// Show what the agent changed, committed or not
///
/// In a pipe or file, the output is a patch for `git apply`, binary files included.
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    pick: Pick,
    /// Only this turn, counted from 1; -1 is the latest
    #[arg(long, value_name = "N", group = "range", allow_negative_numbers = true)]
    turn: Option<i32>,
    /// Since this checkpoint
    #[arg(long, value_name = "ID", group = "range")]
    from: Option<u32>,
    /// Up to this checkpoint [default: the files now]
    #[arg(long, value_name = "ID", requires = "from")]
    to: Option<u32>,
    /// Only what is new since you last looked at each file
    #[arg(long, group = "range")]
    unseen: bool,
    /// Only what is not committed
    #[arg(long, group = "range")]
    uncommitted: bool,
    /// Show how much each file changed
    #[arg(long, group = "format")]
    stat: bool,
    /// Show each file's name, and how it changed
    #[arg(long, group = "format")]
    name_status: bool,
    /// Show each file's name
    #[arg(long, group = "format")]
    name_only: bool,
    /// List the files and their line counts as JSON
    #[arg(long, group = "format")]
    json: bool,
    /// [default: from git's color.diff or color.ui]
    #[arg(long, value_name = "WHEN", num_args = 0..=1, require_equals = true, default_missing_value = "always")]
    color: Option<ColorChoice>,
    /// The same as --color=never
    #[arg(long, overrides_with = "color")]
    no_color: bool,
    /// Print straight to the terminal
    #[arg(long)]
    no_pager: bool,
    /// Only these files, folders or patterns
    paths: Vec<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    if let Some(inside) = Inside::here() {
        let top = PathBuf::from(std::env::var_os("TUTTI_WORKTREE").unwrap_or_default());
        let here = std::env::current_dir()?;
        let prefix = here.strip_prefix(&top).unwrap_or(Path::new(""));
        let paths =
            pathspecs(&arguments.paths, |paths| sessions::paths_from(&[&top], prefix, paths))?;
        return Ok(io::stdout().write_all(&inside.diff(&arguments.query(paths, None))?)?);
    }
    let (session, place) = arguments.pick.with_place()?;
    let paths = pathspecs(&arguments.paths, |paths| sessions::paths(&session, &place, paths))?;
    let query = arguments.query(paths, Some(session.project.git_config()?));
    if let Some(Answer { left_out, parts }) = query.ask_supervisor(&session) {
        return arguments.present(&session, &query, &left_out, parts.into_iter().map(Ok));
    }
    let diff = query.diff(&session, &|| session.snapshot())?;
    arguments.present(&session, &query, &diff.left_out, query.parts(&diff))
}

/// Makes paths start at the top. Git's `:!PATH`, `:^PATH` and `:/PATH` keep their meaning.
pub(super) fn pathspecs(
    arguments: &[PathBuf],
    from_top: impl Fn(&[PathBuf]) -> Result<Vec<Bytes>>,
) -> Result<Vec<Bytes>> {
    let one = |argument: &PathBuf| {
        let whole = Bytes::from(argument.as_path());
        let magic =
            [":!", ":^", ":(exclude)"].iter().find(|magic| whole.starts_with(magic.as_bytes()));
        if magic.is_none() && whole.starts_with(b":") {
            return Ok(whole);
        }
        let rest = Bytes::from(&whole[magic.map_or(0, |magic| magic.len())..]);
        let path = from_top(&[rest.path().into()])?.concat();
        let magic = if magic.is_some() {
            ":(exclude)"
        } else if path.starts_with(b":") {
            ":(literal)"
        } else {
            ""
        };
        Ok([magic.as_bytes(), &path].concat().into())
    };
    arguments.iter().map(one).collect()
}

impl Arguments {
    fn query(&self, paths: Vec<Bytes>, config: Option<&GitConfig>) -> Query {
        let range = match (self.turn, self.from) {
            (Some(turn), _) => Range::Turn(turn),
            (_, Some(from)) => Range::Between(from, self.to),
            _ if self.unseen => Range::Unseen,
            _ if self.uncommitted => Range::Uncommitted,
            _ => Range::Base,
        };
        let formats = [
            (self.stat, Format::Stat),
            (self.name_status, Format::NameStatus),
            (self.name_only, Format::NameOnly),
            (self.json, Format::Json),
        ];
        let format = formats.into_iter().find(|(is_given, _)| *is_given);
        let (is_terminal, color) = (io::stdout().is_terminal(), self.wants_color(config));
        let look = Look {
            exact: !is_terminal && !color,
            color,
            keeps_unicode: config.is_some_and(|config| config.is_off("core.quotepath")),
            width: rustix::termios::tcgetwinsize(io::stdout())
                .ok()
                .map(|size| size.ws_col.into())
                .filter(|width| *width > 0)
                .unwrap_or(80),
        };
        Query { range, format: format.map_or(Format::Patch, |(_, format)| format), paths, look }
    }

    fn wants_color(&self, config: Option<&GitConfig>) -> bool {
        let setting = config.and_then(|config| config.get("color.diff").or(config.get("color.ui")));
        match (self.color, setting) {
            _ if self.no_color => false,
            (Some(ColorChoice::Always), _) | (None, Some(b"always")) => true,
            (Some(ColorChoice::Never), _) | (None, Some(b"never" | b"false" | b"off" | b"no")) => {
                false
            }
            _ => anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never,
        }
    }

    fn present(
        &self,
        session: &Session,
        query: &Query,
        left_out: &[Bytes],
        parts: impl Iterator<Item = Result<Part>>,
    ) -> Result<()> {
        if !left_out.is_empty() {
            console::notice(&format!(
                "not shown, as too large, unreadable or inside a submodule: {}",
                text::some_of(left_out)
            ));
        }
        let mut parts = parts.peekable();
        if parts.peek().is_none() {
            if io::stdout().is_terminal() {
                let nothing_new = "nothing new since you last looked";
                console::notice(if self.unseen { nothing_new } else { "no changes" });
            }
            return Ok(());
        }
        let mut shown = Vec::new();
        let mut write = |out: &mut dyn Write| {
            parts.try_for_each(|part| {
                let Part { text, file } = part?;
                out.write_all(&text)?;
                shown.extend(file);
                Ok(())
            })
        };
        let written = match self.no_pager || self.json {
            true => write(&mut io::stdout().lock()),
            false => pager::page(&session.project, write),
        };
        // A look counts as one only at a patch of the files as they are now.
        if query.format == Format::Patch && matches!(query.range, Range::Base | Range::Unseen) {
            let mut seen = ship::seen(session);
            if written.is_ok() && !self.unseen && query.paths.is_empty() {
                seen.forget_all();
            }
            shown.iter().for_each(|file| seen.mark(file));
            seen.save()?;
        }
        written
    }
}
