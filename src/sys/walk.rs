//! Finding what globs name on disk, whether git ignores it or not.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::model::{ErrorContext, Globs, Result};

const TOOL_CACHES: [&str; 10] = [
    ".DS_Store",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
    ".tox",
    ".turbo",
    ".venv",
    "__pycache__",
    "node_modules",
    "target",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Want {
    /// Files and symbolic links. A directory that is named outright stands for all that it holds.
    Files,
    /// The same, less what lies in a tool's own cache below a wildcard.
    Inputs,
    /// Just the files and directories that match, leaving out what is installed or hidden below a wildcard.
    Sources,
}

/// The absolute paths that `globs` match, in order. `root` and `dir` are absolute. Only the
/// directories that could hold a match are read.
pub fn matching(globs: &Globs, root: &Path, dir: &Path, want: Want) -> Result<Vec<PathBuf>> {
    let matcher = globs.matcher(root, dir)?;
    let mut found = BTreeSet::new();
    for (pattern, anchored) in globs.selecting(root, dir) {
        let (start, pattern) = pattern.strip_prefix('/').map_or((dir, pattern), |rest| (root, rest));
        let parts: Vec<_> = pattern.split('/').filter(|part| !part.is_empty()).collect();
        let (fixed, wild) =
            parts.split_at(parts.iter().take_while(|part| !Globs::has_wildcard(part)).count());
        let start = crate::model::text::normal(&start.join(fixed.join("/")));
        let may_name_a_directory =
            want != Want::Sources && !wild.last().is_some_and(|last| last.contains(['*', '?']));
        let any_depth = may_name_a_directory || pattern.contains("**");
        let exact = (want == Want::Sources).then(|| Globs::exactly(&anchored)).transpose()?;
        let skipped = |name: &str| {
            name == ".git"
                || want == Want::Inputs && TOOL_CACHES.contains(&name) && !wild.contains(&name)
                || want == Want::Sources
                    && (name == "node_modules"
                        || name.starts_with('.') && !wild.iter().any(|part| part.starts_with('.')))
        };
        let walk = WalkDir::new(&start).max_depth(if any_depth { usize::MAX } else { wild.len() });
        for entry in walk
            .into_iter()
            .filter_entry(|entry| entry.depth() == 0 || !skipped(&entry.file_name().to_string_lossy()))
        {
            let entry = match entry {
                Err(error)
                    if error.io_error().is_some_and(|e| {
                        matches!(e.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
                    }) =>
                {
                    continue;
                }
                entry => entry.context(|| format!("cannot search for `{pattern}`"))?,
            };
            let is_wanted =
                exact.as_ref().map_or(!entry.file_type().is_dir(), |exact| exact.is_match(entry.path()));
            if is_wanted && matcher.matches(entry.path()) {
                found.insert(entry.into_path());
            }
        }
    }
    Ok(found.into_iter().collect())
}
