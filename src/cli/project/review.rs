//! Showing a review, and asking for the decision.

use std::fmt::Write as _;
use std::io::Write as _;

use anstyle::Style;
use anyhow::Result;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::cli::console::{self, ATTENTION, BAD, BOLD, DIM, GOOD};
use crate::repo::Project;
use crate::trust::Consent;
use crate::trust::review::{Line, Mark, Review, Section};

/// Shows the review and records a yes. `approve` names that choice.
pub fn decide(project: &Project, consent: Consent, approve: &str) -> Result<Consent> {
    let Some(review) = consent.review(project)? else { return Ok(consent) };
    let mut shown = summary(&review);
    loop {
        show(&shown)?;
        let choices = format!(
            "{BOLD}[a]{BOLD:#} {approve}   {BOLD}[v]{BOLD:#} View the files   {BOLD}[N]{BOLD:#} Not now"
        );
        match console::ask_key(&choices)? {
            Some('a' | 'y') => return consent.approve(project),
            Some('v') => shown = files(&review.details()),
            _ => return Ok(consent),
        }
    }
}

/// Shows a text of `tutti.toml` that the user did not type, marked against the one before it.
pub fn show_change(before: &[u8], after: &[u8]) -> Result<()> {
    show(&files(&[Section {
        title: crate::config::PROJECT_FILE.into(),
        lines: crate::trust::review::diff(before, after),
    }]))
}

/// Prints to stderr, and says so if the start has scrolled away.
fn show(text: &str) -> Result<()> {
    let mut stderr = anstream::stderr();
    writeln!(stderr, "{text}")?;
    let length = text.lines().count();
    if terminal_size().is_some_and(|(_, rows)| length + 2 > rows) {
        writeln!(
            stderr,
            "{ATTENTION}That was {length} lines. Scroll up to read all of them.{ATTENTION:#}"
        )?;
    }
    Ok(())
}

fn terminal_size() -> Option<(usize, usize)> {
    let size =
        rustix::termios::tcgetwinsize(std::io::stderr()).ok().filter(|size| size.ws_col > 0)?;
    Some((size.ws_col.into(), size.ws_row.into()))
}

pub fn summary(review: &Review) -> String {
    let mut out = format!("{BOLD}Review {}{BOLD:#}\n", review.title);
    out.extend(review.remark.iter().map(|remark| format!("{remark}\n")));
    if review.sections.is_empty() {
        out.push_str("\nIt asks for nothing.\n");
    }
    let is_marked = review
        .sections
        .iter()
        .flat_map(|section| &section.lines)
        .any(|line| line.mark != Mark::Same);
    for section in &review.sections {
        let _ = writeln!(out, "\n{BOLD}{}{BOLD:#}", section.title);
        for line in &section.lines {
            summary_line(&mut out, line, if is_marked { 8 } else { 0 });
        }
    }
    let _ = writeln!(out, "\n{DIM}Digest {}{DIM:#}", review.digest);
    out
}

/// Each row of the repository's text has a bar before it, so that none can pass for one of ours.
fn summary_line(out: &mut String, line: &Line, mark_width: usize) {
    let (style, mark) = match line.mark {
        Mark::Same => (Style::new(), ""),
        Mark::New => (GOOD, "new"),
        Mark::Changed => (ATTENTION, "changed"),
        Mark::Removed => (BAD, "removed"),
    };
    let indent = 2 + mark_width + 8;
    let room = terminal_size()
        .map_or(usize::MAX, |(columns, _)| columns.saturating_sub(indent + 2).max(20));
    let rows: Vec<_> = line.rows.iter().flat_map(|row| wrap(row, room)).collect();
    let _ = write!(out, "  {style}{mark:mark_width$}{style:#}{:8}", line.label);
    for (position, row) in rows.iter().enumerate() {
        let start = if position == 0 { String::new() } else { format!("\n{:indent$}", "") };
        let _ = write!(out, "{start}{DIM}│{DIM:#} {row}");
    }
    if let Some(note) = &line.note {
        let style = if line.is_warning { ATTENTION } else { DIM };
        let _ = write!(out, "\n{:indent$}{style}└ {note}{style:#}", "");
    }
    out.push('\n');
}

fn wrap(mut row: &str, room: usize) -> Vec<&str> {
    let mut rows = Vec::new();
    loop {
        let mut used = 0;
        let overflow = row.char_indices().find(|(_, c)| {
            used += c.width().unwrap_or(0);
            used > room
        });
        let Some((end, _)) = overflow else { break };
        let end = row[..end]
            .rfind(' ')
            .filter(|space| row[..*space].width() > room / 2)
            .map_or(end, |space| space + 1);
        rows.push(&row[..end]);
        row = &row[end..];
    }
    rows.push(row);
    rows
}

/// Files with their added and removed lines marked.
pub fn files(sections: &[Section]) -> String {
    let mut out = String::new();
    for section in sections {
        let _ = writeln!(out, "\n{BOLD}{}{BOLD:#}", section.title);
        for line in &section.lines {
            let (style, sign) = match line.mark {
                Mark::New => (GOOD, '+'),
                Mark::Removed => (BAD, '-'),
                Mark::Same | Mark::Changed => (Style::new(), ' '),
            };
            let _ = writeln!(out, "{style}{sign} │ {}{style:#}", line.rows.concat());
        }
    }
    out
}
