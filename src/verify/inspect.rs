//! What is checked beside the gate: what a branch touches, and how its commits end.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use super::outcome::Outcome;
use super::unit::Unit;
use crate::git::Base;
use crate::git::diff::Changes;
use crate::git::log::Commit;
use crate::model::{Finding, Result, text};

/// `owns`, `trailers`, and a stale base.
pub fn branch(unit: &Unit<'_>, base: &Base, tip: &str, changes: &Changes) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    if let Some(owns) = &unit.entry.owns {
        let owned = owns.matcher(Path::new(""), Path::new(""))?;
        let message = format!("the file is outside what the unit owns: {}", owns.patterns().join(", "));
        let outside = Finding::error("owns", message).remedy("take the change out of the branch");
        findings.extend(
            changes.keys().filter(|path| !owned.matches(path)).map(|path| outside.clone().file(path)),
        );
    }
    let wanted = || {
        unit.settings
            .trailers
            .iter()
            .flat_map(|lines| lines.lines())
            .map(str::trim)
            .filter(|line| !line.is_empty())
    };
    if wanted().next().is_some() {
        let commits = unit.repo.log(tip, std::slice::from_ref(&base.commit))?;
        for commit in commits.iter().rev().filter(|commit| !commit.is_merge()) {
            findings.extend(wanted().filter(|trailer| !ends_with(commit, trailer)).map(|trailer| {
                let message =
                    format!("{} \"{}\" does not end with `{trailer}`", commit.short_id(), commit.subject());
                Finding::error("trailers", message)
                    .remedy("add it to the last paragraph of the commit's message")
            }));
        }
    }
    let behind = unit.repo.plumbing(["rev-list", "--count", &base.commit, "--not", tip, "--"]).text()?;
    if let Ok(behind @ 1..) = behind.parse() {
        let message = format!(
            "the branch is {} behind {}, and was judged merged onto it",
            text::count(behind, "commit"),
            base.name
        );
        findings.push(Finding::warning("stale-base", message));
    }
    Ok(findings)
}

/// `wanted` is `Key: value`, a key that may have any value, or a line of any other kind.
fn ends_with(commit: &Commit, wanted: &str) -> bool {
    let (key, value) = wanted.split_once(':').map_or((wanted, ""), |(key, value)| (key, value.trim()));
    let mut last_paragraph =
        commit.message.trim().lines().rev().map(str::trim).take_while(|line| !line.is_empty());
    commit.trailers(key).iter().any(|found| !found.is_empty() && (value.is_empty() || found == value))
        || wanted.contains(char::is_whitespace) && last_paragraph.any(|line| line == wanted)
}

/// Tells each unit of the files that it shares with another, since no trial merge holds both.
pub fn overlaps(units: &[Unit<'_>], outcomes: &mut [Outcome]) {
    let mut touched: HashMap<_, Vec<usize>> = HashMap::new();
    for (index, (unit, outcome)) in units.iter().zip(&*outcomes).enumerate() {
        for file in &outcome.files {
            touched.entry((&unit.repo.common_dir, file.clone())).or_default().push(index);
        }
    }
    for (index, (unit, outcome)) in units.iter().zip(outcomes).enumerate() {
        for file in &outcome.files {
            let all = touched.get(&(&unit.repo.common_dir, file.clone())).into_iter().flatten();
            let others: BTreeSet<_> =
                all.filter(|other| **other != index).map(|other| units[*other].id).collect();
            if !others.is_empty() {
                let message = format!("also changed by {}", text::some_of(&Vec::from_iter(others)));
                outcome.findings.push(Finding::warning("overlap", message).file(file));
            }
        }
    }
}
