//! Takes the credentials out of a shell's start-up file, which must still run afterwards.

use bstr::ByteSlice;

use super::settings::without_logins;

/// Parts of a variable's name, between underscores.
const SECRET_WORDS: &[&str] =
    &["TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASS", "KEY", "APIKEY", "PAT"];

pub fn without_credentials(text: &[u8]) -> Vec<u8> {
    let mut kept = Vec::with_capacity(text.len());
    for line in text.lines_with_terminator() {
        let is_fish = line.trim_start().starts_with(b"set ");
        let mut rest = line;
        while !rest.is_empty() {
            let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
            let name_end = rest.iter().take_while(is_in_name).count();
            let (name, after) = rest.split_at((name_end + 1).min(rest.len()));
            kept.extend(name);
            rest = after;
            if name.strip_suffix(if is_fish { b" " } else { b"=" }).is_some_and(is_secret)
                && let Some(length) = literal_length(after)
            {
                kept.extend(b"''");
                rest = &after[length..];
            }
        }
    }
    without_logins(&kept)
}

fn is_secret(name: &[u8]) -> bool {
    name.ends_with(b"PASSWORD")
        || name.split_str("_").any(|part| SECRET_WORDS.iter().any(|word| part == word.as_bytes()))
}

/// The length of the value at the start of `text`, if it is given outright. One that a command
/// fetches is no secret yet.
fn literal_length(text: &[u8]) -> Option<usize> {
    let length = match *text.first()? {
        quote @ (b'"' | b'\'') => text[1..].find_byte(quote)? + 2,
        _ => text.find_byteset(b" \t\r\n;&|)\"'").unwrap_or(text.len()),
    };
    let is_computed = text[0] != b'\'' && text[..length].find_byteset(b"$`(\\").is_some();
    (length > 0 && !is_computed).then_some(length)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_go_and_the_script_stays() {
        let script = "if true; then export GH_TOKEN=SECRET; fi\nexport A_KEY=\"SEC RET\" B=1\n\
            PGPASSWORD='$ECRET'\nset -gx NPM_TOKEN SECRET\nKEYTIMEOUT=1\nA_TOKEN=\"$(cat \"a\")\"\n\
            DB=postgres://me:SECRET@localhost/a";
        let expected = "if true; then export GH_TOKEN=''; fi\nexport A_KEY='' B=1\n\
            PGPASSWORD=''\nset -gx NPM_TOKEN ''\nKEYTIMEOUT=1\nA_TOKEN=\"$(cat \"a\")\"\n\
            DB=postgres://localhost/a";
        assert_eq!(without_credentials(script.as_bytes()).as_bstr(), expected);
    }
}
