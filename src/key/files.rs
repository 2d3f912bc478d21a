//! The parts of a key that stand for files: content, ignored inputs, and outputs.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::inputs::Scope;
use super::{Keyer, Outputs, Parts, digest};
use crate::config::Stage;
use crate::model::{Result, text};
use crate::packages::Packages;
use crate::sys::stamp::Stamp;
use crate::sys::walk::{self, Want};

pub const CONTENT: &str = "a file";

impl Keyer<'_> {
    /// Adds the content in `scope`. Returns its stamp, and whether it has changed since the run began.
    pub(super) fn add_content(
        &mut self,
        packages: &Packages,
        scope: &Scope<'_>,
        parts: &mut Parts,
    ) -> Result<(Stamp, bool)> {
        self.now.follow(&self.content.snapshot);
        let (files, dirs) = self.now.runs(packages, scope);
        if self.now.linked(&files, scope).is_empty() {
            self.content.refresh_part(&files, &dirs)?;
        } else {
            self.content.refresh()?;
        }
        self.now.follow(&self.content.snapshot);
        let (digest, stamp) = self.now.summarize(packages, scope);
        parts.insert(CONTENT.into(), digest);
        let has_drifted = !Rc::ptr_eq(&self.now.snapshot, &self.at_start.snapshot)
            && self.at_start.summarize(packages, scope).1 != stamp;
        Ok((stamp, has_drifted))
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
            None => [&project.root, dir]
                .into_iter()
                .flat_map(|dir| self.conditions.dotenv_files(dir).to_vec())
                .collect(),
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
            let (digest, stamp) = self.conditions.digests.of(&path)?;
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
                .map(|path| self.conditions.digests.of(&path).map(|found| (path, found)))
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
