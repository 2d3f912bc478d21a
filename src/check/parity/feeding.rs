//! Assertions that judge what an earlier command put in a variable, a file or the tree. Alone, they cannot fail.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::rc::Rc;

use super::ci::{Item, Kind, Step};
use super::known::COMMANDS;
use crate::formats::shell::{Command, Input, Output, UNKNOWN};
use crate::model::text;
use crate::reach::Reached;

/// The commands of a leg that feed the item at `index`, each with its own item.
pub fn feeders(items: &[Item], index: usize) -> Vec<(&Item, &Command)> {
    let earlier = items[..index].iter().filter_map(|item| Some((item, item.reached.as_deref()?)));
    let mut feeders = Vec::new();
    if items[index].kind == Kind::Check && items[index].reached.as_deref().is_some_and(looks_for_edits) {
        for (item, outer) in earlier.clone().filter(|(item, _)| item.kind == Kind::Check) {
            let edits = outer.all().map(|it| &it.command).filter(|it| COMMANDS.rewrites.has(it));
            feeders.extend(edits.map(|command| (item, command)));
        }
    }
    if let Some(assertion) = Assertion::of(&items[index]) {
        let mut fillers = Vec::new();
        for (item, outer) in earlier {
            if assertion.is_fed_by(item) {
                fillers.push((item, &outer.command));
            } else {
                let inner = outer.all().map(|it| &it.command).filter(|it| assertion.reads_from(it));
                fillers.extend(inner.map(|command| (item, command)));
            }
        }
        // What is done to a file before it is filled is set-up.
        let is_setup = |it: &Command| COMMANDS.file_editors.has(it) && it.output == Output::Inherited;
        feeders.extend(fillers.into_iter().skip_while(|(_, command)| is_setup(command)));
    }
    feeders
}

/// As `git diff --exit-code` and `test -z "$(git status --porcelain)"` do.
pub fn looks_for_edits(check: &Reached) -> bool {
    check.all().any(|Reached { command, .. }| {
        COMMANDS.edit_finders.has(command)
            || COMMANDS.assertions.has(command)
                && ["git diff", "git status"].iter().any(|it| command.typed.contains(it))
    })
}

/// If the item at `index` is fed or feeds another: the steps that must be run whole for it to mean anything.
pub fn entangled(items: &[Item], index: usize) -> Vec<&Step> {
    let can_feed =
        items[index].command().is_some_and(|it| it.output != Output::Inherited || !written(it).is_empty());
    let is_fed = |at: &usize| Assertion::of(&items[*at]).is_some_and(|it| it.is_fed_by(&items[index]));
    let last = can_feed.then(|| (index + 1..items.len()).find(is_fed)).flatten().unwrap_or(index);
    let mut steps: Vec<_> = feeders(items, last).into_iter().map(|(item, _)| &*item.step).collect();
    steps.extend((!steps.is_empty()).then_some(&*items[last].step));
    steps.dedup_by(|a, b| std::ptr::eq(*a, *b));
    steps
}

struct Assertion<'a> {
    command: &'a Command,
    step: &'a Rc<Step>,
}

impl<'a> Assertion<'a> {
    fn of(item: &'a Item) -> Option<Self> {
        let command = item.command().filter(|it| item.kind == Kind::Check && COMMANDS.assertions.has(it))?;
        Some(Self { command, step: &item.step })
    }

    fn is_fed_by(&self, earlier: &Item) -> bool {
        let Command { words, typed, .. } = self.command;
        match earlier.command() {
            // What is substituted in place goes wherever the assertion does.
            Some(feeder) if feeder.output == Output::Captured => {
                Rc::ptr_eq(&earlier.step, self.step)
                    && words.iter().any(|word| word.contains(UNKNOWN))
                    && !typed.contains(&feeder.typed)
            }
            feeder => feeder.is_some_and(|feeder| self.reads_from(feeder)),
        }
    }

    fn reads_from(&self, feeder: &Command) -> bool {
        let Command { words, input, .. } = self.command;
        let input = if let Input::File(file) = input { Some(file) } else { None };
        changed(feeder)
            .iter()
            .any(|file| words.iter().chain(input).any(|word| place(self.command, word) == *file))
    }
}

/// Whether one command of a recipe may judge what an earlier one wrote.
pub fn feeds_itself(recipe: &Reached) -> bool {
    let writes = |it: &Command| !written(it).is_empty() || COMMANDS.rewrites.has(it);
    let mut later = recipe.all().skip(1).map(|it| &it.command).skip_while(|it| !writes(it)).skip(1);
    later.any(|it| COMMANDS.assertions.has(it) || COMMANDS.edit_finders.has(it))
}

/// Whether the output of `local` goes where that of `feeder` does.
pub fn has_same_output(local: &Command, feeder: &Command) -> bool {
    let streams =
        |it: &Command| [&it.output, &it.errors].map(|to| (*to == Output::Captured, file_of(it, to)));
    written(local) == written(feeder) && streams(local) == streams(feeder)
}

/// Whether `later` changes a file that `feeder` has filled.
pub fn overwrites(later: &Command, feeder: &Command) -> bool {
    !changed(later).is_disjoint(&changed(feeder))
}

/// The commands inside `outer` that print to the file that it was redirected to.
pub fn sharing_a_file(outer: &Reached) -> impl Iterator<Item = &Reached> {
    let output = &outer.command.output;
    outer
        .inner
        .iter()
        .filter(move |inner| matches!(output, Output::File(_)) && inner.command.output == *output)
}

/// The files that get its output.
fn written(command: &Command) -> BTreeSet<PathBuf> {
    let redirects = [&command.output, &command.errors].into_iter().filter_map(|to| file_of(command, to));
    operand_files(command).take_while(|_| command.program() == "tee").chain(redirects).collect()
}

/// Those, and the files that it edits or removes.
fn changed(command: &Command) -> BTreeSet<PathBuf> {
    let mut files = written(command);
    if COMMANDS.file_editors.has(command) {
        files.extend(operand_files(command));
    }
    files
}

fn operand_files(command: &Command) -> impl Iterator<Item = PathBuf> {
    command
        .arguments()
        .iter()
        .filter(|word| !word.starts_with('-'))
        .filter_map(|word| real_file(command, word))
}

fn file_of(command: &Command, stream: &Output) -> Option<PathBuf> {
    if let Output::File(file) = stream { real_file(command, file) } else { None }
}

fn real_file(command: &Command, word: &str) -> Option<PathBuf> {
    (!word.starts_with("/dev/") && !word.contains(UNKNOWN)).then(|| place(command, word))
}

fn place(command: &Command, word: &str) -> PathBuf {
    text::normal(&command.dir.join(word))
}
