//! Which of the caller's variables can change a verdict.

use std::ffi::OsStr;
use std::sync::LazyLock;

use super::Config;
use crate::sys::env::Env;

static IGNORED: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let lines = include_str!("ignored-variables.txt").lines().filter(|line| !line.starts_with('#'));
    lines.flat_map(str::split_ascii_whitespace).collect()
});

/// Variables by which common tools are told to check less.
const NARROWING: &str = "GOFLAGS INSTA_FORCE_PASS LEFTHOOK LEFTHOOK_EXCLUDE MAKEFLAGS MAVEN_ARGS MOCHA_OPTIONS \
    NEXTEST_PROFILE NOXSESSION PREK_SKIP PYTEST_ADDOPTS SHELLCHECK_OPTS SKIP SPEC_OPTS TESTOPTS TOXENV TOX_SKIP_ENV \
    npm_config_ignore_scripts";

impl Config {
    /// Whether the variable is known, or declared, to have no bearing on the stages.
    pub fn ignores(&self, name: &str) -> bool {
        let is_listed =
            |listed: &&str| listed.strip_suffix('*').map_or(*listed == name, |start| name.starts_with(start));
        IGNORED.iter().any(is_listed) || self.ignore_env.matches(name)
    }

    /// The variables of `env` that may narrow a check.
    pub(super) fn narrowing<'a>(&'a self, env: &'a Env) -> impl Iterator<Item = (&'a str, &'a OsStr)> {
        let set = NARROWING.split(' ').filter_map(|name| Some((name, env.get(name)?)));
        set.filter(|(name, value)| {
            !self.ignores(name) && (*name != "MAKEFLAGS" || hides_failures(&value.to_string_lossy()))
        })
    }
}

/// make sets its variable for whatever it starts, mostly to options such as `-j` that change no verdict.
fn hides_failures(make_flags: &str) -> bool {
    make_flags.split_whitespace().any(|word| match word.strip_prefix("--") {
        Some(long) => ["ignore-errors", "dry-run", "just-print", "touch"].contains(&long),
        None => {
            word.trim_start_matches('-').bytes().all(|it| it.is_ascii_lowercase())
                && word.contains(['i', 'n', 't'])
        }
    })
}
