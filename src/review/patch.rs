//! A diff in git's patch format.

use std::io::Write;

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{
    Content, Diff, FileChange, Hunk, LineKind, Side, Status, Version, binary_patch, names,
};
use crate::base::text;

pub(super) const ADDED: Style = AnsiColor::Green.on_default();
pub(super) const REMOVED: Style = AnsiColor::Red.on_default();
const HEADER: Style = Style::new().bold();
const HUNK_HEADER: Style = AnsiColor::Cyan.on_default();
const SHORT_ID: usize = 7;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Look {
    /// For `git apply`: contents byte for byte, binary ones too. Otherwise controls are escaped.
    pub exact: bool,
    pub color: bool,
    /// `core.quotePath` is off.
    pub keeps_unicode: bool,
    /// Columns for a diffstat.
    pub width: usize,
}

pub struct Printer<'a> {
    pub diff: &'a Diff,
    pub look: Look,
}

impl Printer<'_> {
    pub fn patch(&self, file: &FileChange) -> Result<Vec<u8>> {
        let mut out = Vec::new();
        if file.status() == Status::TypeChanged {
            // A patch can say that only as a deletion and an addition.
            let path = file.old_path().clone();
            self.write(&FileChange { path, renamed: None, old: file.old, new: None }, &mut out)?;
            self.write(&FileChange { renamed: None, old: None, ..file.clone() }, &mut out)?;
        } else {
            self.write(file, &mut out)?;
        }
        Ok(out)
    }

    pub(super) fn name(&self, name: &[u8]) -> String {
        names::quoted(name, self.look.keeps_unicode)
    }

    pub(super) fn style(&self, style: Style) -> Style {
        if self.look.color { style } else { Style::new() }
    }

    fn write(&self, file: &FileChange, out: &mut Vec<u8>) -> Result<()> {
        let content = self.diff.content(file)?;
        let old_name = self.name(&[b"a/", &**file.old_path()].concat());
        let new_name = self.name(&[b"b/", &*file.path].concat());
        let mut header = vec![format!("diff --git {old_name} {new_name}")];
        header.extend(self.extended_header(file, matches!(content, Content::Binary { .. })));
        let label = |version: Option<Version>, name| version.map_or("/dev/null".into(), |_| name);
        let (old_name, new_name) = (label(file.old, old_name), label(file.new, new_name));
        if matches!(&content, Content::Text(hunks) if !hunks.is_empty()) {
            // The tab tells other programs where a name with a space ends.
            let line = |sign, name: &str| {
                format!("{sign} {name}{}", if name.contains(' ') { "\t" } else { "" })
            };
            header.extend([line("---", &old_name), line("+++", &new_name)]);
        }
        let style = self.style(HEADER);
        header.iter().try_for_each(|line| writeln!(out, "{style}{line}{style:#}"))?;
        match content {
            Content::Text(hunks) => hunks.iter().try_for_each(|hunk| self.write_hunk(hunk, out))?,
            Content::Binary { .. } if self.look.exact => {
                writeln!(out, "GIT binary patch")?;
                for side in [Side::New, Side::Old] {
                    binary_patch::write_literal(&self.diff.text(file, side)?, out)?;
                }
            }
            Content::Binary { .. } => {
                writeln!(out, "Binary files {old_name} and {new_name} differ")?;
            }
        }
        Ok(())
    }

    fn extended_header(&self, file: &FileChange, is_binary: bool) -> Vec<String> {
        let (mut lines, mut same_mode) = (Vec::new(), String::new());
        match (file.old, file.new) {
            (Some(old), Some(new)) if old.mode == new.mode => {
                same_mode = format!(" {:o}", old.mode)
            }
            (Some(old), Some(new)) => {
                lines.extend([
                    format!("old mode {:o}", old.mode),
                    format!("new mode {:o}", new.mode),
                ]);
            }
            (Some(old), None) => lines.push(format!("deleted file mode {:o}", old.mode)),
            (None, new) => lines.extend(new.map(|new| format!("new file mode {:o}", new.mode))),
        }
        if let Some(rename) = &file.renamed {
            lines.push(format!("similarity index {}%", rename.similarity));
            lines.push(format!("rename from {}", self.name(&rename.from)));
            lines.push(format!("rename to {}", self.name(&file.path)));
        }
        let hash = self.diff.store.objects.hash;
        let [old, new] = [file.old, file.new].map(|side| side.map_or(hash.null(), |side| side.id));
        if old != new {
            // `git apply` checks binary data against the full ids.
            let length = if is_binary && self.look.exact { hash.len_in_hex() } else { SHORT_ID };
            let (old, new) = (old.to_hex_with_len(length), new.to_hex_with_len(length));
            lines.push(format!("index {old}..{new}{same_mode}"));
        }
        lines
    }

    fn write_hunk(&self, hunk: &Hunk, out: &mut Vec<u8>) -> std::io::Result<()> {
        let style = self.style(HUNK_HEADER);
        write!(out, "{style}{}{style:#}", hunk.header())?;
        if !hunk.heading.is_empty() {
            out.push(b' ');
            self.write_text(&hunk.heading, out);
        }
        out.push(b'\n');
        for line in &hunk.lines {
            let (sign, style) = match line.kind() {
                LineKind::Context => (' ', Style::new()),
                LineKind::Added => ('+', self.style(ADDED)),
                LineKind::Removed => ('-', self.style(REMOVED)),
            };
            write!(out, "{style}{sign}")?;
            self.write_text(&line.text, out);
            writeln!(out, "{style:#}")?;
            if !line.ends_line {
                writeln!(out, "\\ No newline at end of file")?;
            }
        }
        Ok(())
    }

    fn write_text(&self, line: &[u8], out: &mut Vec<u8>) {
        if self.look.exact {
            out.extend(line);
        } else {
            out.extend(text::harmless(line).bytes());
        }
    }
}
