//! worktrunk's `.config/wt.toml`.

use serde_json::Value;

use super::Import;
use crate::base::shell::Quotes;
use crate::config::DevServer;

pub(super) fn read(import: &mut Import) {
    for hook in ["pre-create", "pre-start"] {
        let commands = steps(import, hook);
        import.config.setup.run.extend(commands.into_iter().map(|step| step.command));
    }
    for hook in ["post-create", "post-start"] {
        for Step { name, command, is_server } in steps(import, hook) {
            if is_server {
                let name = import.config.add_server(&name, DevServer::running(command, ""));
                import.caution(
                    hook,
                    &format!("a command that looks like a server became dev.{name}"),
                );
            } else {
                import.config.setup.run.push(command);
                import.caution(hook, "it ran in the background, and is now part of setup; move what never ends to [dev.NAME]");
            }
        }
    }
    import.config.check.run =
        steps(import, "pre-merge").into_iter().map(|step| step.command).collect();
    import.config.teardown.run =
        steps(import, "pre-remove").into_iter().map(|step| step.command).collect();
    if !import.take("/post-remove").is_null() {
        import.leave_out("post-remove", "it ran in the primary worktree; if you need it, add it to [teardown] with in = \"checkout\"");
    }
}

struct Step {
    name: String,
    command: String,
    is_server: bool,
}

/// A hook is a command, a table of named commands, or a list of those.
fn steps(import: &mut Import, hook: &str) -> Vec<Step> {
    let parts = match import.take(&format!("/{hook}")) {
        Value::Array(parts) => parts,
        Value::Null => Vec::new(),
        one => vec![one],
    };
    let named = parts.into_iter().flat_map(|part| match part {
        Value::Object(commands) => commands.into_iter().collect(),
        one => vec![("app".to_owned(), one)],
    });
    let mut steps = Vec::new();
    for (name, template) in named {
        let template = template.as_str().map_or_else(|| Err("it is not a command".to_owned()), Ok);
        match template
            .and_then(|template| Ok((template, translate(template, hook.starts_with("post-"))?)))
        {
            Ok((template, command)) => {
                let words = || {
                    name.split(|c: char| !c.is_ascii_alphanumeric())
                        .chain(template.split_whitespace())
                };
                let is_server = template.contains("hash_port")
                    || words().any(|word| ["dev", "serve", "server", "watch"].contains(&word));
                steps.push(Step { name, command, is_server });
            }
            Err(why) => import.leave_out(&format!("{hook}.{name}").replace(".app", ""), &why),
        }
    }
    steps
}

/// Fills in each `{{ ... }}` with one of our variables, as one shell word, as worktrunk does.
fn translate(template: &str, has_port: bool) -> Result<String, String> {
    if template.contains("{%") {
        return Err("it has template logic".into());
    }
    if template.split_whitespace().any(|word| word == "wt") {
        return Err(
            "it calls worktrunk itself; git tutti copies what .worktreeinclude and setup.copy name"
                .into(),
        );
    }
    let (mut command, mut rest, mut quotes) = (String::new(), template, Quotes::default());
    while let Some((before, after)) = rest.split_once("{{") {
        let (expression, after) = after.split_once("}}").ok_or("a template in it is not closed")?;
        let variable =
            variable_for(expression).filter(|variable| has_port || *variable != "${PORT}");
        let variable = variable
            .ok_or_else(|| format!("nothing here means the same as {{{{{expression}}}}}"))?;
        before.chars().for_each(|c| _ = quotes.take(c));
        command += before;
        command += &match quotes.open {
            Some('"') => variable.to_owned(),
            Some(_) => format!("'\"{variable}\"'"),
            None => format!("\"{variable}\""),
        };
        rest = after;
    }
    Ok(command + rest)
}

fn variable_for(expression: &str) -> Option<&'static str> {
    let parts: Vec<_> = expression.split('|').map(str::trim).collect();
    Some(match parts[..] {
        [.., "hash_port"] => "${PORT}",
        ["branch"] => "${TUTTI_BRANCH}",
        ["worktree_name"] | ["branch" | "worktree_name", "sanitize"] => "${TUTTI_SESSION}",
        ["branch" | "worktree_name", "sanitize_db" | "sanitize_hash" | "hash"] => {
            "${TUTTI_SESSION_ID}"
        }
        ["worktree_path"] => "${TUTTI_WORKTREE}",
        ["repo_path" | "primary_worktree_path"] => "${TUTTI_ROOT}",
        ["repo"] => "${TUTTI_ROOT##*/}",
        _ => return None,
    })
}
