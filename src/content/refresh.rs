//! Bringing a snapshot up to date with the least work that is safe.

use std::ops::Range;

use super::{Dir, File, Snapshot, as_path, listing, tree};
use crate::git::Repo;
use crate::git::worktree::GITLINK;
use crate::model::Result;
use crate::store::Store;
use crate::sys::stamp::{Kind, Sighting, Stamp, Stamper};

#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    pub repo: &'a Repo,
    pub store: &'a Store,
}

impl Scanner<'_> {
    /// The worktree as it is now, or `None` if `known` still describes it.
    pub fn refresh(self, known: &Snapshot) -> Result<Option<Snapshot>> {
        let stamper = Stamper::new();
        let edited =
            if self.listing_holds(known, &known.dirs, stamper) { self.edited(known, stamper) } else { None };
        let mut fresh = match edited {
            Some(edited) if edited.is_empty() => None,
            Some(edited) => Some(self.with_edits(known, edited)?),
            None => Some(self.list(known)?),
        };
        for index in 0..fresh.as_ref().unwrap_or(known).nested.len() {
            let current = fresh.as_ref().unwrap_or(known);
            let (path, inner) = &current.nested[index];
            let (Some(repo), Some(position)) = (self.repo.nested(as_path(path)), current.position(path))
            else {
                continue;
            };
            let refreshed = Scanner { repo: &repo, ..self }.refresh(inner)?;
            let link = gitlink(&repo, path, refreshed.as_ref().unwrap_or(inner), current.is_sha256)?;
            if refreshed.is_some() || link != current.files[position] {
                let fresh = fresh.get_or_insert_with(|| known.clone());
                fresh.files[position] = link;
                refreshed.into_iter().for_each(|inner| fresh.nested[index].1 = inner);
            }
        }
        Ok(fresh.map(|fresh| Snapshot { tree: tree::id(&fresh.files, 0, fresh.is_sha256), ..fresh }))
    }

    /// Whether `known` is surely still right about these runs of its files and directories.
    pub fn confirms(self, known: &Snapshot, files: &[Range<usize>], dirs: &[Range<usize>]) -> bool {
        let stamper = Stamper::new();
        let files: Vec<_> = files.iter().flat_map(|run| &known.files[run.clone()]).collect();
        let dirs: Vec<_> = dirs.iter().flat_map(|run| &known.dirs[run.clone()]).cloned().collect();
        let sightings = stamper.entries(&self.repo.top, &files, |file| &file.path);
        self.listing_holds(known, &dirs, stamper)
            && files.iter().zip(sightings).all(|(file, seen)| file.hollow || file.is_as_seen(seen))
    }

    /// Whether git would still name the same files.
    fn listing_holds(self, known: &Snapshot, dirs: &[Dir], stamper: Stamper) -> bool {
        let top = &self.repo.top;
        let holds = |(dir, seen): (&Dir, Sighting)| {
            dir.stamp == Some(seen.stamp)
                || listing::digest(&listing::read(&top.join(as_path(&dir.path)))) == dir.names
        };
        known.variables == self.variables()
            && known.rules.iter().all(|rule| rule.stamp == Some(stamper.target(as_path(&rule.path)).stamp))
            && dirs.iter().zip(stamper.entries(top, dirs, |dir| &dir.path)).all(holds)
    }

    pub(super) fn variables(self) -> Stamp {
        Stamp::of((&self.repo.top, self.repo.settings_variables()))
    }

    /// The files that may have been edited, or `None` if one is no longer a file.
    fn edited(self, known: &Snapshot, stamper: Stamper) -> Option<Vec<(usize, Sighting)>> {
        let sightings =
            stamper.entries(&self.repo.top, &known.files, |file| &file.path).into_iter().enumerate();
        let edited = sightings.filter(|&(index, seen)| {
            known.files[index].mode != GITLINK && !known.files[index].is_as_seen(seen)
        });
        edited.map(|(index, seen)| (seen.kind == Kind::File).then_some((index, seen))).collect()
    }

    fn with_edits(self, known: &Snapshot, edited: Vec<(usize, Sighting)>) -> Result<Snapshot> {
        let mut fresh = known.clone();
        for &(index, seen) in &edited {
            (fresh.files[index].stamp, fresh.files[index].settled) = (seen.stamp, seen.settled);
        }
        self.identify(&mut fresh, &edited.into_iter().map(|(index, _)| index).collect::<Vec<_>>())?;
        Ok(fresh)
    }
}

impl File {
    pub(super) fn is_as_seen(&self, seen: Sighting) -> bool {
        self.settled && self.stamp == seen.stamp
    }
}

/// A nested repository as one entry: its commit if it is clean, and otherwise an id that no commit has.
fn gitlink(repo: &Repo, path: &[u8], content: &Snapshot, is_sha256: bool) -> Result<File> {
    use crate::git::Oid;
    let head = repo.git(["rev-parse", "HEAD", "HEAD^{tree}"]).output()?.stdout;
    let head: Vec<_> = String::from_utf8_lossy(&head).lines().map_while(Oid::parse).collect();
    let id = match head[..] {
        [commit, tree] if tree == content.tree => commit,
        _ => Oid::of("modified", content.tree.as_bytes(), is_sha256),
    };
    let stamp = Stamp::of(content.files.iter().map(|file| file.stamp).collect::<Vec<_>>());
    Ok(File { path: path.into(), mode: GITLINK, id, stamp, ..File::default() })
}
