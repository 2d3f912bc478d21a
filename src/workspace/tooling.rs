//! The packages that serve a whole npm-family workspace, such as a shared lint configuration.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Unreadable;
use super::npm::{self, PackageJson};

/// The members that a workspace above any of `dirs` lists in its root's `devDependencies`. Every package's scripts
/// find those, though no manifest of theirs says so.
pub fn shared_tooling(top: &Path, dirs: &[PathBuf]) -> Result<Vec<PathBuf>, Unreadable> {
    let above = dirs.iter().flat_map(|dir| dir.ancestors().skip(1)).filter(|root| root.starts_with(top));
    let mut tooling = Vec::new();
    for root in above.collect::<BTreeSet<_>>() {
        let Some(manifest) = PackageJson::read(root)?.filter(|it| !it.dev_dependencies.is_empty()) else {
            continue;
        };
        for member in npm::members(root)? {
            // One that cannot be read may have any name.
            let is_listed = PackageJson::read(&member).map_or(true, |package| {
                package
                    .and_then(|it| it.value.name)
                    .is_some_and(|name| manifest.dev_dependencies.contains_key(&name))
            });
            tooling.extend(is_listed.then_some(member));
        }
    }
    Ok(tooling)
}
