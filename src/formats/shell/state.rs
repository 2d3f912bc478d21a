//! What the shell knows at one point of a script, and what a failure there would do.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::{Input, Mask, Output, Start, UNKNOWN, Variables};

#[derive(Debug, Clone)]
pub struct State {
    pub dir: PathBuf,
    /// For `cd -` and `popd`.
    pub earlier_dirs: Vec<PathBuf>,
    pub exported: Variables,
    pub unexported: Variables,
    pub arguments: Option<Vec<String>>,
    pub errexit: bool,
    pub pipefail: bool,
    /// An `exit` or `return` was certainly passed.
    pub ended: bool,
    /// One that reports success may have been.
    pub may_have_ended: bool,
    /// A trap turns every failure into success.
    pub trapped: bool,
}

impl State {
    pub fn new(start: &Start) -> Self {
        Self {
            dir: start.dir.clone(),
            earlier_dirs: Vec::new(),
            exported: start.env.clone(),
            unexported: Variables::default(),
            arguments: start.arguments.clone(),
            errexit: start.errexit,
            pipefail: start.pipefail,
            ended: false,
            may_have_ended: false,
            trapped: false,
        }
    }

    pub fn get(&self, name: &str) -> Option<String> {
        match (name, name.parse::<usize>()) {
            ("PWD", _) => Some(self.dir.to_string_lossy().into_owned()),
            ("BASH_SOURCE" | "BASH_SOURCE[0]", _) => self.get("0"),
            ("@" | "*", _) => Some(self.arguments.as_ref()?.get(1..)?.join(" ")),
            (_, Ok(index)) => Some(self.arguments.as_ref()?.get(index).cloned().unwrap_or_default()),
            _ => self.exported.get(name).or_else(|| self.unexported.get(name)).cloned(),
        }
    }

    pub fn set(&mut self, name: &str, value: String, export: bool) {
        let is_exported = export || self.exported.contains_key(name);
        let table = if is_exported { &mut self.exported } else { &mut self.unexported };
        Arc::make_mut(table).insert(name.to_owned(), value);
    }

    /// Joins a branch that may or may not have run: what it changed is now unknown.
    pub fn join(&mut self, branch: &Self) {
        self.may_have_ended |= branch.may_have_ended;
        if branch.ended {
            return;
        }
        if self.dir != branch.dir {
            self.dir = UNKNOWN.into();
        }
        if self.arguments != branch.arguments {
            self.arguments = None;
        }
        blur(&mut self.exported, &branch.exported);
        blur(&mut self.unexported, &branch.unexported);
        self.errexit &= branch.errexit;
        self.pipefail &= branch.pipefail;
        self.trapped |= branch.trapped;
    }
}

pub fn set_options(words: &[impl AsRef<str>], errexit: &mut bool, pipefail: &mut bool) {
    for (index, option) in words.iter().map(AsRef::as_ref).enumerate() {
        if option.starts_with(['-', '+']) && !option.starts_with("--") {
            let named = words.get(index + 1).filter(|_| option.ends_with('o')).map(AsRef::as_ref);
            if option.contains('e') || named == Some("errexit") {
                *errexit = option.starts_with('-');
            }
            if named == Some("pipefail") {
                *pipefail = option.starts_with('-');
            }
        }
    }
}

fn blur(ours: &mut Variables, theirs: &Variables) {
    if !Arc::ptr_eq(ours, theirs) {
        let names: BTreeSet<_> = ours.keys().chain(theirs.keys()).collect();
        let agreed = |name: &String| ours.get(name).filter(|value| theirs.get(name) == Some(value)).cloned();
        let joined = names.into_iter().map(|name| (name.clone(), agreed(name).unwrap_or(UNKNOWN.into())));
        *ours = Arc::new(joined.collect::<BTreeMap<_, _>>());
    }
}

/// Where a statement stands.
#[derive(Debug, Clone)]
pub struct Place {
    /// Its status is passed on to something that fails the script.
    pub status_counts: bool,
    /// If this shell, which may be a subshell, exits with a failure, the script fails.
    pub exit_counts: bool,
    /// `set -e` does not apply here.
    pub tested: bool,
    pub negated: bool,
    /// The reason, should a failure here not count.
    pub mask: Mask,
    pub conditional: bool,
    pub input: Input,
    pub output: Output,
    pub errors: Output,
}

impl Place {
    pub fn whole_script() -> Self {
        Self {
            status_counts: true,
            exit_counts: true,
            tested: false,
            negated: false,
            mask: Mask::Unchecked,
            conditional: false,
            input: Input::Inherited,
            output: Output::Inherited,
            errors: Output::Inherited,
        }
    }

    pub fn counts(&self, state: &State) -> bool {
        !state.trapped && (self.status_counts || state.errexit && !self.tested && self.exit_counts)
    }

    pub fn mask(&self, state: &State) -> Option<Mask> {
        if self.counts(state) { self.negated.then_some(Mask::Negated) } else { Some(self.mask) }
    }

    /// Before another statement, which replaces its status.
    pub fn followed(&self) -> Self {
        Self { status_counts: false, ..self.clone() }
    }

    /// In a condition, whose status counts only if the script acts on it by failing.
    pub fn tested(&self, status_counts: bool, mask: Mask) -> Self {
        Self { status_counts, tested: true, mask, ..self.clone() }
    }

    pub fn negated(self) -> Self {
        Self { negated: !self.negated, ..self }
    }

    /// In a subshell, whose status as a whole counts or does not.
    pub fn subshell(&self, counts: bool) -> Self {
        Self { status_counts: counts, exit_counts: counts, ..self.clone() }
    }

    /// In a subshell whose status is lost.
    pub fn lost(&self, mask: Mask) -> Self {
        Self { mask, ..self.subshell(false) }
    }
}
