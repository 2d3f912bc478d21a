//! The commands that the steps of every workflow run, whatever triggers it.

use std::path::{Path, PathBuf};

use super::ci::Ci;
use super::steps::Placed;
use crate::check::workflows::UNREADABLE;
use crate::formats::workflow::{Leg, all_steps};
use crate::model::Finding;
use crate::project::Project;
use crate::reach::{Obstacle, Reach, Reached, Via};

/// Of actions that call actions.
const MAX_DEPTH: usize = 20;
/// From one step of a job.
const MAX_ENTERED: usize = 1000;

#[derive(Default)]
pub struct Scripts {
    pub all: Vec<Script>,
    pub unreadable: Vec<Finding>,
}

/// One command of a step.
pub struct Script {
    pub file: PathBuf,
    pub line: usize,
    pub reached: Reached,
    /// The action that runs it again when it fails.
    pub retried_by: Option<String>,
}

impl Scripts {
    pub fn of(ci: &Ci, project: &Project) -> Self {
        let top = project.top();
        let mut walk = Walk { ci, project, reach: Reach::new(top), entered: 0, scripts: Self::default() };
        for (file, job) in ci.jobs() {
            let legs = job.legs().unwrap_or_else(|_| vec![Leg::open()]);
            for step in all_steps(&job.steps) {
                walk.entered = 0;
                walk.step(
                    Placed { top, workflow: &file.content, job, callers: &[], step },
                    &legs,
                    &file.shown,
                );
            }
        }
        walk.scripts
    }
}

struct Walk<'a> {
    ci: &'a Ci,
    project: &'a Project,
    reach: Reach,
    /// How many actions the job's present step has entered.
    entered: usize,
    scripts: Scripts,
}

impl Walk<'_> {
    fn step(&mut self, placed: Placed<'_>, legs: &[Leg], file: &Path) {
        self.read(placed, legs, file);
        let is_cycle = placed.callers.iter().any(|(caller, _)| std::ptr::eq(*caller, placed.step));
        let Some(action) = self.ci.action_of(placed.step).filter(|_| !is_cycle) else { return };
        self.entered += 1;
        if self.entered > MAX_ENTERED {
            let finding = unparsed("it reaches too many actions to follow").file(&action.shown);
            return self.scripts.unreadable.extend((self.entered == MAX_ENTERED + 1).then_some(finding));
        }
        if placed.callers.len() == MAX_DEPTH {
            let finding = unparsed(&format!("actions nest more than {MAX_DEPTH} deep"));
            return self.scripts.unreadable.push(finding.file(&action.shown));
        }
        let callers = &[placed.callers, &[(placed.step, action)]].concat();
        for step in all_steps(action.content.steps.as_deref().unwrap_or_default()) {
            self.step(Placed { callers, step, ..placed }, legs, &action.shown);
        }
    }

    fn read(&mut self, placed: Placed<'_>, legs: &[Leg], file: &Path) {
        let Some((script, retried_by)) = placed.script() else { return };
        let Scripts { all, unreadable } = &mut self.scripts;
        for reading in placed.readings(script, legs, &mut self.reach) {
            let commands = reading.unwrap_or_else(|fault| {
                unreadable.push(unparsed(&fault.message).file(file).line(script.line_of(fault.line - 1)));
                Vec::new()
            });
            for reached in commands {
                let line = script.line_of(reached.command.line - 1);
                unreadable.extend(unseen(&reached, self.project, |finding| finding.file(file).line(line)));
                all.push(Script {
                    file: file.to_owned(),
                    line,
                    reached,
                    retried_by: retried_by.map(str::to_owned),
                });
            }
        }
    }
}

/// A finding for each part of what `outer` runs that cannot be read. `here` places one at `outer` itself.
pub fn unseen(outer: &Reached, project: &Project, here: impl Fn(Finding) -> Finding) -> Vec<Finding> {
    let findings = outer.all().filter_map(|reached| match (&reached.via, &reached.written_in) {
        (Via::Unreadable(Obstacle::File { file, line, cause }), _) => {
            Some(unparsed(cause).file(project.relative(&project.top().join(file))).line(*line))
        }
        (Via::Unreadable(Obstacle::Command(cause)), Some(file)) => {
            Some(unparsed(cause).file(project.relative(file)).line(reached.command.line))
        }
        (Via::Unreadable(Obstacle::Command(cause)), None) => Some(here(unparsed(cause))),
        _ => None,
    });
    findings.collect()
}

/// The finding for a script whose commands are not known.
pub fn unparsed(cause: &str) -> Finding {
    Finding::error(UNREADABLE, format!("cannot tell what this runs: {cause}"))
        .remedy("correct it or write it more plainly; or else list the file in `no-test-retries.exclude`, or turn the guard `off`")
}
