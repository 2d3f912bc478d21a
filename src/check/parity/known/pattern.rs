//! Patterns for commands, in the notation that `commands.toml` describes.

use std::collections::HashMap;

use serde::Deserialize;

use super::COMMANDS;
use crate::formats::shell::{Command, fits};
use crate::reach::is_python;

#[derive(Deserialize)]
#[serde(from = "Vec<String>")]
pub struct Patterns {
    /// What follows each pattern's program.
    tails: Vec<String>,
    by_program: HashMap<String, Vec<usize>>,
    /// For programs with a wildcard.
    wild: Vec<(String, usize)>,
}

impl From<Vec<String>> for Patterns {
    fn from(patterns: Vec<String>) -> Self {
        let mut all = Self { tails: Vec::new(), by_program: HashMap::new(), wild: Vec::new() };
        for (index, pattern) in patterns.iter().enumerate() {
            let (programs, tail) = pattern.split_once(' ').unwrap_or((pattern, ""));
            all.tails.push(tail.to_owned());
            for program in programs.split('|').map(str::to_owned) {
                if program.contains('*') {
                    all.wild.push((program, index))
                } else {
                    all.by_program.entry(program).or_default().push(index)
                }
            }
        }
        all
    }
}

impl Patterns {
    pub fn has(&self, command: &Command) -> bool {
        // A project's own `./scripts/test` or `./install` is not the system's program of that name.
        let path = &command.words[0];
        let is_own = path.contains('/') && !path.contains("bin/") && !path.ends_with('w');
        let program = if is_own {
            path
        } else if is_python(command.program()) {
            "python"
        } else {
            command.program()
        };
        let wild =
            self.wild.iter().filter(|(pattern, _)| fits(pattern, "*", program)).map(|(_, index)| index);
        let mut candidates = self.by_program.get(program).into_iter().flatten().chain(wild);
        candidates.any(|index| tail_fits(&self.tails[*index], command.arguments()))
    }
}

fn tail_fits(tail: &str, arguments: &[String]) -> bool {
    let is_one_of = |choices: &str, word: &str| choices.split('|').any(|choice| fits(choice, "*", word));
    let has_flag = |choices: &str| {
        arguments.iter().any(|word| is_one_of(choices, word.split('=').next().unwrap_or(word)))
    };
    let is_value = |at: usize| at > 0 && COMMANDS.valued.contains(&arguments[at - 1]);
    let mut operands =
        arguments.iter().enumerate().filter(|(at, word)| !word.starts_with(['-', '+']) && !is_value(*at));
    tail.split_ascii_whitespace().all(|token| match token.split_at(1) {
        ("-", _) => has_flag(token),
        ("!", flags) => !has_flag(flags),
        ("~", words) => arguments.iter().any(|word| is_one_of(words, word)),
        ("$", _) => operands.next().is_none(),
        _ => operands.next().is_some_and(|(_, word)| is_one_of(token, word)),
    })
}
