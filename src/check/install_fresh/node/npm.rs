//! npm's lockfile gives the path of every package, so the disk is compared with it path by path.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::modules::{self, Installed};
use super::npm_overrides::{Breach, Overrides};
use super::{Package, compare, declared, npm_linked, read_package, report_gone, report_unrecorded, tree};
use crate::check::install_fresh::survey::{Checked, Rule, Survey};
use crate::formats::lockfile::npm::{Entry, Packages, installed_name, parse, resolve};
use crate::model::text;
use crate::workspace::Manifest;
use crate::workspace::node_modules::{self, MODULES};
use crate::workspace::npm::{PackageJson, listed_members};

type Lockfile = Manifest<Packages>;

pub fn check(survey: &mut Survey<'_>) -> Checked {
    let lock = survey.read_lockfile(parse)?;
    let root = read_package(survey.dir)?;
    let members: BTreeSet<_> = (listed_members(&root)?.iter())
        .map(|member| text::relative(survey.dir, member).to_string_lossy().into_owned())
        .collect();
    check_manifests(survey, &lock, &root, &members)?;
    if survey.is_clean() {
        check_ranges(survey, &lock, &root, &members)?;
    }
    if survey.is_clean() && npm_linked::is_used(survey) {
        tree::check(survey, &npm_linked::tree(survey, &lock, &members));
    } else if survey.is_clean() {
        check_installed(survey, &lock, &members);
    }
    if survey.is_clean() {
        check_sources(survey, &lock);
    }
    Ok(())
}

fn check_manifests(
    survey: &mut Survey<'_>,
    lock: &Lockfile,
    root: &Package,
    members: &BTreeSet<String>,
) -> Checked {
    compare_with_entry(survey, root, lock.get("").unwrap_or(&Entry::default()));
    let mut local = BTreeSet::new();
    for path in members {
        let member = read_package(&survey.dir.join(path))?;
        let name = member.name.as_deref().unwrap_or_else(|| path.rsplit('/').next().unwrap_or(path));
        let is_linked =
            lock.get(&format!("{MODULES}/{name}")).is_some_and(|link| link.resolved.as_ref() == Some(path));
        match lock.get(path).filter(|_| is_linked) {
            Some(entry) => compare_with_entry(survey, &member, entry),
            None => report_unrecorded(survey, member.dir()),
        }
        local.insert(name.to_owned());
    }
    // Any other link is a `file:` dependency, or a workspace that has gone.
    let is_wanted = |name: &str| lock.values().flat_map(sections).any(|ranges| ranges.contains_key(name));
    for (path, link) in lock.iter().filter(|(_, entry)| entry.link) {
        let target = link.resolved.as_deref().unwrap_or_default();
        let name = installed_name(path).unwrap_or(path);
        if members.contains(target) && local.contains(name) || installed_name(target).is_some() {
            continue;
        }
        let dir = text::normal(&survey.dir.join(target));
        if !is_wanted(name) {
            report_gone(survey, &dir, (lock, ["packages", path]));
        } else if !dir.exists() && !link.may_be_absent() {
            let message = format!("{name} is locked to {}, which does not exist", survey.show(&dir));
            survey.report(Rule::Unlocked, (lock, ["packages", path]), message);
        } else if let (Some(package), Some(entry)) = (PackageJson::read(&dir)?, lock.get(target))
            && dir.starts_with(survey.dir)
        {
            compare_with_entry(survey, &package, entry);
        }
    }
    Ok(())
}

/// In the order of [`PackageJson::sections`].
fn sections(entry: &Entry) -> [&BTreeMap<String, String>; 4] {
    [&entry.dependencies, &entry.dev_dependencies, &entry.optional_dependencies, &entry.peer_dependencies]
}

fn compare_with_entry(survey: &mut Survey<'_>, package: &Package, entry: &Entry) {
    for ((section, _), copy) in package.sections().into_iter().zip(sections(entry)) {
        // npm may or may not repeat an optional dependency among the others.
        let counts =
            |name: &str| section != "dependencies" || !package.optional_dependencies.contains_key(name);
        let mut declared = declared(package, &[section]);
        declared.retain(|name, _| counts(name));
        let copy = copy.iter().filter(|(name, _)| counts(name)).map(|(name, range)| (&**name, &**range));
        compare(survey, package, &declared, &copy.collect());
    }
}

/// Every dependency in the lockfile must lead to a version that its range, or an override, allows.
fn check_ranges(
    survey: &mut Survey<'_>,
    lock: &Lockfile,
    root: &Package,
    members: &BTreeSet<String>,
) -> Checked {
    let overrides = Overrides::of(root);
    let shrinkwrapped: Vec<_> =
        lock.iter().filter(|(_, it)| it.has_shrinkwrap).map(|(path, _)| path).collect();
    let mut member_versions = BTreeMap::new();
    for path in members {
        member_versions.insert(path, Installed::read(&survey.dir.join(path))?.unwrap_or_default().version);
    }
    let mut reported = BTreeSet::new();
    for (from, entry) in lock.iter() {
        let is_own = from.is_empty() || members.contains(from);
        let is_sealed = entry.in_bundle || shrinkwrapped.iter().any(|path| Path::new(from).starts_with(path));
        if !is_own && (installed_name(from).is_none() || from.starts_with("../") || is_sealed) {
            continue;
        }
        let from_name = installed_name(from).or(entry.name.as_deref()).unwrap_or(from);
        let mut ranges: BTreeMap<_, _> =
            entry.dependencies.iter().chain(&entry.optional_dependencies).collect();
        ranges.extend(entry.dev_dependencies.iter().filter(|_| is_own));
        for (name, range) in ranges {
            let needer = if from.is_empty() { "the project" } else { from_name };
            let Some((path, target)) = resolve(lock, from, name) else {
                if !entry.may_be_absent() && !entry.optional_dependencies.contains_key(name) {
                    let message = format!("{needer} needs {name}, which is not in the lockfile");
                    survey.report(Rule::Unlocked, (lock, ["packages", from]), message);
                }
                continue;
            };
            let linked = || member_versions.get(target.resolved.as_ref()?);
            let Some(version) = target.version.as_ref().or_else(linked).filter(|_| !target.in_bundle) else {
                continue;
            };
            let from = (from_name, entry.version.as_deref().unwrap_or_default());
            match overrides.breach(from, name, range, version).filter(|_| reported.insert(path)) {
                Some(Breach::Override(range)) => {
                    let message =
                        format!("{name} is overridden to `{range}`, but the lockfile has {version}");
                    let remedy = format!("npm update {}", text::quoted(name));
                    survey.report_with(Rule::Unlocked, (root, ["overrides", name]), message, &remedy);
                }
                Some(Breach::Range) => {
                    let message = format!("{needer} needs {name} `{range}`, but the lockfile has {version}");
                    survey.report(Rule::Unlocked, (lock, ["packages", path]), message);
                }
                None => {}
            }
        }
    }
    Ok(())
}

fn check_installed(survey: &mut Survey<'_>, lock: &Lockfile, members: &BTreeSet<String>) {
    let is_required = |(path, entry): &(&String, &Entry)| {
        installed_name(path).is_some()
            && !path.starts_with("../")
            && !entry.may_be_absent()
            && (entry.link || entry.version.is_some())
    };
    let dirs: Vec<_> =
        members.iter().map(|path| survey.dir.join(path)).chain([survey.dir.to_owned()]).collect();
    if !modules::are_usable(survey, dirs.iter().map(AsRef::as_ref), lock.iter().any(|it| is_required(&it))) {
        return;
    }
    let mut seen = BTreeSet::new();
    let local = lock.keys().filter(|path| installed_name(path).is_none() && !path.starts_with("../"));
    let mut pending: Vec<_> = local.map(|path| Path::new(path).join(MODULES)).collect();
    while let Some(parent) = pending.pop() {
        for found in node_modules::list(&survey.dir.join(&parent)) {
            let key = format!("{}/{}", parent.display(), found.name);
            let path = survey.dir.join(&key);
            let Some((key, entry)) = lock.get_key_value(&key) else {
                // A linked directory that is no workspace may have an install of its own.
                let is_shared =
                    parent.starts_with(MODULES) || members.iter().any(|member| parent.starts_with(member));
                if let Some(installed) = Installed::read(&path).ok().flatten().filter(|_| is_shared) {
                    survey.report(
                        Rule::Extraneous,
                        survey.lockfile,
                        installed.extraneous_at(&survey.show(&path)),
                    );
                }
                continue;
            };
            if check_entry(survey, lock, key, entry, found.is_link) {
                seen.insert(key);
            }
            if !found.is_link {
                pending.push(Path::new(key).join(MODULES));
            }
        }
    }
    survey.packages = Some(seen.len());
    for (path, entry) in lock.iter().filter(is_required).filter(|(path, _)| !seen.contains(path)) {
        let version = entry.version.as_ref().map(|version| format!(" ({version})")).unwrap_or_default();
        let message = format!("{}{version} is not installed", survey.show(&survey.dir.join(path)));
        survey.report(Rule::Missing, (lock, ["packages", path]), message);
    }
}

/// Compares what is at `key` with its entry, and says whether a package is there at all.
fn check_entry(survey: &mut Survey<'_>, lock: &Lockfile, key: &str, entry: &Entry, is_link: bool) -> bool {
    let (path, place) = (survey.dir.join(key), (lock, ["packages", key]));
    if entry.link {
        modules::check_link(
            survey,
            &path,
            &survey.dir.join(entry.resolved.as_deref().unwrap_or_default()),
            place,
        );
    } else if let Some(actual) =
        is_link.then(|| modules::real(&path)).flatten().filter(|it| !survey.is_own(it))
    {
        modules::report_link_out(survey, &path, &actual, place);
    } else {
        match Installed::read(&path) {
            Ok(Some(installed)) => {
                if let Some(difference) =
                    installed.difference(entry.name.as_deref(), entry.version.as_deref())
                {
                    survey.report(Rule::Stale, place, format!("{} {difference}", survey.show(&path)));
                }
            }
            Ok(None) => return false,
            Err(error) => modules::report_broken(survey, &error),
        }
    }
    true
}

/// One version may come from another commit or archive. npm's record of its last install tells.
fn check_sources(survey: &mut Survey<'_>, lock: &Lockfile) {
    let Ok(Some(record)) = Manifest::read(survey.dir.join("node_modules/.package-lock.json"), parse) else {
        return;
    };
    let commit = |entry: &Entry| Some(entry.resolved.as_ref()?.split_once('#')?.1.to_owned());
    let hash = |entry: &Entry| {
        entry.integrity.as_ref()?.split(' ').find(|it| it.starts_with("sha512-")).map(str::to_owned)
    };
    for (path, installed) in record.iter() {
        let Some(locked) = lock.get(path).filter(|locked| locked.version == installed.version) else {
            continue;
        };
        // An archive made from a commit is not the same twice.
        let pair = commit(locked).zip(commit(installed)).or_else(|| hash(locked).zip(hash(installed)));
        if pair.is_some_and(|(locked, installed)| locked != installed) {
            let message = format!(
                "{} came from another source than the lockfile's",
                survey.show(&survey.dir.join(path))
            );
            survey.report(Rule::Stale, (lock, ["packages", path]), message);
        }
    }
}
