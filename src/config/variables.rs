//! Environment variables: their names, their expansion, and which ones a repository may touch.
//!
//! In the lists here, `*` at either end stands for any text. Case is ignored, because many
//! programs read both `https_proxy` and `HTTPS_PROXY`.

use std::ffi::OsString;

/// No value grows past this. Linux would refuse to pass on a longer one anyway.
pub const EXPANSION_LIMIT: usize = 128 << 10;

/// They say where the user's and git tutti's own files are, and the sandbox relies on them.
const RESERVED: &str = "HOME XDG_* TUTTI_* CLAUDE_CONFIG_DIR CODEX_HOME GEMINI_CLI_HOME GH_CONFIG_DIR \
    GNUPGHOME CARGO_HOME RUSTUP_HOME GRADLE_USER_HOME PNPM_HOME COREPACK_HOME DOCKER_CONFIG ZDOTDIR";

const BASELINE: &str = "PATH USER LOGNAME LANG TMPDIR SHELL TERM COLORTERM PWD";

const LOADERS: &str = "PATH BASH_ENV ENV BASH_FUNC_* SHELLOPTS BASHOPTS PROMPT_COMMAND PS4 IFS CDPATH SHELL \
    LD_* DYLD_* GCONV_PATH GLIBC_TUNABLES GIT_* *_ASKPASS EDITOR VISUAL PAGER BROWSER LESSOPEN LESSCLOSE \
    NODE_OPTIONS NODE_PATH NODE_REPL_EXTERNAL_MODULE BUN_OPTIONS BUN_INSPECT* BUN_BE_BUN NPM_CONFIG_* YARN_RC_FILENAME YARN_YARN_PATH \
    PYTHONPATH PYTHONHOME PYTHONSTARTUP PYTHONUSERBASE PYTHONWARNINGS PYTHONBREAKPOINT PYTHONPYCACHEPREFIX PYTEST_PLUGINS PYTEST_ADDOPTS \
    PERL5OPT PERL5LIB PERL5DB PERLLIB RUBYOPT RUBYLIB GEM_HOME GEM_PATH BUNDLE_GEMFILE LUA_INIT* LUA_PATH LUA_CPATH PHPRC PHP_INI_SCAN_DIR \
    JAVA_TOOL_OPTIONS *JAVA_OPTIONS JAVA_OPTS JAVA_HOME CLASSPATH MAVEN_OPTS GRADLE_OPTS DOTNET_STARTUP_HOOKS \
    RUSTC RUSTC_WRAPPER RUSTC_WORKSPACE_WRAPPER RUSTFLAGS CARGO_BUILD_RUSTC* *_RUNNER *_LINKER GOFLAGS CC CXX MAKEFILES MAKEFLAGS \
    OPENSSL_CONF OPENSSL_MODULES OPENSSL_ENGINES RIPGREP_CONFIG_PATH";

/// Proxies, certificates, and the endpoints and sockets of what holds the user's rights.
const CONNECTIONS: &str = "*_PROXY GLOBAL_AGENT_* SSL_CERT_* SSLKEYLOGFILE *_CA_BUNDLE *_CA_CERTS *_CA_CERTIFICATE *_CAFILE NODE_TLS_* NODE_USE_* \
    HOSTALIASES RES_OPTIONS AWS_ENDPOINT_URL* AWS_BEARER_TOKEN_BEDROCK OTEL_EXPORTER_* CODE_ASSIST_ENDPOINT GH_HOST DOCKER_HOST DOCKER_CERT_PATH CONTAINER_HOST \
    *_SOCK *_SOCKET SSH_AGENT_PID GPG_AGENT_INFO DBUS_* DISPLAY WAYLAND_DISPLAY XAUTHORITY TMUX";

const AGENTS: &str = "ANTHROPIC_* CLAUDE_* CLAUDECODE OPENAI_* CODEX_* GEMINI_* GOOGLE_GEMINI_* GOOGLE_GENAI_* GOOGLE_VERTEX_* \
    GOOGLE_API_KEY AZURE_OPENAI_* AIDER_* OPENCODE_* OPENROUTER_* COPILOT_* CURSOR_* MCP_*";

fn is_listed(name: &str, list: &str) -> bool {
    let name = name.to_ascii_uppercase();
    list.split_ascii_whitespace().any(|pattern| {
        match (pattern.strip_prefix('*'), pattern.strip_suffix('*')) {
            (Some(end), _) => name.ends_with(end),
            (_, Some(start)) => name.starts_with(start),
            _ => name == pattern,
        }
    })
}

/// Whether a repository's `[env]` is barred from setting this.
pub fn is_reserved(name: &str) -> bool {
    is_listed(name, RESERVED)
}

/// Whether a repository's `agent.env.allow` is barred from granting this.
pub fn forbidden_for_agents(name: &str) -> bool {
    [RESERVED, BASELINE, LOADERS, CONNECTIONS, AGENTS].iter().any(|list| is_listed(name, list))
}

/// Whether setting this can make a harmless-looking command run other code.
pub fn loads_code(name: &str) -> bool {
    is_listed(name, LOADERS)
}

/// Whether `name` matches `[A-Za-z_][A-Za-z0-9_]*`.
pub fn is_name(name: &str) -> bool {
    !name.is_empty() && leading_name(name) == name
}

fn leading_name(text: &str) -> &str {
    if text.starts_with(|c: char| c.is_ascii_digit()) {
        return "";
    }
    &text[..text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len())]
}

/// `TUTTI_PORT_API` for the server `api`.
pub fn port_variable(server: &str) -> String {
    format!("TUTTI_PORT_{}", server.to_ascii_uppercase().replace('-', "_"))
}

/// Replaces `$NAME` and `${NAME}`, with nothing if unset, and `$$` with `$`. Any other `$` stays.
/// What is put in is not expanded again, and nothing is run.
pub fn expand(text: &str, lookup: impl Fn(&str) -> Option<OsString>) -> OsString {
    let mut expanded = OsString::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('$') {
        expanded.push(before);
        rest = match reference(after) {
            Some((name, rest)) => {
                let fits = |value: &OsString| expanded.len() + value.len() <= EXPANSION_LIMIT;
                let Some(value) = Some(lookup(name).unwrap_or_default()).filter(fits) else {
                    // Left as written, so that values which double each other stay small.
                    return text.into();
                };
                expanded.push(value);
                rest
            }
            None => {
                expanded.push("$");
                after.strip_prefix('$').unwrap_or(after)
            }
        };
    }
    expanded.push(rest);
    expanded
}

/// The name that follows a `$`, and the text after it.
fn reference(text: &str) -> Option<(&str, &str)> {
    let (name, rest) = match text.strip_prefix('{') {
        Some(inner) => {
            let name = leading_name(inner);
            (name, inner[name.len()..].strip_prefix('}')?)
        }
        None => text.split_at(leading_name(text).len()),
    };
    (!name.is_empty()).then_some((name, rest))
}

/// The variables that [`expand`] would look up for `text`.
pub fn references(text: &str) -> Vec<String> {
    let names = std::cell::RefCell::new(indexmap::IndexSet::new());
    expand(text, |name| {
        names.borrow_mut().insert(name.to_owned());
        None
    });
    names.into_inner().into_iter().collect()
}
