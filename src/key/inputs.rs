//! Which files are a task's inputs.

use std::collections::BTreeSet;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::config::Stage;
use crate::content::{File, as_path, starting_with};
use crate::model::{Matcher, Result};
use crate::packages::Packages;
use crate::project::Project;

/// Files that say what a package is or what is installed for it. `inputs` cannot leave them out.
const MANIFESTS: [&str; 27] = [
    ".npmrc",
    ".python-version",
    ".tool-versions",
    ".yarnrc.yml",
    "Cargo.lock",
    "Cargo.toml",
    "Gemfile",
    "Gemfile.lock",
    "Pipfile.lock",
    "bun.lock",
    "bun.lockb",
    "composer.lock",
    "go.mod",
    "go.sum",
    "go.work",
    "npm-shrinkwrap.json",
    "package-lock.json",
    "package.json",
    "pdm.lock",
    "pnpm-lock.yaml",
    "pnpm-workspace.yaml",
    "poetry.lock",
    "pyproject.toml",
    "requirements.txt",
    "rust-toolchain.toml",
    "uv.lock",
    "yarn.lock",
];

/// Runs of places in a sorted list.
pub type Runs = Vec<Range<usize>>;

/// The start of every path inside the absolute `dir`, or `None` if that is outside the worktree.
pub fn prefix(top: &Path, dir: &Path) -> Option<Vec<u8>> {
    let inside = dir.strip_prefix(top).ok()?.as_os_str().as_bytes();
    Some(if inside.is_empty() { Vec::new() } else { [inside, b"/"].concat() })
}

/// What lies in none of the packages. One that holds another does not count as a package here, since
/// its own files may be what the inner one shares.
pub fn outside<T>(top: &Path, packages: &Packages, sorted: &[T], path: impl Fn(&T) -> &[u8]) -> Runs {
    let leaves = packages.dirs.iter().filter(|dir| is_leaf(packages, dir)).filter_map(|dir| prefix(top, dir));
    let taken = merged(leaves.map(|prefix| starting_with(sorted, &prefix, &path)).collect());
    let starts = std::iter::once(0).chain(taken.iter().map(|run| run.end));
    let ends = taken.iter().map(|run| run.start).chain([sorted.len()]);
    starts.zip(ends).map(|(start, end)| start..end).filter(|run| !run.is_empty()).collect()
}

fn is_leaf(packages: &Packages, dir: &Path) -> bool {
    let next = packages.dirs.partition_point(|known| known.as_path() <= dir);
    !packages.dirs.get(next).is_some_and(|next| next.starts_with(dir))
}

fn merged(mut runs: Runs) -> Runs {
    runs.retain(|run| !run.is_empty());
    runs.sort_by_key(|run| run.start);
    runs.dedup_by(|later, earlier| {
        let overlaps = later.start < earlier.end;
        earlier.end = if overlaps { earlier.end.max(later.end) } else { earlier.end };
        overlaps
    });
    runs
}

/// The part of the worktree that one task can depend on.
pub struct Scope<'a> {
    top: &'a Path,
    dir: &'a Path,
    packages: &'a Packages,
    /// Its own package and those that it depends on. `None` if those are unknown.
    pub closure: Option<BTreeSet<&'a Path>>,
    /// It leaves out the siblings that it does not depend on.
    is_partial: bool,
    narrowed: Option<Matcher>,
}

impl<'a> Scope<'a> {
    pub fn new(project: &'a Project, stage: &Stage, packages: &'a Packages, dir: &'a Path) -> Result<Self> {
        let top = project.top();
        let closure =
            (stage.each.is_some() || stage.inputs.is_some()).then(|| packages.closure(dir)).flatten();
        let leaves_its_dir = |pattern: &String| pattern.starts_with('/') || pattern.contains("..");
        let reaches_out =
            stage.inputs.as_ref().is_some_and(|inputs| inputs.patterns().iter().any(leaves_its_dir));
        let inputs = stage.inputs.as_ref().filter(|_| closure.is_some());
        let narrowed = inputs
            .map(|inputs| inputs.matcher(project.root_in_worktree(), &crate::model::text::relative(top, dir)))
            .transpose()?;
        Ok(Self {
            top,
            dir,
            packages,
            is_partial: stage.each.is_some() && closure.is_some() && !reaches_out,
            closure,
            narrowed,
        })
    }

    /// The runs of `sorted` that are in scope, given those that are [`outside`] every package.
    pub fn runs<T>(&self, outside: &[Range<usize>], sorted: &[T], path: impl Fn(&T) -> &[u8]) -> Runs {
        let Some(closure) = self.closure.as_ref().filter(|_| self.is_partial) else {
            return std::iter::once(0..sorted.len()).collect();
        };
        let packages = closure
            .iter()
            .filter_map(|dir| prefix(self.top, dir))
            .map(|prefix| starting_with(sorted, &prefix, &path));
        merged(packages.chain(outside.iter().cloned()).collect())
    }

    /// Whether the absolute `path` is in scope.
    pub fn covers(&self, path: &Path) -> bool {
        let Some(closure) = self.closure.as_ref().filter(|_| self.is_partial) else { return true };
        path.ancestors().any(|dir| closure.contains(dir))
            || !path.ancestors().any(|dir| self.packages.contains(dir) && is_leaf(self.packages, dir))
    }

    pub fn is_narrowed(&self) -> bool {
        self.narrowed.is_some()
    }

    /// Whether `file`, which is in scope, is left after `inputs` has narrowed it.
    pub fn keeps(&self, file: &File) -> bool {
        let Some(inputs) = &self.narrowed else { return true };
        let path = as_path(&file.path);
        let is_manifest =
            path.file_name().is_some_and(|name| MANIFESTS.iter().any(|manifest| name == *manifest));
        if inputs.matches(path) || file.mode == crate::git::worktree::GITLINK {
            return true;
        }
        let closure = self.closure.iter().flatten();
        if !is_manifest && closure.clone().nth(1).is_none() {
            return false;
        }
        let path: PathBuf = self.top.join(path);
        let is_near =
            path.starts_with(self.dir) || path.parent().is_some_and(|dir| self.dir.starts_with(dir));
        // The packages inside a task's directory are its own files, which `inputs` speaks for.
        is_manifest && is_near
            || closure.filter(|dir| !dir.starts_with(self.dir)).any(|dir| path.starts_with(dir))
    }
}
