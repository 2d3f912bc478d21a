//! An author's or a repairer's turn in a temporary worktree, and what becomes of its commits.

use std::path::Path;

use super::outcome::Status;
use super::reply;
use super::round::{Role, Round, go_on, shell_in};
use crate::checkout::{Checkout, Gate};
use crate::git::Repo;
use crate::model::{Finding, Result, text};

const NOT_MOVED: &str = "branch-not-moved";

impl Round<'_> {
    /// Returns a status if the unit ends here. Whatever happens, the work is kept.
    pub fn work(&mut self, role: Role, script: &str) -> Result<Option<Status>> {
        go_on()?;
        let base = self.unit.current_base()?;
        let gate = super::gate::of(self.unit, &base)?;
        self.outcome.base_commit = base.commit;
        self.follow_branch()?;
        let start = self.outcome.commit.clone().unwrap_or_else(|| self.outcome.base_commit.clone());
        let checkout = self.unit.check_out(&start)?;
        let work_branch = checkout.repo.begin_work(&self.unit.name(), &start)?;

        let mut prepared = Vec::new();
        let ended = self.set_up(role, &checkout, &gate).and_then(|failed| {
            if !gate.config.setup.is_empty() {
                prepared = checkout.repo.trees_on_disk()?;
            }
            if failed.is_some() { Ok(failed) } else { self.take_turn(role, script, &checkout) }
        });
        let made = checkout.repo.restore_worktree().and_then(|()| result_in(&checkout.repo, &work_branch));
        let made = made.and_then(|made| match made {
            Some(made) if made != start => self.deliver(role.key(), &start, made),
            _ => self.follow_branch(),
        });
        let rescued = checkout.repo.end_work(&prepared);
        if rescued.is_err() {
            let message =
                format!("the work could not be saved, so it is left in {}", checkout.repo.top.display());
            self.notes.push(Finding::warning("work-kept", message));
            // The next run's sweep tries again.
            std::mem::forget(checkout);
        }
        let rescued = rescued?;
        for reference in &rescued.commits {
            self.keep(reference, format!("commits that the {} left off the branch", role.key()), "git log");
        }
        if let Some(reference) = &rescued.uncommitted {
            self.keep(reference, format!("edits that the {} did not commit", role.key()), "git cherry-pick");
        }
        for bundle in &rescued.bundles {
            self.keep_bundle(role, &bundle.dir, &bundle.file);
        }
        if let Some(status) = made.and(ended)? {
            return Ok(Some(status));
        }
        let has_leftovers = rescued.uncommitted.is_some()
            || !rescued.commits.is_empty()
            || !rescued.bundles.is_empty()
            || rescued.has_committed;
        let fault = match self.outcome.commit.as_ref().filter(|commit| **commit != start) {
            None if has_leftovers => "made changes, but committed none to its branch",
            Some(made) if self.has_entered_base(made)? => "has commits that got into the base unjudged",
            _ => return Ok(None),
        };
        self.notes
            .push(Finding::error(&format!("{}-failed", role.key()), format!("the {} {fault}", role.key())));
        Ok(Some(Status::Failed))
    }

    /// Whether the base has taken `commit` in since the turn began, which would read as no change.
    fn has_entered_base(&self, commit: &str) -> Result<bool> {
        let repo = &self.unit.repo;
        Ok(repo.is_ancestor(commit, &self.unit.current_base()?.commit)?
            && !repo.is_ancestor(commit, &self.outcome.base_commit)?)
    }

    fn set_up(&mut self, role: Role, checkout: &Checkout, gate: &Gate) -> Result<Option<Status>> {
        let shell = checkout.project(gate).shell(None, Path::new(""));
        for script in gate.config.setup.iter() {
            let (exit, transcript) = self.command(role, "setup", &shell, script)?;
            // For a repair, a failing setup may be the very thing to put right.
            if !exit.is_success() && role == Role::Author {
                let what = format!("the setup `{}` {exit}", text::title(script));
                self.notes.push(transcript.failure("setup-failed", &what));
                return Ok(Some(Status::Failed));
            }
        }
        Ok(None)
    }

    fn take_turn(&mut self, role: Role, script: &str, checkout: &Checkout) -> Result<Option<Status>> {
        let key = role.key();
        let (exit, transcript) = self.command(role, key, &shell_in(checkout), script)?;
        if let Some(reason) = reply::blockage(&transcript.answer()?) {
            self.notes.push(Finding::error("blocked", format!("the {key} is blocked: {reason}")));
            return Ok(Some(Status::Blocked));
        }
        Ok((!exit.is_success()).then(|| {
            self.notes.push(transcript.failure(&format!("{key}-failed"), &format!("the {key} {exit}")));
            Status::Failed
        }))
    }

    /// Takes up commits that others have put on the branch, unless the unit's tip is a kept one.
    pub fn follow_branch(&mut self) -> Result<()> {
        if self.outcome.commit == self.branch_at
            && let Some(tip) = self.unit.repo.tip(&self.unit.branch.reference)?
        {
            (self.outcome.commit, self.branch_at) = (Some(tip.clone()), Some(tip));
        }
        Ok(())
    }

    /// Goes on from the commits that an earlier round could not put on the branch.
    pub fn resume(&mut self) -> Result<()> {
        let repo = &self.unit.repo;
        let (Some(reference), Some(tip)) = (&self.unit.entry.kept, self.branch_at.clone()) else {
            return Ok(());
        };
        match repo.commit(reference)? {
            // They were taken, or thrown away.
            Some(kept) if repo.is_ancestor(&kept, &tip)? => {}
            None => {}
            Some(kept) if repo.is_ancestor(&tip, &kept)? => self.deliver("earlier round", &tip, kept)?,
            Some(_) => {
                self.keep(
                    reference,
                    "an earlier round's commits, which the branch lacks,".to_owned(),
                    "git log",
                );
            }
        }
        Ok(())
    }

    /// Makes `made` the unit's tip, and the branch's too if that disturbs nobody.
    fn deliver(&mut self, maker: &str, start: &str, made: String) -> Result<()> {
        let (repo, branch, name) = (&self.unit.repo, &self.unit.branch, self.unit.entry.branch_name());
        (self.outcome.commit, self.outcome.held) = (Some(made.clone()), None);
        self.notes.retain(|note| note.rule != NOT_MOVED);
        let user = branch.local_name().map(|name| repo.user_of(name)).transpose()?.flatten();
        let is_free = branch.local_name().is_some() && user.is_none();
        let refusal =
            is_free.then(|| repo.swap_ref(&branch.reference, self.branch_at.as_deref(), &made).err());
        let now = repo.tip(&branch.reference)?;
        if now.as_ref() == Some(&made) {
            self.branch_at = now;
            return Ok(());
        }
        let reference = repo.keep(&self.unit.name(), &made)?;
        let has_moved = now != self.branch_at;
        let take = match () {
            () if has_moved => "merge",
            () if repo.is_ancestor(self.branch_at.as_deref().unwrap_or(start), &made)? => "merge --ff-only",
            () => "reset --keep",
        };
        let (why, remedy) = match (user, refusal.flatten()) {
            (Some(top), _) => {
                let top = top.display().to_string();
                (
                    format!("is checked out in {top}"),
                    format!("git -C {} {take} {reference}", text::quoted(&top)),
                )
            }
            (None, Some(_)) if has_moved => (
                "has moved meanwhile".to_owned(),
                format!("git switch {} && git {take} {reference}", text::quoted(name)),
            ),
            (None, refusal) => {
                let why =
                    refusal.map_or("is a remote's".to_owned(), |error| format!("cannot be moved ({error})"));
                (why, format!("git switch --detach {reference}"))
            }
        };
        let message = format!("`{name}` {why}, so the {maker}'s commits are kept in {reference}");
        self.notes.push(Finding::warning(NOT_MOVED, message).remedy(remedy));
        self.outcome.held = Some(reference.clone());
        self.outcome.kept.push(reference);
        Ok(())
    }

    fn keep(&mut self, reference: &str, what: String, look: &str) {
        let finding = Finding::warning("work-kept", format!("{what} are kept in {reference}"));
        self.notes.push(finding.remedy(format!("{look} {reference}")));
        self.outcome.kept.push(reference.to_owned());
    }

    fn keep_bundle(&mut self, role: Role, dir: &Path, file: &Path) {
        let message = format!(
            "the {}'s work in the repository {} is on none of its remotes, so it is kept in {}",
            role.key(),
            dir.display(),
            file.display()
        );
        let [dir, file] =
            [&self.unit.repo.top.join(dir), file].map(|path| text::quoted(&path.to_string_lossy()));
        let remedy = format!("git -C {dir} fetch {file} 'refs/gate/*:refs/gate/*'");
        self.notes.push(Finding::warning("work-kept", message).remedy(remedy));
    }
}

/// The commit that a turn ended on: that of `work_branch`, unless it went on from there on another branch or none.
fn result_in(worktree: &Repo, work_branch: &str) -> Result<Option<String>> {
    Ok(match (worktree.tip(work_branch)?, worktree.commit("HEAD")?) {
        (Some(tip), Some(head)) if !worktree.is_ancestor(&tip, &head)? => Some(tip),
        (tip, head) => head.or(tip),
    })
}
