//! Finding this run's reports, and merging them file by file.

use std::collections::{BTreeMap, BTreeSet};

use std::path::{Path, PathBuf};

use super::File;
use super::paths::{self, Place};
use crate::check::Task;
use crate::formats::coverage::{Fault, MAX_BYTES, Measure, Records, Report};
use crate::model::{Finding, Globs, Result, text};
use crate::sys::walk::{self, Want};

const RULE: &str = "coverage-report";

/// The files in order, or what is wrong with the reports: some of them would give wrong numbers.
pub fn read(globs: &Globs, task: &Task<'_>) -> Result<Result<Vec<File>, Vec<Finding>>> {
    let (found, mut findings) = find(globs, task)?;
    let mut merged: BTreeMap<Place, (Records, [Option<PathBuf>; 4])> = BTreeMap::new();
    for path in found {
        let name = task.project.relative(&path);
        let report = match read_one(&path, task) {
            Ok(report) => report,
            Err(finding) => {
                findings.push(finding.file(name));
                continue;
            }
        };
        let lacking = Measure::ALL.map(|measure| (!report.has(measure)).then(|| name.clone()));
        for (place, records) in
            paths::place(&report, &path, task)?.into_iter().zip(report.files.into_values())
        {
            let (all, unmeasured) =
                merged.entry(place).or_insert_with(|| (Records::default(), lacking.clone()));
            all.merge(records);
            for (unmeasured, lacking) in unmeasured.iter_mut().zip(&lacking) {
                unmeasured.take_if(|_| lacking.is_none());
            }
        }
    }
    if !findings.is_empty() {
        return Ok(Err(findings));
    }
    let file = |(place, (records, unmeasured)): (Place, (Records, _))| {
        let (name, path, is_in_repository) = match place {
            Place::Repository(path) => (path.to_string_lossy().into_owned(), path, true),
            Place::Unknown(name) => {
                let path = text::normal(&task.dir.join(name.path.replace('\\', "/").trim_start_matches('/')));
                (name.path, path, false)
            }
        };
        File { name, path, is_in_repository, coverage: records.finish(), unmeasured }
    };
    Ok(Ok(merged.into_iter().map(file).collect()))
}

/// The reports, and a finding for each pattern that matches none.
fn find(globs: &Globs, task: &Task<'_>) -> Result<(BTreeSet<PathBuf>, Vec<Finding>)> {
    let (root, dir) = (&task.project.root, &task.shell.dir);
    let (exclusions, patterns): (Vec<_>, Vec<_>) =
        globs.patterns().iter().partition(|it| it.starts_with('!'));
    let (mut found, mut findings) = (BTreeSet::new(), Vec::new());
    for pattern in patterns {
        let matches = walk::matching(
            &Globs::new(exclusions.iter().copied().chain([pattern]))?,
            root,
            dir,
            Want::Files,
        )?;
        if matches.is_empty() {
            let finding = Finding::error(RULE, format!("the coverage report `{pattern}` is missing"));
            findings.push(finding.remedy("have the stage's `run` write it, or correct `report`"));
        }
        found.extend(matches);
    }
    Ok((found, findings))
}

fn read_one(path: &Path, task: &Task<'_>) -> Result<Report, Finding> {
    let unreadable = |Fault { line, message }| {
        Finding::error(RULE, format!("cannot read the coverage report: {message}")).line(line)
    };
    let file = crate::sys::fs::open(path, MAX_BYTES).map_err(|error| unreadable(error.into()))?;
    if !task.run_wrote(path) {
        let finding = Finding::error(RULE, "the coverage report is stale: it was not written in this run");
        return Err(finding.remedy("write it in this stage's `run`, or in a stage that this one `needs`; a cached one should list it in `outputs`"));
    }
    let report = Report::read(file).map_err(unreadable)?;
    if !report.has_lines() {
        let finding = Finding::error(RULE, "the coverage report is empty: it measures no line");
        return Err(finding.remedy("check that tests ran, and that the coverage tool includes your sources"));
    }
    Ok(report)
}
