//! The parts of a key that are not the project's files: the definition, the environment and the programs.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::digests::Digests;
use super::environment::{self, Environment};
use super::programs::{self, Programs};
use super::{Parts, digest, index, launchers};
use crate::config::Stage;
use crate::model::{Result, text};
use crate::project::Project;
use crate::reach::{Reach, Reached, stage_start};
use crate::sys::process::Crew;

pub struct Conditions<'a> {
    project: &'a Project,
    /// Runs the read-only probes.
    crew: Crew,
    pub(super) digests: Digests,
    /// By stage.
    environments: HashMap<usize, Environment>,
    memo: Memo,
}

/// What holds until a command has run or time has passed.
#[derive(Default)]
struct Memo {
    prepared: HashMap<(usize, PathBuf), Result<Parts>>,
    /// By directory.
    dotenv_files: HashMap<PathBuf, Vec<PathBuf>>,
    programs: programs::Memo,
    reach: Option<Reach>,
    borrowed: Option<Vec<PathBuf>>,
}

impl<'a> Conditions<'a> {
    pub fn new(project: &'a Project, crew: Crew) -> Self {
        let digests = Digests::new(project.store.checkout.join("digests"));
        Self { project, crew, digests, environments: HashMap::new(), memo: Memo::default() }
    }

    /// Does a task's work ahead of time, which can be while the worktree is being read.
    pub fn prepare(&mut self, stage: &Stage, dir: &Path) {
        let parts = self.of(stage, dir);
        self.dotenv_files(dir);
        self.memo.prepared.insert((stage.index, dir.to_owned()), parts);
    }

    pub(super) fn expire(&mut self) {
        self.memo = Memo::default();
    }

    /// The conditions of the task of `stage` in the absolute `dir`.
    pub(super) fn of(&mut self, stage: &Stage, dir: &Path) -> Result<Parts> {
        if let Some(parts) = self.memo.prepared.remove(&(stage.index, dir.to_owned())) {
            return parts;
        }
        let project = self.project;
        let mut parts = Parts::from([(environment::PART.to_owned(), self.environment(stage).digest.clone())]);
        let setting = format!(
            "{:?}",
            (&project.config.shell, project.root_in_worktree(), text::relative(project.top(), dir))
        );
        parts.insert(
            "the stage's definition".into(),
            digest([stage.definition.as_bytes(), setting.as_bytes()]),
        );
        parts.insert("the platform".into(), digest([crate::sys::platform().as_bytes()]));
        parts.insert("gate's version".into(), env!("CARGO_PKG_VERSION").into());
        if stage.judges_changed_lines() {
            parts.insert("the merge base".into(), project.fork()?.unwrap_or_default());
        }
        let borrowed = self.memo.borrowed.get_or_insert_with(|| project.borrowed_packages());
        if !borrowed.is_empty() {
            let paths = borrowed.iter().map(|path| path.as_os_str().as_encoded_bytes());
            parts.insert("what Node finds in the worktree around this one".into(), digest(paths));
        }
        self.add_programs(stage, dir, &mut parts)?;
        Ok(parts)
    }

    pub fn environment(&mut self, stage: &Stage) -> &Environment {
        self.environments.entry(stage.index).or_insert_with(|| Environment::of(self.project, stage))
    }

    /// The `.env*` entries of the absolute `dir`.
    pub(super) fn dotenv_files(&mut self, dir: &Path) -> &[PathBuf] {
        self.memo.dotenv_files.entry(dir.to_owned()).or_insert_with(|| {
            let entries = std::fs::read_dir(dir).into_iter().flatten().flatten();
            entries
                .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b".env"))
                .map(|entry| entry.path())
                .collect()
        })
    }

    fn add_programs(&mut self, stage: &Stage, dir: &Path, parts: &mut Parts) -> Result<()> {
        let project = self.project;
        let shell = project.shell(Some(stage), dir);
        let outputs = stage.outputs.as_ref().filter(|outputs| !outputs.is_empty());
        let outputs = outputs.map(|outputs| outputs.matcher(&project.root, dir)).transpose()?;
        let mut words = self.words(stage, dir);
        words.insert(shell.name().to_owned());
        let mut programs = Programs {
            top: project.top(),
            stage: stage.index,
            shell: &shell,
            outputs: outputs.as_ref(),
            crew: &self.crew,
            memo: &mut self.memo.programs,
            digests: &mut self.digests,
        };
        for tool in stage.tools.iter() {
            parts.insert(format!("the output of the tool `{tool}`"), programs.tool(tool)?);
        }
        programs.identify(words, parts)
    }

    /// Whatever could name a program, in the task's commands and in the scripts that they run.
    fn words(&mut self, stage: &Stage, dir: &Path) -> BTreeSet<String> {
        let mut words: BTreeSet<_> = stage.commands().into_iter().flat_map(programs::words).collect();
        if words.iter().any(|word| launchers::runs_scripts(word)) {
            let typed = self.reached(stage, dir);
            let commands = typed.iter().flat_map(|typed| &typed.inner).flat_map(Reached::all);
            words.extend(commands.flat_map(|reached| programs::words_that_matter(&reached.command.words)));
        }
        words
    }

    /// A command of the task that takes its files from git's index, and so passes over untracked ones.
    pub fn index_reader(&mut self, stage: &Stage, dir: &Path) -> Option<String> {
        let typed = self.reached(stage, dir);
        typed.iter().flat_map(Reached::all).find_map(|reached| index::reader(&reached.command))
    }

    fn reached(&mut self, stage: &Stage, dir: &Path) -> Vec<Reached> {
        let reach = self.memo.reach.get_or_insert_with(|| Reach::new(self.project.top()));
        let start = stage_start(self.project, stage, dir);
        stage.run.iter().flat_map(|script| reach.script(script, &start).unwrap_or_default()).collect()
    }
}
