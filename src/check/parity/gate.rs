//! What the gate runs, and whether that covers a command of CI's.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::iter::repeat_n;
use std::path::Path;
use std::ptr;

use super::ci::{Item, shown};
use super::classify::{checks_among, parts};
use super::feeding::{Channel, Fed, Feeder, fed};
use super::files::sharing_a_file;
use super::signature::Signature;
use crate::check::own_call;
use crate::config::checks::Name;
use crate::config::{Config, FILE_NAME, Stage};
use crate::formats::shell::{Arguments, Command, Mask, UNKNOWN, fits};
use crate::model::{Result, text};
use crate::project::Project;
use crate::reach::{Reach, Reached, Via};

/// How many commands are looked at for the nearest miss.
const MAX_NEAR: usize = 200;

pub struct Gate<'a> {
    config: &'a Config,
    root: &'a Path,
    locals: Vec<Local<'a>>,
    by_key: HashMap<Vec<String>, Vec<usize>>,
    by_program: HashMap<String, Vec<usize>>,
    /// The checks that stages name themselves.
    written: Vec<(&'a Stage, String)>,
    /// Those of them that CI runs some part of.
    run_in_ci: HashSet<usize>,
}

/// A command that a stage reaches.
struct Local<'a> {
    stage: &'a Stage,
    /// Which of the stage's scripts reaches it, and its [`Reached::shell`] there.
    shell: (usize, usize),
    command: Command,
    signature: Signature,
    /// The place in `written` of the command that reaches it.
    origin: Option<usize>,
    /// It only shares the output file of the command that runs it.
    shares_a_file: bool,
}

/// How CI runs a command and all that it reaches.
#[derive(Clone, Copy)]
struct Terms {
    is_tolerated: bool,
    has_wildcards: bool,
}

/// Why a command is not covered.
#[derive(Debug, Clone)]
pub enum Gap {
    /// With what comes closest, if anything does.
    Missing(Option<String>),
    WholeGate,
    Unreadable(String),
}

impl<'a> Gate<'a> {
    pub fn of(project: &'a Project) -> Result<Self> {
        let mut reach = Reach::new(project.top());
        let (locals, by_key, by_program, written, run_in_ci) = Default::default();
        let mut gate = Self {
            config: &project.config,
            root: &project.root,
            locals,
            by_key,
            by_program,
            written,
            run_in_ci,
        };
        for stage in &project.config.stages {
            let scripts = reach.stage_scripts(project, stage)?;
            let shells: Vec<_> =
                scripts.iter().enumerate().flat_map(|(shell, it)| repeat_n(shell, it.len())).collect();
            let script: Vec<_> = scripts.into_iter().flatten().collect();
            for ((outer, is_check), shell) in script.iter().zip(checks_among(&script)).zip(shells) {
                let origin = is_check.then_some(gate.written.len());
                gate.written.extend(is_check.then(|| (stage, shown(&outer.command.typed))));
                gate.add(stage, shell, outer, origin);
            }
        }
        Ok(gate)
    }

    fn add(&mut self, stage: &'a Stage, script: usize, outer: &Reached, origin: Option<usize>) {
        let first = self.locals.len();
        let sharing: HashSet<_> = outer.all().flat_map(sharing_a_file).map(ptr::from_ref).collect();
        for reached in outer.all() {
            let (command, signature) = (reached.command.clone(), Signature::of(&reached.command));
            let alike = self.by_key.entry(signature.key()).or_default();
            // Scripts may reach one command by many ways, and each copy would be compared with each of CI's.
            if alike.iter().rev().take_while(|at| **at >= first).any(|at| self.locals[*at].command == command)
            {
                continue;
            }
            alike.push(self.locals.len());
            self.by_program.entry(signature.program.clone()).or_default().push(self.locals.len());
            let shares_a_file = sharing.contains(&ptr::from_ref(reached));
            let shell = (script, reached.shell);
            self.locals.push(Local { stage, shell, command, signature, origin, shares_a_file });
        }
    }

    /// The stage that covers `check`, or the first of several that do so together.
    pub fn cover(&mut self, check: &Reached, is_tolerated: bool) -> Result<&'a Stage, Gap> {
        // What the project's own scripts work out, they work out here too, so only CI's unknowns are wildcards.
        let Command { words, dir, .. } = &check.command;
        let has_wildcards =
            dir.to_string_lossy().contains(UNKNOWN) || words.iter().any(|word| word.contains(UNKNOWN));
        self.cover_parts(check, Terms { is_tolerated, has_wildcards })
    }

    /// If the check at `index` is a call such as `make a b` that the gate runs in part: the other parts, as typed.
    pub fn lacking_parts(&mut self, items: &[Item], index: usize) -> Vec<String> {
        let item = &items[index];
        let is_several = |it: &&Reached| it.via == Via::Launcher && it.inner.len() > 1;
        let Some(check) = item.reached.as_deref().filter(is_several) else { return Vec::new() };
        let unfed: HashSet<_> = self.unfed(items, index).map(|(check, _)| ptr::from_ref(check)).collect();
        let (run, lacking): (Vec<_>, Vec<_>) = parts(check).into_iter().partition(|part| {
            self.cover(part, item.step.is_tolerated).is_ok()
                && !part.all().any(|it| unfed.contains(&ptr::from_ref(it)))
        });
        let [run, lacking] = [run, lacking]
            .map(|parts| BTreeSet::from_iter(parts.iter().map(|part| shown(&part.command.typed))));
        // Parts that differ only in their package cannot be named apart.
        if run.is_empty() || !run.is_disjoint(&lacking) { Vec::new() } else { Vec::from_iter(lacking) }
    }

    /// The checks in the item at `index` that the gate nowhere feeds as CI does.
    pub fn unfed<'c>(&self, items: &'c [Item], index: usize) -> impl Iterator<Item = (&'c Reached, Gap)> {
        let item = &items[index];
        let places = move |check: &'c Command| {
            let signature = Signature::of(check);
            let places = self.by_program.get(&signature.program).into_iter().flatten().copied();
            places.filter(move |at| {
                let local = &self.locals[*at];
                signature.admits(&local.signature) && local.stands_for(check, item.step.is_tolerated)
            })
        };
        let is_run_whole =
            LazyCell::new(move || item.command().is_some_and(|it| places(it).next().is_some()));
        fed(items, index).into_iter().filter_map(move |Fed { check, mut feeders }| {
            feeders.retain(|it| !(it.index == index && *is_run_whole));
            let mut lacking = feeders.first()?;
            for at in places(&check.command) {
                let stage = self.locals[at].stage;
                let ended = self.config.before(stage).chain([stage]).map(|stage| stage.index).collect();
                lacking = feeders.iter().find(|feeder| !self.is_fed(at, &ended, feeder))?;
            }
            let feeder = shown(&lacking.reached.command.typed);
            let why = format!("it judges the output of `{feeder}`, which the gate does not give it");
            Some((check, Gap::Missing(Some(why))))
        })
    }

    /// Whether the work of `feeder` has reached the local command at `at` when that runs after the stages `ended`.
    fn is_fed(&self, at: usize, ended: &HashSet<usize>, feeder: &Feeder<'_>) -> bool {
        let Local { stage, shell, .. } = self.locals[at];
        let (command, signature) = (&feeder.reached.command, Signature::of(&feeder.reached.command));
        let is_it = |it: &Local<'_>| {
            signature.admits(&it.signature)
                && feeder.has_channel_of(&it.command)
                && (!matches!(feeder.channel, Channel::Variable)
                    || (it.stage.index, it.shell) == (stage.index, shell))
                && (!it.command.conditional
                    || command.conditional && it.command.condition == command.condition)
        };
        let mut earlier = self.locals[..at].iter().rev().filter(|it| ended.contains(&it.stage.index));
        earlier
            .find(|it| is_it(it) || !it.shares_a_file && feeder.is_undone_by(&it.command))
            .is_some_and(is_it)
    }

    fn cover_parts(&mut self, check: &Reached, terms: Terms) -> Result<&'a Stage, Gap> {
        if let Some(arguments) = own_call::arguments(&check.command)
            && self.is_read_by(&check.command.dir, &arguments)
            && let Some(answer) = self.cover_own(&arguments.operands)
        {
            return answer;
        }
        let parts = parts(check);
        // Each part is tried, so that all that CI runs is noted.
        let answers: Vec<_> = parts.iter().map(|part| self.cover_parts(part, terms)).collect();
        let Some((part, answer)) = parts.iter().zip(&answers).min_by_key(|(_, answer)| answer.is_ok()) else {
            return self.cover_itself(check, terms);
        };
        match answer {
            Err(Gap::Missing(None)) if answers.iter().any(Result::is_ok) => Err(Gap::Missing(Some(format!(
                "the gate runs part of it, but not `{}`",
                shown(&part.command.typed)
            )))),
            _ => answer.clone(),
        }
    }

    fn cover_itself(&mut self, check: &Reached, terms: Terms) -> Result<&'a Stage, Gap> {
        let (command, signature) = (&check.command, Signature::of(&check.command));
        let candidates =
            match (signature.program.contains(UNKNOWN), terms.has_wildcards && signature.is_open()) {
                (true, true) => (0..self.locals.len()).collect(),
                (_, true) => self.by_program.get(&signature.program).cloned().unwrap_or_default(),
                _ => self.by_key.get(&signature.key()).cloned().unwrap_or_default(),
            };
        let same: Vec<_> = candidates
            .iter()
            .map(|at| &self.locals[*at])
            .filter(|it| signature.admits(&it.signature))
            .collect();
        self.run_in_ci.extend(same.iter().filter_map(|local| local.origin));
        match (
            same.iter().find(|local| local.stands_for(command, terms.is_tolerated)),
            same.first(),
            &check.via,
        ) {
            (Some(local), ..) => Ok(local.stage),
            (_, Some(local), _) => {
                let weakness = local.weakness(command).unwrap_or_default();
                Err(Gap::Missing(Some(format!("the stage `{}` runs it, but {weakness}", local.stage.name))))
            }
            (.., Via::Unreadable(cause)) => Err(Gap::Unreadable(cause.to_string())),
            _ => Err(Gap::Missing(self.near_miss(&signature))),
        }
    }

    /// Whether this call of gate reads our `gate.toml`, and not another.
    fn is_read_by(&self, dir: &Path, arguments: &Arguments<'_>) -> bool {
        let dir = text::normal(&dir.join(arguments.value("-C").unwrap_or(".")));
        let nearest = || dir.ancestors().find(|it| *it == self.root || it.join(FILE_NAME).exists());
        let file = match arguments.value("--config") {
            Some(named) => Some(text::normal(&dir.join(named))),
            None => nearest().map(|it| it.join(FILE_NAME)),
        };
        file == Path::new(&self.config.source.name).file_name().map(|name| self.root.join(name))
    }

    /// For a workflow that calls gate itself.
    fn cover_own(&mut self, operands: &[&str]) -> Option<Result<&'a Stage, Gap>> {
        let stages = &self.config.stages;
        let names = match operands[..] {
            ["run"] => {
                self.run_in_ci.extend(0..self.written.len());
                return Some(
                    stages.first().filter(|_| self.config.parity.whole_gate_in_ci).ok_or(Gap::WholeGate),
                );
            }
            ["run", ref names @ ..] => names,
            ["parity"] => {
                return stages.iter().find(|it| it.uses == Some(Name::Parity) && it.is_enforced()).map(Ok);
            }
            _ => return None,
        };
        let is_named = |stage: &Stage| names.iter().any(|name| fits(name, UNKNOWN, &stage.name));
        let needed: HashSet<_> = stages
            .iter()
            .filter(|it| is_named(it))
            .flat_map(|it| it.needs.iter().flat_map(|needs| needs.iter()))
            .collect();
        let run = self
            .written
            .iter()
            .enumerate()
            .filter(|(_, (stage, _))| is_named(stage) || needed.contains(&stage.name));
        self.run_in_ci.extend(run.map(|(index, _)| index));
        let answers = names.iter().map(|name| {
            match stages.iter().filter(|it| fits(name, UNKNOWN, &it.name)).min_by_key(|it| it.manual) {
                Some(stage) if stage.manual => {
                    Err(format!("the stage `{}` is manual, so the gate does not run it", stage.name))
                }
                Some(stage) => Ok(stage),
                None => Err(format!("there is no stage `{}`", shown(name))),
            }
        });
        answers.min_by_key(Result::is_ok).map(|answer| answer.map_err(|why| Gap::Missing(Some(why))))
    }

    fn near_miss(&self, wanted: &Signature) -> Option<String> {
        let apart = |a: &Signature, b: &Signature| -> Vec<String> {
            a.words
                .iter()
                .filter(|word| !b.words.contains(word) && *word != UNKNOWN)
                .map(|word| shown(word))
                .collect()
        };
        let has_subcommands = wanted.words.first().is_some_and(|word| word.chars().all(char::is_alphabetic));
        let is_related =
            |local: &&Local<'_>| !has_subcommands || local.signature.words.first() == wanted.words.first();
        let related = self
            .by_program
            .get(&wanted.program)?
            .iter()
            .take(MAX_NEAR)
            .map(|at| &self.locals[*at])
            .filter(is_related);
        let near = related.min_by_key(|it| {
            apart(wanted, &it.signature).len()
                + apart(&it.signature, wanted).len()
                + usize::from(!wanted.admits_dir(&it.signature))
        })?;
        let unset =
            wanted.settings.iter().filter(|(name, value)| near.signature.settings.get(*name) != Some(value));
        let lacking: Vec<_> = unset
            .map(|(name, value)| shown(&format!("{name}={value}")))
            .chain(apart(wanted, &near.signature))
            .collect();
        let narrowed = near.signature.narrowing().filter(|name| !wanted.settings.contains_key(*name));
        let extra: Vec<_> = narrowed.cloned().chain(apart(&near.signature, wanted)).collect();
        let differences = [
            (!lacking.is_empty()).then(|| format!("without `{}`", lacking.join(" "))),
            (!extra.is_empty()).then(|| format!("with `{}`", extra.join(" "))),
            (!wanted.admits_dir(&near.signature)).then(|| {
                format!("in {}", shown(&text::dir_name(&text::relative(self.root, &near.command.dir))))
            }),
        ];
        let differences: Vec<_> = differences.into_iter().flatten().collect();
        let how = if differences.is_empty() {
            "in another order or on other input".to_owned()
        } else {
            differences.join(" and ")
        };
        Some(format!("the stage `{}` runs `{}`, {how}", near.stage.name, shown(&near.command.typed)))
    }

    /// For each stage of the gate that is not `local`, its checks that no workflow runs.
    pub fn not_in_ci(&self) -> Vec<(&'a Stage, Vec<&str>)> {
        let run = self.run_in_ci.iter().map(|index| &self.written[*index]);
        let run: HashSet<_> = run.map(|(stage, text)| (stage.index, text)).collect();
        let stages = self.written.chunk_by(|a, b| a.0.index == b.0.index).map(|checks| {
            let texts = checks.iter().filter(|(stage, text)| !run.contains(&(stage.index, text)));
            (checks[0].0, Vec::from_iter(texts.map(|(_, text)| text.as_str()).collect::<BTreeSet<_>>()))
        });
        stages.filter(|(stage, texts)| !texts.is_empty() && !stage.local && stage.runs_by_default()).collect()
    }
}

impl Local<'_> {
    fn stands_for(&self, ci: &Command, is_tolerated: bool) -> bool {
        is_tolerated || matches!(ci.mask, Some(Mask::Ignored | Mask::Pipe)) || self.weakness(ci).is_none()
    }

    /// Why the gate could pass although this command, which is `ci`'s, would fail CI.
    fn weakness(&self, ci: &Command) -> Option<String> {
        let Stage { optional, manual, skip, .. } = self.stage;
        let states = [(*optional, "optional"), (*manual, "manual"), (skip.is_some(), "skipped")];
        if let Some((_, state)) = states.iter().find(|(is, _)| *is) {
            return Some(format!("is {state}"));
        }
        match (self.command.mask, ci.mask) {
            (Some(mask), theirs) if theirs != Some(mask) => {
                Some(format!("its failure does not count, because {}", mask.cause()))
            }
            (None, Some(Mask::Negated)) => Some("CI expects it to fail".to_owned()),
            _ if !self.command.conditional => None,
            _ if !ci.conditional => Some("only under a condition".to_owned()),
            _ => (self.command.condition != ci.condition).then(|| "under another condition".to_owned()),
        }
    }
}
