//! The macOS back end. It has no mounts, so variables send tools to the session's caches and to
//! the redacted copies.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::caches::CACHES;
use super::policy::Walls;
use super::rules::{Rule, Rules};
use crate::base::{files, text};
use crate::refuse;

/// In a profile, the last rule that matches decides.
const START: &str = r#"(version 1)
(allow default)
; Nothing is written, or given a second name, unless a rule below allows it.
(deny file-write* file-link)
(allow file-write-data (regex #"^/dev/(null|zero|tty|ttys[0-9]+|ptmx|fd/[0-9]+|dtracehelper)$"))
; Other processes, and the services that would start one outside.
(deny signal process-info*)
(allow signal process-info* (target same-sandbox))
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(deny lsopen appleevent-send job-creation user-preference-write)
(deny mach-lookup (global-name "com.apple.pasteboard.1"))
; Sockets, but for name lookup, the log and databases.
(deny network-outbound (remote unix-socket))
(allow network-outbound (regex #"^/private/var/run/(mDNSResponder|syslog)$"))
(allow network-outbound (regex #"^/private/tmp/(\.s\.PGSQL\.[0-9]+|mysql\.sock)$"))
"#;

/// The variable that names another file in place of a config whose path ends like this.
const CONFIG_VARIABLES: &[(&str, &str)] = &[
    ("gitconfig", "GIT_CONFIG_GLOBAL"),
    ("npmrc", "NPM_CONFIG_USERCONFIG"),
    ("pip.conf", "PIP_CONFIG_FILE"),
];

/// Caches that macOS keeps elsewhere than Linux, or that no variable moves alone.
const MORE_CACHES: &[&str] = &["CARGO_HOME", "PIP_CACHE_DIR", "GOCACHE", "YARN_CACHE_FOLDER"];

const SIGNING_OFF: &str = "'commit.gpgsign=false' 'tag.gpgsign=false' 'credential.helper='";

/// `sandbox-exec` with every argument but the command to run, which needs the added `variables`.
pub fn command(walls: &Walls, variables: &mut Vec<(OsString, OsString)>) -> Result<Command> {
    let mut rules = walls.rules.clone();
    let caches = walls.private.path().join("caches/plain");
    files::create_private_folder(&caches)?;
    rules.set(&caches, Rule::Write);
    let mut added: Vec<(&str, PathBuf)> = vec![("GIT_CONFIG_PARAMETERS", SIGNING_OFF.into())];
    let moving = CACHES.iter().map(|cache| cache.variable).filter(|name| !name.is_empty());
    added.extend(moving.chain(MORE_CACHES.iter().copied()).map(|name| (name, caches.join(name))));
    for (path, rule) in walls.rules.iter() {
        match rule {
            Rule::Redacted(copy) if !path.starts_with("/private/etc") => {
                let name = path.to_string_lossy();
                if let Some((_, variable)) =
                    CONFIG_VARIABLES.iter().find(|(end, _)| name.ends_with(end))
                {
                    rules.set(path, Rule::Hidden);
                    rules.set(copy.path(), Rule::Read);
                    added.push((variable, copy.path().into()));
                }
            }
            Rule::ShownAs(source)
                if std::fs::read(path).ok() != Some(fs_err::read(source.path())?) =>
            {
                refuse!("{} differs from the approved file, which macOS cannot show in its place", text::path(path);
                    "copy the approved file from your checkout into the session");
            }
            _ => {}
        }
    }
    // In front, so that the caller's own values win.
    variables.splice(..0, added.into_iter().map(|(name, value)| (name.into(), value.into())));
    let mut command = Command::new("/usr/bin/sandbox-exec");
    command.arg("-p").arg(profile(&rules));
    Ok(command)
}

fn profile(rules: &Rules) -> String {
    let mut lines = vec![START.to_owned()];
    for (path, rule) in rules.iter() {
        let (top, around) = rules.around(path);
        let all = format!("(subpath {})", quoted(path));
        lines.push(match rule {
            Rule::Hidden => {
                format!("(deny file-read* file-write* file-link network-outbound {all})\n")
            }
            Rule::Write | Rule::Scratch => {
                format!("(allow file-read* file-write* file-link network-outbound {all})\n")
            }
            _ if *around == Rule::Hidden => format!("(allow file-read* network-outbound {all})\n"),
            _ => format!("(deny file-write* file-link {all})\n"),
        });
        let on_the_way = path.ancestors().skip(1).take_while(|folder| folder.starts_with(top));
        let on_the_way =
            on_the_way.map(|folder| format!(" (literal {})", quoted(folder))).collect::<String>();
        match (around, rule) {
            (Rule::Hidden, Rule::Hidden) | (Rule::Write, Rule::Write) => {}
            (Rule::Hidden, _) => lines.push(format!("(allow file-read-metadata{on_the_way})\n")),
            // Moving a folder aside would take the path out from under its rule.
            (Rule::Write, _) => lines.push(format!("(deny file-write-unlink{on_the_way})\n")),
            _ => {}
        }
    }
    lines.concat()
}

fn quoted(path: &Path) -> String {
    format!("\"{}\"", path.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_profile_of_a_session() {
        let mut rules = Rules::default();
        for (path, rule) in [
            ("/Users/ada/.cache", Rule::Cache),
            ("/Users/ada/.ssh", Rule::Hidden),
            ("/Users/ada/data", Rule::Hidden),
            ("/Users/ada/data/fix", Rule::Write),
            ("/Users/ada/data/fix/.git", Rule::Protected),
            ("/Users/ada/data/run/agent", Rule::Read),
            ("/Users/ada/a \"b\\", Rule::Read),
            ("/Users/ada/a \"b\\/.git/tutti", Rule::Hidden),
            ("/Users/ada/a \"b\\/.git/tutti/fix.git", Rule::Write),
            ("/Users/ada/a \"b\\/.git/tutti/fix.git/objects/info/alternates", Rule::Protected),
        ] {
            rules.set(Path::new(path), rule);
        }
        insta::assert_snapshot!(profile(&rules));
    }
}
