//! pyproject.toml, and uv's workspaces.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::{Table, Value};

use super::graph::{Names, Roots};
use super::{Manifest, Unreadable, members};

pub const MANIFEST: &str = "pyproject.toml";

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Pyproject {
    pub project: Project,
    /// Each entry is a requirement, or a table that includes another group.
    dependency_groups: BTreeMap<String, Vec<Value>>,
    build_system: BuildSystem,
    tool: Tools,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Project {
    pub name: Option<String>,
    dependencies: Vec<String>,
    optional_dependencies: BTreeMap<String, Vec<String>>,
    dynamic: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct BuildSystem {
    requires: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Tools {
    uv: Uv,
    poetry: Table,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Uv {
    workspace: Option<Workspace>,
    sources: Table,
    dev_dependencies: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Workspace {
    members: Vec<String>,
    exclude: Vec<String>,
}

impl Pyproject {
    pub fn read(dir: &Path) -> Result<Option<Manifest<Self>>, Unreadable> {
        Manifest::toml(dir.join(MANIFEST))
    }

    /// Every requirement, such as `ruff>=0.9`: of the project, its extras, its groups and its build.
    pub fn requirements(&self) -> impl Iterator<Item = &str> {
        let lists = [&self.project.dependencies, &self.tool.uv.dev_dependencies, &self.build_system.requires];
        let listed = lists.into_iter().chain(self.project.optional_dependencies.values()).flatten();
        listed.map(String::as_str).chain(self.dependency_groups.values().flatten().filter_map(Value::as_str))
    }
}

/// A requirement's name in its normal form, and all that follows the name.
pub fn split_requirement(requirement: &str) -> (String, &str) {
    let requirement = requirement.trim();
    let end = requirement.find(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c));
    let (name, rest) = requirement.split_at(end.unwrap_or(requirement.len()));
    let words: Vec<_> = name.split(['-', '_', '.']).filter(|word| !word.is_empty()).collect();
    (words.join("-").to_ascii_lowercase(), rest.trim_start())
}

/// The members of the uv workspace at `root`, without the root. Empty if it is no workspace.
pub fn members(root: &Path) -> Result<Vec<PathBuf>, Unreadable> {
    Pyproject::read(root)?.map_or(Ok(Vec::new()), |manifest| listed_members(&manifest))
}

fn listed_members(manifest: &Manifest<Pyproject>) -> Result<Vec<PathBuf>, Unreadable> {
    let Some(Workspace { members, exclude }) = &manifest.tool.uv.workspace else { return Ok(Vec::new()) };
    let globs: Vec<_> =
        members.iter().cloned().chain(exclude.iter().map(|glob| format!("!{glob}"))).collect();
    members::expand(&manifest.file, &globs, MANIFEST)
}

/// Finds the local projects that a pyproject.toml depends on.
#[derive(Default)]
pub(super) struct Links {
    roots: Roots<Root>,
    among_dirs: Option<Names>,
}

struct Root {
    members: Vec<PathBuf>,
    /// The members, and the sources that they inherit.
    names: Names,
}

impl Links {
    pub fn of(&mut self, dir: &Path, top: &Path, dirs: &[PathBuf]) -> Result<Vec<PathBuf>, Unreadable> {
        let Some(manifest) = Pyproject::read(dir)? else { return Ok(Vec::new()) };
        let Tools { uv, poetry } = &manifest.tool;
        if poetry.is_empty() && manifest.project.dynamic.iter().any(|key| key.ends_with("dependencies")) {
            return Err(Unreadable::new(&manifest.file, "only a build can tell its dependencies"));
        }
        let name_of = |dir: &Path| {
            Ok(Pyproject::read(dir)?.and_then(|it| Some(split_requirement(it.project.name.as_ref()?).0)))
        };
        let among_dirs = self.among_dirs.get_or_insert_with(|| Names::of(dirs, name_of));
        let roots = self.roots.above(dir, top, |at| {
            if at == dir && uv.workspace.is_none() {
                return Ok(None);
            }
            let Some(root) = Pyproject::read(at)?.filter(|root| root.tool.uv.workspace.is_some()) else {
                return Ok(None);
            };
            let members = listed_members(&root)?;
            let mut names = Names::of(members.iter().chain([&at.to_owned()]), name_of);
            for (name, source) in &root.tool.uv.sources {
                paths_in(source)
                    .into_iter()
                    .for_each(|path| names.add(split_requirement(name).0, at.join(path)));
            }
            Ok(Some(Root { members, names }))
        })?;

        let poetry =
            ["dependencies", "dev-dependencies", "group"].into_iter().filter_map(|key| poetry.get(key));
        let paths = uv.sources.values().chain(poetry).flat_map(paths_in);
        let mut links: Vec<_> =
            paths.chain(manifest.requirements().filter_map(local_path)).map(|path| dir.join(path)).collect();
        let wanted: Vec<_> =
            manifest.requirements().map(|requirement| split_requirement(requirement).0).collect();
        for names in roots.iter().map(|(_, root)| &root.names).chain([&*among_dirs]) {
            links.extend(names.find(&wanted));
        }
        links.extend(roots.iter().filter(|(at, _)| *at == dir).flat_map(|(_, root)| root.members.clone()));
        Ok(links)
    }
}

/// The local projects that a pip requirements file names.
pub(super) fn requirements_links(file: PathBuf) -> Result<Vec<PathBuf>, Unreadable> {
    let Some(file) = Manifest::read(file, |_| Ok(()))? else { return Ok(Vec::new()) };
    let words = file.text.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace);
    Ok(words.filter_map(local_path).map(|path| file.dir().join(path)).collect())
}

/// Every `path` at or below `value`.
fn paths_in(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(values) => values.iter().flat_map(paths_in).collect(),
        Value::Table(table) => table
            .get("path")
            .and_then(Value::as_str)
            .into_iter()
            .chain(table.values().flat_map(paths_in))
            .collect(),
        _ => Vec::new(),
    }
}

/// The path in `../a[extra]`, `a @ file:../a`, or Hatch's and PDM's forms of that.
fn local_path(requirement: &str) -> Option<&str> {
    let target = requirement.rsplit(['@']).next()?.trim_start_matches("-e ").trim();
    let target = target.split([';', '#', '[']).next()?.trim_end();
    let prefixes = ["{root:uri}/", "file:///${PROJECT_ROOT}/", "file://", "file:"];
    let path = prefixes.iter().find_map(|prefix| target.strip_prefix(prefix));
    path.or_else(|| target.starts_with('.').then_some(target))
}
