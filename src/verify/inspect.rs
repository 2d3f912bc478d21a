//! What is checked beside the gate: what a branch touches, and how its commits end.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use super::outcome::{self, Outcome};
use super::unit::Unit;
use crate::formats::shell::Start;
use crate::git::Base;
use crate::git::diff::Changes;
use crate::git::log::Commit;
use crate::model::{Finding, Result, text};
use crate::project::{Project, Site};
use crate::reach::{Reach, Reached};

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

/// Edits to the files that do the checking. `project` is the trial merge under the base's gate.
pub fn checks(unit: &Unit<'_>, project: &Project, changes: &Changes) -> Result<Vec<Finding>> {
    let (top, mut reach) = (project.top(), Reach::new(project.top()));
    let setup = project.config.setup_gate().map(|setup| setup.stages).unwrap_or_default();
    let stages =
        setup.iter().chain(&project.config.stages).filter(|stage| !stage.manual && stage.skip.is_none());
    let mut reached = Vec::new();
    let mut findings = Vec::new();
    for stage in stages {
        match reach.stage(project, stage) {
            Ok(commands) => reached.push((format!("the stage {}", stage.name), commands)),
            Err(error) => findings
                .push(Finding::warning("script-edited", format!("edits to scripts may go unseen: {error}"))),
        }
    }
    let start = Start { dir: top.to_owned(), ..Start::default() };
    let review = unit.settings.review.as_ref().and_then(|script| reach.script(script, &start).ok());
    reached.extend(review.map(|commands| ("the review".to_owned(), commands)));

    let mut edited = BTreeMap::new();
    for (user, commands) in &reached {
        let files = commands
            .iter()
            .flat_map(Reached::all)
            .flat_map(|reached| reached.file.iter().chain(&reached.written_in));
        // An edit may be to a link or to what it leads to.
        let files = files.flat_map(|file| [Some(file.clone()), file.canonicalize().ok()]).flatten();
        for file in files.map(|file| text::relative(top, &file)).filter(|file| changes.contains_key(file)) {
            edited.entry(file).or_insert(user);
        }
    }
    findings.extend(edited.into_iter().map(|(file, user)| {
        let finding =
            Finding::warning("script-edited", format!("the branch edits this file, which {user} runs"));
        finding.file(file).remedy("read the edit: the branch's own version is what ran")
    }));

    let config = unit.site.config_in_worktree()?;
    if changes.contains_key(&config) {
        findings.push(
            Finding::warning("gate-edited", "the branch edits the gate, and was judged by the base's")
                .file(&config),
        );
        let merged = Site::new(top, project.env.clone(), Some(&config))?;
        let fault = top.join(&config).exists().then(|| merged.project().err()).flatten();
        findings.extend(fault.map(|fault| outcome::finding("gate-broken", &fault).file(&config)));
    }
    Ok(findings)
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
