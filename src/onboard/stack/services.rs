//! `.env` files, Procfiles, and a database for each session.

use serde_json::Value;

use super::{MAX_PARTS, Stack, join, quote};
use crate::config::{DevServer, RunIn, variables};

const EXAMPLES: [&str; 4] = [".env.example", ".env.sample", ".env.template", ".env.dist"];
const COMPOSE_FILES: [&str; 4] =
    ["compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml"];

/// An example holds no secrets, so it is copied. Real files are only mentioned.
pub(super) fn env_files(stack: &mut Stack) {
    let with_example = stack.folders_with(&EXAMPLES);
    for folder in with_example.iter().take(MAX_PARTS) {
        if let Some(example) = EXAMPLES.into_iter().find(|example| stack.has(folder, example)) {
            let (example, real) = (quote(&join(folder, example)), quote(&join(folder, ".env")));
            stack.setup("", &format!("test -e {real} || cp {example} {real}"));
        }
    }
    let is_secret = |name: &&str| !stack.has("", name) && stack.root.join(name).is_file();
    let secrets: Vec<_> = [".env", ".env.local"].into_iter().filter(is_secret).collect();
    if !secrets.is_empty() && !with_example.contains("") {
        stack.tips.push(format!("To give sessions your real secrets, add copy = {secrets:?} to [setup]. The agent can then read them."));
    }
}

/// A Procfile says what the project runs better than any guess.
pub(super) fn procfile(stack: &mut Stack) {
    let Some(name) = ["Procfile.dev", "Procfile"].into_iter().find(|name| stack.has("", name))
    else {
        return;
    };
    let text = stack.text("", name);
    let processes = text
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'))
        .filter_map(|line| line.split_once(':'));
    let processes: Vec<_> = processes
        .filter(|(name, command)| *name != "release" && !command.trim().is_empty())
        .collect();
    if !processes.is_empty() {
        stack.config.dev.clear();
    }
    for (name, command) in processes.into_iter().take(MAX_PARTS) {
        stack.serve("", name, with_own_port(command.trim()));
    }
}

/// Replaces a fixed `-p 3000` or `--port 3000`.
fn with_own_port(command: &str) -> String {
    let mut previous = "";
    let words = command.split(' ').map(|word| {
        let is_port = ["-p", "--port"].contains(&std::mem::replace(&mut previous, word))
            && word.parse::<u16>().is_ok();
        if is_port { "$PORT" } else { word }
    });
    words.collect::<Vec<_>>().join(" ")
}

pub(super) fn databases(stack: &mut Stack) {
    compose(stack);
    if !stack.config.env.contains_key("DATABASE_URL") {
        shared_postgres(stack);
    }
}

/// `compose run` leaves out the service's fixed ports, so every session can have its own.
fn compose(stack: &mut Stack) {
    let Some(file) = COMPOSE_FILES.into_iter().find(|file| stack.has("", file)) else { return };
    let compose = format!("docker compose -f {file} -p $TUTTI_SESSION_ID");
    let users: Vec<_> = stack.config.dev.keys().cloned().collect();
    let document = stack.document("", file);
    for (service, settings) in
        document["services"].as_object().into_iter().flatten().take(MAX_PARTS)
    {
        let Some(Database { port, variable, login, path }) =
            Database::of(settings).filter(|_| !service.starts_with('-'))
        else {
            stack.tips.push(format!("The service {service} in {file} is not started: add it as [dev.NAME] if sessions need it."));
            continue;
        };
        let command = format!("{compose} run --rm -p 127.0.0.1:$PORT:{port} {}", quote(service));
        let name = stack.config.add_server(
            service,
            DevServer { place: RunIn::Checkout, ..DevServer::running(command, "") },
        );
        share(
            stack,
            variable,
            format!("{login}127.0.0.1:${{{}}}{path}", variables::port_variable(&name)),
        );
        users.iter().for_each(|user| stack.config.dev[user].after.push(name.clone()));
        stack.config.teardown.run = vec![format!("{compose} down --volumes")];
        stack.config.teardown.place = RunIn::Checkout;
    }
}

/// Sets a variable for the commands and the agent, unless something else has.
fn share(stack: &mut Stack, name: &str, value: String) {
    if !stack.config.env.contains_key(name) {
        stack.config.env.insert(name.into(), value);
        stack.config.agent.env.allow.push(name.into());
    }
}

/// A service's port, and its URL before and after the address.
struct Database {
    port: u16,
    variable: &'static str,
    login: String,
    path: String,
}

impl Database {
    fn of(service: &Value) -> Option<Self> {
        let image = service["image"].as_str()?.rsplit('/').next()?.split([':', '@']).next()?;
        let get = |names: &[&str], default: &str| {
            names.iter().find_map(|name| setting(service, name)).unwrap_or(default.into())
        };
        let (port, variable, login, path) = match image {
            "postgres" | "postgresql" | "postgis" | "pgvector" | "timescaledb" => {
                let user = get(&["POSTGRES_USER"], "postgres");
                let login = format!("postgres://{user}:{}@", get(&["POSTGRES_PASSWORD"], ""));
                (5432, "DATABASE_URL", login, format!("/{}", get(&["POSTGRES_DB"], &user)))
            }
            "mysql" | "mariadb" => {
                let password = get(
                    &[
                        "MYSQL_PASSWORD",
                        "MARIADB_PASSWORD",
                        "MYSQL_ROOT_PASSWORD",
                        "MARIADB_ROOT_PASSWORD",
                    ],
                    "",
                );
                let login =
                    format!("mysql://{}:{password}@", get(&["MYSQL_USER", "MARIADB_USER"], "root"));
                (
                    3306,
                    "DATABASE_URL",
                    login,
                    format!("/{}", get(&["MYSQL_DATABASE", "MARIADB_DATABASE"], "")),
                )
            }
            "redis" | "valkey" => (6379, "REDIS_URL", "redis://".into(), String::new()),
            "mongo" => (27017, "MONGODB_URI", "mongodb://".into(), String::new()),
            _ => return None,
        };
        Some(Self { port, variable, login, path })
    }
}

/// A variable of a Compose service. Of `${NAME:-default}` it takes the default.
fn setting(service: &Value, name: &str) -> Option<String> {
    let value = match &service["environment"] {
        Value::Array(pairs) => pairs
            .iter()
            .find_map(|pair| pair.as_str()?.strip_prefix(name)?.strip_prefix('='))?
            .to_owned(),
        table => table
            .get(name)
            .filter(|value| !value.is_null())
            .map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned))?,
    };
    let default = value.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')?.split_once('-'));
    Some(default.map_or(value.as_str(), |(_, default)| default).replace('\0', ""))
}

/// A database of its own on the local server that the example `.env` names.
fn shared_postgres(stack: &mut Stack) {
    let example = EXAMPLES.map(|name| stack.text("", name)).join("\n");
    let url = example
        .lines()
        .find_map(|line| line.trim_start_matches("export ").strip_prefix("DATABASE_URL="));
    let url = url
        .and_then(|url| url.split_whitespace().next())
        .unwrap_or_default()
        .trim_matches(['"', '\'']);
    let (address, query) = url.split_at(url.find('?').unwrap_or(url.len()));
    let Some((server, name)) = address.rsplit_once('/') else { return };
    let Some((scheme, host)) =
        server.split_once("://").filter(|(scheme, _)| !scheme.starts_with("sqlite"))
    else {
        return;
    };
    let is_local = ["", "localhost", "127.0.0.1"].contains(
        &host.rsplit('@').next().and_then(|host| host.split(':').next()).unwrap_or_default(),
    );
    if !scheme.starts_with("postgres") || !is_local || !variables::is_name(name) {
        stack.tips.push("Sessions share the DATABASE_URL of .env. For one each, set it under [env] with ${TUTTI_SESSION_ID} in its name.".into());
        return;
    }
    let own = format!("{name}_${{TUTTI_SESSION_ID}}");
    let admin = quote(&format!("postgres://{host}/postgres"));
    share(stack, "DATABASE_URL", format!("{server}/{own}{query}"));
    let exists = format!("psql {}{own} -c '' 2>/dev/null", quote(&format!("postgres://{host}/")));
    stack.setup("", &format!("{exists} || createdb --maintenance-db {admin} {own}"));
    stack.config.teardown.run.push(format!("dropdb --if-exists --maintenance-db {admin} {own}"));
}
