//! gate runs a project's checks before each push. `ARCHITECTURE.md` is the map of these modules.

mod check;
mod checkout;
mod cli;
mod config;
mod content;
mod engine;
mod formats;
#[cfg(test)]
mod fuzz;
mod git;
mod hook;
mod init;
mod isolation;
mod key;
mod lease;
mod model;
mod packages;
mod plan;
mod project;
mod reach;
mod report;
mod store;
mod sys;
mod verify;
mod workspace;

pub use check::parity::api::*;
pub use cli::main;
