//! The text of a TOML file, and the places in it that errors point at.

use std::fmt;
use std::path::Path;

use bstr::ByteSlice;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::base::{files, text};

/// No config file is read past this many bytes.
pub const SIZE_LIMIT: u64 = 1 << 20;

/// Why a file cannot be used, in one line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invalid {
    pub file: String,
    pub line: Option<usize>,
    pub cause: String,
}

impl Invalid {
    pub fn whole(file: &str, cause: impl fmt::Display) -> Self {
        Self { file: file.to_owned(), line: None, cause: cause.to_string() }
    }
}

impl fmt::Display for Invalid {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        out.write_str(&text::visible(format!("{}{line}: {}", self.file, self.cause)))
    }
}

impl std::error::Error for Invalid {}

pub(super) struct Source {
    file: String,
    pub text: String,
    line_starts: Vec<usize>,
}

impl Source {
    /// Drops a byte-order mark, and the carriage returns that would end up in multi-line commands.
    pub fn new(file: &str, bytes: &[u8]) -> Result<Self, Invalid> {
        if bytes.len() as u64 > SIZE_LIMIT {
            return Err(Invalid::whole(file, "it is larger than 1 MiB"));
        }
        let text = str::from_utf8(bytes).map_err(|error| {
            let line = bytes[..error.valid_up_to()].split(|byte| *byte == b'\n').count();
            Invalid {
                line: Some(line),
                ..Invalid::whole(file, "this is not UTF-8; save the file as UTF-8")
            }
        })?;
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let line_starts =
            [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Ok(Self { file: file.to_owned(), text, line_starts })
    }

    pub fn parse(&self) -> Result<Spanned<DeTable<'_>>, Invalid> {
        DeTable::parse(&self.text).map_err(|error| {
            let mut invalid = self.explain(&error);
            let line = invalid.line.and_then(|line| self.text.lines().nth(line - 1));
            // Text from a web page has these, and they look like spaces.
            if line.is_some_and(|line| line.contains('\u{a0}')) {
                invalid.cause += "; this line has a no-break space";
            }
            invalid
        })
    }

    pub fn explain(&self, error: &toml::de::Error) -> Invalid {
        let line = error.span().map(|span| self.line_at(span.start));
        self.invalid(line, error.message().trim_end())
    }

    pub fn invalid(&self, line: Option<usize>, cause: impl fmt::Display) -> Invalid {
        Invalid { line, ..Invalid::whole(&self.file, cause) }
    }

    /// The line of the key at `path`, or of as much of the path as there is.
    pub fn line_of(&self, mut table: &DeTable, path: &[impl AsRef<str>]) -> Option<usize> {
        let mut line = None;
        for name in path {
            let Some((key, value)) = table.get_key_value(name.as_ref()) else { break };
            line = Some(self.line_at(key.span().start));
            let DeValue::Table(inner) = value.get_ref() else { break };
            table = inner;
        }
        line
    }

    pub fn line_at(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|start| *start <= offset)
    }
}

/// What a JSON, YAML or TOML file says, whatever its comments and layout. Its name gives the
/// format. Each parser limits nesting, and the YAML one what aliases may expand to.
pub fn document(file: &str, bytes: &[u8]) -> Result<serde_json::Value, Invalid> {
    let source = Source::new(file, bytes)?;
    let first_line = |error: String| source.invalid(None, error.lines().next().unwrap_or_default());
    match file.rsplit('.').next() {
        Some("json") => {
            serde_json::from_str(&source.text).map_err(|error| first_line(error.to_string()))
        }
        Some("yaml" | "yml") => {
            serde_saphyr::from_str(&source.text).map_err(|error| first_line(error.to_string()))
        }
        _ => toml::from_str(&source.text).map_err(|error| source.explain(&error)),
    }
}

/// The bytes of a config file at the top of a checkout, if it is there.
pub fn read(root: &Path, name: &str) -> Result<Option<Vec<u8>>, Invalid> {
    files::if_exists(files::read_regular(&root.join(name), SIZE_LIMIT))
        .map_err(|error| Invalid::whole(name, error))
}

/// Applies `edit` to the text with plain newlines, then puts back its line endings and byte-order mark.
pub fn keeping_encoding(
    file: &str,
    bytes: &[u8],
    edit: impl FnOnce(&str) -> anyhow::Result<String>,
) -> anyhow::Result<Vec<u8>> {
    let mut text = edit(&Source::new(file, bytes)?.text)?;
    if bytes.contains_str("\r\n") {
        text = text.replace('\n', "\r\n");
    }
    let mark = if bytes.starts_with("\u{feff}".as_bytes()) { "\u{feff}" } else { "" };
    Ok(format!("{mark}{text}").into())
}
