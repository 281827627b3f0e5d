//! The wire formats of the model services.

use serde_json::{Value, json};

use super::Request;
use super::script::{Heard, Move};

#[derive(Clone, Copy)]
pub enum Api {
    /// Anthropic's, also as Vertex AI serves it.
    Messages,
    /// OpenAI's, as Codex uses it.
    Responses,
    Gemini,
}

pub fn is_streamed(request: &Request) -> bool {
    request.body["stream"] == true || request.line.contains(":stream")
}

impl Api {
    pub fn of(request: &Request) -> Option<Self> {
        let path = request.line.strip_prefix("POST ")?.split(['?', ' ']).next()?;
        [
            ("/messages", Self::Messages),
            ("awPredict", Self::Messages),
            ("/responses", Self::Responses),
            ("enerateContent", Self::Gemini),
        ]
        .into_iter()
        .find_map(|(end, api)| path.ends_with(end).then_some(api))
    }

    /// Whether this is the conversation itself, and not a side call.
    pub fn is_turn(self, request: &Request) -> bool {
        let body = &request.body;
        match self {
            // Aider uses no tools, and sends no metadata either.
            Self::Messages => items(&body["tools"]).next().is_some() || body["metadata"].is_null(),
            Self::Responses => body["text"]["format"].is_null(),
            Self::Gemini => is_streamed(request),
        }
    }

    pub fn heard(self, body: &Value) -> Vec<Heard> {
        let (messages, parts) = match self {
            Self::Messages => ("messages", "content"),
            Self::Responses => ("input", "content"),
            Self::Gemini => ("contents", "parts"),
        };
        let mut heard = Vec::new();
        for message in items(&body[messages]) {
            if message["type"].as_str().is_some_and(|kind| kind.ends_with("_call_output")) {
                heard.push(Heard::ToolResult);
            } else if message["role"] == "user" {
                heard.extend(message[parts].as_str().map(|text| Heard::Text(text.into())));
                heard.extend(items(&message[parts]).filter_map(|part| {
                    let is_result =
                        part["type"] == "tool_result" || !part["functionResponse"].is_null();
                    let text = part["text"].as_str().map(|text| Heard::Text(text.into()));
                    if is_result { Some(Heard::ToolResult) } else { text }
                }));
            }
        }
        heard
    }

    /// The answer as one JSON document.
    pub fn whole(self, next: &Move) -> Value {
        let part = self.part(next);
        let usage = json!({"input_tokens": 9, "output_tokens": 3, "total_tokens": 12});
        match self {
            Self::Messages => json!({
                "id": id("msg"), "type": "message", "role": "assistant", "model": "scripted",
                "stop_reason": if matches!(next, Move::Say(_)) { "end_turn" } else { "tool_use" },
                "content": [part], "usage": usage,
            }),
            Self::Responses => json!({"id": id("resp"), "output": [part], "usage": usage}),
            Self::Gemini => json!({
                "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
                "usageMetadata": {"promptTokenCount": 9, "totalTokenCount": 12},
            }),
        }
    }

    /// The answer as a stream of events, of which the last ends it.
    pub fn events(self, next: &Move) -> Vec<Value> {
        let whole = self.whole(next);
        let with = |value: &Value, key: &str, new: Value| {
            let mut value = value.clone();
            value[key] = new;
            value
        };
        match self {
            Self::Messages => {
                let block = &whole["content"][0];
                let (empty, delta) = match next {
                    Move::Say(text) => (
                        with(block, "text", json!("")),
                        json!({"type": "text_delta", "text": text}),
                    ),
                    _ => (
                        with(block, "input", json!({})),
                        json!({"type": "input_json_delta", "partial_json": block["input"].to_string()}),
                    ),
                };
                let opening = with(&with(&whole, "content", json!([])), "stop_reason", Value::Null);
                vec![
                    json!({"type": "message_start", "message": opening}),
                    json!({"type": "content_block_start", "index": 0, "content_block": empty}),
                    json!({"type": "content_block_delta", "index": 0, "delta": delta}),
                    json!({"type": "content_block_stop", "index": 0}),
                    json!({"type": "message_delta", "usage": whole["usage"],
                        "delta": {"stop_reason": whole["stop_reason"]}}),
                    json!({"type": "message_stop"}),
                ]
            }
            Self::Responses => vec![
                json!({"type": "response.created", "response": {"id": whole["id"]}}),
                json!({"type": "response.output_item.done", "item": whole["output"][0]}),
                json!({"type": "response.completed", "response": whole}),
            ],
            Self::Gemini => vec![whole],
        }
    }

    /// The text or tool call that an answer carries.
    fn part(self, next: &Move) -> Value {
        let (name, input) = match (self, next) {
            (Self::Messages, Move::Say(text)) => return json!({"type": "text", "text": text}),
            (Self::Gemini, Move::Say(text)) => return json!({"text": text}),
            (Self::Responses, Move::Say(text)) => {
                return json!({"type": "message", "id": id("msg"), "role": "assistant",
                    "content": [{"type": "output_text", "text": text}]});
            }
            (_, Move::Tool { name, input }) => (name.as_str(), input.clone()),
            (Self::Messages, Move::Run(command)) => ("Bash", json!({"command": command})),
            (Self::Gemini, Move::Run(command)) => {
                ("run_shell_command", json!({"command": command}))
            }
            (Self::Responses, Move::Run(command)) => ("exec_command", json!({"cmd": command})),
            (Self::Messages, Move::Write { path, text }) => {
                ("Write", json!({"file_path": path, "content": text}))
            }
            (Self::Gemini, Move::Write { path, text }) => {
                ("write_file", json!({"file_path": path, "content": text}))
            }
            // Codex treats this command as an edit.
            (Self::Responses, Move::Write { path, text }) => {
                let patch = format!("*** Begin Patch\n*** Add File: {path}\n+{text}*** End Patch");
                ("exec_command", json!({"cmd": format!("apply_patch <<'END'\n{patch}\nEND")}))
            }
        };
        match self {
            Self::Messages => {
                json!({"type": "tool_use", "id": id("toolu"), "name": name, "input": input})
            }
            Self::Responses => {
                json!({"type": "function_call", "id": id("fc"), "call_id": id("call"),
                "name": name, "arguments": input.to_string()})
            }
            Self::Gemini => json!({"functionCall": {"name": name, "args": input}}),
        }
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn id(prefix: &str) -> String {
    format!("{prefix}_{}", uuid::Uuid::new_v4().simple())
}
