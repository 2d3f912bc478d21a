//! The commands that the steps of every workflow run, whatever triggers it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::ci::Ci;
use crate::check::workflows::UNREADABLE;
use crate::formats::shell::{self, Command, Start, UNKNOWN, Unreadable};
use crate::formats::workflow::expression::embedded;
use crate::formats::workflow::{Job, Leg, Lookup, RunSettings, Step, Uses, Variables, Workflow};
use crate::formats::yaml::Node;
use crate::model::{Finding, text};
use crate::project::Project;
use crate::reach::{Obstacle, Reach, Reached, Via};

/// The inputs in which the actions that repeat a command take it.
const COMMAND_INPUTS: [&str; 2] = ["command", "run"];

/// A text that is built from copies of others could outgrow memory.
const LONGEST_TEXT: usize = 1 << 20;

const PLUMBING: &str = "[ [[ test echo printf cd export set cat cp mv rm ln ls mkdir chmod tar zip 7z curl wget git gh grep which \
    rustup strip shasum sha256sum certutil";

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
    pub fn of(ci: &Ci, project: &Project) -> Self {
        let top = project.top();
        let (mut scripts, mut reach) = (Self::default(), Reach::new(top));
        for file in &ci.workflows.files {
            let env = with(&shell::Variables::default(), &file.content.env, &Leg::default());
            for job in &file.content.jobs {
                let legs = job.legs().unwrap_or_else(|_| vec![Leg::open()]);
                for (written_in, step) in ci.steps(file, job) {
                    let context = Context { top, workflow: &file.content, env: &env, job, step };
                    scripts.add(&context, &legs, written_in, &mut reach);
                }
            }
        }
        for Script { file, line, reached, .. } in &scripts.all {
            scripts.unreadable.extend(unseen(reached, project, |finding| finding.file(file).line(*line)));
        }
        scripts
    }

    fn add(&mut self, context: &Context<'_>, legs: &[Leg], file: &Path, reach: &mut Reach) {
        let Some((script, retried_by)) = script(context.step) else { return };
        for commands in context.readings(script, legs, reach) {
            match commands {
                Ok(commands) => self.all.extend(commands.into_iter().map(|reached| Script {
                    file: file.to_owned(),
                    line: script.line_of(reached.command.line - 1),
                    reached,
                    retried_by: retried_by.map(str::to_owned),
                })),
                Err(fault) => self
                    .unreadable
                    .push(unparsed(&fault.message).file(file).line(script.line_of(fault.line - 1))),
            }
        }
    }
}

/// A finding for each part of what `outer` runs that cannot be read. `here` places one at `outer` itself.
pub fn unseen(outer: &Reached, project: &Project, here: impl Fn(Finding) -> Finding) -> Vec<Finding> {
    let findings = outer.all().filter_map(|reached| match (&reached.via, &reached.written_in) {
        (Via::Unreadable(Obstacle::File { file, line, cause }), _) => {
            Some(unparsed(cause).file(project.relative(&project.top().join(file))).line(*line))
        }
        (Via::Unreadable(Obstacle::Command(cause)), Some(file)) => {
            Some(unparsed(cause).file(project.relative(file)).line(reached.command.line))
        }
        (Via::Unreadable(Obstacle::Command(cause)), None) => Some(here(unparsed(cause))),
        _ => None,
    });
    findings.collect()
}

/// The finding for a script whose commands are not known.
pub fn unparsed(cause: &str) -> Finding {
    Finding::error(UNREADABLE, format!("cannot tell what this runs: {cause}"))
        .remedy("correct it, or write it more plainly")
}

fn script(step: &Step) -> Option<(&Node, Option<&str>)> {
    match step.uses.as_ref().map(Uses::of) {
        Some(Uses::Remote { name, .. } | Uses::Local(name)) if name.to_lowercase().contains("retry") => {
            Some((COMMAND_INPUTS.iter().find_map(|input| step.with.get(input))?, Some(name)))
        }
        _ if is_gate_action(step) => Some((step.with.get("stages").or(step.uses.as_ref())?, None)),
        _ => Some((step.run.as_ref()?, None)),
    }
}

fn is_gate_action(step: &Step) -> bool {
    let uses = step.uses.as_ref().map(Uses::of);
    matches!(uses, Some(Uses::Remote { name, .. }) if name.to_lowercase().ends_with("/gate"))
}

/// Whether `command` starts no test or script, whatever it is given.
pub fn is_plumbing(command: &Command) -> bool {
    PLUMBING.split_whitespace().any(|program| program == command.program())
}

struct Context<'a> {
    top: &'a Path,
    workflow: &'a Workflow,
    /// The workflow's.
    env: &'a shell::Variables,
    job: &'a Job,
    step: &'a Step,
}

impl Context<'_> {
    /// The commands of `script` for each leg that makes a difference. Parsing is most of the guards'
    /// time, and most long scripts only put the matrix's values in file names.
    fn readings(
        &self,
        script: &Node,
        legs: &[Leg],
        reach: &mut Reach,
    ) -> Vec<Result<Vec<Reached>, Unreadable>> {
        if legs.len() > 1 {
            let (source, start) = self.variant(script, &Leg::open());
            let general = self.commands(reach, &source, &start);
            if general.as_ref().is_ok_and(|all| !all.iter().flat_map(Reached::all).any(depends_on_unknowns)) {
                return vec![general];
            }
        }
        let mut variants: Vec<_> = legs.iter().map(|leg| self.variant(script, leg)).collect();
        variants.sort_by(|a, b| (&a.0, &a.1.dir).cmp(&(&b.0, &b.1.dir)));
        variants.dedup_by(|a, b| (&a.0, &a.1.dir, &a.1.env) == (&b.0, &b.1.dir, &b.1.env));
        variants.iter().map(|(source, start)| self.commands(reach, source, start)).collect()
    }

    /// What the step runs in one leg, and how that starts.
    fn variant(&self, script: &Node, leg: &Leg) -> (String, Start) {
        let env = with(&with(self.env, &self.job.env, leg), &self.step.env, leg);
        let fill = |node: Option<&Node>| node.map(|node| filled(node, leg, &env)).unwrap_or_default();
        let source = if is_gate_action(self.step) {
            format!("gate run {}", fill(self.step.with.get("stages")).replace([',', '\n'], " "))
        } else {
            fill(Some(script))
        };
        let dir = text::normal(&self.top.join(fill(self.setting(|settings| &settings.working_directory))));
        (source, Start { dir, env, errexit: true, ..Start::default() })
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

fn depends_on_unknowns(Reached { command, .. }: &Reached) -> bool {
    let dir = command.dir.to_string_lossy();
    let mut texts = command.words.iter().chain(command.env.values()).map(String::as_str).chain([&*dir]);
    !is_plumbing(command) && texts.any(|it| it.contains(UNKNOWN))
}

fn with(outer: &shell::Variables, more: &Variables, leg: &Leg) -> shell::Variables {
    let mut env = Arc::clone(outer);
    for (name, value) in &more.entries {
        Arc::make_mut(&mut env).insert(name.clone(), filled(value, leg, outer));
    }
    env
}

/// The text of `node` with the values of the matrix and of `env` put in. Any other expression is unknown.
fn filled(node: &Node, leg: &Leg, env: &shell::Variables) -> String {
    let (source, mut filled, mut done) = (node.text(), String::new(), 0);
    for (place, body) in embedded(source) {
        filled += &source[done..place.start];
        filled += match body.split('.').collect::<Vec<_>>()[..] {
            _ if filled.len() > LONGEST_TEXT => UNKNOWN,
            ["env", name] if let Some(value) = env.get(name) => value,
            ["matrix", ref path @ ..] if let Lookup::Known(value) = leg.get(path) => value.text(),
            _ => UNKNOWN,
        };
        done = place.end;
    }
    filled + &source[done..]
}
