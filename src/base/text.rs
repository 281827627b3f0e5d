//! Showing other people's text so that it cannot drive the terminal or hide from the reader.

use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bstr::ByteSlice;

/// One line in which every byte can be seen: for names, and for anything a user approves.
pub fn visible(text: impl AsRef<[u8]>) -> String {
    escape(text.as_ref(), |c| drives_terminal(c) || is_invisible(c))
}

/// Prose, logs and code. Lines, tabs and emoji stay; whatever a terminal would obey is escaped.
pub fn harmless(text: impl AsRef<[u8]>) -> String {
    escape(text.as_ref(), |c| drives_terminal(c) && c != '\n' && c != '\t')
}

/// JSON with the same meaning, in which the controls that it allows raw are escaped as well.
pub fn harmless_json(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if drives_terminal(c) && c != '\n' {
            let _ = write!(escaped, "\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

/// A path, as [`visible`] shows it.
pub fn path(path: impl AsRef<Path>) -> String {
    visible(path.as_ref().as_os_str().as_bytes())
}

/// The first line of `text`, harmless and at most `width` characters long.
pub fn summary(text: &str, width: usize) -> String {
    let line = harmless(text.trim().lines().next().unwrap_or_default()).replace('\t', " ");
    if line.chars().count() <= width {
        return line;
    }
    line.chars().take(width.saturating_sub(1)).chain(['…']).collect()
}

/// "1 file" or "2 files".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few names, and how many more there are.
pub fn some_of<T: AsRef<[u8]>>(names: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 8;
    let mut names = names.into_iter();
    let shown = names.by_ref().take(SHOWN).map(visible).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// Joins words into a shell command that has exactly those words.
pub fn shell_words<T: AsRef<[u8]>>(words: impl IntoIterator<Item = T>) -> anyhow::Result<Vec<u8>> {
    let words: Vec<T> = words.into_iter().collect();
    Ok(shlex::bytes::try_join(words.iter().map(AsRef::as_ref))?)
}

/// A line for `sh` that runs `command` in its folder, with only the variables set on it.
pub fn shell_line(command: &std::process::Command) -> anyhow::Result<Vec<u8>> {
    let variables = command
        .get_envs()
        .filter_map(|(name, value)| Some([name.as_bytes(), b"=", value?.as_bytes()].concat()));
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let words = shell_words(variables.chain(words.map(|word| word.as_bytes().to_vec())))?;
    let folder =
        shell_words([command.get_current_dir().unwrap_or("/".as_ref()).as_os_str().as_bytes()])?;
    Ok([b"cd ", folder.as_slice(), b" && exec env -i ", &words].concat())
}

/// A program's output without its colours and cursor movements, and with a line for each rewrite.
pub fn plain_output(output: &[u8]) -> String {
    let plain = anstream::adapter::strip_bytes(output).into_vec();
    harmless(plain.replace("\r\n", "\n").replace("\r", "\n"))
}

/// [`plain_output`] for output that comes in pieces, which may end anywhere.
#[derive(Default)]
pub struct PlainLines(Vec<u8>);

impl PlainLines {
    const LONGEST: usize = 1 << 16;

    /// The lines that `piece` completes.
    pub fn push(&mut self, piece: &[u8]) -> String {
        self.0.extend(piece);
        let whole = self.0.rfind_byte(b'\n').map_or(0, |end| end + 1);
        let whole = if self.0.len() - whole > Self::LONGEST { self.0.len() } else { whole };
        plain_output(self.0.drain(..whole).as_slice())
    }

    pub fn finish(mut self) -> String {
        if self.0.is_empty() { String::new() } else { self.push(b"\n") }
    }
}

fn escape(text: &[u8], must_escape: impl Fn(char) -> bool) -> String {
    let mut shown = String::with_capacity(text.len());
    for chunk in text.utf8_chunks() {
        for c in chunk.valid().chars() {
            if must_escape(c) {
                shown.extend(c.escape_default());
            } else {
                shown.push(c);
            }
        }
        for byte in chunk.invalid() {
            let _ = write!(shown, "\\x{byte:02x}");
        }
    }
    shown
}

/// Controls, line separators, and the marks that reorder text.
fn drives_terminal(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Unicode's default-ignorable code points, and blanks that pass for a space.
fn is_invisible(c: char) -> bool {
    (c.is_whitespace() && c != ' ')
        || matches!(c,
            '\u{ad}' | '\u{34f}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}'
            | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200d}' | '\u{2060}'..='\u{206f}'
            | '\u{2800}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{ffa0}'
            | '\u{fff0}'..='\u{fffb}' | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}'
            | '\u{e0000}'..='\u{e0fff}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn visible_shows_controls_bidi_marks_and_stray_bytes() {
        assert_eq!(visible("a\x1b[2J\r\u{202e}\u{200b}é"), r"a\u{1b}[2J\r\u{202e}\u{200b}é");
        assert_eq!(visible(b"caf\xe9"), r"caf\xe9");
    }

    #[test]
    fn harmless_keeps_lines_and_emoji() {
        assert_eq!(harmless("a\n\t👩\u{200d}💻\u{9b}"), "a\n\t👩\u{200d}💻\\u{9b}");
    }
}
