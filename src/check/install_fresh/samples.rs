//! Telling fixtures and examples, which nobody installs, from projects that must be installed.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::manager::Lock;
use crate::git::Repo;
use crate::model::text;
use crate::project::Project;
use crate::sys::walk::{self, Want};

const KINDS: [&str; 10] = [
    "demo",
    "example",
    "fixture",
    "sample",
    "template",
    "test",
    "testdata",
    "test_data",
    "third_party",
    "vendor",
];

/// Whether a directory on the way ends in one of [`KINDS`]: `e2e-fixtures` and `__tests__`, but not
/// `test-runner` or `latest`.
pub fn is_named_as_one(dir: &Path) -> bool {
    dir.iter().any(|name| {
        let name = name.to_string_lossy().to_lowercase().replace(['-', '.'], "_");
        let name = name.trim_end_matches('_').trim_end_matches('s');
        KINDS
            .iter()
            .filter_map(|kind| name.strip_suffix(kind))
            .any(|rest| rest.is_empty() || rest.ends_with('_'))
    })
}

pub struct Samples<'a> {
    project: &'a Project,
    worked_in: OnceCell<BTreeSet<PathBuf>>,
}

impl<'a> Samples<'a> {
    pub fn new(project: &'a Project) -> Self {
        Self { project, worked_in: OnceCell::new() }
    }

    /// Whether someone has installed it, or the gate works in it.
    pub fn is_in_use(&self, lock: &Lock) -> bool {
        let Self { project, worked_in } = self;
        let mut paths = worked_in.get_or_init(|| paths_of_stages(project)).range(lock.dir().to_owned()..);
        paths.next().is_some_and(|path| path.starts_with(lock.dir()))
            || lock.mark().is_some_and(|mark| !is_tracked(project, &mark))
    }
}

/// What looks installed but is held by git is a fixture, which every checkout has.
pub fn is_tracked(project: &Project, file: &Path) -> bool {
    let is_listed = project.files().is_ok_and(|files| files.binary_search(&project.relative(file)).is_ok());
    let ask = |repo: &Repo| repo.git(["--literal-pathspecs", "ls-files", "--"]).args([file]).bytes();
    is_listed && project.repo().and_then(ask).is_ok_and(|listing| !listing.is_empty())
}

/// Each stage's `dir` and matches of `each`, and every word of the gate's commands as a path.
fn paths_of_stages(Project { root, config, .. }: &Project) -> BTreeSet<PathBuf> {
    let words = |dir: &Path, commands: &[String]| -> Vec<PathBuf> {
        let is_separator = |c: char| c.is_whitespace() || "=;&|()'\"".contains(c);
        let words = commands.iter().flat_map(|command| command.split(is_separator));
        words.map(|word| text::normal(&dir.join(word))).collect()
    };
    let mut paths = BTreeSet::from_iter(words(root, &config.setup));
    for stage in config.stages.iter().filter(|stage| stage.runs_by_default()) {
        let dir = text::normal(&root.join(stage.dir.as_deref().unwrap_or(Path::new(""))));
        paths.extend(
            stage.each.iter().flat_map(|each| walk::matching(each, root, &dir, Want::Sources)).flatten(),
        );
        paths.extend(words(&dir, &stage.run));
        paths.insert(dir);
    }
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_word_of_a_name_says_what_a_directory_is() {
        for dir in ["examples/a", "src/__fixtures__/a", "e2e-tests", "Test-Data/a", "third_party/a"] {
            assert!(is_named_as_one(Path::new(dir)), "{dir}");
        }
        for dir in ["", "web", "packages/test-runner", "latest", "docs"] {
            assert!(!is_named_as_one(Path::new(dir)), "{dir}");
        }
    }
}
