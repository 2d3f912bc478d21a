//! The options of `uses = "coverage"`.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};

use crate::model::Globs;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(rename = "CoverageOptions")]
pub struct Options {
    /// Paths or globs of the reports. Each must match a file that this run wrote.
    #[serde(deserialize_with = "naming_a_report")]
    pub report: Globs,
    /// The least percentage of each file's lines that must be covered.
    lines: Option<Percent>,
    /// The same for its branches.
    branches: Option<Percent>,
    /// The same for its functions.
    functions: Option<Percent>,
    /// The same for its statements.
    statements: Option<Percent>,
    /// The least percentage of all the lines changed since the base that must be covered.
    pub changed_lines: Option<Percent>,
    /// Globs of the files that must be in the report.
    #[serde(default)]
    pub sources: Globs,
    /// Globs of the files that are not judged.
    #[serde(default)]
    pub exclude: Globs,
    /// Other floors for the files that a glob matches. Of several globs, the longest wins.
    #[serde(default)]
    pub floors: BTreeMap<Pattern, Floors>,
}

impl Options {
    /// The floors of the files that `floors` does not name.
    pub fn usual_floors(&self) -> Floors {
        let Self { lines, branches, functions, statements, .. } = *self;
        Floors { lines, branches, functions, statements }
    }
}

impl<'de> Deserialize<'de> for Options {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        /// An error that is raised inside a visitor is given the table's place in the file.
        struct Table;

        impl<'de> de::Visitor<'de> for Table {
            type Value = Options;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a table")
            }

            fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Options, A::Error> {
                let options = Options::deserialize(de::value::MapAccessDeserializer::new(map))?;
                let has_floor = options.changed_lines.is_some()
                    || options
                        .floors
                        .values()
                        .chain([&options.usual_floors()])
                        .any(|set| *set != Floors::default());
                if !has_floor && options.sources.is_empty() {
                    return Err(de::Error::custom(
                        "any coverage would pass: set a floor, such as `lines = 80`",
                    ));
                }
                Ok(options)
            }
        }

        deserializer.deserialize_map(Table)
    }
}

fn naming_a_report<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Globs, D::Error> {
    let globs = Globs::deserialize(deserializer)?;
    let names_one = globs.patterns().iter().any(|pattern| !pattern.is_empty() && !pattern.starts_with('!'));
    names_one.then_some(globs).ok_or_else(|| de::Error::custom("`report` names no file"))
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table of floors, such as `{ lines = 50 }`")]
#[schemars(rename = "CoverageFloors")]
pub struct Floors {
    pub lines: Option<Percent>,
    pub branches: Option<Percent>,
    pub functions: Option<Percent>,
    pub statements: Option<Percent>,
}

/// One glob, known to be well formed.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Pattern(pub String);

impl TryFrom<String> for Pattern {
    type Error = crate::model::Error;

    fn try_from(pattern: String) -> Result<Self, Self::Error> {
        Globs::new([&pattern]).map(|_| Self(pattern))
    }
}

/// A percentage from 0 to 100.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub struct Percent(u64);

impl Percent {
    /// Whole numbers of this size hold any decimal that people write, so comparing never rounds.
    const PARTS: u64 = 1_000_000_000_000;

    pub fn is_zero(self) -> bool {
        self.0 == 0
    }

    pub fn is_met(self, covered: u64, total: u64) -> bool {
        u128::from(covered) * u128::from(100 * Self::PARTS) >= u128::from(self.0) * u128::from(total)
    }
}

impl TryFrom<f64> for Percent {
    type Error = String;

    fn try_from(percent: f64) -> Result<Self, String> {
        if !(0.0..=100.0).contains(&percent) {
            return Err(format!("a floor is a percentage from 0 to 100, not {percent}"));
        }
        Ok(Self((percent * Self::PARTS as f64).round() as u64))
    }
}

impl fmt::Display for Percent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%", self.0 as f64 / Self::PARTS as f64)
    }
}
