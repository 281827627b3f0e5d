//! What the scripted model does next, worked out from the conversation alone.

use serde_json::Value;

/// One thing that the agent told the model.
pub enum Heard {
    Text(String),
    ToolResult,
}

impl Heard {
    pub fn into_text(self) -> Option<String> {
        match self {
            Self::Text(text) => Some(text),
            Self::ToolResult => None,
        }
    }
}

pub enum Move {
    Write { path: String, text: String },
    Run(String),
    Tool { name: String, input: Value },
    Say(String),
}

pub struct Script {
    pub next: Move,
    pub holds: bool,
    pub fails: bool,
}

impl Script {
    /// Titles, summaries and other requests that agents make on their own.
    pub fn side_call() -> Self {
        let answer = r#"{"title":"scripted","next_speaker":"user","reasoning":"scripted"}"#;
        Self { next: Move::Say(answer.into()), holds: false, fails: false }
    }

    pub fn read(conversation: &[Heard]) -> Self {
        let mut results = 0;
        let mut script = Vec::new();
        for heard in conversation.iter().rev() {
            match heard {
                Heard::ToolResult => results += 1,
                Heard::Text(text) => script = directions(text),
            }
            if !script.is_empty() {
                break;
            }
        }
        let given = |wanted| script.iter().find(|(verb, _)| *verb == wanted).map(|(_, rest)| *rest);
        match script.iter().filter_map(|(verb, rest)| tool_call(verb, rest)).nth(results) {
            Some(next) => Self { next, holds: false, fails: false },
            None => Self {
                next: Move::Say(given("say").unwrap_or("all done").into()),
                holds: given("hold").is_some(),
                fails: given("fail").is_some(),
            },
        }
    }
}

fn directions(text: &str) -> Vec<(&str, &str)> {
    let inside = text.split("{{").skip(1).filter_map(|rest| Some(rest.rsplit_once("}}")?.0));
    inside
        .map(|direction| direction.split_once(' ').unwrap_or((direction, "")))
        .filter(|(verb, _)| ["write", "run", "tool", "hold", "fail", "say"].contains(verb))
        .collect()
}

fn tool_call(verb: &str, rest: &str) -> Option<Move> {
    let (first, more) = rest.split_once(' ').unwrap_or((rest, ""));
    match verb {
        "write" => Some(Move::Write { path: first.into(), text: format!("{more}\n") }),
        "run" => Some(Move::Run(rest.into())),
        "tool" => {
            Some(Move::Tool { name: first.into(), input: serde_json::from_str(more).unwrap() })
        }
        _ => None,
    }
}
