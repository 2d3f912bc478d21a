//! Choosing the gate's commands from CI's.

mod job;
mod step;

use std::collections::HashMap;
use std::rc::Rc;

use job::Job;

use super::Place;
use super::stages::{self, Dirs, Entry, Stage};
use crate::check::parity::ci::{Ci, Kind};
use crate::check::parity::classify::inner_checks;
use crate::check::parity::feeding::looks_for_edits;
use crate::reach::{Reach, Reached, Via};

/// Why a check of CI's was left out, by its leg and item.
pub type Refusals = HashMap<(usize, usize), String>;

/// A stage or more for each job, the quickest kinds first.
pub fn stages(ci: &Ci, place: &Place, reach: &mut Reach) -> (Vec<Stage>, Refusals) {
    let (mut jobs, mut refusals) = (Vec::new(), Refusals::new());
    let numbered: Vec<_> = ci.legs.iter().enumerate().filter(|(_, leg)| leg.foreign_os.is_none()).collect();
    for legs in numbered.chunk_by(|(_, a), (_, b)| (&a.workflow, &a.job) == (&b.workflow, &b.job)) {
        let mut legs: Vec<_> = legs.iter().map(|(index, leg)| (*index, Job::of(leg, place))).collect();
        legs.sort_by_key(|(_, job)| job.distance);
        let (mut entries, mut versions) = (Vec::new(), HashMap::new());
        for (leg_index, job) in &legs {
            let items: Vec<_> = job.leg.items.iter().enumerate().collect();
            for step in items.chunk_by(|(_, a), (_, b)| Rc::ptr_eq(&a.step, &b.step)) {
                let whole: Vec<_> = step.iter().map(|(_, item)| *item).collect();
                for (index, item) in step.iter().filter(|(_, item)| item.kind == Kind::Check) {
                    let chosen =
                        versions.entry((item.line, job.without_versions(&item.text))).or_insert(&item.text);
                    let (kept, refusal) = match item.reached.as_deref() {
                        _ if **chosen != item.text => {
                            refused("the gate runs this for one version of the matrix")
                        }
                        None => refused("no command is known for this action"),
                        Some(check) => {
                            whole_or_parts(check, |it| step::entry(it, *index, &whole, job, place, reach))
                        }
                    };
                    entries.extend(kept);
                    refusals.extend(refusal.map(|reason| ((*leg_index, *index), reason)));
                }
            }
        }
        // A check that several jobs run goes to the plainest of them. Jobs of one name share a stage.
        let is_special = legs.iter().any(|(_, job)| job.ships || job.edits);
        let name = &legs[0].1.leg.job;
        match jobs.iter_mut().find(|(special, other, _)| (*special, *other) == (is_special, name)) {
            Some((.., earlier)) => Vec::extend(earlier, entries),
            None => jobs.push((is_special, name, entries)),
        }
    }
    jobs.sort_by_cached_key(|(is_special, _, entries)| (*is_special, entries.iter().map(Entry::rank).max()));
    let entries = stages::without_repeats(jobs.into_iter().flat_map(|(.., entries)| entries).collect());
    (side_by_side(stages::grouped(entries, false)), refusals)
}

/// What the gate takes of a check, and why if that is not all of it.
type Choice = (Vec<Entry>, Option<String>);

fn refused(reason: &str) -> Choice {
    (Vec::new(), Some(reason.to_owned()))
}

/// Of `make tidy test`, the second goal is kept although the first must go.
fn whole_or_parts(check: &Reached, mut entry: impl FnMut(&Reached) -> Result<Entry, String>) -> Choice {
    let reason = match entry(check) {
        Ok(whole) => return (vec![whole], None),
        Err(reason) if check.via != Via::Launcher || check.inner.len() < 2 => return refused(&reason),
        Err(reason) => reason,
    };
    let parts = inner_checks(check).filter(|part| !looks_for_edits(part));
    (parts.filter_map(|part| entry(part).ok()).collect(), Some(reason))
}

/// A matrix of directories becomes `each`. Not for Cargo, whose tasks would only queue for its lock.
fn side_by_side(all: Vec<Stage>) -> Vec<Stage> {
    let mut joined: Vec<Stage> = Vec::new();
    for stage in all {
        let outline = |stage: &Stage| {
            stage
                .entries
                .iter()
                .map(|it| (it.name.clone(), it.run.clone(), it.env.clone()))
                .collect::<Vec<_>>()
        };
        let may_join =
            stage.reached().all(|it| !it.command.program().starts_with("cargo") && it.command.dir.is_dir());
        match (
            joined.last_mut().filter(|last| may_join && outline(last) == outline(&stage)),
            &stage.entries[0].dirs,
        ) {
            (Some(last), Dirs::One(dir)) => {
                let mut globs = match &last.entries[0].dirs {
                    Dirs::One(first) => vec![globset::escape(first)],
                    Dirs::Each(globs) => globs.clone(),
                };
                globs.push(globset::escape(dir));
                last.entries[0].dirs = Dirs::Each(globs);
                last.entries
                    .iter_mut()
                    .zip(stage.entries)
                    .for_each(|(ours, theirs)| ours.reached.extend(theirs.reached));
            }
            _ => joined.push(stage),
        }
    }
    joined
}
