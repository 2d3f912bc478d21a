//! One digest for the files of a snapshot that are in a task's scope.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::rc::Rc;

use super::digest;
use super::inputs::{Runs, Scope, outside, prefix};
use crate::content::{File, Snapshot, as_path, starting_with};
use crate::git::worktree::SYMLINK;
use crate::packages::Packages;
use crate::sys::stamp::Stamp;

/// Remembers what the tasks of a run have in common.
pub struct Summarizer<'a> {
    top: &'a Path,
    pub snapshot: Rc<Snapshot>,
    /// The files and the directories outside every package.
    outside: HashMap<*const Packages, (Runs, Runs)>,
    summaries: HashMap<Range<usize>, (String, Stamp)>,
    /// By the place of a symbolic link, the files that it leads to.
    links: OnceCell<BTreeMap<usize, Range<usize>>>,
    untracked: OnceCell<Option<String>>,
}

impl<'a> Summarizer<'a> {
    pub fn new(top: &'a Path, snapshot: &Rc<Snapshot>) -> Self {
        let (outside, summaries, links, untracked) = Default::default();
        Self { top, snapshot: Rc::clone(snapshot), outside, summaries, links, untracked }
    }

    /// Turns to `snapshot`, unless it is there already.
    pub fn follow(&mut self, snapshot: &Rc<Snapshot>) {
        if !Rc::ptr_eq(&self.snapshot, snapshot) {
            *self = Self::new(self.top, snapshot);
        }
    }

    /// The runs of files and of directories that are in `scope`.
    pub fn runs(&mut self, packages: &Packages, scope: &Scope<'_>) -> (Runs, Runs) {
        let (top, Snapshot { files, dirs, .. }) = (self.top, &*self.snapshot);
        let (outside_files, outside_dirs) = self.outside.entry(packages).or_insert_with(|| {
            (outside(top, packages, files, |file| &file.path), outside(top, packages, dirs, |dir| &dir.path))
        });
        (scope.runs(outside_files, files, |file| &file.path), scope.runs(outside_dirs, dirs, |dir| &dir.path))
    }

    /// The files that a task reads through the symbolic links in `runs`, since its scope may leave them out.
    pub fn linked(&self, runs: &[Range<usize>], scope: &Scope<'_>) -> Runs {
        let files = &self.snapshot.files;
        if !scope.is_narrowed() && runs.first() == Some(&(0..files.len())) {
            return Vec::new();
        }
        let links = self.links.get_or_init(|| {
            let links = files.iter().enumerate().filter(|(_, file)| file.mode == SYMLINK);
            links.filter_map(|(place, link)| Some((place, self.target(link)?))).collect()
        });
        let own = runs.iter().flat_map(|run| links.range(run.clone()));
        let mut pending: Vec<_> = own.filter(|&(&place, _)| scope.keeps(&files[place])).collect();
        let mut reached = BTreeSet::new();
        while let Some((_, target)) = pending.pop() {
            if reached.insert((target.start, target.end)) {
                pending.extend(links.range(target.clone()));
            }
        }
        reached.into_iter().map(|(start, end)| start..end).collect()
    }

    fn target(&self, link: &File) -> Option<Range<usize>> {
        let real = self.top.join(as_path(&link.path)).canonicalize().ok()?;
        let inside = real.strip_prefix(self.top).ok()?;
        // A path in a submodule is known by the submodule's entry.
        match inside.ancestors().find_map(|path| self.snapshot.position(path.as_os_str().as_bytes())) {
            Some(place) => Some(place..place + 1),
            None => Some(starting_with(&self.snapshot.files, &prefix(self.top, &real)?, |file| &file.path)),
        }
    }

    /// One digest for the names of the untracked files, if there are any.
    pub fn untracked(&self) -> Option<&String> {
        let mut names = self.snapshot.untracked().map(|file| &*file.path).peekable();
        self.untracked.get_or_init(|| names.peek().is_some().then(|| digest(names))).as_ref()
    }

    pub fn summarize_run(&mut self, run: Range<usize>) -> (String, Stamp) {
        self.summaries.entry(run.clone()).or_insert_with(|| summary(self.snapshot.files[run].iter())).clone()
    }

    pub fn summarize(&mut self, packages: &Packages, scope: &Scope<'_>) -> (String, Stamp) {
        let (mut runs, _) = self.runs(packages, scope);
        let linked = self.linked(&runs, scope);
        let files = &self.snapshot.files;
        let mut summaries = Vec::new();
        if scope.is_narrowed() {
            summaries
                .push(summary(runs.drain(..).flat_map(|run| &files[run]).filter(|file| scope.keeps(file))));
        }
        summaries.extend(runs.into_iter().chain(linked).map(|run| self.summarize_run(run)));
        (digest(summaries.iter().map(|(digest, _)| digest.as_bytes())), Stamp::of(summaries))
    }
}

fn summary<'a>(files: impl Iterator<Item = &'a File>) -> (String, Stamp) {
    let (mut bytes, mut stamps) = (Vec::new(), Vec::new());
    for file in files {
        [&file.path, &[0, u8::from(file.hollow)][..], &file.mode.to_le_bytes(), file.id.as_bytes()]
            .iter()
            .for_each(|part| bytes.extend(*part));
        stamps.push(file.stamp);
    }
    (digest([&bytes[..]]), Stamp::of(stamps))
}
