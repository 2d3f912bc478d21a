//! Retries on a test runner's command line and in its variables.

use super::super::steps::is_plumbing;
use crate::formats::shell::Command;

/// Each runner, and the flags that make it retry.
const RUNNERS: [(&str, &[&str]); 10] = [
    ("vitest", &["--retry", "--retry.count"]),
    ("jest", &[]),
    ("playwright", &["--retries"]),
    ("mocha", &["--retries"]),
    ("pytest", &["--reruns", "--force-reruns", "--retries", "--force-flaky"]),
    ("nextest", &["--retries"]),
    ("gotestsum", &["--rerun-fails"]),
    ("ginkgo", &["--flake-attempts"]),
    ("bun", &["--retry"]),
    ("cypress", &[]),
];

/// The variables through which a runner can be told to retry.
pub const RETRY_VARIABLES: [&str; 4] =
    ["PYTEST_ADDOPTS", "MOCHA_OPTIONS", "NEXTEST_RETRIES", "CYPRESS_RETRIES"];

/// Programs that are given the name of a script, a target or a subcommand.
const TASK_RUNNERS: &str =
    "cargo go npm pnpm yarn bun deno turbo nx lerna make just task hatch mvn gradle gradlew dotnet";

/// The test runner that `command` starts, whatever launches it, and the words after it.
fn runner(command: &Command) -> Option<(&'static str, &[String])> {
    starting(command).enumerate().find_map(|(at, word)| {
        let (file, rest) = (word.rsplit('/').next()?.split('@').next()?, &command.words[at + 1..]);
        let has_verb = |verb| rest.iter().find(|word| !word.starts_with('-')).is_some_and(|it| it == verb);
        let name = match file.trim_end_matches(".js").trim_end_matches(".mjs") {
            "py.test" => "pytest",
            "_mocha" => "mocha",
            "cargo-nextest" => "nextest",
            "playwright" | "bun" if !has_verb("test") => return None,
            "cypress" if !has_verb("run") => return None,
            name => name,
        };
        RUNNERS.iter().find(|(known, _)| *known == name).map(|(name, _)| (*name, rest))
    })
}

/// The words that may name something that `command` starts, rather than prints or installs.
fn starting(command: &Command) -> impl Iterator<Item = &str> {
    let words = if is_plumbing(command) { &[] } else { &command.words[..] };
    let installs = |word: &&str| matches!(*word, "install" | "binstall" | "i" | "add" | "download" | "pull");
    words.iter().map(String::as_str).take_while(move |word| !installs(word))
}

/// Whether it runs tests, by a runner or by a script or target whose name says so.
pub fn is_test(command: &Command) -> bool {
    let program = command.program();
    let is_task =
        |word: &str| matches!(word.split([':', '-', '_', '.']).next(), Some("test" | "tests" | "e2e"));
    let mut operands = starting(command).filter(|word| !word.starts_with(['-', '+'])).skip(1).take(3);
    runner(command).is_some()
        || is_task(program) && !is_plumbing(command)
        || matches!(program, "tox" | "nox" | "unittest" | "ctest")
        || program == "node" && command.words.iter().any(|word| word == "--test")
        || TASK_RUNNERS.split(' ').any(|it| it == program) && operands.any(is_task)
}

/// The flag that makes a test command retry. If what it starts `is_unseen`, that of any runner.
pub fn flag(command: &Command, is_unseen: bool) -> Option<&'static str> {
    match runner(command) {
        Some((runner, arguments)) => flag_of(runner, arguments),
        None if is_unseen => RUNNERS.iter().find_map(|(runner, _)| flag_of(runner, command.arguments())),
        None => None,
    }
}

pub fn flag_of(runner: &str, words: &[impl AsRef<str>]) -> Option<&'static str> {
    let (_, flags) = RUNNERS.iter().find(|(name, _)| *name == runner)?;
    words.iter().enumerate().find_map(|(at, word)| {
        let next = words.get(at + 1).map_or("", AsRef::as_ref);
        let (name, value) = word.as_ref().split_once('=').unwrap_or((word.as_ref(), next));
        flags.iter().copied().find(|flag| *flag == name && value != "0")
    })
}

/// Whether the variable `name` makes a runner retry.
pub fn is_retry_variable(name: &str, value: &str) -> bool {
    let has_flag = |runner| flag_of(runner, &value.split_whitespace().collect::<Vec<_>>()).is_some();
    match name {
        "PYTEST_ADDOPTS" => has_flag("pytest"),
        "MOCHA_OPTIONS" => has_flag("mocha"),
        _ => RETRY_VARIABLES.contains(&name) && !matches!(value, "" | "0"),
    }
}
