//! The commands that a command reaches: through launchers, package scripts, make, just and shell scripts.

mod just;
mod launchers;
mod make;
mod obstacle;
mod packages;
mod scripts;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

pub use launchers::is_python;
pub use obstacle::Obstacle;

use crate::config::Stage;
use crate::formats::shell::{self, Command, Output, Start, UNKNOWN, Unreadable};
use crate::model::{Error, Result, text};
use crate::project::Project;
use crate::sys::fs::{lossy_text, open};

const MAX_DEPTH: usize = 40;
const MAX_COMMANDS: usize = 200_000;
/// From one command of a script. It leaves room for a workspace of a thousand packages.
const MAX_FROM_ONE: usize = 10_000;
const TOO_MANY: &str = "it reaches too many commands to follow";
const MAX_BYTES: u64 = 1 << 20;

/// A command, and the commands that it runs in turn.
#[derive(Debug, Clone)]
pub struct Reached {
    /// Its directory is absolute. It is masked or conditional if anything on the way to it is.
    pub command: Command,
    /// The absolute file that `command.line` is in. `None` for the script that was given.
    pub written_in: Option<PathBuf>,
    /// Equal for the commands that share a shell, and so its variables. It is 0 in the script that was given.
    pub shell: usize,
    pub via: Via,
    /// The absolute file that it reads its commands from or runs: a manifest, a Makefile, a script.
    pub file: Option<PathBuf>,
    pub inner: Vec<Reached>,
}

/// How a command stands to its `inner` ones.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Via {
    /// It is a program of its own, as far as is known.
    Nothing,
    /// It is another way to write them.
    Launcher,
    /// They are a package's script, or the recipes of a target.
    Recipe,
    /// They are only part of what it does, as with a shell script in a file.
    Partly,
    /// It has commands that cannot be read.
    Unreadable(Obstacle),
}

/// Follows commands. It reads each file once, and none outside the worktree.
pub struct Reach {
    top: PathBuf,
    scripts: shell::Scripts,
    packages: packages::Cache,
    texts: HashMap<PathBuf, Rc<str>>,
    /// The commands on the way to the present one.
    way: Vec<(PathBuf, Vec<String>)>,
    followed: usize,
    /// The value of `followed` past which the present command is given up.
    limit: usize,
}

impl Reach {
    /// `top` is the absolute top of the worktree.
    pub fn new(top: &Path) -> Self {
        let (scripts, packages, texts) = Default::default();
        Self { top: top.to_owned(), scripts, packages, texts, way: Vec::new(), followed: 0, limit: 0 }
    }

    /// The commands of a script. `start.dir` is absolute.
    pub fn script(&mut self, script: &str, start: &Start) -> Result<Vec<Reached>, Unreadable> {
        let start = Start { top: Some(self.top.clone()), ..start.clone() };
        Ok(self
            .scripts
            .commands(script, &start)?
            .into_iter()
            .map(|command| self.follow_within_limits(command))
            .collect())
    }

    /// The commands of `stage.run` in each of the stage's directories.
    pub fn stage(&mut self, project: &Project, stage: &Stage) -> Result<Vec<Reached>> {
        Ok(self.stage_scripts(project, stage)?.into_iter().flatten().collect())
    }

    /// The same, with a list for each shell that the stage starts.
    pub fn stage_scripts(&mut self, project: &Project, stage: &Stage) -> Result<Vec<Vec<Reached>>> {
        let dirs = if stage.run.is_empty() { Vec::new() } else { project.task_dirs(stage)? };
        let mut reached = Vec::new();
        for dir in dirs {
            let start = stage_start(project, stage, &dir);
            for script in stage.run.iter() {
                reached.push(self.script(script, &start).map_err(|fault| {
                    let message = format!("cannot read a command of `{}`: {}", stage.name, fault.message);
                    project.config.at(stage, "run", Error::new(message))
                })?);
            }
        }
        Ok(reached)
    }

    fn follow_within_limits(&mut self, command: Command) -> Reached {
        self.limit = MAX_COMMANDS.min(self.followed + MAX_FROM_ONE);
        let reached = self.follow(command, None, 0);
        match self.followed > self.limit {
            true => Reached {
                via: Via::Unreadable(Obstacle::Command(TOO_MANY.to_owned())),
                inner: Vec::new(),
                ..reached
            },
            false => reached,
        }
    }

    fn follow(&mut self, command: Command, written_in: Option<&Path>, shell: usize) -> Reached {
        let here = (command.dir.clone(), command.words.clone());
        let written_in = written_in.map(Path::to_path_buf);
        let mut reached =
            Reached { command, written_in, shell, via: Via::Nothing, file: None, inner: Vec::new() };
        self.followed += 1;
        if self.way.contains(&here) {
            reached.via = Via::Unreadable(Obstacle::Cycle(reached.command.typed.clone()));
        } else if self.way.len() > MAX_DEPTH || self.followed > self.limit {
            reached.via = Via::Unreadable(Obstacle::Command(TOO_MANY.to_owned()));
        } else {
            self.way.push(here);
            if let Err(cause) = self.open(&mut reached) {
                (reached.via, reached.inner) = (Via::Unreadable(cause), Vec::new());
            }
            self.way.pop();
        }
        reached
    }

    fn open(&mut self, outer: &mut Reached) -> Opened {
        if let Some(command) = launchers::launched(&outer.command) {
            self.launch(outer, command);
            return Ok(());
        }
        match outer.command.program() {
            "npm" | "pnpm" | "yarn" | "bun" => self.open_package_manager(outer),
            "run-s" | "run-p" | "npm-run-all" | "npm-run-all2" | "concurrently" => {
                self.open_script_runner(outer)
            }
            "turbo" | "lerna" => self.open_task_runner(outer),
            "make" | "gmake" => self.open_make(outer),
            "just" => self.open_just(outer),
            _ => self.open_script(outer),
        }
    }

    /// Records that `outer` is a way to write `command`.
    fn launch(&mut self, outer: &mut Reached, command: Command) {
        outer.via = Via::Launcher;
        outer.inner.push(self.follow(command, outer.written_in.as_deref(), outer.shell));
    }

    /// Adds the commands of `script` to `outer`. It is written at `place`, or else inside `outer` itself.
    fn enter(
        &mut self,
        outer: &mut Reached,
        script: &str,
        start: Start,
        place: Option<(&Path, usize)>,
    ) -> Opened {
        let start = Start { top: Some(self.top.clone()), ..start };
        let file = place.map(|(file, _)| file.to_owned()).or_else(|| outer.written_in.clone());
        let first_line = place.map_or(outer.command.line, |(_, line)| line);
        let commands = self.scripts.commands(script, &start).map_err(|fault| match place {
            Some((file, _)) => self.obstacle(file, Some(first_line + fault.line - 1), fault.message),
            None => Obstacle::Command(fault.message),
        })?;
        let shell = self.followed;
        for mut command in commands {
            command.line += first_line - 1;
            command.mask = outer.command.mask.or(command.mask);
            command.conditional |= outer.command.conditional;
            command.condition.insert_str(0, &outer.command.condition);
            if command.output == Output::Inherited {
                command.output = outer.command.output.clone();
            }
            if command.errors == Output::Inherited {
                command.errors = outer.command.errors.clone();
            }
            outer.inner.push(self.follow(command, file.as_deref(), shell));
        }
        Ok(())
    }

    fn text(&mut self, file: &Path) -> Result<Rc<str>, Obstacle> {
        if let Some(text) = self.texts.get(file) {
            return Ok(text.clone());
        }
        let text = open(file, MAX_BYTES).and_then(lenient_text);
        let text = Rc::<str>::from(text.map_err(|error| self.obstacle(file, None, error.to_string()))?);
        self.texts.insert(file.to_owned(), text.clone());
        Ok(text)
    }

    /// The file that `word` names from `dir`, if the worktree has it.
    fn file_named(&self, dir: &Path, word: &str) -> Option<PathBuf> {
        Some(text::normal(&dir.join(word))).filter(|file| file.starts_with(&self.top) && file.is_file())
    }

    fn obstacle(&self, file: &Path, line: Option<usize>, cause: String) -> Obstacle {
        Obstacle::File { file: text::relative(&self.top, file), line, cause }
    }
}

type Opened = Result<(), Obstacle>;

impl Reached {
    /// This command and all below it, in the order in which they start.
    pub fn all(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || pending.pop().inspect(|next| pending.extend(next.inner.iter().rev())))
    }

    /// The command behind any launchers.
    pub fn launched(&self) -> &Self {
        match &self.inner[..] {
            [only] if self.via == Via::Launcher => only.launched(),
            _ => self,
        }
    }
}

/// How the commands of `stage` start in `dir`, which is relative to the root.
pub fn stage_start(project: &Project, stage: &Stage, dir: &Path) -> Start {
    let mut env = project.config.env.0.clone();
    env.insert("GATE_ROOT".to_owned(), project.root.to_string_lossy().into_owned());
    env.extend(stage.env.0.clone());
    let start = Start { dir: text::normal(&project.root.join(dir)), env: Arc::new(env), ..Start::default() };
    match &project.config.shell {
        Some(shell) => start.with_options(shell),
        None => Start { errexit: true, pipefail: true, ..start },
    }
}

/// Shells and make take any bytes, so a comment in Latin-1 does not make a script unreadable.
fn lenient_text(reader: impl Read) -> io::Result<String> {
    Ok(lossy_text(reader)?.replace("\r\n", "\n"))
}

/// How a shell that `command` starts begins.
fn start_from(command: &Command) -> Start {
    Start { dir: command.dir.clone(), env: command.env.clone(), ..Start::default() }
}

/// `command` with other words, if there are any.
fn derived(command: &Command, words: Vec<String>) -> Option<Command> {
    (!words.is_empty()).then(|| Command { typed: typed(&words), words, ..command.clone() })
}

fn typed(words: &[String]) -> String {
    let quoted = |word: &String| {
        word.split(UNKNOWN)
            .map(|part| if part.is_empty() && !word.is_empty() { String::new() } else { text::quoted(part) })
            .collect::<Vec<_>>()
            .join(UNKNOWN)
    };
    words.iter().map(quoted).collect::<Vec<_>>().join(" ")
}

/// Each line with its number, joined to the next where it ends in a backslash.
fn logical_lines(source: &str) -> Vec<(usize, String)> {
    let (mut lines, mut continues) = (Vec::<(usize, String)>::new(), false);
    for (index, line) in source.lines().enumerate() {
        let text = line.strip_suffix('\\').unwrap_or(line);
        match lines.last_mut() {
            Some((_, joined)) if continues => joined.extend([" ", text.trim_start()]),
            _ => lines.push((index + 1, text.to_owned())),
        }
        continues = line.ends_with('\\');
    }
    lines
}
