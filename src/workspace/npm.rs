//! package.json, and the workspaces of npm, pnpm and yarn.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::graph::{Names, Roots};
use super::{Manifest, Unreadable, members};
use crate::formats::lockfile::split_descriptor;
use crate::formats::yaml::Node;

pub const MANIFEST: &str = "package.json";
pub const PNPM_WORKSPACE: &str = "pnpm-workspace.yaml";

pub type Strings = BTreeMap<String, String>;

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "an object")]
pub struct PackageJson {
    pub name: Option<String>,
    #[serde(deserialize_with = "strings")]
    pub scripts: Strings,
    #[serde(deserialize_with = "strings")]
    pub dependencies: Strings,
    #[serde(deserialize_with = "strings")]
    pub dev_dependencies: Strings,
    #[serde(deserialize_with = "strings")]
    pub optional_dependencies: Strings,
    #[serde(deserialize_with = "strings")]
    pub peer_dependencies: Strings,
    workspaces: Option<Workspaces>,
    /// Such as `pnpm@10.4.1`.
    pub package_manager: Option<String>,
    /// npm's, which nest.
    pub overrides: Value,
    /// yarn's overrides, which pnpm also reads.
    #[serde(deserialize_with = "strings")]
    pub resolutions: Strings,
    pub pnpm: Value,
}

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "`workspaces` must be a list of globs, or an object with one in `packages`")]
enum Workspaces {
    List(Vec<String>),
    Object {
        #[serde(default)]
        packages: Vec<String>,
    },
}

/// Leaves out values of other types, which people use for comments.
fn strings<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Strings, D::Error> {
    let entries = Option::<BTreeMap<String, Value>>::deserialize(deserializer)?.into_iter().flatten();
    Ok(entries.filter_map(|(key, value)| Some((key, String::deserialize(value).ok()?))).collect())
}

impl PackageJson {
    pub fn read(dir: &Path) -> Result<Option<Manifest<Self>>, Unreadable> {
        Manifest::json(dir.join(MANIFEST))
    }

    /// The four tables of dependencies, each with its key.
    pub fn sections(&self) -> [(&'static str, &Strings); 4] {
        [
            ("dependencies", &self.dependencies),
            ("devDependencies", &self.dev_dependencies),
            ("optionalDependencies", &self.optional_dependencies),
            ("peerDependencies", &self.peer_dependencies),
        ]
    }

    /// The globs of `workspaces`, in either form.
    pub fn workspaces(&self) -> Option<&[String]> {
        self.workspaces
            .as_ref()
            .map(|(Workspaces::List(packages) | Workspaces::Object { packages })| &**packages)
    }
}

/// The members of the workspace whose root is `root`, without the root. Empty if it is no workspace.
pub fn members(root: &Path) -> Result<Vec<PathBuf>, Unreadable> {
    Ok(declared_members(root)?.unwrap_or_default())
}

fn declared_members(root: &Path) -> Result<Option<Vec<PathBuf>>, Unreadable> {
    if let Some(members) = pnpm_workspace(root)?.as_ref().map(pnpm_members).transpose()?.flatten() {
        return Ok(Some(members));
    }
    let manifest = PackageJson::read(root)?.filter(|manifest| manifest.workspaces.is_some());
    manifest.as_ref().map(listed_members).transpose()
}

/// The members that a package.json lists, which are those of npm and yarn.
pub fn listed_members(manifest: &Manifest<PackageJson>) -> Result<Vec<PathBuf>, Unreadable> {
    members::expand(&manifest.file, manifest.workspaces().unwrap_or_default(), MANIFEST)
}

pub fn pnpm_workspace(root: &Path) -> Result<Option<Manifest<Node>>, Unreadable> {
    Manifest::yaml(root.join(PNPM_WORKSPACE))
}

/// `None` if the file only holds settings.
pub fn pnpm_members(workspace: &Manifest<Node>) -> Result<Option<Vec<PathBuf>>, Unreadable> {
    let Some(packages) = workspace.get("packages") else { return Ok(None) };
    // To pnpm, `a/**` takes in `a` itself.
    let globs =
        packages.one_or_many().iter().flat_map(|glob| [Some(glob.text()), glob.text().strip_suffix("/**")]);
    let globs: Vec<_> = globs.flatten().map(str::to_owned).collect();
    members::expand(&workspace.file, &globs, MANIFEST).map(Some)
}

/// Finds the local packages that a package.json depends on.
#[derive(Default)]
pub(super) struct Links {
    manifests: HashMap<PathBuf, Result<Option<PackageJson>, Unreadable>>,
    roots: Roots<Root>,
    among_dirs: Option<Names>,
}

struct Root {
    members: Vec<PathBuf>,
    names: Names,
    /// Directories that overrides may put anywhere in the tree of dependencies.
    overrides: Vec<PathBuf>,
}

impl Links {
    /// `packages` are further names to look up, such as those that a tsconfig extends.
    pub fn of(
        &mut self,
        dir: &Path,
        packages: &[String],
        top: &Path,
        dirs: &[PathBuf],
    ) -> Result<Vec<PathBuf>, Unreadable> {
        let Self { manifests, roots, among_dirs } = self;
        let mut name_of =
            |dir: &Path| Ok(remembered(manifests, dir)?.and_then(|package| package.name.clone()));
        let among_dirs = among_dirs.get_or_insert_with(|| Names::of(dirs, &mut name_of));
        let roots = roots.above(dir, top, |root| {
            let Some(members) = declared_members(root)? else { return Ok(None) };
            let names = Names::of(members.iter().chain([&root.to_owned()]), &mut name_of);
            Ok(Some(Root { members, names, overrides: local_overrides(root)? }))
        })?;

        let mut links = Vec::new();
        let mut wanted: Vec<&str> = packages.iter().map(String::as_str).collect();
        let sections = remembered(manifests, dir)?.map(PackageJson::sections);
        for (name, range) in sections.into_iter().flatten().flat_map(|(_, section)| section) {
            wanted.push(name);
            wanted.extend(aliased(range));
            links.extend(local_path(range).map(|path| dir.join(path)));
        }
        for names in roots.iter().map(|(_, root)| &root.names).chain([&*among_dirs]) {
            links.extend(names.find(&wanted));
        }
        for (at, root) in &roots {
            links.extend_from_slice(&root.overrides);
            if *at == dir {
                links.extend_from_slice(&root.members);
            }
        }
        Ok(links)
    }
}

fn remembered<'a>(
    manifests: &'a mut HashMap<PathBuf, Result<Option<PackageJson>, Unreadable>>,
    dir: &Path,
) -> Result<Option<&'a PackageJson>, Unreadable> {
    let read = || Ok(PackageJson::read(dir)?.map(|manifest| manifest.value));
    manifests.entry(dir.to_owned()).or_insert_with(read).as_ref().map(Option::as_ref).map_err(Clone::clone)
}

fn local_overrides(root: &Path) -> Result<Vec<PathBuf>, Unreadable> {
    let manifest = PackageJson::read(root)?.map(|manifest| manifest.value).unwrap_or_default();
    let workspace = pnpm_workspace(root)?;
    let mut ranges: Vec<&str> = manifest.resolutions.values().map(String::as_str).collect();
    let overrides = workspace.iter().filter_map(|workspace| workspace.get("overrides"));
    ranges.extend(overrides.flat_map(Node::descendants).map(Node::text));
    let mut nested = vec![&manifest.overrides, &manifest.pnpm["overrides"]];
    while let Some(value) = nested.pop() {
        ranges.extend(value.as_str());
        nested.extend(value.as_object().into_iter().flat_map(|object| object.values()));
    }
    Ok(ranges.into_iter().filter_map(local_path).map(|path| root.join(path)).collect())
}

/// The path in a range such as `file:../a`, `workspace:../a` or plain `../a`.
pub fn local_path(range: &str) -> Option<&str> {
    let is_path = |path: &&str| path.starts_with(['.', '/']);
    match range.split_once(':') {
        Some(("file" | "link" | "portal", path)) => Some(path),
        // yarn also takes `workspace:packages/a`, which the dependency's name finds.
        Some(("workspace", path)) => Some(path).filter(is_path),
        _ => Some(range).filter(is_path),
    }
}

/// The package that a range such as `npm:a@1` or `workspace:@scope/a@*` stands for.
fn aliased(range: &str) -> Option<&str> {
    let target = range.strip_prefix("npm:").or_else(|| range.strip_prefix("workspace:"))?;
    Some(split_descriptor(target).0)
}
