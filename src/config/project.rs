//! What a `tutti.toml` can say. The comments here become the JSON Schema's descriptions.

use std::fmt;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::de::{self, Deserializer};
use serde::{Deserialize, Serialize};

/// How git tutti sets up, runs, checks and tears down a session of this repository.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(title = "tutti.toml", deny_unknown_fields)]
pub struct ProjectConfig {
    pub setup: Setup,
    /// Dev servers by name. Each gets a port of its own in every session.
    pub dev: IndexMap<String, DevServer>,
    pub check: Check,
    pub teardown: Teardown,
    /// Variables for setup, dev servers, check and teardown. `${NAME}` in a value is expanded.
    pub env: IndexMap<String, String>,
    pub agent: AgentChoice,
    /// Custom agents by name.
    pub agents: IndexMap<String, CustomAgent>,
}

/// Done once, when a session starts: copy, link, then run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, expecting = "a [setup] table")]
#[schemars(deny_unknown_fields)]
pub struct Setup {
    /// A shell command, or a list of them.
    #[serde(deserialize_with = "one_or_many")]
    #[schemars(with = "OneOrMany")]
    pub run: Vec<String>,
    /// Globs of files and folders to copy from your checkout.
    #[serde(deserialize_with = "one_or_many")]
    #[schemars(with = "OneOrMany")]
    pub copy: Vec<String>,
    /// Globs of files and folders to link to in your checkout.
    #[serde(deserialize_with = "one_or_many")]
    #[schemars(with = "OneOrMany")]
    pub link: Vec<String>,
    /// Further files, folders or globs that the approval covers.
    #[serde(deserialize_with = "one_or_many")]
    #[schemars(with = "OneOrMany")]
    pub inputs: Vec<String>,
    /// Dev servers that must be up before `run`, such as a database.
    #[serde(deserialize_with = "one_or_many")]
    #[schemars(with = "OneOrMany")]
    pub after: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, expecting = "a [dev.NAME] table")]
#[schemars(deny_unknown_fields, extend("required" = ["run"]))]
pub struct DevServer {
    /// A shell command, or a list of them. It should listen on `$PORT`.
    #[serde(deserialize_with = "one_or_many")]
    #[schemars(with = "OneOrMany")]
    pub run: Vec<String>,
    /// The folder to run in, relative to the top of the repository.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dir: Option<String>,
    /// Variables for this server alone.
    pub env: IndexMap<String, String>,
    #[serde(rename = "in")]
    pub place: RunIn,
    /// Dev servers to start first.
    #[serde(deserialize_with = "one_or_many")]
    #[schemars(with = "OneOrMany")]
    pub after: Vec<String>,
    /// The port to use while it is free.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub port: Option<u16>,
}

impl DevServer {
    /// A server that runs one command in `folder`, which is empty for the top.
    pub fn running(command: impl Into<String>, folder: &str) -> Self {
        let dir = (!folder.is_empty()).then(|| folder.to_owned());
        Self { run: vec![command.into()], dir, ..Self::default() }
    }
}

/// Where a command runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RunIn {
    /// In the session's worktree, in the sandbox.
    #[default]
    Session,
    /// In your checkout, with your full rights.
    Checkout,
}

/// What `git tutti check` runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, expecting = "a [check] table")]
#[schemars(deny_unknown_fields)]
pub struct Check {
    /// A shell command, or a list of them.
    #[serde(deserialize_with = "one_or_many")]
    #[schemars(with = "OneOrMany")]
    pub run: Vec<String>,
}

/// Done when a session is archived.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, expecting = "a [teardown] table")]
#[schemars(deny_unknown_fields)]
pub struct Teardown {
    /// A shell command, or a list of them.
    #[serde(deserialize_with = "one_or_many")]
    #[schemars(with = "OneOrMany")]
    pub run: Vec<String>,
    #[serde(rename = "in")]
    pub place: RunIn,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, expecting = "an [agent] table")]
#[schemars(deny_unknown_fields)]
pub struct AgentChoice {
    /// `claude`, `claude_code` or `codex`. Any other name is ignored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<String>,
    pub env: AgentVariables,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, expecting = "an [agent.env] table")]
#[schemars(deny_unknown_fields)]
pub struct AgentVariables {
    /// Variables that the agent gets: from `[env]` if set there, else from your environment.
    pub allow: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, expecting = "an [agents.NAME] table")]
#[schemars(deny_unknown_fields, extend("required" = ["command"]))]
pub struct CustomAgent {
    /// The program and its arguments.
    pub command: Vec<String>,
}

#[derive(JsonSchema)]
#[schemars(untagged, inline)]
#[expect(dead_code, reason = "it only describes `one_or_many` in the schema")]
enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    struct Visitor;

    impl<'de> de::Visitor<'de> for Visitor {
        type Value = Vec<String>;

        fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
            out.write_str("a string or a list of strings")
        }

        fn visit_str<E: de::Error>(self, one: &str) -> Result<Self::Value, E> {
            Ok(if one.trim().is_empty() { Vec::new() } else { vec![one.to_owned()] })
        }

        fn visit_seq<A: de::SeqAccess<'de>>(self, many: A) -> Result<Self::Value, A::Error> {
            Vec::deserialize(de::value::SeqAccessDeserializer::new(many))
        }
    }

    deserializer.deserialize_any(Visitor)
}

impl ProjectConfig {
    /// Adds a server under a valid name like `name` that no other has, and gives that name.
    pub fn add_server(&mut self, name: &str, server: DevServer) -> String {
        let words =
            name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let mut stem = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
        stem.truncate(40);
        if stem.is_empty() {
            stem.push_str("server");
        }
        let mut name = stem.clone();
        let mut number = self.dev.len();
        while self.dev.contains_key(&name) {
            number += 1;
            name = format!("{stem}-{number}");
        }
        self.dev.insert(name.clone(), server);
        name
    }

    /// The JSON Schema of `tutti.toml`, for editors.
    pub fn schema() -> serde_json::Value {
        let settings = schemars::generate::SchemaSettings::draft07();
        settings.into_generator().into_root_schema_for::<Self>().to_value()
    }
}
