//! Readies the paths that have rules of their own inside a writable folder.

use std::path::Path;

use anyhow::Result;

use super::rules::{Rule, Rules};
use crate::base::{files, text};
use crate::refuse;

pub fn prepare(rules: &Rules) -> Result<()> {
    for (path, rule) in rules.iter() {
        let (top, around) = rules.around(path);
        if *around != Rule::Write {
            continue;
        }
        // The rule would land on whatever the link leads to.
        if let Some(link) =
            path.ancestors().take_while(|path| *path != top).find(|path| path.is_symlink())
        {
            refuse!("the sandbox cannot protect {}, because {} is a link", text::path(path), text::path(link);
                "replace the link with what it stands for");
        }
        if *rule == Rule::Protected && !path.exists() {
            make_placeholder(path)?;
        }
    }
    Ok(())
}

fn make_placeholder(path: &Path) -> Result<()> {
    let is_file = path.extension().is_some() || path.ends_with("alternates");
    let Some(folder) = path.parent().filter(|_| is_file) else {
        return files::create_private_folder(path);
    };
    files::create_private_folder(folder)?;
    // Written in place: a rename could undo the mount of a sandbox that is starting alongside.
    Ok(fs_err::write(path, if path.extension() == Some("json".as_ref()) { "{}\n" } else { "" })?)
}
