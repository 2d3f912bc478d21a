//! Passes and receipts.

mod content;
mod keys;
mod outputs;
mod random;
mod receipts;

use crate::support::{Project, stage};

const SHARED: &str = "cache = true\noutputs = []";

/// A committed project with one cached stage, which has passed once.
fn passed(run: &str, keys: &str) -> Project {
    let project = Project::new(&stage("s", run, keys));
    project.write(".gitignore", ".env\ndist\n").write("src/a.txt", "a\n").commit("Add files");
    project.reruns();
    project
}

impl Project {
    /// Runs the gate, which must pass, and returns the labels of the tasks that really ran.
    #[track_caller]
    fn what_runs(&self) -> String {
        let statuses = self.gate("run --json").exits(0).statuses();
        statuses.split(", ").filter_map(|task| task.strip_suffix("=passed")).collect::<Vec<_>>().join(", ")
    }

    #[track_caller]
    fn is_cached(&self) {
        assert_eq!(self.what_runs(), "");
    }

    /// The gate runs, and then is cached.
    #[track_caller]
    fn reruns(&self) {
        assert_ne!(self.what_runs(), "");
        self.is_cached();
    }

    #[track_caller]
    fn reruns_because(&self, cause: &str) {
        self.gate("run --dry-run").exits(0).says(cause);
        self.reruns();
    }
}
