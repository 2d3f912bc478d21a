//! The built-in checks, behind one trait.

pub mod boot;
pub mod changes;
pub mod coverage;
pub mod dco;
pub mod guards;
pub mod install_fresh;
pub mod parity;
mod server;
pub mod smoke;
pub mod workflows;

use std::path::Path;
use std::time::SystemTime;

use crate::config::Stage;
use crate::config::checks::Builtin;
use crate::model::{Outcome, Result};
use crate::project::Project;
use crate::store::Log;
use crate::sys::process::{Crew, Shell};

pub trait Check {
    /// Runs on a thread of its own. What is wrong with the project belongs in the outcome's findings.
    /// An error means that the check could not be made, and fails the task too.
    fn run(&self, task: &Task<'_>) -> Result<Outcome>;

    /// Finds bad input outside `gate.toml` before anything runs. `dir` is relative to the root.
    fn validate(&self, _project: &Project, _dir: &Path) -> Result<()> {
        Ok(())
    }
}

/// What a check may use.
pub struct Task<'a> {
    pub project: &'a Project,
    pub stage: &'a Stage,
    /// The task's directory, relative to the root.
    pub dir: &'a Path,
    /// Prepares commands in the task's directory and environment.
    pub shell: Shell,
    /// Starts them, and says when the task is cancelled or has timed out.
    pub crew: Crew,
    pub log: Log,
    /// When the run's first command could have written a file, by the file system's clock.
    pub run_began: SystemTime,
}

pub fn of(builtin: &Builtin) -> &dyn Check {
    match builtin {
        Builtin::InstallFresh => &install_fresh::InstallFresh,
        Builtin::Dco(options) => options,
        Builtin::Guards(options) => &**options,
        Builtin::Parity => &parity::Parity,
        Builtin::Coverage(options) => &**options,
        Builtin::Changes(options) => options,
        Builtin::Smoke(options) => options,
        Builtin::Boot(options) => &**options,
    }
}
