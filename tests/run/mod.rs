//! `gate run`, and the commands that look at a gate or its last run.

mod bad_input;
mod commands;
#[cfg(target_os = "linux")]
mod container;
mod each;
mod output;
mod processes;
mod stages;
mod terminal;
