//! When a pass is reused, and when one is stored.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::rc::Rc;

use super::tasks::{Task, Work};
use super::{Mode, Options};
use crate::check::Reused;
use crate::config::Stage;
use crate::config::checks::{Builtin, Name};
use crate::content::Content;
use crate::key::{Conditions, Key, Keyer};
use crate::model::{Globs, Outcome, Result, text};
use crate::packages::Layout;
use crate::project::Project;
use crate::store::{History, Latest, Packed, Pass, Passes, Record};
use crate::sys::clock;
use crate::sys::process::Crew;
use crate::sys::walk::{self, Want};

pub struct Cache<'a> {
    project: &'a Project,
    pub keyer: Keyer<'a>,
    reuses: bool,
    is_fresh_checkout: bool,
    /// A worktree's passes are not to be trusted for this content.
    has_failed_afresh: bool,
    /// The coverage reports that tasks expect of earlier ones, each with the task's stage and directory.
    reports: Vec<(&'a Globs, &'a Stage, PathBuf)>,
    pub reused: Reused,
    /// The reused tasks that have no `outputs`, by stage index and directory.
    unseen: Vec<(usize, PathBuf)>,
    /// Ignored inputs that changed under a running task.
    pub disturbed: BTreeSet<PathBuf>,
    /// When the oldest of the reused passes was made.
    pub oldest_ms: Option<u64>,
}

/// Why a pass cannot be reused.
pub enum Miss {
    /// There is none for this key.
    Unknown,
    Because(String),
}

impl<'a> Cache<'a> {
    /// The run's tasks, and its cache unless it is outside git or does not judge content.
    pub fn open(
        layout: &'a Layout<'a>,
        options: &Options,
        history: &History,
        probes: Crew,
    ) -> Result<(Work<'a>, Option<Self>)> {
        let project = layout.project;
        let Some(repo) = project.repo.as_ref().filter(|_| options.judges_content()) else {
            return Ok((Work::new(layout, options, history)?, None));
        };
        let mut conditions = Conditions::new(project, probes);
        let (content, work) = Content::read_while(repo, &project.store, || {
            let work = Work::new(layout, options, history)?;
            // Past the first stage that must run, anything may change.
            let first =
                work.tasks.iter().take_while(|task| task.stage.is_cached() && task.stage.skip.is_none());
            first.for_each(|task| conditions.prepare(task.stage, &task.dir));
            Result::<_>::Ok(work)
        });
        let (work, keyer) = (work?, Keyer::new(layout, content?, conditions));
        // Of the whole gate, since a run of some stages leaves passes for it.
        let mut reports = Vec::new();
        for stage in project.config.stages.iter().filter(|stage| stage.run.is_empty()) {
            if let Some(Builtin::Coverage(options)) = &stage.check
                && let Ok(packages) = layout.of(stage)
            {
                reports.extend(packages.dirs.iter().map(|dir| (&options.report, stage, dir.clone())));
            }
        }
        let (reuses, is_fresh_checkout) = (!options.no_cache, options.mode == Mode::Checkout);
        let has_failed_afresh =
            is_fresh_checkout && project.has_failed_afresh(&keyer.content.snapshot.tree.to_string());
        let (reused, unseen, disturbed, oldest_ms) = Default::default();
        Ok((
            work,
            Some(Self {
                project,
                keyer,
                reuses,
                is_fresh_checkout,
                has_failed_afresh,
                reports,
                reused,
                unseen,
                disturbed,
                oldest_ms,
            }),
        ))
    }

    pub fn look_up(&mut self, task: &Task<'_>, key: &Key) -> Result<Pass, Miss> {
        let because = |reason: &str| Miss::Because(reason.to_owned());
        if !self.reuses {
            return Err(because("--no-cache"));
        }
        if task.stage.uses == Some(Name::InstallFresh) {
            return Err(because("it looks at what is installed, which no key covers"));
        }
        let Project { store, config, .. } = self.project;
        let mut passes = Passes::read(&store.passes_file(&key.id))
            .filter(|passes| passes.key == key.id)
            .ok_or(Miss::Unknown)?
            .all;
        passes.retain(|pass| clock::age(pass.at_ms).is_some_and(|age| age <= config.max_age.0));
        if passes.is_empty() {
            return Err(Miss::Because(format!(
                "its pass is older than `max_age` ({})",
                text::time(config.max_age.0)
            )));
        }
        let latest = LazyCell::new(|| {
            let latest = Latest::read(&store.latest_file(&task.name));
            latest.filter(|latest| latest.key == key.id && latest.worktree == worktree(self.project))
        });
        if task.stage.outputs.is_none() && latest.is_none() {
            return Err(because(
                "it passed on these inputs, but not as this worktree's latest run; `outputs = []` would let it use that pass",
            ));
        }
        let is_declared = task.stage.outputs.as_ref().is_some_and(|globs| !globs.is_empty());
        let outputs =
            self.keyer.outputs(task.stage, &task.dir).map_err(|error| Miss::Because(error.message))?;
        let digest = self.keyer.digest_of(outputs.iter());
        let pass = passes
            .into_iter()
            .find(|pass| pass.outputs == digest)
            .ok_or_else(|| because("its outputs are missing or have changed"))?;
        if self.has_failed_afresh && !pass.in_fresh_checkout {
            return Err(because("it passed in a worktree, but this content has failed in a fresh checkout"));
        }
        if pass.is_local && latest.is_none() {
            return Err(because(
                "it passed after a cached stage with no `outputs`, so only this worktree's latest run counts",
            ));
        }
        let has_reports =
            || latest.as_ref().is_some_and(|run| run.reports.iter().all(|file| run.wrote(file)));
        if pass.wrote_reports && !is_declared && !has_reports() && self.feeds(task).next().is_some() {
            return Err(because("the coverage report that it wrote is not in this worktree, or has changed"));
        }
        // A misspelt glob must not come to mean `outputs = []`.
        if is_declared && outputs.is_empty() && latest.is_none() {
            return Err(because("its `outputs` match no file, so only this worktree's latest run counts"));
        }
        let check = task.stage.check.as_ref().map(crate::check::of);
        if check.is_some_and(|check| !check.stands_by(self.project, task.stage, &task.place, &pass.outcome)) {
            return Err(because("its built-in check has found something that the pass does not answer for"));
        }
        self.oldest_ms = Some(self.oldest_ms.map_or(pass.at_ms, |oldest| oldest.min(pass.at_ms)));
        self.reused.files.extend(outputs.keys().cloned());
        if !self.reports.is_empty() {
            self.reused.periods.extend(latest.as_ref().map(Latest::period));
        }
        if task.stage.outputs.is_none() && task.stage.has_commands() {
            self.unseen.push((task.stage.index, task.dir.clone()));
        }
        Ok(pass)
    }

    /// Whatever the task leaves behind from now on, its last pass no longer speaks for it.
    pub fn before_running(&self, task: &Task<'_>) {
        _ = std::fs::remove_file(self.project.store.latest_file(&task.name));
    }

    /// Whether the task's inputs are untouched, both under it and under the tasks before it.
    pub fn still_holds(&mut self, task: &Task<'_>, key: &Rc<Key>) -> bool {
        let Ok(now) = self.keyer.key(task.stage, &task.dir) else { return false };
        let disturbed = key.ignored.iter().filter(|(path, stamp)| now.ignored.get(*path) != Some(stamp));
        self.disturbed.extend(disturbed.map(|(path, _)| path.clone()));
        now == *key && !key.has_drifted && !key.ignored.keys().any(|path| self.disturbed.contains(path))
    }

    /// Stores a pass. If it cannot be stored, the task runs again next time.
    pub fn keep(&mut self, task: &Task<'_>, key: &Key, outcome: &Outcome, began_ms: u64, duration_ms: u64) {
        const MOST_PER_KEY: usize = 32;
        let Ok(outputs) = self.keyer.outputs(task.stage, &task.dir) else { return };
        let earlier: BTreeSet<_> = self.project.config.before(task.stage).map(|stage| stage.index).collect();
        let unseen = self.unseen.iter().filter(|(stage, _)| earlier.contains(stage));
        let unseen: Vec<_> = unseen.map(|(_, dir)| dir.as_path()).collect();
        let is_local = !unseen.is_empty() && self.keyer.may_use(task.stage, &task.dir, &unseen);
        let (store, snapshot) = (&self.project.store, &self.keyer.content.snapshot);
        let (worktree, ended_ms) = (worktree(self.project), clock::now_ms());
        let mut latest = Latest { key: key.id.clone(), worktree, began_ms, ended_ms, reports: Vec::new() };
        let reports = self.feeds(task).flat_map(|(globs, dir)| {
            walk::matching(globs, &self.project.root, dir, Want::Files).unwrap_or_default()
        });
        latest.reports = reports.filter(|file| latest.wrote(file)).collect();
        let pass = Pass {
            at_ms: ended_ms,
            duration_ms,
            outputs: self.keyer.digest_of(outputs.iter()),
            wrote_reports: !latest.reports.is_empty(),
            is_local,
            in_fresh_checkout: self.is_fresh_checkout,
            outcome: outcome.clone(),
        };
        let file = store.passes_file(&key.id);
        let mut all = Passes::read(&file).unwrap_or_default().all;
        all.retain(|other| other.outputs != pass.outputs);
        all.insert(0, pass);
        all.truncate(MOST_PER_KEY);
        let environment = self.keyer.conditions.environment(task.stage);
        _ = environment.overwrite(&store.passes_file(&environment.digest));
        let content = snapshot.tree.to_string();
        if !store.listing_file(&content).exists() {
            _ = snapshot.write(&store.listing_file(&content));
        }
        _ = Passes {
            key: key.id.clone(),
            parts: serde_json::value::to_raw_value(&key.parts).unwrap_or_default(),
            content,
            all,
        }
        .write(&file)
        .and_then(|()| latest.write(&store.latest_file(&task.name)));
    }

    /// A failure on the same inputs shows that the pass was luck.
    pub fn retract(&self, key: &Key) {
        _ = std::fs::remove_file(self.project.store.passes_file(&key.id));
    }

    /// The reports that the task may write for later ones, each with the directory where its globs start.
    fn feeds(&self, task: &Task<'_>) -> impl Iterator<Item = (&'a Globs, &PathBuf)> {
        let fed = self.reports.iter().filter(move |(_, reader, dir)| {
            (dir.starts_with(&task.dir) || task.dir.starts_with(dir))
                && self.project.config.before(reader).any(|earlier| earlier.index == task.stage.index)
        });
        fed.map(|(globs, _, dir)| (*globs, dir))
    }
}

/// Tells the worktree from a later one at the same path.
fn worktree(project: &Project) -> String {
    let entry = project.top().join(".git").symlink_metadata().ok();
    format!("{:?}", entry.map(|entry| (entry.ino(), entry.created().ok())))
}
