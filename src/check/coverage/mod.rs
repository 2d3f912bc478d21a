//! `uses = "coverage"`: floors for each file, and for the lines that the branch changed.

mod changed;
mod floors;
mod paths;
mod reports;
mod table;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::check::changes::roles;
use crate::check::{Check, Task};
use crate::config::checks::coverage::Options;
use crate::formats::coverage::{Coverage, Measure, Tally};
use crate::model::{Finding, Matcher, Outcome, Result, text};
use crate::sys;

/// A source file, with all that the reports say of it.
struct File {
    /// Relative to the root; or as the report has it, if the repository has no such file.
    name: String,
    /// What globs are matched against: relative to the root.
    path: PathBuf,
    is_in_repository: bool,
    coverage: Coverage,
    /// For each measure that none of its reports has, one of those reports.
    unmeasured: [Option<PathBuf>; 4],
}

impl Check for Options {
    fn run(&self, task: &Task<'_>) -> Result<Outcome> {
        let project = task.project;
        // git compares the files while the reports are read.
        let compare = || project.repo()?.changes_since(project.fork()?.as_deref());
        let (changes, files) =
            sys::both(|| self.changed_lines.map(|_| compare()), || reports::read(&self.report, task));
        let mut files = match files? {
            Ok(files) => files,
            Err(findings) => return Ok(Outcome::of(findings)),
        };
        let excluded = self.exclude.matcher(Path::new(""), task.dir)?;
        files.retain(|file| !excluded.matches(&file.path));

        let (shortfalls, mut findings) = floors::judge(self, task, &files)?;
        findings.extend(shortfalls.iter().map(floors::Shortfall::finding));
        findings.extend(self.absent_sources(task, &files, &excluded)?);
        let mut notes = table::of(&shortfalls);
        let lines: Tally = files.iter().map(|file| file.coverage.tally(Measure::Lines)).sum();
        if lines.total == 0 {
            let finding =
                Finding::error("coverage-report", "`exclude` leaves no line of the report to judge");
            findings.push(finding.remedy("narrow `exclude`"));
        }
        let mut summary = match shortfalls.len() {
            0 => format!("{}, {} of lines", text::count(files.len(), "file"), table::percent(lines)),
            below => format!("{below} of {} below the floor", text::count(files.len(), "file")),
        };
        let mut data = json!({});
        data["files"] = files.iter().map(File::data).collect();
        data["uncovered"] =
            shortfalls.iter().map(|it| (&it.file.name, it.gaps().spelled().collect::<Value>())).collect();

        if let Some((floor, changes)) = self.changed_lines.zip(changes) {
            let changed = changed::judge(floor, changes?, task, &files, &excluded);
            summary += &match changed.tally.total {
                0 => ", no measured line changed".to_owned(),
                _ => format!(", {} of changed lines", table::percent(changed.tally)),
            };
            data["changed_lines"] = json!([changed.tally.covered, changed.tally.total]);
            findings.extend(changed.findings);
            if self.sources.is_empty() {
                findings.extend(changed::doubts(&changed.unreported, task, &files));
            }
            if !changed.unreported.is_empty() {
                let names: Vec<_> =
                    changed.unreported.iter().map(|path| path.display().to_string()).collect();
                notes.push(format!("changed, but not in the report: {}", text::some_of(&names)));
            }
        }
        Ok(Outcome { notes, data, ..Outcome::of(findings).summary(summary) })
    }
}

impl Options {
    fn absent_sources(&self, task: &Task<'_>, files: &[File], excluded: &Matcher) -> Result<Vec<Finding>> {
        const RULE: &str = "coverage-source";
        if self.sources.is_empty() {
            return Ok(Vec::new());
        }
        let wanted = self.sources.matcher(Path::new(""), task.dir)?;
        let sources: Vec<_> = task.project.files()?.iter().filter(|path| wanted.matches(path)).collect();
        if sources.is_empty() {
            let remedy = format!("write its globs from the directory `{}`", text::dir_name(task.dir));
            return Ok(vec![Finding::error(RULE, "`sources` matches no file").remedy(remedy)]);
        }
        let reported: HashSet<_> =
            files.iter().filter(|file| file.is_in_repository).map(|file| &file.path).collect();
        let is_absent = |path: &&PathBuf| {
            !reported.contains(path) && !excluded.matches(path) && task.project.root.join(path).is_file()
        };
        let finding = |path: &PathBuf| {
            let remedy = if roles::is_test(path.strip_prefix(task.dir).unwrap_or(path)) {
                "list the tests in `exclude`, since coverage tools leave them out"
            } else {
                "test it, or list it in `exclude` if it has no code to run"
            };
            Finding::error(RULE, "this source file is not in the coverage report").file(path).remedy(remedy)
        };
        Ok(sources.into_iter().filter(is_absent).map(finding).collect())
    }
}

impl File {
    fn data(&self) -> Value {
        let mut data = json!({ "path": self.name });
        for measure in Measure::ALL {
            let Tally { covered, total } = self.coverage.tally(measure);
            data[measure.name()] =
                json!((total > 0 || measure == Measure::Lines).then_some([covered, total]));
        }
        data
    }
}
