//! Cargo.toml, and Cargo's workspaces.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::Value;

use super::graph::Roots;
use super::{Manifest, Unreadable, members};
use crate::model::text;

pub const MANIFEST: &str = "Cargo.toml";

/// Each is a version or a table.
pub type Dependencies = BTreeMap<String, Value>;

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct CargoToml {
    pub package: Option<Package>,
    pub workspace: Option<Workspace>,
    dependencies: Dependencies,
    #[serde(alias = "dev_dependencies")]
    dev_dependencies: Dependencies,
    #[serde(alias = "build_dependencies")]
    build_dependencies: Dependencies,
    target: BTreeMap<String, CargoToml>,
    patch: BTreeMap<String, Dependencies>,
    replace: Dependencies,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Package {
    pub name: String,
    workspace: Option<PathBuf>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Workspace {
    members: Vec<String>,
    exclude: Vec<String>,
    pub dependencies: Dependencies,
}

impl CargoToml {
    pub fn read(dir: &Path) -> Result<Option<Manifest<Self>>, Unreadable> {
        Manifest::toml(dir.join(MANIFEST))
    }

    /// Every table of dependencies, with the keys that lead to it.
    pub fn sections(&self) -> Vec<(Vec<&str>, &Dependencies)> {
        let mut sections = vec![
            (vec!["dependencies"], &self.dependencies),
            (vec!["dev-dependencies"], &self.dev_dependencies),
            (vec!["build-dependencies"], &self.build_dependencies),
        ];
        for (target, tables) in &self.target {
            let under = |(keys, section)| ([vec!["target", target], keys].concat(), section);
            sections.extend(tables.sections().into_iter().map(under));
        }
        sections
    }

    fn patches(&self, dir: &Path) -> Vec<(String, PathBuf)> {
        let patches = self.patch.values().flatten().chain(&self.replace);
        patches
            .filter_map(|(key, patch)| Some((crate_name(key, patch).to_owned(), path(patch, dir)?)))
            .collect()
    }
}

/// The members that the workspace at `root` lists, without the root. Empty if it is no workspace.
pub fn members(root: &Path) -> Result<Vec<PathBuf>, Unreadable> {
    let Some(manifest) = CargoToml::read(root)? else { return Ok(Vec::new()) };
    let Some(workspace) = &manifest.workspace else { return Ok(Vec::new()) };
    let under = |paths: &[String], dir: &Path| {
        paths.iter().any(|path| dir.starts_with(text::normal(&root.join(path))))
    };
    let mut members = members::expand(&manifest.file, &workspace.members, MANIFEST)?;
    members.retain(|dir| !under(&workspace.exclude, dir) || under(&workspace.members, dir));
    Ok(members)
}

fn path(dependency: &Value, dir: &Path) -> Option<PathBuf> {
    Some(dir.join(dependency.get("path")?.as_str()?))
}

/// The crate that the dependency under `key` is, which may have been renamed.
pub fn crate_name<'a>(key: &'a str, dependency: &'a Value) -> &'a str {
    dependency.get("package").and_then(Value::as_str).unwrap_or(key)
}

/// Finds the local crates that a Cargo.toml depends on.
#[derive(Default)]
pub(super) struct Links(Roots<Root>);

struct Root {
    dependencies: Dependencies,
    patches: Vec<(String, PathBuf)>,
}

impl Links {
    pub fn of(&mut self, dir: &Path, top: &Path) -> Result<Vec<PathBuf>, Unreadable> {
        let Some(manifest) = CargoToml::read(dir)? else { return Ok(Vec::new()) };
        let named_root = manifest.package.as_ref().and_then(|package| package.workspace.as_ref());
        let start = named_root.map_or_else(|| dir.to_owned(), |root| text::normal(&dir.join(root)));
        let roots = self.0.above(&start, top, |at| {
            let config = Manifest::<CargoToml>::toml(at.join(".cargo/config.toml")).ok().flatten();
            let mut root = Root { dependencies: Dependencies::new(), patches: Vec::new() };
            root.patches.extend(config.into_iter().flat_map(|config| config.patches(at)));
            let read;
            let manifest = if at == dir {
                Some(&manifest)
            } else {
                read = CargoToml::read(at)?;
                read.as_ref()
            };
            if let Some(manifest) = manifest {
                root.patches.extend(manifest.patches(at));
                root.dependencies.extend(manifest.workspace.iter().flat_map(|it| it.dependencies.clone()));
            }
            Ok(Some(root))
        })?;

        let mut links = if manifest.workspace.is_some() { members(dir)? } else { Vec::new() };
        let mut remote = Vec::new();
        for (key, declared) in manifest.sections().into_iter().flat_map(|(_, section)| section) {
            let inherited = declared
                .get("workspace")
                .and_then(|_| roots.iter().find_map(|(at, root)| Some((root.dependencies.get(key)?, *at))));
            let (dependency, from) = inherited.unwrap_or((declared, dir));
            match path(dependency, from) {
                Some(path) => links.push(path),
                None => remote.push(crate_name(key, dependency)),
            }
        }
        let patches = || roots.iter().flat_map(|(_, root)| &root.patches);
        // A crate from a registry may itself depend on any crate that is patched.
        let any = remote.iter().any(|name| patches().all(|(patched, _)| patched != name));
        links.extend(
            patches().filter(|(name, _)| any || remote.contains(&&**name)).map(|(_, path)| path.clone()),
        );
        Ok(links)
    }
}
