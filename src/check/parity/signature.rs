//! A command reduced to what decides its verdict, and when two commands are the same.

use std::collections::BTreeMap;
use std::path::Path;

use super::ci::SECRET;
use super::known::{self, COMMANDS, FLAGS};
use crate::formats::shell::{Command, Input, UNKNOWN, fits};
use crate::model::text;
use crate::reach::is_python;

#[derive(Debug, Clone)]
pub struct Signature {
    pub program: String,
    pub dir: String,
    /// With `--flag=value` as two words.
    pub words: Vec<String>,
    pub settings: BTreeMap<String, String>,
    /// A here-document, or the file or commands that it reads from.
    pub input: String,
}

impl Signature {
    pub fn of(command: &Command) -> Self {
        let (program, arguments) = program(command);
        let tools = [FLAGS.tool.get("*"), FLAGS.tool.get(&program)];
        let is_cosmetic = |word: &str, has_value: bool| {
            let mut entries = tools.iter().flatten().flat_map(|tool| &tool.cosmetic);
            entries.any(|entry| match entry.strip_suffix('*') {
                Some(flag) => has_value && word.starts_with(flag),
                None => entry == word,
            })
        };
        let (mut words, mut rest) =
            (Vec::new(), arguments.iter().map(|word| plain(word, &command.dir)).peekable());
        while let Some(word) = rest.next() {
            let (flag, value) = match word.split_once('=').filter(|_| is_flag(&word)) {
                Some((flag, value)) => (flag, Some(plain(value, &command.dir))),
                None => (
                    word.as_str(),
                    rest.next_if(|next| is_flag(&word) && is_cosmetic(&format!("{word}={next}"), true)),
                ),
            };
            if !value.as_ref().map_or_else(
                || is_cosmetic(flag, false),
                |value| is_cosmetic(&format!("{flag}={value}"), true),
            ) {
                let same = tools[1].and_then(|tool| tool.same.get(flag));
                words.extend([same.map_or(flag, String::as_str).to_owned()].into_iter().chain(value));
            }
        }
        // cargo fmt takes `--check` on either side of `--`.
        if program == "cargo" && words.first().is_some_and(|word| word == "fmt") {
            words.retain(|word| word != "--");
        }
        words.pop_if(|last| last == "--");
        let settings =
            known::settings(command).map(|(name, value)| (name.to_owned(), value.replace([' ', '\n'], "")));
        let input = match &command.input {
            Input::Inherited => String::new(),
            Input::Text(text) => text.trim().to_owned(),
            Input::File(file) if file == "/dev/null" => String::new(),
            Input::File(file) => plain(file, &command.dir),
            Input::Pipe(source) => source.replace(['"', '\''], ""),
        };
        let dir = command.dir.to_string_lossy().into_owned();
        Self { program, dir, words, settings: settings.collect(), input }
    }

    /// Equal for commands that are the same, unless one [is open](Self::is_open).
    pub fn key(&self) -> Vec<String> {
        let mut words = self.words.clone();
        words.sort();
        words.extend([self.program.clone(), self.dir.clone()]);
        words
    }

    pub fn is_open(&self) -> bool {
        self.words.iter().chain([&self.program, &self.dir]).any(|word| word.contains(UNKNOWN))
    }

    /// Whether `local` is this command of CI's. What CI leaves unknown matches anything; what the gate
    /// leaves unknown matches nothing else.
    pub fn admits(&self, local: &Self) -> bool {
        let has = |(name, value): (&String, &String)| {
            fits(value, UNKNOWN, local.settings.get(name).map_or("", String::as_str))
        };
        fits(&self.program, UNKNOWN, &local.program)
            && self.admits_dir(local)
            && self.admits_words(local)
            && self.settings.iter().all(has)
            && local.narrowing().all(|name| self.settings.contains_key(name))
            && fits(&self.input, UNKNOWN, &local.input)
    }

    /// The names of its settings that may make it check less.
    pub fn narrowing(&self) -> impl Iterator<Item = &String> {
        self.settings.keys().filter(|name| !COMMANDS.tightening.contains(name))
    }

    pub fn admits_dir(&self, local: &Self) -> bool {
        // An unknown last part may be `.`.
        fits(&self.dir, UNKNOWN, &local.dir) || fits(&self.dir, UNKNOWN, &format!("{}/.", local.dir))
    }

    fn admits_words(&self, local: &Self) -> bool {
        let (ours, theirs) = (halves(&self.words), halves(&local.words));
        let is_open_ended = ours.1.is_empty() && ours.0.last().is_some_and(|last| last == UNKNOWN);
        same_words(ours.0, theirs.0) && (is_open_ended || same_words(ours.1, theirs.1))
    }
}

/// The program by one name, whichever way it was started, and its arguments.
fn program(command: &Command) -> (String, &[String]) {
    let name = if is_python(command.program()) { "python" } else { command.program() };
    let runs_a_file = ["python", "bash", "sh", "node"].contains(&name);
    let (path, arguments) = match command.arguments() {
        [file, rest @ ..] if runs_a_file && !is_flag(file) && file.contains(['.', '/']) => (file, rest),
        all => (&command.words[0], all),
    };
    let is_installed =
        [".bin/", "venv/bin/", "/usr/", "go/bin/", ".cargo/bin/"].iter().any(|place| path.contains(place));
    let name = match path.rsplit('/').next().filter(|_| is_installed).unwrap_or(path) {
        name if is_python(name) => "python".to_owned(),
        name => plain(name, &command.dir),
    };
    (FLAGS.programs.get(&name).cloned().unwrap_or(name), arguments)
}

/// A word without the differences between ways of writing one path.
fn plain(word: &str, dir: &Path) -> String {
    let word = word.replace(SECRET, "");
    if word.starts_with('/')
        && let Ok(inside) = Path::new(&word).strip_prefix(dir)
    {
        return text::dir_name(inside);
    }
    let path = word.strip_suffix('/').filter(|path| !path.is_empty()).unwrap_or(&word);
    path.strip_prefix("./").filter(|rest| !rest.starts_with("...")).unwrap_or(path).to_owned()
}

fn is_flag(word: &str) -> bool {
    word.len() > 1 && word.starts_with('-')
}

/// The words before `--`, and those after it.
fn halves(words: &[String]) -> (&[String], &[String]) {
    words.iter().position(|word| word == "--").map_or((words, &[]), |at| (&words[..at], &words[at + 1..]))
}

/// Flags may come in any order, and operands may not. A flag is taken to have a value if a word follows it in both.
fn same_words(ours: &[String], theirs: &[String]) -> bool {
    let is_followed =
        |words: &[String], flag: &str| words.windows(2).any(|pair| pair[0] == flag && !is_flag(&pair[1]));
    let has_value = |flag: &str| is_followed(ours, flag) && is_followed(theirs, flag);
    let sort = |words: &[String]| {
        let (mut flags, mut operands, mut rest) = (Vec::new(), Vec::new(), words.iter().peekable());
        while let Some(word) = rest.next() {
            match rest.next_if(|next| is_flag(word) && !is_flag(next) && has_value(word)) {
                Some(value) => flags.push(format!("{word} {value}")),
                None if is_flag(word) => flags.push(word.clone()),
                None => operands.push(word.clone()),
            }
        }
        (flags, operands)
    };
    let ((mut flags, operands), (mut spare, their_operands)) = (sort(ours), sort(theirs));
    flags.sort_by_key(|flag| flag.contains(UNKNOWN));
    let has_all = flags.iter().all(|flag| {
        spare.iter().position(|it| fits(flag, UNKNOWN, it)).map(|at| spare.swap_remove(at)).is_some()
    });
    // A word that is wholly unknown may be any number of words, flags among them.
    let is_open = operands.iter().any(|word| word == UNKNOWN);
    let line = |words: &[String]| {
        words
            .iter()
            .map(|word| if is_open && word == UNKNOWN { word.clone() } else { format!("\n{word}\0") })
            .collect::<String>()
    };
    has_all && (spare.is_empty() || is_open) && fits(&line(&operands), UNKNOWN, &line(&their_operands))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::shell::{Start, commands};

    fn same(ci: &str, local: &str) -> bool {
        let start = Start { dir: "/top".into(), ..Start::default() };
        let [ci, local] = [ci, local].map(|script| Signature::of(&commands(script, &start).unwrap()[0]));
        let is_same = ci.admits(&local);
        assert!(!is_same || ci.is_open() || ci.key() == local.key());
        is_same
    }

    #[test]
    fn order_spelling_and_looks_do_not_matter() {
        for (ci, local) in [
            ("cargo test --all --locked -v --color always", "cargo test --locked --workspace"),
            ("cargo test -p a --features=x", "cargo test -F x --package a -- --nocapture"),
            ("cargo fmt --all -- --check", "cargo fmt --check --all"),
            ("lint --strict ./src/", "lint src --strict"),
            ("python3 ./a/b.py", "/top/a/b.py"),
            ("node_modules/.bin/eslint . -f github", "eslint ."),
            ("t $FLAGS", "t"),
            ("t $FLAGS x-$V", "t --a b x-1"),
        ] {
            assert!(same(ci, local), "{ci} and {local}");
        }
    }

    #[test]
    fn whatever_may_change_the_verdict_does() {
        for (ci, local) in [
            ("cargo test --all-features", "cargo test"),
            ("cargo test", "cargo test --no-run"),
            ("cargo test -p a --exclude b", "cargo test -p b --exclude a"),
            ("cargo run --a -- --b", "cargo run --b -- --a"),
            ("RUSTDOCFLAGS=-Dwarnings cargo doc", "cargo doc"),
            ("pytest", "PYTEST_ADDOPTS=--co pytest"),
            ("grep -v a b", "grep a b"),
            ("diff a b", "diff b a"),
            ("t --all", "t $FLAGS"),
            ("t --a $FLAGS", "t --b"),
            ("t --shard $N", "t --shard 1 --skip"),
            ("python - <<E\na\nE", "python - <<E\nb\nE"),
        ] {
            assert!(!same(ci, local), "{ci} and {local}");
        }
    }
}
