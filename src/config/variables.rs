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
const NARROWING: &str = "CARGO_BUILD_RUSTDOCFLAGS CARGO_BUILD_RUSTFLAGS CARGO_ENCODED_RUSTDOCFLAGS CARGO_ENCODED_RUSTFLAGS \
    CI GNUMAKEFLAGS GOFLAGS INSTA_FORCE_PASS LEFTHOOK LEFTHOOK_EXCLUDE MAKEFLAGS MAVEN_ARGS MOCHA_OPTIONS NEXTEST_PROFILE \
    NOXSESSION NPM_CONFIG_IGNORE_SCRIPTS PREK_SKIP PYTEST_ADDOPTS RUSTDOCFLAGS RUSTFLAGS SHELLCHECK_OPTS SKIP SPEC_OPTS \
    TESTOPTS TOXENV TOX_SKIP_ENV npm_config_ignore_scripts";

/// Whether the variable says only where a command was typed.
pub fn is_ambient(name: &str) -> bool {
    IGNORED
        .iter()
        .any(|listed| listed.strip_suffix('*').map_or(*listed == name, |start| name.starts_with(start)))
}

impl Config {
    /// Whether the variable is known, or declared, to have no bearing on the stages.
    pub fn ignores(&self, name: &str) -> bool {
        is_ambient(name) || self.ignore_env.matches(name)
    }

    /// The variables of `env` that may narrow a check.
    pub(super) fn narrowing<'a>(&'a self, env: &'a Env) -> impl Iterator<Item = (&'a str, &'a OsStr)> {
        let set = NARROWING.split(' ').filter_map(|name| Some((name, env.get(name)?)));
        set.filter(|(name, value)| !self.ignores(name) && narrows(name, &value.to_string_lossy()))
    }
}

/// Some variables mostly hold options that change no verdict, such as `-j` or a linker's name.
fn narrows(name: &str, value: &str) -> bool {
    // Cargo's encoded flags have the unit separator between them.
    let mut words = value.split_whitespace().flat_map(|word| word.split('\x1f'));
    match name {
        "CI" => ["false", "0"].contains(&value),
        "GNUMAKEFLAGS" | "MAKEFLAGS" => words.enumerate().any(|(place, word)| narrows_make(word, place == 0)),
        "NPM_CONFIG_IGNORE_SCRIPTS" | "npm_config_ignore_scripts" => !["false", ""].contains(&value),
        _ if name.ends_with("RUSTFLAGS") || name.ends_with("RUSTDOCFLAGS") => {
            words.any(|word| ["-A", "--allow", "--cap-lints"].iter().any(|flag| word.starts_with(flag)))
        }
        _ => true,
    }
}

/// Whether `word` sets a variable, or has make ignore failures or run nothing. Letters that come first need no dash.
fn narrows_make(word: &str, is_first: bool) -> bool {
    const LONG: [&str; 6] = ["dry-run", "ignore-errors", "just-print", "question", "recon", "touch"];
    const TAKE_A_VALUE: [char; 8] = ['C', 'I', 'O', 'W', 'f', 'j', 'l', 'o'];
    let has_short =
        |letters: &str| letters.split(TAKE_A_VALUE).take(1).any(|it| it.contains(['i', 'n', 'q', 't']));
    match (word.strip_prefix("--"), word.strip_prefix('-')) {
        (Some(long), _) => LONG.contains(&long),
        (_, Some(letters)) => has_short(letters),
        _ => word.contains('=') || is_first && has_short(word),
    }
}

#[cfg(test)]
mod tests {
    use super::narrows;

    #[test]
    fn only_some_options_of_make_rustc_and_npm_narrow_a_check() {
        for flags in ["irR", "Bi", "q", "-k -n", "w --recon", " -- TESTS=quick"] {
            assert!(narrows("MAKEFLAGS", flags), "{flags}");
        }
        for flags in ["rR -j2 --jobserver-auth=3,4", "-I inc", "-Iinc", "--output-sync target", "w -Otarget"]
        {
            assert!(!narrows("MAKEFLAGS", flags), "{flags}");
        }
        assert!(narrows("RUSTFLAGS", "--cap-lints allow") && narrows("RUSTDOCFLAGS", "-Awarnings"));
        assert!(
            narrows("CARGO_ENCODED_RUSTFLAGS", "-g\x1f-Awarnings")
                && !narrows("CARGO_ENCODED_RUSTFLAGS", "-g")
        );
        assert!(
            narrows("npm_config_ignore_scripts", "true") && !narrows("npm_config_ignore_scripts", "false")
        );
        assert!(!narrows("RUSTFLAGS", "-C link-arg=-fuse-ld=mold -D warnings"));
    }
}
