//! Telling a check from set-up. What is not known to be set-up is a check.

use super::known::{self, COMMANDS};
use crate::formats::shell::{Command, Input, Mask, Output, UNKNOWN};
use crate::reach::{Reached, Via};

/// For each command of one script, whether it is a check.
pub fn checks_among(script: &[Reached]) -> Vec<bool> {
    let looks = script.iter().any(|reached| looks_at_the_project(&reached.command));
    script.iter().map(|reached| is_check(reached, looks)).collect()
}

/// The checks that `outer` runs directly.
pub fn inner_checks(outer: &Reached) -> impl Iterator<Item = &Reached> {
    outer
        .inner
        .iter()
        .zip(checks_among(&outer.inner))
        .filter_map(|(inner, is_check)| is_check.then_some(inner))
}

/// The checks that `outer` is no more than, so that a gate may run them in its place.
pub fn parts(outer: &Reached) -> Vec<&Reached> {
    match outer.via {
        Via::Launcher | Via::Recipe => inner_checks(outer).collect(),
        _ => Vec::new(),
    }
}

/// `script_looks` tells a test of something that the script found out from a test of CI's own bookkeeping.
fn is_check(reached: &Reached, script_looks: bool) -> bool {
    let command = &reached.command;
    let known = &*COMMANDS;
    if asks_for_a_version(command) {
        return false;
    }
    if reached.via == Via::Launcher && !reached.inner.is_empty() {
        return inner_checks(reached).next().is_some();
    }
    if known.checks.has(command) {
        return true;
    }
    if known.assertions.has(command) {
        return asserts(command, script_looks);
    }
    if runs_a_download(command) {
        return false;
    }
    let has_own_program = command.input != Input::Inherited && known.interpreters.has(command);
    let may_be_a_check =
        |it: &Reached| known::rank(&it.command).is_some() || matches!(it.via, Via::Unreadable(_));
    let may_hide_one = feeds_the_runner(command) || matches!(command.program(), "source" | ".");
    if may_hide_one && reached.all().any(may_be_a_check) {
        return true;
    }
    let is_setup = known.plumbing.has(command)
        || known.installs.has(command) && !has_own_program
        || feeds_the_runner(command)
        || known.publishes.has(command)
        || command.output == Output::Captured && known.queries.has(command);
    !is_setup && !only_installs(reached)
}

/// As in `curl … | sh` and `bash <(curl …)`, which is how installers and uploaders are run.
pub fn runs_a_download(command: &Command) -> bool {
    let source = match (&command.input, command.typed.split_once(" <(")) {
        (Input::Pipe(source), _) if COMMANDS.interpreters.has(command) => source.as_str(),
        (_, Some(("bash" | "sh", source))) => source,
        _ => return false,
    };
    source.contains("curl ") || source.contains("wget ")
}

fn asserts(command: &Command, script_looks: bool) -> bool {
    let is_computed = command.words.iter().any(|word| word.contains(UNKNOWN));
    let is_filter = matches!(command.output, Output::Pipe | Output::Captured)
        || matches!(&command.output, Output::File(file) if file != "/dev/null");
    let is_about_a_file =
        || command.words.iter().any(|word| ["-f", "-d", "-e", "-s", "-x", "-L"].contains(&word.as_str()));
    matches!(command.mask, None | Some(Mask::Negated))
        && match command.program() {
            "test" | "exit" if is_computed => script_looks,
            "test" | "exit" => is_about_a_file(),
            "diff" | "cmp" => true,
            _ => !is_filter,
        }
}

fn looks_at_the_project(command: &Command) -> bool {
    let is_asked = command.output == Output::Captured
        || command.mask == Some(Mask::Condition) && !command.words.iter().any(|word| word.contains(UNKNOWN));
    is_asked
        && command.input == Input::Inherited
        && !matches!(command.program(), "echo" | "printf" | "date" | "test" | "gh" | "curl")
}

/// `… >> "$GITHUB_OUTPUT"` works out a value for later steps.
fn feeds_the_runner(command: &Command) -> bool {
    matches!(&command.output, Output::File(file) if file.starts_with(UNKNOWN) && ["OUTPUT", "ENV", "PATH"].iter().any(|end| file.ends_with(&format!("GITHUB_{end}"))))
}

/// Of a tool, that is. Starting what the project has built is a check.
fn asks_for_a_version(command: &Command) -> bool {
    let is_question = |word: &String| ["--version", "-version", "-V", "-VV"].contains(&word.as_str());
    !command.words[0].contains('/')
        && match command.arguments() {
            [only] => {
                is_question(only)
                    || only == "version"
                    || only == "-v" && ["node", "npm", "pnpm", "yarn", "bun"].contains(&command.program())
            }
            [subcommand, flag] => {
                is_question(flag)
                    && ["cargo", "yarn", "pnpm"].contains(&command.program())
                    && subcommand != "run"
            }
            _ => false,
        }
}

/// A script or a target that installs or publishes, and checks nothing.
fn only_installs(reached: &Reached) -> bool {
    let fetches = |it: &Reached| {
        let moves_files = ["cp", "mv", "rm", "ln", "touch", "chmod", "sed", "rimraf", "tar"]
            .contains(&it.command.program());
        COMMANDS.installs.has(&it.command) && !moves_files || COMMANDS.publishes.has(&it.command)
    };
    if reached.inner.is_empty() {
        let name = reached.command.program();
        let words: Vec<_> = name.split(['-', '_']).collect();
        let is_named_so =
            reached.command.words[0].contains('/') && words.len() > 1 && words.contains(&"install");
        return is_named_so && !known::sounds_like_a_check(name);
    }
    let has_unseen_part =
        reached.via == Via::Partly && ["make", "just", "turbo", "lerna"].contains(&reached.command.program());
    !has_unseen_part && inner_checks(reached).next().is_none() && reached.all().any(fetches)
}
