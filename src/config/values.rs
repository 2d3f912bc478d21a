//! The kinds of value that recur in `gate.toml`.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Deref;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, Deserializer, value::SeqAccessDeserializer};
use serde::{Deserialize, Serialize};

use crate::model::{Globs, NameGlobs};

/// A list of strings, or one string.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct List(pub Vec<String>);

impl Deref for List {
    type Target = [String];

    fn deref(&self) -> &[String] {
        &self.0
    }
}

impl<'de> Deserialize<'de> for List {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct OneOrMany;

        impl<'de> de::Visitor<'de> for OneOrMany {
            type Value = Vec<String>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string or a list of strings")
            }

            fn visit_str<E>(self, one: &str) -> Result<Self::Value, E> {
                Ok(vec![one.to_owned()])
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, many: A) -> Result<Self::Value, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(many))
            }
        }

        deserializer.deserialize_any(OneOrMany).map(Self)
    }
}

impl<'de> Deserialize<'de> for Globs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(List::deserialize(deserializer)?.0).map_err(de::Error::custom)
    }
}

impl<'de> Deserialize<'de> for NameGlobs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(List::deserialize(deserializer)?.0).map_err(de::Error::custom)
    }
}

macro_rules! string_or_list_schema {
    ($($name:ty),*) => {$(
        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({ "type": ["string", "array"], "items": { "type": "string" } })
            }
        }
    )*};
}

string_or_list_schema!(List, Globs, NameGlobs);

/// A duration above zero, such as "250ms", "90s" or "1h 30m".
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Span(pub Duration);

impl Span {
    pub fn minutes<const N: u64>() -> Self {
        Self(Duration::from_mins(N))
    }
}

impl TryFrom<String> for Span {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl std::str::FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        /// Far enough off to mean "never", and near enough to add to any clock.
        const CENTURY: Duration = Duration::from_hours(100 * 365 * 24);
        match humantime::parse_duration(text) {
            Ok(span) if !span.is_zero() => Ok(Self(span.min(CENTURY))),
            _ => Err(format!(
                r#"bad duration `{text}`: write one above zero, such as "250ms", "90s" or "1h 30m""#
            )),
        }
    }
}

/// Environment variables, by name.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(try_from = "BTreeMap<String, String>")]
pub struct Variables(pub BTreeMap<String, String>);

impl TryFrom<BTreeMap<String, String>> for Variables {
    type Error = String;

    fn try_from(table: BTreeMap<String, String>) -> Result<Self, String> {
        match table
            .iter()
            .find(|(name, value)| name.is_empty() || name.contains(['=', '\0']) || value.contains('\0'))
        {
            Some((name, _)) => Err(format!("{name:?} cannot be set as an environment variable")),
            None => Ok(Self(table)),
        }
    }
}
