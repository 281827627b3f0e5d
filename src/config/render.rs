//! Writing a config as a commented `tutti.toml` that people will want to edit.

use indexmap::IndexMap;
use toml_edit::{Array, InlineTable, Key, Value};

use super::{DevServer, ProjectConfig, RunIn};
use crate::base::text;

const LINE_WIDTH: usize = 100;
const IN_CHECKOUT: &str = "in = \"checkout\" # runs in your checkout, with your full rights\n";

impl ProjectConfig {
    /// `tips` become comments at the top.
    pub fn render(&self, tips: &[String]) -> String {
        let mut out =
            "# How git tutti prepares each session. Nothing here runs until you approve it.\n"
                .to_owned();
        out.extend(tips.iter().map(|tip| format!("# {}\n", text::visible(tip))));
        let mut section = |comment: &str, name: &str, body: String, example: &str| {
            let comment = if comment.is_empty() { String::new() } else { format!("# {comment}\n") };
            if !body.is_empty() {
                out += &format!("\n{comment}[{name}]\n{body}");
            } else if !example.is_empty() {
                out += &format!("\n{comment}# [{name}]\n# {example}\n");
            }
        };
        let setup = &self.setup;
        let lists = [
            ("copy", &setup.copy),
            ("link", &setup.link),
            ("inputs", &setup.inputs),
            ("after", &setup.after),
        ];
        let body = lists.map(|(key, items)| list(key, items)).concat() + &commands(&setup.run);
        section(
            "Once for each new session, with your full rights: copy, link, then run.",
            "setup",
            body,
            "run = \"./scripts/setup.sh\"",
        );
        let mut comment = "Each session gives each server its own $PORT. The others find it in $TUTTI_PORT_<NAME>.";
        if self.dev.is_empty() {
            section(comment, "dev.web", String::new(), "run = \"python3 -m http.server $PORT\"");
        }
        for (name, server) in &self.dev {
            section(
                std::mem::take(&mut comment),
                &format!("dev.{}", Key::new(name)),
                dev_server(server),
                "",
            );
        }
        section(
            "What `git tutti check` runs, in the sandbox.",
            "check",
            commands(&self.check.run),
            "run = \"make test\"",
        );
        let place = if self.teardown.place == RunIn::Checkout { IN_CHECKOUT } else { "" };
        section(
            "When a session is archived.",
            "teardown",
            commands(&self.teardown.run) + place,
            "",
        );
        section("Variables for the commands above.", "env", variables(&self.env), "");
        section(
            "",
            "agent",
            self.agent.default.iter().map(|name| pair("default", name)).collect(),
            "",
        );
        section(
            "Variables that the agent gets too.",
            "agent.env",
            list("allow", &self.agent.env.allow),
            "",
        );
        for (name, agent) in &self.agents {
            section("", &format!("agents.{}", Key::new(name)), list("command", &agent.command), "");
        }
        out
    }
}

fn dev_server(server: &DevServer) -> String {
    let mut body = commands(&server.run);
    body.extend(server.dir.iter().map(|folder| pair("dir", folder)));
    body.extend(server.port.map(|port| pair("port", i64::from(port))));
    body += &list("after", &server.after);
    if !server.env.is_empty() {
        body += &pair("env", InlineTable::from_iter(&server.env));
    }
    body + if server.place == RunIn::Checkout { IN_CHECKOUT } else { "" }
}

fn pair(key: &str, value: impl Into<Value>) -> String {
    format!("{} = {}\n", Key::new(key), value.into())
}

fn variables(env: &IndexMap<String, String>) -> String {
    env.iter().map(|(name, value)| pair(name, value)).collect()
}

fn commands(commands: &[String]) -> String {
    match commands {
        [one] => pair("run", one),
        many => list("run", many),
    }
}

fn list(key: &str, items: &[String]) -> String {
    if items.is_empty() {
        return String::new();
    }
    let on_one_line = pair(key, Array::from_iter(items));
    if on_one_line.len() <= LINE_WIDTH {
        return on_one_line;
    }
    let items: String = items.iter().map(|item| format!("    {},\n", Value::from(item))).collect();
    format!("{key} = [\n{items}]\n")
}
