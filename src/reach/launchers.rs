//! Commands that only start another: `npx`, `uv run`, `python -m`, `cargo +nightly`.

use std::sync::{Arc, LazyLock};

use serde::Deserialize;

use super::derived;
use crate::formats::shell::{Command, UNKNOWN};
use crate::model::text;

#[derive(Deserialize)]
struct Table {
    launcher: Vec<Launcher>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Launcher {
    names: Vec<String>,
    valued: Vec<String>,
    #[serde(default)]
    dir: Vec<String>,
    #[serde(default)]
    skip: usize,
    #[serde(default)]
    fetches: bool,
}

static TABLE: LazyLock<Table> =
    LazyLock::new(|| toml::from_str(include_str!("launchers.toml")).expect("the launchers are valid"));

/// The command that `command` starts, if that is all it does.
pub fn launched(command: &Command) -> Option<Command> {
    let (program, arguments) = (command.program(), command.arguments());
    match arguments {
        [toolchain, rest @ ..] if matches!(program, "cargo" | "cross") && toolchain.starts_with('+') => {
            derived(command, [&command.words[..1], rest].concat())
        }
        _ if is_python(program) => {
            let flags = arguments.iter().take_while(|word| ["-I", "-u", "-B", "-P"].contains(&word.as_str()));
            match &arguments[flags.count()..] {
                [flag, module @ ..] if flag == "-m" || flag == "-Im" => derived(command, module.to_vec()),
                _ => None,
            }
        }
        [flag, ..] if program == "command" && flag.eq_ignore_ascii_case("-v") => None,
        _ => TABLE.launcher.iter().find_map(|launcher| launcher.start(program, command)),
    }
}

/// `python`, `python3`, `python3.13` and the like.
pub fn is_python(program: &str) -> bool {
    let version = program.strip_prefix("python").or_else(|| program.strip_prefix("pypy"));
    version
        .is_some_and(|version| version.replace(UNKNOWN, "").chars().all(|c| c.is_ascii_digit() || c == '.'))
}

impl Launcher {
    fn start(&self, program: &str, command: &Command) -> Option<Command> {
        let mut rest = self.names.iter().find_map(|name| match name.strip_prefix(program)? {
            "" => Some(command.arguments()),
            more => more.strip_prefix(' ')?.split(' ').try_fold(command.arguments(), |rest, word| {
                rest.split_first().filter(|(first, _)| *first == word).map(|(_, rest)| rest)
            }),
        })?;
        let mut inner = command.clone();
        while let [word, later @ ..] = rest {
            let (name, joined) = word.split_once('=').map_or((word.as_str(), None), |(n, v)| (n, Some(v)));
            let is_among = |flags: &[String]| flags.iter().any(|flag| flag == name);
            if is_among(&self.dir) {
                inner.dir = text::normal(&inner.dir.join(joined.or(later.first().map(String::as_str))?));
            } else if !word.starts_with('-') {
                let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
                let Some(value) = joined.filter(|_| is_name && !self.fetches) else { break };
                Arc::make_mut(&mut inner.env).insert(name.to_owned(), value.to_owned());
            }
            let takes_next = joined.is_none() && (is_among(&self.valued) || is_among(&self.dir));
            rest = later.get(usize::from(takes_next)..)?;
        }
        let mut words = rest.get(self.skip..)?.to_vec();
        if self.fetches {
            let package = words.first_mut()?;
            let version = package.match_indices(['@', '=']).map(|(at, _)| at).find(|at| *at > 0);
            package.truncate(version.unwrap_or(package.len()));
            if program == "npm" && words.get(1).is_some_and(|word| word == "--") {
                words.remove(1);
            }
        }
        words.extend((program == "xargs" && !words.is_empty()).then(|| UNKNOWN.to_owned()));
        derived(&inner, words)
    }
}
