//! The options of `uses = "dco"`.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};

use crate::config::List;
use crate::model::NameGlobs;

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "DcoOptions")]
pub struct Options {
    /// Globs of the email addresses of authors who need not sign off, in any letter case.
    #[serde(default, deserialize_with = "in_lower_case")]
    pub exempt: NameGlobs,
}

fn in_lower_case<'de, D: Deserializer<'de>>(deserializer: D) -> Result<NameGlobs, D::Error> {
    let globs = List::deserialize(deserializer)?;
    NameGlobs::new(globs.iter().map(|glob| glob.to_lowercase())).map_err(de::Error::custom)
}
