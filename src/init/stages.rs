//! The commands chosen for the gate, and the stages that they make.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Place, hazards, stock};
use crate::check::parity::classify::{checks_among, inner_checks};
use crate::check::parity::known;
use crate::check::parity::signature::Signature;
use crate::check::parity::snippet::{Snippet, stage_name};
use crate::formats::shell::{Command, Start};
use crate::model::text;
use crate::reach::{Reach, Reached, Via};

const RESERVED: [&str; 5] = ["install-fresh", "dco", "guards", "parity", "changes"];
const BUILDER: usize = 2;
const SLOWEST: usize = 3;

/// Where commands run. The paths are relative to the root.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Dirs {
    One(String),
    Each(Vec<String>),
}

/// One entry of a stage's `run`.
pub struct Entry {
    /// The name of the stage that it would like to be in.
    pub name: String,
    pub run: String,
    pub dirs: Dirs,
    pub env: BTreeMap<String, String>,
    /// What it comes to, in all of its directories.
    pub reached: Vec<Reached>,
}

pub struct Stage {
    pub entries: Vec<Entry>,
    pub is_local: bool,
    /// It is manual, and this describes it.
    pub manual: Option<String>,
}

impl Entry {
    /// Follows the entry in each of `dirs`, which are absolute. The error is why it must not be in a gate.
    pub fn followed(mut self, dirs: &[PathBuf], place: &Place, reach: &mut Reach) -> Result<Self, String> {
        let mut env = self.env.clone();
        env.insert("GATE_ROOT".to_owned(), place.root.to_string_lossy().into_owned());
        let start = Start { env: Arc::new(env), errexit: true, pipefail: true, ..Start::default() };
        for dir in dirs {
            let reached = reach.script(&self.run, &Start { dir: dir.clone(), ..start.clone() });
            self.reached.extend(reached.map_err(|fault| fault.message)?);
        }
        let hazard = self.reached.iter().flat_map(Reached::all).find_map(hazards::of);
        hazard.map_or(Ok(self), Err)
    }

    /// The checks that it comes down to.
    pub fn checks(&self) -> Vec<&Command> {
        let outer = self.reached.iter().zip(checks_among(&self.reached));
        let (mut pending, mut ends): (Vec<_>, Vec<_>) =
            (outer.filter_map(|(it, is)| is.then_some(it)).collect(), Vec::new());
        while let Some(check) = pending.pop() {
            let before = pending.len();
            pending.extend(inner_checks(check).filter(|_| check.via != Via::Partly));
            ends.extend((pending.len() == before).then_some(&check.command));
        }
        ends
    }

    /// How slow its slowest kind of check is.
    pub fn rank(&self) -> usize {
        self.checks().into_iter().map(|check| known::rank(check).unwrap_or(SLOWEST)).max().unwrap_or_default()
    }

    /// Every check that a gate with this entry would cover.
    fn covers(&self) -> HashSet<Vec<String>> {
        let all = self.reached.iter().flat_map(Reached::all).map(|it| &it.command);
        let enforced: Vec<_> = all.filter(|it| it.is_enforced()).collect();
        let without_settings =
            enforced.iter().copied().map(Signature::of).filter(|it| it.narrowing().next().is_none());
        enforced
            .iter()
            .copied()
            .chain(self.checks())
            .map(identity)
            .chain(without_settings.map(|it| it.key()))
            .collect()
    }
}

fn identity(check: &Command) -> Vec<String> {
    let signature = Signature::of(check);
    let mask = check.mask.map(|mask| mask.cause().to_owned());
    let settings = signature.settings.iter().map(|(name, value)| format!("{name}={value}"));
    let input = Some(signature.input.clone()).filter(|input| !input.is_empty());
    signature.key().into_iter().chain(settings).chain(input).chain(mask).collect()
}

/// `entries` without those whose checks the others run too.
pub fn without_repeats(entries: Vec<Entry>) -> Vec<Entry> {
    let mut runners: HashMap<Vec<String>, BTreeSet<usize>> = HashMap::new();
    for (index, entry) in entries.iter().enumerate() {
        entry.covers().into_iter().for_each(|check| _ = runners.entry(check).or_default().insert(index));
    }
    let mut places: Vec<_> = (0..entries.len()).map(Some).collect();
    for (index, entry) in entries.iter().enumerate().rev() {
        let stand_in = |check: &Command| {
            let enforced = Command { mask: None, ..check.clone() };
            let others = [check, &enforced].map(|form| runners.get(&identity(form)));
            others
                .into_iter()
                .flatten()
                .flatten()
                .copied()
                .find(|other| *other != index && places[*other].is_some())
        };
        if let Some(stand_ins) = entry.checks().into_iter().map(stand_in).collect::<Option<Vec<_>>>() {
            // What follows may need this one's work, so whatever does it instead moves up.
            let place = places[index].take();
            stand_ins.into_iter().for_each(|other| places[other] = places[other].min(place));
        }
    }
    let mut kept: Vec<_> = places.into_iter().zip(entries).filter(|(place, _)| place.is_some()).collect();
    kept.sort_by_key(|(place, _)| *place);
    kept.into_iter().map(|(_, entry)| entry).collect()
}

/// Neighbours that agree in name, directories and variables share a stage.
pub fn grouped(entries: Vec<Entry>, is_local: bool) -> Vec<Stage> {
    let mut stages: Vec<Stage> = Vec::new();
    for entry in entries {
        let agrees =
            |first: &Entry| (&first.name, &first.dirs, &first.env) == (&entry.name, &entry.dirs, &entry.env);
        match stages.last_mut().filter(|stage| agrees(&stage.entries[0])) {
            Some(stage) => stage.entries.push(entry),
            None => stages.push(Stage { entries: vec![entry], is_local, manual: None }),
        }
    }
    stages
}

pub fn render(stages: &[Stage]) -> String {
    let mut names: HashSet<_> = RESERVED.map(str::to_owned).into();
    let render = |stage: &Stage| {
        let name = stage_name(&stage.entries[0].name, |name| names.contains(name));
        names.insert(name.clone());
        format!("\n{}", stage.snippet(&name).0)
    };
    stages.iter().map(render).collect()
}

impl Stage {
    pub fn reached(&self) -> impl Iterator<Item = &Reached> {
        self.entries.iter().flat_map(|entry| &entry.reached)
    }

    pub fn always_runs(&self) -> bool {
        self.manual.is_none() && self.tools().is_none()
    }

    fn snippet(&self, name: &str) -> Snippet {
        let Entry { dirs, env, .. } = &self.entries[0];
        let mut table = Snippet::stage(name).key("description", self.manual.as_slice());
        table = match dirs {
            Dirs::One(dir) if dir == "." => table,
            Dirs::One(dir) => table.key("dir", &[dir]),
            Dirs::Each(globs) => table.key("each", globs),
        };
        table = table.env(env).key("run", &self.entries.iter().map(|entry| &entry.run).collect::<Vec<_>>());
        if let Some(tools) = self.tools() {
            table = table.raw("cache", "true").key("tools", &Vec::from_iter(tools)).raw("outputs", "[]");
        }
        let switches = [("local", self.is_local), ("manual", self.manual.is_some())];
        switches.into_iter().filter(|(_, is_on)| *is_on).fold(table, |table, (key, _)| table.raw(key, "true"))
    }

    /// The commands that print its toolchain's version, if a pass can be reused: each of its checks
    /// is known to read only the content and to build nothing, with tools that a lockfile pins.
    fn tools(&self) -> Option<BTreeSet<&'static str>> {
        let is_pure = |check: &Command| {
            known::rank(check).is_some_and(|rank| rank != BUILDER)
                && !["coverage", "tox", "nox"].contains(&check.program())
        };
        // `rustc -V` speaks only for the default toolchain.
        let names_a_toolchain = self.reached().flat_map(Reached::all).any(|Reached { command, .. }| {
            command.env.contains_key("RUSTUP_TOOLCHAIN")
                || command.arguments().first().is_some_and(|it| it.starts_with('+'))
        });
        let is_safe = self.manual.is_none()
            && !names_a_toolchain
            && self.entries.iter().all(|entry| entry.checks().into_iter().all(is_pure));
        let tools =
            self.reached().map(|outer| outer.all().find_map(|it| stock::tool_for(it.command.program())));
        tools.collect::<Option<_>>().filter(|_| is_safe)
    }
}

impl Dirs {
    /// For absolute directories that each hold `manifest`. A glob stands for all such in one parent.
    pub fn of(dirs: &[PathBuf], manifest: &str, root: &Path) -> Self {
        let name = |path: &Path| text::dir_name(&text::relative(root, path));
        if let [only] = dirs {
            return Self::One(name(only));
        }
        let is_whole = |parent: &Path| {
            let mut siblings = parent.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
            siblings.all(|sibling| dirs.contains(&sibling) || !sibling.join(manifest).exists())
        };
        let parents: BTreeSet<_> =
            dirs.iter().filter(|dir| *dir != root).filter_map(|dir| dir.parent()).collect();
        let whole: Vec<_> = parents.into_iter().filter(|parent| is_whole(parent)).collect();
        let rest = dirs.iter().filter(|dir| !dir.parent().is_some_and(|parent| whole.contains(&parent)));
        let globs = whole.iter().map(|parent| name(&parent.join("*").join(manifest)));
        Self::Each(globs.chain(rest.map(|dir| globset::escape(&name(dir)))).collect())
    }
}
