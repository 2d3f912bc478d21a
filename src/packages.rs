//! The directories of a stage's tasks, and what their manifests say of each other.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::config::Stage;
use crate::model::{Error, Globs, Result, text};
use crate::project::Project;
use crate::sys::walk::{self, Want};
use crate::workspace::{self, dependency_graph, shared_tooling};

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
    names: OnceCell<BTreeMap<String, Vec<PathBuf>>>,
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
        let (graph, tooling, names) = Default::default();
        let mut packages = Packages { dirs, top: self.project.top().to_owned(), graph, tooling, names };
        packages.dirs.sort();
        Ok(Rc::clone(self.found.borrow_mut().entry(selection).or_insert(Rc::new(packages))))
    }
}

impl Project {
    /// The directory of each of the stage's tasks, relative to the root, in path order.
    pub fn task_dirs(&self, stage: &Stage) -> Result<Vec<PathBuf>> {
        let dir = text::normal(&self.root.join(stage.dir.as_deref().unwrap_or(Path::new(""))));
        let Some(each) = &stage.each else { return Ok(vec![self.relative(&dir)]) };
        let matches = walk::matching(each, &self.root, &dir, Want::Sources)?;
        let (dirs, files): (Vec<_>, Vec<_>) = matches.into_iter().partition(|path| path.is_dir());
        // A README beside the packages does not make `packages/*` mean `packages` too.
        let bare =
            each.selecting(&self.root, &dir).filter(|(pattern, _)| pattern.rsplit('/').next() == Some("*"));
        let (packages, unmarked): (Vec<_>, Vec<_>) =
            dirs.iter().partition(|dir| workspace::has_manifest(dir));
        let bare: Vec<_> = bare
            .filter(|_| !files.is_empty() || !packages.is_empty() && !unmarked.is_empty())
            .map(|(_, anchored)| Globs::exactly(&anchored))
            .collect::<Result<_>>()?;
        let is_bare = |path: &Path| bare.iter().any(|glob| glob.is_match(path));
        let named = files.iter().filter(|file| !is_bare(file)).filter_map(|file| file.parent());
        let unmarked = unmarked.into_iter().filter(|dir| !is_bare(dir) || !self.is_leftover(dir, &packages));
        let dirs: BTreeSet<_> =
            unmarked.chain(packages.iter().copied()).map(PathBuf::as_path).chain(named).collect();
        if dirs.is_empty() {
            let error = Error::new("`each` matches no directory")
                .help("globs are relative to `dir`, or else to gate.toml");
            return Err(self.config.at(stage, "each", error));
        }
        Ok(dirs.into_iter().map(|dir| self.relative(dir)).collect())
    }

    /// Whether `dir` holds only ignored files, as another branch's package leaves them, beside `packages` that git lists.
    fn is_leftover(&self, dir: &Path, packages: &[&PathBuf]) -> bool {
        let is_listed = |dir: &Path| {
            let (dir, files) = (self.relative(dir), self.files().unwrap_or_default());
            files.get(files.partition_point(|file| *file < dir)).is_some_and(|file| file.starts_with(&dir))
        };
        packages.iter().any(|package| package.parent() == dir.parent() && is_listed(package))
            && !is_listed(dir)
            && !dir.join(".git").exists()
    }
}

impl Packages {
    pub fn contains(&self, dir: &Path) -> bool {
        self.find(dir).is_some()
    }

    /// The innermost package that holds the absolute `path`.
    pub fn holder(&self, path: &Path) -> Option<&Path> {
        path.ancestors().find_map(|dir| self.find(dir))
    }

    fn find(&self, dir: &Path) -> Option<&Path> {
        self.dirs.binary_search_by(|known| known.as_path().cmp(dir)).ok().map(|place| &*self.dirs[place])
    }

    /// The packages that source code can import as `name`.
    pub fn called(&self, name: &str) -> &[PathBuf] {
        let names = self.names.get_or_init(|| {
            let mut names = BTreeMap::<_, Vec<_>>::new();
            for dir in &self.dirs {
                workspace::import_names(dir)
                    .into_iter()
                    .for_each(|name| names.entry(name).or_default().push(dir.clone()));
            }
            names
        });
        names.get(name).map_or(&[], Vec::as_slice)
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
