//! The parts that screens are made of.

mod canvas;
mod editor;
mod list;
mod pager;
mod preview;
pub mod text;

pub use canvas::{Canvas, Pane, Spot, Target};
pub use editor::Editor;
pub use list::List;
pub use pager::Pager;
