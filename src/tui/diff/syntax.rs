//! Syntax colours. They are worked out off the drawing thread, for the lines on screen only.

use std::sync::LazyLock;

use bstr::ByteSlice;
use ratatui::style::Color;
use syntect::easy::ScopeRangeIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxReference, SyntaxSet};

use super::Document;
use super::paint::shown;
use crate::base::bytes;
use crate::review::LineKind;

const CHUNK_LINES: usize = 64;
/// A chunk may begin inside a string or a comment, so parsing begins this many lines earlier.
const RUN_UP: usize = 128;
const MAX_LINE_SIZE: usize = 1000;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_nonewlines);

/// The first that fits counts. Red and green are kept for what was removed and added.
static SCOPES: LazyLock<Vec<(Scope, Option<Color>)>> = LazyLock::new(|| {
    let colours = [
        ("comment", Some(Color::DarkGray)),
        ("string", Some(Color::Yellow)),
        ("keyword.operator", None),
        ("keyword storage variable.language markup.heading entity.name.tag", Some(Color::Magenta)),
        ("constant support entity.name.type entity.name.class markup.raw", Some(Color::Cyan)),
        ("entity variable.function", Some(Color::Blue)),
    ];
    let scopes = colours.into_iter().flat_map(|(names, colour)| {
        names.split(' ').filter_map(move |name| Some((Scope::new(name).ok()?, colour)))
    });
    scopes.collect()
});

/// Where each stretch of a line ends, and its colour.
pub type Colours = Vec<(usize, Option<Color>)>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Chunk {
    file: usize,
    hunk: usize,
    first_line: usize,
}

impl Document {
    /// A line's colours, or else the chunk to colour for them.
    pub(super) fn colours(&self, file: usize, hunk: usize, line: usize) -> Result<Colours, Chunk> {
        let chunk = Chunk { file, hunk, first_line: line - line % CHUNK_LINES };
        let known = self.colours.lock();
        Ok(known.get(&chunk).ok_or(chunk)?.get(line % CHUNK_LINES).cloned().unwrap_or_default())
    }

    pub fn colour(&self, chunk: Chunk) {
        if self.colours.lock().contains_key(&chunk) {
            return;
        }
        let file = &self.files[chunk.file];
        let lines = &file.hunks()[chunk.hunk].lines;
        let start = chunk.first_line.saturating_sub(RUN_UP);
        let lines = &lines[start..lines.len().min(chunk.first_line + CHUNK_LINES)];
        let mut colours = Vec::new();
        if let Some(syntax) = syntax_of(&file.change.path, &file.hunks()[0].lines[0].text) {
            // Each side is parsed as the file that it is: a removed line may open a string.
            let [mut old, mut new] = [(); 2].map(|()| (ParseState::new(syntax), ScopeStack::new()));
            let old_end = lines.iter().rposition(|line| line.kind() == LineKind::Removed);
            colours.extend(lines.iter().enumerate().map(|(at, line)| {
                let parse_as = |(parser, scopes): &mut _| {
                    let is_short = line.text.len() <= MAX_LINE_SIZE;
                    is_short.then(|| parse(parser, scopes, &shown(&line.text))).flatten()
                };
                let is_old = line.old.is_some() && Some(at) <= old_end;
                let as_old = is_old.then(|| parse_as(&mut old)).flatten();
                line.new.map_or(as_old, |_| parse_as(&mut new)).unwrap_or_default()
            }));
            colours.drain(..chunk.first_line - start);
        }
        self.colours.lock().insert(chunk, colours);
    }
}

fn syntax_of(path: &[u8], first_line: &[u8]) -> Option<&'static SyntaxReference> {
    let name = bytes::split(path).1.to_str_lossy();
    // The nearest relative, for languages that syntect does not bring.
    let extension = match name.rsplit('.').next()? {
        "ts" | "tsx" | "mts" | "cts" | "jsx" | "mjs" | "cjs" => "js",
        "vue" | "svelte" | "astro" => "html",
        "scss" | "less" => "css",
        "kt" | "kts" | "dart" => "java",
        "toml" => "py",
        other => other,
    };
    let found = SYNTAXES.find_syntax_by_extension(extension);
    found.or_else(|| {
        SYNTAXES
            .find_syntax_by_first_line(first_line.get(..100).unwrap_or(first_line).to_str().ok()?)
    })
}

fn parse(parser: &mut ParseState, scopes: &mut ScopeStack, line: &str) -> Option<Colours> {
    let operations = parser.parse_line(line, &SYNTAXES).ok()?;
    let mut colours = Colours::new();
    for (range, operation) in ScopeRangeIterator::new(&operations, line) {
        scopes.apply(operation).ok()?;
        let colour = scopes.as_slice().iter().rev().find_map(|scope| {
            SCOPES.iter().find(|(known, _)| known.is_prefix_of(*scope)).map(|(_, colour)| *colour)
        });
        colours.extend((!range.is_empty()).then_some((range.end, colour.flatten())));
    }
    Some(colours)
}
