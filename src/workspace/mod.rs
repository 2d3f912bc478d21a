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

pub use graph::dependency_graph;
pub use manifest::{Manifest, Unreadable, plain_json};
pub use tooling::shared_tooling;

pub fn has_manifest(dir: &std::path::Path) -> bool {
    [npm::MANIFEST, python::MANIFEST, cargo::MANIFEST, go::MANIFEST]
        .iter()
        .any(|name| dir.join(name).exists())
}

#[cfg(test)]
mod tests;
