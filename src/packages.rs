//! The directories of a stage's tasks, and what their manifests say of each other.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::config::Stage;
use crate::model::{Result, text};
use crate::project::Project;
use crate::workspace::{dependency_graph, shared_tooling};

type Selection = (Option<PathBuf>, Option<Vec<String>>);

/// Finds each stage's packages once. Stages with the same `dir` and `each` share them.
pub struct Layout<'a> {
    pub project: &'a Project,
    found: RefCell<BTreeMap<Selection, Rc<Packages>>>,
}

pub struct Packages {
    /// Absolute, in path order.
    pub dirs: Vec<PathBuf>,
    top: PathBuf,
    graph: OnceCell<BTreeMap<PathBuf, Option<Vec<PathBuf>>>>,
    tooling: OnceCell<Option<Vec<PathBuf>>>,
}

impl<'a> Layout<'a> {
    pub fn new(project: &'a Project) -> Self {
        Self { project, found: RefCell::default() }
    }

    pub fn of(&self, stage: &Stage) -> Result<Rc<Packages>> {
        let selection = (stage.dir.clone(), stage.each.as_ref().map(|each| each.patterns().to_vec()));
        if let Some(packages) = self.found.borrow().get(&selection) {
            return Ok(Rc::clone(packages));
        }
        let dirs = self
            .project
            .task_dirs(stage)?
            .iter()
            .map(|dir| text::normal(&self.project.root.join(dir)))
            .collect();
        let (graph, tooling) = Default::default();
        let mut packages = Packages { dirs, top: self.project.top().to_owned(), graph, tooling };
        packages.dirs.sort();
        Ok(Rc::clone(self.found.borrow_mut().entry(selection).or_insert(Rc::new(packages))))
    }
}

impl Packages {
    pub fn contains(&self, dir: &Path) -> bool {
        self.dirs.binary_search_by(|known| known.as_path().cmp(dir)).is_ok()
    }

    /// For each package by its place, the places of those that it depends on. `dirs` come first, and
    /// then the other packages that they lead to.
    pub fn edges(&self) -> Vec<Vec<usize>> {
        if self.dirs.len() == 1 {
            return vec![Vec::new()];
        }
        let all: Vec<_> =
            self.dirs.iter().chain(self.graph().keys().filter(|dir| !self.contains(dir))).collect();
        let places: BTreeMap<_, _> = all.iter().copied().zip(0..).collect();
        let dependencies = |dir: &PathBuf| self.graph().get(dir).into_iter().flatten().flatten();
        all.iter()
            .map(|dir| dependencies(dir).filter_map(|dependency| places.get(dependency).copied()).collect())
            .collect()
    }

    /// `dir`, the workspace's tooling and all that they depend on, or `None` if a manifest on the way could not be read.
    pub fn closure<'a>(&'a self, dir: &'a Path) -> Option<BTreeSet<&'a Path>> {
        let (mut closure, mut pending) = (BTreeSet::new(), vec![dir]);
        pending.extend(self.tooling()?.iter().map(PathBuf::as_path));
        while let Some(next) = pending.pop() {
            if closure.insert(next)
                && let Some(dependencies) = self.graph().get(next)
            {
                pending.extend(dependencies.as_ref()?.iter().map(PathBuf::as_path));
            }
        }
        Some(closure)
    }

    fn graph(&self) -> &BTreeMap<PathBuf, Option<Vec<PathBuf>>> {
        let starts =
            || self.dirs.iter().chain(self.tooling().into_iter().flatten()).cloned().collect::<Vec<_>>();
        self.graph.get_or_init(|| dependency_graph(&self.top, &starts()))
    }

    fn tooling(&self) -> Option<&Vec<PathBuf>> {
        self.tooling.get_or_init(|| shared_tooling(&self.top, &self.dirs).ok()).as_ref()
    }
}
