//! An agent that a definition describes, and any plain command.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::LazyLock;

use anyhow::Result;
use bstr::ByteSlice;

use super::adapter::{Abilities, Adapter, Purpose, Sight};
use super::home::{self, Home};
use super::login::Login;
use super::{Context, Launch, View, input_box, instructions};
use crate::base::bytes;
use crate::config::{Access, AgentDefinition};

const PROMPT: &str = "{prompt}";

pub(super) static PRESETS: LazyLock<BTreeMap<String, AgentDefinition>> = LazyLock::new(|| {
    #[derive(serde::Deserialize)]
    struct Presets {
        agents: BTreeMap<String, AgentDefinition>,
    }
    toml::from_str::<Presets>(include_str!("presets.toml")).expect("the presets are tested").agents
});

/// A shell, or whatever follows `--`. Text typed there could run, so it gets no messages.
pub(super) struct Plain;

impl Adapter for Plain {
    fn abilities(&self) -> Abilities {
        Abilities::default()
    }

    fn prepare(&self, _: &Context, _: Purpose, launch: &mut Launch) -> Result<()> {
        if let Some(prompt) = launch.take_prompt(false) {
            launch.set("TUTTI_PROMPT", prompt);
        }
        launch.prompt_to_type = None;
        Ok(())
    }

    fn look(&self, _: &View) -> Sight {
        Sight::Unknown
    }

    fn interrupt_keys(&self) -> &[u8] {
        b"\x03"
    }
}

pub(super) struct Custom {
    pub definition: AgentDefinition,
    /// Whether it is one of the user's, and not a repository's.
    pub is_users: bool,
}

impl Adapter for Custom {
    fn abilities(&self) -> Abilities {
        Abilities {
            asks: self.definition.access.ask.is_some(),
            answers: self.definition.answer.is_some(),
            takes_messages: true,
            reports_turns: self.definition.reports_turns,
            is_built_in: false,
            attaches_files: true,
        }
    }

    fn prepare(&self, context: &Context, purpose: Purpose, launch: &mut Launch) -> Result<()> {
        let definition = &self.definition;
        if self.is_users {
            launch.pass_proxy();
        }
        let program = launch.command.remove(0);
        let given = std::mem::take(&mut launch.command)
            .into_iter()
            .map(|word| word.to_string_lossy().into_owned());
        let mut words: Vec<String> = given.collect();
        let access = &definition.access;
        let level = match context.access {
            Access::Full if purpose == Purpose::Terminal => {
                access.full.as_ref().or(access.edit.as_ref())
            }
            Access::Edit if purpose == Purpose::Terminal => access.edit.as_ref(),
            _ => None,
        };
        words.extend(level.or(access.ask.as_ref()).into_iter().flatten().cloned());
        let mut prompt = None;
        if purpose == Purpose::Answer {
            words.extend(definition.answer.iter().flatten().cloned());
        } else {
            if context.conversation.is_some() {
                words.extend(definition.resume.iter().cloned());
            }
            launch.conversation = (!definition.resume.is_empty()).then(|| "latest".into());
            if words.iter().chain(&definition.prompt).any(|word| is_prompt(word)) {
                prompt = launch.take_prompt(true);
            }
            words.extend(definition.prompt.iter().filter(|_| prompt.is_some()).cloned());
        }
        self.fill_home(context, launch, words.iter().any(|word| word.contains("{instructions}")))?;
        launch.args(definition.wrapper.iter().map(|word| expand(context, word)));
        launch.args([program]);
        launch.args(words.iter().filter_map(|word| match is_prompt(word) {
            true => prompt.as_ref().map(|prompt| word.replace(PROMPT, prompt).into()),
            false => Some(expand(context, word)),
        }));
        Ok(())
    }

    fn look(&self, view: &View) -> Sight {
        let signs = &self.definition.screen;
        if signs.ready.is_empty() && signs.question.is_empty() && signs.busy.is_empty() {
            return Sight::Unknown;
        }
        let lines = input_box::lines(view.screen);
        let lines: Vec<_> =
            lines.iter().map(|line| line.trim()).filter(|line| !line.is_empty()).collect();
        let shows = |signs: &[String]| {
            signs.iter().any(|sign| match sign.strip_suffix('$') {
                Some(end) => lines.last().is_some_and(|line| line.ends_with(end)),
                None => {
                    view.title.contains(sign)
                        || lines.iter().rev().take(12).any(|line| line.contains(sign))
                }
            })
        };
        let known = [
            (&signs.question, Sight::Question),
            (&signs.busy, Sight::Busy),
            (&signs.ready, Sight::Ready),
        ];
        let otherwise = if signs.ready.is_empty() { Sight::Unknown } else { Sight::Other };
        known.into_iter().find(|(signs, _)| shows(signs)).map_or(otherwise, |(_, sight)| sight)
    }

    fn interrupt_keys(&self) -> &[u8] {
        self.definition.interrupt.as_deref().unwrap_or("\x03").as_bytes()
    }
}

impl Custom {
    fn fill_home(
        &self,
        context: &Context,
        launch: &mut Launch,
        wants_instructions: bool,
    ) -> Result<()> {
        let (layout, home) = (&self.definition.home, Home::of(context)?);
        let own = |path| context.project.user.expand(path);
        let gather = || {
            instructions::gather(context, layout.instruction_file.as_deref().unwrap_or("AGENTS.md"))
        };
        if wants_instructions {
            context.save(instructions::FILE, gather()?)?;
        }
        for (name, path) in &layout.copy {
            let mut content = home::read_own(&own(path))?;
            if bytes::split(name.as_bytes()).1
                == layout.instruction_file.as_deref().unwrap_or("/").as_bytes()
            {
                content.extend(format!("\n\n{}", gather()?).bytes());
            } else if content.is_empty() && [".json", ".yml"].iter().any(|end| name.ends_with(end))
            {
                content.extend(b"{}");
            }
            home.protect(launch, name, &content)?;
        }
        for (name, path) in &layout.folders {
            home.mirror(launch, name, &own(path))?;
        }
        for (name, path) in &layout.login {
            launch.logins.push(Login::seed(context, name, own(path))?);
        }
        Ok(())
    }
}

/// Applies what a definition can also say of a built-in agent.
pub(super) fn grant(definition: &AgentDefinition, context: &Context, launch: &mut Launch) {
    launch.pass(&definition.pass_env);
    for (name, value) in &definition.env {
        launch.set(name, expand(context, value));
    }
    launch.readable.extend(definition.read.iter().map(|path| context.project.user.expand(path)));
}

/// Only a whole argument can be the prompt, so that it never becomes part of a shell script.
fn is_prompt(word: &str) -> bool {
    let is_flag = |flag: &str| {
        flag.starts_with('-') && flag.ends_with('=') && !flag.contains(char::is_whitespace)
    };
    word.strip_suffix(PROMPT).is_some_and(|start| start.is_empty() || is_flag(start))
}

fn expand(context: &Context, word: &str) -> OsString {
    let instructions = context.settings.join(instructions::FILE);
    let word = word.as_bytes().replace("{home}", bytes::of_path(context.home));
    bytes::as_path(&word.replace("{instructions}", bytes::of_path(&instructions))).into()
}
