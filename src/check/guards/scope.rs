//! What the guards look at. Each part is read once.

use std::cell::OnceCell;
use std::path::Path;

use super::ci::Ci;
use super::files;
use super::scripts::Scripts;
use crate::check::Task;
use crate::config::checks::guards::{Options, Rule};
use crate::config::{Key, Stage};
use crate::formats::shell::Command;
use crate::model::{Finding, Result};
use crate::reach::{Reach, Reached};
use crate::sys;

pub struct Scope<'a> {
    pub task: &'a Task<'a>,
    pub options: &'a Options,
    /// The project's own files in the task's directory, relative to the root. A deleted one may be among them.
    pub files: Vec<&'a Path>,
    ci: Ci,
    scripts: OnceCell<Scripts>,
    stages: OnceCell<Result<Vec<Vec<Reached>>>>,
}

impl<'a> Scope<'a> {
    pub fn new(task: &'a Task<'a>, options: &'a Options) -> Result<Self> {
        let project = task.project;
        // git lists the files while the workflows are read.
        let (all, (ci, scripts)) = sys::both(
            || project.files(),
            || {
                let ci = Ci::load(project);
                let is_needed = options.is_selected(Rule::NoTestRetries)
                    && !options.off.contains_key(&Rule::NoTestRetries);
                let scripts = if is_needed { Scripts::of(&ci, project).into() } else { OnceCell::new() };
                (ci, scripts)
            },
        );
        let mut all: Vec<_> = all?.iter().map(|file| &**file).collect();
        all.retain(|file| {
            file.starts_with(task.dir) && !files::is_foreign(file.strip_prefix(task.dir).unwrap_or(file))
        });
        Ok(Self { task, options, files: all, ci, scripts, stages: OnceCell::new() })
    }

    pub fn root(&self) -> &'a Path {
        &self.task.project.root
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = &'a Path> {
        self.files.iter().copied().filter(move |file| files::name(file) == name)
    }

    pub fn ci(&self) -> &Ci {
        &self.ci
    }

    /// What the workflows' steps run.
    pub fn scripts(&self) -> &Scripts {
        self.scripts.get_or_init(|| Scripts::of(self.ci(), self.task.project))
    }

    /// Each stage with its commands. One that is no part of the gate has none if they cannot be read.
    pub fn stages(&self) -> Result<impl Iterator<Item = (&Stage, &[Reached])>> {
        let project = self.task.project;
        let read = || {
            let mut reach = Reach::new(project.top());
            let commands = project.config.stages.iter().map(|stage| match reach.stage(project, stage) {
                Err(_) if !stage.is_enforced() => Ok(Vec::new()),
                reached => reached,
            });
            commands.collect()
        };
        let commands = self.stages.get_or_init(read).as_ref().map_err(Clone::clone)?;
        Ok(project.config.stages.iter().zip(commands.iter().map(Vec::as_slice)))
    }

    /// Every command, at any depth, of the stages that must pass. Its own failure may still be masked.
    pub fn gate_commands(&self) -> Result<impl Iterator<Item = &Command>> {
        let enforced = self.stages()?.filter(|(stage, _)| stage.is_enforced());
        Ok(enforced.flat_map(|(_, reached)| reached).flat_map(Reached::all).map(|reached| &reached.command))
    }

    /// Points `finding` at the value that `keys` lead to in `stage`.
    pub fn in_config(&self, finding: Finding, stage: &Stage, keys: &[&str]) -> Finding {
        let source = &self.task.project.config.source;
        let mut path = vec![Key::Name("stage"), Key::Index(stage.index)];
        path.extend(keys.iter().copied().map(Key::Name));
        finding.file(files::name(Path::new(&source.name))).line(source.line(&path))
    }
}
