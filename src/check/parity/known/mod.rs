//! What is known about commands, flags and actions. It is all in the TOML files beside this one.

mod pattern;

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

pub use pattern::Patterns;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::ci::Kind;
use crate::formats::shell::{Command, fits};
use crate::model::text;
use crate::reach::Reached;

/// The variables that name the files through which a step talks to the runner.
pub const RUNNER_FILES: [&str; 4] = ["GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STEP_SUMMARY"];

pub static COMMANDS: LazyLock<Commands> = LazyLock::new(|| embedded(include_str!("commands.toml")));
pub static FLAGS: LazyLock<Flags> = LazyLock::new(|| embedded(include_str!("flags.toml")));
static ACTIONS: LazyLock<Actions> = LazyLock::new(|| embedded(include_str!("actions.toml")));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Commands {
    valued: Vec<String>,
    pub checks: Patterns,
    pub assertions: Patterns,
    pub queries: Patterns,
    pub plumbing: Patterns,
    pub installs: Patterns,
    pub interpreters: Patterns,
    pub publishes: Patterns,
    pub intrusions: Patterns,
    pub rewrites: Patterns,
    pub edit_finders: Patterns,
    pub file_editors: Patterns,
    pub formatters: Patterns,
    pub linters: Patterns,
    pub builders: Patterns,
    pub testers: Patterns,
    pub tightening: Vec<String>,
    settings: BTreeMap<String, Patterns>,
    pub litter: BTreeMap<String, Patterns>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Flags {
    pub programs: HashMap<String, String>,
    pub tool: HashMap<String, Tool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tool {
    pub cosmetic: Vec<String>,
    #[serde(default)]
    pub same: HashMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Actions {
    optional_secrets: Vec<String>,
    hosted: Vec<String>,
    publishes: Vec<String>,
    setup: Vec<String>,
    scripts: HashMap<String, String>,
}

pub fn embedded<T: DeserializeOwned>(text: &str) -> T {
    toml::from_str(text).expect("what is built into gate is valid")
}

/// Where `command` stands among formatters, linters, builders and testers, if it is one.
pub fn rank(command: &Command) -> Option<usize> {
    let Commands { formatters, linters, builders, testers, .. } = &*COMMANDS;
    [formatters, linters, builders, testers].iter().position(|kind| kind.has(command))
}

/// The variables of `command` that act as flags do.
pub fn settings(command: &Command) -> impl Iterator<Item = (&str, &str)> {
    COMMANDS.settings.iter().filter_map(|(name, steered)| {
        let value = command.env.get(name).filter(|value| !value.is_empty() && steered.has(command))?;
        Some((name.as_str(), value.as_str()))
    })
}

/// A command as typed, after the [`settings`] that it inherits for itself and for what it reaches.
pub fn with_settings(reached: &Reached) -> String {
    let Command { env, typed, .. } = &reached.command;
    let is_inherited = |(name, value): &(&str, &str)| {
        env.get(*name).is_some_and(|own| own == value) && !typed.contains(&format!("{name}="))
    };
    let inherited: BTreeMap<_, _> =
        reached.all().flat_map(|it| settings(&it.command)).filter(is_inherited).collect();
    inherited.into_iter().map(|(name, value)| format!("{name}={} ", text::quoted(value))).collect::<String>()
        + typed
}

pub fn is_optional_secret(name: &str) -> bool {
    is_listed(&ACTIONS.optional_secrets, name)
}

pub fn action_script(name: &str) -> Option<&'static str> {
    let of_any_owner = || ACTIONS.scripts.get(&format!("*/{}", name.split_once('/')?.1));
    ACTIONS.scripts.get(name).or_else(of_any_owner).map(String::as_str)
}

pub fn action_publishes(name: &str) -> bool {
    action_script(name).is_none() && is_listed(&ACTIONS.publishes, name)
}

/// For an action with no script.
pub fn action_kind(name: &str) -> Kind {
    let own_name = name.split_once('/').map_or(name, |(_, own)| own);
    if is_listed(&ACTIONS.hosted, name) {
        Kind::Hosted
    } else if (is_listed(&ACTIONS.setup, name) || action_publishes(name)) && !sounds_like_a_check(own_name) {
        Kind::Setup
    } else {
        Kind::Check
    }
}

/// Whether a name such as `test-install.sh` has a word for checking in it.
pub fn sounds_like_a_check(name: &str) -> bool {
    const WORDS: [&str; 10] =
        ["test", "tests", "check", "checks", "checker", "verify", "validate", "linter", "smoke", "audit"];
    let mut words = name.split(|c: char| !c.is_alphanumeric());
    words.any(|word| WORDS.contains(&word) || word.ends_with("lint"))
        && !["setup-", "report", "result"].iter().any(|part| name.contains(part) && !name.contains("-and-"))
}

fn is_listed(patterns: &[String], name: &str) -> bool {
    patterns.iter().any(|pattern| fits(pattern, "*", name))
}
