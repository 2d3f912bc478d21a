//! A branch's edits to the files that do the checking.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::outcome;
use super::unit::Unit;
use crate::check::boot::Contract;
use crate::config::checks::Builtin;
use crate::config::{FILE_NAME, Stage};
use crate::formats::shell::Start;
use crate::git::diff::Changes;
use crate::model::{Finding, Result, text};
use crate::project::{Project, Site};
use crate::reach::{Reach, Reached, stage_start};

/// `project` is the trial merge under the base's gate.
pub fn to_scripts(unit: &Unit<'_>, project: &Project, changes: &Changes) -> Vec<Finding> {
    let (top, mut reach) = (project.top(), Reach::new(project.top()));
    let setup = project.config.setup_gate().map(|setup| setup.stages).unwrap_or_default();
    let stages = setup.iter().chain(&project.config.stages).filter(|stage| stage.runs_by_default());
    let (mut reached, mut findings) = (Vec::new(), Vec::new());
    for stage in stages {
        match commands_of(stage, project, &mut reach) {
            Ok(commands) => reached.push((format!("the stage {}", stage.name), commands)),
            Err(error) => findings
                .push(Finding::warning("script-edited", format!("edits to scripts may go unseen: {error}"))),
        }
    }
    let start = Start { dir: top.to_owned(), ..Start::default() };
    let review = unit.settings.review.as_ref().and_then(|script| reach.script(script, &start).ok());
    reached.extend(review.map(|commands| ("the review".to_owned(), commands)));

    let mut edited = BTreeMap::new();
    for (user, commands) in &reached {
        let files = commands.iter().flat_map(Reached::all).flat_map(files_of);
        for file in files.map(|file| text::relative(top, &file)).filter(|file| changes.contains_key(file)) {
            edited.entry(file).or_insert(user);
        }
    }
    findings.extend(edited.into_iter().map(|(file, user)| {
        let (edits, remedy) = if top.join(&file).exists() {
            ("edits", "read the edit: the branch's own version is what ran")
        } else {
            ("deletes", "see that no check went with it")
        };
        let message = format!("the branch {edits} this file, which {user} runs");
        Finding::warning("script-edited", message).file(file).remedy(remedy)
    }));
    findings
}

/// The commands of `run`, and those that start the servers of a built-in check.
fn commands_of(stage: &Stage, project: &Project, reach: &mut Reach) -> Result<Vec<Reached>> {
    let mut reached = reach.stage(project, stage)?;
    let Some(check @ (Builtin::Smoke(_) | Builtin::Boot(_))) = &stage.check else { return Ok(reached) };
    for dir in project.task_dirs(stage)? {
        for (dir, script) in server_scripts(check, project, &dir)? {
            reached.extend(reach.script(&script, &stage_start(project, stage, &dir)).unwrap_or_default());
        }
    }
    Ok(reached)
}

/// Each with the directory in which it starts.
fn server_scripts(check: &Builtin, project: &Project, dir: &Path) -> Result<Vec<(PathBuf, String)>> {
    let mut scripts = Vec::new();
    match check {
        Builtin::Smoke(with) => {
            for server in &with.servers {
                let own = server.fixture.iter().chain([&server.start]);
                scripts.extend(own.map(|script| (dir.join(&server.dir), script.to_string())));
            }
        }
        Builtin::Boot(with) => {
            if let Some(Contract { setup, start, teardown, .. }) = Contract::of(with, project, dir)? {
                let own = [setup, vec![start], teardown].concat();
                scripts.extend(own.into_iter().map(|script| (dir.to_owned(), script)));
            }
        }
        _ => {}
    }
    Ok(scripts)
}

/// The files that decide what one command does.
fn files_of(reached: &Reached) -> impl Iterator<Item = PathBuf> {
    let files = reached.file.iter().chain(&reached.written_in);
    // An edit may be to a link or to what it leads to.
    let files = files.flat_map(|file| [Some(file.clone()), file.canonicalize().ok()]).flatten();
    // A deleted script cannot be followed, but its name still stands as the program or as an interpreter's argument.
    let named = reached.command.words.iter().take(2).map(|word| reached.command.path(word));
    files.chain(named.filter(|file| !file.exists()))
}

/// An edit to `gate.toml`, and whether that would break the gate once merged.
pub fn to_gate(unit: &Unit<'_>, project: &Project, changes: &Changes) -> Result<Vec<Finding>> {
    let config = match unit.site.named_config {
        Some(_) => unit.site.config_in_worktree()?,
        None => project.root_in_worktree().join(FILE_NAME),
    };
    if !changes.contains_key(&config) {
        return Ok(Vec::new());
    }
    let edited = Finding::warning("gate-edited", "the branch edits the gate, and was judged by the base's");
    let merged = Site::new(project.top(), project.env.clone(), Some(&config))?;
    let fault = project.top().join(&config).exists().then(|| merged.project().err()).flatten();
    let broken = fault.map(|fault| outcome::finding("gate-broken", &fault));
    Ok([edited].into_iter().chain(broken).map(|finding| finding.file(&config)).collect())
}
