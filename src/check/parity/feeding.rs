//! Assertions that judge what an earlier command put in a variable, a file or the tree. Alone, they cannot fail.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::ptr;
use std::rc::Rc;

use super::ci::{Item, Kind};
use super::classify::parts;
use super::files;
use super::known::COMMANDS;
use crate::formats::shell::{Command, Mask, Output, UNKNOWN};
use crate::reach::{Reached, Via};

/// A check, and the earlier commands of its job whose work it judges.
pub struct Fed<'a> {
    pub check: &'a Reached,
    pub feeders: Vec<Feeder<'a>>,
}

pub struct Feeder<'a> {
    /// The place of its item in the job.
    pub index: usize,
    pub reached: &'a Reached,
    pub channel: Channel,
}

/// How a feeder's work gets to the check.
pub enum Channel {
    Tree,
    Variable,
    /// `is_last` if nothing else changes the file before the check.
    File {
        path: PathBuf,
        is_last: bool,
    },
}

/// The item at `index`, or those of its [`parts`], that earlier commands feed.
pub fn fed(items: &[Item], index: usize) -> Vec<Fed<'_>> {
    let mut found = Vec::new();
    let judges = |it: &Placed<'_>| it.assertions().next().is_some() || looks_for_edits(it.reached);
    if let Some(check) = Placed::of(items, index).filter(|it| it.item.kind == Kind::Check && judges(it)) {
        check.find_fed(&mut (0..index).filter_map(|at| Placed::of(items, at)).collect(), &mut found);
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

/// Not a `grep` whose outcome is thrown away.
fn is_judging(command: &Command) -> bool {
    COMMANDS.assertions.has(command) && matches!(command.mask, None | Some(Mask::Negated))
}

impl Feeder<'_> {
    /// Whether the output of `local` goes down the same channel.
    pub fn has_channel_of(&self, local: &Command) -> bool {
        let streams = |it: &Command| match &self.channel {
            Channel::Tree => [false; 2],
            Channel::Variable => [&it.output, &it.errors].map(|to| *to == Output::Captured),
            Channel::File { path, .. } => files::streams_to(it, path),
        };
        streams(local) == streams(&self.reached.command)
    }

    /// Whether `local`, if it ran later, would change what the check reads.
    pub fn is_undone_by(&self, local: &Command) -> bool {
        matches!(&self.channel, Channel::File { path, is_last: true } if files::changed(local).any(|it| it == *path))
    }
}

/// The command of an item, or one that it reaches.
#[derive(Clone, Copy)]
struct Placed<'a> {
    index: usize,
    item: &'a Item,
    reached: &'a Reached,
}

impl<'a> Placed<'a> {
    fn of(items: &'a [Item], index: usize) -> Option<Self> {
        let item = &items[index];
        Some(Self { index, item, reached: item.reached.as_deref()? })
    }

    fn at(self, reached: &'a Reached) -> Self {
        Self { reached, ..self }
    }

    fn command(self) -> &'a Command {
        &self.reached.command
    }

    fn all(self) -> impl Iterator<Item = Self> {
        self.reached.all().map(move |it| self.at(it))
    }

    fn assertions(self) -> impl Iterator<Item = Self> {
        self.all().filter(|it| COMMANDS.assertions.has(it.command()))
    }

    fn feeding(self, channel: Channel) -> Feeder<'a> {
        Feeder { index: self.index, reached: self.reached, channel }
    }

    fn find_fed(self, earlier: &mut Vec<Self>, found: &mut Vec<Fed<'a>>) {
        let (mut parts, before) = (parts(self.reached).into_iter().peekable(), earlier.len());
        if parts.peek().is_none() {
            let feeders = self.feeders(earlier);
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

    fn feeders(self, earlier: &[Self]) -> Vec<Feeder<'a>> {
        let mut feeders = Vec::new();
        if looks_for_edits(self.reached) {
            let commands = earlier.iter().filter(|it| it.item.kind == Kind::Check).flat_map(|it| it.all());
            let edits =
                commands.filter(|it| it.reached.via != Via::Launcher && COMMANDS.rewrites.has(it.command()));
            feeders.extend(edits.map(|it| it.feeding(Channel::Tree)));
        }
        let mut read = BTreeSet::new();
        for assertion in self.assertions() {
            read.extend(files::named(assertion.command()));
            for capture in earlier.iter().filter(|it| assertion.may_use_capture(**it)) {
                read.extend(files::named(capture.command()));
                // What is substituted in place goes wherever the assertion does.
                if !assertion.command().typed.contains(&capture.command().typed) {
                    feeders.push(capture.feeding(Channel::Variable));
                }
            }
        }
        feeders.extend(read.iter().flat_map(|file| Self::fillers(file, earlier)));
        feeders
    }

    fn may_use_capture(self, earlier: Self) -> bool {
        earlier.command().output == Output::Captured
            && Rc::ptr_eq(&earlier.item.step, &self.item.step)
            && earlier.reached.shell == self.reached.shell
            && self.command().words.iter().any(|word| word.contains(UNKNOWN))
    }

    /// The commands that last filled `file` and have edited it since, the latest first.
    fn fillers(file: &Path, earlier: &[Self]) -> Vec<Feeder<'a>> {
        let (mut changers, mut filling, mut pending) = (Vec::new(), 0, earlier.to_vec());
        while let Some(next) = pending.pop() {
            let command = next.command();
            let fills = files::filled(command).any(|it| it == *file);
            // What came before such a command is gone, or has been judged.
            let ends_a_round = || command.program() == "rm" || filling > 0 && is_judging(command);
            if !fills && ends_a_round() && files::named(command).contains(file) {
                break;
            } else if files::changed(command).any(|it| it == *file) {
                let is_last = changers.is_empty();
                changers.push(next.feeding(Channel::File { path: file.to_owned(), is_last }));
                filling = if fills { changers.len() } else { filling };
            } else {
                pending.extend(next.reached.inner.iter().map(|it| next.at(it)));
            }
        }
        // What is done to a file before it is filled is set-up.
        changers.truncate(filling);
        changers
    }
}
