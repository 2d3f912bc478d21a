//! Making a snapshot from git's own lists, when files have come or gone or the rules have changed.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{Dir, File, Rule, Scanner, Snapshot, as_path};
use crate::git::worktree::{GITLINK, IndexEntry, Status};
use crate::model::{Error, Result};
use crate::sys::stamp::{Kind, Sighting, Stamp, Stamper};

const FILTERING: [&str; 3] = ["filter", "ident", "working-tree-encoding"];

/// A directory's names in order, each with whether it is a directory.
type Names = Vec<(OsString, bool)>;

pub fn read(dir: &Path) -> Names {
    let entries = std::fs::read_dir(dir).into_iter().flatten().flatten();
    let mut names: Names =
        entries.map(|entry| (entry.file_name(), entry.file_type().is_ok_and(|kind| kind.is_dir()))).collect();
    names.sort_unstable();
    names
}

pub fn digest(names: &Names) -> Stamp {
    Stamp::of(names)
}

impl Scanner<'_> {
    /// Lists the worktree anew. `known` spares hashing again what git calls changed and has not changed since.
    pub(super) fn list(self, known: &Snapshot) -> Result<Snapshot> {
        let stamper = Stamper::new();
        let index_file = self.repo.git_dir.join("index");
        let (index, status, settings) = self.ask_git(&index_file)?;
        let mut snapshot =
            Snapshot { variables: self.variables(), is_sha256: settings.is_sha256, ..Snapshot::default() };
        let mut candidates = self.candidates(index, &status);
        let repositories = candidates
            .iter()
            .filter(|entry| entry.mode == GITLINK)
            .map(|entry| [&*entry.path, b"/"].concat().into());
        let closed = repositories
            .chain(status.ignored_dirs.iter().cloned())
            .chain(status.untracked.iter().cloned())
            .collect();
        let rule_files = self.watch_dirs(&mut snapshot, &candidates, &closed, stamper);

        let attributes = rule_files
            .iter()
            .filter(|file| file.ends_with(".gitattributes"))
            .chain(&settings.attribute_files);
        let attributes: Vec<_> =
            attributes.filter_map(|file| Some((file, std::fs::read(file).ok()?))).collect();
        snapshot.conversion = Stamp::of((&settings.conversion, &attributes));
        let names_a_filter =
            |text: &[u8]| FILTERING.iter().any(|word| memchr::memmem::find(text, word.as_bytes()).is_some());
        snapshot.has_filters = settings.has_unseen_attributes
            || attributes.iter().any(|(_, text)| names_a_filter(text))
            // git falls back on the index for one that is not on disk.
            || candidates.iter().any(|entry| entry.path.ends_with(b".gitattributes") && !self.repo.top.join(as_path(&entry.path)).exists());
        for path in [rule_files, settings.files, settings.attribute_files, vec![index_file]].concat() {
            let seen = stamper.target(&path);
            // A device such as /dev/null has a stamp that others keep changing.
            if seen.kind != Kind::Special {
                snapshot.rules.push(Rule {
                    path: path.as_os_str().as_bytes().into(),
                    stamp: seen.settled.then_some(seen.stamp),
                });
            }
        }

        candidates.retain(|entry| !status.deleted.contains(&entry.path));
        let sightings = stamper.entries(&self.repo.top, &candidates, |entry| &entry.path);
        let mut suspects = Vec::new();
        for (entry, seen) in candidates.into_iter().zip(sightings) {
            match seen.kind {
                Kind::Dir => self.add_repository(&mut snapshot, entry, known),
                Kind::File => {
                    let is_clean =
                        !entry.unreliable && entry.mode != GITLINK && !status.modified.contains(&entry.path);
                    let (file, is_sure) =
                        recall(entry, is_clean, seen, known, known.conversion == snapshot.conversion);
                    suspects.extend((!is_sure).then_some(snapshot.files.len()));
                    snapshot.files.push(file);
                }
                Kind::Absent | Kind::Special => {}
            }
        }
        self.identify(&mut snapshot, &suspects)?;
        Ok(snapshot)
    }

    /// The three answers, all from one state of the index.
    fn ask_git(self, index_file: &Path) -> Result<(Vec<IndexEntry>, Status, crate::git::worktree::Settings)> {
        const TRIES: usize = 5;
        let stamp = || Stamper::new().target(index_file).stamp;
        for _ in 0..TRIES {
            let before = stamp();
            let (status, (index, settings)) =
                crate::sys::both(|| self.repo.status(), || (self.repo.index(), self.repo.settings()));
            if stamp() == before {
                return Ok((index?, status?, settings?));
            }
        }
        Err(Error::new("git's index keeps changing").help("wait for the other git command to end"))
    }

    /// The tracked and untracked paths, in order. An untracked one has no mode.
    fn candidates(self, mut index: Vec<IndexEntry>, status: &Status) -> Vec<IndexEntry> {
        let untracked = status.untracked.iter().map(|path| path.strip_suffix(b"/").unwrap_or(path));
        index.extend(untracked.map(|path| IndexEntry {
            path: path.into(),
            mode: 0,
            id: Default::default(),
            unreliable: true,
        }));
        index.sort_by(|a, b| a.path.cmp(&b.path));
        index.dedup_by(|a, b| a.path == b.path);
        index
    }

    /// Records every directory that is not `closed`, and those that hold a candidate even so. Returns
    /// the ignore and attribute files in them.
    fn watch_dirs(
        self,
        snapshot: &mut Snapshot,
        candidates: &[IndexEntry],
        closed: &HashSet<Box<[u8]>>,
        stamper: Stamper,
    ) -> Vec<PathBuf> {
        let mut dirs = BTreeMap::new();
        let mut rule_files = Vec::new();
        let mut parents: Vec<_> =
            candidates.iter().map(|entry| parent(&entry.path, entry.mode == GITLINK)).collect();
        parents.dedup();
        // Each comes with whether to look inside its subdirectories. The top is taken first.
        let mut pending: Vec<(Box<[u8]>, bool)> = parents.into_iter().map(|path| (path, false)).collect();
        pending.push((Box::default(), true));
        while let Some((path, descend)) = pending.pop() {
            if dirs.contains_key(&path) {
                continue;
            }
            let absolute = self.repo.top.join(as_path(&path));
            let names = read(&absolute);
            for (name, is_dir) in &names {
                if name == ".gitignore" || name == ".gitattributes" {
                    rule_files.push(absolute.join(name));
                } else if *is_dir && descend && name != ".git" {
                    let inside: Box<[u8]> = [&*path, name.as_bytes(), b"/"].concat().into();
                    pending.extend((!closed.contains(&inside)).then_some((inside, true)));
                }
            }
            // git listed the directory before this did, so its names count only if it was quiet all along.
            let seen = stamper.entry(&absolute);
            let (stamp, names) =
                if seen.settled { (Some(seen.stamp), digest(&names)) } else { Default::default() };
            dirs.insert(path.clone(), Dir { path, stamp, names });
        }
        snapshot.dirs = dirs.into_values().collect();
        rule_files
    }

    /// Adds a directory that git takes for one entry. `refresh` looks inside.
    fn add_repository(self, snapshot: &mut Snapshot, entry: IndexEntry, known: &Snapshot) {
        let inner = self.repo.nested(as_path(&entry.path));
        // Another worktree of this repository is somebody else's content.
        if inner.as_ref().map_or(entry.mode != GITLINK, |inner| inner.common_dir == self.repo.common_dir) {
            return;
        }
        if inner.is_some() {
            let earlier = known.nested.iter().find(|(path, _)| *path == entry.path);
            snapshot
                .nested
                .push(earlier.cloned().unwrap_or_else(|| (entry.path.clone(), Snapshot::default())));
        }
        snapshot.files.push(File {
            path: entry.path,
            mode: GITLINK,
            id: entry.id,
            hollow: inner.is_none(),
            ..File::default()
        });
    }
}

/// The directory in which `path` could come or go; for a submodule, the one in which it is checked out.
fn parent(path: &[u8], is_submodule: bool) -> Box<[u8]> {
    if is_submodule {
        [path, b"/"].concat().into()
    } else {
        path[..memchr::memrchr(b'/', path).map_or(0, |slash| slash + 1)].into()
    }
}

/// The file as the index or the `known` snapshot has it, and whether that is surely right.
fn recall(
    entry: IndexEntry,
    is_clean: bool,
    seen: Sighting,
    known: &Snapshot,
    converts_alike: bool,
) -> (File, bool) {
    let indexed = (entry.mode != 0 && entry.mode != GITLINK).then_some(entry.id);
    let earlier = known.file(&entry.path);
    let file = File {
        path: entry.path,
        mode: entry.mode,
        id: entry.id,
        stamp: seen.stamp,
        settled: seen.settled,
        indexed,
        hollow: false,
    };
    match earlier {
        None => (file, is_clean && seen.settled),
        // git compares whole seconds, so it can miss what the stamp shows.
        Some(earlier) if !earlier.is_as_seen(seen) => (file, false),
        Some(earlier) if is_clean && (earlier.mode, earlier.id) == (file.mode, file.id) => (file, true),
        Some(earlier) => (
            File { mode: earlier.mode, id: earlier.id, ..file },
            converts_alike && earlier.indexed == indexed,
        ),
    }
}
