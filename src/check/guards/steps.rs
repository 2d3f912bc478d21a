//! What one step of a workflow runs, in any leg of its matrix and whatever its `if` says.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::no_test_retries::RETRY_VARIABLES;
use crate::check::workflows::File;
use crate::formats::shell::{self, Command, Start, UNKNOWN, Unreadable};
use crate::formats::workflow::evaluate::{Contexts, Value};
use crate::formats::workflow::{Action, Job, Leg, RunSettings, Step, Uses, Variables, Workflow, is_posix};
use crate::formats::yaml::Node;
use crate::model::text;
use crate::reach::{Reach, Reached, Via};

/// The inputs in which the actions that repeat a command take it.
const COMMAND_INPUTS: [&str; 2] = ["command", "run"];

#[rustfmt::skip]
const PLUMBING: &[&str] = &[
    "[", "[[", "test", "echo", "printf", "cd", "export", "set", "cat", "cp", "mv", "rm", "ln", "ls", "mkdir", "chmod",
    "tar", "zip", "7z", "curl", "wget", "git", "gh", "grep", "which", "rustup", "strip", "shasum", "sha256sum", "certutil",
];

/// A step, and all that leads to it.
#[derive(Clone, Copy)]
pub struct Placed<'a> {
    pub top: &'a Path,
    pub workflow: &'a Workflow,
    pub job: &'a Job,
    /// The steps that call local actions on the way here, outermost first, each with its action.
    pub callers: &'a [(&'a Step, &'a File<Action>)],
    pub step: &'a Step,
}

impl<'a> Placed<'a> {
    /// Where the step's commands are written, and the action that runs them again when they fail.
    pub fn script(&self) -> Option<(&'a Node, Option<&'a str>)> {
        let step = self.step;
        match step.uses.as_ref().map(Uses::of) {
            Some(Uses::Remote { name, .. } | Uses::Local(name)) if name.to_lowercase().contains("retry") => {
                Some((COMMAND_INPUTS.iter().find_map(|input| step.with.get(input))?, Some(name)))
            }
            _ if self.is_gate_action() => Some((step.with.get("stages").or(step.uses.as_ref())?, None)),
            _ => Some((step.run.as_ref()?, None)),
        }
    }

    /// The commands of `script` for each leg that makes a difference. Parsing is most of the guards'
    /// time, and most long scripts only put the matrix's values in file names.
    pub fn readings(
        &self,
        script: &Node,
        legs: &[Leg],
        reach: &mut Reach,
    ) -> Vec<Result<Vec<Reached>, Unreadable>> {
        if legs.len() > 1 {
            let (source, start) = self.variant(script, &Leg::open());
            let general = self.commands(reach, &source, &start);
            // `export` is no command, so a variable whose very name is unknown leaves no trace in them.
            let may_export = source.lines().any(|line| line.contains("export") && line.contains(UNKNOWN));
            if !may_export
                && general
                    .as_ref()
                    .is_ok_and(|all| !all.iter().flat_map(Reached::all).any(depends_on_unknowns))
            {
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
        let mut known = Known { top: self.top, leg, env: Arc::default(), action: None };
        known.set("GITHUB_WORKSPACE", self.top);
        known.add_env(&self.workflow.env);
        known.add_env(&self.job.env);
        for (caller, action) in self.callers {
            known.add_env(&caller.env);
            let dir = action.dir(self.top);
            known.set("GITHUB_ACTION_PATH", &dir);
            known.action = Some((dir, known.action_inputs(&action.content, &caller.with)));
        }
        known.add_env(&self.step.env);
        let fill = |node: Option<&Node>| node.map(|node| known.fill(node.text())).unwrap_or_default();
        let source = if self.is_gate_action() {
            format!("gate run {}", fill(self.step.with.get("stages")).replace('\n', " "))
        } else {
            fill(Some(script))
        };
        let dir = text::normal(&self.top.join(fill(self.settings().working_directory.as_ref())));
        (source, Start { dir, env: known.env, errexit: true, ..Start::default() })
    }

    /// A script that may be in another language is read for the lines that are plain commands.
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

    fn is_gate_action(&self) -> bool {
        let uses = self.step.uses.as_ref().map(Uses::of);
        matches!(uses, Some(Uses::Remote { name, .. }) if name.to_lowercase().ends_with("/gate"))
    }

    fn is_posix(&self) -> bool {
        let mut runners = self.job.runs_on.iter().chain(&self.job.matrix).flat_map(Node::descendants);
        match self.settings().shell {
            Some(shell) => is_posix(shell.text()),
            None => !runners.any(|label| label.text().to_lowercase().contains("windows")),
        }
    }

    /// The defaults reach only the `run` steps of the job itself.
    fn settings(&self) -> RunSettings {
        match self.callers.is_empty() && self.step.run.is_some() {
            true => self.step.settings.or(&self.job.defaults).or(&self.workflow.defaults),
            false => self.step.settings.clone(),
        }
    }
}

/// Whether `command` starts no test or script, whatever it is given.
pub fn is_plumbing(command: &Command) -> bool {
    PLUMBING.contains(&command.program())
}

/// Whether knowing the leg could show the guards more of this command.
fn depends_on_unknowns(Reached { command, via, .. }: &Reached) -> bool {
    let is_unknown = |text: &str| text.contains(UNKNOWN);
    let inherited = command.env.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    let mut variables = inherited.chain(command.words.iter().filter_map(|word| word.split_once('=')));
    // Any other variable shows in the words that it is put in, unless it hides a target of make's.
    variables
        .any(|(name, value)| (RETRY_VARIABLES.contains(&name) || *via == Via::Partly) && is_unknown(value))
        || matches!(command.program(), "echo" | "printf")
            && command.arguments().iter().any(|word| word.starts_with(UNKNOWN))
        || !is_plumbing(command)
            && (command.words.iter().any(|word| is_unknown(word))
                || is_unknown(&command.dir.to_string_lossy()))
}

/// What a step's expressions can see whichever event started the run.
struct Known<'a> {
    top: &'a Path,
    leg: &'a Leg,
    env: shell::Variables,
    /// The directory and the inputs of the action that the step is in.
    action: Option<(PathBuf, BTreeMap<String, Value>)>,
}

impl Known<'_> {
    fn set(&mut self, name: &str, dir: &Path) {
        Arc::make_mut(&mut self.env).insert(name.to_owned(), dir.to_string_lossy().into_owned());
    }

    fn add_env(&mut self, env: &Variables) {
        let values = self.fill_all(env);
        Arc::make_mut(&mut self.env).extend(values);
    }
}

impl Contexts for Known<'_> {
    fn get(&self, path: &[&str]) -> Value {
        match (path, &self.action) {
            (["matrix", path @ ..], _) => self.leg.get(path).into(),
            (["env", name], _) => self.env.get(*name).cloned().map_or_else(Value::unknown, Value::Text),
            (["inputs", name], Some((_, inputs))) => {
                inputs.get(&name.to_lowercase()).cloned().unwrap_or(Value::Null)
            }
            (["github", "action_path"], Some((dir, _))) => dir.as_path().into(),
            (["github", "workspace"], _) => self.top.into(),
            _ => Value::unknown(),
        }
    }
}
