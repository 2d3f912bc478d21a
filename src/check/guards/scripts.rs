//! The commands that the steps of every workflow run, whatever triggers it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::ci::Ci;
use crate::check::workflows::unreadable;
use crate::formats::shell::{Start, UNKNOWN, Unreadable};
use crate::formats::workflow::expression::{embedded, references};
use crate::formats::workflow::{Job, Leg, Lookup, RunSettings, Step, Uses, Workflow};
use crate::formats::yaml::Node;
use crate::model::{Finding, text};
use crate::reach::{Reach, Reached};

/// The inputs in which the actions that repeat a command take it.
const COMMAND_INPUTS: [&str; 2] = ["command", "run"];

#[derive(Default)]
pub struct Scripts {
    pub all: Vec<Script>,
    pub unreadable: Vec<Finding>,
}

/// One command of a step.
pub struct Script {
    pub file: PathBuf,
    pub line: usize,
    pub reached: Reached,
    /// The action that runs it again when it fails.
    pub retried_by: Option<String>,
}

impl Scripts {
    pub fn of(ci: &Ci, top: &Path) -> Self {
        let (mut scripts, mut reach, mut seen) = (Self::default(), Reach::new(top), BTreeSet::new());
        for (file, job) in ci.jobs() {
            // With its legs unknown, every value of the matrix is unknown.
            let legs = job.legs().unwrap_or_else(|_| vec![Leg { is_open: true, ..Leg::default() }]);
            for (written_in, step) in ci.steps(file, job) {
                let Some((script, retried_by)) = script(step) else { continue };
                let context = Context { workflow: &file.content, job, step };
                for leg in &legs {
                    let (source, start) = (filled(script, leg), context.start(top, leg));
                    if !seen.insert((written_in, script.line, source.clone(), start.dir.clone())) {
                        continue;
                    }
                    match context.commands(&mut reach, &source, &start) {
                        Ok(commands) => scripts.all.extend(commands.into_iter().map(|reached| Script {
                            file: written_in.to_owned(),
                            line: script.line_of(reached.command.line - 1),
                            reached,
                            retried_by: retried_by.map(str::to_owned),
                        })),
                        Err(fault) => {
                            let line = script.line_of(fault.line - 1);
                            scripts.unreadable.push(unreadable(written_in, Some(line), fault.message));
                        }
                    }
                }
            }
        }
        scripts
    }
}

fn script(step: &Step) -> Option<(&Node, Option<&str>)> {
    match step.uses.as_ref().map(Uses::of) {
        Some(Uses::Remote { name, .. } | Uses::Local(name)) if name.to_lowercase().contains("retry") => {
            Some((COMMAND_INPUTS.iter().find_map(|input| step.with.get(input))?, Some(name)))
        }
        _ => Some((step.run.as_ref()?, None)),
    }
}

struct Context<'a> {
    workflow: &'a Workflow,
    job: &'a Job,
    step: &'a Step,
}

impl Context<'_> {
    fn start(&self, top: &Path, leg: &Leg) -> Start {
        let dir = self.setting(|settings| &settings.working_directory).map(|dir| filled(dir, leg));
        let variables =
            [&self.workflow.env, &self.job.env, &self.step.env].into_iter().flat_map(|env| &env.entries);
        let env = variables.map(|(name, value)| (name.clone(), filled(value, leg))).collect();
        let dir = text::normal(&top.join(dir.unwrap_or_default()));
        Start { dir, env: Arc::new(env), errexit: true, ..Start::default() }
    }

    /// A script in another language is read for the lines that are plain commands.
    fn commands(&self, reach: &mut Reach, source: &str, start: &Start) -> Result<Vec<Reached>, Unreadable> {
        reach.script(source, start).or_else(|fault| {
            if self.is_posix() {
                return Err(fault);
            }
            let placed = source.lines().enumerate().flat_map(|(at, line)| {
                let mut commands = reach.script(line, start).unwrap_or_default();
                commands.iter_mut().for_each(|reached| reached.command.line = at + 1);
                commands
            });
            Ok(placed.collect())
        })
    }

    fn is_posix(&self) -> bool {
        let mut runners = self.job.runs_on.iter().chain(&self.job.matrix).flat_map(Node::descendants);
        match self.setting(|settings| &settings.shell) {
            Some(shell) => matches!(shell.text().split(' ').next(), Some("bash" | "sh")),
            None => !runners.any(|label| label.text().to_lowercase().contains("windows")),
        }
    }

    fn setting(&self, of: fn(&RunSettings) -> &Option<Node>) -> Option<&Node> {
        [&self.step.settings, &self.job.defaults, &self.workflow.defaults]
            .into_iter()
            .find_map(|it| of(it).as_ref())
    }
}

/// The text of `node` with the matrix's values put in. Any other expression is unknown.
fn filled(node: &Node, leg: &Leg) -> String {
    let (source, mut filled, mut done) = (node.text(), String::new(), 0);
    for (place, body) in embedded(source) {
        let value = match &references(body)[..] {
            [read] if read[0] == "matrix" && read.join(".") == body => leg.get(&read[1..]),
            _ => Lookup::Unknown,
        };
        filled += &source[done..place.start];
        filled += if let Lookup::Known(value) = value { value.text() } else { UNKNOWN };
        done = place.end;
    }
    filled + &source[done..]
}
