//! The content that an agent found. Changes are counted from there, so a commit hides none.

use std::time::UNIX_EPOCH;

use super::Event;
use super::memory::{BASELINES, State};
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
    let limit = match began.and_then(|began| began.duration_since(UNIX_EPOCH).ok()) {
        Some(began) => format!("--min-age={}", began.as_secs()),
        None => "--max-parents=0".to_owned(),
    };
    let commit = repo.git(["rev-list", "--first-parent", "--max-count=1", &limit, &head, "--"]).text()?;
    Ok(Some(commit).filter(|commit| !commit.is_empty()))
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
