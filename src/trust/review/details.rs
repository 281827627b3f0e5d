//! The files behind a review: each in full, or as a diff against what was last approved.

use std::time::{Duration, Instant};

use bstr::ByteSlice;
use similar::{Algorithm, ChangeTag};

use super::{Line, Mark, Review, Section};
use crate::base::text;
use crate::trust::approved::is_config;

/// After this, a diff marks more lines than it must.
const PATIENCE: Duration = Duration::from_secs(2);

impl Review {
    /// A section for each file, with a line for each of its lines.
    pub fn details(&self) -> Vec<Section> {
        let mut files: Vec<_> = self.now.files.values().collect();
        files.sort_by_key(|file| !is_config(&file.path));
        let mut sections = Vec::new();
        for file in files {
            let earlier = self.before.as_ref().and_then(|before| before.files.get(&file.path));
            let lines = match earlier {
                Some(earlier) if earlier.content != file.content => {
                    diff(&earlier.content, &file.content)
                }
                None if self.before.is_some() => whole(&file.content, Mark::New),
                _ => whole(&file.content, Mark::Same),
            };
            sections.push(Section { title: text::visible(&file.path), lines });
        }
        sections
    }
}

fn line(mark: Mark, content: &[u8]) -> Line {
    Line { mark, ..Line::item("", content.replace("\t", "    ")) }
}

fn whole(content: &[u8], mark: Mark) -> Vec<Line> {
    content.lines().map(|content| line(mark, content)).collect()
}

/// The whole of `new`, with the lines that were added and removed marked.
pub fn diff(old: &[u8], new: &[u8]) -> Vec<Line> {
    let [old, new] = [old, new].map(|text| text.lines_with_terminator().collect::<Vec<_>>());
    let deadline = Some(Instant::now() + PATIENCE);
    let steps = similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline);
    let changes = steps.iter().flat_map(|step| step.iter_changes(&old, &new));
    let marked = changes.flat_map(|change| match change.tag() {
        ChangeTag::Equal => whole(change.value(), Mark::Same),
        ChangeTag::Insert => whole(change.value(), Mark::New),
        ChangeTag::Delete => whole(change.value(), Mark::Removed),
    });
    marked.collect()
}
