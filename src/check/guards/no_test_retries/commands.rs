//! Retries on a test runner's command line and in its variables.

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

/// The test runner that `command` starts.
pub fn runner(command: &Command) -> Option<&str> {
    let mut operands =
        command.arguments().iter().filter(|word| !word.starts_with(['-', '+'])).map(String::as_str);
    let (first, second) = (operands.next().unwrap_or_default(), operands.next());
    match (command.program(), first) {
        ("cargo", "nextest") | ("cargo-nextest", _) => Some("nextest"),
        ("cargo", "llvm-cov") if second == Some("nextest") => Some("nextest"),
        ("coverage", "run") if second == Some("pytest") => Some("pytest"),
        ("go", "tool" | "run") if second.is_some_and(|tool| tool.contains("gotestsum")) => Some("gotestsum"),
        ("py.test", _) => Some("pytest"),
        ("_mocha", _) => Some("mocha"),
        ("nyc" | "c8", _) if command.words.iter().any(|word| word == "mocha") => Some("mocha"),
        ("playwright" | "bun", "test") | ("cypress", "run") => Some(command.program()),
        ("playwright" | "cypress" | "bun", _) => None,
        (program, _) => RUNNERS.iter().any(|(name, _)| *name == program).then_some(program),
    }
}

/// Whether it runs tests, by a runner or by a script or target whose name says so.
pub fn is_test(command: &Command) -> bool {
    let mut operands =
        command.arguments().iter().filter(|word| !word.starts_with(['-', '+']) && *word != "run");
    let is_task =
        |word: &String| matches!(word.split([':', '-', '_']).next(), Some("test" | "tests" | "e2e"));
    let tools = ["cargo", "go", "npm", "pnpm", "yarn", "deno", "make", "just", "mvn", "gradlew", "dotnet"];
    runner(command).is_some()
        || matches!(command.program(), "tox" | "nox" | "unittest" | "ctest")
        || command.program() == "node" && command.words.iter().any(|word| word == "--test")
        || tools.contains(&command.program()) && operands.next().is_some_and(is_task)
}

/// The flag that makes `command` retry.
pub fn flag(command: &Command) -> Option<&'static str> {
    flag_of(runner(command)?, command.arguments())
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
        "NEXTEST_RETRIES" | "CYPRESS_RETRIES" => !matches!(value, "" | "0"),
        _ => false,
    }
}
