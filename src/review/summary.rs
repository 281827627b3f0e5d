//! A diff in short: `--stat`, `--name-status` and JSON.

use std::fmt::Write;

use anyhow::Result;
use rayon::prelude::*;
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use super::patch::{ADDED, REMOVED};
use super::{Counts, FileChange, Printer, Side, names};
use crate::base::text;

const NARROWEST_GRAPH: usize = 6;

impl Printer<'_> {
    pub fn name_status(&self) -> String {
        let line = |file: &FileChange| {
            let rename = file.renamed.as_ref();
            let from = rename.map(|old| format!("{:03}\t{}", old.similarity, self.name(&old.from)));
            let (letter, name) = (file.status().letter(), self.name(&file.path));
            format!("{letter}{}\t{name}\n", from.unwrap_or_default())
        };
        self.diff.files.iter().map(line).collect()
    }

    pub fn name_only(&self) -> String {
        self.diff.files.iter().map(|file| self.name(&file.path) + "\n").collect()
    }

    pub fn json(&self) -> Result<Value> {
        let entry = |(file, counts): (&FileChange, Option<Counts>)| {
            let [old_mode, new_mode] =
                [file.old, file.new].map(|side| side.map(|side| format!("{:o}", side.mode)));
            json!({
                "path": file.path,
                "old_path": file.renamed.as_ref().map(|rename| &rename.from),
                "status": file.status(),
                "old_mode": old_mode,
                "new_mode": new_mode,
                "binary": counts.is_none(),
                "added": counts.map(|counts| counts.added),
                "removed": counts.map(|counts| counts.removed),
            })
        };
        Ok(self.diff.files.iter().zip(self.all_counts()?).map(entry).collect())
    }

    pub fn stat(&self) -> Result<String> {
        let (files, counts) = (&self.diff.files, self.all_counts()?);
        let names: Vec<_> =
            files.iter().map(|file| names::in_stat(file, self.look.keeps_unicode)).collect();
        let Some(name_width) = names.iter().map(|name| name.width()).max() else {
            return Ok(String::new());
        };
        let most = counts.iter().flatten().map(|counts| counts.added + counts.removed).max();
        let most = most.unwrap_or(0);
        let digits = most.to_string().len().max(if counts.contains(&None) { 3 } else { 1 });
        let room = self.look.width.saturating_sub(name_width + digits + 6).max(NARROWEST_GRAPH);
        let mut out = String::new();
        for ((file, name), counts) in files.iter().zip(&names).zip(&counts) {
            write!(out, " {name}{:padding$} | ", "", padding = name_width - name.width())?;
            match counts {
                Some(counts) => {
                    let graph = self.graph(*counts, most, room);
                    writeln!(out, "{:>digits$}{graph}", counts.added + counts.removed)?;
                }
                None => {
                    let size = |side| self.diff.text(file, side).map(|text| text.len());
                    let (old, new) = (size(Side::Old)?, size(Side::New)?);
                    writeln!(out, "{:>digits$} {old} -> {new} bytes", "Bin")?;
                }
            }
        }
        let total: Counts = counts.into_iter().flatten().sum();
        write!(out, " {} changed", text::count(files.len(), "file"))?;
        if total.added > 0 || total.removed == 0 {
            write!(out, ", {}(+)", text::count(total.added, "insertion"))?;
        }
        if total.removed > 0 || total.added == 0 {
            write!(out, ", {}(-)", text::count(total.removed, "deletion"))?;
        }
        Ok(out + "\n")
    }

    /// Scaled so that `most` lines fit in `room` columns. Any change gets at least one mark.
    fn graph(&self, counts: Counts, most: usize, room: usize) -> String {
        let marks = |lines: usize, mark: &str, style| {
            if lines == 0 {
                return String::new();
            }
            let length = if most <= room { lines } else { 1 + lines * (room - 2) / most };
            let style = self.style(style);
            format!("{style}{}{style:#}", mark.repeat(length))
        };
        let graph = marks(counts.added, "+", ADDED) + &marks(counts.removed, "-", REMOVED);
        if graph.is_empty() { graph } else { format!(" {graph}") }
    }

    fn all_counts(&self) -> Result<Vec<Option<Counts>>> {
        self.diff.files.par_iter().map(|file| self.diff.counts(file)).collect()
    }
}
