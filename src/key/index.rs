//! The commands that take their files from git's index.

use crate::formats::shell::Command;

/// What to call `command`, if it is one of them.
pub fn reader(command: &Command) -> Option<String> {
    let has = |wanted: &str| command.words.iter().any(|word| word == wanted);
    let has_short = |letter| {
        command
            .words
            .iter()
            .any(|word| word.starts_with('-') && !word.starts_with("--") && word.contains(letter))
    };
    let lists_names = has("--name-only") || has("--name-status");
    let subcommand = match command.program() {
        "git" if has("ls-files") && !has("--others") && !has_short('o') => "ls-files",
        "git" if has("grep") && !has("--untracked") && !has("--no-index") => "grep",
        "git" if (has("diff") || has("diff-index")) && lists_names && !has("--exit-code") => "diff",
        "lefthook" | "pre-commit" | "pre_commit" | "prek" if has("run") => "run",
        _ => return None,
    };
    Some(format!("{} {subcommand}", command.program()))
}
