//! What a task's end means for its history, its pass and the other tasks.

use super::run::Run;
use crate::model::{Event, Outcome, Status};
use crate::sys::signals::Signal;

impl Run<'_, '_> {
    pub(super) fn on_done(&mut self, index: usize, outcome: Outcome) {
        let Some(running) = self.running.remove(&index) else { return };
        let (task, report) = (&self.work.tasks[index], &mut self.reports[index]);
        let outcome = running.close(outcome, &self.secrets, report);
        if self.running.is_empty() {
            self.session.supervisor.end_strays();
        }

        let past = self.history.0.entry(task.name.clone()).or_default();
        past.at_ms = running.began_ms;
        if outcome.status == Status::Passed || outcome.status.is_failure() {
            past.failed = outcome.status.is_failure();
            past.duration_ms = if past.failed { past.duration_ms } else { Some(report.duration_ms) };
        }
        if let Some(cache) = &mut self.cache {
            cache.keyer.expire();
            match running.key.clone() {
                Some(key) if outcome.status.is_failure() => cache.retract(&key),
                Some(key)
                    if outcome.status == Status::Passed
                        && cache.still_holds(task, &key)
                        && self.scheduler.is_sound(index) =>
                {
                    cache.keep(task, &key, &outcome, running.began_ms, report.duration_ms);
                    past.key = Some(key.id.clone());
                }
                _ => {}
            }
            if task.stage.manual {
                cache.disturbed.clear();
                self.baseline = cache.keyer.content.refresh().ok().cloned().or(self.baseline.take());
            }
        }
        self.finish(index, outcome);
    }

    pub(super) fn finish(&mut self, index: usize, outcome: Outcome) {
        let satisfied = outcome.status.is_pass() || outcome.status == Status::Skipped;
        if !satisfied {
            self.cache.iter_mut().for_each(|cache| cache.keyer.note_failure(self.work.tasks[index].stage));
        }
        self.reports[index].outcome = outcome;
        self.session.observer.on(Event::Finished(index, &self.reports[index]));
        self.scheduler.finish(index, satisfied);
        if !satisfied {
            self.cancel_unwanted(Signal::TERM);
        }
    }
}
