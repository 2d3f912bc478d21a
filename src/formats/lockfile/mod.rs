//! Package managers' lockfiles.

pub mod npm;
pub mod pnp;
pub mod pnpm;
pub mod range;
pub mod uv;
pub mod yarn;

use super::yaml;
use crate::model::text;

/// What is wrong with a lockfile or a manifest, and where.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Malformed {
    pub line: Option<usize>,
    pub cause: String,
}

impl Malformed {
    pub fn new(line: impl Into<Option<usize>>, cause: impl Into<String>) -> Self {
        Self { line: line.into(), cause: cause.into() }
    }

    pub fn toml(text: &str, error: &toml::de::Error) -> Self {
        Self::new(error.span().map(|span| text::line_at(text, span.start)), error.message())
    }
}

impl From<serde_json::Error> for Malformed {
    fn from(error: serde_json::Error) -> Self {
        let message = error.to_string();
        let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
        Self::new(error.line().max(1), cause)
    }
}

impl From<yaml::Error> for Malformed {
    fn from(error: yaml::Error) -> Self {
        Self::new(error.line, error.message)
    }
}

/// `@scope/name@range` as its name and its range, which may be empty.
pub fn split_descriptor(descriptor: &str) -> (&str, &str) {
    match descriptor.match_indices('@').find(|(at, _)| *at > 0) {
        Some((at, _)) => (&descriptor[..at], &descriptor[at + 1..]),
        None => (descriptor, ""),
    }
}
