//! The `[parity]` table.

use schemars::JsonSchema;
use serde::Deserialize;

use super::List;

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Parity {
    /// A workflow may call plain `gate run`.
    #[serde(default)]
    pub whole_gate_in_ci: bool,
    /// What CI checks and the gate does not.
    #[serde(default)]
    pub exempt: Vec<Exemption>,
}

/// Every key that is given must match. In each, `*` stands for any text.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(try_from = "ExemptionKeys")]
pub struct Exemption(pub ExemptionKeys);

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExemptionKeys {
    /// The name of the workflow's file.
    pub workflow: Option<String>,
    /// The job's id.
    pub job: Option<String>,
    /// The directory that the command runs in.
    pub dir: Option<String>,
    /// The command as `gate parity` prints it, or several.
    #[serde(default)]
    pub command: List,
    /// The stage that does its work in another way, and so is not reported as missing from CI.
    pub stage: Option<String>,
    /// Why the gate does not run it.
    pub reason: String,
}

impl TryFrom<ExemptionKeys> for Exemption {
    type Error = &'static str;

    fn try_from(keys: ExemptionKeys) -> Result<Self, Self::Error> {
        let is_blanket = [&keys.workflow, &keys.job, &keys.dir]
            .into_iter()
            .flatten()
            .chain(keys.command.iter())
            .all(|pattern| pattern.trim_matches('*').is_empty());
        if keys.reason.trim().is_empty() {
            Err("an exemption needs a `reason` that says why the gate does not run the command")
        } else if is_blanket {
            Err("this would exempt everything: name a `workflow`, a `job` or a `command`")
        } else {
            Ok(Self(keys))
        }
    }
}
