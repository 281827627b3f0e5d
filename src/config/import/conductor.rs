//! `.conductor/settings.toml` and the older `conductor.json`.

use serde_json::Value;

use super::{Import, take_string};
use crate::config::{DevServer, variables};

const REDIRECTS: [&str; 4] =
    ["claude_code_executable_path", "codex_executable_path", "claude_provider", "codex_provider"];

pub(super) fn read(import: &mut Import) {
    import.config.setup.run = import.take_strings("/scripts/setup");
    import.config.teardown.run = import.take_strings("/scripts/archive");
    servers(import);
    copies(import);
    environment(import);
    for key in ["/scripts/run_mode", "/runScriptMode"] {
        if import.take(key) == "nonconcurrent" {
            import.caution("the dev servers", "they were nonconcurrent, and sessions run theirs side by side; have them listen on $PORT");
        }
    }
    for key in REDIRECTS {
        if !import.take(&format!("/{key}")).is_null() {
            import.leave_out(key, "a repository must not redirect agents");
        }
    }
    let config = &import.config;
    let mut commands = config.dev.values().flat_map(|server| &server.run).chain(&config.setup.run);
    if commands.any(|command| command.replace([' ', '}'], "").contains("CONDUCTOR_PORT+")) {
        import.caution(
            "sums with $CONDUCTOR_PORT",
            "a server has one port, not ten; make each listener a [dev.NAME] of its own",
        );
    }
    if !import.config.setup.run.is_empty() {
        import.caution("the scripts", "Conductor runs them with zsh, and git tutti with sh");
    }
}

fn servers(import: &mut Import) {
    for command in import.take_strings("/scripts/run") {
        import.config.add_server("app", DevServer::running(command, ""));
    }
    let Some(Value::Object(scripts)) = import.rest.pointer_mut("/scripts/run") else { return };
    for (name, script) in scripts {
        let places = script["available_in"].to_string();
        if places.contains("cloud") && !places.contains("local") {
            continue;
        }
        let mut take = |pointer| script.pointer_mut(pointer).map(Value::take).unwrap_or_default();
        let Some(command) = take_string(&mut take("/command")) else { continue };
        let (arguments, folder, _) = (take("/args"), take("/options/cwd"), take("/available_in"));
        let arguments = arguments
            .as_array()
            .into_iter()
            .flatten()
            .map(|argument| format!(" {}", quoted(&plain(argument))));
        let command: String = [command].into_iter().chain(arguments).collect();
        import
            .config
            .add_server(name, DevServer::running(command, folder.as_str().unwrap_or_default()));
    }
}

/// In double quotes, so that variables are still expanded.
fn quoted(word: &str) -> String {
    if !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./=:".contains(c)) {
        return word.to_owned();
    }
    let escaped =
        word.replace('\\', "\\\\").replace('"', "\\\"").replace('`', "\\`").replace("$(", "\\$(");
    format!("\"{escaped}\"")
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn copies(import: &mut Import) {
    let globs = import.take_strings("/file_include_globs").join("\n");
    for glob in
        globs.lines().map(str::trim).filter(|glob| !glob.is_empty() && !glob.starts_with('#'))
    {
        if glob.starts_with('!') {
            import.leave_out(
                &format!("the pattern {glob}"),
                "`copy` has no exceptions; .worktreeinclude does",
            );
        } else {
            import.config.setup.copy.push(glob.trim_matches('/').to_owned());
        }
    }
    if globs.is_empty() {
        import.caution(
            ".env files",
            "Conductor copies them unasked; name them in setup.copy if the agent may read them",
        );
    }
}

fn environment(import: &mut Import) {
    for pointer in ["/environment_variables", "/environment_variables/local"] {
        let Some(Value::Object(table)) = import.rest.pointer_mut(pointer) else { continue };
        for (name, value) in table {
            if variables::is_name(name)
                && !value.is_object()
                && !value.is_array()
                && !value.is_null()
            {
                import.config.env.insert(name.clone(), plain(&value.take()));
            }
        }
    }
}
