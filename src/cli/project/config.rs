//! `git tutti config`

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use super::config_file::{Target, finish_saving, save_unread};
use super::review;
use crate::base::{files, text};
use crate::cli::console;
use crate::config::edit::{self, KeyPath};
use crate::config::{self, PROJECT_FILE, ProjectConfig, UserConfig};
use crate::repo::{Place, Project, UserFolders};
use crate::trust::Editing;
use crate::{onboard, refuse};

/// Read and change tutti.toml, or your own config
///
/// Saving tutti.toml approves what you wrote. If it held anything unapproved, you get the review.
#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
    /// Act on your own config
    #[arg(long, global = true)]
    user: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print a value, or all of them
    Get {
        /// A dotted key, such as dev.web.run
        key: Option<KeyPath>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Set a value, keeping comments and layout
    Set {
        /// A dotted key, such as dev.web.run
        key: KeyPath,
        /// Plain text, or a TOML value such as '["a", "b"]'
        #[arg(allow_hyphen_values = true)]
        value: String,
        /// Set it in your own config, for this project only
        #[arg(long)]
        here: bool,
    },
    /// Remove a key or a table
    Unset {
        /// A dotted key, such as dev.web
        key: KeyPath,
        /// Remove it from this project's section of your own config
        #[arg(long)]
        here: bool,
    },
    /// Open the file in git's editor, and check it before saving
    Edit,
    /// Have your agent draft a change to tutti.toml, and see the diff before saving
    Ask {
        /// What to change, such as "add a storybook server"
        #[arg(required = true)]
        text: Vec<String>,
        /// The agent to ask
        #[arg(long)]
        agent: Option<String>,
        /// Save the draft without asking, and without approving it
        #[arg(long)]
        write: bool,
    },
    /// Fail on an invalid file, an unknown key or a forbidden variable; for CI
    Check {
        /// Check this file instead of the main checkout's
        #[arg(conflicts_with = "user")]
        file: Option<PathBuf>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print the JSON Schema of tutti.toml
    Schema,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let target = |is_user| match is_user {
            true => UserFolders::from_environment().map(Target::User),
            false => Place::here().map(|place| Target::Project(place.project)),
        };
        match self.action {
            Action::Get { key, json } => get(&target(self.user)?, key, json),
            Action::Set { key, value, here } => {
                target(self.user || here)?.set(&placed(key, here)?, &value)
            }
            Action::Unset { key, here } => {
                let (target, key) = (target(self.user || here)?, placed(key, here)?);
                target.change(|before| edit::unset(&target.name(), before, &key))
            }
            Action::Edit => target(self.user)?.edit(),
            Action::Ask { .. } | Action::Schema if self.user => {
                refuse!("this works on {PROJECT_FILE} only"; "change your own config with `git tutti config edit --user`")
            }
            Action::Ask { text, agent, write } => {
                ask(&Place::here()?.project, &text.join(" "), agent.as_deref(), write)
            }
            Action::Check { file: Some(file), json } => {
                let bytes = files::read_regular(&file, config::SIZE_LIMIT)
                    .with_context(|| format!("cannot read {}", text::path(&file)))?;
                report(&text::path(file), problems_in(&bytes), json)
            }
            Action::Check { file: None, json } => check(&target(self.user)?, json),
            Action::Schema => console::print_json(&ProjectConfig::schema()),
        }
    }
}

fn placed(key: KeyPath, here: bool) -> Result<KeyPath> {
    if !here {
        return Ok(key);
    }
    let root = Place::here()?.project.root;
    let root = root.to_str().context("TOML cannot name this project, whose path is not UTF-8")?;
    Ok(KeyPath([vec!["projects".to_owned(), root.to_owned()], key.0].concat()))
}

fn get(target: &Target, key: Option<KeyPath>, json: bool) -> Result<()> {
    let key = key.unwrap_or(KeyPath(Vec::new()));
    let document = match target {
        Target::Project(project) => config::document(
            PROJECT_FILE,
            &config::read(&project.root, PROJECT_FILE)?.unwrap_or_default(),
        )?,
        Target::User(user) if key.0.first().is_some_and(|first| first == "projects") => {
            config::document(&target.name(), &UserConfig::read(user)?.unwrap_or_default())?
        }
        Target::User(user) => {
            let root = Place::here().ok().map(|place| place.project.root);
            serde_json::to_value(UserConfig::load_for(user, root.as_deref())?)?
        }
    };
    let Some(value) = key.find(&document) else {
        refuse!("{key} is not set in {}", target.name(); "set it with `git tutti config set`");
    };
    if json {
        return console::print_json(value);
    }
    let mut lines = Vec::new();
    flatten(&mut KeyPath(Vec::new()), value, &mut lines);
    lines.iter().try_for_each(|line| console::print(text::harmless(line)))
}

/// A string is printed bare, and a table as one `key = value` line for each value in it.
fn flatten(key: &mut KeyPath, value: &Value, lines: &mut Vec<String>) {
    match value {
        Value::Null => {}
        Value::Object(table) => {
            for (name, value) in table {
                key.0.push(name.clone());
                flatten(key, value, lines);
                key.0.pop();
            }
        }
        Value::String(text) if key.0.is_empty() => lines.push(text.clone()),
        _ if key.0.is_empty() => lines.push(value.to_string()),
        _ => lines.push(format!("{key} = {value}")),
    }
}

fn check(target: &Target, json: bool) -> Result<()> {
    let problems = match target {
        Target::User(user) => target
            .validate(&UserConfig::read(user)?.unwrap_or_default())
            .err()
            .iter()
            .map(ToString::to_string)
            .collect(),
        Target::Project(project) => match config::read(&project.root, PROJECT_FILE) {
            Ok(None) if !json => {
                return console::print(format!("There is no {PROJECT_FILE} to check"));
            }
            Ok(bytes) => problems_in(&bytes.unwrap_or_default()),
            Err(invalid) => vec![invalid.to_string()],
        },
    };
    report(&target.name(), problems, json)
}

fn problems_in(bytes: &[u8]) -> Vec<String> {
    match ProjectConfig::parse(bytes) {
        Ok(parsed) => parsed.ignored.iter().map(ToString::to_string).collect(),
        Err(invalid) => vec![invalid.to_string()],
    }
}

fn report(name: &str, problems: Vec<String>, json: bool) -> Result<()> {
    if json {
        console::print_json(&json!({ "ok": problems.is_empty(), "problems": problems }))?;
    } else if problems.is_empty() {
        console::print(format!("{name} is valid"))?;
    } else {
        console::print(problems.join("\n"))?;
    }
    if !problems.is_empty() {
        bail!("{name} has {}", text::count(problems.len(), "problem"));
    }
    Ok(())
}

fn ask(project: &Project, wish: &str, agent: Option<&str>, write: bool) -> Result<()> {
    let editing = Editing::begin(project)?;
    let before = editing.text().unwrap_or_default();
    let after = onboard::draft_change(project, before, wish, agent, &console::notice)?;
    if after == before {
        return console::print(format!("The draft leaves {PROJECT_FILE} unchanged"));
    }
    review::show_change(before, &after)?;
    problems_in(&after).iter().for_each(|problem| console::notice(problem));
    if write {
        return save_unread(editing, &after);
    }
    if console::confirm("Save this?")? {
        return finish_saving(project, editing.save(&after)?);
    }
    console::notice(
        "nothing was saved; say yes in a terminal, or add --write to save a draft unapproved",
    );
    Ok(())
}
