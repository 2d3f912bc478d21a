//! What yarn 1 ("classic") and later versions ("berry") have in common.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::{Package, berry, classic, read_package};
use crate::check::install_fresh::survey::{Checked, Survey};
use crate::formats::lockfile::yarn::parse;
use crate::workspace::npm::listed_members;

pub fn check(survey: &mut Survey<'_>) -> Checked {
    let lock = survey.read_lockfile(parse)?;
    let workspaces = workspaces(survey.dir.to_owned(), lock.is_berry)?;
    let check = if lock.is_berry { berry::check } else { classic::check };
    check(survey, &lock.entries, &workspaces)
}

/// The root, and then its members. Berry's may have members of their own.
fn workspaces(root: PathBuf, may_nest: bool) -> Checked<Vec<Package>> {
    let (mut workspaces, mut seen) = (Vec::new(), BTreeSet::from([root.clone()]));
    let mut pending = vec![root];
    while let Some(dir) = pending.pop() {
        let package = read_package(&dir)?;
        if may_nest || workspaces.is_empty() {
            pending.extend(
                listed_members(&package)?.into_iter().rev().filter(|member| seen.insert(member.clone())),
            );
        }
        workspaces.push(package);
    }
    Ok(workspaces)
}

/// A key of `resolutions`, such as `a/**/@s/b@^1`, as its descriptors: `["a", "**", "@s/b@^1"]`.
pub fn resolution_path(mut key: &str) -> Vec<&str> {
    let mut path = Vec::new();
    loop {
        let after_scope = if key.starts_with('@') { key.find('/').map_or(0, |at| at + 1) } else { 0 };
        // A range with a protocol may hold slashes, and only the last descriptor has need of one.
        let end = key[after_scope..].find('/').map(|at| after_scope + at);
        match end.filter(|end| !key[..*end].contains(':') || key[..*end].contains("@npm:")) {
            Some(end) => {
                path.push(&key[..end]);
                key = &key[end + 1..];
            }
            None => return [path, vec![key]].concat(),
        }
    }
}
