//! `uses = "install-fresh"`: the manifests match the lockfile, what is installed matches the lockfile,
//! and it belongs to this checkout.

mod cargo;
mod discover;
mod go;
mod manager;
mod node;
mod samples;
mod survey;
mod uv;

use serde_json::json;

use self::discover::Found;
use self::manager::{Lock, Manager};
use self::survey::{Rule, Survey};
use crate::check::{Check, Task, parallel};
use crate::config::checks::install_fresh::Options;
use crate::model::{Finding, Outcome, Result, text};
use crate::sys;

impl Check for Options {
    fn run(&self, task: &Task<'_>) -> Result<Outcome> {
        let Found { locks, left_alone, mut findings } = discover::projects(task, &self.exclude)?;
        let name = |lock: &Lock| task.project.relative(&lock.file).display().to_string();
        let mut projects = Vec::new();
        let surveys = parallel::map(&locks, sys::cpu_count(), |lock| survey(task, lock));
        for (lock, (packages, found)) in locks.iter().zip(surveys) {
            projects.push(json!({
                "lockfile": name(lock), "manager": lock.manager.name(), "packages": packages, "fresh": found.is_empty(),
            }));
            findings.extend(found);
        }
        let mut outcome = Outcome::of(findings);
        if outcome.findings.is_empty() {
            let names: Vec<_> = locks.iter().map(name).collect();
            outcome = outcome.summary(format!("in step with {}", text::some_of(&names)));
        }
        for (why, files) in &left_alone {
            outcome.notes.push(format!("not checked ({why}): {}", text::some_of(files)));
        }
        let left_alone = left_alone.iter().flat_map(|(why, files)| {
            files.iter().map(move |file| json!({ "lockfile": file, "reason": why }))
        });
        outcome.data = json!({ "projects": projects, "not_checked": left_alone.collect::<Vec<_>>() });
        Ok(outcome)
    }
}

/// How many installed packages were compared, where gate does that itself, and what is wrong.
fn survey(task: &Task<'_>, lock: &Lock) -> (Option<usize>, Vec<Finding>) {
    let mut survey = Survey::new(task, lock);
    let checked = match lock.manager {
        Manager::Npm => node::npm::check(&mut survey),
        Manager::Pnpm => node::pnpm::check(&mut survey),
        Manager::Yarn => node::yarn::check(&mut survey),
        Manager::Uv => uv::check(&mut survey),
        Manager::Cargo => cargo::check(&mut survey),
        Manager::Go => go::check(&mut survey),
    };
    let (packages, mut findings) = (survey.packages, survey.into_findings());
    if let Err(unreadable) = checked {
        let remedy = if unreadable.file == lock.file {
            format!(
                "repair it or restore it from git, then run: {}",
                lock.command(task, lock.manager.relock())
            )
        } else {
            "repair the file".to_owned()
        };
        findings.push(unreadable.finding(Rule::Unreadable.name(), &task.project.root).remedy(remedy));
    }
    (packages, findings)
}
