//! The content that an agent found. Changes are counted from there, so a commit hides none.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::UNIX_EPOCH;

use super::Event;
use super::memory::{BASELINES, IgnoredGate, State};
use crate::content::{Content, File, Snapshot};
use crate::git::{Oid, Repo, split_nul};
use crate::model::Result;
use crate::project::Site;
use crate::store::{Packed, Store};

/// At the start of a session, a subagent or a turn.
pub fn begin(event: &Event, site: &Site) -> Result<()> {
    let Some(repo) = &site.repo else { return Ok(()) };
    let store = Store::of(repo);
    let known = State::of(&store, event);
    let has_worked = known.is_some() || matches!(event.source.as_deref(), Some("compact" | "resume"));
    let mut state = known.unwrap_or_default();
    state.told = state.telling.take().or(state.told);
    // Compaction may come in the middle of a turn.
    let settled = state.settled.take().filter(|_| event.source.as_deref() != Some("compact"));
    if !has_worked || settled.is_some() {
        let now = Content::read(repo, &store)?.snapshot;
        let is_content = |file: &Path| {
            file.strip_prefix(&repo.top).is_ok_and(|path| now.file(path.as_os_str().as_bytes()).is_some())
        };
        state.ignored_gate = site.config_file().filter(|file| !is_content(file)).map(IgnoredGate::at);
        // What changed since a turn that owed nothing is the user's work.
        if settled != Some(now.tree.to_string()) {
            BASELINES.put(&store, &event.agent(), |file| now.write(file))?;
        }
    }
    state.keep(&store, event)
}

/// The agent's baseline, or else its session's, or else the commit that its work seems to start from.
pub fn of(event: &Event, repo: &Repo, store: &Store, named_base: Option<&str>) -> Result<Snapshot> {
    let kept =
        [event.agent(), event.session()].iter().find_map(|key| Snapshot::read(&BASELINES.file(store, key)));
    if let Some(kept) = kept {
        return Ok(kept);
    }
    let mut snapshot = Snapshot::default();
    if let Some(commit) = starting_commit(event, repo, named_base)? {
        let listing = repo.git(["ls-tree", "-r", "-z", &commit]).bytes()?;
        snapshot.files = split_nul(&listing).filter_map(tree_entry).collect();
    }
    // Kept, so that a later push does not move it. Without the file, it is only worked out again.
    _ = BASELINES.put(store, &event.agent(), |file| snapshot.write(file));
    Ok(snapshot)
}

/// Where the branch left the base. With no base: the last commit before the session, or else the first.
fn starting_commit(event: &Event, repo: &Repo, named_base: Option<&str>) -> Result<Option<String>> {
    let Some(head) = repo.commit("HEAD")? else { return Ok(None) };
    if let Some(base) = repo.base(named_base)? {
        return repo.merge_base(&base.commit, &head);
    }
    let began = event.transcript_path.as_ref().and_then(|file| file.metadata().ok()?.created().ok());
    let newest = |limits: &[&str]| -> Result<_> {
        let arguments = [&["rev-list", "--first-parent", "--max-count=1"], limits, &[&head, "--"]].concat();
        Ok(Some(repo.git(arguments).text()?).filter(|commit| !commit.is_empty()))
    };
    let Some(began) = began.and_then(|began| began.duration_since(UNIX_EPOCH).ok()) else {
        return newest(&["--max-parents=0"]);
    };
    // Commits are dated to the second, and one of the session's first second may be the agent's.
    let until = |seconds: u64| format!("--min-age={seconds}");
    match newest(&[&until(began.as_secs().saturating_sub(1))])? {
        None => newest(&["--max-parents=0", &until(began.as_secs())]),
        earlier => Ok(earlier),
    }
}

/// Reads "MODE TYPE ID\tPATH".
fn tree_entry(record: &[u8]) -> Option<File> {
    let (fields, path) = record.split_at(memchr::memchr(b'\t', record)?);
    let mut fields = str::from_utf8(fields).ok()?.split(' ');
    let mut file = File::default();
    file.mode = u32::from_str_radix(fields.next()?, 8).ok()?;
    (file.id, file.path) = (Oid::parse(fields.nth(1)?)?, path[1..].into());
    Some(file)
}
