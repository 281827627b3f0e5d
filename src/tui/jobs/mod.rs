//! What the user can have done: the question to ask first, the call into the library, and what to
//! say afterwards.

pub mod cards;
pub mod checkpoints;
pub mod sessions;
pub mod setup;
pub mod shipping;

use super::effect::Effect;
use crate::session::Delivery;

fn delivered(delivery: Delivery) -> Effect {
    Effect::say(match delivery {
        Delivery::Delivered => "Sent.",
        Delivery::Queued => "Queued. The agent gets it once it is free.",
    })
}
