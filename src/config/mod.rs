//! `gate.toml`: its shape, and the checks that it must pass before anything runs.

mod agent;
pub mod checks;
mod load;
mod parity;
mod source;
mod stage;
mod validate;
mod values;
mod variables;

use std::num::NonZeroUsize;
use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;

pub use agent::*;
pub use load::{FILE_NAME, MAX_BYTES, find};
pub use parity::*;
pub use source::{Key, Source};
pub use stage::Stage;
pub use values::{List, Span, Variables};
pub use variables::is_ambient;

use crate::model::{Error, NameGlobs, Result};
use crate::sys::env::Env;

/// The contents of `gate.toml`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// What the branch is compared with. Discovered by default.
    pub base: Option<String>,
    /// Tasks that may run at once. The CPU count by default.
    pub jobs: Option<NonZeroUsize>,
    /// The program and arguments that run each command.
    pub shell: Option<List>,
    /// Commands that prepare a fresh checkout.
    #[serde(default)]
    pub setup: List,
    /// Variables for every stage.
    #[serde(default)]
    pub env: Variables,
    /// Globs of variables to leave out of cache keys.
    #[serde(default)]
    pub ignore_env: NameGlobs,
    /// How long a pass or a receipt counts.
    #[serde(default = "Span::minutes::<1440>")]
    pub max_age: Span,
    #[serde(default)]
    pub parity: Parity,
    #[serde(default)]
    pub agent: Agent,
    #[serde(default, rename = "stage")]
    pub stages: Vec<Stage>,
    #[serde(skip)]
    pub source: Source,
}

impl Config {
    pub fn stage(&self, name: &str) -> Option<&Stage> {
        self.stages.iter().find(|stage| stage.name == name)
    }

    /// A gate whose one stage is this one's `setup`, if it has any.
    pub fn setup_gate(&self) -> Option<Self> {
        let mut stage =
            Self::parse("", "[[stage]]\nname = 'setup'\nrun = 'setup'\nhistory = true").ok()?.stages.pop()?;
        stage.run = self.setup.clone();
        (!self.setup.is_empty()).then(|| Self { stages: vec![stage], ..self.clone() })
    }

    /// What a receipt is for, beside the content: this text in the directory `root` of a worktree, the variables
    /// that narrow its checks and, if the verdict depends on it, the commit at which the branch left its base.
    /// Other variables are left out, since a push from an editor must find the receipt of a run in a terminal.
    pub fn id(&self, root: &Path, env: &Env, fork: impl FnOnce() -> Result<Option<String>>) -> String {
        let mut hasher = blake3::Hasher::new();
        hasher.update(root.as_os_str().as_encoded_bytes()).update(b"\0").update(self.source.text.as_bytes());
        for variable in self.narrowing(env) {
            hasher.update(format!("{variable:?}").as_bytes());
        }
        if self.stages.iter().any(Stage::judges_changed_lines) {
            hasher.update(format!("{:?}", fork().ok()).as_bytes());
        }
        hasher.finalize().to_hex()[..24].to_owned()
    }

    /// The stages of the gate that read commits, for which no receipt vouches.
    pub fn history_stages(&self) -> impl Iterator<Item = &Stage> {
        self.stages.iter().filter(|stage| stage.history && stage.runs_by_default())
    }

    /// The stages that `stage` lists in `needs`.
    pub fn needed_by<'a>(&'a self, stage: &'a Stage) -> impl Iterator<Item = &'a Stage> {
        stage.needs.iter().flat_map(|needs| needs.iter()).filter_map(|name| self.stage(name))
    }

    /// The stages of the gate that end before `stage` starts, in file order.
    pub fn before(&self, stage: &Stage) -> impl Iterator<Item = &Stage> {
        let mut waited = vec![false; self.stages.len()];
        waited[stage.index] = true;
        for later in self.stages[..=stage.index].iter().rev() {
            if waited[later.index] && later.needs.is_none() {
                self.stages[..later.index]
                    .iter()
                    .for_each(|earlier| waited[earlier.index] |= !earlier.manual);
                break;
            } else if waited[later.index] {
                self.needed_by(later).for_each(|needed| waited[needed.index] = true);
            }
        }
        self.stages[..stage.index]
            .iter()
            .filter(move |earlier| waited[earlier.index] && earlier.skip.is_none())
    }

    /// The error for a stage that someone named and the gate lacks.
    pub fn no_such_stage(&self, name: &str) -> Error {
        Error::new(format!("there is no stage `{name}`"))
            .help("`gate list` shows them")
            .suggest(name, self.stages.iter().map(|s| s.name.as_str()))
    }

    /// Points `error` at one key of one stage.
    pub fn at(&self, stage: &Stage, key: &str, error: Error) -> Error {
        self.source.at(&[Key::Name("stage"), Key::Index(stage.index), Key::Name(key)], error)
    }
}
