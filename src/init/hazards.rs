//! What a gate must never run: it is run often, unasked, in a working tree with someone's edits.

use crate::check::parity::ci::shown;
use crate::check::parity::classify::runs_a_download;
use crate::check::parity::known::{self, COMMANDS};
use crate::formats::shell::Command;
use crate::reach::{Reached, Via};

/// In each list, the first two words are telling wherever they stand in a command.
const SENDING: [&str; 5] = ["publish", "deploy", "push", "upload", "release"];
const EDITING: [&str; 6] = ["fix", "autofix", "bump", "update", "regenerate", "format"];

/// Why this command, leaving aside those that it runs, must not be in a gate.
pub fn of(reached: &Reached) -> Option<String> {
    let command = &reached.command;
    let name = shown(&command.typed);
    let is_unseen = reached.inner.is_empty() || reached.via == Via::Partly;
    let is_named = |words: &[&str]| is_unseen && is_named_for(command, words);
    match &reached.via {
        Via::Unreadable(cause) => Some(format!("gate cannot tell what it runs: {cause}")),
        _ if ["sudo", "doas", "su"].contains(&command.program()) => Some("it uses sudo".to_owned()),
        _ if COMMANDS.checks.has(command) => None,
        _ if COMMANDS.publishes.has(command) || is_named(&SENDING) => {
            Some(format!("it publishes or deploys: {name}"))
        }
        _ if intrudes(command) => Some(format!("it reaches beyond the checkout: {name}")),
        _ if COMMANDS.rewrites.has(command) || is_named(&EDITING) => {
            Some(format!("it changes the working tree: {name}"))
        }
        _ if command.words.iter().any(|word| word == "--watch" || word == "--watchAll") => {
            Some("it never ends".to_owned())
        }
        _ => None,
    }
}

fn intrudes(command: &Command) -> bool {
    COMMANDS.intrusions.has(command)
        || command.program() == "rm" && ["$HOME", "${HOME}"].iter().any(|home| command.typed.contains(home))
        || runs_a_download(command)
}

/// Whether `command` sends a product away, and not just a report.
pub fn ships(command: &Command) -> bool {
    COMMANDS.publishes.has(command)
        && !COMMANDS.checks.has(command)
        && command.words.iter().any(|word| SENDING.contains(&word.as_str()))
}

/// A script that cannot be read is judged by its name, as in `node scripts/deploy.js`.
fn is_named_for(command: &Command, verbs: &[&str]) -> bool {
    let is_rehearsal =
        command.words.iter().any(|word| ["--dry-run", "--check", "check", "--diff"].contains(&word.as_str()));
    let names = command.words.iter().filter(|word| !word.starts_with('-')).take(3);
    let mut names =
        names.filter_map(|word| word.rsplit('/').next()).filter(|name| !known::sounds_like_a_check(name));
    // `clippy-release` names a profile, and `release-notes` an act.
    let has_verb = |name: &str| {
        name.split(|c: char| !c.is_alphanumeric())
            .enumerate()
            .any(|(at, word)| verbs.contains(&word) && (at == 0 || word != "release"))
    };
    !is_rehearsal
        && (known::rank(command).is_none() || verbs == SENDING && ["tox", "nox"].contains(&command.program()))
        && !COMMANDS.plumbing.has(command)
        && !COMMANDS.installs.has(command)
        && !COMMANDS.assertions.has(command)
        && (names.any(has_verb) || command.words.iter().any(|word| verbs[..2].contains(&word.as_str())))
}
