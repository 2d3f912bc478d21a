//! The `[agent]` table.

use std::path::PathBuf;

use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{List, Span};

/// What `gate hook agent` asks of a coding agent that claims to be done.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Agent {
    /// What a claim without evidence leads to.
    pub mode: AgentMode,
    /// What counts as evidence.
    pub accept: Accept,
    /// Regular expressions for test commands, beside the built-in runners.
    #[schemars(with = "List")]
    pub test_patterns: Patterns,
    /// The command that runs the tests, for `accept = "tests"`.
    pub test_command: Option<TestCommand>,
    /// How long mode "run" may take, with its wait for the lease.
    pub timeout: Span,
    /// A Markdown file whose unchecked items block, relative to `gate.toml`.
    pub ledger: PathBuf,
}

impl Default for Agent {
    fn default() -> Self {
        Self {
            mode: AgentMode::Block,
            accept: Accept::Receipt,
            test_patterns: Patterns::default(),
            test_command: None,
            timeout: Span::minutes::<2>(),
            ledger: ".gate/acceptance.md".into(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum AgentMode {
    /// The agent is sent back.
    Block,
    /// The user is warned.
    Warn,
    /// The hook runs the check itself.
    Run,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Accept {
    /// Only a receipt of the whole gate.
    Receipt,
    /// Also a test run that the hook saw succeed.
    Tests,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(try_from = "List")]
pub struct Patterns(pub Vec<Regex>);

impl TryFrom<List> for Patterns {
    type Error = String;

    fn try_from(patterns: List) -> Result<Self, String> {
        let compile = |pattern: &String| match Regex::new(pattern) {
            Ok(regex) if regex.is_match("") => {
                Err(format!("`{pattern}` would take any command for a test run"))
            }
            Ok(regex) => Ok(regex),
            Err(error) => Err(format!("bad regular expression: {error}")),
        };
        patterns.iter().map(compile).collect::<Result<_, _>>().map(Self)
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct TestCommand(pub String);

impl TryFrom<String> for TestCommand {
    type Error = &'static str;

    fn try_from(command: String) -> Result<Self, Self::Error> {
        match command.trim() {
            "" => Err("the command is empty"),
            command => Ok(Self(command.to_owned())),
        }
    }
}
