//! `gate doctor`.

use std::collections::BTreeSet;
use std::path::Path;

use super::exit;
use crate::config::Stage;
use crate::formats::shell::{self, Start};
use crate::git::Repo;
use crate::hook::install::{Advice, Hooks};
use crate::lease::Settings;
use crate::model::{Error, ErrorContext, Result, text};
use crate::project::{Project, Site};
use crate::report::summary::{INDENT, row};
use crate::report::terminal::{BAD, GOOD, HINT, Stream, WARN, inert, paint};
use crate::sys::fs::is_executable;

/// Check the config, the programs that stages name, the hook, the lease directory and the store
#[derive(clap::Args)]
pub struct Args {}

enum Health {
    Good(String),
    /// Worth knowing, but no fault.
    Remark(String),
}

impl Args {
    pub fn run(self, site: &Site) -> Result<u8> {
        let project = site.project();
        let mut checks = vec![("config", project.as_ref().map_err(Clone::clone).and_then(config))];
        checks.extend(project.iter().map(|project| ("programs", programs(project))));
        checks.push((
            "hook",
            site.repo.as_ref().map_or(
                Ok(Health::Remark("there is no git repository, so no hook, passes or receipts".into())),
                |repo| hook(site, repo),
            ),
        ));
        checks.extend([("lease", lease(site)), ("store", store(site))]);
        for (subject, health) in &checks {
            let line = |style, word, text: &str| {
                Stream::Out.line(row(style, word, format_args!("{subject:8}  {}", inert(text))))
            };
            match health {
                Ok(Health::Good(text)) => line(GOOD, "ok", text),
                Ok(Health::Remark(text)) => line(WARN, "note", text),
                Err(error) => {
                    line(BAD.bold(), "problem", &error.to_string());
                    error.help.iter().for_each(|help| {
                        Stream::Out.line(format_args!(
                            "{INDENT}{:10}{} {}",
                            "",
                            paint(HINT, "fix:"),
                            inert(help)
                        ))
                    });
                }
            }
        }
        Ok(exit::ok_if(checks.iter().all(|(_, health)| health.is_ok())))
    }
}

fn config(project: &Project) -> Result<Health> {
    crate::engine::check(project, &crate::engine::Options::default())?;
    Ok(Health::Good(format!(
        "{} has {}",
        project.config.source.name,
        text::count(project.config.stages.len(), "stage")
    )))
}

fn programs(project: &Project) -> Result<Health> {
    let (mut found, mut missing) = (BTreeSet::new(), BTreeSet::new());
    let stages = project.config.stages.iter().filter(|stage| stage.skip.is_none() && !stage.run.is_empty());
    for (place, stage) in stages.enumerate() {
        for (name, exists) in named_by(project, stage) {
            // A command before this one may build what a path names.
            let may_be_built = name.contains('/') && (place > 0 || stage.run.len() > 1);
            if exists {
                found.insert(name)
            } else {
                !may_be_built && missing.insert(format!("`{name}` (stage {})", stage.name))
            };
        }
    }
    if missing.is_empty() {
        return Ok(Health::Good(format!("found {}", Vec::from_iter(found).join(", "))));
    }
    Err(Error::new(format!("not found: {}", Vec::from_iter(missing).join(", ")))
        .help("install what is missing, or put it on PATH"))
}

/// The programs that the stage's commands start, and whether each exists.
fn named_by(project: &Project, stage: &Stage) -> Vec<(String, bool)> {
    const BUILT_IN: &str = ". : [ alias break cd command continue declare eval exec exit export hash let local popd pushd read return set shift shopt source time trap type ulimit umask unset wait";
    let mut named = Vec::new();
    for dir in project.task_dirs(stage).unwrap_or_default() {
        let shell = project.shell(Some(stage), &dir);
        named.push((shell.name().to_owned(), shell.env.which(shell.name(), &shell.dir).is_some()));
        let start = Start { dir: shell.dir.clone(), ..Start::default() };
        let commands = stage
            .run
            .iter()
            .chain(stage.tools.iter())
            .flat_map(|script| shell::commands(script, &start).unwrap_or_default());
        let commands = commands.filter(|command| {
            shell::shown(&command.words[0]) == command.words[0]
                && !BUILT_IN.split(' ').any(|word| word == command.words[0])
        });
        named.extend(commands.map(|command| {
            (command.words[0].clone(), shell.env.which(&command.words[0], &command.dir).is_some())
        }));
    }
    named
}

fn hook(site: &Site, repo: &Repo) -> Result<Health> {
    let hooks = Hooks::of(repo)?;
    let reinstall = "run `gate hook install`";
    if let Some(dir) = hooks.relative_dir() {
        let bare: Vec<_> = repo
            .worktrees()
            .into_iter()
            .filter(|top| top.join(".git").exists() && !is_executable(&top.join(dir).join("pre-push")))
            .collect();
        if !bare.is_empty() {
            let bare = text::some_of(&bare.iter().map(|top| top.to_string_lossy()).collect::<Vec<_>>());
            let error = Error::new(format!(
                "core.hooksPath is the relative `{}`, and no pre-push hook runs from {bare}",
                dir.display()
            ));
            return Err(error.help("set the hooks up in each worktree (husky does it in `npm install`), or make the path absolute"));
        }
    }
    let runs = |file: &Path, help: &str| {
        let skipped =
            || Error::new(format!("{} is missing or not executable, so it is skipped", file.display()));
        is_executable(file).then_some(()).ok_or_else(|| skipped().help(help))
    };
    let path = site.config_in_worktree()?;
    match (hooks.program(), hooks.advice(&path).filter(Advice::is_begun)) {
        (Some(program), _) if !is_executable(&program) => {
            Err(Error::new(format!("it calls {}, which is gone", program.display())).help(reinstall))
        }
        (Some(_), _) if !hooks.gates().contains(&path) => {
            Err(Error::new(format!("it does not judge pushes by {}", path.display())).help(reinstall))
        }
        (Some(program), _) => {
            runs(&hooks.file(), reinstall).map(|()| Health::Good(format!("it calls {}", program.display())))
        }
        (None, None) => {
            Ok(Health::Remark(format!("it is not installed, so pushes are not checked; {reinstall}")))
        }
        (None, Some(advice)) if !advice.is_followed(&path) => Err(Error::new(format!(
            "{} calls gate, but not for every push, or not this gate",
            advice.file.display()
        ))
        .help("`gate hook install` prints the lines to use")),
        (None, Some(advice)) => {
            if advice.must_be_executable {
                runs(&advice.file, "run `chmod +x` on it")?;
            }
            runs(&hooks.file(), &format!("have {} install its hooks", advice.manager))?;
            Ok(Health::Good(format!("{} calls gate", advice.file.display())))
        }
    }
}

fn lease(site: &Site) -> Result<Health> {
    let settings = Settings::from_env(&site.env)?;
    settings.check().map_err(|error| {
        error.help("runs go unleased until it is removed, or GATE_LEASE_DIR names another")
    })?;
    Ok(Health::Good(format!(
        "{}, with {} in the queue",
        settings.dir.display(),
        text::count(settings.line()?.len(), "run")
    )))
}

fn store(site: &Site) -> Result<Health> {
    let store = site.store();
    let writable = store.check_writable().context(|| format!("cannot write to {}", store.dir.display()));
    writable.map_err(|error| error.help("no pass or receipt is kept until that is put right"))?;
    Ok(Health::Good(format!("{} holds {}", store.dir.display(), text::size(store.size()))))
}
