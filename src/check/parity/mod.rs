//! `uses = "parity"`: whether the gate runs every check that CI runs.

pub mod api;
pub mod ci;
pub mod classify;
mod exemptions;
pub mod feeding;
mod files;
mod findings;
mod gate;
pub mod known;
pub mod signature;
pub mod snippet;
pub mod ties;

use std::collections::HashMap;
use std::rc::Rc;

use ci::{Ci, Item, Kind, Leg};
use exemptions::Exemptions;
use gate::{Gap, Gate};
use serde::Serialize;

use crate::check::{Check, Task};
use crate::config::Stage;
use crate::model::{Finding, Outcome, Result, text};
use crate::project::Project;
use crate::reach::Reach;
use crate::sys;

pub struct Parity;

impl Check for Parity {
    fn run(&self, task: &Task<'_>) -> Result<Outcome> {
        let comparison = Comparison::of(task.project)?;
        Ok(Outcome { summary: Some(comparison.summary()), ..Outcome::of(comparison.findings) })
    }
}

/// CI against the gate. This is what `gate parity --json` prints.
#[derive(Debug, Serialize)]
pub struct Comparison {
    pub in_step: bool,
    pub commands: Vec<Row>,
    pub findings: Vec<Finding>,
}

/// One command of a job, however many legs of the matrix run it.
#[derive(Debug, Serialize)]
pub struct Row {
    pub workflow: String,
    pub job: String,
    /// The workflow or the action that `line` is in.
    pub file: String,
    pub line: usize,
    pub command: String,
    pub dir: String,
    pub status: Status,
    pub stage: Option<String>,
    /// Why it is exempt or unreadable, or what comes closest to it.
    pub reason: Option<String>,
    /// Its leg and item in [`Ci`].
    #[serde(skip)]
    pub source: (usize, usize),
    #[serde(skip)]
    pub is_whole_gate: bool,
    /// See [`Gate::lacking_parts`].
    #[serde(skip)]
    pub lacking_parts: Vec<String>,
}

/// Where legs differ about a command, the last of these counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Setup,
    Exempt,
    Covered,
    Missing,
    Unreadable,
}

impl Comparison {
    pub fn of(project: &Project) -> Result<Self> {
        let (top, root) = (project.top(), &project.root);
        let (gate, ci) = sys::both(|| Gate::of(project), || Ci::read(top, root, &mut Reach::new(top)));
        Ok(Self::judged(&ci, gate?, project))
    }

    pub fn between(ci: &Ci, project: &Project) -> Result<Self> {
        Ok(Self::judged(ci, Gate::of(project)?, project))
    }

    fn judged(ci: &Ci, mut gate: Gate<'_>, project: &Project) -> Self {
        let mut exemptions = Exemptions::of(&project.config);
        let mut commands: Vec<Row> = findings::unreadable_files(ci).collect();
        let (mut seen, mut answers) = (HashMap::new(), HashMap::new());
        for (leg_index, leg) in ci.legs.iter().enumerate() {
            for (index, item) in leg.items.iter().enumerate() {
                let mut row = Row::of(leg, item, (leg_index, index), project);
                let answer = item.reached.as_ref().filter(|_| item.kind == Kind::Check).map(|check| {
                    let is_tolerated = item.step.is_tolerated;
                    let answer = answers.entry((Rc::as_ptr(check), is_tolerated));
                    let stage = answer.or_insert_with(|| gate.cover(check, is_tolerated)).clone()?;
                    gate.unfed(&leg.items, index).next().map_or(Ok(stage), |(_, gap)| Err(gap))
                });
                if matches!(answer, Some(Err(_))) {
                    row.lacking_parts = gate.lacking_parts(&leg.items, index);
                }
                row.judge(leg, item, answer, &mut exemptions);
                let key = (&leg.workflow, &leg.job, &item.step.file, item.line, &item.text, row.dir.clone());
                let place = *seen.entry(key).or_insert(commands.len());
                match commands.get_mut(place) {
                    Some(earlier) if earlier.status < row.status => *earlier = row,
                    Some(_) => {}
                    None => commands.push(row),
                }
            }
        }
        let findings = findings::all(ci, project, &commands, &gate, &exemptions);
        Self { in_step: !findings.iter().any(Finding::is_error), commands, findings }
    }

    pub fn count(&self, status: Status) -> usize {
        self.commands.iter().filter(|row| row.status == status).count()
    }

    /// Such as "12 checks covered, 3 exempt".
    pub fn summary(&self) -> String {
        let others =
            [(Status::Exempt, "exempt"), (Status::Missing, "missing"), (Status::Unreadable, "unreadable")];
        let others = others
            .map(|(status, word)| (self.count(status), word))
            .into_iter()
            .filter(|(count, _)| *count > 0);
        let covered = format!("{} covered", text::count(self.count(Status::Covered), "check"));
        others.fold(covered, |summary, (count, word)| format!("{summary}, {count} {word}"))
    }
}

impl Row {
    fn of(leg: &Leg, item: &Item, source: (usize, usize), project: &Project) -> Self {
        Self {
            workflow: leg.workflow.clone(),
            job: leg.job.clone(),
            file: item.step.file.to_string_lossy().into_owned(),
            line: item.line,
            command: item.text.clone(),
            dir: item.dir(&project.root),
            status: Status::Setup,
            stage: None,
            reason: None,
            source,
            is_whole_gate: false,
            lacking_parts: Vec::new(),
        }
    }

    /// The commands to name in an exemption, so that it excuses nothing that the gate runs.
    pub fn to_exempt(&self) -> &[String] {
        if self.lacking_parts.is_empty() { std::slice::from_ref(&self.command) } else { &self.lacking_parts }
    }

    /// `answer` is the gate's, for a check that has a command.
    fn judge(
        &mut self,
        leg: &Leg,
        item: &Item,
        answer: Option<Result<&Stage, Gap>>,
        exemptions: &mut Exemptions<'_>,
    ) {
        let exempted = exemptions.reason_for(self, item);
        let answer = match (&item.kind, answer) {
            (Kind::Setup, _) => return,
            (Kind::Unreadable(cause), _) => Err(Gap::Unreadable(cause.clone())),
            (_, Some(answer)) => answer,
            _ => Err(Gap::Missing(Some("gate cannot see what this action runs".to_owned()))),
        };
        let out_of_reach = match leg.foreign_os {
            _ if item.kind == Kind::Hosted => Some("it runs only on GitHub".to_owned()),
            Some(os) => Some(format!("it runs only on another OS, {os}")),
            None => item.needs_secret.then(|| "it needs a secret".to_owned()),
        };
        self.is_whole_gate = matches!(answer, Err(Gap::WholeGate));
        self.stage = answer.as_ref().ok().map(|stage| stage.name.clone());
        (self.status, self.reason) = match (answer, exempted, out_of_reach) {
            // A Linux run of a Windows job's command says nothing about Windows.
            (Ok(_), _, reason) if leg.foreign_os.is_some() => (Status::Exempt, reason),
            (Ok(_), ..) => (Status::Covered, None),
            (_, Some(reason), _) => (Status::Exempt, Some(reason.to_owned())),
            (Err(Gap::Unreadable(cause)), ..) => (Status::Unreadable, Some(cause)),
            (Err(Gap::WholeGate), ..) => (Status::Missing, None),
            (_, _, Some(reason)) => (Status::Exempt, Some(reason)),
            (Err(Gap::Missing(near)), ..) => (Status::Missing, near),
        };
        self.stage.take_if(|_| self.status != Status::Covered);
    }
}
