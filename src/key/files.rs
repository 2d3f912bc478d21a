//! The parts of a key that stand for files: content, ignored inputs, and outputs.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::inputs::{Runs, Scope, outside};
use super::{Keyer, Outputs, Parts, digest};
use crate::config::Stage;
use crate::content::{File, Snapshot};
use crate::model::{Result, text};
use crate::packages::Packages;
use crate::sys::stamp::Stamp;
use crate::sys::walk::{self, Want};

pub const CONTENT: &str = "a file";

/// What holds for one snapshot.
#[derive(Default)]
pub struct Memo {
    snapshot: Rc<Snapshot>,
    /// The files and the directories outside every package.
    outside: HashMap<*const Packages, (Runs, Runs)>,
    summaries: HashMap<Range<usize>, (String, Stamp)>,
}

impl Memo {
    fn runs(
        &mut self,
        snapshot: &Rc<Snapshot>,
        top: &Path,
        packages: &Packages,
        scope: &Scope<'_>,
    ) -> (Runs, Runs) {
        if !Rc::ptr_eq(&self.snapshot, snapshot) {
            *self = Self { snapshot: Rc::clone(snapshot), ..Self::default() };
        }
        let Snapshot { files, dirs, .. } = &**snapshot;
        let (outside_files, outside_dirs) = self.outside.entry(packages).or_insert_with(|| {
            (outside(top, packages, files, |file| &file.path), outside(top, packages, dirs, |dir| &dir.path))
        });
        (scope.runs(outside_files, files, |file| &file.path), scope.runs(outside_dirs, dirs, |dir| &dir.path))
    }
}

impl Keyer<'_> {
    /// Adds the content in `scope`, and returns its stamp.
    pub(super) fn add_content(
        &mut self,
        packages: &Packages,
        scope: &Scope<'_>,
        parts: &mut Parts,
    ) -> Result<Stamp> {
        let top = self.layout.project.top();
        let (files, dirs) = self.files.runs(&self.content.snapshot, top, packages, scope);
        self.content.refresh_part(&files, &dirs)?;
        let (runs, _) = self.files.runs(&self.content.snapshot, top, packages, scope);
        let files = &self.content.snapshot.files;
        let summaries: Vec<_> = if scope.is_narrowed() {
            vec![summary(runs.into_iter().flat_map(|run| &files[run]).filter(|file| scope.keeps(file)))]
        } else {
            let memo = &mut self.files.summaries;
            runs.into_iter()
                .map(|run| memo.entry(run.clone()).or_insert_with(|| summary(files[run].iter())).clone())
                .collect()
        };
        parts.insert(CONTENT.into(), digest(summaries.iter().map(|(digest, _)| digest.as_bytes())));
        Ok(Stamp::of(summaries))
    }

    /// Adds the ignored files that `inputs` names, or by default, the `.env` files.
    pub(super) fn add_ignored(
        &mut self,
        stage: &Stage,
        dir: &Path,
        parts: &mut Parts,
    ) -> Result<BTreeMap<PathBuf, Stamp>> {
        let project = self.layout.project;
        let mut paths = match &stage.inputs {
            Some(inputs) => walk::matching(inputs, &project.root, dir, Want::Inputs)?,
            None => {
                let entries =
                    [&project.root, dir].into_iter().flat_map(std::fs::read_dir).flatten().flatten();
                entries
                    .filter(|entry| entry.file_name().as_bytes().starts_with(b".env"))
                    .map(|entry| entry.path())
                    .collect()
            }
        };
        let is_content = |path: &Path| {
            self.content
                .snapshot
                .position(text::relative(project.top(), path).as_os_str().as_bytes())
                .is_some()
        };
        paths.retain(|path| !is_content(path));
        if !paths.is_empty() {
            let outputs = self.outputs(stage, dir)?;
            paths.retain(|path| !outputs.contains_key(path));
        }
        let mut stamps = BTreeMap::new();
        for path in paths {
            let (digest, stamp) = self.digests.of(&path)?;
            parts.insert(format!("the ignored file {}", project.relative(&path).display()), digest);
            stamps.insert(path, stamp);
        }
        Ok(stamps)
    }

    /// The declared outputs of the task of `stage` in `dir`, as they are now.
    pub fn outputs(&mut self, stage: &Stage, dir: &Path) -> Result<Rc<Outputs>> {
        let Some(globs) = stage.outputs.as_ref().filter(|globs| !globs.is_empty()) else {
            return Ok(Rc::default());
        };
        let place = (stage.index, dir.to_owned());
        if !self.memo.outputs.contains_key(&place) {
            let paths = walk::matching(globs, &self.layout.project.root, dir, Want::Files)?;
            let outputs = paths
                .into_iter()
                .map(|path| self.digests.of(&path).map(|found| (path, found)))
                .collect::<Result<_>>()?;
            self.memo.outputs.insert(place.clone(), Rc::new(outputs));
        }
        Ok(Rc::clone(&self.memo.outputs[&place]))
    }

    /// One digest for `outputs`, the same in every worktree.
    pub fn digest_of<'a>(&self, outputs: impl Iterator<Item = (&'a PathBuf, &'a (String, Stamp))>) -> String {
        let top = self.layout.project.top();
        digest(outputs.flat_map(|(path, (digest, _))| {
            [path.strip_prefix(top).unwrap_or(path).as_os_str().as_bytes(), digest.as_bytes()]
        }))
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
