//! Codex.

mod hook_trust;

use std::path::{Component, Path};

use anyhow::Result;
use serde_json::json;
use toml::{Table, Value};

use super::adapter::{Abilities, Adapter, Purpose, Sight};
use super::environment::{self, AWS};
use super::extensions::Extensions;
use super::home::{self, Home};
use super::input_box::{self, InputBox};
use super::login::Login;
use super::{Context, Launch, TurnEvent, View, hooks, instructions};
use crate::base::{files, text};
use crate::config::Access;
use crate::refuse;
use crate::trust::extensions::ServerFile;

const KEYS: &[&str] = &["CODEX_API_KEY", "OPENAI_API_KEY"];
const VARIABLES: &[&str] = &["OPENAI_BASE_URL", "OPENAI_ORGANIZATION", "OPENAI_PROJECT"];

/// The user's settings that would decide what the access level decides, or that cannot work here.
const OVERRULED: &[&str] = &[
    "approval_policy",
    "approvals_reviewer",
    "cli_auth_credentials_store",
    "default_permissions",
    "log_dir",
    "profile",
    "profiles",
    "sandbox_mode",
    "sqlite_home",
];

/// How many folders down Codex looks for skills.
const SKILL_DEPTH: usize = 6;

pub(super) struct Codex;

impl Adapter for Codex {
    fn abilities(&self) -> Abilities {
        Abilities::BUILT_IN
    }

    fn prepare(&self, context: &Context, purpose: Purpose, launch: &mut Launch) -> Result<()> {
        let own = environment::users_folder(context, "CODEX_HOME", ".codex");
        let home = Home::of(context)?;
        let mut config = read_config(&own.join("config.toml"))?;
        let secrets = pass_variables(context, &mut config, launch);
        overrule(context, &own, &mut config)?;
        fill_home(context, &own, &home, launch)?;
        load_extensions(context, &home, &secrets, &mut config)?;
        home.protect(launch, "config.toml", config.to_string().as_bytes())?;
        sign_in(context, &own, launch)?;
        if purpose == Purpose::Answer {
            launch.command.insert(1, "exec".into());
            launch.args(["--sandbox", "read-only", "--ephemeral", "--skip-git-repo-check", "-"]);
            return Ok(());
        }
        let hooks = hook_trust::flags(context, launch)?;
        if let Some(id) = context.conversation.and_then(hooks::conversation_id) {
            launch.args(["resume", &id]);
            launch.conversation = Some(id);
        }
        launch.args(hooks);
        // The shared server would run commands with another launch's environment.
        launch.args(["--no-daemon"]);
        // Codex's own sandbox would keep approved commands from committing, or from the network.
        launch.args(["--sandbox", "danger-full-access"]);
        match context.access {
            // In an untrusted project, Codex asks before everything unless it is given a policy.
            Access::Ask => {}
            Access::Edit => launch.free_edits = Some(fs_err::canonicalize(context.worktree)?),
            Access::Full => launch.args(["--ask-for-approval", "never"]),
        }
        if let Some(prompt) = launch.take_prompt(false) {
            launch.args(["--", &prompt]);
        }
        Ok(())
    }

    fn look(&self, view: &View) -> Sight {
        if view.title.contains("] Action Required") {
            Sight::Question
        } else if let Some(input) = InputBox::at_cursor(view.screen, &['›', '!']) {
            let mut status = input.above.iter().rev().take(4);
            let says_so = status.any(|line| line.contains("• esc to interrupt)"))
                || input.below.iter().any(|line| line.contains("· esc to interrupt"));
            // Codex shows its input before it has opened the folder, and sets a title only then.
            input.sight(says_so || view.title.is_empty() || input_box::spins(view))
        } else if view
            .screen
            .contents()
            .lines()
            .any(|line| line.trim_end() == "› 1. Open restricted")
        {
            Sight::Formality
        } else {
            Sight::Other
        }
    }

    fn interrupt_keys(&self) -> &[u8] {
        b"\x1b"
    }

    fn unreported_end(&self, view: &View) -> TurnEvent {
        let lines =
            InputBox::at_cursor(view.screen, &['›']).map(|input| input.above).unwrap_or_default();
        let start = lines.iter().rposition(|line| line.starts_with(['■', '›', '•']));
        let remark = lines[start.unwrap_or(lines.len())..].iter().map(|line| line.trim());
        let remark = remark.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ");
        match remark.strip_prefix("■ ") {
            Some(error) if !error.starts_with("Conversation interrupted") => {
                TurnEvent::Failed(error.into())
            }
            _ => TurnEvent::Interrupted,
        }
    }

    fn standing_approval(&self, view: &View) -> Option<String> {
        const NOTICE: &str = "✔ You approved codex to always run commands that start with ";
        let lines = input_box::lines(view.screen);
        let at = lines.iter().rposition(|line| line.starts_with(NOTICE))?;
        let start = lines[at][NOTICE.len()..].trim_end();
        // A start that is cut short would allow more than the user did.
        let is_whole = lines.get(at + 1)?.trim().is_empty() && !start.ends_with(['.', '…']);
        is_whole.then(|| start.into())
    }

    fn is_edit_within(&self, tool: &str, patch: &str, worktree: &Path) -> bool {
        let headers = patch.lines().filter_map(|line| line.trim().strip_prefix("*** "));
        let mut paths =
            headers.filter_map(|header| Some(header.split_once(':')?.1.trim())).peekable();
        let is_within = |path: &str| {
            let path = worktree.join(path);
            let existing = path.ancestors().find(|it| it.symlink_metadata().is_ok());
            let real = existing.and_then(|it| it.canonicalize().ok());
            let is_plain =
                |part: Component| part != Component::ParentDir && part.as_os_str() != ".git";
            path.strip_prefix(worktree).is_ok_and(|rest| rest.components().all(is_plain))
                && real.is_some_and(|real| real.starts_with(worktree))
        };
        tool == "apply_patch" && paths.peek().is_some() && paths.all(is_within)
    }
}

fn read_config(path: &Path) -> Result<Table> {
    match toml::from_slice(&home::read_own(path)?) {
        Ok(config) => Ok(config),
        Err(cause) => {
            refuse!("cannot read {}: {}", text::path(path), cause.message(); "correct that file, then try again")
        }
    }
}

/// Changes the table at `key`, making it first if need be.
fn edit(config: &mut Table, key: &str, change: impl FnOnce(&mut Table)) {
    let mut table = config.remove(key).and_then(|old| old.try_into().ok()).unwrap_or_default();
    change(&mut table);
    config.insert(key.into(), table.into());
}

/// Gives the names of the secret ones.
fn pass_variables(context: &Context, config: &mut Table, launch: &mut Launch) -> Vec<String> {
    let name = config.get("model_provider").and_then(Value::as_str).unwrap_or("openai");
    let provider = config.get("model_providers").and_then(|all| all.get(name));
    let setting = |key| provider.and_then(|provider| provider.get(key));
    let headers =
        setting("env_http_headers").and_then(Value::as_table).into_iter().flat_map(Table::values);
    let secrets: Vec<_> =
        setting("env_key").into_iter().chain(headers).filter_map(Value::as_str).collect();
    launch.pass(secrets.iter().chain(VARIABLES));
    launch.pass_files(&["CODEX_CA_CERTIFICATE"]);
    launch.pass_proxy();
    if name.starts_with("amazon-bedrock") {
        launch.pass_cloud(context, &AWS);
    }
    launch.set("CODEX_HOME", context.home);
    let hidden = environment::kept_from_commands(context, &secrets);
    let hidden: Vec<String> = hidden.into_iter().map(String::from).collect();
    let secrets = secrets.into_iter().map(String::from).collect();
    edit(config, "shell_environment_policy", |policy| {
        let (name, value) = launch.mark_commands();
        edit(policy, "set", |set| set.extend([(name.into(), value.into())]));
        // Codex refuses a list beside the table that replaces it.
        if policy.contains_key("filters") {
            edit(policy, "filters", |filters| {
                filters.retain(|key, _| !hidden.iter().any(|name| name.eq_ignore_ascii_case(key)));
                filters.extend(hidden.into_iter().map(|name| (name, "exclude".into())));
            });
        } else {
            let users = policy.get("exclude").and_then(Value::as_array).into_iter().flatten();
            let all: Vec<_> = hidden.into_iter().map(Value::from).chain(users.cloned()).collect();
            policy.insert("exclude".into(), all.into());
        }
    });
    secrets
}

fn overrule(context: &Context, own: &Path, config: &mut Table) -> Result<()> {
    config.retain(|key, _| !OVERRULED.contains(&key));
    config.insert("check_for_update_on_startup".into(), false.into());
    // A login shell would reset PATH, and lose git tutti along with the user's tools.
    config.entry("allow_login_shell").or_insert(false.into());
    let untrusted = Value::from(toml::toml! { trust_level = "untrusted" });
    let projects = [context.worktree, &context.project.root];
    let projects = projects.map(|path| (path.to_string_lossy().into_owned(), untrusted.clone()));
    config.insert("projects".into(), Table::from_iter(projects).into());
    let users = config.get("developer_instructions").and_then(Value::as_str).unwrap_or_default();
    let all = format!("{users}\n\n{}", instructions::gather(context, "AGENTS.md")?);
    config.insert("developer_instructions".into(), all.trim_start().into());
    edit(config, "features", |features| features.extend([("hooks".into(), true.into())]));
    // The default title is how we see that Codex is working or asking.
    edit(config, "tui", |tui| tui.retain(|key, _| key != "terminal_title"));
    // Codex remembers the user's trust in their own hooks by the path of the file.
    let (old, new) = (own.to_string_lossy(), context.home.to_string_lossy());
    edit(config, "hooks", |hooks| {
        edit(hooks, "state", |state| {
            *state = state
                .iter()
                .map(|(key, trust)| (key.replacen(&*old, &new, 1), trust.clone()))
                .collect();
        });
    });
    Ok(())
}

fn fill_home(context: &Context, own: &Path, home: &Home, launch: &mut Launch) -> Result<()> {
    for (name, empty) in
        [("AGENTS.md", ""), ("AGENTS.override.md", ""), (".env", ""), ("hooks.json", "{}")]
    {
        let content = home::read_own(&own.join(name))?;
        home.protect(launch, name, if content.is_empty() { empty.as_bytes() } else { &content })?;
    }
    for name in ["agents", "plugins", "prompts", "skills"] {
        home.mirror(launch, name, &own.join(name))?;
    }
    launch.readable.extend(["bin", "hooks", "packages"].map(|name| own.join(name)));
    // Codex skips a rules file that is a link.
    let rules = home.mirror(launch, "rules", Path::new(""))?;
    for entry in fs_err::read_dir(own.join("rules")).into_iter().flatten().flatten() {
        if entry.path().is_file() {
            files::replace(&rules.join(entry.file_name()), &home::read_own(&entry.path())?, 0o600)?;
        }
    }
    let commands = context.allowed_commands().filter_map(shlex::split);
    let rule = |words| format!("prefix_rule(pattern={}, decision=\"allow\")\n", json!(words));
    let ours: String = commands.filter(|words| !words.is_empty()).map(rule).collect();
    files::replace(&rules.join("git-tutti.rules"), ours.as_bytes(), 0o600)
}

fn load_extensions(
    context: &Context,
    home: &Home,
    secrets: &[String],
    config: &mut Table,
) -> Result<()> {
    let extensions = Extensions::of(context)?;
    let secrets: Vec<_> = secrets.iter().map(String::as_str).collect();
    let approved = extensions.mcp_servers(context, ServerFile::CODEX, &secrets);
    edit(config, "mcp_servers", |servers| {
        for (name, server) in approved {
            Value::try_from(server).ok().map(|server| servers.entry(name).or_insert(server));
        }
    });
    // Codex offers the worktree's skills even in an untrusted project.
    let mut unwanted = Vec::new();
    for folder in [".agents/skills", ".codex/skills"] {
        extensions.install(folder, home, "skills")?;
        find_skills(&context.worktree.join(folder), SKILL_DEPTH, &mut unwanted);
    }
    edit(config, "skills", |skills| {
        let users = skills.get("config").and_then(Value::as_array).into_iter().flatten().cloned();
        let off = |path: String| Value::from(toml::toml! { path = path enabled = false });
        let all: Vec<_> = users.chain(unwanted.into_iter().map(off)).collect();
        skills.insert("config".into(), all.into());
    });
    Ok(())
}

fn find_skills(folder: &Path, depth: usize, found: &mut Vec<String>) {
    for entry in fs_err::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name() == "SKILL.md" {
            found.push(entry.path().to_string_lossy().into());
        } else if depth > 0 {
            // A link is followed as far as a skill's own file, and no further.
            let is_link = entry.file_type().is_ok_and(|kind| kind.is_symlink());
            find_skills(&entry.path(), if is_link { (depth - 1).min(1) } else { depth - 1 }, found);
        }
    }
}

fn sign_in(context: &Context, own: &Path, launch: &mut Launch) -> Result<()> {
    let login = Login::seed(context, "auth.json", own.join("auth.json"))?;
    let key = KEYS.iter().find_map(|name| std::env::var(name).ok().filter(|key| !key.is_empty()));
    if let Some(key) = key.filter(|_| !own.join("auth.json").exists()) {
        // The terminal interface ignores a key in the environment.
        let made = json!({"auth_mode": "apikey", "OPENAI_API_KEY": key});
        return login.hand_down(made.to_string().as_bytes());
    }
    launch.logins.push(login);
    Ok(())
}
