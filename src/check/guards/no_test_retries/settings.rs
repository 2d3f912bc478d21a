//! Retries in Python sources, and in the line-based settings of pytest, nextest and Mocha.

use crate::workspace::python::split_requirement;

const PLUGINS: [&str; 4] = ["pytest-rerunfailures", "pytest-retry", "flaky", "pytest-flaky"];
const MARKERS: [&str; 4] = ["mark.flaky", "mark.retries", "@flaky", "@flaky.flaky"];

/// A line, counted from 1, and what on it makes tests retry.
pub type Found = Vec<(usize, String)>;

pub fn in_python(source: &str) -> Found {
    let is_used = |code: &str, marker: &str| {
        code.split_once(marker).is_some_and(|(before, after)| {
            let is_quoted = ['"', '\'', '`'].iter().any(|quote| before.matches(*quote).count() % 2 == 1);
            !is_quoted
                && !before.contains("``")
                && !after.starts_with(|c: char| c.is_alphanumeric() || c == '_')
        })
    };
    let marker = |code| MARKERS.into_iter().find(|marker| is_used(code, marker));
    lines(source).filter_map(|(line, _, code)| Some((line, marker(code)?.to_owned()))).collect()
}

/// In a file that holds pytest's options or lists Python packages.
pub fn in_python_settings(text: &str) -> Found {
    let mut found = Found::new();
    for (line, section, code) in lines(text) {
        let is_pytests = section.contains("pytest") && !section.contains(":pytest-");
        let pieces = || code.split(['"', '\'', ',']);
        if is_pytests || code.contains("pytest") {
            let words: Vec<_> = pieces().flat_map(str::split_whitespace).collect();
            found.extend(super::commands::flag_of("pytest", &words).map(|flag| (line, flag.to_owned())));
        }
        if is_pytests {
            found.extend(
                ["reruns", "retries"].into_iter().filter(|key| sets(code, key)).map(|key| (line, key.into())),
            );
        } else if let Some(plugin) =
            pieces().chain(code.split_once('=').map(|(_, value)| value)).find_map(plugin)
            && !code.starts_with("keywords")
            && found.iter().all(|(_, earlier)| *earlier != plugin)
        {
            found.push((line, plugin));
        }
    }
    found
}

/// In nextest's TOML or Mocha's YAML.
pub fn in_runner_settings(text: &str) -> Found {
    let is_retry =
        |section: &str, code| sets(code, "retries") || section.ends_with(".retries") && sets(code, "count");
    let found = lines(text).filter(|(_, section, code)| is_retry(section, code));
    found.map(|(line, ..)| (line, "retries".to_owned())).collect()
}

fn plugin(requirement: &str) -> Option<String> {
    let (name, rest) = split_requirement(requirement);
    let is_requirement = rest.is_empty() || rest.starts_with(['=', '<', '>', '~', '!', '[', ';', '@']);
    (is_requirement && PLUGINS.contains(&&*name)).then_some(name)
}

/// Whether `code` gives `key`, which may end a dotted one, a value other than zero.
fn sets(code: &str, key: &str) -> bool {
    let bare = |text: &str| text.replace([' ', '"', '\''], "");
    code.split_once(['=', ':'])
        .is_some_and(|(name, value)| bare(name).split('.').any(|part| part == key) && bare(value) != "0")
}

/// Each line's number, the `[section]` that it is in, and its text without a comment.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str, &str)> {
    text.lines().zip(1..).scan("", |section, (line, number)| {
        let code = line.split('#').next().filter(|code| !code.starts_with(';')).unwrap_or_default().trim();
        if line.starts_with('[') {
            *section = code.trim_matches(['[', ']']);
        }
        Some((number, *section, code))
    })
}
