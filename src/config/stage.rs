//! One `[[stage]]`.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use super::checks::{Builtin, Name};
use super::{List, Span, Variables};
use crate::model::Globs;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Stage {
    /// Unique; letters, digits, `_`, `-`, `:` and `.`.
    pub name: String,
    /// Shown by `gate list`.
    pub description: Option<String>,
    /// Commands, run in order to the first failure.
    #[serde(default)]
    pub run: List,
    /// A built-in check, which runs after `run`.
    pub uses: Option<Name>,
    /// The options of the built-in check.
    pub(super) with: Option<serde_json::Map<String, serde_json::Value>>,
    /// The working directory, relative to `gate.toml`.
    pub dir: Option<PathBuf>,
    /// Globs of directories, or of files that stand for theirs: one task in each.
    pub each: Option<Globs>,
    #[serde(default)]
    pub env: Variables,
    /// Per task.
    #[serde(default = "Span::minutes::<30>")]
    pub timeout: Span,
    /// Earlier stages to wait for. All of them by default.
    pub needs: Option<List>,
    /// The stage's other tasks finish after one fails.
    #[serde(default)]
    pub keep_going: bool,
    /// A failure is only a warning.
    #[serde(default)]
    pub optional: bool,
    /// Runs only when named.
    #[serde(default)]
    pub manual: bool,
    /// No workflow may run it.
    #[serde(default)]
    pub local: bool,
    /// Why the stage is skipped, in 15 characters or more.
    pub skip: Option<String>,
    /// It reads commits, so it is never cached and the pre-push hook runs it again.
    #[serde(default)]
    pub history: bool,
    /// Reuse a pass on the same inputs.
    pub(super) cache: Option<bool>,
    /// Globs that narrow the inputs, and may name ignored files. Implies `cache`.
    pub inputs: Option<Globs>,
    /// Globs of ignored files that later stages use.
    pub outputs: Option<Globs>,
    /// Commands whose output joins the cache key.
    #[serde(default)]
    pub tools: List,

    /// `uses` with its options read.
    #[serde(skip)]
    pub check: Option<Builtin>,
    /// Its place in the file, from 0.
    #[serde(skip)]
    pub index: usize,
    /// Its keys and values, free of layout, comments and `description`.
    #[serde(skip)]
    pub definition: String,
}

impl Stage {
    pub fn is_cached(&self) -> bool {
        !self.history && self.cache.unwrap_or(self.inputs.is_some())
    }

    /// Whether a plain `gate run` runs it and fails when it fails.
    pub fn is_enforced(&self) -> bool {
        !self.optional && self.runs_by_default()
    }

    /// Whether a plain `gate run` runs it.
    pub fn runs_by_default(&self) -> bool {
        !self.manual && self.skip.is_none()
    }

    /// Whether its verdict on one content depends on where the branch left its base.
    pub fn judges_changed_lines(&self) -> bool {
        matches!(&self.check, Some(Builtin::Coverage(options)) if options.changed_lines.is_some())
    }

    /// Its commands, and the text in which a built-in check may name others.
    pub fn commands(&self) -> Vec<&str> {
        let options = self.with.is_some() && matches!(self.uses, Some(Name::Smoke | Name::Boot));
        self.run.iter().chain(options.then_some(&self.definition)).map(String::as_str).collect()
    }

    /// Whether it starts any of the project's own commands, which is what the lease is for.
    pub fn has_commands(&self) -> bool {
        !self.run.is_empty() || matches!(self.uses, Some(Name::Smoke | Name::Boot))
    }
}
