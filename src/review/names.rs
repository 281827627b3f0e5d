//! File names as git prints them.

use bstr::ByteSlice;

use super::FileChange;
use crate::base::text;

/// In C quotes if it needs them. `keeps_unicode` is `core.quotePath` turned off, under which
/// characters that could deceive are still quoted.
pub fn quoted(name: &[u8], keeps_unicode: bool) -> String {
    let shown = text::visible(name);
    if keeps_unicode && !shown.contains(['"', '\\']) {
        return shown;
    }
    gix::quote::ansi_c::quote(name.as_bstr()).to_string()
}

/// The name in a diffstat, where a rename reads `src/{old => new}/main.rs`.
pub fn in_stat(file: &FileChange, keeps_unicode: bool) -> String {
    let new = quoted(&file.path, keeps_unicode);
    let Some(rename) = &file.renamed else { return new };
    let old = quoted(&rename.from, keeps_unicode);
    if old.starts_with('"') || new.starts_with('"') {
        return format!("{old} => {new}");
    }
    let (old, new): (Vec<_>, Vec<_>) = (old.split('/').collect(), new.split('/').collect());
    let most = old.len().min(new.len());
    let lead = old.iter().zip(&new).take(most - 1).take_while(|(a, b)| a == b).count();
    let from_end = old.iter().rev().zip(new.iter().rev()).take((most - lead).min(most - 1));
    let tail = from_end.take_while(|(a, b)| a == b).count();
    let middle = |names: &[&str]| names[lead..names.len() - tail].join("/");
    let change = format!("{} => {}", middle(&old), middle(&new));
    if lead + tail == 0 {
        return change;
    }
    [&old[..lead], &[&format!("{{{change}}}")], &old[old.len() - tail..]].concat().join("/")
}
