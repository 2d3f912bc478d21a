//! Saying why a key differs from that of the last pass.

use std::collections::BTreeSet;
use std::path::Path;

use super::environment::{self, Environment};
use super::files::CONTENT;
use super::{Key, Keyer, Parts};
use crate::config::Stage;
use crate::content::{Change, Snapshot, as_path};
use crate::model::text;
use crate::store::{Packed, Passes, Record};

impl Keyer<'_> {
    /// What has changed between `earlier` and `key`, which is that of the task of `stage` in `dir`.
    pub fn explain(&mut self, stage: &Stage, dir: &Path, key: &Key, earlier: &Passes) -> String {
        let mut parts: Parts = serde_json::from_str(earlier.parts.get()).unwrap_or_default();
        let mut current = key.parts.clone();
        let store = &self.layout.project.store;
        if let Some(before) =
            parts.get(environment::PART).and_then(|digest| Environment::read(&store.passes_file(digest)))
        {
            current.extend(self.conditions.environment(stage).variables.clone());
            parts.extend(before.variables);
            [&mut parts, &mut current].into_iter().for_each(|parts| _ = parts.remove(environment::PART));
        }
        let names: BTreeSet<_> = current.keys().chain(parts.keys()).collect();
        let describe = |name: &String| match (parts.get(name), current.get(name)) {
            (before, now) if before == now => None,
            _ if name == CONTENT => Some(format!(
                "{} changed",
                self.changed_files(stage, dir, &earlier.content).unwrap_or(CONTENT.into())
            )),
            (None, _) => Some(format!("{name} is new")),
            (_, None) => Some(format!("{name} is gone")),
            _ => Some(format!("{name} changed")),
        };
        text::some_of(&names.into_iter().filter_map(describe).collect::<Vec<_>>())
    }

    fn changed_files(&mut self, stage: &Stage, dir: &Path, tree: &str) -> Option<String> {
        let project = self.layout.project;
        let earlier = Snapshot::read(&project.store.listing_file(tree))?;
        let packages = self.layout.of(stage).ok()?;
        let scope = self.scope(stage, &packages, dir).ok()?;
        let changed = self
            .content
            .snapshot
            .changes(&earlier)
            .filter(|&(file, change)| change != Change::Touched && scope.keeps(file));
        let paths = changed
            .map(|(file, _)| project.top().join(as_path(&file.path)))
            .filter(|path| scope.covers(path));
        let names: Vec<_> = paths.map(|path| project.relative(&path).display().to_string()).collect();
        (!names.is_empty()).then(|| text::some_of(&names))
    }
}
