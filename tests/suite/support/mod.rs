//! What the tests share.

mod world;

pub use world::{Outcome, Run, World, eventually};
