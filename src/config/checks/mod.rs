//! The built-in checks by name, and the options that each takes in `with`.

pub mod boot;
pub mod changes;
pub mod coverage;
pub mod dco;
pub mod guards;
pub mod install_fresh;
pub mod smoke;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toml::Spanned;
use toml::de::DeValue;

use super::Source;
use crate::model::Result;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Name {
    InstallFresh,
    Dco,
    Guards,
    Parity,
    Coverage,
    Changes,
    Smoke,
    Boot,
}

impl Name {
    pub fn reads_history(self) -> bool {
        matches!(self, Self::Dco | Self::Changes)
    }
}

impl std::fmt::Display for Name {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NoOptions {}

#[derive(Debug, Clone)]
pub enum Builtin {
    InstallFresh(install_fresh::Options),
    Dco(dco::Options),
    Guards(Box<guards::Options>),
    Parity,
    Coverage(Box<coverage::Options>),
    Changes(changes::Options),
    Smoke(smoke::Options),
    Boot(Box<boot::Options>),
}

impl Builtin {
    pub(super) fn read(name: Name, source: &Source, with: Spanned<DeValue<'_>>) -> Result<Self> {
        match name {
            Name::InstallFresh => source.typed(with).map(Self::InstallFresh),
            Name::Dco => source.typed(with).map(Self::Dco),
            Name::Guards => source.typed(with).map(Self::Guards),
            Name::Parity => source.typed(with).map(|NoOptions {}| Self::Parity),
            Name::Coverage => source.typed(with).map(Self::Coverage),
            Name::Changes => source.typed(with).map(Self::Changes),
            Name::Smoke => source.typed(with).map(Self::Smoke),
            Name::Boot => source.typed(with).map(Self::Boot),
        }
    }
}
