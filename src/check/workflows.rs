//! A project's workflows and local actions, read from disk.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::parallel;
use crate::formats::workflow::{Action, Workflow};
use crate::formats::yaml;
use crate::model::{Finding, text};
use crate::sys::{self, fs::read_text};

/// From the top of the worktree.
pub const DIR: &str = ".github/workflows";
/// The rule of a finding about a file that cannot be read.
pub const UNREADABLE: &str = "unreadable";
const MAX_BYTES: u64 = 8 << 20;
/// So many workflows are parsed in the time that a thread takes to pay for itself.
const FEW: usize = 3;

/// A file that was read.
#[derive(Debug, Clone)]
pub struct File<T> {
    /// From the top of the worktree.
    pub path: PathBuf,
    /// As findings name it: from the root.
    pub shown: PathBuf,
    pub content: T,
}

impl<T> File<T> {
    /// The absolute directory that holds it.
    pub fn dir(&self, top: &Path) -> PathBuf {
        text::normal(&top.join(self.path.with_file_name("")))
    }
}

#[derive(Debug, Clone)]
pub struct Workflows {
    /// In the order of their names.
    pub files: Vec<File<Workflow>>,
    /// One for each workflow that is not in `files`.
    pub unreadable: Vec<Finding>,
    top: PathBuf,
    root: PathBuf,
}

impl Workflows {
    /// `top` is the top of the worktree and `root` the directory of `gate.toml`, both absolute.
    pub fn load(top: &Path, root: &Path) -> Self {
        let (top, root) = (top.to_owned(), root.to_owned());
        let mut all = Self { files: Vec::new(), unreadable: Vec::new(), top, root };
        let paths = all.list().unwrap_or_else(|error| {
            all.unreadable.push(unreadable(&all.shown(Path::new(DIR)), None, error));
            Vec::new()
        });
        let workers = if paths.len() > FEW { sys::cpu_count().min(paths.len() / FEW + 1) } else { 1 };
        for read in parallel::map(&paths, workers, |path| all.read(path.clone(), Workflow::parse)) {
            match read {
                Ok(file) => all.files.push(file),
                Err(finding) => all.unreadable.push(finding),
            }
        }
        all
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.unreadable.is_empty()
    }

    /// The reusable workflow at the `path` of a local `uses`, if it exists and could be read.
    pub fn called(&self, path: &str) -> Option<&File<Workflow>> {
        let path = text::normal(Path::new(path));
        self.files.iter().find(|file| file.path == path)
    }

    /// The action in the directory `dir` of a local `uses`. There may be none, since an earlier
    /// step can check one out.
    pub fn action(&self, dir: &str) -> Result<Option<File<Action>>, Finding> {
        let paths = ["action.yml", "action.yaml"].map(|name| text::normal(&Path::new(dir).join(name)));
        let path = paths.into_iter().find(|path| path.is_relative() && self.top.join(path).exists());
        path.map(|path| self.read(path, Action::parse)).transpose()
    }

    fn list(&self) -> std::io::Result<Vec<PathBuf>> {
        let entries = match self.top.join(DIR).read_dir() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?,
        };
        let paths = entries.map(|entry| Ok(Path::new(DIR).join(entry?.file_name())));
        let mut paths = paths.collect::<std::io::Result<Vec<_>>>()?;
        let is_yaml = |end: &std::ffi::OsStr| ["yml", "yaml"].iter().any(|it| end.eq_ignore_ascii_case(it));
        paths.retain(|path| path.extension().is_some_and(is_yaml));
        paths.sort();
        Ok(paths)
    }

    fn read<T>(&self, path: PathBuf, parse: fn(&str) -> Result<T, yaml::Error>) -> Result<File<T>, Finding> {
        let shown = self.shown(&path);
        let text = read_text(&self.top.join(&path), MAX_BYTES).map_err(|it| unreadable(&shown, None, it))?;
        let content = parse(&text).map_err(|error| unreadable(&shown, Some(error.line), error.message))?;
        Ok(File { path, shown, content })
    }

    fn shown(&self, path: &Path) -> PathBuf {
        text::relative(&self.root, &self.top.join(path))
    }
}

/// The finding for a file that cannot be read.
pub fn unreadable(file: &Path, line: Option<usize>, cause: impl std::fmt::Display) -> Finding {
    Finding::error(UNREADABLE, format!("cannot read this file: {cause}"))
        .file(file)
        .line(line)
        .remedy("repair the file")
}
