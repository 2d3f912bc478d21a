//! Turning the model into text for people and programs.

pub mod formats;
pub mod github;
mod live;
pub mod progress;
pub mod summary;
pub mod terminal;
