//! The commands of a step's script, each told for a check or for set-up.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use super::{Kind, SECRET, shown};
use crate::check::parity::{classify, known};
use crate::formats::shell::{Start, Unreadable};
use crate::reach::{Reach, Reached};

/// Reads each script once for each way that it starts, however many legs and jobs run it.
pub struct Scripts<'a> {
    top: &'a Path,
    reach: &'a mut Reach,
    read: HashMap<(String, Start), Reading>,
}

type Reading = Result<Vec<Classified>, Unreadable>;

pub struct Classified {
    pub reached: Rc<Reached>,
    pub text: String,
    pub kind: Kind,
    /// In its words, or in a variable that the script sets for it.
    pub names_secret: bool,
}

impl<'a> Scripts<'a> {
    pub fn new(top: &'a Path, reach: &'a mut Reach) -> Self {
        Self { top, reach, read: HashMap::new() }
    }

    pub fn commands(&mut self, script: &str, start: &Start) -> &Reading {
        self.read.entry((script.to_owned(), start.clone())).or_insert_with(|| {
            let all = self.reach.script(script, start)?;
            let checks = classify::checks_among(&all);
            let all = all.into_iter().zip(checks);
            Ok(all.map(|(reached, is_check)| Classified::of(reached, is_check, start, self.top)).collect())
        })
    }
}

impl Classified {
    fn of(reached: Reached, is_check: bool, start: &Start, top: &Path) -> Self {
        let command = &reached.command;
        let kind = match is_check {
            false => Kind::Setup,
            true if reached.launched().command.words.iter().all(|word| shown(word) == "*") => {
                Kind::Unreadable("the whole command is known only at run time".to_owned())
            }
            true => Kind::Check,
        };
        let own_secret =
            |(name, value): (&String, &String)| value.contains(SECRET) && start.env.get(name) != Some(value);
        let names_secret =
            command.words.iter().any(|word| word.contains(SECRET)) || command.env.iter().any(own_secret);
        let written = if is_check { known::with_settings(&reached) } else { command.typed.clone() };
        let text = shown(&written.replace(&*top.to_string_lossy(), "$GITHUB_WORKSPACE"));
        Self { reached: Rc::new(reached), text, kind, names_secret }
    }
}
