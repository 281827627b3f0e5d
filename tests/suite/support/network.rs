//! Running a test where only loopback exists, so that no real program can reach a real service.

use std::process::Command;

use super::{tool, tools};

const MARKER: &str = "TUTTI_TEST_PRIVATE_NETWORK";

/// Runs `test` in a network namespace of its own. Call it first thing, on the test's own thread.
pub fn in_private_network(test: impl FnOnce()) {
    let mut enter = Command::new(tool("unshare"));
    let is_root = rustix::process::geteuid().is_root();
    if !is_root {
        enter.args(["--map-current-user", "--keep-caps"]);
    }
    enter.args(["--net", "--", "sh", "-ec", r#""$0" link set lo up; exec "$@""#]).arg(tool("ip"));
    if !is_root {
        // Bubblewrap refuses an ordinary user who has capabilities.
        enter.arg(tool("setpriv")).args(["--ambient-caps=-all", "--inh-caps=-all"]);
    }
    rerun_through(MARKER, enter, test);
}

pub(super) fn is_private() -> bool {
    std::env::var_os(MARKER).is_some()
}

/// Runs the current test again as the last arguments of `wrapper`, and calls `test` only in that
/// second process, which it knows by the variable `marker`. Such calls can be nested.
pub fn rerun_through(marker: &str, mut wrapper: Command, test: impl FnOnce()) {
    if std::env::var_os(marker).is_some() {
        return test();
    }
    let name = std::thread::current().name().unwrap().to_owned();
    let output = wrapper
        .arg(std::env::current_exe().unwrap())
        .args(["--exact", &name, "--nocapture"])
        .env(marker, "1")
        .env("TUTTI_TEST_TOOLS", tools::folder())
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && said.contains("ok. 1 passed"), "{said}");
}
