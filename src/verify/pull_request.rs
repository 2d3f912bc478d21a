//! Finding or opening a unit's pull request, with `gh`.

use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;

use super::land::refusal;
use super::outcome::Outcome;
use super::round::go_on;
use super::unit::Unit;
use crate::model::{ErrorContext, Finding, Result, text};
use crate::report::formats::{Evidence, markdown, problems};
use crate::sys::fs::write_atomic;
use crate::sys::process::{Crew, Shell, Supervisor};
use crate::sys::signals::{self, Signal};

/// A branch that has just been pushed.
pub struct Head<'a> {
    pub remote: &'a str,
    pub branch: &'a str,
    pub commit: &'a str,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    url: Option<String>,
    number: Option<u64>,
    #[serde(default)]
    is_cross_repository: bool,
    head_ref_oid: Option<String>,
    head_repository_owner: Option<Owner>,
}

#[derive(Deserialize)]
struct Owner {
    login: String,
}

#[derive(Deserialize)]
struct Repository {
    url: String,
}

/// Fails if there is no `gh`.
pub fn check(unit: &Unit<'_>) -> Result<()> {
    shell(unit).program("gh", [""; 0]).map(drop)
}

/// The URL of the open pull request from `head`, which is made if there is none.
pub fn ensure(unit: &Unit<'_>, outcome: &mut Outcome, head: &Head<'_>) -> Result<String> {
    let fork = fork_owner(unit, outcome, head.remote)?;
    let fields = "number,url,isCrossRepository,headRefOid,headRepositoryOwner";
    let listed: Vec<Listed> =
        ask(unit, outcome, &["pr", "list", "--head", head.branch, "--state", "open", "--json", fields])?;
    // Any repository may have a branch of the same name, and `gh pr list` takes no owner.
    let is_ours = |pr: &Listed| match &fork {
        Some(fork) => pr.head_repository_owner.as_ref().is_some_and(|it| it.login.eq_ignore_ascii_case(fork)),
        None => !pr.is_cross_repository || pr.head_ref_oid.as_deref() == Some(head.commit),
    };
    match listed.into_iter().find(is_ours) {
        Some(pr) => Ok(pr.url.or(pr.number.map(|number| format!("#{number}"))).unwrap_or_default()),
        None => open(unit, outcome, head, fork.as_deref()),
    }
}

/// Who owns `remote`, if that is not the repository in which `gh` opens pull requests.
fn fork_owner(unit: &Unit<'_>, outcome: &mut Outcome, remote: &str) -> Result<Option<String>> {
    let pushed_to = unit.repo.git(["remote", "get-url", "--push", "--", remote]).text();
    // git's settings may give a URL in place of a remote's name.
    let pushed_to = pushed_to.unwrap_or_else(|_| remote.to_owned());
    let Some((owner, name)) = owner_and_name(&pushed_to) else { return Ok(None) };
    let mut view = |repository: Option<&str>| {
        let arguments = [&["repo", "view", "--json", "url"], repository.as_slice()].concat();
        let Repository { url } = ask(unit, outcome, &arguments)?;
        Url::parse(&url).context(|| "cannot read what `gh repo view` printed")
    };
    let base = view(unit.site.env.text("GH_REPO").filter(|named| !named.is_empty()))?;
    let is_foreign =
        |owner: &str| owner_and_name(base.as_str()).is_some_and(|(it, _)| !it.eq_ignore_ascii_case(owner));
    if !is_foreign(owner) {
        return Ok(None);
    }
    // The remote's host may be an alias of ssh's, and its path that of a repository that has moved.
    let head = view(Some(&format!("{}/{owner}/{name}", base.origin().ascii_serialization())))?;
    Ok(owner_and_name(head.as_str()).map(|(owner, _)| owner.to_owned()).filter(|owner| is_foreign(owner)))
}

/// From `SCHEME://HOST/OWNER/NAME` or `HOST:OWNER/NAME`.
fn owner_and_name(url: &str) -> Option<(&str, &str)> {
    let path = match url.split_once("://") {
        Some(("file", _)) => return None,
        Some((_, rest)) => rest.split_once('/')?.1,
        None => url.split_once(':').filter(|(host, _)| !host.contains('/'))?.1,
    };
    let (owner, name) = path.trim_matches('/').split_once('/')?;
    (!name.contains('/')).then(|| (owner, name.strip_suffix(".git").unwrap_or(name)))
}

fn open(unit: &Unit<'_>, outcome: &mut Outcome, head: &Head<'_>, fork: Option<&str>) -> Result<String> {
    let (pr, file) = (&unit.settings.pr, unit.dir.join("pull-request.md"));
    write_atomic(&file, body(unit, outcome).as_bytes())
        .context(|| format!("cannot write {}", file.display()))?;
    let commits = unit.repo.log(head.commit, std::slice::from_ref(&outcome.base_commit))?;
    let first = commits.iter().rev().find(|commit| !commit.is_merge() && !commit.subject().is_empty());
    let (title, file) = (first.map_or(head.branch, |commit| commit.subject()), file.to_string_lossy());
    let base = unit.repo.branch_named_by(&outcome.base)?;
    let head = fork.map_or_else(|| head.branch.to_owned(), |owner| format!("{owner}:{}", head.branch));
    let mut arguments = vec!["pr", "create", "--head", &head, "--title", title, "--body-file", &file];
    arguments.extend(base.iter().flat_map(|base| ["--base", base]));
    arguments.extend(pr.labels.iter().flat_map(|label| ["--label", label]));
    arguments.extend(pr.assignee.iter().flat_map(|assignee| ["--assignee", assignee]));
    Ok(gh(unit, outcome, &arguments)?.lines().last().unwrap_or_default().to_owned())
}

/// The gate's report, with what the verification and the review found, and the footer.
fn body(unit: &Unit<'_>, outcome: &Outcome) -> String {
    let mut report = outcome.report.clone().unwrap_or_default();
    let of_gate: Vec<_> = problems(&report).map(|problem| problem.finding.message).collect();
    // These are about refs and paths that only this machine has.
    let is_local = |finding: &Finding| ["work-kept", "branch-not-moved"].contains(&finding.rule.as_str());
    let own =
        outcome.findings.iter().filter(|finding| !is_local(finding) && !of_gate.contains(&finding.message));
    let from_root =
        |file: &String| text::dir_name(&text::relative(&report.root_in_worktree, Path::new(file)));
    let own: Vec<_> = own
        .map(|finding| Finding { file: finding.file.as_ref().map(from_root), ..finding.clone() })
        .collect();
    report.findings.extend(own);
    let markdown = markdown::render(&Evidence { report: &report, stale: None });
    let footer = unit.settings.pr.footer.as_deref().unwrap_or_default();
    format!("{}\n\n{footer}", markdown.trim_end()).trim_end().to_owned() + "\n"
}

fn ask<T: DeserializeOwned>(unit: &Unit<'_>, outcome: &mut Outcome, arguments: &[&str]) -> Result<T> {
    serde_json::from_str(&gh(unit, outcome, arguments)?)
        .context(|| format!("cannot read what `gh {}` printed", arguments[..2].join(" ")))
}

fn gh(unit: &Unit<'_>, outcome: &mut Outcome, arguments: &[&str]) -> Result<String> {
    const PATIENCE: Duration = Duration::from_mins(2);
    go_on()?;
    let crew = Crew::new(&Supervisor::new());
    let stopped = crew.clone();
    let _signals = signals::subscribe(move |signal| {
        if signal != Signal::CONT {
            stopped.abandon();
        }
    });
    let ran =
        crew.capture(shell(unit).program("gh", arguments)?, Some(PATIENCE)).context(|| "cannot run gh")?;
    if !ran.exit.is_success() {
        return Err(refusal(unit, outcome, &format!("gh {}", arguments[..2].join(" ")), &ran.stderr));
    }
    Ok(String::from_utf8_lossy(&ran.stdout).into_owned())
}

fn shell(unit: &Unit<'_>) -> Shell {
    Shell { custom: None, dir: unit.repo.top.clone(), env: unit.site.env.clone() }
}
