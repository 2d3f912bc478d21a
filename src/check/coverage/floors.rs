//! Each file against its floors.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use super::{File, table};
use crate::check::Task;
use crate::config::checks::coverage::{Floors, Options, Percent};
use crate::formats::coverage::{LineSet, Measure, Tally};
use crate::model::{Finding, Globs, Result};

/// A file, and the floors that it misses.
pub struct Shortfall<'a> {
    pub file: &'a File,
    pub missed: Vec<(Measure, Percent)>,
}

impl Shortfall<'_> {
    /// The lines that never ran, and those with a gap in a measure whose floor it misses.
    pub fn gaps(&self) -> LineSet {
        let gaps = |measure| self.file.coverage.gaps(measure);
        self.missed.iter().fold(gaps(Measure::Lines).clone(), |all, &(measure, _)| all.union(gaps(measure)))
    }

    pub fn finding(&self) -> Finding {
        let describe = |&(measure, floor): &(Measure, Percent)| {
            format!(
                "{} {}, below the floor of {floor}",
                measure.name(),
                table::share(self.file.coverage.tally(measure))
            )
        };
        let message = self.missed.iter().map(describe).collect::<Vec<_>>().join("; ");
        let remedy = match self.gaps() {
            gaps if gaps.is_empty() => "test more of the file".to_owned(),
            gaps => format!("test these lines: {}", table::ranges(&gaps)),
        };
        Finding::error("coverage-floor", message).file(&self.file.name).remedy(remedy)
    }
}

/// The files below a floor, and findings for the floors that cannot be judged.
pub fn judge<'a>(
    options: &Options,
    task: &Task<'_>,
    files: &'a [File],
) -> Result<(Vec<Shortfall<'a>>, Vec<Finding>)> {
    let mut by_length: Vec<_> = options.floors.iter().collect();
    by_length.sort_by_key(|(pattern, _)| Reverse(pattern.0.len()));
    let mut special = Vec::new();
    for (pattern, floors) in by_length {
        special.push((Globs::new([&pattern.0])?.matcher(Path::new(""), task.dir)?, *floors));
    }

    let (mut shortfalls, mut unmeasured, mut any_floor) = (Vec::new(), BTreeMap::new(), false);
    for file in files {
        let matching = special.iter().filter(|(glob, _)| glob.matches(&file.path)).map(|(_, floors)| *floors);
        let applicable: Vec<_> = matching.chain([options.usual_floors()]).collect();
        let mut missed = Vec::new();
        for measure in Measure::ALL {
            let Some(floor) = applicable.iter().find_map(|floors| floor_on(measure, floors)) else {
                continue;
            };
            let Tally { covered, total } = file.coverage.tally(measure);
            any_floor = true;
            match &file.unmeasured[measure as usize] {
                Some(report) if !floor.is_zero() => _ = unmeasured.insert((report, measure), floor),
                _ if !floor.is_met(covered, total) => missed.push((measure, floor)),
                _ => {}
            }
        }
        if !missed.is_empty() {
            shortfalls.push(Shortfall { file, missed });
        }
    }

    let mut findings = Vec::new();
    for ((report, measure), floor) in unmeasured {
        let name = measure.name();
        let message = format!("the report measures no {name}, so the floor of {floor} cannot be judged");
        let remedy = format!("have the coverage tool measure {name}, or remove the `{name}` floor");
        findings.push(Finding::error("coverage-measure", message).file(report).remedy(remedy));
    }
    if !any_floor && !special.is_empty() && !files.is_empty() {
        let finding = Finding::error("coverage-measure", "no glob of `floors` matches a file of the report");
        findings.push(finding.remedy("correct the globs, or set a floor for all files"));
    } else {
        findings.extend(idle_globs(options, task, files)?);
    }
    Ok((shortfalls, findings))
}

/// A misspelt glob would drop its floors unnoticed.
fn idle_globs(options: &Options, task: &Task<'_>, files: &[File]) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for pattern in options.floors.keys().map(|pattern| &pattern.0) {
        let globs = Globs::new([pattern])?;
        let here = globs.matcher(Path::new(""), task.dir)?;
        let is_used = files.iter().any(|file| here.matches(&file.path))
            || task.project.files()?.iter().any(|path| here.matches(path))
            || task.stage.each.is_some() && !pattern.starts_with('/') && matches_in_a_package(&globs, task)?;
        if !is_used {
            let finding =
                Finding::warning("coverage-measure", format!("`{pattern}` in `floors` matches no file"));
            findings.push(finding.remedy("correct the glob, or remove it"));
        }
    }
    Ok(findings)
}

fn matches_in_a_package(globs: &Globs, task: &Task<'_>) -> Result<bool> {
    let (relative, files) = (globs.matcher(Path::new(""), Path::new(""))?, task.project.files()?);
    Ok(task.project.task_dirs(task.stage)?.iter().any(|dir| {
        let from_dir = &files[files.partition_point(|path| path < dir)..];
        from_dir.iter().map_while(|path| path.strip_prefix(dir).ok()).any(|rest| relative.matches(rest))
    }))
}

fn floor_on(measure: Measure, floors: &Floors) -> Option<Percent> {
    match measure {
        Measure::Lines => floors.lines,
        Measure::Branches => floors.branches,
        Measure::Functions => floors.functions,
        Measure::Statements => floors.statements,
    }
}
