//! What a built-in check reports.

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// Fails the task.
    Error,
    /// Turns a `PASS` into `REVIEW_REQUIRED`.
    Warning,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// A stable identifier.
    pub rule: String,
    pub severity: Severity,
    pub message: String,
    /// Relative to the directory of `gate.toml`.
    pub file: Option<String>,
    /// Counted from 1.
    pub line: Option<usize>,
    /// What to type or paste to put it right. It may have several lines.
    pub remedy: Option<String>,
}

impl Finding {
    pub fn error(rule: &str, message: impl Into<String>) -> Self {
        let (rule, message) = (rule.to_owned(), message.into());
        Self { rule, severity: Severity::Error, message, file: None, line: None, remedy: None }
    }

    pub fn warning(rule: &str, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(rule, message) }
    }

    /// The warning that `files` appeared during a run, if any did.
    pub fn new_files(files: &[String]) -> Option<Self> {
        let message =
            format!("{} appeared during the run, so there is no receipt", super::text::some_of(files));
        (!files.is_empty())
            .then(|| Self::warning("new-file", message).remedy("add what the stages write to .gitignore"))
    }

    #[must_use]
    pub fn file(mut self, file: impl AsRef<Path>) -> Self {
        self.file = Some(file.as_ref().to_string_lossy().into_owned());
        self
    }

    #[must_use]
    pub fn line(mut self, line: impl Into<Option<usize>>) -> Self {
        self.line = line.into();
        self
    }

    #[must_use]
    pub fn remedy(mut self, remedy: impl Into<String>) -> Self {
        self.remedy = Some(remedy.into());
        self
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// `file:line`, as far as they are known.
    pub fn place(&self) -> Option<String> {
        let file = self.file.as_ref()?;
        Some(self.line.map_or_else(|| file.clone(), |line| format!("{file}:{line}")))
    }
}

impl std::fmt::Display for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let place = self.place().map(|place| place + ": ").unwrap_or_default();
        write!(
            f,
            "{}: {place}{} [{}]",
            if self.is_error() { "error" } else { "warning" },
            self.message,
            self.rule
        )?;
        self.remedy.iter().try_for_each(|remedy| write!(f, "\n  fix: {remedy}"))
    }
}
