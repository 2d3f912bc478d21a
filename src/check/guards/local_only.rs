//! No workflow runs a `local` stage or a `local:*` script.

use std::collections::BTreeSet;
use std::path::Path;

use super::ci::Ci;
use super::files::is_sample;
use super::{Scope, Verdict};
use crate::check::own_call;
use crate::check::workflows::UNREADABLE;
use crate::config::{Config, Stage};
use crate::formats::shell::{self, Command, UNKNOWN, fits};
use crate::formats::yaml::Node;
use crate::model::{Finding, Result, text};
use crate::reach::Reached;
use crate::workspace::npm::{self, PackageJson};

const RULE: &str = "local-only";
const PREFIX: &str = "local:";
/// The programs that take a script's name.
const RUNNERS: [&str; 9] = ["npm", "pnpm", "yarn", "bun", "node", "run-s", "run-p", "npm-run-all", "turbo"];

pub fn check(scope: &Scope<'_>) -> Result<Verdict> {
    let (ci, config) = (scope.ci(), &scope.task.project.config);
    if ci.workflows.is_empty() {
        return Ok(Verdict::NO_WORKFLOWS);
    }
    let mut findings = Vec::new();
    let names = local_scripts(scope, &mut findings);
    let stages = config.stages.iter().filter(|stage| stage.local).count();
    if stages == 0 && names.is_empty() && findings.is_empty() {
        return Ok(Verdict::Absent("there is no `local` stage or `local:*` script"));
    }
    let mut places = BTreeSet::new();
    let mut report = |file: &Path, line: usize, message: String| {
        if places.insert((file.to_owned(), line)) {
            let remedy = "have the workflow run only the checks that are meant for CI";
            findings.push(Finding::error(RULE, message).file(file).line(line).remedy(remedy));
        }
    };
    let twins = twins(scope)?;
    for script in &scope.scripts().all {
        let local = script.reached.all().map(|reached| &reached.command).find_map(|command| {
            let twin = twins.iter().find(|(_, own)| own.words == command.words && own.dir == command.dir);
            let stage = stage_run(command, config).or(twin.map(|(stage, _)| *stage));
            let script = || script_run(command).map(|name| format!("script `{}`", shell::shown(name)));
            stage.map(|stage| format!("stage `{}`", stage.name)).or_else(script)
        });
        if let Some(local) = local {
            let typed = shell::shown(&script.reached.command.typed);
            report(&script.file, script.line, format!("`{typed}` runs the local {local}"));
        }
    }
    for (file, value) in values(ci) {
        for (line, name) in mentions(value, &names) {
            report(file, line, format!("the workflow names the local script `{name}`"));
        }
    }
    let remedy = "correct it or write it more plainly, or turn the guard `off`";
    findings.extend(scope.scripts().unreadable.iter().map(|finding| finding.clone().remedy(remedy)));
    let subject =
        format!("{} and {}", text::count(stages, "local stage"), text::count(names.len(), "local script"));
    Ok(Verdict::checked(subject, findings).reading(ci))
}

fn local_scripts(scope: &Scope<'_>, findings: &mut Vec<Finding>) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for dir in scope.named(npm::MANIFEST).filter(|file| !is_sample(file)).filter_map(Path::parent) {
        match PackageJson::read(&scope.root().join(dir)) {
            Ok(package) => names.extend(package.into_iter().flat_map(|it| it.value.scripts.into_keys())),
            Err(error) => findings.push(error.finding(UNREADABLE, scope.root())),
        }
    }
    names.retain(|name| name.starts_with(PREFIX));
    names
}

/// The local stages that are one command and no more, so that to run the command is to run the stage.
/// A command that another stage has too is that stage's.
fn twins<'a>(scope: &'a Scope<'_>) -> Result<Vec<(&'a Stage, &'a Command)>> {
    let (local, others): (Vec<_>, Vec<_>) = scope.stages()?.partition(|(stage, _)| stage.local);
    let shared = others.into_iter().flat_map(|(_, reached)| reached).flat_map(Reached::all);
    let shared: BTreeSet<_> = shared.map(|reached| (&reached.command.dir, &reached.command.words)).collect();
    let plain = local.into_iter().filter(|(stage, _)| stage.uses.is_none() && stage.env.0.is_empty());
    let twins = plain.filter_map(|(stage, reached)| match reached {
        [only] => Some((stage, &only.launched().command)),
        _ => None,
    });
    Ok(twins.filter(|(_, command)| !shared.contains(&(&command.dir, &command.words))).collect())
}

/// A local stage that `command` runs, if it is `gate run`.
fn stage_run<'a>(command: &Command, config: &'a Config) -> Option<&'a Stage> {
    let mut arguments = own_call::arguments(command)?;
    arguments.subcommand(&["run"])?;
    let (is_whole, mut wanted) = (arguments.operands.is_empty(), arguments.operands);
    wanted.retain(|name| *name != UNKNOWN);
    // A stage needs only earlier ones.
    config.stages.iter().rev().find(|stage| {
        let runs = is_whole && !stage.manual || wanted.iter().any(|name| fits(name, UNKNOWN, &stage.name));
        wanted.extend(stage.needs.iter().filter(|_| runs).flat_map(|needs| needs.iter().map(String::as_str)));
        runs && stage.local && stage.skip.is_none()
    })
}

fn script_run(command: &Command) -> Option<&str> {
    let name = command.arguments().iter().find(|word| word.starts_with(PREFIX))?;
    RUNNERS.contains(&command.program()).then_some(name)
}

/// Every value that can become part of a command.
fn values(ci: &Ci) -> Vec<(&Path, &Node)> {
    let mut values = Vec::new();
    for (file, job) in ci.jobs() {
        let workflow = &file.content;
        let variables =
            [&workflow.env, &job.env, &job.with].into_iter().chain(job.container.iter().map(|it| &it.env));
        let defaults = workflow.inputs.iter().flat_map(|input| &input.default);
        let own = variables.flat_map(|it| it.values()).chain(defaults).chain(&job.matrix);
        let own = own.chain(&workflow.defaults.shell).chain(&job.defaults.shell).flat_map(Node::descendants);
        values.extend(own.map(|value| (&*file.shown, value)));
        for (file, step) in ci.steps(file, job) {
            let own =
                step.env.values().chain(step.with.values()).chain(&step.run).chain(&step.settings.shell);
            values.extend(own.map(|value| (file, value)));
        }
    }
    values
}

/// Each of `names` in `value`, or a computed name that may be one, outside comment lines.
fn mentions<'a>(value: &'a Node, names: &'a BTreeSet<String>) -> impl Iterator<Item = (usize, &'a str)> {
    let lines = value.text().lines().enumerate().filter(|(_, line)| !line.trim_start().starts_with('#'));
    lines.filter_map(|(at, line)| {
        let words = line.split(|c: char| !c.is_alphanumeric() && !"_-:./$*".contains(c));
        let name = words.filter(|word| word.starts_with(PREFIX)).find_map(|word| {
            match word.split_once(['$', '*']) {
                Some((start, _)) => names.iter().find(|name| name.starts_with(start)),
                None => names.get(word),
            }
        })?;
        Some((value.line_of(at), name.as_str()))
    })
}
