//! Starting the project's commands so that none can outlive the run.
//!
//! A [`Supervisor`] knows every process of one run. A [`Crew`] is the part that belongs to one task,
//! and a [`Child`] is one command with its process group.

mod child;
mod crew;
mod family;
mod pipes;
mod shell;
mod supervisor;
pub mod table;
pub mod watchdog;

use std::time::Duration;

pub use child::{Child, Exit};
pub use crew::{Captured, Crew};
pub use family::{Family, RUNS_VARIABLE};
pub use shell::Shell;
pub use supervisor::Supervisor;

/// The time between a polite signal and KILL.
pub const GRACE: Duration = Duration::from_secs(5);
