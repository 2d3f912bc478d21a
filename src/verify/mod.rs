//! `gate verify`: judging several branches in fresh checkouts, repairing once, and landing what passed.

mod base;
mod command;
mod edits;
mod file;
mod gate;
mod inspect;
mod judge;
mod land;
mod outcome;
mod pull_request;
mod reply;
mod round;
mod show;
mod unit;
mod work;

use std::path::PathBuf;
use std::sync::Mutex;

use file::UnitsFile;
pub use file::{Land, Request};
use outcome::Outcome;
use round::Round;
use serde::Serialize;
pub use show::Screen;
use unit::Unit;

use crate::checkout::Checkout;
use crate::model::{ErrorContext, Finding, Result};
use crate::project::Site;
use crate::store::Store;
use crate::sys::{self, signals};

#[derive(Serialize)]
pub struct Summary {
    schema_version: u32,
    units: Vec<Outcome>,
    /// The units file for the next round, if any unit is unfinished and it could be saved.
    next_units: Option<PathBuf>,
}

impl Summary {
    pub fn is_finished(&self) -> bool {
        self.units.iter().all(Outcome::is_finished)
    }
}

pub fn run(site: &Site, request: Request, screen: &Screen) -> Result<Summary> {
    let file = UnitsFile::read(&site.dir, request)?;
    let dir = site.store().verifications().join(&sys::token()[..8]);
    let units = Unit::all(site, &file, &dir)?;
    units.iter().try_for_each(land::check)?;
    crate::lease::Settings::from_env(&site.env)?;

    // From here on a signal must not end the process, which has work to save and worktrees to remove.
    let _signals = signals::subscribe(|_| {});
    units.iter().for_each(|unit| Checkout::sweep(&Store::of(&unit.repo)));
    // Without commands only the gates take time, and they run one by one: the next checkout need only be ready.
    let at_once = if file.settings.has_commands() { units.len() } else { 3 };
    let mut outcomes = side_by_side(&units, at_once, |unit| Round::run(unit, screen));
    inspect::overlaps(&units, &mut outcomes);
    for (unit, outcome) in units.iter().zip(&mut outcomes).filter(|(_, outcome)| outcome.status.is_pass()) {
        outcome.findings.extend(drift(unit, outcome));
        if let Err(error) = land::land(unit, outcome, screen) {
            outcome.findings.push(outcome::finding("not-landed", &error));
        }
    }
    let next = dir.join("units.toml");
    let saved = file.next_round(&units, &outcomes).and_then(|text| {
        let save = |text: String| sys::fs::write_atomic(&next, text.as_bytes());
        text.map(save).transpose().context(|| format!("cannot write {}", next.display()))
    });
    let saved = saved.unwrap_or_else(|error| {
        screen.step("note", "next round", &error.message);
        None
    });
    Ok(Summary { schema_version: 1, units: outcomes, next_units: saved.map(|()| next) })
}

/// What has moved since a unit passed, while it waited for the others.
fn drift(unit: &Unit<'_>, outcome: &Outcome) -> Vec<Finding> {
    let mut findings = Vec::new();
    if unit.current_base().is_ok_and(|base| base.commit != outcome.base_commit) {
        findings.push(Finding::warning(
            "stale-base",
            format!("{} has moved since the trial merge", outcome.base),
        ));
    }
    if outcome.held.is_none() && unit.repo.tip(&unit.branch.reference).is_ok_and(|tip| tip != outcome.commit)
    {
        findings.push(Finding::warning(
            "branch-moved",
            "the branch has moved on, and its new commits were not judged",
        ));
    }
    findings
}

/// The results of `each` for `items`, in their order, from `threads` threads.
fn side_by_side<T: Sync, R: Send + Default>(
    items: &[T],
    threads: usize,
    each: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let mut results: Vec<_> = items.iter().map(|_| R::default()).collect();
    let pending = Mutex::new(items.iter().zip(&mut results));
    let next = || sys::lock(&pending).next();
    std::thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| std::iter::from_fn(next).for_each(|(item, result)| *result = each(item)));
        }
    });
    results
}
