//! Takes the credentials out of a file of settings.

use bstr::ByteSlice;

use crate::sandbox::secrets;

/// Parts of a setting's name that mark its value as a credential.
const SECRET_NAMES: &[&str] = &[
    "token secret password passwd passphrase smtppass _auth authident apikey api_key api-key",
    "extraheader cookiefile",
];

/// Git's settings that need what is hidden. Commits are signed outside.
const UNUSABLE: &[&str] = &["helper", "gpgsign", "forcesignannotated"];

/// Works line by line, which serves git's format, INI, TOML, YAML and Java's properties alike.
pub fn without_credentials(text: &[u8]) -> Vec<u8> {
    let mut kept = Vec::with_capacity(text.len());
    let mut lines = text.lines_with_terminator();
    while let Some(first) = lines.next() {
        let mut line = first.to_vec();
        while line.trim_end_with(|c| c == '\r' || c == '\n').ends_with(b"\\")
            && let Some(next) = lines.next()
        {
            line.extend(next);
        }
        let line = without_logins(&line);
        // Git allows a setting on its section's line.
        let is_section =
            line.trim_start_with(|c| c.is_whitespace() || c == '\u{feff}').starts_with(b"[");
        let header_end = line.find("]").filter(|_| is_section).map_or(0, |end| end + 1);
        let (header, setting) = line.split_at(header_end);
        kept.extend(header);
        if !must_go(setting) {
            kept.extend(setting);
        } else if is_section {
            kept.push(b'\n');
        }
    }
    kept
}

fn must_go(setting: &[u8]) -> bool {
    let setting = setting.trim().to_ascii_lowercase();
    let is_secret = |name: &[u8]| secrets::names(SECRET_NAMES).any(|part| name.contains_str(part));
    let mut words = setting.fields_with(|c| c.is_whitespace() || "=#;".contains(c));
    let Some(name) = words.next() else { return false };
    if UNUSABLE.iter().any(|unusable| name == unusable.as_bytes()) {
        return true;
    }
    // `token = ${NAME}` holds nothing, and works once that variable is granted.
    let value: Vec<_> = words.collect();
    if matches!(value[..], [only] if is_variable(only.trim_with(|c| c == '"' || c == '\''))) {
        return false;
    }
    let inner_names = setting.find_iter("=").filter_map(|end| setting[..end].fields().last());
    is_secret(name) || name.ends_with(b":key") || inner_names.into_iter().any(is_secret)
}

fn is_variable(value: &[u8]) -> bool {
    let name = value.strip_prefix(b"$").unwrap_or_default().trim_with(|c| "{}?".contains(c));
    let is_braced = value.starts_with(b"${");
    !name.is_empty()
        && name.iter().all(|&byte| {
            byte == b'_'
                || byte.is_ascii_alphanumeric() && (is_braced || !byte.is_ascii_lowercase())
        })
}

/// Takes `user:password@` out of every URL, and a lone `token@` out of those of the web.
pub fn without_logins(line: &[u8]) -> Vec<u8> {
    let mut kept = Vec::with_capacity(line.len());
    let mut rest = line;
    while let Some((before, after)) = rest.split_once_str("://") {
        kept.extend([before, b"://"].concat());
        let authority = &after[..after.find_byteset(b"/ \t\r\n\"").unwrap_or(after.len())];
        let is_web = before.ends_with(b"http") || before.ends_with(b"https");
        rest = match authority.rsplit_once_str("@") {
            Some((login, _)) if is_web || login.contains(&b':') => &after[login.len() + 1..],
            _ => after,
        };
    }
    kept.extend(rest);
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redacted(text: &str) -> String {
        String::from_utf8(without_credentials(text.as_bytes())).unwrap()
    }

    #[test]
    fn git_config_loses_logins_helpers_and_signing() {
        let config = "\u{feff}[http] extraHeader = Authorization: SECRET\r\n\
            [remote \"token\"]\n\turl = https://me:SECRET@example.com/a@b.git\n\
            \tpushurl = ssh://git@example.com/a.git\n\
            [url \"https://SECRET@example.com/\"]\n\tinsteadOf = ex:\n\
            [credential]\n\thelper = \"!f() { \\\n echo SECRET; }; f\"\n\
            [commit]\n\tgpgSign\n# token = SECRET\n[user]\n\tname = Secret Santa\n";
        let expected = "\u{feff}[http]\n[remote \"token\"]\n\turl = https://example.com/a@b.git\n\
            \tpushurl = ssh://git@example.com/a.git\n\
            [url \"https://example.com/\"]\n\tinsteadOf = ex:\n\
            [credential]\n[commit]\n[user]\n\tname = Secret Santa\n";
        assert_eq!(redacted(config), expected);
    }

    #[test]
    fn package_configs_keep_their_registries_and_variables() {
        let kept = "registry=https://example.com/\n//example.com/:_authToken=${NPM_TOKEN}\n";
        let gone = "//example.com/:_password=$ecret\n\"//example.com/:_authToken\" \"SECRET\"\n\
            \x20 npmAuthToken: SECRET\nmine = { index = \"x\", token = \"SECRET\" }\n";
        assert_eq!(redacted(&format!("{gone}{kept}")), kept);
    }
}
