//! Watching an agent's shell commands, and recording how the tests went on each content.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use borsh::{BorshDeserialize, BorshSerialize};
use serde::{Deserialize, Serialize};

use super::memory::{STARTS, TESTS};
use super::runners::{self, TestRun};
use super::tool::{Call, Ending};
use super::{Policy, sources};
use crate::config::{self, Agent};
use crate::content::{Content, Snapshot, as_path};
use crate::git::Repo;
use crate::model::{Result, text};
use crate::project::Site;
use crate::store::{Packed, Record, Store};
use crate::sys::{clock, fs};

/// The latest test run on one content.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Tested {
    pub command: String,
    pub result: TestResult,
    pub at_ms: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum TestResult {
    Passed,
    Failed,
    /// With the reason.
    Unproven(String),
}

impl Record for Tested {}

impl Tested {
    pub fn on(store: &Store, content: &str) -> Option<Self> {
        Self::read(&TESTS.file(store, content))
    }

    /// A run that proves nothing takes the place of neither a pass nor a failure.
    pub fn record(store: &Store, content: &str, command: String, result: TestResult) -> Result<()> {
        let is_known = |result: &TestResult| !matches!(result, TestResult::Unproven(_));
        if !is_known(&result) && Self::on(store, content).is_some_and(|earlier| is_known(&earlier.result)) {
            return Ok(());
        }
        TESTS.put(store, content, |file| Self { command, result, at_ms: clock::now_ms() }.write(file))
    }
}

/// A test run that has begun, and the content that it began on.
#[derive(BorshSerialize, BorshDeserialize)]
struct Begun {
    run: TestRun,
    content: Snapshot,
}

impl Packed for Begun {}

pub fn before(call: &Call<'_>, site: &Site) -> Result<()> {
    let Some((run, repo)) = recognise(call, site)? else { return Ok(()) };
    let store = Store::of(&repo);
    let content = std::rc::Rc::unwrap_or_clone(Content::read(&repo, &store)?.snapshot);
    STARTS.put(&store, &key(call), |file| Begun { run, content }.write(file))
}

pub fn after(call: &Call<'_>, site: &Site) -> Result<()> {
    let take = |repo: &Repo| {
        let store = Store::of(repo);
        Begun::read(&STARTS.file(&store, &key(call))).inspect(|_| STARTS.remove(&store, &key(call)))
    };
    // The event's `cwd` may have followed a `cd` in the command, so the start knows better where it ran.
    let (repo, run, began_on) = match site.repo.as_ref().and_then(|repo| Some((repo, take(repo)?))) {
        Some((repo, begun)) => (repo.clone(), begun.run, Some(begun.content)),
        None => {
            let Some((run, repo)) = recognise(call, site)? else { return Ok(()) };
            let began_on = take(&repo).map(|begun| begun.content);
            (repo, run, began_on)
        }
    };
    let store = Store::of(&repo);
    let now = Content::read(&repo, &store)?.snapshot;
    let edit = || match &began_on {
        Some(earlier) => sources::changed(&now, earlier).next().map(|(path, _)| edited(path)),
        None if !run.is_last => Some("other commands followed it, which may have changed files".to_owned()),
        None => written_within(&now, &repo, call.event.duration_ms?).map(edited),
    };
    let emptiness = || {
        let line = runners::says_none_passed(&call.output())?;
        Some(format!("its output shows no test that passed: `{}`", text::title(&line)))
    };
    let result = match (run.flaw.clone(), call.ending()) {
        (_, Ending::Failure) => TestResult::Failed,
        (Some(flaw), _) => TestResult::Unproven(flaw),
        (_, Ending::Unknown(why)) => TestResult::Unproven(why.to_owned()),
        (_, Ending::Success) => edit().or_else(emptiness).map_or(TestResult::Passed, TestResult::Unproven),
    };
    Tested::record(&store, &now.tree.to_string(), run.title, result)
}

/// The test run in the call, and the worktree that it runs in.
fn recognise(call: &Call<'_>, site: &Site) -> Result<Option<(TestRun, Repo)>> {
    // Most commands are no test run, and should not pay for parsing gate.toml.
    let config = site.config_file().and_then(|file| fs::read_text(&file, config::MAX_BYTES).ok());
    let names_more =
        config.is_some_and(|text| text.contains("test_patterns") || text.contains("test_command"));
    if !names_more && !runners::may_be_in(&call.input.command) {
        return Ok(None);
    }
    let options = if names_more { Policy::at(site)?.options } else { Agent::default() };
    let start = site.dir.join(call.input.dir_path.as_deref().unwrap_or(Path::new("")));
    let found = runners::find(&call.input.command, &text::normal(&start), &options, &site.env);
    Ok(found.and_then(|(run, dir)| {
        let dir = dir.ancestors().find_map(|dir| dir.canonicalize().ok())?;
        Some((run, Repo::discover(&dir, &site.env)?))
    }))
}

/// Gemini CLI gives a call no id.
fn key(call: &Call<'_>) -> String {
    format!("{}\0{}", call.event.agent(), call.input.command)
}

fn edited(path: &Path) -> String {
    format!("{} changed while the command ran", path.display())
}

/// A source file that was written in the last `duration_ms`.
fn written_within<'a>(content: &'a Snapshot, repo: &Repo, duration_ms: f64) -> Option<&'a Path> {
    let span = Duration::try_from_secs_f64(duration_ms / 1000.0).ok()?;
    let since_ms = i64::try_from(clock::now_ms().saturating_sub(clock::millis(span))).ok()?;
    let is_new = |file: std::fs::Metadata| file.ctime() * 1000 + file.ctime_nsec() / 1_000_000 > since_ms;
    let mut paths = content.files.iter().map(|file| as_path(&file.path));
    paths.find(|path| repo.top.join(path).symlink_metadata().is_ok_and(is_new) && sources::is_source(path))
}
