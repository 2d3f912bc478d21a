//! The rules of `gate.toml` that its types cannot state.

use std::collections::HashSet;

use super::{Config, Key, Stage};
use crate::model::{Error, Result};

const MAX_STAGES: usize = 1000;
const SHORTEST_REASON: usize = 15;

impl Config {
    pub(super) fn validate(&self) -> Result<()> {
        if self.stages.is_empty() {
            let error = Error::new("the gate has no stages")
                .help("add a [[stage]] with a `name` and a `run`, or let `gate init --force` write them");
            return Err(self.source.at(&[Key::Name("stage")], error));
        }
        if let Some(stage) = self.stages.get(MAX_STAGES) {
            let error =
                Error::new("a gate has at most 1,000 stages").help("use `each` for work that repeats");
            return Err(self.at(stage, "name", error));
        }
        if self.shell.as_deref().is_some_and(cannot_take_a_command) {
            let error =
                Error::new("`shell` must list a program and the arguments that come before a command")
                    .help(r#"write it as ["sh", "-ec"]"#);
            return Err(self.source.at(&[Key::Name("shell")], error));
        }
        let mut earlier = HashSet::new();
        for stage in &self.stages {
            let fault = stage.fault().or_else(|| self.ordering_fault(stage, &earlier));
            if let Some((key, error)) = fault {
                return Err(self.at(stage, key, error));
            }
            earlier.insert(stage.name.as_str());
        }
        Ok(())
    }

    fn ordering_fault(&self, stage: &Stage, earlier: &HashSet<&str>) -> Option<(&'static str, Error)> {
        if earlier.contains(stage.name.as_str()) {
            return Some((
                "name",
                Error::new(format!("duplicate stage name `{}`", stage.name)).help("rename one of the two"),
            ));
        }
        stage.needs.iter().flat_map(|needs| needs.iter()).find_map(|name| {
            let error = match self.stage(name) {
                None => self.no_such_stage(name),
                Some(needed) if needed.index == stage.index => {
                    Error::new(format!("`needs` names `{name}`, which is this stage"))
                        .help("remove that name")
                }
                Some(needed) if needed.index > stage.index => {
                    Error::new(format!("`needs` names `{name}`, which is not an earlier stage"))
                        .help("stages run in file order: move the later stage up")
                }
                Some(needed) if needed.manual && !stage.manual => {
                    Error::new(format!("`needs` names `{name}`, which is manual and so not part of the gate"))
                        .help("make both stages manual, or neither")
                }
                Some(_) => return None,
            };
            Some(("needs", error))
        })
    }
}

fn cannot_take_a_command(shell: &[String]) -> bool {
    match shell {
        [] => true,
        [alone] => ["", "bash", "dash", "sh", "zsh"].contains(&alone.as_str()) || alone.contains(" -"),
        [program, ..] => program.is_empty(),
    }
}

impl Stage {
    /// The first key that is wrong in itself or beside another of this stage.
    fn fault(&self) -> Option<(&'static str, Error)> {
        let name_is_plain = self.name.chars().all(|c| c.is_alphanumeric() || "_-:.".contains(c));
        let is_blank = |command: &String| command.trim().is_empty() || command.contains('\0');
        let rules = [
            (
                self.name.is_empty() || !name_is_plain,
                "name",
                "bad stage name",
                "use letters, digits, `_`, `-`, `:` and `.`",
            ),
            (
                self.run.is_empty() && self.uses.is_none(),
                "name",
                "the stage does nothing",
                "give it `run`, `uses` or both",
            ),
            (
                self.run.iter().any(is_blank),
                "run",
                "a command is empty or holds a NUL",
                "write the command, or remove it",
            ),
            (
                self.with.is_some() && self.uses.is_none(),
                "with",
                "`with` has no `uses`",
                "name the built-in check with `uses`",
            ),
            (
                self.skip.as_ref().is_some_and(|reason| reason.trim().chars().count() < SHORTEST_REASON),
                "skip",
                "`skip` needs a reason of 15 characters or more",
                "say why the stage cannot run",
            ),
            (
                self.each.as_ref().is_some_and(|each| each.is_empty()),
                "each",
                "`each` is empty",
                "list a glob, or remove the key",
            ),
            (
                self.inputs.as_ref().is_some_and(|inputs| inputs.is_empty()),
                "inputs",
                "`inputs` is empty",
                "list a glob, or remove the key",
            ),
        ];
        let (_, key, message, help) = rules.into_iter().find(|(broken, ..)| *broken)?;
        Some((key, Error::new(message).help(help)))
    }
}
