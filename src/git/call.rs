//! One call of the git program.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Output;

use crate::model::{Error, ErrorContext, Result};
use crate::sys::env::Env;

#[must_use]
pub struct Call {
    dir: PathBuf,
    env: Env,
    settings: Vec<OsString>,
    arguments: Vec<OsString>,
    input: Option<Vec<u8>>,
}

impl Call {
    pub(super) fn new(dir: &Path, env: &Env) -> Self {
        let call = Self {
            dir: dir.to_owned(),
            env: env.clone(),
            settings: Vec::new(),
            arguments: Vec::new(),
            input: None,
        };
        // Without this, `git status` rewrites the index and can get in the way of the user's own git.
        call.env("GIT_OPTIONAL_LOCKS", "0")
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(|argument| argument.as_ref().to_owned()));
        self
    }

    /// Overrides git's configuration with `key=value` settings.
    pub fn with<'a>(mut self, settings: impl IntoIterator<Item = &'a str>) -> Self {
        self.settings.extend(settings.into_iter().flat_map(|setting| ["-c".into(), setting.into()]));
        self
    }

    pub fn env(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.env.set(name, value);
        self
    }

    /// Starts git in `dir`, and not at the top of the worktree.
    pub(super) fn dir(self, dir: &Path) -> Self {
        Self { dir: dir.to_owned(), ..self }
    }

    pub fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = Some(input.into());
        self
    }

    /// Stdout, if git succeeds.
    pub fn bytes(&self) -> Result<Vec<u8>> {
        let output = self.output()?;
        if output.status.success() { Ok(output.stdout) } else { Err(self.failure(&output)) }
    }

    /// Stdout without its last line end, if git succeeds.
    pub fn text(&self) -> Result<String> {
        self.bytes().map(|bytes| line(&bytes))
    }

    /// As [`Self::text`], for commands that say "no" with exit code 1.
    pub fn answer(&self) -> Result<Option<String>> {
        let output = self.output()?;
        match output.status.code() {
            Some(0) => Ok(Some(line(&output.stdout))),
            Some(1) => Ok(None),
            _ => Err(self.failure(&output)),
        }
    }

    /// Both streams and the exit status, whatever that is.
    pub fn output(&self) -> Result<Output> {
        let missing = || Error::new("the program `git` was not found").help("install it, or put it on PATH");
        let git = self.env.which("git", &self.dir).ok_or_else(missing)?;
        let call = duct::cmd(git, self.settings.iter().chain(&self.arguments))
            .dir(&self.dir)
            .full_env(self.env.iter());
        let call =
            self.input.as_ref().map_or_else(|| call.stdin_null(), |input| call.stdin_bytes(input.as_slice()));
        call.stdout_capture().stderr_capture().unchecked().run().context(|| "cannot run git")
    }

    fn failure(&self, output: &Output) -> Error {
        let command = self.arguments.first().map(|command| command.to_string_lossy()).unwrap_or_default();
        let said = line(&output.stderr);
        Error::new(format!(
            "`git {command}` failed: {}",
            if said.is_empty() { output.status.to_string() } else { said }
        ))
    }
}

fn line(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.strip_suffix(b"\n").unwrap_or(bytes)).into_owned()
}

/// The records of output made with `-z`.
pub fn split_nul(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr::memchr_iter(0, bytes).map(move |end| &bytes[std::mem::replace(&mut start, end + 1)..end])
}
