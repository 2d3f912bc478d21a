//! npm's lockfile does not record `overrides`, so they are judged by the versions that it holds.

use std::collections::HashMap;

use serde_json::Value;

use crate::formats::lockfile::range::satisfies;
use crate::formats::lockfile::split_descriptor;
use crate::workspace::npm::PackageJson;

struct Override<'a> {
    /// The key that it is nested in, such as `parent@^1`.
    parent: Option<&'a str>,
    is_deep: bool,
    /// The versions that it replaces; empty for all.
    replaces: &'a str,
    range: &'a str,
}

/// By the name of the package that they replace.
pub struct Overrides<'a>(HashMap<&'a str, Vec<Override<'a>>>);

/// What keeps a locked version from serving a dependency.
pub enum Breach<'a> {
    Range,
    Override(&'a str),
}

impl<'a> Overrides<'a> {
    pub fn of(root: &'a PackageJson) -> Self {
        let mut overrides: HashMap<_, Vec<_>> = HashMap::new();
        let mut pending = vec![(None, false, &root.overrides)];
        while let Some((parent, is_deep, table)) = pending.pop() {
            for (key, value) in table.as_object().into_iter().flatten().filter(|(key, _)| *key != ".") {
                pending.push((Some(key.as_str()), parent.is_some(), value));
                let range = value.as_str().or_else(|| value.get(".").and_then(Value::as_str));
                if let Some(range) = range.and_then(|range| super::dereferenced(root, range)) {
                    let (name, replaces) = split_descriptor(key);
                    overrides.entry(name).or_default().push(Override { parent, is_deep, replaces, range });
                }
            }
        }
        Self(overrides)
    }

    /// Judges `version` for the dependency `name: range` of the package `from`, a name and a version.
    pub fn breach(&self, from: (&str, &str), name: &str, range: &str, version: &str) -> Option<Breach<'a>> {
        let allows = |range| satisfies(version, range) != Some(false);
        let overrides = self.0.get(name).map(Vec::as_slice).unwrap_or_default();
        if overrides.iter().any(|it| allows(it.range)) {
            return None;
        }
        let surely_applies = |it: &&Override<'_>| {
            let is_under_parent = it.parent.map(split_descriptor).is_none_or(|(parent, versions)| {
                !it.is_deep && parent == from.0 && satisfies(from.1, versions) == Some(true)
            });
            is_under_parent && satisfies(version, it.replaces) == Some(true)
        };
        let breached = overrides.iter().find(surely_applies).map(|it| Breach::Override(it.range));
        breached.or_else(|| (!allows(range)).then_some(Breach::Range))
    }
}
