//! From a workspace's globs to its members' directories.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Unreadable;
use crate::model::{Globs, text};
use crate::sys::walk::{self, Want};

/// The directories that hold a file called `manifest` and match `patterns`, where `!` excludes.
/// `declared_in` is the file that has the patterns; its own directory is never among the results.
pub fn expand(declared_in: &Path, patterns: &[String], manifest: &str) -> Result<Vec<PathBuf>, Unreadable> {
    let root = declared_in.parent().unwrap_or(declared_in);
    let mut found = BTreeSet::new();
    for pattern in patterns.iter().filter(|pattern| !pattern.starts_with('!')) {
        found.extend(matches(root, pattern).map_err(|error| Unreadable::new(declared_in, error))?);
    }
    let excluded = Globs::new(patterns.iter().filter_map(|pattern| pattern.strip_prefix('!')))
        .and_then(|globs| globs.selecting(root, root).map(|(_, glob)| Globs::exactly(&glob)).collect());
    let excluded: Vec<_> = excluded.map_err(|error| Unreadable::new(declared_in, error))?;
    let is_member = |dir: &PathBuf| {
        // `!**/test/**` also excludes a package at `test` itself, by way of its manifest.
        let manifest = dir.join(manifest);
        dir != root
            && !excluded.iter().any(|glob| glob.is_match(dir) || glob.is_match(&manifest))
            && manifest.is_file()
    };
    Ok(found.into_iter().filter(is_member).collect())
}

/// Nearly every pattern is `name` or `name/*`, which need no compiled glob.
fn matches(root: &Path, pattern: &str) -> crate::model::Result<Vec<PathBuf>> {
    let pattern = pattern.trim_matches('/');
    if !Globs::has_wildcard(pattern) {
        return Ok(vec![text::normal(&root.join(pattern))]);
    }
    if let Some(parent) = pattern.strip_suffix("/*").filter(|parent| !Globs::has_wildcard(parent))
        && let Ok(entries) = text::normal(&root.join(parent)).read_dir()
    {
        let visible =
            entries.flatten().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
        return Ok(visible.map(|entry| entry.path()).collect());
    }
    walk::matching(&Globs::new([pattern])?, root, root, Want::Sources)
}
