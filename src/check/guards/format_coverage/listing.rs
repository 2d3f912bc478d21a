//! Whether a script fails on the list of files that a formatter prints.

use std::path::PathBuf;

use crate::formats::shell::{Command, Input, Mask, Output, UNKNOWN};

/// How many commands may stand between the list's pipe and the test of it.
const NEARBY: usize = 5;

/// Whether one of the commands after `lister` fails the script on what that printed.
pub fn is_tested(lister: &Command, later: &[&Command]) -> bool {
    let piped = later.iter().take_while(|it| matches!(it.input, Input::Pipe(_))).count();
    let pipe = later[..piped].iter().chain([&lister]);
    let files = pipe.flat_map(|it| it.copies().chain(it.output.file()).map(|file| it.path(file))).collect();
    let later = &later[..later.len().min(piped + NEARBY)];
    let list = List { later, piped, files, is_captured: lister.output == Output::Captured };
    lister.output != Output::Inherited && (0..later.len()).any(|at| list.fails(at))
}

/// Its methods take a place in `later`.
struct List<'a> {
    later: &'a [&'a Command],
    /// How many of `later` are in the lister's pipe.
    piped: usize,
    files: Vec<PathBuf>,
    is_captured: bool,
}

impl List<'_> {
    fn fails(&self, at: usize) -> bool {
        let command = self.later[at];
        let exits = matches!(command.program(), "exit" | "false") && command.arguments() != ["0"];
        match command.mask {
            None => self.is_tested_by(at) || exits && self.is_at_hand(at) && self.decides(at),
            mask => mask == Some(Mask::Negated) && self.is_tested_by(at),
        }
    }

    fn is_tested_by(&self, at: usize) -> bool {
        let test = self.later[at];
        let is_indirect =
            test.input != Input::Inherited || test.words.iter().any(|word| word.contains(UNKNOWN));
        let asks_if_it_exists =
            test.program() == "test" && test.words.iter().any(|it| it == "-e" || it == "-f");
        matches!(test.program(), "test" | "grep" | "diff" | "read")
            && (self.is_named_by(test) && !asks_if_it_exists || is_indirect && self.is_at_hand(at))
    }

    /// Whether the list, and not another check, decides if the command runs.
    fn decides(&self, at: usize) -> bool {
        let guard = (0..at).rfind(|guard| self.later[at].condition.ends_with(&self.later[*guard].typed));
        guard.is_none_or(|guard| {
            guard < self.piped
                || self.is_tested_by(guard)
                || self.later[guard].conditional && self.decides(guard)
        })
    }

    /// In the pipe, a variable or a substitution.
    fn is_at_hand(&self, at: usize) -> bool {
        at < self.piped
            || self.is_captured
            || self.later[self.piped..at].iter().any(|it| self.is_named_by(it))
    }

    fn is_named_by(&self, command: &Command) -> bool {
        let input = if let Input::File(file) = &command.input { Some(file) } else { None };
        command.words.iter().chain(input).any(|word| self.files.contains(&command.path(word)))
    }
}
