//! Whether a command line runs tests, and whether its success would prove that they passed.

mod summary;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use borsh::{BorshDeserialize, BorshSerialize};

pub use self::summary::says_none_passed;
use super::among;
use crate::config::Agent;
use crate::formats::shell::{self, Command, Output, Start, UNKNOWN};
use crate::git::Repo;
use crate::model::text;
use crate::reach::{Reach, Reached, Via};
use crate::sys::env::Env;

/// Programs; the words that make them run tests, if they need one; and their own ways to run none.
const RUNNERS: [(&str, &str, &str); 14] = [
    (
        "pytest py.test",
        "",
        "--co --fixtures --fixtures-per-test --markers --setup-only --setup-plan --cache-show -V",
    ),
    ("jest", "", "--listTests --showConfig --clearCache --init -v"),
    ("vitest", "", "list init bench -v"),
    ("mocha tap ava", "", "init --list-reporters --list-interfaces -V"),
    ("unittest phpunit pest rspec", "", "--init --list-tests --list-suites --list-groups"),
    (
        "tox nox ctest",
        "",
        "list config lint docs format style typing mypy -l -a -N --listenvs --notest --install-only --show-only",
    ),
    ("node", "--test --test-only", ""),
    ("npm pnpm yarn bun", "test t", "--if-present"),
    ("cargo", "test t nextest", "list archive show-config self"),
    ("go", "test", "-c -n -list -count=0 -run=^$ ^$ -exec"),
    (
        "make gmake just",
        "test tests",
        "-n -i -q -t --just-print --recon --ignore-errors --touch --question --show",
    ),
    ("mvn mvnw", "test verify", "-DskipTests -Dmaven.test.skip -Dmaven.test.failure.ignore -fn --fail-never"),
    ("gradle gradlew", "test check", "-m -x --exclude-task --test-dry-run"),
    (
        "nx turbo sbt cabal stack dotnet elixir mix deno swift playwright bazel hatch",
        "test",
        "--list-tests --no-run-tests",
    ),
];
const RUNS_NOTHING: &str =
    "-h -help --help --version --collect-only --collectonly --no-run --list --dry-run --dry";
/// These take any number of targets. For the others, only the subcommand can ask for tests.
const TAKE_TARGETS: &str = "make gmake just mvn mvnw gradle gradlew sbt nx turbo";
/// The word after one of these is no subcommand or target.
const TAKE_VALUES: &str = "-p -C -F -f -S -Z --package --filter --prefix --cwd --dir --workspace workspace --config \
    --color --manifest-path --import --require --loader --test-reporter --reporter --loglevel --exclude";
/// Flags that say where the project is.
const PLACES: &str =
    "--manifest-path --prefix --rootdir --root --directory --dir --cwd --project --project-dir";
const HARMLESS: &str = "echo printf true : exit tail head cat grep tee wc";

/// A command line that runs tests.
#[derive(Debug, Clone, BorshSerialize, BorshDeserialize)]
pub struct TestRun {
    /// For people.
    pub title: String,
    /// Why the line's exit code says nothing of the tests in the worktree where they start.
    pub flaw: Option<String>,
    /// Nothing that could edit a file follows the tests.
    pub is_last: bool,
}

/// A quick look that spares most lines the parser. It errs towards yes.
pub fn may_be_in(line: &str) -> bool {
    let words = || {
        line.split(|c: char| c.is_whitespace() || "/;&|()'\"`".contains(c)).filter(|word| !word.is_empty())
    };
    // Any script `test:NAME` may lead to a runner.
    let is_asked = |verbs: &str| {
        verbs.is_empty() || words().any(|word| is_verb(verbs, word) || word.starts_with("test:"))
    };
    RUNNERS.iter().any(|(programs, verbs, _)| words().any(|word| among(programs, word)) && is_asked(verbs))
}

/// The test run in `line`, which starts in `dir`, and the directory that it runs in. Of several, one
/// without a flaw.
pub fn find(line: &str, dir: &Path, options: &Agent, env: &Env) -> Option<(TestRun, PathBuf)> {
    let top = Repo::discover(dir, env).map_or_else(|| dir.to_owned(), |repo| repo.top);
    let home = env.text("HOME").map(|home| ("HOME".to_owned(), home.to_owned()));
    let variables = home.into_iter().chain([("PWD".to_owned(), dir.to_string_lossy().into_owned())]);
    let start =
        Start { dir: dir.to_owned(), env: std::sync::Arc::new(variables.collect()), ..Start::default() };
    let script = Reach::new(&top).script(line, &start).ok()?;
    let search = Search { options, env };
    let runs = script.iter().enumerate().filter_map(|(index, outer)| {
        let runner = outer.all().find(|reached| search.is_runner(reached))?;
        let is_last = script[index + 1..].iter().all(|later| is_harmless(&later.command));
        let title = text::title(&shell::shown(&runner.command.words.join(" ")));
        let run = TestRun { title, flaw: search.flaw(runner), is_last: is_last && search.ends(outer) };
        Some((run, runner.command.dir.clone()))
    });
    let is_named = options.test_command.as_ref().is_some_and(|command| command.0 == line.trim());
    let named =
        is_named.then(|| (TestRun { title: text::title(line), flaw: None, is_last: true }, dir.to_owned()));
    runs.min_by_key(|(run, _)| (run.flaw.is_some(), !run.is_last)).or(named)
}

#[derive(Clone, Copy)]
struct Search<'a> {
    options: &'a Agent,
    env: &'a Env,
}

impl Search<'_> {
    fn is_runner(self, reached: &Reached) -> bool {
        let command = &reached.command;
        let line = command.words.join(" ");
        // A pattern must start in the program's name, or in that of the script that it is given.
        let naming = if reached.file.is_some() { 2 } else { 1 };
        let name_ends: usize = command.words.iter().take(naming).map(|word| word.len() + 1).sum();
        idle_words(command).is_some()
            || self.options.test_command.as_ref().is_some_and(|named| named.0 == command.typed)
            || self
                .options
                .test_patterns
                .0
                .iter()
                .any(|it| it.find(&line).is_some_and(|at| at.start() < name_ends))
    }

    /// Whether `reached` does nothing after its tests that could edit a file.
    fn ends(self, reached: &Reached) -> bool {
        let last = reached.inner.iter().rfind(|inner| !is_harmless(&inner.command));
        self.is_runner(reached) || last.is_some_and(|last| self.ends(last))
    }

    fn flaw(self, runner: &Reached) -> Option<String> {
        let scripted = || runner.all().filter(|reached| reached.inner.is_empty());
        if runner.via != Via::Nothing && scripted().all(|leaf| is_harmless(&leaf.command)) {
            return Some("its script runs no tests".to_owned());
        }
        let mut runners = runner.all().filter(|reached| self.is_runner(reached));
        let own = runners.next().and_then(|outer| own_flaw(&outer.command));
        // A script may choose among runners, but not hide their failure.
        let inner =
            || runners.find_map(|inner| own_flaw(&Command { conditional: false, ..inner.command.clone() }));
        own.or_else(inner).or_else(|| self.stray(&runner.command))
    }

    /// Whether the tests are somewhere else than in the worktree that the command starts in.
    fn stray(self, command: &Command) -> Option<String> {
        if command.dir.to_string_lossy().contains(UNKNOWN) {
            return Some("its directory cannot be told from the command line".to_owned());
        }
        let top = |path: &Path| Repo::discover(path, self.env).map(|repo| repo.top);
        let own = top(&command.dir.canonicalize().unwrap_or_else(|_| command.dir.clone()));
        let mut paths = command.arguments().iter().filter_map(|word| match word.split_once('=') {
            Some((flag, value)) => among(PLACES, flag).then_some(value),
            None => Some(word.split("::").next()?.trim_end_matches("...")),
        });
        let is_elsewhere = |path: &&str| {
            path.starts_with('~') || command.dir.join(path).canonicalize().is_ok_and(|path| top(&path) != own)
        };
        paths.find(is_elsewhere).map(|path| format!("{path} is outside this worktree"))
    }
}

fn own_flaw(command: &Command) -> Option<String> {
    let own = idle_words(command).unwrap_or_default();
    let is_idle = |word: &String| {
        let mut spellings = [word.as_str()].into_iter().chain(word.split_once('=').map(|(flag, _)| flag));
        spellings.any(|flag| !flag.is_empty() && (among(RUNS_NOTHING, flag) || among(own, flag)))
    };
    match (command.mask, switches(command).into_iter().find(is_idle)) {
        (Some(mask), _) => Some(format!("its failure would not show: {}", mask.cause())),
        _ if command.conditional => Some("the line can succeed without running it".to_owned()),
        (_, idle) => idle.map(|word| format!("with `{word}` it can succeed without a passing test")),
    }
}

/// The arguments that could keep a runner from running tests, with those that variables add.
fn switches(command: &Command) -> Vec<String> {
    let is_make = among("make gmake", command.program());
    let added = command.env.get(if is_make { "MAKEFLAGS" } else { "PYTEST_ADDOPTS" });
    let added = added.into_iter().flat_map(|options| options.split_whitespace());
    let (mut switches, mut names_tests) = (Vec::new(), false);
    for word in command.arguments().iter().map(String::as_str).chain(added) {
        let is_word = |text: &str| text.bytes().all(|byte| byte.is_ascii_alphabetic());
        match word.strip_prefix('-') {
            Some(letters) if is_make && is_word(letters) && !letters.starts_with(['C', 'f']) => {
                switches.extend(letters.chars().map(|letter| format!("-{letter}")));
            }
            // The `list` of `cargo test list` is a filter.
            None if names_tests && is_word(word) => {}
            _ => switches.push(word.to_owned()),
        }
        names_tests |= among("test run", word) && !among("tox nox", command.program());
    }
    switches
}

/// If `command` is a known test runner, the words with which it runs none.
fn idle_words(command: &Command) -> Option<&'static str> {
    let program = command.program();
    let (_, verbs, idle) = RUNNERS.iter().find(|(programs, ..)| among(programs, program))?;
    let leads_on = |word: &str| match word {
        _ if among(TAKE_TARGETS, program) => true,
        "run" | "run-script" | "workspaces" | "foreach" => among("npm pnpm yarn bun", program),
        "task" => program == "deno",
        _ => word.starts_with(['-', '+']) && word != "--",
    };
    let mut words = command.arguments().iter();
    while let Some(word) = words.next() {
        if among(TAKE_VALUES, word) || matches!((program, word.as_str()), ("npm", "-w") | ("node", "-r")) {
            words.next();
        } else if is_verb(verbs, word) {
            return Some(idle);
        } else if !leads_on(word) {
            break;
        }
    }
    verbs.is_empty().then_some(idle)
}

/// npm's `test:unit` and Gradle's `:app:test` are forms of `test`.
fn is_verb(verbs: &str, word: &str) -> bool {
    const KINDS: &str = "unit integration e2e all ci run coverage cov";
    let task = word.strip_prefix(':').and_then(|path| path.rsplit(':').next());
    let stem = word.split_once(':').filter(|(_, kind)| among(KINDS, kind)).map(|(stem, _)| stem);
    among(verbs, task.or(stem).unwrap_or(word))
}

fn is_harmless(command: &Command) -> bool {
    among(HARMLESS, command.program()) && !matches!(command.output, Output::File(_))
}
