//! The sandbox, tried from inside with made-up secrets and marker files.

use crate::support::{World, as_ordinary_user};

#[test]
fn an_ordinary_user_reaches_the_binary_and_the_toolchain() {
    as_ordinary_user(|| {
        let world = World::new();
        assert_ne!(world.sh("id -u").ok().stdout, "0\n");
        world.tutti(&["--version"]).ok().says("git-tutti");
        world.program(env!("CARGO")).arg("--version").ok();
    });
}
