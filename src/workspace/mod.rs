//! Packages: their manifests, their workspaces, and the siblings that each depends on.

pub mod cargo;
pub mod go;
mod graph;
mod manifest;
mod members;
pub mod node_modules;
pub mod npm;
pub mod python;
mod tooling;
mod tsconfig;

use std::path::Path;

pub use graph::dependency_graph;
pub use manifest::{Manifest, Unreadable, plain_json};
pub use tooling::shared_tooling;

/// The names by which JavaScript or Python imports the package in `dir`.
pub fn import_names(dir: &Path) -> Vec<String> {
    let mut names = Vec::from_iter(npm::PackageJson::read(dir).ok().flatten().and_then(|it| it.value.name));
    if dir.join(python::MANIFEST).exists() {
        let entries =
            [dir.to_owned(), dir.join("src")].into_iter().flat_map(std::fs::read_dir).flatten().flatten();
        let modules =
            entries.map(|it| it.path()).filter(|it| it.is_dir() || it.extension() == Some("py".as_ref()));
        names.extend(modules.filter_map(|module| Some(module.file_stem()?.to_str()?.to_owned())));
    }
    names
}

pub fn has_manifest(dir: &Path) -> bool {
    [npm::MANIFEST, python::MANIFEST, cargo::MANIFEST, go::MANIFEST]
        .iter()
        .any(|name| dir.join(name).exists())
}

#[cfg(test)]
mod tests;
