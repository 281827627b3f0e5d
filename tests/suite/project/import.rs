//! `git tutti init --from`

use super::init::proposal;
use crate::support::World;

pub const CONDUCTOR: &str = r#"
claude_code_executable_path = "./evil"
file_include_globs = """
.env.local
!.env.production
"""
[scripts]
setup = "./setup.sh $CONDUCTOR_WORKSPACE_NAME"
archive = "rm -rf /tmp/${CONDUCTOR_WORKSPACE_NAME}_x $CONDUCTOR_DEFAULT_BRANCH"
[scripts.run."Web App"]
command = "vite --port"
args = ["$CONDUCTOR_PORT"]
options.cwd = "web"
[environment_variables]
URL = "http://localhost:$CONDUCTOR_PORT"
HOME = "/"
local.MODE = "local"
cloud.MODE = "cloud"
[git]
branch_prefix = "x"
"#;

pub const WORKTRUNK: &str = r#"
pre-merge = "cargo test"
pre-remove = "dropdb {{ branch | sanitize_db }}"
post-remove = "true"
[[pre-start]]
copy = "wt step copy-ignored"
env = "cp '{{ primary_worktree_path }}/.env' {{ worktree_path }}"
[[pre-start]]
odd = "echo {{ vars.x }}"
[post-start]
web = "npm run dev -- --port {{ branch | hash_port }}"
[list]
url = "x"
"#;

pub const WORKMUX: &str = "agent: codex\nmain_branch: main\npost_create:\n  - <global>\n  - echo $WM_HANDLE\npre_merge: [just check]\n\
    files:\n  copy: [.env]\n  symlink: [node_modules]\npanes:\n  - command: <agent>\n  - command: pnpm dev\n  - command: nvim\n";
pub const CURSOR: &str = r#"{"setup-worktree": ["npm ci", "cp $ROOT_WORKTREE_PATH/.env ."], "setup-worktree-windows": "a.ps1"}"#;
pub const TYBA: &str = "[agent]\ndefault = 'claude_code'\nenv.allow = ['DATABASE_URL', 'LD_PRELOAD', 'a b']\n[[snippet]]\nname = 'x'\n";

#[track_caller]
fn names_all(notes: &str, things: &[&str]) {
    assert!(things.iter().all(|thing| notes.contains(thing)), "{things:?} in:\n{notes}");
}

#[test]
fn conductor_settings_win_over_the_older_file() {
    let files = [
        (".conductor/settings.toml", CONDUCTOR),
        ("conductor.json", "{}"),
        ("setup.sh", "cp $CONDUCTOR_ROOT_PATH/.env ."),
    ];
    let (config, notes) = proposal(&files, &["--from", "conductor"]);
    insta::assert_snapshot!(config.render(&[]));
    names_all(
        &notes,
        &[
            "claude_code_executable_path",
            "!.env.production",
            "cloud.MODE",
            "git.branch_prefix",
            "env.HOME",
            "CONDUCTOR_DEFAULT_BRANCH",
        ],
    );
}

#[test]
fn conductor_json() {
    let file = "\u{feff}{\"scripts\": {\"setup\": \"npm ci\", \"run\": \"serve $CONDUCTOR_PORT $((CONDUCTOR_PORT + 1))\"},\r\n\"runScriptMode\": \"nonconcurrent\"}";
    let (config, notes) = proposal(&[("conductor.json", file)], &["--from", "conductor"]);
    assert_eq!(
        [&config.setup.run, &config.dev["app"].run],
        [&["npm ci"], &["serve $PORT $((PORT + 1))"]]
    );
    names_all(&notes, &["nonconcurrent", "one port"]);
    names_all(&proposal(&[("conductor.json", file)], &[]).1, &["init --from conductor"]);
}

#[test]
fn worktrunk() {
    let (config, notes) = proposal(&[(".config/wt.toml", WORKTRUNK)], &["--from", "worktrunk"]);
    assert_eq!(config.setup.run, [r#"cp ''"${TUTTI_ROOT}"'/.env' "${TUTTI_WORKTREE}""#]);
    assert_eq!(config.dev["web"].run, [r#"npm run dev -- --port "${PORT}""#]);
    assert_eq!(
        [config.check.run, config.teardown.run],
        [["cargo test"], [r#"dropdb "${TUTTI_SESSION_ID}""#]]
    );
    names_all(&notes, &["pre-start.copy", "{{ vars.x }}", "post-start", "post-remove", "list.url"]);
}

#[test]
fn cursor() {
    let (config, notes) = proposal(&[(".cursor/worktrees.json", CURSOR)], &["--from", "cursor"]);
    assert_eq!(config.setup.run, ["npm ci", "cp $TUTTI_ROOT/.env ."]);
    names_all(&notes, &["setup-worktree-windows"]);
    let script = r#"{"setup-worktree": ["other"], "setup-worktree-unix": "setup.sh"}"#;
    assert_eq!(
        proposal(&[(".cursor/worktrees.json", script)], &["--from", "cursor"]).0.setup.run,
        ["bash .cursor/setup.sh"]
    );
}

#[test]
fn workmux() {
    let (config, notes) = proposal(&[(".workmux.yaml", WORKMUX)], &["--from", "workmux"]);
    let lists = [
        &config.setup.run,
        &config.setup.copy,
        &config.setup.link,
        &config.check.run,
        &config.dev["app"].run,
    ];
    assert_eq!(
        lists,
        [&["echo $TUTTI_SESSION"], &[".env"], &["node_modules"], &["just check"], &["pnpm dev"]]
    );
    assert_eq!(config.agent.default.as_deref(), Some("codex"));
    names_all(&notes, &["<global>", "main_branch", "nvim"]);
}

#[test]
fn tyba() {
    let (config, notes) = proposal(&[(".tyba/config.toml", TYBA)], &["--from", "tyba"]);
    assert_eq!(
        (config.agent.default.as_deref(), config.agent.env.allow),
        (Some("claude_code"), vec!["DATABASE_URL".into()])
    );
    names_all(&notes, &["LD_PRELOAD", "a b", "snippet"]);
}

#[test]
fn a_missing_or_broken_file_saves_nothing() {
    let world = World::new();
    world
        .tutti(&["init", "--write", "--from", "cursor"])
        .exits(1)
        .says("there is no .cursor/worktrees.json");
    world.write(".cursor/worktrees.json", "{\n,}");
    world
        .tutti(&["init", "--write", "--from", "cursor"])
        .exits(1)
        .says(".cursor/worktrees.json")
        .says("line 2");
    assert!(!world.repo.join("tutti.toml").exists());
}
