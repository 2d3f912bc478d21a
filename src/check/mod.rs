//! The built-in checks, behind one trait.

pub mod boot;
pub mod changes;
pub mod coverage;
pub mod dco;
pub mod guards;
pub mod install_fresh;
mod own_call;
mod parallel;
pub mod parity;
mod server;
pub mod smoke;
pub mod workflows;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::config::Stage;
use crate::config::checks::Builtin;
use crate::model::{Outcome, Result, Status};
use crate::project::Project;
use crate::store::Log;
use crate::sys::process::{Crew, Shell, Supervisor};

pub trait Check {
    /// Runs on a thread of its own. What is wrong with the project belongs in the outcome's findings.
    /// An error means that the check could not be made, and fails the task too.
    fn run(&self, task: &Task<'_>) -> Result<Outcome>;

    /// The task's outcome, if it must fail without running or reusing a pass.
    fn refusal(&self, _project: &Project, _stage: &Stage, _dir: &Path) -> Option<Outcome> {
        None
    }

    /// Whether `pass`, a stored outcome of the task, may stand in for running it.
    fn stands_by(&self, _project: &Project, _stage: &Stage, _dir: &Path, _pass: &Outcome) -> bool {
        true
    }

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
    /// What the earlier tasks that were cached in this run had written when they ran.
    pub reused: Reused,
}

#[derive(Debug, Clone, Default)]
pub struct Reused {
    /// Declared outputs, found unchanged.
    pub files: Vec<PathBuf>,
    /// When the tasks with undeclared outputs ran in this worktree.
    pub periods: Vec<Range<SystemTime>>,
}

impl Task<'_> {
    /// Whether this run wrote the file at the absolute `path`, or reused the pass of the task that did.
    pub fn run_wrote(&self, path: &Path) -> bool {
        let is_fresh = |written| {
            written >= self.run_began || self.reused.periods.iter().any(|period| period.contains(&written))
        };
        self.reused.files.iter().any(|file| file == path)
            || crate::sys::fs::last_written(path).is_ok_and(is_fresh)
    }
}

/// Runs the built-in check of `stage` in the root, outside any run and without its commands.
pub fn run_alone(project: &Project, stage: &Stage) -> Result<Outcome> {
    let Some(builtin) = &stage.check else { return Ok(Outcome::new(Status::Skipped)) };
    let dir = Path::new("");
    let (shell, crew) = (project.shell(Some(stage), dir), Crew::new(&Supervisor::new()));
    let log = Log::new("/dev/null".into(), None);
    of(builtin).run(&Task {
        project,
        stage,
        dir,
        shell,
        crew,
        log,
        run_began: SystemTime::now(),
        reused: Reused::default(),
    })
}

pub fn of(builtin: &Builtin) -> &dyn Check {
    match builtin {
        Builtin::InstallFresh(options) => options,
        Builtin::Dco(options) => options,
        Builtin::Guards(options) => &**options,
        Builtin::Parity => &parity::Parity,
        Builtin::Coverage(options) => &**options,
        Builtin::Changes(options) => options,
        Builtin::Smoke(options) => options,
        Builtin::Boot(options) => &**options,
    }
}
