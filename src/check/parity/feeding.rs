//! Assertions that judge what an earlier command put in a variable, a file or the tree. Alone, they cannot fail.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::ptr;
use std::rc::Rc;

use super::ci::{Item, Kind, Step};
use super::classify::parts;
use super::known::COMMANDS;
use crate::formats::shell::{Command, Input, Output, UNKNOWN};
use crate::model::text;
use crate::reach::{Reached, Via};

/// A check, and the earlier commands of its job whose work it judges.
pub struct Fed<'a> {
    pub check: &'a Reached,
    pub feeders: Vec<Placed<'a>>,
}

/// The command of an item, or one that it reaches.
#[derive(Clone, Copy)]
pub struct Placed<'a> {
    pub item: &'a Item,
    pub reached: &'a Reached,
}

/// The item at `index`, or those of its [`parts`], that earlier commands feed.
pub fn fed(items: &[Item], index: usize) -> Vec<Fed<'_>> {
    let mut found = Vec::new();
    let judges = |it: &Placed<'_>| it.assertions().next().is_some() || looks_for_edits(it.reached);
    if let Some(check) = Placed::of(&items[index]).filter(|it| it.item.kind == Kind::Check && judges(it)) {
        check.find_fed(&mut items[..index].iter().filter_map(Placed::of).collect(), &mut found);
    }
    found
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
    let can_feed = |it: &Command| it.output != Output::Inherited || !written(it).is_empty();
    let feeder = Placed::of(&items[index]).filter(|it| can_feed(it.command()));
    let reader = feeder.and_then(|feeder| {
        (index + 1..items.len()).find(|at| {
            let check = Placed::of(&items[*at]).filter(|it| it.item.kind == Kind::Check);
            check.is_some_and(|check| check.assertions().any(|it| it.is_fed_by(feeder)))
        })
    });
    let last = reader.unwrap_or(index);
    let feeding: BTreeSet<_> = feeders_before(items, last).map(|it| ptr::from_ref(it.item)).collect();
    let feeding = items[..last].iter().filter(|item| feeding.contains(&ptr::from_ref(*item)));
    let mut steps: Vec<_> = feeding.map(|item| &*item.step).collect();
    steps.extend((!steps.is_empty()).then_some(&*items[last].step));
    steps.dedup_by(|a, b| ptr::eq(*a, *b));
    steps
}

/// Whether the item at `index` is a recipe that reads the files of other recipes, and of nothing else.
pub fn is_fed_between_recipes(items: &[Item], index: usize) -> bool {
    let mut feeders = feeders_before(items, index).peekable();
    items[index].reached.as_ref().is_some_and(|it| !it.inner.is_empty() && !looks_for_edits(it))
        && feeders.peek().is_some()
        && feeders.all(|it| it.reached.shell != 0)
}

/// The feeders of the item at `index` that are in other items.
fn feeders_before(items: &[Item], index: usize) -> impl Iterator<Item = Placed<'_>> {
    let feeders = fed(items, index).into_iter().flat_map(|it| it.feeders);
    feeders.filter(move |it| !ptr::eq(it.item, &items[index]))
}

impl<'a> Placed<'a> {
    fn of(item: &'a Item) -> Option<Self> {
        Some(Self { item, reached: item.reached.as_deref()? })
    }

    fn at(self, reached: &'a Reached) -> Self {
        Self { reached, ..self }
    }

    fn all(self) -> impl Iterator<Item = Self> {
        self.reached.all().map(move |it| self.at(it))
    }

    fn assertions(self) -> impl Iterator<Item = Self> {
        self.all().filter(|it| COMMANDS.assertions.has(it.command()))
    }

    fn find_fed(self, earlier: &mut Vec<Self>, found: &mut Vec<Fed<'a>>) {
        let (mut parts, before) = (parts(self.reached).into_iter().peekable(), earlier.len());
        if parts.peek().is_none() {
            let feeders = [self.editors(earlier), self.fillers(earlier)].concat();
            return found.extend((!feeders.is_empty()).then_some(Fed { check: self.reached, feeders }));
        }
        for inner in &self.reached.inner {
            if parts.next_if(|part| ptr::eq(*part, inner)).is_some() {
                self.at(inner).find_fed(earlier, found);
            }
            earlier.push(self.at(inner));
        }
        earlier.truncate(before);
    }

    /// The formatters and generators whose edits it looks for.
    fn editors(self, earlier: &[Self]) -> Vec<Self> {
        let earlier = if looks_for_edits(self.reached) { earlier } else { &[] };
        let commands = earlier.iter().filter(|it| it.item.kind == Kind::Check).flat_map(|it| it.all());
        commands.filter(|it| it.reached.via != Via::Launcher && COMMANDS.rewrites.has(it.command())).collect()
    }

    /// The commands that fill the files and variables that it reads.
    fn fillers(self, earlier: &[Self]) -> Vec<Self> {
        let assertions: Vec<_> = self.assertions().collect();
        let earlier = if assertions.is_empty() { &[] } else { earlier };
        let (mut fillers, mut pending) = (Vec::new(), Vec::from_iter(earlier.iter().rev().copied()));
        while let Some(next) = pending.pop() {
            // What is done to a file before it is filled is set-up.
            let is_setup = |it: &Command| {
                fillers.is_empty() && COMMANDS.file_editors.has(it) && it.output == Output::Inherited
            };
            if !assertions.iter().any(|it| it.is_fed_by(next)) {
                pending.extend(next.reached.inner.iter().rev().map(|it| next.at(it)));
            } else if !is_setup(next.command()) {
                fillers.push(next);
            }
        }
        fillers
    }

    pub fn command(self) -> &'a Command {
        &self.reached.command
    }

    fn is_fed_by(self, feeder: Self) -> bool {
        let Command { words, typed, input, .. } = self.command();
        if feeder.command().output == Output::Captured {
            // What is substituted in place goes wherever the assertion does.
            return Rc::ptr_eq(&feeder.item.step, &self.item.step)
                && feeder.reached.shell == self.reached.shell
                && words.iter().any(|word| word.contains(UNKNOWN))
                && !typed.contains(&feeder.command().typed);
        }
        let input = if let Input::File(file) = input { Some(file) } else { None };
        let reads =
            |file: &PathBuf| words.iter().chain(input).any(|word| place(self.command(), word) == *file);
        changed(feeder.command()).iter().any(reads)
    }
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
