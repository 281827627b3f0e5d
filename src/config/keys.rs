//! The keys that `tutti.toml` knows, for telling people which one they may have meant.

/// The keys of the table at `path`, if they are fixed.
pub(super) fn known_keys(path: &[&str]) -> &'static [&'static str] {
    match path {
        [] => &["setup", "dev", "check", "teardown", "env", "agent", "agents"],
        ["setup"] => &["run", "copy", "link", "inputs", "after"],
        ["dev", _] => &["run", "dir", "env", "in", "after", "port"],
        ["check"] => &["run"],
        ["teardown"] => &["run", "in"],
        ["agent"] => &["default", "env"],
        ["agent", "env"] => &["allow"],
        ["agents", _] => &["command"],
        _ => &[],
    }
}

pub(super) fn nearest(key: &str, known: &[&'static str]) -> Option<&'static str> {
    let key: String = key.to_lowercase().chars().take(64).collect();
    let likeness = |known: &str| strsim::normalized_damerau_levenshtein(&key, known);
    let best = known.iter().copied().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    best.filter(|known| likeness(known) >= 0.4)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::config::ProjectConfig;

    #[test]
    fn the_known_keys_are_those_of_the_schema() {
        let schema = ProjectConfig::schema();
        let of = |name: &str| &schema["definitions"][name];
        for (path, table) in [
            (&[][..], &schema),
            (&["setup"], of("Setup")),
            (&["dev", "any"], of("DevServer")),
            (&["check"], of("Check")),
            (&["teardown"], of("Teardown")),
            (&["agent"], of("AgentChoice")),
            (&["agent", "env"], of("AgentVariables")),
            (&["agents", "any"], of("CustomAgent")),
        ] {
            let in_schema = table["properties"].as_object().unwrap().keys().map(String::as_str);
            assert_eq!(
                in_schema.collect::<HashSet<_>>(),
                known_keys(path).iter().copied().collect()
            );
        }
    }
}
