//! yarn 1. Its lockfile has no copy of the manifests, only an entry for each `name@range`.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::modules::Installed;
use super::tree::{self, Edge, Locked, Target, Tree};
use super::yarn::resolution_path;
use super::{Package, declared};
use crate::check::install_fresh::survey::{Checked, Rule, Survey};
use crate::formats::lockfile::range::satisfies;
use crate::formats::lockfile::split_descriptor;
use crate::formats::lockfile::yarn::Entry;
use crate::model::text;
use crate::workspace::Manifest;
use crate::workspace::npm::local_path;

/// yarn's record of its last install.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record {
    lockfile_entries: Sources,
}

/// The URL that each descriptor led to.
type Sources = BTreeMap<String, Option<String>>;

struct Index<'a> {
    root: &'a Path,
    entries: &'a [Entry],
    by_descriptor: HashMap<&'a str, usize>,
    /// `file:` and `link:` entries, whose paths yarn respells.
    by_directory: HashMap<(&'a str, PathBuf), usize>,
    /// Each member's directory and version, by its name.
    members: HashMap<&'a str, (&'a Path, String)>,
}

pub fn check(survey: &mut Survey<'_>, entries: &[Entry], workspaces: &[Package]) -> Checked {
    let index = Index::new(survey.dir, entries, &workspaces[1..])?;
    let mut tree = Tree::default();
    for package in workspaces {
        let mut edges = Vec::new();
        for (name, (section, range)) in
            declared(package, &["optionalDependencies", "dependencies", "devDependencies"])
        {
            match index.edge(package.dir(), name, range, section == "optionalDependencies") {
                Some(edge) => edges.push(edge),
                None => survey.report(
                    Rule::Unlocked,
                    (package, [section, name]),
                    format!("{name}@{range} is not in the lockfile"),
                ),
            }
        }
        tree.roots.push((package.dir().to_owned(), edges));
    }
    tree.packages = entries.iter().map(|entry| index.locked(entry)).collect();
    mark_wanted(&mut tree);
    check_entries(survey, &index, &mut tree, &workspaces[0]);
    if !survey.is_clean() {
        return Ok(());
    }
    let record = Manifest::<Record>::json(survey.dir.join("node_modules/.yarn-integrity"))?;
    let record = record.map(|record| record.value.lockfile_entries).unwrap_or_default();
    let changed = changed_sources(&index, &record);
    let is_locked = |descriptor: &String| index.by_descriptor.contains_key(&**descriptor);
    tree.seems_installed =
        changed.is_empty() && record.len() == index.by_descriptor.len() && record.keys().all(is_locked);
    tree::check(survey, &tree);
    if survey.is_clean() {
        for (descriptor, entry) in changed {
            survey.report(
                Rule::Stale,
                entry.line,
                format!("{descriptor} came from another source than the lockfile's"),
            );
        }
    }
    Ok(())
}

impl<'a> Index<'a> {
    fn new(root: &'a Path, entries: &'a [Entry], members: &'a [Package]) -> Checked<Self> {
        let descriptors = entries
            .iter()
            .enumerate()
            .flat_map(|(at, entry)| entry.descriptors.iter().map(move |it| (&**it, at)));
        let by_directory = descriptors.clone().filter_map(|(descriptor, at)| {
            let (name, range) = split_descriptor(descriptor);
            Some(((name, text::normal(&root.join(local_path(range)?))), at))
        });
        let mut index = Self {
            root,
            entries,
            by_directory: by_directory.collect(),
            by_descriptor: descriptors.collect(),
            members: HashMap::new(),
        };
        for member in members {
            let version = Installed::read(member.dir())?.unwrap_or_default().version;
            index.members.insert(member.name.as_deref().unwrap_or_default(), (member.dir(), version));
        }
        Ok(index)
    }

    fn find(&self, from: &Path, name: &str, range: &str) -> Option<usize> {
        let local = || self.by_directory.get(&(name, text::normal(&from.join(local_path(range)?)))).copied();
        local().or_else(|| self.by_descriptor.get(&*format!("{name}@{range}")).copied())
    }

    fn edge(&self, from: &Path, name: &'a str, range: &str, is_optional: bool) -> Option<Edge<'a>> {
        let entry = self.find(from, name, range);
        let member = self.members.get(name).filter(|(_, version)| satisfies(version, range) == Some(true));
        let target = match (member, range.strip_prefix("link:")) {
            (Some((dir, _)), _) if entry.is_none() => Target::Directory(dir.to_path_buf()),
            (_, Some(path)) => Target::Directory(from.join(path)),
            _ => Target::Package(entry?),
        };
        Some(Edge { name, target, is_optional, line: entry.map_or(1, |at| self.entries[at].line) })
    }

    fn locked(&self, entry: &'a Entry) -> Locked<'a> {
        let (name, range) = split_descriptor(entry.descriptors.first().map_or("", String::as_str));
        let name = range.strip_prefix("npm:").map_or(name, |aliased| split_descriptor(aliased).0);
        let edges = (entry.dependencies.iter().filter(|(_, range)| local_path(range).is_none()))
            .filter_map(|(name, range)| self.edge(self.root, name, range, entry.optional.contains(name)));
        // yarn gives this version to a directory or a commit that has none.
        let version = Some(&*entry.version).filter(|version| *version != "0.0.0");
        Locked { name, version, edges: edges.collect(), is_wanted: false }
    }
}

/// A removed dependency stays in the lockfile, but a clean install leaves it out.
fn mark_wanted(tree: &mut Tree<'_>) {
    let targets = |edges: &[Edge<'_>]| -> Vec<usize> {
        edges
            .iter()
            .filter_map(|edge| if let Target::Package(at) = edge.target { Some(at) } else { None })
            .collect()
    };
    let mut pending: Vec<_> = tree.roots.iter().flat_map(|(_, edges)| targets(edges)).collect();
    while let Some(at) = pending.pop() {
        if !std::mem::replace(&mut tree.packages[at].is_wanted, true) {
            pending.extend(targets(&tree.packages[at].edges));
        }
    }
}

/// Each resolution must have an entry, and without one an entry must be in the ranges that lead to it.
fn check_entries(survey: &mut Survey<'_>, index: &Index<'_>, tree: &mut Tree<'_>, root: &Package) {
    let mut resolved: HashMap<&str, Vec<&str>> = HashMap::new();
    for (key, range) in &root.resolutions {
        let name = split_descriptor(resolution_path(key).last().unwrap_or(&"")).0;
        resolved.entry(name).or_default().push(range);
        match index.edge(survey.dir, name, range, false).map(|edge| edge.target) {
            Some(Target::Package(at)) => tree.packages[at].is_wanted = true,
            Some(Target::Directory(_)) => {}
            // yarn passes over a resolution to a tag.
            None if satisfies("0.0.0", range).is_none() && !range.contains([':', '/']) => {}
            None => {
                let message = format!("the resolution to {name}@{range} is not in the lockfile");
                survey.report(Rule::Unlocked, (root, ["resolutions", key]), message);
            }
        }
    }
    for (entry, _) in index.entries.iter().zip(&tree.packages).filter(|(_, package)| package.is_wanted) {
        let version = &entry.version;
        for (name, range) in entry.descriptors.iter().map(|descriptor| split_descriptor(descriptor)) {
            let mut ranges = resolved.get(name).into_iter().flatten().chain([&range]);
            if ranges.all(|range| satisfies(version, range) == Some(false)) {
                let message = format!("{name}@{range} is locked to {version}, which no resolution asks for");
                survey.report(Rule::Unlocked, entry.line, message);
            }
        }
        for (name, range) in &entry.dependencies {
            if local_path(range).is_none() && index.edge(survey.dir, name, range, false).is_none() {
                survey.report(
                    Rule::Unlocked,
                    entry.line,
                    format!("{name}@{range} is needed here, but has no entry"),
                );
            }
        }
    }
}

/// One version may come from another commit or archive.
fn changed_sources<'a>(index: &Index<'a>, record: &'a Sources) -> Vec<(&'a str, &'a Entry)> {
    // What ends the URL is a hash, a commit or a file's name, whichever registry it names.
    let source = |url: &'a str| url.rsplit(['#', '/']).next();
    let changed = record.iter().filter_map(|(descriptor, installed)| {
        let (entry, installed) =
            (&index.entries[*index.by_descriptor.get(&**descriptor)?], installed.as_ref()?);
        let is_comparable = installed.contains('#') == entry.resolution.contains('#');
        (is_comparable && source(installed) != source(&entry.resolution)).then_some((&**descriptor, entry))
    });
    changed.collect()
}
