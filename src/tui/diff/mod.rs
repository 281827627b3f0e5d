//! A diff on screen. All files are one long list of rows, and only those in view are laid out.

mod document;
mod paint;
mod rows;
mod syntax;
mod view;
mod words;

pub use document::{Document, File, Marks};
pub use syntax::Chunk;
pub use view::{DiffView, Selection};
