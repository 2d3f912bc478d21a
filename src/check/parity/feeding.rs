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
        for (item, outer) in earlier {
            if assertion.is_fed_by(item) {
                feeders.push((item, &outer.command));
            } else {
                let inner = outer.all().map(|it| &it.command).filter(|it| assertion.reads_from(it));
                feeders.extend(inner.map(|command| (item, command)));
            }
        }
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
        items[index].command().is_some_and(|it| it.output != Output::Inherited || it.program() == "tee");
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
        written(feeder)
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
    written(local) == written(feeder)
        && (local.output == Output::Captured) == (feeder.output == Output::Captured)
}

/// Whether `later` writes to a file that `feeder` has filled.
pub fn overwrites(later: &Command, feeder: &Command) -> bool {
    !written(later).is_disjoint(&written(feeder))
}

/// The commands inside `outer` that print to the file that it was redirected to.
pub fn sharing_a_file(outer: &Reached) -> impl Iterator<Item = &Reached> {
    let output = &outer.command.output;
    outer
        .inner
        .iter()
        .filter(move |inner| matches!(output, Output::File(_)) && inner.command.output == *output)
}

fn written(command: &Command) -> BTreeSet<PathBuf> {
    let copies =
        command.arguments().iter().filter(|word| command.program() == "tee" && !word.starts_with('-'));
    let redirect = if let Output::File(file) = &command.output { Some(file) } else { None };
    let files = copies.chain(redirect).filter(|file| !file.starts_with("/dev/") && !file.contains(UNKNOWN));
    files.map(|file| place(command, file)).collect()
}

fn place(command: &Command, word: &str) -> PathBuf {
    text::normal(&command.dir.join(word))
}
