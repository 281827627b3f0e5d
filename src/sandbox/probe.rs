//! Proving that the sandbox holds before anything depends on it.

use std::process::{Command, Stdio};

use anyhow::Result;
use bstr::ByteSlice;

use super::Role;
use super::policy::{Policy, Walls};
use super::rules::Rule;
use crate::base::Problem;

/// Gets a hidden file, a read-only one and the worktree.
const SCRIPT: &str = r#"
if [ -s "$1" ] && [ -r "$1" ]; then echo "a hidden file could be read" >&2; exit 1; fi
if (echo >> "$2") 2>/dev/null; then echo "a read-only file could be written" >&2; exit 1; fi
if [ ! -w "$3" ]; then echo "the worktree cannot be written" >&2; exit 1; fi
echo held
"#;

pub fn prove(walls: &Walls) -> Result<()> {
    let hidden = tempfile::NamedTempFile::new_in(walls.private.path())?;
    let read_only = tempfile::NamedTempFile::new_in(walls.private.path())?;
    fs_err::write(&hidden, "hidden")?;
    let mut walls = Walls { role: Role::Probe, ..walls.clone() };
    walls.rules.set(read_only.path(), Rule::Read);
    let mut script = Command::new("/bin/sh");
    script.args(["-c", SCRIPT, "probe"]).args([
        hidden.path(),
        read_only.path(),
        walls.worktree.path(),
    ]);
    let policy = Policy { walls: Some(walls), in_terminal: false };
    let output = policy.wrap(script)?.stdin(Stdio::null()).output()?;
    if output.status.success() && output.stdout == b"held\n" {
        return Ok(());
    }
    let said = output.stderr.trim().to_str_lossy();
    let cause = if said.is_empty() { "its test did not run" } else { &said };
    let fix = or_go_without(fix_for(cause, &Machine::this()));
    Err(Problem::new(format!("the sandbox does not work here: {cause}")).fix(fix).into())
}

pub fn or_go_without(fix: &str) -> String {
    format!("{fix}\nOr let agents run with all your rights: `git tutti start --no-sandbox`")
}

/// The usual reasons why a machine refuses namespaces.
#[derive(Default)]
struct Machine {
    apparmor_restricts: bool,
    clone_is_off: bool,
    has_no_namespaces: bool,
    is_container: bool,
}

impl Machine {
    fn this() -> Self {
        let is = |setting: &str, value: &str| {
            std::fs::read_to_string(format!("/proc/sys/{setting}"))
                .is_ok_and(|is| is.trim() == value)
        };
        let exists = |path: &str| std::path::Path::new(path).exists();
        Self {
            apparmor_restricts: is("kernel/apparmor_restrict_unprivileged_userns", "1"),
            clone_is_off: is("kernel/unprivileged_userns_clone", "0"),
            has_no_namespaces: is("user/max_user_namespaces", "0"),
            is_container: exists("/.dockerenv") || exists("/run/.containerenv"),
        }
    }
}

fn fix_for(cause: &str, machine: &Machine) -> &'static str {
    let is_refused = ["namespace", "uid map", "Operation not permitted", "Permission denied"]
        .iter()
        .any(|sign| cause.contains(sign));
    match machine {
        _ if !is_refused => {
            "check the paths under `[sandbox]` in your config: `git tutti config edit --user`"
        }
        Machine { has_no_namespaces: true, .. } => {
            "allow user namespaces: `sudo sysctl user.max_user_namespaces=15000`"
        }
        Machine { clone_is_off: true, .. } => {
            "allow user namespaces: `sudo sysctl kernel.unprivileged_userns_clone=1`"
        }
        Machine { is_container: true, .. } => {
            "this container may not create user namespaces; start it with `--security-opt \
             seccomp=unconfined --security-opt apparmor=unconfined --security-opt \
             systempaths=unconfined`"
        }
        Machine { apparmor_restricts: true, .. } => {
            "AppArmor blocks user namespaces, as on Ubuntu 24.04; allow them for bubblewrap:\n  \
             echo 'abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }' | \
             sudo tee /etc/apparmor.d/bwrap\n  sudo apparmor_parser --replace /etc/apparmor.d/bwrap"
        }
        _ => "allow user namespaces for bubblewrap; `bwrap --ro-bind / / true` must succeed",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fix_follows_the_machine() {
        let refused = "bwrap: setting up uid map: Permission denied";
        let ubuntu = Machine { apparmor_restricts: true, ..Machine::default() };
        assert!(fix_for(refused, &ubuntu).contains("apparmor_parser"));
        let container = Machine { is_container: true, ..ubuntu };
        assert!(fix_for(refused, &container).contains("--security-opt"));
        assert!(
            fix_for("bwrap: Can't mkdir /x: Not a directory", &container).contains("[sandbox]")
        );
    }
}
