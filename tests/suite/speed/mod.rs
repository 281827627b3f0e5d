//! The shortcuts that make things quick must not change any result. Timings are in `benches/`.

mod spare;
mod subprocesses;
#[cfg(target_os = "linux")]
mod watched;

use crate::support::World;

/// Commits `count` files under `bulk/`, since shortcuts are taken only in large projects.
fn enlarge(world: &World, count: usize) {
    for number in 0..count {
        world.write(format!("bulk/{}/{number}", number % 20), "bulk\n");
    }
    world.git(&["add", "--all"]);
    world.git(&["commit", "--quiet", "--message", "Add bulk"]);
}
