//! Where credentials, logins, histories and other programs' sockets are kept.

use std::env;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::base::bytes;
use crate::repo::UserFolders;

/// In the home folder. Each line is a list of names.
const CREDENTIALS: &[&str] = &[
    // Keys and password stores
    ".ssh .gnupg .password-store .pki .1password .op .age .minisign .keychain .Xauthority",
    ".ICEauthority .local/share/keyrings .local/share/kwalletd .config/op .config/1Password",
    ".config/Bitwarden .config/keepassxc .config/sops .config/age .vault-token",
    // Git and its hosts
    ".git-credentials .git-credential-cache .gitcookies .netrc .authinfo .authinfo.gpg .gcm",
    ".config/git/credentials .config/gh .config/hub .config/glab-cli",
    ".config/tea .subversion .config/github-copilot",
    // Clouds
    ".aws .azure .kube .minikube .oci .boto .s3cfg .gsutil .config/gcloud .config/doctl",
    ".config/hcloud .config/rclone .config/scw .config/netlify .config/stripe .config/configstore",
    ".config/.wrangler .wrangler .cloudflared .fly/config.yml .local/share/com.vercel.cli",
    ".terraformrc .terraform.d/credentials.tfrc.json .pulumi/credentials.json .databrickscfg",
    ".sentryclirc .kaggle .huggingface .cache/huggingface/token .cache/huggingface/stored_tokens",
    // Containers
    ".docker .dockercfg .config/containers .local/share/containers .config/helm .lima .colima",
    ".orbstack",
    // Package registries
    ".pypirc .cargo/credentials .cargo/credentials.toml .gem/credentials .nuget/NuGet",
    ".local/share/gem/credentials .m2/settings.xml .m2/settings-security.xml .ivy2/.credentials",
    ".sbt/.credentials .composer/auth.json .config/composer/auth.json .config/pypoetry/auth.toml",
    ".local/share/uv/credentials .local/share/python_keyring .hex/hex.config .bundle/config",
    ".config/dart/pub-credentials.json .config/dart/pub-tokens.json .config/pnpm/auth.ini",
    // Databases
    ".pgpass .pg_service.conf .my.cnf .mylogin.cnf",
    // Browsers and mail
    ".mozilla .thunderbird .librewolf .config/mozilla .config/google-chrome .config/chromium",
    ".config/google-chrome-beta .config/BraveSoftware .config/microsoft-edge .config/vivaldi",
    ".config/opera .config/Slack .config/discord .config/Signal .config/Code .config/Cursor",
    ".cache/mozilla .cache/google-chrome .cache/chromium .cache/BraveSoftware .var/app",
    "snap/firefox snap/chromium",
    // Histories
    ".bash_history .zsh_history .zhistory .histfile .history .sh_history .ash_history",
    ".zsh_sessions .bash_sessions .local/share/fish/fish_history .local/share/atuin",
    ".config/nushell/history.txt .python_history .node_repl_history .psql_history .mysql_history",
    ".config/fish/fish_variables .sqlite_history .rediscli_history .irb_history .lesshst .viminfo",
];

/// Agents' logins and conversations, in the home folder.
const AGENT_HOMES: &[&str] = &[
    ".claude .claude.json .claude.json.backup .codex .gemini .aider .aider.conf.yml .copilot",
    ".aider.chat.history.md .aider.input.history .cursor .continue .qwen .config/claude",
    ".config/anthropic .config/goose .config/opencode .local/share/opencode .local/share/amp",
    ".cache/claude-cli-nodejs .env",
];

/// Root owns these, so it can read them without any capability.
const ROOTS_OWN: &[&str] = &[
    "/etc/shadow /etc/shadow- /etc/gshadow /etc/ssl/private /etc/ssh/ssh_host_ed25519_key",
    "/etc/ssh/ssh_host_ecdsa_key /etc/ssh/ssh_host_rsa_key /var/lib/docker",
];

const MACOS_LIBRARY: &[&str] = &[
    "Keychains",
    "Cookies",
    "Safari",
    "Mail",
    "Messages",
    "Containers",
    "Group Containers",
    "Application Support/Google/Chrome",
    "Application Support/Chromium",
    "Application Support/Firefox",
    "Application Support/BraveSoftware",
    "Application Support/Microsoft Edge",
    "Application Support/Arc",
    "Application Support/Code",
    "Application Support/Cursor",
    "Application Support/Slack",
];

/// Variables that move one of the above, or name a socket.
const MOVED_BY: &[&str] = &[
    "GNUPGHOME PASSWORD_STORE_DIR XAUTHORITY SOPS_AGE_KEY_FILE NETRC GH_CONFIG_DIR HISTFILE",
    "AWS_SHARED_CREDENTIALS_FILE AWS_CONFIG_FILE AWS_WEB_IDENTITY_TOKEN_FILE AZURE_CONFIG_DIR",
    "CLOUDSDK_CONFIG GOOGLE_APPLICATION_CREDENTIALS KUBECONFIG DOCKER_CONFIG DOCKER_CERT_PATH",
    "REGISTRY_AUTH_FILE PGPASSFILE XDG_RUNTIME_DIR SSH_AUTH_SOCK GPG_AGENT_INFO DOCKER_HOST",
    "CONTAINER_HOST TMUX DBUS_SESSION_BUS_ADDRESS",
];

/// What a tool keeps in a folder that a variable names.
const INSIDE_MOVED: &[(&str, &str)] = &[
    ("CARGO_HOME", "credentials"),
    ("CARGO_HOME", "credentials.toml"),
    ("HF_HOME", "token"),
    ("ZDOTDIR", ".zsh_history"),
];

/// Programs that are installed in a hidden folder of the home.
const INSTALLED: &str = ".claude/local .codex/packages .docker/bin .docker/cli-plugins";

/// What is needed from `/run`: name lookup, database sockets, and all of NixOS.
pub const NEEDED_FROM_RUN: &str = "systemd/resolve resolvconf nscd postgresql mysqld redis \
    current-system booted-system opengl-driver wrappers";

pub fn names(lines: &'static [&'static str]) -> impl Iterator<Item = &'static str> {
    lines.iter().flat_map(|line| line.split_whitespace())
}

/// A path in the home folder, and where the XDG variables put it if that is elsewhere.
pub fn in_home(user: &UserFolders, name: &str) -> Vec<PathBuf> {
    let bases = [
        (".config", Some(user.all_config().to_owned())),
        (".local/share", user.data.parent().map(Path::to_owned)),
        (".cache", path_in("XDG_CACHE_HOME")),
    ];
    let moved = bases.into_iter().find_map(|(usual, base)| {
        let rest = Path::new(name).strip_prefix(usual).ok()?;
        Some(base?.components().chain(rest.components()).collect())
    });
    let mut paths: Vec<_> = [user.home.join(name)].into_iter().chain(moved).collect();
    paths.dedup();
    paths
}

pub fn path_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute())
}

pub fn credentials(user: &UserFolders) -> Vec<PathBuf> {
    let mut paths: Vec<_> = names(CREDENTIALS).flat_map(|name| in_home(user, name)).collect();
    if cfg!(target_os = "macos") {
        paths.extend(MACOS_LIBRARY.iter().map(|name| user.home.join("Library").join(name)));
    }
    if rustix::process::geteuid().is_root() {
        paths.extend(names(ROOTS_OWN).map(PathBuf::from));
    }
    for value in names(MOVED_BY).filter_map(env::var_os) {
        // Lists, `unix://PATH`, `unix:path=PATH,...` and tmux's `PATH,PID,N`.
        let is_host = |part: &[u8]| part.starts_with(b"//") && !part.starts_with(b"///");
        let parts = value.as_encoded_bytes().split(|byte| b":,=".contains(byte));
        let parts = parts.filter(|part| !is_host(part));
        paths.extend(parts.map(bytes::as_path).filter(|path| path.is_absolute()).map(Into::into));
    }
    let inside = INSIDE_MOVED.iter().filter_map(|(folder, name)| Some(path_in(folder)?.join(name)));
    paths.extend(inside);
    // Dotfile managers link single files into such folders.
    let entries = paths.iter().filter_map(|path| std::fs::read_dir(path).ok()).flatten().flatten();
    let linked = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
    let linked: Vec<_> = linked.map(|entry| entry.path()).filter(|path| path.is_file()).collect();
    paths.extend(linked);
    paths
}

pub fn agent_homes(user: &UserFolders) -> Vec<PathBuf> {
    let moved = [
        path_in("CLAUDE_CONFIG_DIR"),
        path_in("CODEX_HOME"),
        path_in("GEMINI_CLI_HOME").map(|home| home.join(".gemini")),
    ];
    let usual = names(AGENT_HOMES).flat_map(|name| in_home(user, name));
    usual.chain(moved.into_iter().flatten()).collect()
}

pub fn installed_programs(user: &UserFolders) -> impl Iterator<Item = PathBuf> {
    INSTALLED.split_whitespace().map(|name| user.home.join(name))
}

/// The sockets that programs have open now, wherever they are. A read-only mount does not stop a
/// connection.
pub fn open_sockets() -> Vec<PathBuf> {
    let table = std::fs::read("/proc/net/unix").unwrap_or_default();
    let paths = table.lines().filter_map(|line| Some(&line[line.find(" /")? + 1..]));
    let mut paths: Vec<_> = paths.map(bytes::as_path).collect();
    paths.sort_unstable();
    paths.dedup();
    paths.into_iter().filter(|path| is_socket(path)).map(Into::into).collect()
}

pub fn is_socket(path: &Path) -> bool {
    path.metadata().is_ok_and(|about| about.file_type().is_socket())
}

/// A database is as open through its socket as on loopback, and projects' tests expect it.
pub fn is_database_socket(path: &Path) -> bool {
    let name = bytes::split(bytes::of_path(path)).1;
    [".s.PGSQL.", "mysql", "mariadb", "mongodb-", "redis"]
        .iter()
        .any(|start| name.starts_with_str(start))
}
