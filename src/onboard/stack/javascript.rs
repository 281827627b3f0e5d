//! npm, pnpm, yarn and bun, and their workspaces.

use serde_json::Value;

use super::{MAX_PARTS, Stack, join};

const MANIFEST: &str = "package.json";
const LOCK_FILES: [(&str, &str); 5] = [
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
    ("package-lock.json", "npm"),
];
/// These do not read `$PORT`.
const NEEDS_PORT_FLAG: [&str; 9] = [
    "vite",
    "astro",
    "ng",
    "webpack",
    "webpack-dev-server",
    "storybook",
    "docusaurus",
    "vitepress",
    "wrangler",
];
/// A `dev` script that starts one of these only rebuilds a library.
const BUILDERS: [&str; 6] = ["tsc", "tsup", "tsdown", "rollup", "unbuild", "babel"];

pub(super) fn detect(stack: &mut Stack) {
    let mut projects = stack.projects_with(&[MANIFEST]);
    if projects == [""] && members(stack, "").is_empty() {
        // A `frontend` beside the top's own package is a project too, if it locks its own versions.
        let locked = stack.folders_with(&LOCK_FILES.map(|(file, _)| file));
        projects.extend(
            locked
                .into_iter()
                .filter(|folder| !folder.is_empty() && !folder.contains('/'))
                .take(MAX_PARTS),
        );
    }
    for folder in projects {
        let package = stack.document(&folder, MANIFEST);
        let locked = LOCK_FILES
            .into_iter()
            .find(|(file, _)| stack.has(&folder, file))
            .map(|(_, manager)| manager);
        let declared = package["packageManager"].as_str().unwrap_or_default();
        let declared = ["pnpm", "yarn", "bun", "npm"]
            .into_iter()
            .find(|manager| declared.starts_with(manager));
        let implied = if stack.has(&folder, "pnpm-workspace.yaml") { "pnpm" } else { "npm" };
        let manager = declared.or(locked).unwrap_or(implied);
        let install = if (manager, locked) == ("npm", Some("npm")) { "ci" } else { "install" };
        stack.setup(&folder, &format!("{manager} {install}"));

        let mut has_servers = false;
        for member in members(stack, &folder) {
            has_servers |= server(stack, &member, manager);
        }
        if !has_servers {
            server(stack, &folder, manager);
        }
        if package["scripts"]["test"]
            .as_str()
            .is_some_and(|script| !script.contains("no test specified"))
        {
            // `bun test` would start bun's own runner.
            stack.check(
                &folder,
                &format!("{manager} {}", if manager == "bun" { "run test" } else { "test" }),
            );
        }
    }
}

fn members(stack: &Stack, folder: &str) -> Vec<String> {
    let (package, pnpm) =
        (stack.document(folder, MANIFEST), stack.document(folder, "pnpm-workspace.yaml"));
    let lists = [&package["workspaces"], &package["workspaces"]["packages"], &pnpm["packages"]];
    let globs = lists.into_iter().filter_map(Value::as_array).flatten().filter_map(Value::as_str);
    let globs: Vec<_> = globs
        .map(|glob| join(folder, glob.trim_start_matches("./").trim_end_matches('/')))
        .collect();
    let is_member = |path: &String| {
        let mode = gix::glob::wildmatch::Mode::NO_MATCH_SLASH_LITERAL;
        path != folder
            && globs
                .iter()
                .any(|glob| gix::glob::wildmatch(glob.as_str().into(), path.as_str().into(), mode))
    };
    stack.folders_with(&[MANIFEST]).into_iter().filter(is_member).collect()
}

/// Says whether the package has a server.
fn server(stack: &mut Stack, folder: &str, manager: &str) -> bool {
    let package = stack.document(folder, MANIFEST);
    let found = ["dev", "start", "serve"]
        .into_iter()
        .find_map(|name| Some((name, package["scripts"][name].as_str()?)));
    let Some((name, script)) = found else { return false };
    // Arguments reach the script's last command.
    let last: Vec<_> =
        script.rsplit(['&', ';']).next().unwrap_or_default().split_whitespace().collect();
    if last.first().is_some_and(|program| BUILDERS.contains(program))
        || last.contains(&"build")
        || stack.config.dev.len() >= MAX_PARTS
    {
        return false;
    }
    let needs_flag = last.iter().any(|word| NEEDS_PORT_FLAG.contains(word) || *word == "--port")
        || (last.contains(&"next") && last.contains(&"-p"));
    let flag = match (needs_flag, manager) {
        (false, _) => "",
        (true, "npm") => " -- --port $PORT",
        (true, _) => " --port $PORT",
    };
    stack.serve(folder, "web", format!("{manager} run {name}{flag}"));
    true
}
