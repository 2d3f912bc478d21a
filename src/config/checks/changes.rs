//! The options of `uses = "changes"`.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::model::Globs;

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "ChangesOptions")]
pub struct Options {
    /// Globs of the files whose change calls for a test change. They replace the defaults.
    pub sources: Option<Globs>,
    /// Globs of test files. They replace the defaults.
    pub tests: Option<Globs>,
    /// Globs of the files whose change calls for review. They replace the defaults, but `gate.toml`
    /// and the workflows always count.
    pub sensitive: Option<Globs>,
}
