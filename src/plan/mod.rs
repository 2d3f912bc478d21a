//! Which tasks a run has and in what order they may start. It knows no process, disk or screen.

mod order;
mod scheduler;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::ops::Range;
use std::time::Duration;

pub use order::after;
pub use scheduler::Scheduler;

use crate::config::{Config, Stage};
use crate::model::Result;

/// Stages and tasks are named by their places in these lists, which are in file order.
#[derive(Debug, Clone, Default)]
pub struct Plan {
    pub stages: Vec<StagePlan>,
    pub tasks: Vec<TaskPlan>,
}

#[derive(Debug, Clone)]
pub struct StagePlan {
    pub tasks: Range<usize>,
    /// Earlier stages that must have ended first, less those that the others imply.
    pub waits_for: Vec<usize>,
    /// It named those stages in `needs`, so it is pointless once one has failed.
    pub named_needs: bool,
    /// The whole gate would have run something before it that this run leaves out.
    pub misses_a_stage: bool,
    pub optional: bool,
    pub keep_going: bool,
}

#[derive(Debug, Clone, Default)]
pub struct TaskPlan {
    pub stage: usize,
    /// Tasks of the same stage that must have ended first.
    pub after: Vec<usize>,
    pub failed_last_time: bool,
    pub usual: Option<Duration>,
}

impl TaskPlan {
    /// Higher goes first. A task that has never run may be the longest.
    fn urgency(&self, index: usize) -> (bool, Duration, Reverse<usize>) {
        (self.failed_last_time, self.usual.unwrap_or(Duration::MAX), Reverse(index))
    }
}

/// The stages that a run of `names` takes in, in file order. No names means the whole gate.
pub fn select<'a>(config: &'a Config, names: &[String]) -> Result<Vec<&'a Stage>> {
    let mut wanted: Vec<_> = config.stages.iter().map(|stage| names.is_empty() && !stage.manual).collect();
    for name in names {
        wanted[config.stage(name).ok_or_else(|| config.no_such_stage(name))?.index] = true;
    }
    for stage in config.stages.iter().rev() {
        if wanted[stage.index] {
            config.needed_by(stage).for_each(|needed| wanted[needed.index] = true);
        }
    }
    Ok(config.stages.iter().filter(|stage| wanted[stage.index]).collect())
}

impl Plan {
    /// Adds the last of the `selected` stages, with its `tasks`, whose `after` count from the first of them.
    pub fn push(&mut self, config: &Config, selected: &[&Stage], tasks: impl IntoIterator<Item = TaskPlan>) {
        let Some((stage, earlier)) = selected.split_last() else { return };
        let place = |stage: &Stage| earlier.binary_search_by_key(&stage.index, |earlier| earlier.index).ok();
        let (waits_for, misses_a_stage) = if stage.needs.is_some() {
            let places: Vec<_> = config.needed_by(stage).map(place).collect();
            (places.iter().flatten().copied().collect(), places.contains(&None))
        } else {
            let barrier = earlier.iter().rposition(|earlier| earlier.needs.is_none());
            let mut between =
                config.stages[barrier.map_or(0, |place| earlier[place].index)..stage.index].iter();
            let misses = between.any(|other| other.runs_by_default() && place(other).is_none());
            ((barrier.unwrap_or(0)..earlier.len()).collect(), misses)
        };
        let first = self.tasks.len();
        self.tasks.extend(tasks.into_iter().map(|task| TaskPlan {
            stage: self.stages.len(),
            after: task.after.iter().map(|sibling| first + sibling).collect(),
            ..task
        }));
        self.stages.push(StagePlan {
            tasks: first..self.tasks.len(),
            waits_for,
            named_needs: stage.needs.is_some(),
            misses_a_stage,
            optional: stage.optional,
            keep_going: stage.keep_going,
        });
    }
}
