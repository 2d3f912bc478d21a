//! The steps of one job: scripts, composite actions, and the actions that stand for commands.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::scope::{Os, Scope};
use super::script::Classified;
use super::{Action, Item, Kind, Leg, SECRET, Step, Walk, uses_text};
use crate::check::parity::known;
use crate::check::workflows::File;
use crate::formats::shell::{Command, Output, Start, UNKNOWN};
use crate::formats::workflow::evaluate::Contexts;
use crate::formats::workflow::{self, Job, RunSettings, Uses, Workflow, all_steps, is_posix, shell_program};
use crate::formats::yaml::Node;
use crate::model::text;

/// What the steps of a job, or of an action, share.
#[derive(Clone)]
struct Around<'a> {
    file: &'a Path,
    defaults: RunSettings,
    is_tolerated: bool,
}

/// What earlier steps leave for later ones.
#[derive(Default)]
struct Left {
    /// Written to `$GITHUB_ENV`.
    variables: Vec<(String, String)>,
    /// Where this repository was checked out, if not in the workspace itself.
    checkout: Option<PathBuf>,
}

impl Walk<'_> {
    pub(super) fn job_steps(&mut self, file: &File<Workflow>, job: &Job, scope: Scope, leg: &mut Leg) {
        let defaults = job.defaults.or(&file.content.defaults);
        let around = Around { file: &file.shown, defaults, is_tolerated: leg.is_tolerated };
        self.steps(&job.steps, &scope, &around, &mut Left::default(), &mut leg.items);
    }

    fn steps(
        &mut self,
        steps: &[workflow::Step],
        scope: &Scope,
        around: &Around<'_>,
        left: &mut Left,
        items: &mut Vec<Item>,
    ) {
        for step in all_steps(steps) {
            self.steps += 1;
            let mut scope = scope.clone();
            left.variables.iter().for_each(|(name, value)| scope.set(name, value.clone()));
            scope.add_env(&step.env);
            let runs = scope.holds(step.condition.as_ref());
            if runs == Some(false) {
                continue;
            }
            let shrugs =
                step.continue_on_error.as_ref().is_some_and(|it| scope.value(it).truth() == Some(true));
            let around = Around { is_tolerated: around.is_tolerated || shrugs, ..around.clone() };
            let before = items.len();
            if let Some(run) = &step.run {
                items.extend(self.run(run, &step.settings, &scope, &around, left));
            } else if let Some(uses) = &step.uses {
                self.action(uses, step, scope, &around, left, items);
            }
            let commands = items[before..].iter().filter_map(Item::command);
            for (command, (name, value)) in commands.filter_map(|command| Some((command, exported(command)?)))
            {
                let is_certain = runs.is_some() && !command.conditional;
                left.variables.retain(|(earlier, _)| earlier != name);
                left.variables.push((name.to_owned(), if is_certain { value } else { UNKNOWN }.to_owned()));
            }
        }
    }

    fn run(
        &mut self,
        run: &Node,
        own: &RunSettings,
        scope: &Scope,
        around: &Around<'_>,
        left: &Left,
    ) -> Vec<Item> {
        let settings = own.or(&around.defaults);
        let [dir, shell] =
            [settings.working_directory, settings.shell].map(|it| Some(scope.fill(it?.text())));
        let shell = shell.as_deref().unwrap_or(if scope.os == Some(Os::Windows) { "pwsh" } else { "sh" });
        let start = self.start(&dir.unwrap_or_default(), scope, left);
        let start = match shell {
            "bash" => Start { pipefail: true, ..start },
            _ if shell.contains(' ') => {
                Start { errexit: false, ..start }.with_options(&shell.split(' ').collect::<Vec<_>>())
            }
            _ => start,
        };
        let script = scope.fill(run.text());
        let program = shell_program(shell);
        // Plain commands read the same in PowerShell.
        let is_plain = matches!(program, "pwsh" | "powershell" | "cmd")
            && !script.contains(['$', '`', '(', '{', '\\', '%']);
        if !is_posix(shell) && !is_plain {
            let is_foreign = scope.os.is_some_and(Os::is_foreign);
            let kind = if is_foreign {
                Kind::Check
            } else {
                Kind::Unreadable(format!("gate does not read `{program}` scripts"))
            };
            return vec![Item::bare(around.file, run.line, first_line(&script), kind)];
        }
        let step = Step {
            file: around.file.to_owned(),
            script,
            start,
            action: None,
            is_tolerated: around.is_tolerated,
        };
        self.commands(step, scope, |index| run.line_of(index))
    }

    fn start(&self, dir: &str, scope: &Scope, left: &Left) -> Start {
        let dir = text::normal(&self.top.join(dir));
        let inside = left.checkout.as_ref().and_then(|checkout| dir.strip_prefix(checkout).ok());
        let dir = inside.map_or(dir.clone(), |inside| text::normal(&self.top.join(inside)));
        Start { dir, env: scope.env.clone(), errexit: true, ..Start::default() }
    }

    fn commands(&mut self, step: Step, scope: &Scope, line_of: impl Fn(usize) -> usize) -> Vec<Item> {
        let all = match self.scripts.commands(&step.script, &step.start) {
            Ok(all) => all,
            Err(fault) => {
                let line = line_of(fault.line.min(step.script.lines().count()).saturating_sub(1));
                return vec![Item::bare(
                    &step.file,
                    line,
                    first_line(&step.script),
                    Kind::Unreadable(fault.message.clone()),
                )];
            }
        };
        let step = Rc::new(step);
        let item = |Classified { reached, text, kind, names_secret }: &Classified| Item {
            step: step.clone(),
            line: line_of(reached.command.line - 1),
            text: text.clone(),
            kind: kind.clone(),
            needs_secret: scope.has_secret || *names_secret,
            reached: Some(reached.clone()),
        };
        all.iter().map(item).collect()
    }

    fn action(
        &mut self,
        uses: &Node,
        step: &workflow::Step,
        mut scope: Scope,
        around: &Around<'_>,
        left: &mut Left,
        items: &mut Vec<Item>,
    ) {
        let bare = |kind| Item::bare(around.file, uses.line, &uses_text(uses), kind);
        let (name, version) = match Uses::of(uses) {
            Uses::Remote { name, version } => (name.to_lowercase(), version),
            Uses::Docker(_) => return items.push(bare(Kind::Check)),
            Uses::Local(dir) => {
                let inside = left.checkout.as_ref().and_then(|checkout| {
                    Path::new(dir).strip_prefix(checkout.strip_prefix(self.top).ok()?).ok()
                });
                let action = self
                    .workflows
                    .action(inside.and_then(Path::to_str).unwrap_or(dir))
                    .map_err(|it| format!("{}: {}", it.place().unwrap_or_default(), it.message));
                let action = action
                    .and_then(|action| action.ok_or("there is no such action in this repository".to_owned()));
                let action = match action.and_then(|action| self.may_enter(&action.path).map(|()| action)) {
                    Ok(action) => action,
                    Err(cause) => return items.push(bare(Kind::Unreadable(cause))),
                };
                let Some(steps) = &action.content.steps else { return items.push(bare(Kind::Check)) };
                scope.inputs = scope.action_inputs(&action.content, &step.with);
                let action_dir = action.dir(self.top);
                scope.set("GITHUB_ACTION_PATH", action_dir.to_string_lossy().into_owned());
                scope.action_dir = Some(action_dir);
                self.way.push(action.path.clone());
                self.steps(
                    steps,
                    &scope,
                    &Around { file: &action.shown, defaults: RunSettings::default(), ..*around },
                    left,
                    items,
                );
                self.way.pop();
                return;
            }
        };
        scope.inputs = scope.inputs_for(&[], &step.with);
        if name == "actions/checkout"
            && scope.input("repository").is_empty()
            && scope.input("ref").is_empty()
            && !scope.input("path").is_empty()
        {
            left.checkout = Some(text::normal(&self.top.join(scope.input("path"))));
        }
        let script = known::action_script(&name).map(|template| scope.fill(template)).unwrap_or_default();
        let inputs = scope.inputs.iter().map(|(name, value)| (name.clone(), value.text())).collect();
        let kind =
            if known::action_script(&name).is_some() { Kind::Setup } else { known::action_kind(&name) };
        let step = Step {
            file: around.file.to_owned(),
            start: self.start(&scope.input("working-directory"), &scope, left),
            script,
            action: Some(Action { name, version: version.to_owned(), inputs }),
            is_tolerated: around.is_tolerated,
        };
        if step.script.trim().is_empty() {
            let needs_secret =
                scope.has_secret || scope.inputs.values().any(|value| value.text().contains(SECRET));
            items.push(Item { step: Rc::new(step), needs_secret, ..bare(kind) });
        } else {
            items.extend(self.commands(step, &scope, |_| uses.line));
        }
    }
}

/// The variable that `echo "NAME=value" >> $GITHUB_ENV` sets.
fn exported(command: &Command) -> Option<(&str, &str)> {
    match (&command.output, &command.words[..]) {
        (Output::File(file), [echo, setting]) if file.ends_with("GITHUB_ENV") && echo == "echo" => {
            setting.split_once('=')
        }
        _ => None,
    }
}

fn first_line(script: &str) -> &str {
    script.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#')).unwrap_or_default()
}
