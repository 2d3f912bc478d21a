//! `uses = "dco"`: every commit of the branch is signed off by its author or its committer.

use std::collections::HashSet;

use serde_json::json;

use crate::check::{Check, Task};
use crate::config::checks::dco::Options;
use crate::git::Repo;
use crate::git::log::{Commit, Person};
use crate::model::{Error, Finding, Outcome, Result, text};
use crate::project::Project;

const SIGN_OFF: &str = "Signed-off-by";

impl Check for Options {
    fn run(&self, task: &Task<'_>) -> Result<Outcome> {
        let range = Range::of(task.project)?;
        let commits = match range.commits() {
            Ok(commits) => commits,
            Err(Error { message, help, .. }) => {
                let finding =
                    Finding::error("dco-range", format!("the range of commits is unusable: {message}"));
                return Ok(Outcome::of(vec![Finding { remedy: help, ..finding }]));
            }
        };
        let judged: Vec<_> = commits.iter().filter(|commit| !self.exempts(commit)).collect();
        let unsigned: Vec<_> = judged.iter().rev().copied().filter(|commit| !is_signed_off(commit)).collect();
        let exempt = commits.len() - judged.len();

        let mut outcome = if let Some(oldest) = unsigned.first() {
            let remedy = range.rebase_command(&commits, oldest)?;
            let findings = unsigned.iter().map(|commit| offence(commit).remedy(&remedy)).collect();
            let of_all = text::count(judged.len(), "commit");
            Outcome::of(findings).summary(format!("{} of {of_all} not signed off", unsigned.len()))
        } else if commits.is_empty() {
            let summary = range.known_as.map(|known| format!("no commits that {known} lacks"));
            Outcome::of(Vec::new()).summary(summary.as_deref().unwrap_or("no commits yet"))
        } else {
            let others = if exempt == 0 { String::new() } else { format!(", {exempt} exempt") };
            Outcome::of(Vec::new())
                .summary(format!("{} signed off{others}", text::count(judged.len(), "commit")))
        };
        let unsigned: Vec<_> = unsigned.iter().map(|commit| &commit.id).collect();
        outcome.data = json!({ "commits": commits.len(), "exempt": exempt, "unsigned": unsigned });
        Ok(outcome)
    }
}

impl Options {
    fn exempts(&self, commit: &Commit) -> bool {
        let email = commit.author.email.to_lowercase();
        commit.is_merge() || email.ends_with("[bot]@users.noreply.github.com") || self.exempt.matches(email)
    }
}

fn is_signed_off(commit: &Commit) -> bool {
    let by_either = |sign_off: &String| names(sign_off, &commit.author) || names(sign_off, &commit.committer);
    commit.trailers(SIGN_OFF).iter().any(by_either)
}

fn names(sign_off: &str, person: &Person) -> bool {
    let same = |a: &str, b: &str| !a.trim().is_empty() && a.trim().to_lowercase() == b.trim().to_lowercase();
    let parts = sign_off.strip_suffix('>').and_then(|rest| rest.split_once('<'));
    parts.is_some_and(|(name, email)| same(name, &person.name) && same(email, &person.email))
}

fn offence(commit: &Commit) -> Finding {
    let signers = commit.trailers(SIGN_OFF);
    let fault = if !signers.is_empty() {
        format!("is signed off by {}, who is neither its author nor its committer", text::some_of(&signers))
    } else if commit.message.to_lowercase().contains("signed-off-by") {
        "has a sign-off only in its text, not among the trailers at its end".to_owned()
    } else {
        "has no sign-off".to_owned()
    };
    let (id, subject, author) = (commit.short_id(), commit.subject(), &commit.author);
    Finding::error("dco-sign-off", format!("{id} \"{subject}\" by {author} {fault}"))
}

/// The commits to judge: those of `tip` that are not `known` to the base or the remote.
struct Range<'a> {
    repo: &'a Repo,
    tip: &'a str,
    known: &'a [String],
    known_as: Option<&'a str>,
}

impl<'a> Range<'a> {
    fn of(project: &'a Project) -> Result<Self> {
        let repo = project.repo()?;
        if let Some(pushed) = &project.pushed {
            return Ok(Self {
                repo,
                tip: &pushed.tip,
                known: &pushed.remote_has,
                known_as: Some("the remote"),
            });
        }
        let base = project.base()?;
        let known = base.map(|base| std::slice::from_ref(&base.commit)).unwrap_or_default();
        Ok(Self { repo, tip: "HEAD", known, known_as: base.map(|base| base.name.as_str()) })
    }

    fn commits(&self) -> Result<Vec<Commit>> {
        let commits = match self.repo.log(self.tip, self.known) {
            Err(_) if self.tip == "HEAD" && self.repo.is_unborn()? => Vec::new(),
            Err(error) if self.tip != "HEAD" => {
                return Err(error.help("fetch from the remote, and push again"));
            }
            commits => commits?,
        };
        if commits.iter().any(|commit| commit.parents.is_empty()) {
            let hidden = self.repo.shallow_ends()?;
            let is_cut = commits.iter().any(|commit| hidden.contains(&commit.id));
            if is_cut || forks(&commits).is_empty() && self.knows_any()? {
                return Err(self.repo.no_shared_history(self.known_as.unwrap_or("its base")));
            }
        }
        Ok(commits)
    }

    /// An empty remote is known by arguments that name no commit.
    fn knows_any(&self) -> Result<bool> {
        let newest = || self.repo.plumbing(["rev-list", "-1"]).args(self.known).args(["--"]).bytes();
        Ok(!self.known.is_empty() && !newest()?.is_empty())
    }

    fn rebase_command(&self, commits: &[Commit], oldest_unsigned: &Commit) -> Result<String> {
        let has_merges = commits.iter().any(Commit::is_merge);
        let forks = forks(commits);
        let onto = if forks.is_empty() {
            // The range is the whole history: spare as much of it as is sure to be in order.
            oldest_unsigned.parents.first().filter(|_| !has_merges).cloned()
        } else {
            self.repo.plumbing(["merge-base", self.tip]).args(forks).answer()?
        };
        let mut command = format!("git rebase --signoff {}", onto.as_deref().unwrap_or("--root"));
        if has_merges {
            command += " --rebase-merges";
        }
        if self.tip != "HEAD" {
            command += "  # on the branch that you are pushing";
        }
        Ok(command)
    }
}

/// The parents of `commits` that are not among them.
fn forks(commits: &[Commit]) -> Vec<&String> {
    let mut seen: HashSet<_> = commits.iter().map(|commit| &commit.id).collect();
    commits.iter().flat_map(|commit| &commit.parents).filter(|parent| seen.insert(parent)).collect()
}
