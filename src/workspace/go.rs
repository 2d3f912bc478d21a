//! go.mod and go.work.

use std::path::{Path, PathBuf};

use super::graph::Roots;
use super::{Manifest, Unreadable};
use crate::formats::lockfile::Malformed;

pub const MANIFEST: &str = "go.mod";
pub const WORKSPACE: &str = "go.work";

/// The directories that a go.mod or a go.work names in `replace` and `use`.
pub fn local_modules(file: PathBuf) -> Result<Option<Vec<PathBuf>>, Unreadable> {
    let file = Manifest::read(file, local_paths)?;
    Ok(file.map(|file| file.iter().map(|path| file.dir().join(path)).collect()))
}

fn local_paths(text: &str) -> Result<Vec<String>, Malformed> {
    let (mut paths, mut block) = (Vec::new(), None);
    for line in text.lines().map(|line| line.split("//").next().unwrap_or_default().trim()) {
        if let Some(verb) = line.strip_suffix('(') {
            block = Some(verb.trim());
        } else if line == ")" {
            block = None;
        } else {
            let target = match block.map(|verb| (verb, line)).or_else(|| line.split_once([' ', '\t'])) {
                Some(("use", path)) => Some(path),
                Some(("replace", rule)) => rule.split_once("=>").map(|(_, target)| target),
                _ => None,
            };
            // A replacement by another module has a version after it.
            let is_path = |target: &&str| {
                !target.is_empty() && (target.starts_with(['.', '/', '"', '`']) || !target.contains(' '))
            };
            paths.extend(
                target.map(str::trim).filter(is_path).map(|path| path.trim_matches(['"', '`']).to_owned()),
            );
        }
    }
    match block {
        Some(verb) => Err(Malformed::new(text.lines().count(), format!("`{verb} (` is never closed"))),
        None => Ok(paths),
    }
}

/// Finds the local modules that a go.mod depends on.
#[derive(Default)]
pub(super) struct Links(Roots<Vec<PathBuf>>);

impl Links {
    /// Under a go.work, a module may import any other without requiring it.
    pub fn of(&mut self, dir: &Path, top: &Path) -> Result<Vec<PathBuf>, Unreadable> {
        let mut links = local_modules(dir.join(MANIFEST))?.unwrap_or_default();
        let workspaces = self.0.above(dir, top, |at| local_modules(at.join(WORKSPACE)))?;
        links.extend(workspaces.first().into_iter().flat_map(|(_, modules)| modules.iter().cloned()));
        Ok(links)
    }
}
