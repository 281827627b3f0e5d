//! Results go to stdout, notices and questions to stderr.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use crossterm::event::{self, Event, KeyCode, KeyModifiers};
use unicode_width::UnicodeWidthStr;

use crate::base::{Problem, progress, text};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const ATTENTION: Style = AnsiColor::Yellow.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

/// Prints a result. The caller has escaped any text that is not ours; styles are dropped in a pipe.
pub fn print(result: impl std::fmt::Display) -> Result<()> {
    Ok(writeln!(anstream::stdout().lock(), "{result}")?)
}

/// Prints a path: byte for byte to a script, and escaped to a terminal.
pub fn print_path(path: &std::path::Path) -> Result<()> {
    if io::stdout().is_terminal() {
        return print(text::path(path));
    }
    Ok(io::stdout().write_all(&[path.as_os_str().as_encoded_bytes(), b"\n"].concat())?)
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    Ok(writeln!(
        io::stdout().lock(),
        "{}",
        text::harmless_json(&serde_json::to_string_pretty(value)?)
    )?)
}

/// Prints aligned columns under a heading, but for empty ones. A cell is its style and its already escaped text.
pub fn print_table<const N: usize>(
    heading: [&str; N],
    rows: Vec<[(Style, String); N]>,
) -> Result<()> {
    let title = |column: usize| {
        let is_used = rows.is_empty() || rows.iter().any(|row| !row[column].1.is_empty());
        (DIM, if is_used { heading[column].to_owned() } else { String::new() })
    };
    let rows: Vec<_> = [std::array::from_fn(title)].into_iter().chain(rows).collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].1.width()).max().unwrap_or(0)
    });
    for row in &rows {
        let used = row.iter().rposition(|(_, cell)| !cell.is_empty()).unwrap_or(0);
        let cells = row[..=used].iter().enumerate().map(|(column, (style, cell))| {
            let padding = if column == used || widths[column] == 0 {
                0
            } else {
                widths[column] - cell.width() + 2
            };
            format!("{style}{cell}{style:#}{:padding$}", "")
        });
        print(cells.collect::<String>())?;
    }
    Ok(())
}

pub fn notice(notice: &str) {
    let notice = text::harmless(notice);
    let _ = progress::aside(|| writeln!(anstream::stderr(), "{DIM}tutti:{DIM:#} {notice}"));
}

/// Prints an error, and gives the exit code for it.
pub fn report(error: &anyhow::Error) -> ExitCode {
    if error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS;
    }
    let problem = Problem::of(error);
    let mut stderr = anstream::stderr();
    let _ = writeln!(stderr, "{BAD}error:{BAD:#} {}", text::harmless(&problem.what));
    if let Some(fix) = &problem.fix {
        let _ = writeln!(stderr, "{BOLD}hint:{BOLD:#} {}", text::harmless(fix));
    }
    ExitCode::from(problem.exit as u8)
}

/// Whether someone is there to see a question and answer it.
pub fn can_ask() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Shows `question` and reads one key, in lower case. Enter, Esc and Ctrl-C give `None`.
pub fn ask_key(question: &str) -> Result<Option<char>> {
    // What was typed before the question appeared is no answer to it.
    rustix::termios::tcflush(io::stdin(), rustix::termios::QueueSelector::IFlush)?;
    crossterm::terminal::enable_raw_mode()?;
    let key = write!(anstream::stderr(), "{question} ").and_then(|()| read_key());
    crossterm::terminal::disable_raw_mode()?;
    let key = key?;
    writeln!(io::stderr(), "{}", key.unwrap_or(' '))?;
    Ok(key)
}

fn read_key() -> io::Result<Option<char>> {
    loop {
        let Event::Key(key) = event::read()? else { continue };
        match key.code {
            KeyCode::Char(c) if !key.modifiers.contains(KeyModifiers::CONTROL) => {
                return Ok(Some(c.to_ascii_lowercase()));
            }
            KeyCode::Char(_) | KeyCode::Enter | KeyCode::Esc => return Ok(None),
            _ => {}
        }
    }
}

/// A yes-or-no question. The answer is no by default, and when there is no terminal.
pub fn confirm(question: &str) -> Result<bool> {
    Ok(can_ask() && ask_key(&format!("{} [y/N]", text::harmless(question)))? == Some('y'))
}
