//! How each agent is launched, and how it reports its turns.
//!
//! A session keeps a [`Choice`], resolves it to an [`Agent`] at every start, and runs the
//! [`Launch`] that it describes. A [`Driver`] then follows the running agent and types for it.

mod adapter;
mod choice;
mod claude;
mod codex;
mod custom;
mod driver;
mod environment;
mod events;
mod extensions;
mod front_matter;
mod home;
mod hooks;
mod input_box;
mod instructions;
mod launch;
mod login;
mod message;
mod read_only;
mod saved_rules;

pub use choice::{Agent, Choice, choose, known_agents};
pub use driver::Driver;
pub use environment::baseline;
pub use events::{Activity, Step, TurnEvent, View};
pub use extensions::left_out;
pub use launch::{Context, Launch};
pub use login::SharedLogin;
pub use message::outside_text;
