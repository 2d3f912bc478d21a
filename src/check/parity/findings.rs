//! What is out of step, and what to paste to put it right.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use super::ci::{Ci, Item, Kind, Step, shown};
use super::exemptions::Exemptions;
use super::gate::Gate;
use super::snippet::{Snippet, carried, portable, stage_name};
use super::ties::Ties;
use super::{Row, Status, known};
use crate::check::workflows::{DIR, UNREADABLE};
use crate::config::Key;
use crate::formats::shell::{Input, Mask, UNKNOWN};
use crate::model::{Finding, text};
use crate::project::Project;

/// Finding a line in `gate.toml` means parsing it.
const MAX_PLACED: usize = 50;

pub fn all(
    ci: &Ci,
    project: &Project,
    rows: &[Row],
    gate: &Gate<'_>,
    exemptions: &Exemptions<'_>,
) -> Vec<Finding> {
    let mut findings = ci.unreadable.clone();
    let mut names: HashSet<_> = project.config.stages.iter().map(|stage| stage.name.clone()).collect();
    // By the step that ends them: the stages that are offered for several commands together.
    let mut shared = HashMap::new();
    let mut ties = HashMap::new();
    for row in rows.iter().skip(ci.unreadable.len()).filter(|row| row.status >= Status::Missing) {
        let mut new_name = || {
            let wanted =
                if names.contains(&row.job) { format!("{}-{}", row.job, row.line) } else { row.job.clone() };
            let name = stage_name(&wanted, |name| names.contains(name));
            names.insert(name.clone());
            name
        };
        let (items, index) = (&ci.legs[row.source.0].items, row.source.1);
        let ties = ties.entry(row.source.0).or_insert_with(|| Ties::among(items));
        let stage = match &ties.entangled(index)[..] {
            [] => lone_stage(row, &items[index], project, &new_name()),
            steps @ [.., last] => shared
                .entry(std::ptr::from_ref(*last))
                .or_insert_with(|| whole_stage(steps, project, &new_name()))
                .clone(),
        };
        findings.push(gap(row, stage).file(&row.file).line(row.line));
    }
    let has_check = ci
        .legs
        .iter()
        .flat_map(|leg| &leg.items)
        .any(|item| !matches!(item.kind, Kind::Setup | Kind::Hosted));
    if !has_check && ci.unreadable.is_empty() {
        let message = match ci.has_workflows {
            true => "no workflow runs a check on a branch push, a pull request or a merge queue".to_owned(),
            false => format!("there are no workflows in {DIR}"),
        };
        return vec![
            Finding::error("no-checks", message)
                .remedy("add a workflow that runs the checks, or remove the parity stage"),
        ];
    }
    // What an unreadable workflow runs is not known.
    if ci.unreadable.is_empty() {
        findings.extend(exemptions.stale());
        let stand_ins =
            || project.config.parity.exempt.iter().filter_map(|exemption| exemption.0.stage.as_ref());
        let absent = stand_ins().filter(|name| project.config.stage(name).is_none());
        findings.extend(absent.map(|name| {
            Finding::error(
                "stale-exemption",
                format!("an exemption names the stage `{name}`, and there is none"),
            )
            .file(&project.config.source.name)
        }));
        let unrun =
            gate.not_in_ci().into_iter().filter(|(stage, _)| !stand_ins().any(|name| *name == stage.name));
        findings.extend(unrun.enumerate().map(|(number, (stage, commands))| {
            let commands: Vec<_> = commands.iter().map(|command| format!("`{command}`")).collect();
            let source = &project.config.source;
            Finding::warning(
                "not-in-ci",
                format!(
                    "the stage `{}` runs {}, which no workflow does",
                    stage.name,
                    text::some_of(&commands)
                ),
            )
            .file(&source.name)
            .line((number < MAX_PLACED).then(|| source.line(&[Key::Name("stage"), Key::Index(stage.index)])))
            .remedy("run it in a workflow, or set `local = true` on the stage")
        }));
    }
    findings
}

pub fn unreadable_files(ci: &Ci) -> impl Iterator<Item = Row> {
    ci.unreadable.iter().map(|finding| {
        let file = finding.file.clone().unwrap_or_default();
        Row {
            workflow: Path::new(&file).file_name().unwrap_or_default().to_string_lossy().into_owned(),
            job: String::new(),
            file,
            line: finding.line.unwrap_or(1),
            command: String::new(),
            dir: ".".to_owned(),
            status: Status::Unreadable,
            stage: None,
            reason: Some(finding.message.clone()),
            source: (usize::MAX, 0),
            is_whole_gate: false,
            lacking_parts: Vec::new(),
        }
    })
}

/// `stage` would close it.
fn gap(row: &Row, stage: Option<String>) -> Finding {
    let Row { job, command, dir, .. } = row;
    let dirs = Vec::from_iter((dir != ".").then_some(dir));
    let reason = row.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    let exemption = Snippet::exemption(&row.workflow, job).key("dir", &dirs).key("command", row.to_exempt());
    let exemption = exemption.key("reason", &[""]).0.replace("reason = \"\"\n", "reason = \"\"  # say why");
    if row.is_whole_gate {
        return Finding::error("whole-gate", format!("the job `{job}` runs the whole gate"))
            .remedy("name the job's stages, as in `gate run STAGE`, or add to gate.toml:\n[parity]\nwhole_gate_in_ci = true");
    }
    if row.status == Status::Unreadable {
        return Finding::error(UNREADABLE, format!("cannot read `{command}` in the job `{job}`{reason}"))
            .remedy(format!("correct it, or exempt it in gate.toml:\n{exemption}"));
    }
    let place = dirs.first().map(|dir| format!(" in {dir}")).unwrap_or_default();
    let finding = Finding::error(
        "missing",
        format!("the job `{job}` runs `{command}`{place}, and the gate does not{reason}"),
    );
    let Some(stage) = stage else {
        return finding.remedy(format!("correct the workflow, or exempt it in gate.toml:\n{exemption}"));
    };
    let note = if stage.contains(UNKNOWN) { ", with a value for each `*`" } else { "" };
    finding.remedy(format!("add to gate.toml{note}:\n{}or exempt it:\n{exemption}", shown(&stage)))
}

fn lone_stage(row: &Row, item: &Item, project: &Project, name: &str) -> Option<String> {
    let reached = item.reached.as_ref().filter(|reached| reached.launched().command.program() != "gate")?;
    let (command, dirs) =
        (known::with_settings(reached), Vec::from_iter((row.dir != ".").then_some(&row.dir)));
    let negation = if reached.command.mask == Some(Mask::Negated) { "! " } else { "" };
    let fed = match &reached.command.input {
        Input::Inherited => command,
        Input::Pipe(source) => format!("{source} | {command}"),
        Input::File(file) => format!("{command} < {}", text::quoted(file)),
        Input::Text(lines) => format!("{command} <<'END_OF_INPUT'\n{}\nEND_OF_INPUT", lines.trim_end()),
    };
    let stage = Snippet::stage(name).key(if row.dir.contains('*') { "each" } else { "dir" }, &dirs);
    let run = portable(&format!("{negation}{fed}"), &project.root, project.top());
    Some(stage.key("run", &[&run]).env(&carried(&reached.command.env, &run, project.top())).0)
}

/// `None` if the steps start in several directories, or give one variable several values.
fn whole_stage(steps: &[&Step], project: &Project, name: &str) -> Option<String> {
    let dir =
        Some(&steps.first()?.start.dir).filter(|dir| steps.iter().all(|step| step.start.dir == **dir))?;
    let dirs = Vec::from_iter((*dir != project.root).then(|| project.name(dir)));
    let scripts: Vec<_> =
        steps.iter().map(|step| portable(step.script.trim(), &project.root, project.top())).collect();
    let mut env = BTreeMap::new();
    for (name, value) in steps.iter().flat_map(|step| carried(&step.start.env, &step.script, project.top())) {
        if *env.entry(name).or_insert_with(|| value.clone()) != value {
            return None;
        }
    }
    Some(Snippet::stage(name).key("dir", &dirs).key("run", &scripts).env(&env).0)
}
