//! What `git tutti init` proposes, and when it saves.

use git_tutti::config::ProjectConfig;

use crate::support::World;

/// The proposal for a project with these files.
pub fn proposal(files: &[(&str, &str)], flags: &[&str]) -> (ProjectConfig, String) {
    let world = World::new();
    files.iter().for_each(|(path, content)| world.write(path, content));
    let outcome = world.tutti(&["init"]).args(flags).ok();
    assert!(!world.repo.join("tutti.toml").exists());
    let parsed = ProjectConfig::parse(outcome.stdout.as_bytes()).unwrap();
    assert_eq!(parsed.ignored, []);
    (parsed.config, outcome.stderr)
}

#[test]
fn each_stack_gets_its_own_commands() {
    let vite = ("package.json", r#"{"scripts": {"dev": "vite", "test": "vitest run"}}"#);
    let pytest = ("pyproject.toml", "[project]\ndependencies = ['pytest']\n");
    let pip = "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt";
    for (files, commands) in [
        (
            &[vite, ("package-lock.json", "")][..],
            ["npm ci", "npm run dev -- --port $PORT", "npm test"],
        ),
        (
            &[vite, ("pnpm-lock.yaml", "")],
            ["pnpm install", "pnpm run dev --port $PORT", "pnpm test"],
        ),
        (&[vite, ("yarn.lock", "")], ["yarn install", "yarn run dev --port $PORT", "yarn test"]),
        (&[vite, ("bun.lock", "")], ["bun install", "bun run dev --port $PORT", "bun run test"]),
        (
            &[pytest, ("uv.lock", ""), ("app/main.py", "app = FastAPI()")],
            ["uv sync", "uv run uvicorn app.main:app --reload --port $PORT", "uv run pytest"],
        ),
        (&[pytest, ("poetry.lock", "")], ["poetry install", "", "poetry run pytest"]),
        (
            &[("requirements.txt", "django"), ("manage.py", "")],
            [pip, ".venv/bin/python manage.py runserver $PORT", ".venv/bin/python manage.py test"],
        ),
        (
            &[("Cargo.toml", "[workspace]"), ("a/Cargo.toml", "")],
            ["cargo fetch", "", "cargo test --workspace"],
        ),
        (
            &[("my api/go.mod", ""), ("examples/go.mod", "")],
            ["cd 'my api' && go mod download", "", "cd 'my api' && go test ./..."],
        ),
        (
            &[("Gemfile", "gem 'rspec'"), ("bin/rails", "")],
            ["bundle install", "bin/rails server --port $PORT", "bundle exec rspec"],
        ),
        (
            &[("Procfile", "release: migrate\r\nweb: puma -p 3000\r\n"), (".env.example", "")],
            ["test -e .env || cp .env.example .env", "puma -p $PORT", ""],
        ),
        (&[("package.json", "not json")], ["npm install", "", ""]),
        (&[], ["", "", ""]),
    ] {
        let (config, _) = proposal(files, &[]);
        let servers: Vec<_> = config.dev.values().flat_map(|server| server.run.clone()).collect();
        assert_eq!(
            [config.setup.run, servers, config.check.run].map(|list| list.join("\n")),
            commands
        );
    }
}

#[test]
fn a_workspace_with_compose_gets_ports_and_a_database_for_each_session() {
    let world = World::new();
    world.write("package.json", r#"{"scripts": {"dev": "turbo dev", "test": "turbo test"}}"#);
    world.write("pnpm-workspace.yaml", "packages: ['apps/*', 'packages/*']\n");
    world.write("apps/web/package.json", r#"{"scripts": {"dev": "next dev"}}"#);
    world.write("apps/admin/package.json", r#"{"scripts": {"dev": "vite"}}"#);
    world.write("packages/ui/package.json", r#"{"scripts": {"dev": "tsc --watch"}}"#);
    world.write("compose.yml", "services:\n  db:\n    image: postgres:17\n    ports: ['5432:5432']\n    environment:\n      - POSTGRES_PASSWORD=${PASSWORD:-dev}\n      - POSTGRES_DB=shop\n  mail:\n    image: axllent/mailpit\n");
    world.write(".gitignore", ".env\n");
    world.write(".env", "KEY=real-secret\n");
    insta::assert_snapshot!(world.tutti(&["init"]).ok().stdout);
}

#[test]
fn a_local_postgres_gets_a_database_for_each_session() {
    let (config, _) = proposal(
        &[(".env.example", "DATABASE_URL=\"postgresql://me@localhost:5432/shop?schema=public\"\n")],
        &[],
    );
    assert_eq!(
        config.env["DATABASE_URL"],
        "postgresql://me@localhost:5432/shop_${TUTTI_SESSION_ID}?schema=public"
    );
    assert!(
        config.setup.run[1].contains("createdb")
            && config.teardown.run[0].ends_with(" shop_${TUTTI_SESSION_ID}")
    );
    assert_eq!(config.setup.copy, [""; 0]);
}

#[test]
fn write_saves_unapproved_and_never_overwrites() {
    let world = World::new();
    world.write("Cargo.toml", "");
    world.tutti(&["init", "--write"]).ok().says("Installed the hooks");
    assert_eq!(world.trust_state(), "unapproved");
    world.tutti(&["config", "check"]).ok();
    world.write("tutti.toml", "[[agent]]\nname = 'another program'\n");
    world.tutti(&["init", "--write"]).exits(1).says("already");
    world.tutti(&["init"]).ok().says("left as it is");
    assert_eq!(world.read("tutti.toml"), "[[agent]]\nname = 'another program'\n");
}

#[test]
fn a_yes_saves_and_approves_and_access_is_asked_once() {
    let world = World::new();
    world.write("Cargo.toml", "");
    let terminal = world.terminal("git tutti init");
    assert!(terminal.wait_for("Save and approve this?").contains("cargo test"));
    terminal.keys(&["y"]);
    terminal.wait_for("Edit files");
    terminal.keys(&["e"]);
    assert_eq!(terminal.exit_code(), 0);
    assert_eq!(world.trust_state(), "approved");
    assert_eq!(world.tutti(&["config", "get", "--user", "access"]).ok().stdout, "edit\n");
    assert_eq!(world.terminal("git tutti init").exit_code(), 0);
}
