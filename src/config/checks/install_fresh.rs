//! The options of `uses = "install-fresh"`.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::model::Globs;

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "InstallFreshOptions")]
pub struct Options {
    /// Directories or lockfiles of projects to leave alone.
    pub exclude: Globs,
}
