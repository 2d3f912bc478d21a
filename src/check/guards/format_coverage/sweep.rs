//! The files that one call of a formatter checks.

use std::path::{Path, PathBuf};

use ignore::gitignore::GitignoreBuilder;
use serde_json::Value;

use super::super::Scope;
use super::Language;
use crate::formats::shell::{Arguments, Command, Output, UNKNOWN};
use crate::model::{Globs, text};
use crate::workspace::{Manifest, Unreadable};

/// Takes absolute paths.
pub type Filter = Box<dyn Fn(&Path) -> bool>;
/// Empty for a command that checks no formatting.
pub type Swept = Result<Vec<Sweep>, Unreadable>;

pub struct Sweep {
    pub tool: String,
    pub languages: Vec<&'static Language>,
    given: Filter,
    /// Each with the words for its cause.
    skipped: Vec<(String, Filter)>,
}

impl Sweep {
    #[must_use]
    pub fn skipping(mut self, cause: impl Into<String>, filter: Filter) -> Self {
        self.skipped.push((cause.into(), filter));
        self
    }

    /// Skips all that `filter` does not take.
    #[must_use]
    pub fn keeping(self, cause: impl Into<String>, filter: Filter) -> Self {
        self.skipping(cause, Box::new(move |file| !filter(file)))
    }

    pub fn is_given(&self, file: &Path) -> bool {
        (self.given)(file)
    }

    /// Why the tool passes over a file that it is given.
    pub fn skips(&self, file: &Path) -> Option<&str> {
        self.skipped.iter().find(|(_, filter)| filter(file)).map(|(cause, _)| cause.as_str())
    }
}

pub struct Call<'a> {
    pub scope: &'a Scope<'a>,
    pub command: &'a Command,
    /// The commands of the gate that start before it, and those that start after.
    pub earlier: &'a [&'a Command],
    pub later: &'a [&'a Command],
    /// A later step fails if files changed, so rewriting them is a check too.
    pub is_compared: bool,
}

impl Call<'_> {
    pub fn arguments(&self, valued: &str) -> Arguments<'_> {
        Arguments::new(self.command.arguments(), valued)
    }

    pub fn dir(&self) -> &Path {
        &self.command.dir
    }

    pub fn path(&self, word: &str) -> PathBuf {
        text::normal(&self.dir().join(word))
    }

    pub fn sweep(&self, language: &'static Language, given: Filter) -> Sweep {
        Sweep {
            tool: self.command.program().to_owned(),
            languages: vec![language],
            given,
            skipped: Vec::new(),
        }
    }

    /// The files at or below what `operands` name. With none, those of the working directory.
    pub fn paths(&self, operands: &[&str]) -> Filter {
        let operands = if operands.is_empty() { &["."] } else { operands };
        let patterns = operands.iter().flat_map(|operand| match *operand {
            UNKNOWN => self.listed_by_git(),
            _ => vec![self.as_the_shell_gives(operand)],
        });
        globs(self.dir(), &patterns.collect::<Vec<_>>())
    }

    /// The files of a `git ls-files` just before, which is what a computed list nearly always is.
    fn listed_by_git(&self) -> Vec<String> {
        let source = self.earlier.iter().rfind(|command| {
            !command.words.ends_with(self.command.arguments()) && command.program() != "xargs"
        });
        let Some(git) = source.filter(|it| it.program() == "git" && it.output != Output::Inherited) else {
            return Vec::new();
        };
        let mut arguments = Arguments::new(git.arguments(), "");
        if arguments.subcommand(&["ls-files"]).is_none()
            || arguments.has("-m --modified -o --others") && !arguments.has("-c --cached")
        {
            return Vec::new();
        }
        let pathspecs = if arguments.operands.is_empty() { vec!["."] } else { arguments.operands };
        // To git, `*` also matches `/`.
        let glob = |spec: &str| spec.replace(":!", "!").replace(":(exclude)", "!").replacen("*.", "**/*.", 1);
        pathspecs.into_iter().map(glob).collect()
    }

    /// Unquoted, `**` is the shell's to expand, and to `sh` it is a plain `*`.
    fn as_the_shell_gives(&self, operand: &str) -> String {
        let is_bare = self.command.typed.split(' ').any(|word| word == operand);
        if is_bare && operand.contains("**") && !operand.contains('{') {
            let shallow = operand.replace("**", "*");
            let matches = globs(self.dir(), &[&shallow]);
            if self.scope.files.iter().any(|file| matches(&self.scope.root().join(file))) {
                return shallow;
            }
        }
        operand.to_owned()
    }

    /// The file that `named` gives, or else the nearest of `names` at or above the working directory.
    pub fn config_file(&self, named: Option<&str>, names: &[&str]) -> Option<PathBuf> {
        let start = self.path(named.unwrap_or("."));
        let dirs = start.ancestors().take_while(|dir| dir.starts_with(self.scope.task.project.top()));
        let nearest = dirs.flat_map(|dir| names.iter().map(move |name| dir.join(name)));
        std::iter::once(start.clone()).chain(nearest).find(|file| file.is_file())
    }

    /// As [`Self::config_file`], read as JSON with comments.
    pub fn config(&self, named: Option<&str>, names: &[&str]) -> Result<Option<Manifest<Value>>, Unreadable> {
        self.config_file(named, names).map_or(Ok(None), Manifest::jsonc)
    }

    pub fn shown(&self, file: &Path) -> String {
        self.scope.task.project.relative(file).display().to_string()
    }
}

/// What `patterns` match from `dir`. A pattern that is no glob matches nothing.
pub fn globs(dir: &Path, patterns: &[impl AsRef<str>]) -> Filter {
    /// Each group may double a pattern's length.
    const MAX_GROUPS: usize = 8;
    let simple = patterns.iter().map(AsRef::as_ref).filter(|it| it.matches('(').count() <= MAX_GROUPS);
    let plain = simple.map(with_braces);
    let plain: Vec<_> = plain.filter(|pattern| Globs::new([pattern]).is_ok()).collect();
    let matcher = Globs::new(plain).and_then(|globs| globs.matcher(Path::new("/"), dir));
    Box::new(move |file| matcher.as_ref().is_ok_and(|matcher| matcher.matches(file)))
}

/// `*.@(js|ts)` as `*.{js,ts}`, and `*.[jt]s?(x)` as `*.[jt]s{x,}`.
fn with_braces(pattern: &str) -> String {
    let group = pattern.split_once('(').and_then(|(before, rest)| Some((before, rest.split_once(')')?)));
    let Some((before, (choices, after))) = group else { return pattern.to_owned() };
    let (choices, after) = (choices.split('|').collect::<Vec<_>>(), with_braces(after));
    let (start, listed) = (before.trim_end_matches(['@', '+', '?']), choices.join(","));
    if before.ends_with('?') {
        format!("{{{start}{after},{start}{{{listed}}}{after}}}")
    } else if start != before || choices.len() > 1 {
        format!("{start}{{{listed}}}{after}")
    } else {
        format!("{before}({listed}){after}")
    }
}

/// What `lines` match as those of a `.gitignore` in `dir`.
pub fn ignored<'a>(dir: &Path, lines: impl IntoIterator<Item = &'a str>) -> Filter {
    let mut builder = GitignoreBuilder::new(dir);
    // Like git, these tools pass over a line that is no glob.
    lines.into_iter().for_each(|line| _ = builder.add_line(None, line));
    let (rules, dir) = (builder.build(), dir.to_owned());
    Box::new(move |file| {
        let (Ok(rules), Ok(file)) = (&rules, file.strip_prefix(&dir)) else { return false };
        // Nothing below an ignored directory can be let in again.
        let mut paths = file.ancestors().filter(|path| !path.as_os_str().is_empty());
        paths.any(|path| rules.matched(path, path != file).is_ignore())
    })
}

/// The files whose path from `dir`, after `prefix`, holds a match of Python's regular expression `pattern`.
pub fn searched(
    dir: &Path,
    prefix: &'static str,
    pattern: &str,
    source: &Path,
) -> Result<Filter, Unreadable> {
    let regex = regex::Regex::new(pattern).map_err(|_| {
        Unreadable::new(
            source,
            format!("`{}` is not a regular expression without look-around", pattern.trim()),
        )
    })?;
    let dir = dir.to_owned();
    Ok(Box::new(move |file| regex.is_match(&format!("{prefix}{}", text::relative(&dir, file).display()))))
}

/// The strings of the list at `pointer`.
pub fn strings<'a>(config: &'a Value, pointer: &str) -> Vec<&'a str> {
    config
        .pointer(pointer)
        .and_then(Value::as_array)
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
        .collect()
}
