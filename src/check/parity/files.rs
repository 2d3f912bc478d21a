//! The files that a command fills, edits or names, as far as its own text tells.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::known::COMMANDS;
use crate::formats::shell::{Command, Input, Output, UNKNOWN};
use crate::reach::Reached;

/// Whatever could be a file's name in its words, or in the commands that are piped to it.
pub fn named(command: &Command) -> BTreeSet<PathBuf> {
    let input = match &command.input {
        Input::File(file) => vec![file.clone()],
        Input::Pipe(source) => shlex::split(source).unwrap_or_default(),
        Input::Inherited | Input::Text(_) => Vec::new(),
    };
    operands(command).chain(input.iter().filter_map(|word| place(command, word))).collect()
}

/// The files that get its output, or another file's content.
pub fn filled(command: &Command) -> impl Iterator<Item = PathBuf> {
    let redirects = [&command.output, &command.errors].into_iter().filter_map(Output::file);
    let destination = command.arguments().last().filter(|_| matches!(command.program(), "cp" | "mv"));
    command.copies().chain(redirects).chain(destination).filter_map(|file| place(command, file))
}

/// Those, and the files that it edits or removes.
pub fn changed(command: &Command) -> impl Iterator<Item = PathBuf> {
    let edited = COMMANDS.file_editors.has(command).then(|| operands(command));
    filled(command).chain(edited.into_iter().flatten())
}

/// Whether its stdout goes to `file`, and whether its stderr does.
pub fn streams_to(command: &Command, file: &Path) -> [bool; 2] {
    [&command.output, &command.errors]
        .map(|to| to.file().and_then(|word| place(command, word)).is_some_and(|it| it == file))
}

/// The commands inside `outer` that print to a file that it was redirected to.
pub fn sharing_a_file(outer: &Reached) -> impl Iterator<Item = &Reached> {
    let shares = |ours: &Output, theirs: &Output| ours.file().is_some() && ours == theirs;
    let Command { output, errors, .. } = &outer.command;
    outer
        .inner
        .iter()
        .filter(move |it| shares(output, &it.command.output) || shares(errors, &it.command.errors))
}

fn operands(command: &Command) -> impl Iterator<Item = PathBuf> {
    command.arguments().iter().filter(|word| !word.starts_with('-')).filter_map(|word| place(command, word))
}

fn place(command: &Command, word: &str) -> Option<PathBuf> {
    (!word.starts_with("/dev/") && !word.contains(UNKNOWN)).then(|| command.path(word))
}
