//! The files behind a review: each in full, or as a diff against what was last approved.

use anyhow::Result;
use bstr::ByteSlice;

use super::{Line, Mark, Review, Section};
use crate::base::text;
use crate::repo::Git;
use crate::trust::approved::is_config;

impl Review {
    /// A section for each file, with a line for each of its lines.
    pub fn details(&self) -> Result<Vec<Section>> {
        let mut files: Vec<_> = self.now.files.values().collect();
        files.sort_by_key(|file| !is_config(&file.path));
        let mut sections = Vec::new();
        for file in files {
            let earlier = self.before.as_ref().and_then(|before| before.files.get(&file.path));
            let lines = match earlier {
                Some(earlier) if earlier.content != file.content => {
                    diff(&earlier.content, &file.content)?
                }
                None if self.before.is_some() => whole(&file.content, Mark::New),
                _ => whole(&file.content, Mark::Same),
            };
            sections.push(Section { title: text::visible(&file.path), lines });
        }
        Ok(sections)
    }
}

fn line(mark: Mark, content: &[u8]) -> Line {
    Line { mark, ..Line::item("", content.replace("\t", "    ")) }
}

fn whole(content: &[u8], mark: Mark) -> Vec<Line> {
    content.lines().map(|content| line(mark, content)).collect()
}

/// The whole of `new`, with the lines that were added and removed marked.
pub fn diff(old: &[u8], new: &[u8]) -> Result<Vec<Line>> {
    let folder = tempfile::tempdir()?;
    fs_err::write(folder.path().join("old"), old)?;
    fs_err::write(folder.path().join("new"), new)?;
    let flags = [
        "--no-index",
        "--no-ext-diff",
        "--no-textconv",
        "--no-color",
        "--text",
        "--unified=100000000",
    ];
    let git = Git::at(folder.path(), ["-c", "core.autocrlf=false", "diff"])
        .args(flags)
        .args(["old", "new"]);
    let output = git.env("GIT_DIFF_OPTS", "").outcome()?.stdout;
    let body = output.lines().skip_while(|line| !line.starts_with(b"@@")).skip(1);
    let lines: Vec<_> = body
        .filter_map(|content| match content.split_first() {
            Some((b'+', added)) => Some(line(Mark::New, added)),
            Some((b'-', removed)) => Some(line(Mark::Removed, removed)),
            Some((b' ', same)) => Some(line(Mark::Same, same)),
            Some(_) => None,
            None => Some(line(Mark::Same, b"")),
        })
        .collect();
    Ok(if lines.is_empty() { whole(new, Mark::Same) } else { lines })
}
