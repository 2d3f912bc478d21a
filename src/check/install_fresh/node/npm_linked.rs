//! With `install-strategy=linked`, the paths in npm's lockfile say only what depends on what.

use std::collections::{BTreeSet, HashMap};

use super::tree::{Edge, Locked, Target, Tree};
use crate::check::install_fresh::survey::Survey;
use crate::formats::lockfile::npm::{Packages, installed_name, resolve};
use crate::model::text;

pub fn is_used(survey: &Survey<'_>) -> bool {
    survey.dir.join("node_modules/.store").is_dir()
}

pub fn tree<'a>(survey: &Survey<'_>, lock: &'a Packages, members: &BTreeSet<String>) -> Tree<'a> {
    let indexes: HashMap<_, _> = lock.keys().zip(0..).collect();
    let mut tree = Tree::default();
    for (from, entry) in lock {
        let is_root = from.is_empty() || members.contains(from);
        let edge = |name: &'a String| {
            let (path, found) = resolve(lock, from, name)?;
            let target = match found.resolved.as_ref().filter(|_| found.link) {
                Some(dir) => Target::Directory(survey.dir.join(dir)),
                None => Target::Package(indexes[path]),
            };
            Some(Edge { name, target, is_optional: found.may_be_absent(), line: 1 })
        };
        let for_development = entry.dev_dependencies.keys().filter(|_| is_root);
        let names =
            entry.dependencies.keys().chain(entry.optional_dependencies.keys()).chain(for_development);
        let mut edges: Vec<_> = names.filter_map(edge).collect();
        if is_root {
            tree.roots.push((text::normal(&survey.dir.join(from)), std::mem::take(&mut edges)));
        }
        let name = entry.name.as_deref().or_else(|| installed_name(from)).unwrap_or(from);
        tree.packages.push(Locked { name, version: entry.version.as_deref(), edges, is_wanted: true });
    }
    tree
}
