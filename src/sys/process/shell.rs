//! From a line of `gate.toml` to a process that is ready to start.

use std::ffi::OsStr;
use std::io::Read;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::model::{Error, Result};
use crate::sys::env::Env;

const DEFAULT: [&str; 4] = ["bash", "-eo", "pipefail", "-c"];

/// Words that bash takes for its own although a program of that name may exist.
const SHELL_WORDS: [&str; 24] = [
    "alias", "bg", "builtin", "cd", "command", "echo", "enable", "eval", "exec", "fc", "fg", "getopts",
    "hash", "jobs", "kill", "printf", "pwd", "read", "test", "time", "type", "ulimit", "umask", "wait",
];

/// Where and with which variables commands start. Their stdin is /dev/null unless the caller changes it.
#[derive(Debug, Clone)]
pub struct Shell {
    /// The program and arguments that run a script, if not the default.
    pub custom: Option<Vec<String>>,
    pub dir: PathBuf,
    pub env: Env,
}

impl Shell {
    /// The command that runs `script`.
    pub fn script(&self, script: &str) -> Result<Command> {
        match &self.custom {
            Some(shell) => self.program(&shell[0], shell[1..].iter().map(String::as_str).chain([script])),
            None => match self.direct(script) {
                Some(command) => Ok(command),
                None => self.program(DEFAULT[0], DEFAULT[1..].iter().chain([&script])),
            },
        }
    }

    /// The command that runs a program with no shell between.
    pub fn program(
        &self,
        name: impl AsRef<OsStr>,
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Result<Command> {
        let name = name.as_ref();
        let path = self.env.which(name, &self.dir).ok_or_else(|| {
            Error::new(format!("the program `{}` was not found", name.display()))
                .help("install it, or put it on PATH")
        })?;
        let mut command = Command::new(path);
        command.arg0(name).args(arguments).current_dir(&self.dir).stdin(Stdio::null());
        command.env_clear().envs(self.env.iter()).env("PWD", &self.dir);
        Ok(command)
    }

    /// The name of the program that runs scripts.
    pub fn name(&self) -> &str {
        self.custom.as_ref().map_or(DEFAULT[0], |shell| &shell[0])
    }

    /// Saves starting bash where it would only split at spaces and start one program.
    fn direct(&self, script: &str) -> Option<Command> {
        let is_plain =
            script.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" _-./:=,@%+".contains(&byte));
        let mut words = script.split_ascii_whitespace();
        let name =
            words.next().filter(|name| is_plain && !name.contains('=') && !SHELL_WORDS.contains(name))?;
        if self.env.get("BASH_ENV").is_some() || self.env.get(&format!("BASH_FUNC_{name}%%")).is_some() {
            return None;
        }
        self.program(name, words).ok().filter(|command| kernel_can_start(Path::new(command.get_program())))
    }
}

/// A script with no `#!` line is one that only a shell will run.
fn kernel_can_start(program: &Path) -> bool {
    let mut start = [0; 4];
    std::fs::File::open(program).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && matches!(
            start,
            [b'#', b'!', ..] | [0x7f, b'E', b'L', b'F'] | [0xcf, 0xfa, 0xed, 0xfe] | [0xca, 0xfe, 0xba, 0xbe]
        )
}
