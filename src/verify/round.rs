//! One unit's way: author, verification, repair, and verification again.

use std::path::Path;
use std::time::Duration;

use serde_json::json;

use super::command::Transcript;
use super::outcome::{self, Outcome, Status};
use super::reply::{REVIEW, Remark};
use super::show::Screen;
use super::unit::Unit;
use crate::model::{Error, Finding, NoVerdict, Result};
use crate::sys::process::{Exit, Shell};
use crate::sys::signals;

const USUAL_TIMEOUT: Duration = Duration::from_hours(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Author,
    Review,
    Repair,
}

impl Role {
    /// Its key in the units file.
    pub fn key(self) -> &'static str {
        match self {
            Self::Author => "author",
            Self::Review => "review",
            Self::Repair => "repair",
        }
    }
}

pub struct Round<'a> {
    pub unit: &'a Unit<'a>,
    pub screen: &'a Screen,
    /// Its `findings` are those of the latest verification.
    pub outcome: Outcome,
    /// Findings that no later verification replaces.
    pub notes: Vec<Finding>,
    /// Where the branch was last seen or put.
    pub branch_at: Option<String>,
    commands: usize,
}

impl<'a> Round<'a> {
    pub fn run(unit: &'a Unit<'a>, screen: &'a Screen) -> Outcome {
        let outcome = Outcome {
            id: unit.id.to_owned(),
            branch: unit.entry.branch.clone(),
            commit: unit.branch.tip.clone(),
            root: unit.repo.top.clone(),
            base: unit.base.name.clone(),
            base_commit: unit.base.commit.clone(),
            open: unit.entry.findings.iter().map(Remark::finding).collect(),
            is_authored: unit.entry.authored || !unit.entry.findings.is_empty(),
            ..Outcome::default()
        };
        let mut round = Self {
            unit,
            screen,
            outcome,
            notes: Vec::new(),
            branch_at: unit.branch.tip.clone(),
            commands: 0,
        };
        let status = round.go().unwrap_or_else(|error| {
            round.notes.push(outcome::finding("no-verdict", &go_on().err().unwrap_or(error)));
            Status::Unverified
        });
        screen.ended(unit.id, status);
        let Self { mut outcome, mut notes, .. } = round;
        outcome.findings.append(&mut notes);
        Outcome { status, ..outcome }
    }

    fn go(&mut self) -> Result<Status> {
        let settings = self.unit.settings;
        self.resume()?;
        if let Some(author) = settings.author.as_deref().filter(|_| !self.outcome.is_authored) {
            if let Some(status) = self.work(Role::Author, author)? {
                return Ok(status);
            }
            self.outcome.is_authored = self.branch_at.is_some();
        }
        let given = self.outcome.open.clone();
        self.outcome.findings.clone_from(&given);
        let first = if given.is_empty() { self.verify()? } else { Status::FixNeeded };
        if first != Status::FixNeeded {
            return Ok(first);
        }
        let before = self.outcome.commit.clone();
        if let Some(repair) = settings.repairer()
            && let Some(status) = self.work(Role::Repair, repair)?
        {
            return Ok(status);
        }
        if self.outcome.commit != before {
            return self.verify_repair();
        }
        if settings.repairer().is_some() {
            self.notes.push(Finding::warning("repair-idle", "the repair made no commit"));
        }
        // A second try on the same commit could only pass by luck. Given findings may be about an older one.
        if given.is_empty() { Ok(first) } else { self.verify_despite(given) }
    }

    fn verify_repair(&mut self) -> Result<Status> {
        self.outcome.repaired = self.outcome.open.clone();
        Ok(match self.verify()? {
            Status::Pass => Status::RepairedPass,
            Status::NoChange => {
                self.notes.push(Finding::error("repair-failed", "the repair undid the whole change"));
                Status::Failed
            }
            status => status,
        })
    }

    /// Verifies a unit that came with findings and got no repair. Only a review can close a review's findings.
    fn verify_despite(&mut self, mut given: Vec<Finding>) -> Result<Status> {
        let status = self.verify()?;
        given.retain(|finding| finding.rule == REVIEW && self.unit.settings.review.is_none());
        if given.is_empty() || status == Status::NoChange {
            return Ok(status);
        }
        self.outcome.open.extend(given.clone());
        self.outcome.findings.extend(given);
        let unchecked =
            Finding::warning("findings-open", "no repair or review has closed the unit's findings");
        self.notes
            .push(unchecked.remedy("set `repair` or `review`, or take the findings out of the units file"));
        Ok(if status == Status::Pass { Status::FixNeeded } else { status })
    }

    /// Runs one of the user's commands, with the unit's state on its stdin. `name` is for its logs.
    pub fn command(
        &mut self,
        role: Role,
        name: &str,
        shell: &Shell,
        script: &str,
    ) -> Result<(Exit, Transcript)> {
        go_on()?;
        self.commands += 1;
        let transcript = Transcript::new(&self.unit.dir, &format!("{}-{name}", self.commands), &shell.env);
        self.screen.step(name, self.unit.id, &format!("log: {}", transcript.stdout.display()));
        let timeout = self.unit.settings.timeout.map_or(USUAL_TIMEOUT, |span| span.0);
        let exit = transcript.run(shell, script, &self.state(role, &shell.dir), timeout);
        self.outcome.logs.extend(transcript.logs());
        go_on().and(exit).map(|exit| (exit, transcript))
    }

    fn state(&self, role: Role, worktree: &Path) -> String {
        let (Unit { entry, settings, .. }, outcome) = (self.unit, &self.outcome);
        // A reviewer must learn what was found before, to tell whether that is closed.
        let earlier = outcome.open.iter().filter(|finding| !outcome.findings.contains(finding));
        let state = json!({
            "role": role.key(),
            "id": outcome.id,
            "branch": outcome.branch,
            "commit": outcome.commit,
            "brief": entry.brief,
            "base": outcome.base,
            "base_commit": outcome.base_commit,
            "owns": entry.owns.as_ref().map(|owns| owns.patterns()),
            "trailers": settings.trailers,
            "gates": settings.gates.iter().chain(entry.gates.iter()).collect::<Vec<_>>(),
            "findings": outcome.findings,
            "earlier_findings": earlier.collect::<Vec<_>>(),
            "logs": outcome.logs.iter().map(|log| log.to_string_lossy()).collect::<Vec<_>>(),
            "root": outcome.root.to_string_lossy(),
            "worktree": worktree.to_string_lossy(),
        });
        format!("{state}\n")
    }
}

/// Fails once a signal has asked gate to end.
pub fn go_on() -> Result<()> {
    let stopped = |signal: signals::Signal| NoVerdict::Interrupted { signal: signal.as_raw() };
    signals::ending().map_or(Ok(()), |signal| Err(Error::new(stopped(signal).to_string())))
}

/// How the user's commands start in a checkout: by the default shell, at its top.
pub fn shell_in(checkout: &crate::checkout::Checkout) -> Shell {
    Shell { custom: None, dir: checkout.repo.top.clone(), env: checkout.env.clone() }
}
