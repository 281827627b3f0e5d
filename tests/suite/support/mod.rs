//! What the tests share.

pub mod agents;
pub mod github;
pub mod model_server;
mod network;
mod sessions;
mod tmux;
pub mod tools;
mod user;
mod world;

pub use network::{in_private_network, rerun_through};
pub use tmux::Tmux;
pub use tools::{newest, tool};
pub use user::as_ordinary_user;
pub use world::{BINARY, Outcome, Run, World, eventually, is_long, our_part, patience};
