//! Claude Code.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::adapter::{Abilities, Adapter, Purpose, Sight};
use super::environment::{self, AWS, AZURE, Cloud, GOOGLE};
use super::extensions::Extensions;
use super::home::{self, Home};
use super::input_box::{self, InputBox};
use super::login::Login;
use super::saved_rules::{self, SavedRules};
use super::{Context, Launch, View, hooks, instructions};
use crate::base::text;
use crate::config::Access;
use crate::refuse;
use crate::trust::extensions::ServerFile;

const SECRETS: &[&str] = &[
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_CUSTOM_HEADERS",
    "ANTHROPIC_FOUNDRY_API_KEY",
    "ANTHROPIC_FOUNDRY_AUTH_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
];

const VARIABLES: &[&str] = &[
    "ANTHROPIC_BASE_URL",
    "ANTHROPIC_BEDROCK_BASE_URL",
    "ANTHROPIC_BETAS",
    "ANTHROPIC_DEFAULT_HAIKU_MODEL",
    "ANTHROPIC_DEFAULT_OPUS_MODEL",
    "ANTHROPIC_DEFAULT_SONNET_MODEL",
    "ANTHROPIC_FOUNDRY_BASE_URL",
    "ANTHROPIC_FOUNDRY_RESOURCE",
    "ANTHROPIC_MODEL",
    "ANTHROPIC_SMALL_FAST_MODEL",
    "ANTHROPIC_VERTEX_BASE_URL",
    "ANTHROPIC_VERTEX_PROJECT_ID",
    "CLAUDE_CODE_CLIENT_KEY_PASSPHRASE",
    "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "CLAUDE_CODE_SKIP_BEDROCK_AUTH",
    "CLAUDE_CODE_SKIP_FOUNDRY_AUTH",
    "CLAUDE_CODE_SKIP_VERTEX_AUTH",
    "DISABLE_ERROR_REPORTING",
    "DISABLE_TELEMETRY",
];

const CLOUDS: &[(&str, Cloud)] = &[
    ("CLAUDE_CODE_USE_BEDROCK", AWS),
    ("CLAUDE_CODE_USE_VERTEX", GOOGLE),
    ("CLAUDE_CODE_USE_FOUNDRY", AZURE),
];

/// What Claude Code loads from its home, besides `settings.json` and `CLAUDE.md`.
const FOLDERS: &[&str] =
    &["agents", "commands", "output-styles", "plugins", "rules", "skills", "themes", "workflows"];

const EVENTS: &[&str] =
    &["SessionStart", "UserPromptSubmit", "PermissionRequest", "Stop", "StopFailure"];

pub(super) struct Claude;

impl Adapter for Claude {
    fn abilities(&self) -> Abilities {
        Abilities { attaches_files: true, ..Abilities::BUILT_IN }
    }

    fn prepare(&self, context: &Context, purpose: Purpose, launch: &mut Launch) -> Result<()> {
        let own = Own::read(context)?;
        pass_variables(context, &own, launch)?;
        let extensions = Extensions::of(context)?;
        fill_home(context, &own, &extensions, launch)?;
        let servers = json!({"mcpServers": mcp_servers(context, &own, &extensions)}).to_string();
        let instructions = instructions::gather(context, "CLAUDE.md")?;
        launch.args([
            "--setting-sources",
            "user",
            "--strict-mcp-config",
            "--append-system-prompt-file",
        ]);
        launch.args([context.save(instructions::FILE, instructions)?]);
        if purpose == Purpose::Answer {
            launch.args(["--tools", "Read,Grep,Glob", "--permission-mode", "default"]);
            launch.args(["--print", "--no-session-persistence"]);
            return Ok(());
        }
        launch.args(["--mcp-config".into(), context.save("mcp.json", servers)?]);
        let settings = settings(context)?.to_string();
        launch.args(["--settings".into(), context.save("claude.json", settings)?]);
        if context.access == Access::Full {
            launch.args(["--permission-mode", "bypassPermissions"]);
            if context.sandboxed && rustix::process::geteuid().is_root() {
                // Without this, Claude Code refuses that mode to root.
                launch.set("IS_SANDBOX", "1");
            }
        } else {
            launch.args(["--permission-mode", "default"]);
        }
        let earlier = context.conversation.and_then(hooks::conversation_id);
        let earlier = earlier.filter(|id| has_transcript(context.home, id));
        let flag = if earlier.is_some() { "--resume" } else { "--session-id" };
        let id = earlier.unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
        launch.args([flag, &id]);
        launch.conversation = Some(id);
        if let Some(prompt) = launch.take_prompt(true) {
            launch.args(["--", &prompt]);
        }
        Ok(())
    }

    fn look(&self, view: &View) -> Sight {
        InputBox::between_rules(view.screen, &['❯', '>', '!', '#']).map_or(Sight::Other, |input| {
            let says_so = input.below.iter().any(|line| line.contains("esc to interrupt"));
            input.sight(says_so || input_box::spins(view))
        })
    }

    fn interrupt_keys(&self) -> &[u8] {
        b"\x1b"
    }
}

/// The user's own Claude Code setup.
struct Own {
    folder: PathBuf,
    settings: Map<String, Value>,
    /// `.claude.json`: the account, preferences, MCP servers and a record of every project.
    state: Map<String, Value>,
}

impl Own {
    fn read(context: &Context) -> Result<Self> {
        let folder = environment::users_folder(context, "CLAUDE_CONFIG_DIR", ".claude");
        let state =
            environment::users_folder(context, "CLAUDE_CONFIG_DIR", "").join(".claude.json");
        Ok(Self {
            settings: read_object(&folder.join("settings.json"))?,
            state: read_object(&state)?,
            folder,
        })
    }

    fn variable(&self, name: &str) -> Option<String> {
        let set = self.settings.get("env").and_then(|env| env.get(name));
        let set = set.map(|value| value.as_str().map_or_else(|| value.to_string(), Into::into));
        set.or_else(|| std::env::var(name).ok())
            .filter(|value| !["", "0", "false"].contains(&value.as_str()))
    }
}

/// The repository's approved servers, then the user's own: for every project, and for this one.
fn mcp_servers(context: &Context, own: &Own, extensions: &Extensions) -> Map<String, Value> {
    let mut servers = extensions.mcp_servers(context, ServerFile::CLAUDE, SECRETS);
    for server in servers.values_mut().filter(|server| server["command"].is_string()) {
        // Claude Code gives a server its whole environment.
        let mut env = server["env"].as_object().cloned().unwrap_or_default();
        env.extend(SECRETS.iter().map(|name| ((*name).to_owned(), "".into())));
        server["env"] = env.into();
    }
    let root = context.project.root.to_string_lossy();
    let local = own.state.get("projects").map(|projects| &projects[&*root]["mcpServers"]);
    let lists = own.state.get("mcpServers").into_iter().chain(local);
    servers.extend(lists.filter_map(Value::as_object).flat_map(Map::clone));
    servers
}

fn read_object(path: &Path) -> Result<Map<String, Value>> {
    let content = home::read_own(path)?;
    if content.trim_ascii().is_empty() {
        return Ok(Map::new());
    }
    match serde_json::from_slice(&content) {
        Ok(object) => Ok(object),
        Err(cause) => {
            refuse!("cannot read {}: {cause}", text::path(path); "correct that file, then try again")
        }
    }
}

fn pass_variables(context: &Context, own: &Own, launch: &mut Launch) -> Result<()> {
    launch.pass(SECRETS.iter().chain(VARIABLES));
    launch.pass_files(&["CLAUDE_CODE_CLIENT_CERT", "CLAUDE_CODE_CLIENT_KEY"]);
    launch.pass_proxy();
    for (switch, cloud) in CLOUDS.iter().filter(|(switch, _)| own.variable(switch).is_some()) {
        launch.pass([switch]);
        launch.pass_cloud(context, cloud);
    }
    launch.set("CLAUDE_CONFIG_DIR", context.home);
    launch.set("DISABLE_AUTOUPDATER", "1");
    // Claude Code runs this before each command.
    let (name, value) = launch.mark_commands();
    let mut script = format!("export {name}={value}\n");
    script.extend(
        environment::kept_from_commands(context, SECRETS)
            .iter()
            .map(|name| format!("unset {name}\n")),
    );
    launch.set("CLAUDE_ENV_FILE", context.save("commands.sh", script)?);
    Ok(())
}

fn fill_home(
    context: &Context,
    own: &Own,
    extensions: &Extensions,
    launch: &mut Launch,
) -> Result<()> {
    let home = Home::of(context)?;
    home.protect(launch, "settings.json", &serde_json::to_vec_pretty(&own.settings)?)?;
    let (path, settings) = (context.home.join("settings.json"), own.settings.clone().into());
    launch.saved_rules =
        Some(SavedRules::new(context.worktree.into(), path, settings, command_rules(context)));
    home.protect(launch, "CLAUDE.md", &home::read_own(&own.folder.join("CLAUDE.md"))?)?;
    let keys = home::read_own(&own.folder.join("keybindings.json"))?;
    home.protect(
        launch,
        "keybindings.json",
        if keys.is_empty() { br#"{"bindings":[]}"# } else { &keys },
    )?;
    for name in FOLDERS {
        home.mirror(launch, name, &own.folder.join(name))?;
        extensions.install(&format!(".claude/{name}"), &home, name)?;
    }
    // Settings name the user's hook and status line scripts by their paths in the real home.
    launch.readable.extend(["bin", "hooks", "local", "scripts"].map(|name| own.folder.join(name)));
    for entry in fs_err::read_dir(&own.folder).into_iter().flatten().flatten() {
        let is_script = |ending: &std::ffi::OsStr| {
            ["js", "md", "mjs", "py", "sh", "ts"].iter().any(|known| ending == *known)
        };
        launch
            .readable
            .extend(Some(entry.path()).filter(|path| path.extension().is_some_and(is_script)));
    }
    let login = own.folder.join(".credentials.json");
    let is_signed_in = login.exists();
    launch.logins.push(Login::seed(context, ".credentials.json", login)?);
    home.clear(".config.json")?;
    home.write(".claude.json", state(context, own, is_signed_in).to_string().as_bytes())
}

/// The user's `.claude.json` without their other projects, and with every opening question answered.
fn state(context: &Context, own: &Own, is_signed_in: bool) -> Value {
    let mut state = own.state.clone();
    state.retain(|key, _| !["mcpServers", "githubRepoPaths"].contains(&key.as_str()));
    let mut state = Value::Object(state);
    state["hasCompletedOnboarding"] = true.into();
    state["projects"] =
        json!({context.worktree.to_string_lossy(): {"hasTrustDialogAccepted": true}});
    if let Some(key) = own.variable("ANTHROPIC_API_KEY") {
        let key = key.trim();
        let end = Value::from(key.get(key.len().saturating_sub(20)..).unwrap_or(key));
        let answered = |answer: &str| {
            state["customApiKeyResponses"][answer]
                .as_array()
                .is_some_and(|ends| ends.contains(&end))
        };
        // A key that the user never agreed to use must not move their bill off their subscription.
        let is_used = answered("approved") || !is_signed_in;
        if !is_used && !answered("rejected") {
            (context.notify)(
                "Claude Code uses your login, not ANTHROPIC_API_KEY; to switch, run `claude` once and accept the key",
            );
        }
        let (approved, rejected) = if is_used { (vec![end], vec![]) } else { (vec![], vec![end]) };
        state["customApiKeyResponses"] = json!({"approved": approved, "rejected": rejected});
    }
    state
}

fn command_rules(context: &Context) -> Vec<String> {
    let rule = |command| saved_rules::rule("Bash", Some(&format!("{command}:*")));
    context.allowed_commands().map(rule).collect()
}

/// Our settings, which win over the user's.
fn settings(context: &Context) -> Result<Value> {
    let hook = json!([{"hooks": [{"type": "command", "command": hooks::command(context)?}]}]);
    let hooks: Map<_, _> = EVENTS.iter().map(|event| ((*event).to_owned(), hook.clone())).collect();
    let mut allow = command_rules(context);
    if context.access == Access::Edit {
        // The `acceptEdits` mode would also run `rm`, `mv` and `sed` unasked.
        allow.push("Edit(./**)".into());
    }
    let mut settings = json!({
        "hooks": hooks,
        "disableAllHooks": false,
        "permissions": {"allow": allow},
        "sandbox": {"autoAllowBashIfSandboxed": false},
        "skipDangerousModePermissionPrompt": true,
    });
    if context.access != Access::Full {
        settings["hooks"]["PreToolUse"] = json!([{"matcher": "Bash", "hooks": hook[0]["hooks"]}]);
        settings["permissions"]["disableAutoMode"] = "disable".into();
        settings["permissions"]["disableBypassPermissionsMode"] = "disable".into();
    }
    Ok(settings)
}

/// Claude Code refuses to resume a conversation in which nothing was said.
fn has_transcript(home: &Path, id: &str) -> bool {
    let mut projects = fs_err::read_dir(home.join("projects")).into_iter().flatten().flatten();
    projects.any(|project| project.path().join(format!("{id}.jsonl")).exists())
}
