//! The options of `uses = "guards"`.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::de::{Deserializer, Error as _, IntoDeserializer};
use serde::{Deserialize, Serialize};

use crate::config::List;
use crate::model::{Globs, NameGlobs};

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "GuardsOptions")]
pub struct Options {
    /// The guards to run, each of which must then apply. By default, all that apply.
    #[serde(deserialize_with = "rules")]
    #[schemars(with = "List")]
    pub only: Vec<Rule>,
    /// Guards to leave out, each with the reason.
    #[serde(deserialize_with = "reasons")]
    pub off: BTreeMap<Rule, String>,
    pub action_pins: ActionPins,
    pub no_test_retries: Exclude,
    pub dep_lockstep: DepLockstep,
    pub format_coverage: Exclude,
    pub typecheck_coverage: Exclude,
    pub skills: Skills,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "Guard")]
pub enum Rule {
    ActionPins,
    JobTimeouts,
    LocalOnly,
    NoTestRetries,
    DepLockstep,
    FormatCoverage,
    TypecheckCoverage,
    Skills,
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ActionPins {
    /// Globs of actions and reusable workflows that need no pin, such as "my-org/*".
    pub allow: NameGlobs,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "GuardExclusions")]
pub struct Exclude {
    /// Globs of files that may break the rule. One that excuses nothing is itself a finding.
    pub exclude: Globs,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DepLockstep {
    /// Globs of package names, in place of the built-in list.
    pub packages: Option<NameGlobs>,
    /// Globs of manifests, or of their directories, to leave out.
    pub exclude: Globs,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Skills {
    /// Each skill must set `disable-model-invocation`.
    pub invocation_mode: bool,
    /// How many distinct prompts must expect a skill that the model may invoke. 0 asks for no evals.
    pub eval_cases: usize,
    /// The characters that the names and descriptions of such skills may total. 0 sets no limit.
    pub listing_budget: usize,
}

impl Default for Skills {
    fn default() -> Self {
        Self { invocation_mode: true, eval_cases: 5, listing_budget: 4000 }
    }
}

fn rules<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Rule>, D::Error> {
    let List(names) = List::deserialize(deserializer)?;
    if names.is_empty() {
        return Err(D::Error::custom("`only` names no guard; leave it out to run all that apply"));
    }
    names.into_iter().map(|name| Rule::deserialize(name.into_deserializer())).collect()
}

fn reasons<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<Rule, String>, D::Error> {
    let off = BTreeMap::<Rule, String>::deserialize(deserializer)?;
    match off.iter().find(|(_, reason)| reason.trim().is_empty()) {
        Some((rule, _)) => Err(D::Error::custom(format!("say why `{rule}` is off"))),
        None => Ok(off),
    }
}
