//! `uses = "changes"`: warns of source that changed without a test, and of sensitive files.

mod inline_tests;
pub mod roles;

use std::collections::HashMap;
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::check::{Check, Task};
use crate::config::{self, checks::changes::Options};
use crate::git::Repo;
use crate::git::diff::{Change, Changes, Kind};
use crate::model::{Finding, Globs, Matcher, Outcome, Result, SENSITIVE_FILES, SOURCE_WITHOUT_TEST, text};
use crate::project::Project;
use crate::sys::fs::{decode, read_text};

const MAX_RUST_BYTES: u64 = 16 << 20;

impl Check for Options {
    fn run(&self, task: &Task<'_>) -> Result<Outcome> {
        let project = task.project;
        let base = project.base()?;
        let pushed = project.pushed.as_ref().map(|pushed| pushed.tip.as_str());
        let changes = project.repo()?.changes_on_branch(base, pushed)?;
        let inline = inline_tests_in(&changes, project.repo()?, pushed)?;
        let roles = Roles::new(self, project, task.dir)?;

        let (mut all, mut sources, mut tests, mut sensitive) = (vec![], vec![], vec![], vec![]);
        for (path, change) in &changes {
            let inline = inline.get(path.as_path()).map_or(&[][..], Vec::as_slice);
            let path = project.top().join(path);
            let name = project.relative(&path).to_string_lossy().into_owned();
            let Touched { source, test } = roles.touched(&path, change, inline);
            let is_sensitive = roles.is_sensitive(&path) || defines_the_gate(project, &path);
            for (list, belongs) in
                [(&mut all, true), (&mut sources, source), (&mut tests, test), (&mut sensitive, is_sensitive)]
            {
                list.extend(belongs.then(|| name.clone()));
            }
        }

        let mut findings = Vec::new();
        if let Some(first) = sources.first().filter(|_| tests.is_empty()) {
            let message = format!("source changed and no test did: {}", text::some_of(&sources));
            let remedy = "add or update a test, or tell the reviewer why none is needed";
            findings.push(Finding::warning(SOURCE_WITHOUT_TEST, message).file(first).remedy(remedy));
        }
        let for_review =
            |name| Finding::warning(SENSITIVE_FILES, "a sensitive file changed; have it reviewed").file(name);
        findings.extend(sensitive.iter().map(for_review));

        let changed = text::count(all.len(), "file");
        let summary = match base {
            Some(base) => format!("{changed} changed since {}", base.name),
            None => format!("{changed}, all counted as changed since there is no base"),
        };
        let base = base.map(|base| &base.name);
        let data =
            json!({ "base": base, "files": all, "sources": sources, "tests": tests, "sensitive": sensitive });
        Ok(Outcome { data, ..Outcome::of(findings).summary(summary) })
    }
}

/// The lines of the tests in each changed Rust file. One that cannot be read shows none, which errs
/// towards the warning.
fn inline_tests_in<'a>(
    changes: &'a Changes,
    repo: &Repo,
    commit: Option<&str>,
) -> Result<HashMap<&'a Path, Vec<RangeInclusive<u32>>>> {
    let paths: Vec<_> =
        changes.keys().map(PathBuf::as_path).filter(|path| path.extension() == Some("rs".as_ref())).collect();
    let committed = commit.map(|commit| repo.contents(commit, &paths)).transpose()?;
    let text = |path| match &committed {
        Some(contents) => decode(contents.get(path)?).ok(),
        None => read_text(&repo.top.join(path), MAX_RUST_BYTES).ok(),
    };
    Ok(paths.into_iter().filter_map(|path| Some((path, inline_tests::find(&text(path)?)))).collect())
}

/// A change to these can weaken the gate itself, so no option hides it.
fn defines_the_gate(project: &Project, path: &Path) -> bool {
    let own_name = Path::new(&project.config.source.name).file_name();
    path.ends_with(config::FILE_NAME)
        || path.parent() == Some(&project.root) && path.file_name() == own_name
        || [".github/workflows", ".github/actions"]
            .iter()
            .any(|dir| path.starts_with(project.top().join(dir)))
}

/// Sorts absolute paths by the stage's globs, and by convention where it has none.
struct Roles {
    dir: PathBuf,
    sources: Option<Matcher>,
    tests: Option<Matcher>,
    sensitive: Option<Matcher>,
}

/// What one file's change amounts to.
struct Touched {
    source: bool,
    test: bool,
}

impl Roles {
    fn new(options: &Options, project: &Project, dir: &Path) -> Result<Self> {
        let dir = text::normal(&project.root.join(dir));
        let compile =
            |globs: &Option<Globs>| globs.as_ref().map(|it| it.matcher(&project.root, &dir)).transpose();
        let (sources, tests) = (compile(&options.sources)?, compile(&options.tests)?);
        Ok(Self { sources, tests, sensitive: compile(&options.sensitive)?, dir })
    }

    fn has(&self, path: &Path, globs: Option<&Matcher>, convention: fn(&Path) -> bool) -> bool {
        globs.map_or_else(|| path.strip_prefix(&self.dir).is_ok_and(convention), |globs| globs.matches(path))
    }

    fn is_sensitive(&self, path: &Path) -> bool {
        self.has(path, self.sensitive.as_ref(), roles::is_sensitive)
    }

    /// `tests` are the lines of its inline tests. Taking away a test file, or lines of one, is no test change.
    fn touched(&self, path: &Path, change: &Change, tests: &[RangeInclusive<u32>]) -> Touched {
        let writes = |edit: &Range<u32>| change.kind != Kind::Deleted && !edit.is_empty();
        if self.has(path, self.tests.as_ref(), roles::is_test) {
            return Touched {
                source: false,
                test: change.kind == Kind::Renamed || change.edits.iter().any(writes),
            };
        }
        if !self.has(path, self.sources.as_ref(), roles::is_code) {
            return Touched { source: false, test: false };
        }
        let test_at = |edit: &Range<u32>| tests.get(tests.partition_point(|test| *test.end() < edit.start));
        let overlaps = |edit: &Range<u32>| test_at(edit).is_some_and(|test| *test.start() < edit.end);
        let is_inside = |edit: &Range<u32>| {
            overlaps(edit)
                && test_at(edit)
                    .is_some_and(|test| *test.start() <= edit.start && edit.end - 1 <= *test.end())
        };
        Touched {
            source: change.kind != Kind::Modified
                || change.edits.is_empty()
                || !change.edits.iter().all(is_inside),
            test: change.edits.iter().any(|edit| writes(edit) && overlaps(edit)),
        }
    }
}
