//! From a project and options to the tasks of one run. Bad input shows here, before anything starts.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

use super::{Mode, Options};
use crate::config::Stage;
use crate::model::{Error, Outcome, Result, Status, TaskReport, text};
use crate::packages::Layout;
use crate::plan::{self, Plan, TaskPlan};
use crate::project::Project;
use crate::store::{self, History};

const MAX_TASKS: usize = 10_000;

pub struct Task<'a> {
    pub stage: &'a Stage,
    /// Absolute.
    pub dir: PathBuf,
    /// The same, relative to the root.
    pub place: PathBuf,
    pub label: String,
    /// What the store calls it.
    pub name: String,
}

/// The tasks, in the order of the plan's.
pub struct Work<'a> {
    pub plan: Plan,
    pub tasks: Vec<Task<'a>>,
}

/// Fails if the run could not start.
pub fn check(project: &Project, options: &Options) -> Result<()> {
    Work::new(&Layout::new(project), options, &History::default()).map(drop)
}

impl<'a> Work<'a> {
    pub fn new(layout: &Layout<'a>, options: &Options, history: &History) -> Result<Self> {
        let project = layout.project;
        let mut selected = plan::select(&project.config, &options.stages)?;
        selected.retain(|stage| stage.history || options.mode != Mode::History);
        if project.named_base.is_some() && project.repo.is_some() && options.judges_content() {
            project.base()?;
        }
        let mut work = Self { plan: Plan::default(), tasks: Vec::new() };
        for (place, &stage) in selected.iter().enumerate() {
            let (dirs, after) = if stage.skip.is_some() {
                (vec![project.root.clone()], vec![Vec::new()])
            } else {
                let packages = layout.of(stage)?;
                if work.tasks.len() + packages.dirs.len() > MAX_TASKS {
                    let error =
                        Error::new("a run has at most 10,000 tasks").help("narrow the globs of `each`");
                    return Err(project.config.at(stage, "each", error));
                }
                check_stage(layout, stage, &selected[..place], options)?;
                (packages.dirs.clone(), plan::after(packages.dirs.len(), &packages.edges()))
            };
            let tasks: Vec<_> = dirs.into_iter().map(|dir| Task::new(project, stage, dir)).collect();
            let plans = tasks.iter().zip(after).map(|(task, after)| {
                let past = history.0.get(&task.name).cloned().unwrap_or_default();
                TaskPlan {
                    stage: place,
                    after,
                    failed_last_time: past.failed,
                    usual: past.duration_ms.map(Duration::from_millis),
                }
            });
            work.plan.push(&project.config, &selected[..=place], plans);
            work.tasks.extend(tasks);
        }
        Ok(work)
    }

    /// How long the tasks that `reports` shows as not yet run will take, by past runs.
    pub fn expected(&self, reports: &[TaskReport], jobs: usize) -> Option<Duration> {
        let of_stage = |stage: &plan::StagePlan| {
            let pending = stage.tasks.clone().filter(|&task| reports[task].outcome.status == Status::NotRun);
            let usual = pending.filter_map(|task| self.plan.tasks[task].usual);
            Some(usual.clone().max()?.max(usual.sum::<Duration>() / u32::try_from(jobs).ok()?))
        };
        self.plan.stages.iter().filter_map(of_stage).reduce(|sum, stage| sum + stage)
    }
}

fn check_stage(layout: &Layout<'_>, stage: &Stage, earlier: &[&Stage], options: &Options) -> Result<()> {
    let project = layout.project;
    if options.mode == Mode::Worktree {
        crate::key::check_inputs(layout, stage)?;
    }
    for dir in &layout.of(stage)?.dirs {
        // An earlier command may yet make the directory.
        if stage.dir.is_some() && !dir.is_dir() && !earlier.iter().any(|earlier| earlier.has_commands()) {
            let error = Error::new(format!("there is no directory {}", project.relative(dir).display()));
            return Err(project.config.at(stage, "dir", error.help("`dir` is relative to gate.toml")));
        }
        stage
            .check
            .iter()
            .try_for_each(|builtin| crate::check::of(builtin).validate(project, &project.relative(dir)))?;
    }
    Ok(())
}

impl<'a> Task<'a> {
    fn new(project: &Project, stage: &'a Stage, dir: PathBuf) -> Self {
        let place = project.relative(&dir);
        let is_one_of_many = stage.each.is_some() && stage.skip.is_none();
        let label = if is_one_of_many {
            format!("{} {}", stage.name, text::dir_name(&place))
        } else {
            stage.name.clone()
        };
        let name = [
            project.root_in_worktree().as_os_str().as_bytes(),
            stage.name.as_bytes(),
            place.as_os_str().as_bytes(),
        ];
        Self { stage, name: store::file_name(name.join(&0)), dir, place, label }
    }

    /// Its outcome if its stage has a `skip`, whether or not the run gets that far.
    pub fn skipped(&self) -> Option<Outcome> {
        Some(Outcome::new(Status::Skipped).reason("skipped_by_config").summary(self.stage.skip.as_ref()?))
    }

    /// Its entry in the report before it has run.
    pub fn report(&self) -> TaskReport {
        let (stage, dir) = (self.stage.name.clone(), text::dir_name(&self.place));
        TaskReport {
            stage,
            dir,
            label: self.label.clone(),
            optional: self.stage.optional,
            outcome: self.skipped().unwrap_or_default(),
            ..TaskReport::default()
        }
    }
}
