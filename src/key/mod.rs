//! Cache keys: everything that a task's verdict can depend on, as named parts, so that a miss can be explained.

mod conditions;
mod digests;
mod environment;
mod explain;
mod files;
mod imports;
mod index;
mod inputs;
mod launchers;
mod programs;
mod summary;
mod validate;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub use conditions::Conditions;
use inputs::Scope;
use summary::Summarizer;
pub use validate::check_inputs;

use crate::config::Stage;
use crate::content::Content;
use crate::model::Result;
use crate::packages::{Layout, Packages};
use crate::sys::stamp::Stamp;

/// Digests by names that finish the sentence "… changed".
pub type Parts = BTreeMap<String, String>;

#[derive(Debug, PartialEq)]
pub struct Key {
    pub id: String,
    pub parts: Parts,
    /// Changes when an input is touched, even if it is restored.
    stamp: Stamp,
    /// The stamps of the inputs that are not content, by absolute path.
    pub ignored: BTreeMap<PathBuf, Stamp>,
    /// Its content has changed since the run began, so what earlier tasks built may be of other content.
    pub has_drifted: bool,
}

pub struct Keyer<'a> {
    layout: &'a Layout<'a>,
    pub content: Content<'a>,
    pub conditions: Conditions<'a>,
    now: Summarizer<'a>,
    at_start: Summarizer<'a>,
    /// The optional stages that have failed, by index.
    failed: BTreeSet<usize>,
    /// By the digest of a package's files.
    imports: HashMap<String, imports::Imports>,
    memo: Memo,
}

/// What holds until a command has run or time has passed.
#[derive(Default)]
struct Memo {
    keys: HashMap<(usize, PathBuf), Rc<Key>>,
    outputs: HashMap<(usize, PathBuf), Rc<Outputs>>,
}

/// Digests and stamps by absolute path.
pub type Outputs = BTreeMap<PathBuf, (String, Stamp)>;

/// A short digest of a sequence of byte strings.
pub fn digest<'a>(items: impl IntoIterator<Item = &'a [u8]>) -> String {
    let mut bytes = Vec::new();
    for item in items {
        bytes.extend(item.len().to_le_bytes());
        bytes.extend(item);
    }
    blake3::hash(&bytes).to_hex()[..32].to_owned()
}

impl<'a> Keyer<'a> {
    pub fn new(layout: &'a Layout<'a>, content: Content<'a>, conditions: Conditions<'a>) -> Self {
        let [now, at_start] = [(); 2].map(|()| Summarizer::new(layout.project.top(), &content.snapshot));
        let (failed, imports, memo) = Default::default();
        Self { layout, content, conditions, now, at_start, failed, imports, memo }
    }

    /// Notes that anything may have changed.
    pub fn expire(&mut self) {
        self.content.expire();
        self.conditions.expire();
        self.memo = Memo::default();
    }

    /// Notes that later stages run without whatever this optional one would have made.
    pub fn note_failure(&mut self, stage: &Stage) {
        self.failed.insert(stage.index);
        self.memo.keys.clear();
    }

    /// The key of the task of `stage` in the absolute `dir`, as things are now.
    pub fn key(&mut self, stage: &Stage, dir: &Path) -> Result<Rc<Key>> {
        let place = (stage.index, dir.to_owned());
        if let Some(key) = self.memo.keys.get(&place) {
            return Ok(Rc::clone(key));
        }
        let packages = self.layout.of(stage)?;
        let scope = self.scope(stage, &packages, dir)?;
        let mut parts = self.conditions.of(stage, dir)?;
        let needs_have_drifted = self.add_needs(stage, dir, &scope, &mut parts)?;
        let mut stamps = self.add_earlier_outputs(stage, dir, &scope, &mut parts)?;
        let (stamp, has_drifted) = self.add_content(&packages, &scope, &mut parts)?;
        stamps.push(stamp);
        if let Some(names) =
            self.now.untracked().filter(|_| self.conditions.index_reader(stage, dir).is_some())
        {
            parts.insert("the list of untracked files".into(), names.clone());
        }
        let ignored = self.add_ignored(stage, dir, &mut parts)?;
        let id = digest(parts.iter().flat_map(|(name, digest)| [name.as_bytes(), digest.as_bytes()]));
        let key = Rc::new(Key {
            id,
            parts,
            stamp: Stamp::of(stamps),
            ignored,
            has_drifted: has_drifted || needs_have_drifted,
        });
        Ok(Rc::clone(self.memo.keys.entry(place).or_insert(key)))
    }

    /// Whether the task of `stage` in `dir` may use what lies in any of the directories `others`. All are absolute.
    pub fn may_use(&mut self, stage: &Stage, dir: &Path, others: &[&Path]) -> bool {
        let Ok(packages) = self.layout.of(stage) else { return true };
        self.scope(stage, &packages, dir).map_or(true, |scope| others.iter().any(|other| scope.covers(other)))
    }

    /// Adds the keys of the stages in `needs`. Returns whether one of those has drifted.
    fn add_needs(&mut self, stage: &Stage, dir: &Path, scope: &Scope<'_>, parts: &mut Parts) -> Result<bool> {
        let config = &self.layout.project.config;
        let mut has_drifted = false;
        // A built-in check alone makes nothing, and its key would tie each package to all the others.
        for needed in config.needed_by(stage).filter(|needed| needed.skip.is_none() && needed.has_commands())
        {
            let packages = self.layout.of(needed)?;
            let keys: Vec<_> = relevant(stage, dir, scope, &packages)
                .into_iter()
                .map(|dir| self.key(needed, dir))
                .collect::<Result<_>>()?;
            parts.insert(
                format!("the key of the stage {}", needed.name),
                digest(keys.iter().map(|key| key.id.as_bytes())),
            );
            has_drifted |= keys.iter().any(|key| key.has_drifted);
        }
        Ok(has_drifted)
    }

    /// Adds the outputs of all the stages that come before. Returns their stamps.
    fn add_earlier_outputs(
        &mut self,
        stage: &Stage,
        dir: &Path,
        scope: &Scope<'_>,
        parts: &mut Parts,
    ) -> Result<Vec<Stamp>> {
        let mut stamps = Vec::new();
        for earlier in self.layout.project.config.before(stage) {
            if self.failed.contains(&earlier.index) {
                parts.insert(format!("the outcome of the stage {}", earlier.name), "failed".into());
            }
            if earlier.outputs.as_ref().is_some_and(|outputs| !outputs.is_empty()) {
                let packages = self.layout.of(earlier)?;
                let of_tasks: Vec<_> = relevant(stage, dir, scope, &packages)
                    .into_iter()
                    .map(|dir| self.outputs(earlier, dir))
                    .collect::<Result<_>>()?;
                let outputs =
                    of_tasks.iter().flat_map(|outputs| outputs.iter()).filter(|(path, _)| scope.covers(path));
                stamps.extend(outputs.clone().map(|(_, (_, stamp))| *stamp));
                parts.insert(format!("an output of the stage {}", earlier.name), self.digest_of(outputs));
            }
        }
        Ok(stamps)
    }
}

/// The tasks of an earlier stage, which has `packages`, that matter to the task of `stage` in `dir`.
fn relevant<'a>(stage: &Stage, dir: &Path, scope: &Scope<'a>, packages: &'a Packages) -> Vec<&'a Path> {
    match &scope.closure {
        Some(closure) if stage.each.is_some() && packages.contains(dir) => {
            let holders = closure.iter().flat_map(|dir| dir.ancestors()).filter(|dir| packages.contains(dir));
            holders.collect::<BTreeSet<_>>().into_iter().collect()
        }
        _ => packages.dirs.iter().map(PathBuf::as_path).collect(),
    }
}
