//! Drives the built binary with real git, in a throwaway home.
#![allow(
    clippy::new_without_default,
    reason = "making a test's world is too much work for a default"
)]
#![allow(clippy::unwrap_used, reason = "a test that cannot set itself up should stop there")]

mod agents;
mod board;
mod checkpoints;
mod docs;
mod layers;
mod project;
mod safety;
mod sandbox;
mod sessions;
mod ship;
mod speed;
pub mod support;
