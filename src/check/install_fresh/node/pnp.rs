//! yarn's Plug'n'Play, which has a table of packages in place of `node_modules`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::berry::Index;
use crate::check::install_fresh::survey::{Checked, Rule, Survey, required};
use crate::formats::lockfile::pnp::{Package, parse_data, parse_script};
use crate::formats::lockfile::split_descriptor;
use crate::formats::lockfile::yarn::Entry;
use crate::model::text;
use crate::workspace::Manifest;

pub const SCRIPT: &str = ".pnp.cjs";

pub fn check(survey: &mut Survey<'_>, index: &Index<'_>) -> Checked {
    let (script, data) = (survey.dir.join(SCRIPT), survey.dir.join(".pnp.data.json"));
    if survey.reject_link_out(&script) {
        return Ok(());
    }
    let packages = match Manifest::read(script.clone(), parse_script)?.map(|script| script.value) {
        Some(Some(packages)) => packages,
        Some(None) => required(&data, Manifest::read(data.clone(), parse_data))?.value,
        None => {
            survey.report_uninstalled(&script);
            return Ok(());
        }
    };
    // A package with peers is there once bare, and once for each choice of them.
    let mut by_locator: BTreeMap<&str, Vec<&Package>> = BTreeMap::new();
    packages.iter().for_each(|package| by_locator.entry(&package.locator).or_default().push(package));
    survey.packages = Some(by_locator.len());

    for entry in index
        .entries
        .iter()
        .filter(|it| it.workspace().is_some() && !by_locator.contains_key(&*it.resolution))
    {
        survey.report(Rule::Missing, entry.line, format!("{} is not installed", entry.resolution));
    }
    for (locator, copies) in by_locator {
        match index.entry(locator) {
            Some(entry) => {
                check_dependencies(survey, index, entry, &copies);
                check_location(survey, entry, &copies);
            }
            None => survey.report(
                Rule::Stale,
                survey.lockfile,
                format!("{locator} is installed, but is not in the lockfile"),
            ),
        }
    }
    Ok(())
}

fn check_dependencies(survey: &mut Survey<'_>, index: &Index<'_>, entry: &Entry, copies: &[&Package]) {
    let installed: BTreeMap<_, _> =
        copies.iter().flat_map(|copy| &copy.dependencies).map(|(name, it)| (&**name, it)).collect();
    let is_peer = |name: &str| entry.peers.iter().any(|(peer, _)| peer == name);
    let owner = split_descriptor(&entry.resolution).0;
    for (name, range) in &entry.dependencies {
        let Some(locked) = index.find(entry, name, range).map(|at| &index.entries[at]) else { continue };
        match installed.get(&**name) {
            // yarn puts its own patch on some packages, which has an entry of the same version.
            Some(locator) if index.entry(locator).is_none_or(|it| it.version == locked.version) => {}
            Some(locator) => {
                let message =
                    format!("{owner} has {locator} installed, but the lockfile has {}", locked.version);
                survey.report(Rule::Stale, locked.line, message);
            }
            None if is_peer(name) => {}
            None => survey.report(Rule::Missing, locked.line, format!("{name} is not installed for {owner}")),
        }
    }
    if entry.workspace().is_some() {
        let locked: BTreeSet<_> = entry.dependencies.iter().map(|(name, _)| &**name).chain([owner]).collect();
        for name in installed.keys().filter(|name| !locked.contains(*name)) {
            survey.report(
                Rule::Extraneous,
                entry.line,
                format!("{name} is installed for {owner}, but is a dependency no longer"),
            );
        }
    }
}

/// The archive or the directory must be there, unless it is for another platform or is only a link.
fn check_location(survey: &mut Survey<'_>, entry: &Entry, copies: &[&Package]) {
    if entry.is_conditional || entry.resolution.contains("@link:") {
        return;
    }
    for copy in copies.iter().filter(|copy| !copy.location.contains("/__virtual__/")) {
        let archive = copy.location.find(".zip/").map(|at| &copy.location[..at + ".zip".len()]);
        let path = text::normal(&survey.dir.join(Path::new(archive.unwrap_or(&copy.location))));
        if !path.exists() {
            survey.report(
                Rule::Missing,
                entry.line,
                format!("{} is missing from {}", entry.resolution, survey.show(&path)),
            );
        }
    }
}
