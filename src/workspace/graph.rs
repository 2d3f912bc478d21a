//! Which local packages depend on which. A missed edge would become a false cached pass, so a doubtful
//! one is added.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::tsconfig::{self, Reached};
use super::{Unreadable, cargo, go, npm, python};
use crate::model::text;

/// For each of `dirs`, and each local package that those reach, the directories of the local packages
/// that it depends on directly; `None` where a manifest cannot be read. There may be circles.
/// Workspaces are sought no higher than `top`. All paths are absolute and normal.
pub fn dependency_graph(top: &Path, dirs: &[PathBuf]) -> BTreeMap<PathBuf, Option<Vec<PathBuf>>> {
    let mut finder =
        Finder { top, dirs, known: dirs.iter().map(PathBuf::as_path).collect(), links: Links::default() };
    let mut graph = BTreeMap::new();
    let mut queue = dirs.to_vec();
    while let Some(dir) = queue.pop() {
        graph.entry(dir).or_insert_with_key(|dir| {
            let dependencies = finder.dependencies(dir).ok()?;
            queue.extend(dependencies.iter().filter(|it| !finder.known.contains(it.as_path())).cloned());
            Some(dependencies)
        });
    }
    graph
}

struct Finder<'a> {
    top: &'a Path,
    dirs: &'a [PathBuf],
    known: BTreeSet<&'a Path>,
    links: Links,
}

#[derive(Default)]
struct Links {
    npm: npm::Links,
    tsconfig: tsconfig::Links,
    cargo: cargo::Links,
    python: python::Links,
    go: go::Links,
}

impl Finder<'_> {
    fn dependencies(&mut self, dir: &Path) -> Result<Vec<PathBuf>, Unreadable> {
        let Self { top, dirs, links, .. } = self;
        let entries = match dir.read_dir() {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return Ok(Vec::new());
            }
            entries => entries.map_err(|error| Unreadable::new(dir, error))?,
        };
        let (mut packages, mut reached, mut is_npm) = (Vec::new(), Reached::default(), false);
        for entry in entries {
            let name = entry.map_err(|error| Unreadable::new(dir, error))?.file_name();
            match name.to_str().unwrap_or_default() {
                npm::MANIFEST => is_npm = true,
                cargo::MANIFEST => packages.extend(links.cargo.of(dir, top)?),
                python::MANIFEST => packages.extend(links.python.of(dir, top, dirs)?),
                go::MANIFEST | go::WORKSPACE => packages.extend(links.go.of(dir, top)?),
                name if tsconfig::Links::is_config(name) => {
                    links.tsconfig.follow(dir.join(name), &mut reached)?
                }
                name if name.starts_with("requirements") && name.ends_with(".txt") => {
                    packages.extend(python::requirements_links(dir.join(name))?);
                }
                _ => {}
            }
        }
        if is_npm || !reached.packages.is_empty() {
            packages.extend(links.npm.of(dir, &reached.packages, top, dirs)?);
        }

        let mut found = BTreeSet::new();
        for package in packages.iter().map(|path| text::normal(path)) {
            if self.known.contains(package.as_path()) {
                found.insert(package);
                continue;
            }
            // It may be a link to a sibling, or an archive or a build directory inside one.
            let package = package.canonicalize().unwrap_or(package);
            found.extend(self.holders(&package, dir));
            found.extend(package.is_dir().then_some(package));
        }
        for path in &reached.paths {
            found.extend(self.holders(path, dir));
            if let Some(parent) =
                path.parent().filter(|_| path.as_os_str().as_encoded_bytes().ends_with(b"*"))
            {
                let below = self.known.range(parent..).take_while(|known| known.starts_with(parent));
                found.extend(below.map(|known| known.to_path_buf()));
            }
        }
        found.remove(dir);
        Ok(found.into_iter().collect())
    }

    /// The packages that hold `path`, apart from those that hold `dir` too.
    fn holders(&self, path: &Path, dir: &Path) -> impl Iterator<Item = PathBuf> {
        let apart = path.ancestors().take_while(move |above| !dir.starts_with(above));
        let is_package = move |above: &&Path| {
            self.known.contains(above) || !above.starts_with(dir) && above.join(npm::MANIFEST).is_file()
        };
        apart.filter(is_package).map(Path::to_path_buf)
    }
}

/// Packages by name.
#[derive(Default)]
pub(super) struct Names {
    dirs: HashMap<String, Vec<PathBuf>>,
    /// A package whose manifest cannot be read may have any name.
    unreadable: Vec<PathBuf>,
}

impl Names {
    pub fn of<'a>(
        dirs: impl IntoIterator<Item = &'a PathBuf>,
        mut name_of: impl FnMut(&Path) -> Result<Option<String>, Unreadable>,
    ) -> Self {
        let mut names = Self::default();
        for dir in dirs {
            match name_of(dir) {
                Ok(Some(name)) => names.add(name, dir.clone()),
                Ok(None) => {}
                Err(_) => names.unreadable.push(dir.clone()),
            }
        }
        names
    }

    pub fn add(&mut self, name: String, dir: PathBuf) {
        self.dirs.entry(name).or_default().push(dir);
    }

    pub fn find(&self, wanted: &[impl AsRef<str>]) -> Vec<PathBuf> {
        let found = wanted.iter().map(|name| self.dirs.get(name.as_ref()));
        let unknown = found.clone().any(|dirs| dirs.is_none()).then_some(&self.unreadable);
        found.chain([unknown]).flatten().flatten().cloned().collect()
    }
}

/// What each directory has to say as the root of a workspace, read once.
pub(super) struct Roots<T>(HashMap<PathBuf, Result<Option<T>, Unreadable>>);

impl<T> Default for Roots<T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<T> Roots<T> {
    /// The roots from `dir` up to `top`, nearest first.
    pub fn above<'a>(
        &'a mut self,
        dir: &'a Path,
        top: &Path,
        mut read: impl FnMut(&Path) -> Result<Option<T>, Unreadable>,
    ) -> Result<Vec<(&'a Path, &'a T)>, Unreadable> {
        let candidates = || dir.ancestors().take_while(|at| at.starts_with(top) || !top.starts_with(at));
        for at in candidates() {
            if !self.0.contains_key(at) {
                self.0.insert(at.to_owned(), read(at));
            }
        }
        let roots = candidates().filter_map(|at| match &self.0[at] {
            Ok(root) => root.as_ref().map(|root| Ok((at, root))),
            Err(error) => Some(Err(error.clone())),
        });
        roots.collect()
    }
}
