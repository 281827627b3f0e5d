//! Runs coding agents side by side, each in its own sandboxed worktree.
//!
//! `docs/architecture.md` describes the modules and the order in which they may use each other.

pub mod agent;
pub mod base;
pub mod board;
pub mod checkpoint;
pub mod cli;
pub mod config;
pub mod forge;
pub mod onboard;
pub mod repo;
pub mod review;
pub mod sandbox;
pub mod session;
pub mod ship;
pub mod store;
pub mod trust;
pub mod tui;
