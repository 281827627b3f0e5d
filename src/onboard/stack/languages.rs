//! Python, Rust, Go and Ruby.

use super::Stack;

pub(super) fn detect(stack: &mut Stack) {
    for folder in
        stack.projects_with(&["pyproject.toml", "requirements.txt", "uv.lock", "poetry.lock"])
    {
        python(stack, &folder);
    }
    for folder in stack.projects_with(&["Cargo.toml"]) {
        let is_workspace = stack.document(&folder, "Cargo.toml").get("workspace").is_some();
        stack.setup(&folder, "cargo fetch");
        stack.check(&folder, if is_workspace { "cargo test --workspace" } else { "cargo test" });
    }
    for folder in stack.projects_with(&["go.mod"]) {
        stack.setup(&folder, "go mod download");
        stack.check(&folder, "go test ./...");
    }
    for folder in stack.projects_with(&["Gemfile"]) {
        ruby(stack, &folder);
    }
}

fn python(stack: &mut Stack, folder: &str) {
    let project = stack.text(folder, "pyproject.toml");
    let requirements = ["requirements.txt", "requirements-dev.txt"];
    let run = if stack.has(folder, "uv.lock") || project.contains("[tool.uv") {
        stack.setup(folder, "uv sync");
        "uv run "
    } else if stack.has(folder, "poetry.lock") || project.contains("[tool.poetry") {
        stack.config.env.insert("POETRY_VIRTUALENVS_IN_PROJECT".into(), "true".into());
        stack.setup(folder, "poetry install");
        "poetry run "
    } else {
        let mut what: String = requirements
            .iter()
            .filter(|file| stack.has(folder, file))
            .map(|file| format!(" -r {file}"))
            .collect();
        if what.is_empty() && project.contains("[project]") {
            what.push_str(" -e .");
        }
        if what.is_empty() {
            // This pyproject.toml only holds some tool's settings.
            return;
        }
        stack.setup(folder, &format!("python3 -m venv .venv && .venv/bin/pip install{what}"));
        ".venv/bin/"
    };
    let is_django = stack.has(folder, "manage.py");
    let module_with = |call: &str| {
        let files = ["main.py", "app.py", "app/main.py", "app/__init__.py", "src/main.py"];
        let file = files.into_iter().find(|file| stack.text(folder, file).contains(call))?;
        Some(file.trim_end_matches(".py").trim_end_matches("/__init__").replace('/', "."))
    };
    let server = is_django.then(|| "python manage.py runserver $PORT".to_owned());
    let server = server.or_else(|| {
        Some(format!("uvicorn {}:app --reload --port $PORT", module_with("FastAPI(")?))
    });
    if let Some(server) =
        server.or_else(|| Some(format!("flask --app {} run --port $PORT", module_with("Flask(")?)))
    {
        stack.serve(folder, "api", format!("{run}{server}"));
    }
    let dependencies = requirements.map(|file| stack.text(folder, file)).concat() + &project;
    if dependencies.contains("pytest") || stack.has(folder, "pytest.ini") {
        stack.check(folder, &format!("{run}pytest"));
    } else if is_django {
        stack.check(folder, &format!("{run}python manage.py test"));
    }
}

fn ruby(stack: &mut Stack, folder: &str) {
    let is_rails = stack.has(folder, "bin/rails");
    stack.setup(folder, "bundle install");
    if is_rails {
        stack.serve(folder, "web", "bin/rails server --port $PORT".into());
    } else if stack.has(folder, "config.ru") {
        stack.serve(folder, "web", "bundle exec rackup --port $PORT".into());
    }
    if stack.text(folder, "Gemfile").contains("rspec") {
        stack.check(folder, "bundle exec rspec");
    } else if is_rails {
        stack.check(folder, "bin/rails test");
    } else if stack.has(folder, "Rakefile") {
        stack.check(folder, "bundle exec rake");
    }
}
