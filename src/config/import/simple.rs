//! The files of Cursor, workmux and TYBA.

use serde_json::Value;

use super::Import;
use crate::config::{DevServer, variables};

pub(super) fn cursor(import: &mut Import) {
    for key in ["/setup-worktree", "/setup-worktree-unix"] {
        // A single string is the path of a script, from the folder of the file.
        let is_script = import.rest.pointer(key).is_some_and(Value::is_string);
        let mut commands = import.take_strings(key);
        if let (true, [script]) = (is_script, commands.as_mut_slice()) {
            let path = script.strip_prefix("../").map_or_else(
                || format!(".cursor/{}", script.trim_start_matches("./")),
                str::to_owned,
            );
            *script = format!("bash {}", shlex::try_quote(&path).unwrap_or_default());
        }
        if !commands.is_empty() {
            import.config.setup.run = commands;
        }
    }
}

pub(super) fn workmux(import: &mut Import) {
    import.config.setup.run = without_placeholders(import, "/post_create");
    import.config.check.run = without_placeholders(import, "/pre_merge");
    import.config.teardown.run = without_placeholders(import, "/pre_remove");
    import.config.setup.copy = without_placeholders(import, "/files/copy");
    import.config.setup.link = without_placeholders(import, "/files/symlink");
    default_agent(import, "/agent");
    let panes = import.take("/panes");
    for command in
        panes.as_array().into_iter().flatten().filter_map(|pane| pane["command"].as_str())
    {
        if command.contains("<agent>") {
            continue;
        }
        let mut words = command.split(|c: char| !c.is_ascii_alphanumeric());
        if words.any(|word| ["dev", "serve", "server", "runserver", "start"].contains(&word)) {
            let name = import.config.add_server("app", DevServer::running(command, ""));
            import.caution(&format!("dev.{name}"), "it was a pane; have it listen on $PORT");
        } else {
            import.leave_out(
                &format!("the pane `{command}`"),
                "if it is a server, add it as [dev.NAME]",
            );
        }
    }
}

fn without_placeholders(import: &mut Import, pointer: &str) -> Vec<String> {
    let is_placeholder = |item: &String| item.starts_with('<') && item.ends_with('>');
    let (placeholders, items): (Vec<_>, _) =
        import.take_strings(pointer).into_iter().partition(is_placeholder);
    for placeholder in placeholders {
        import.leave_out(&placeholder, "it stands for something that only workmux has");
    }
    items
}

pub(super) fn tyba(import: &mut Import) {
    default_agent(import, "/agent/default");
    for name in import.take_strings("/agent/env/allow") {
        if variables::is_name(&name) {
            import.config.agent.env.allow.push(name);
        } else {
            import.leave_out(&name, "it is not a variable name");
        }
    }
}

fn default_agent(import: &mut Import, pointer: &str) {
    for name in import.take_strings(pointer) {
        if crate::config::validate::DEFAULT_AGENTS.contains(&name.as_str()) {
            import.config.agent.default = Some(name);
        } else {
            import.leave_out(
                &format!("the agent `{name}`"),
                "a repository can only choose claude or codex",
            );
        }
    }
}
