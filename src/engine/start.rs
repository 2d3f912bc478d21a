//! Starting what is ready, unless it need not run or must wait for the lease.

use std::rc::Rc;
use std::time::SystemTime;

use super::run::Run;
use super::running::Running;
use super::session::Message;
use super::worker::Pool;
use super::{Mode, worker};
use crate::config::checks::Name;
use crate::key::Key;
use crate::model::{Event, Outcome, Result, Status};
use crate::store::Log;
use crate::sys::clock;
use crate::sys::process::Crew;

impl<'a> Run<'a, '_> {
    pub(super) fn dispatch(&mut self, pool: &mut Pool<'_, 'a>, jobs: Option<usize>) {
        loop {
            self.handle_pending();
            if !self.running.is_empty() && self.running.len() >= jobs.unwrap_or_else(crate::sys::cpu_count) {
                return;
            }
            let Some(index) = self.scheduler.next() else { return };
            let stage = self.work.tasks[index].stage;
            let key = match self.settle_without_running(index) {
                Ok(outcome) => {
                    self.finish(index, outcome);
                    continue;
                }
                Err(key) => key,
            };
            // Probes take time, in which a signal may have come.
            self.handle_pending();
            let needs_lease = stage.has_commands() && self.options.mode != Mode::History;
            let expected = || self.work.expected(&self.reports, jobs.unwrap_or_else(crate::sys::cpu_count));
            if !self.scheduler.is_wanted(index) {
                continue;
            } else if !needs_lease || self.session.may_run(self.project, &stage.name, expected) {
                self.start(pool, index, key);
            } else {
                self.parked.push(index);
            }
        }
    }

    /// The outcome of a task that need not run, or else the key that it runs under.
    fn settle_without_running(&mut self, index: usize) -> Result<Outcome, Option<Rc<Key>>> {
        let task = &self.work.tasks[index];
        if let Some(skipped) = task.skipped() {
            return Ok(skipped);
        }
        if let Some(refusal) = task
            .stage
            .check
            .as_ref()
            .and_then(|builtin| crate::check::of(builtin).refusal(self.project, task.stage, &task.place))
        {
            return Ok(refusal);
        }
        let cache = self.cache.as_mut().filter(|_| task.stage.is_cached()).ok_or(None)?;
        let key = cache.keyer.key(task.stage, &task.dir).map_err(|error| {
            if !self.session.probes.is_cancelled() {
                self.session.notice(&format!("{} cannot be cached: {error}", task.label));
            }
            None
        })?;
        let pass = cache.look_up(task, &key).map_err(|_| Rc::clone(&key))?;
        self.reports[index].saved_ms = pass.duration_ms;
        Ok(Outcome { status: Status::Cached, ..pass.outcome })
    }

    fn start(&mut self, pool: &mut Pool<'_, 'a>, index: usize, key: Option<Rc<Key>>) {
        let task = &self.work.tasks[index];
        let (project, stage, place) = (self.project, task.stage, task.place.clone());
        if self.first_command.is_none() && stage.has_commands() {
            let needs_precision = self.work.tasks.iter().any(|task| task.stage.uses == Some(Name::Coverage));
            self.first_command =
                Some(if needs_precision { clock::file_time_boundary() } else { SystemTime::now() });
            if let names @ [_, ..] = &project.withheld()[..] {
                self.session.notice(&format!(
                    "stages do not get what leads into another worktree in {}; install here what they need, or list a harmless variable in `ignore_env`",
                    names.join(", ")
                ));
            }
        }
        let run_began = self.first_command.unwrap_or_else(SystemTime::now);
        self.cache.iter().for_each(|cache| cache.before_running(task));
        // A stage with commands of its own must make its own reports.
        let reused = self
            .cache
            .as_ref()
            .filter(|_| stage.run.is_empty())
            .map(|cache| cache.reused.clone())
            .unwrap_or_default();

        let log = self.open_log(index);
        let crew = Crew::new(&self.session.supervisor);
        self.running.insert(index, Running::new(crew.clone(), log.clone(), key, stage.timeout.0));
        self.reports[index].started_ms = clock::millis(self.session.began.elapsed());
        self.session.observer.on(Event::Started(index));

        let sender = self.session.sender.clone();
        pool.start(self.running.len(), move || {
            let shell = project.shell(Some(stage), &place);
            let task =
                crate::check::Task { project, stage, dir: &place, shell, crew, log, run_began, reused };
            let outcome = worker::perform(&task);
            task.log.end_echo();
            _ = sender.send(Message::Done(index, Box::new(outcome)));
        });
    }

    fn open_log(&self, index: usize) -> Log {
        let (sender, backlog) = (self.session.sender.clone(), self.backlog.0.clone());
        let echo = move |lines: &[u8]| {
            _ = backlog.send(()).map(|()| sender.send(Message::Output(index, lines.to_vec())))
        };
        let echo = self.session.observer.wants_output().then(|| Box::new(echo) as _);
        // Windows, and so GitHub's artifacts, allow no colon in a file's name.
        let name: String = self.work.tasks[index].stage.name.replace(':', "-").chars().take(40).collect();
        Log::new(self.logs.join(format!("{}-{name}.log", index + 1)), echo)
    }
}
