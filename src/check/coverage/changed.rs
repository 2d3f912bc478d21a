//! The floor on the lines changed since the base.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::{File, table};
use crate::check::Task;
use crate::check::changes::roles;
use crate::config::checks::coverage::Percent;
use crate::formats::coverage::{LineSet, Measure, Tally};
use crate::git::diff::Changes;
use crate::model::{Finding, Matcher};

const RULE: &str = "coverage-changed-lines";

pub struct Changed {
    /// Of the changed lines that the reports measure.
    pub tally: Tally,
    pub findings: Vec<Finding>,
    /// Changed files that the reports leave out, though they have others of the language.
    pub unreported: Vec<PathBuf>,
}

pub fn judge(
    floor: Percent,
    changes: Changes,
    task: &Task<'_>,
    files: &[File],
    excluded: &Matcher,
) -> Changed {
    let project = task.project;
    let (placed, unplaced): (Vec<_>, Vec<_>) = files.iter().partition(|file| file.is_in_repository);
    let placed: HashMap<_, _> = placed.into_iter().map(|file| (&file.path, file)).collect();
    let unplaced: HashMap<_, _> = unplaced.into_iter().map(|file| (file.path.file_name(), file)).collect();
    let languages: HashSet<_> = files.iter().map(|file| roles::language(&file.path)).collect();

    let (mut tally, mut findings, mut gaps, mut unreported) = (Tally::default(), vec![], vec![], vec![]);
    for (path, change) in changes {
        let path = project.relative(&project.top().join(path));
        let written: LineSet = change.edits.into_iter().collect();
        if written.is_empty() || excluded.matches(&path) {
            continue;
        }
        let unknown = |why: &str| {
            Finding::error(RULE, format!("its changed lines cannot be judged: {why}")).file(&path)
        };
        match placed.get(&path) {
            Some(file) if file.coverage.is_summary() => findings.push(
                unknown("the report has only totals").remedy("write a report that lists lines, such as LCOV"),
            ),
            Some(file) => {
                let missed = file.coverage.gaps(Measure::Lines).intersection(&written);
                let covered = file.coverage.hit.intersection(&written).len();
                tally = [tally, Tally { covered, total: covered + missed.len() }].into_iter().sum();
                gaps.extend((!missed.is_empty()).then_some((file, missed)));
            }
            None if path.strip_prefix(task.dir).ok().is_none_or(roles::is_test) => {}
            None => match unplaced.get(&path.file_name()) {
                Some(file) => findings.push(
                    unknown(&format!("the report's `{}` may or may not be this file", file.name)).remedy(
                        "have the coverage tool write paths from the stage's directory, or `exclude` one",
                    ),
                ),
                None if languages.contains(&roles::language(&path)) => unreported.push(path),
                None => {}
            },
        }
    }

    if !floor.is_met(tally.covered, tally.total) {
        let in_all = format!("changed lines {} in all, below the floor of {floor}", table::share(tally));
        findings.extend(gaps.into_iter().map(|(file, missed)| {
            let message = format!("{in_all}; not covered here: {}", table::ranges(&missed));
            let line = missed.first().map(|line| line as usize);
            Finding::error(RULE, message).file(&file.name).line(line).remedy("test those lines")
        }));
    }
    Changed { tally, findings, unreported }
}

/// Many tools leave out a file that no test loads, which looks the same as one with no code to run.
/// Only those in a part of the project that the reports measure are in doubt, and not, say, its settings.
pub fn doubts(unreported: &[PathBuf], task: &Task<'_>, files: &[File]) -> Vec<Finding> {
    let part =
        |path: &Path| Some(path.strip_prefix(task.dir).ok()?.parent()?.iter().next().map(PathBuf::from));
    let measured: HashSet<_> = files.iter().map(|file| part(&file.path)).collect();
    let doubt = |path| {
        Finding::warning(RULE, "this file changed, but is not in the coverage report")
            .file(path)
            .remedy("test it, or list it in `exclude` if it has no code to run")
    };
    unreported.iter().filter(|path| measured.contains(&part(path))).map(doubt).collect()
}
