//! Turning the model into text for people and programs.

pub mod formats;
pub mod terminal;
