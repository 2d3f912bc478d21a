//! The identity of the programs that a stage names, and of the toolchains behind them.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::digests::Digests;
use super::environment::neutral;
use super::launchers::{self, Question};
use super::{Parts, digest};
use crate::content::as_path;
use crate::model::{Error, ErrorContext, Matcher, Result};
use crate::sys::process::{Captured, Crew, Shell};
use crate::sys::python;
use crate::sys::stamp::Stamper;

const PROBE_TIMEOUT: Duration = Duration::from_mins(1);

/// What has been found out since the last command ran.
#[derive(Default)]
pub struct Memo {
    /// By PATH and name.
    paths: HashMap<(OsString, String), Option<PathBuf>>,
    /// By path: its identity, and the words of its `#!` line.
    files: HashMap<PathBuf, (String, Vec<String>)>,
    proxies: HashMap<PathBuf, Option<&'static str>>,
    /// By the path of an interpreter.
    installed: HashMap<PathBuf, String>,
    /// By stage, directory and arguments.
    answers: HashMap<(usize, PathBuf, Vec<String>), String>,
}

pub struct Programs<'a> {
    pub top: &'a Path,
    pub stage: usize,
    pub shell: &'a Shell,
    /// A program among the task's own outputs is built by it, not used by it.
    pub outputs: Option<&'a Matcher>,
    pub crew: &'a Crew,
    pub memo: &'a mut Memo,
    pub digests: &'a mut Digests,
}

/// Whatever in `script` could name a program. Taking too much costs nothing, so it is not parsed.
pub fn words(script: &str) -> impl Iterator<Item = String> {
    let words = script.split(|c: char| c.is_whitespace() || "\"'`;&|()<>{}=$,".contains(c));
    words.filter(|word| !word.is_empty() && !word.starts_with('-')).map(str::to_owned)
}

/// Of a parsed command: its program, and the arguments that choose a toolchain or a subcommand.
pub fn words_that_matter(command: &[String]) -> impl Iterator<Item = String> {
    command.iter().filter(|word| !word.starts_with('-')).take(3).cloned()
}

impl Programs<'_> {
    /// One part for each of `words` that is a program, and for each program that those lead to.
    pub fn identify(&mut self, words: BTreeSet<String>, parts: &mut Parts) -> Result<()> {
        let (mut pending, mut seen): (Vec<_>, _) = (words.iter().cloned().collect(), words.clone());
        while let Some(name) = pending.pop() {
            let Some(path) = self.find(&name) else { continue };
            if self.outputs.is_some_and(|outputs| outputs.matches(crate::model::text::normal(&path))) {
                continue;
            }
            let (mut identity, interpreter) = self.file(&path)?;
            let proxy = *self.memo.proxies.entry(path.clone()).or_insert_with(|| launchers::proxy(&path));
            let behind = launchers::behind(&name, &path, proxy, &words, self.shell, self.top);
            for question in &behind.questions {
                identity += &self.ask(question)?;
            }
            for file in &behind.files {
                identity += &self.digests.of(file)?.0;
            }
            if launchers::is_python(&path) {
                identity += self.installed(&path);
            }
            let label = String::from_utf8_lossy(&neutral(name.as_bytes(), self.top)).replace('\0', "");
            parts.insert(format!("program {label}"), digest([identity.as_bytes()]));
            pending.extend(
                interpreter.into_iter().chain(behind.programs).filter(|name| seen.insert(name.clone())),
            );
        }
        Ok(())
    }

    /// The digest of what a `tools` command prints.
    pub fn tool(&mut self, script: &str) -> Result<String> {
        let place = (self.stage, self.shell.dir.clone(), vec![script.to_owned()]);
        if !self.memo.answers.contains_key(&place) {
            let Captured { exit, stdout, stderr } = self
                .crew
                .capture(self.shell.script(script)?, Some(PROBE_TIMEOUT))
                .context(|| format!("cannot run `{script}`"))?;
            if !exit.is_success() {
                return Err(Error::new(format!("the tool `{script}` {exit}")));
            }
            self.memo.answers.insert(
                place.clone(),
                digest([&neutral(&stdout, self.top)[..], &neutral(&stderr, self.top)]),
            );
        }
        Ok(self.memo.answers[&place].clone())
    }

    fn find(&mut self, name: &str) -> Option<PathBuf> {
        let Shell { env, dir, .. } = self.shell;
        let search = env.get("PATH").unwrap_or_default();
        let is_relative = if name.contains('/') {
            !name.starts_with('/')
        } else {
            search.as_bytes().split(|&byte| byte == b':').any(|entry| !entry.starts_with(b"/"))
        };
        if is_relative {
            return env.which(name, dir);
        }
        self.memo
            .paths
            .entry((search.to_owned(), name.to_owned()))
            .or_insert_with(|| env.which(name, dir))
            .clone()
    }

    /// A program outside the worktree is known by its stamp. One inside is known by its content, so
    /// that another worktree's copy is the same program.
    fn file(&mut self, path: &Path) -> Result<(String, Vec<String>)> {
        const LONGEST_SCRIPT: u64 = 1 << 20;
        if let Some(known) = self.memo.files.get(path) {
            return Ok(known.clone());
        }
        let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let is_inside = real.starts_with(self.top);
        let mut start = Vec::new();
        _ = std::fs::File::open(&real)
            .and_then(|file| file.take(if is_inside { LONGEST_SCRIPT } else { 256 }).read_to_end(&mut start));
        let first_line = start.strip_prefix(b"#!").and_then(|rest| rest.split(|&byte| byte == b'\n').next());
        let identity = match first_line {
            _ if !is_inside => format!("{:?}", Stamper::new().target(&real).stamp),
            Some(_) if (start.len() as u64) < LONGEST_SCRIPT => digest([&neutral(&start, self.top)[..]]),
            _ => self.digests.of(&real)?.0,
        };
        let identity = digest([&neutral(real.as_os_str().as_bytes(), self.top), identity.as_bytes()]);
        let interpreter = words(&String::from_utf8_lossy(first_line.unwrap_or_default())).collect();
        Ok(self.memo.files.entry(path.to_owned()).or_insert((identity, interpreter)).clone())
    }

    fn installed(&mut self, program: &Path) -> &str {
        self.memo.installed.entry(program.to_owned()).or_insert_with(|| {
            digest(python::packages(program, self.shell.env.path("HOME")).iter().map(String::as_bytes))
        })
    }

    /// A launcher's answer, or the identity of the program that the answer names.
    fn ask(&mut self, question: &Question) -> Result<String> {
        let place = (self.stage, question.dir.clone(), question.arguments.clone());
        if let Some(answer) = self.memo.answers.get(&place) {
            return Ok(answer.clone());
        }
        let asked = || format!("cannot ask `{}`", question.arguments.join(" "));
        let mut command = self.shell.program(&question.arguments[0], &question.arguments[1..])?;
        command.current_dir(&question.dir).env("PWD", &question.dir).env("RUSTUP_AUTO_INSTALL", "0");
        let Captured { exit, stdout, .. } = self.crew.capture(command, Some(PROBE_TIMEOUT)).context(asked)?;
        // "There is none" is an answer too, but no answer is not.
        exit.code().filter(|&code| code < 128).ok_or(exit).context(asked)?;
        let named = as_path(stdout.trim_ascii_end());
        let answer = if named.is_absolute() && named.is_file() {
            let (identity, interpreter) = self.file(named)?;
            let is_python = interpreter.iter().map(Path::new).chain([named]).any(launchers::is_python);
            identity + if is_python && question.is_about_a_shim() { self.installed(named) } else { "" }
        } else {
            digest([&neutral(&stdout, self.top)[..]])
        };
        Ok(self.memo.answers.entry(place).or_insert(answer).clone())
    }
}
