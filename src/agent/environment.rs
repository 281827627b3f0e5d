//! The variables that an agent gets. Each is granted by its exact name.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::{Context, Launch};

const BASELINE: &[&str] = &["PATH", "HOME", "USER", "LANG", "TMPDIR", "SHELL", "TERM", "COLORTERM"];

const PROXIES: &[&str] = &[
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "no_proxy",
];

const CERTIFICATES: &[&str] =
    &["NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "SSL_CERT_DIR", "SSL_CERT_FILE"];

/// What a model service in a cloud needs. An agent gets it only when it is set up for that cloud.
pub(super) struct Cloud {
    variables: &'static [&'static str],
    /// Variables that name a file.
    files: &'static [&'static str],
    /// Relative to the home folder.
    folder: &'static str,
}

pub(super) const AWS: Cloud = Cloud {
    variables: &[
        "AWS_ACCESS_KEY_ID",
        "AWS_SECRET_ACCESS_KEY",
        "AWS_SESSION_TOKEN",
        "AWS_BEARER_TOKEN_BEDROCK",
        "AWS_PROFILE",
        "AWS_REGION",
        "AWS_DEFAULT_REGION",
        "AWS_ROLE_ARN",
        "AWS_ROLE_SESSION_NAME",
        "AWS_CONTAINER_CREDENTIALS_FULL_URI",
        "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
        "AWS_CONTAINER_AUTHORIZATION_TOKEN",
    ],
    files: &[
        "AWS_CA_BUNDLE",
        "AWS_CONFIG_FILE",
        "AWS_SHARED_CREDENTIALS_FILE",
        "AWS_WEB_IDENTITY_TOKEN_FILE",
    ],
    folder: ".aws",
};

pub(super) const GOOGLE: Cloud = Cloud {
    variables: &["CLOUD_ML_REGION", "GCLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT"],
    files: &["CLOUDSDK_CONFIG", "GOOGLE_APPLICATION_CREDENTIALS"],
    folder: ".config/gcloud",
};

pub(super) const AZURE: Cloud = Cloud {
    variables: &["AZURE_CLIENT_ID", "AZURE_CLIENT_SECRET", "AZURE_TENANT_ID"],
    files: &["AZURE_CONFIG_DIR", "AZURE_FEDERATED_TOKEN_FILE"],
    folder: ".azure",
};

/// What every program in a session gets from our own environment.
pub fn baseline() -> BTreeMap<OsString, OsString> {
    ours(BASELINE).collect()
}

/// What any agent gets: the baseline, what the user grants, and the approved allowlist.
pub(super) fn common(context: &Context) -> BTreeMap<OsString, OsString> {
    let mut env = BTreeMap::new();
    for name in allowed_by_project(context) {
        let set = context.project_env.iter().find(|(set, _)| set == name);
        let value = set.map(|(_, value)| value.clone()).or_else(|| std::env::var_os(name));
        env.extend(value.map(|value| (name.into(), value)));
    }
    let granted = context.user.sandbox.env.iter().chain(&context.user.agent.env.allow);
    for (name, value) in ours(granted) {
        env.entry(name).or_insert(value);
    }
    env.extend(baseline());
    // The agent is always in a terminal, even when a script without one started it.
    if env.get(&OsString::from("TERM")).is_none_or(|name| name.is_empty() || name == "dumb") {
        env.insert("TERM".into(), "xterm-256color".into());
    }
    env
}

fn allowed_by_project<'a>(context: &Context<'a>) -> impl Iterator<Item = &'a str> {
    context
        .approved
        .into_iter()
        .flat_map(|approved| &approved.config().agent.env.allow)
        .map(String::as_str)
}

fn ours(names: impl IntoIterator<Item: AsRef<str>>) -> impl Iterator<Item = (OsString, OsString)> {
    names
        .into_iter()
        .filter_map(|name| Some((name.as_ref().into(), std::env::var_os(name.as_ref())?)))
}

/// The folder that `variable` names, or else `default` in the user's home.
pub(super) fn users_folder(context: &Context, variable: &str, default: &str) -> PathBuf {
    let chosen = std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    chosen.unwrap_or_else(|| context.project.user.home.join(default))
}

/// Of the agent's own `secrets`, those that the user has not also granted to its commands.
pub(super) fn kept_from_commands<'a>(context: &Context, secrets: &[&'a str]) -> Vec<&'a str> {
    let granted = common(context);
    secrets.iter().copied().filter(|name| !granted.contains_key(&OsString::from(name))).collect()
}

impl Launch {
    /// Passes on those of our variables that are set.
    pub(super) fn pass(&mut self, names: impl IntoIterator<Item: AsRef<str>>) {
        self.env.extend(ours(names));
    }

    /// The same for variables that name a file, which is then readable.
    pub(super) fn pass_files(&mut self, names: &[&str]) {
        for (name, path) in ours(names) {
            self.readable.extend(Path::new(&path).is_absolute().then(|| path.clone().into()));
            self.env.insert(name, path);
        }
    }

    pub(super) fn pass_proxy(&mut self) {
        self.pass(PROXIES);
        self.pass_files(CERTIFICATES);
    }

    pub(super) fn pass_cloud(&mut self, context: &Context, cloud: &Cloud) {
        self.pass(cloud.variables);
        self.pass_files(cloud.files);
        self.readable.push(context.project.user.home.join(cloud.folder));
    }
}
