//! Drives the built binary with real git, in a throwaway home.
#![allow(clippy::unwrap_used, reason = "a test that cannot set itself up should stop there")]

mod agents;
mod project;
mod sandbox;
pub mod support;
