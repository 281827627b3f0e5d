//! The YAML header of a skill, command or subagent, cut down to what grants nothing.
//!
//! The header is written anew from known keys and quoted values. So a spelling that an agent's
//! YAML parser reads differently from ours can lose a description, but never add a permission.

use std::fmt::Write;

use serde_json::Value;

/// A subagent's `tools` only narrow what it may ask for.
const KEPT: &[&str] = &[
    "agent",
    "argument-hint",
    "arguments",
    "color",
    "context",
    "description",
    "disable-model-invocation",
    "disallowedTools",
    "effort",
    "model",
    "name",
    "paths",
    "skills",
    "tools",
    "user-invocable",
    "when_to_use",
];

pub(super) fn narrowed(file: &[u8]) -> String {
    let file = String::from_utf8_lossy(file).replace("\r\n", "\n");
    let file = file.trim_start_matches('\u{feff}');
    let parts = file.strip_prefix("---").and_then(|rest| rest.split_once("\n---"));
    let (header, body) = parts.map_or(("", file), |(header, rest)| {
        (header, rest.split_once('\n').map_or("", |(_, body)| body))
    });
    let mut narrowed = String::from("---\n");
    let mut lines = header.lines().peekable();
    while let Some(line) = lines.next() {
        let continues = |line: &&str| line.is_empty() || line.starts_with([' ', '\t', '-']);
        let more: Vec<_> = std::iter::from_fn(|| lines.next_if(continues)).map(str::trim).collect();
        if let Some((key, start)) = line.split_once(':').filter(|(key, _)| KEPT.contains(key)) {
            // Some agents end the header at three dashes anywhere.
            let value = value(start.trim(), &more).to_string().replace("---", "—");
            let _ = writeln!(narrowed, "{key}: {value}");
        }
    }
    format!("{narrowed}---\n{body}")
}

fn value(start: &str, more: &[&str]) -> Value {
    let more = more.iter().copied().filter(|line| !line.is_empty());
    if start.is_empty() && more.clone().all(|line| line.starts_with("- ")) {
        return more.map(|line| unquoted(&line[2..])).collect();
    }
    let first = Some(start).filter(|start| !start.is_empty() && !start.starts_with(['|', '>']));
    let text = first.into_iter().chain(more).collect::<Vec<_>>().join(" ");
    let list = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    match (text.parse::<bool>(), list) {
        (Ok(flag), _) => flag.into(),
        (_, Some(list)) if !list.contains('[') => list.split(',').map(unquoted).collect(),
        _ => unquoted(&text).into(),
    }
}

fn unquoted(text: &str) -> String {
    let text = text.trim();
    let single = || Some(text.strip_prefix('\'')?.strip_suffix('\'')?.replace("''", "'"));
    let text = serde_json::from_str(text).ok().or_else(single).unwrap_or_else(|| text.to_owned());
    text.replace(|c: char| c.is_control() || c.is_whitespace(), " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_grants_nothing_is_kept() {
        let file = "\u{feff}---\r\nname: 'it''s'\r\nallowed-tools: Bash\r\ndescription: >\r\n  Two\r\n  \
            lines\r\nhooks:\r\n  Stop:\r\n  - name: x\r\ntools:\r\n- Read\r\nuser-invocable: false\r\n---\r\nBody\r\n";
        let expected = "---\nname: \"it's\"\ndescription: \"Two lines\"\ntools: [\"Read\"]\n\
            user-invocable: false\n---\nBody\n";
        assert_eq!(narrowed(file.as_bytes()), expected);
    }

    #[test]
    fn any_header_comes_out_as_known_keys_with_json_values() {
        let pieces = [
            "---", "\n", "\n", "\r", "name:", "tools:", "hooks:", " ", "- ", "'", "\"", "\\", "[",
            "]", ",", "|", "é", "\u{2028}",
        ];
        for seed in 0..5000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let header: String = (0..20).map(|_| random.choice(pieces).unwrap()).collect();
            let narrowed = narrowed(format!("---\n{header}\n---\n").as_bytes());
            for line in narrowed.split("---").nth(1).unwrap().trim().lines() {
                let (key, value) = line.split_once(": ").unwrap();
                assert!(
                    KEPT.contains(&key) && serde_json::from_str::<Value>(value).is_ok(),
                    "{header:?}"
                );
            }
        }
    }

    #[test]
    fn no_spelling_brings_a_key_back() {
        for file in [
            "---\n  allowed-tools: Bash\n---\n",
            "---\n\"allowed-tools\": Bash\n---\n",
            "---\n{name: a, allowed-tools: Bash}\n---\n",
            "---\nname: \"a\\nallowed-tools: Bash\"\n---\n",
            "---\nname: a\rallowed-tools: Bash\n---\n",
            "\n---\nallowed-tools: Bash\n---\n",
            "---\nallowed-tools: Bash ---\n",
        ] {
            let narrowed = narrowed(file.as_bytes());
            let mut header = narrowed.lines().skip(1).take_while(|line| *line != "---");
            assert!(
                header.all(|line| line.starts_with("name: \"") && !line.contains('\r')),
                "{narrowed}"
            );
        }
    }
}
