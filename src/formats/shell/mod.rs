//! A shell script as the simple commands that it would run. Nothing is run to find out.

mod arguments;
mod builtins;
mod flow;
mod state;
mod syntax;
#[cfg(test)]
mod tests;
mod words;

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

pub use arguments::Arguments;
use tree_sitter::{Node, Parser, Tree};

use crate::model::text;

/// Stands, in a word or a directory, for text that is known only at run time.
pub const UNKNOWN: &str = "\u{e000}";

pub type Variables = Arc<BTreeMap<String, String>>;

/// One simple command.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Command {
    /// The program and its arguments, unquoted and with variables put in. Never empty.
    pub words: Vec<String>,
    /// As it was typed, on one line, with the variables that are known put in.
    pub typed: String,
    /// The variables that it inherits, and those assigned in front of it.
    pub env: Variables,
    /// Counted from 1.
    pub line: usize,
    /// [`Start::dir`], after every `cd`.
    pub dir: PathBuf,
    /// Why its failure would not fail the script.
    pub mask: Option<Mask>,
    /// The script may succeed without running it.
    pub conditional: bool,
    /// If so, the latest test before it, as typed.
    pub condition: String,
    pub input: Input,
    pub output: Output,
    /// Where its stderr goes.
    pub errors: Output,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mask {
    /// `|| true`, or whatever else declares that a failure is fine.
    Ignored,
    /// The script tests the outcome, and goes on.
    Condition,
    /// It is success that fails the script.
    Negated,
    /// Not last in a pipe, without `pipefail`.
    Pipe,
    Background,
    /// Inside `$(…)`, where the status is lost.
    Substitution,
    /// Other commands follow, and `set -e` is off or does not apply.
    Unchecked,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Input {
    #[default]
    Inherited,
    /// From these commands, as typed.
    Pipe(String),
    File(String),
    /// A here-document or here-string.
    Text(String),
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Output {
    #[default]
    Inherited,
    Pipe,
    File(String),
    /// Into a word or a variable.
    Captured,
}

/// How a script is started. A variable that is not in `env` is unknown.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Start {
    pub dir: PathBuf,
    pub env: Variables,
    /// `$0` and the arguments, if they are known.
    pub arguments: Option<Vec<String>>,
    /// What `git rev-parse --show-toplevel` prints.
    pub top: Option<PathBuf>,
    pub errexit: bool,
    pub pipefail: bool,
}

/// Why a script cannot be read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unreadable {
    pub line: usize,
    pub message: String,
}

/// The commands of `script`, in the order in which they would start. Functions count where they
/// are called, and a loop over known words counts once for each.
pub fn commands(script: &str, start: &Start) -> Result<Vec<Command>, Unreadable> {
    Scripts::default().commands(script, start)
}

/// Reads many scripts, and parses each text once: the legs of a matrix mostly share theirs.
#[derive(Default)]
pub struct Scripts {
    parser: Parser,
    parsed: HashMap<String, (String, Tree)>,
}

impl Scripts {
    /// As [`commands`].
    pub fn commands(&mut self, script: &str, start: &Start) -> Result<Vec<Command>, Unreadable> {
        let (script, tree) = match self.parsed.entry(script.to_owned()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(syntax::parse(&mut self.parser, script)?),
        };
        flow::Reader::read(script, tree.root_node(), start)
    }
}

/// Whether `text` fits `pattern`, in which each `wildcard` stands for any text.
pub fn fits(pattern: &str, wildcard: &str, text: &str) -> bool {
    // Most patterns fail at their first byte, which is far quicker to see than where their wildcards are.
    if pattern.bytes().next() != text.bytes().next() && !pattern.starts_with(wildcard) {
        return false;
    }
    let Some((first, rest)) = pattern.split_once(wildcard) else { return pattern == text };
    let (middle, last) = rest.rsplit_once(wildcard).unwrap_or(("", rest));
    let between = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    between.is_some_and(|text| {
        middle.split(wildcard).try_fold(text, |text, part| Some(text.split_once(part)?.1)).is_some()
    })
}

/// `text` for people, with `*` for what is unknown.
pub fn shown(text: &str) -> String {
    text.replace(UNKNOWN, "*")
}

impl Start {
    /// After the options of `set`, or of a shell's command line, such as `-eo pipefail`.
    #[must_use]
    pub fn with_options(mut self, words: &[impl AsRef<str>]) -> Self {
        state::set_options(words, &mut self.errexit, &mut self.pipefail);
        self
    }
}

impl Command {
    /// The program's name without its directory.
    pub fn program(&self) -> &str {
        self.words[0].rsplit('/').next().unwrap_or_default()
    }

    pub fn arguments(&self) -> &[String] {
        &self.words[1..]
    }

    /// Where `word` leads, as a path from its directory.
    pub fn path(&self, word: &str) -> PathBuf {
        text::normal(&self.dir.join(word))
    }

    /// The files that it copies its input to, as `tee` does.
    pub fn copies(&self) -> impl Iterator<Item = &String> {
        self.arguments().iter().filter(|word| self.program() == "tee" && !word.starts_with('-'))
    }

    /// Whether the script succeeds only if this ran and succeeded.
    pub fn is_enforced(&self) -> bool {
        self.mask.is_none() && !self.conditional
    }
}

impl Output {
    pub fn file(&self) -> Option<&String> {
        if let Self::File(file) = self { Some(file) } else { None }
    }
}

impl Mask {
    /// Ends the sentence "its failure does not count, because …".
    pub fn cause(self) -> &'static str {
        match self {
            Self::Ignored => "it is ignored",
            Self::Condition => "it is only a condition",
            Self::Negated => "it is negated",
            Self::Pipe => "it is piped without `pipefail`",
            Self::Background => "it runs in the background",
            Self::Substitution => "it runs inside `$(…)`",
            Self::Unchecked => "the script goes on after it",
        }
    }
}

impl Unreadable {
    fn at(node: Node<'_>, message: &str) -> Self {
        Self { line: node.start_position().row + 1, message: message.to_owned() }
    }
}
