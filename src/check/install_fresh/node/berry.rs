//! yarn 2 and later. Its lockfile has a copy of each workspace's ranges, from before `resolutions`.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use super::tree::{self, Edge, Locked, Target, Tree};
use super::yarn::resolution_path;
use super::{Package, catalog_range, compare, declared, pnp, report_gone, report_unrecorded};
use crate::check::install_fresh::survey::{Checked, Rule, Survey};
use crate::formats::lockfile::split_descriptor;
use crate::formats::lockfile::yarn::{Entry, devirtualised};
use crate::formats::yaml::Node;
use crate::model::text;
use crate::workspace::Manifest;

const SETTINGS: &str = ".yarnrc.yml";

pub struct Index<'a> {
    pub entries: &'a [Entry],
    by_locator: HashMap<&'a str, usize>,
    /// By name and range, less the `::locator=` that ties a relative path to the package that has it.
    by_descriptor: HashMap<(&'a str, &'a str), Vec<Candidate>>,
    /// By the name of what they replace, in the manifest's order.
    resolutions: HashMap<&'a str, Vec<Resolution<'a>>>,
    settings: Option<&'a Node>,
}

/// The locator that a descriptor is tied to, if any, and where in the entries it leads.
type Candidate = (Option<String>, usize);

struct Resolution<'a> {
    parent: Option<&'a str>,
    replaces: &'a str,
    range: &'a str,
}

pub fn check(survey: &mut Survey<'_>, entries: &[Entry], workspaces: &[Package]) -> Checked {
    check_manifests(survey, entries, workspaces);
    if !survey.is_clean() {
        return Ok(());
    }
    let settings = Manifest::yaml(survey.dir.join(SETTINGS))?;
    let index = Index::new(entries, &workspaces[0], settings.as_deref());
    let tree = index.tree(survey);
    if !survey.is_clean() {
        return Ok(());
    }
    if uses_pnp(survey)? {
        return pnp::check(survey, &index);
    }
    tree::check(survey, &tree);
    if survey.is_clean() {
        check_sources(survey, &index)?;
    }
    Ok(())
}

fn uses_pnp(survey: &Survey<'_>) -> Checked<bool> {
    let env = &survey.task.shell.env;
    if let Some(linker) = env.text("YARN_NODE_LINKER") {
        return Ok(linker == "pnp");
    }
    for dir in survey.dir.ancestors().chain(env.path("HOME").as_deref()) {
        if let Some(linker) = Manifest::yaml(dir.join(SETTINGS))?.as_ref().and_then(|it| it.get("nodeLinker"))
        {
            return Ok(linker.text() == "pnp");
        }
    }
    // The default, unless the install was told otherwise.
    Ok(survey.dir.join(pnp::SCRIPT).exists() || !survey.dir.join("node_modules/.yarn-state.yml").exists())
}

fn check_manifests(survey: &mut Survey<'_>, entries: &[Entry], workspaces: &[Package]) {
    let recorded = entries.iter().filter_map(|entry| Some((workspace_dir(survey.dir, entry)?, entry)));
    let mut recorded: BTreeMap<_, _> = recorded.collect();
    for package in workspaces {
        let has_its_name = |entry: &&Entry| {
            package.name.as_ref().is_none_or(|it| it == split_descriptor(&entry.resolution).0)
        };
        let Some(entry) = recorded.remove(package.dir()).filter(has_its_name) else {
            report_unrecorded(survey, package.dir());
            continue;
        };
        let own = ["devDependencies", "optionalDependencies", "dependencies"];
        for (sections, copy) in [(&own[..], &entry.dependencies), (&["peerDependencies"], &entry.peers)] {
            let mut declared = declared(package, sections);
            declared.values_mut().for_each(|(_, range)| *range = plain(range));
            compare(
                survey,
                package,
                &declared,
                &copy.iter().map(|(name, range)| (&**name, plain(range))).collect(),
            );
        }
    }
    recorded.iter().for_each(|(dir, entry)| report_gone(survey, dir, entry.line));
}

fn workspace_dir(root: &Path, entry: &Entry) -> Option<PathBuf> {
    Some(text::normal(&root.join(entry.workspace()?)))
}

/// A range without the `npm:` that yarn may or may not write before it.
fn plain(range: &str) -> &str {
    Some(range.strip_prefix("npm:").unwrap_or(range)).filter(|range| !range.is_empty()).unwrap_or("*")
}

/// A range or a reference without its binding, and the locator that this names.
fn unbound(range: &str) -> (&str, Option<String>) {
    let (range, binding) = range.split_once("::").unwrap_or((range, ""));
    let mut parameters = url::form_urlencoded::parse(binding.as_bytes());
    (range, parameters.find(|(key, _)| key == "locator").map(|(_, locator)| locator.into_owned()))
}

impl<'a> Index<'a> {
    fn new(entries: &'a [Entry], root: &'a Package, settings: Option<&'a Node>) -> Self {
        let by_locator = entries.iter().enumerate().map(|(at, entry)| (&*entry.resolution, at)).collect();
        let mut index = Self {
            entries,
            by_locator,
            by_descriptor: HashMap::new(),
            resolutions: HashMap::new(),
            settings,
        };
        for (at, entry) in entries.iter().enumerate() {
            for (name, range) in entry.descriptors.iter().map(|descriptor| split_descriptor(descriptor)) {
                let (range, owner) = unbound(range);
                index.by_descriptor.entry((name, plain(range))).or_default().push((owner, at));
            }
        }
        for (key, range) in &root.resolutions {
            let (parent, descriptor) = match resolution_path(key)[..] {
                [descriptor] | ["**", descriptor] => (None, descriptor),
                [parent, descriptor] => (Some(parent), descriptor),
                _ => continue,
            };
            let (name, replaces) = split_descriptor(descriptor);
            index.resolutions.entry(name).or_default().push(Resolution { parent, replaces, range });
        }
        index
    }

    pub fn entry(&self, locator: &str) -> Option<&'a Entry> {
        self.by_locator.get(locator).map(|at| &self.entries[*at])
    }

    /// Where in the entries the dependency `name: range` of `from` leads.
    pub fn find(&self, from: &Entry, name: &str, range: &str) -> Option<usize> {
        let (from_name, from_reference) = split_descriptor(&from.resolution);
        let applies = |it: &&Resolution<'_>| {
            let is_under_parent = it.parent.map(split_descriptor).is_none_or(|(parent, reference)| {
                parent == from_name && (reference.is_empty() || plain(reference) == plain(from_reference))
            });
            is_under_parent && (it.replaces.is_empty() || plain(it.replaces) == plain(range))
        };
        let mut resolutions = self.resolutions.get(name).into_iter().flatten().filter(applies).peekable();
        if resolutions.peek().is_none() {
            return self.described(from, name, range);
        }
        resolutions.find_map(|resolution| self.described(from, name, resolution.range))
    }

    fn described(&self, from: &Entry, name: &str, range: &str) -> Option<usize> {
        let in_catalog = || catalog_range(self.settings?, range.strip_prefix("catalog:")?, name);
        let candidates = self.by_descriptor.get(&(name, plain(unbound(in_catalog().unwrap_or(range)).0)))?;
        let own = candidates.iter().find(|(owner, _)| owner.as_ref() == Some(&from.resolution));
        own.or(candidates.first()).map(|(_, at)| *at)
    }

    /// The local directory that an entry stands for, if it is linked rather than installed.
    fn directory(&self, root: &Path, entry: &Entry) -> Option<PathBuf> {
        workspace_dir(root, entry).or_else(|| {
            let (reference, owner) = unbound(split_descriptor(&entry.resolution).1);
            let path = reference.strip_prefix("link:").or_else(|| reference.strip_prefix("portal:"))?;
            Some(workspace_dir(root, self.entry(&owner?)?)?.join(path))
        })
    }

    /// Reports the dependencies that have no entry.
    fn tree(&self, survey: &mut Survey<'_>) -> Tree<'a> {
        let mut tree = Tree::default();
        let mut unlocked = BTreeMap::new();
        for entry in self.entries {
            let mut edges = Vec::new();
            for (name, range) in entry.dependencies.iter().filter(|(_, range)| !range.starts_with("jsr:")) {
                let Some(at) = self.find(entry, name, range) else {
                    unlocked.entry((name, plain(range))).or_insert(entry.line);
                    continue;
                };
                // A dependency that is also a peer gives way to what the dependent has.
                if entry.workspace().is_some() || entry.peers.iter().all(|(peer, _)| peer != name) {
                    let found = &self.entries[at];
                    let target =
                        self.directory(survey.dir, found).map_or(Target::Package(at), Target::Directory);
                    let is_optional = found.is_conditional || entry.optional.contains(name);
                    edges.push(Edge { name, target, is_optional, line: found.line });
                }
            }
            if let Some(dir) = workspace_dir(survey.dir, entry) {
                tree.roots.push((dir, std::mem::take(&mut edges)));
            }
            let version =
                Some(&*entry.version).filter(|version| !matches!(*version, "0.0.0" | "0.0.0-use.local"));
            tree.packages.push(Locked {
                name: split_descriptor(&entry.resolution).0,
                version,
                edges,
                is_wanted: true,
            });
        }
        for ((name, range), line) in unlocked {
            let message = format!(
                "{name}@{range} is needed here, but the lockfile has no entry for it, or for its resolution"
            );
            survey.report(Rule::Unlocked, line, message);
        }
        tree
    }
}

/// One version may have another patch, commit or archive. yarn's record of its last install tells.
fn check_sources(survey: &mut Survey<'_>, index: &Index<'_>) -> Checked {
    let record = Manifest::yaml(survey.dir.join("node_modules/.yarn-state.yml"))?;
    let locators = record.iter().flat_map(|record| record.entries()).map(|(locator, _)| locator.text());
    for locator in locators.filter(|locator| *locator != "__metadata").map(devirtualised) {
        if index.entry(&locator).is_none() {
            survey.report(
                Rule::Stale,
                survey.lockfile,
                format!("{locator} is installed, but is not in the lockfile"),
            );
        }
    }
    Ok(())
}
