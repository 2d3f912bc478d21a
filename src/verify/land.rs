//! Pushing what passed, and opening its pull request. Nothing is merged.

use std::path::Path;
use std::process::Output;
use std::time::Duration;

use serde_json::Value;

use super::file::Land;
use super::outcome::Outcome;
use super::round::go_on;
use super::show::Screen;
use super::unit::Unit;
use crate::model::{Error, ErrorContext, Finding, Result, Secrets, text};
use crate::report::formats::{Evidence, markdown, problems};
use crate::sys::fs::write_atomic;
use crate::sys::process::{Crew, Shell, Supervisor};
use crate::sys::signals::{self, Signal};

/// Fails if `unit` could not be landed whatever its verdict.
pub fn check(unit: &Unit<'_>) -> Result<()> {
    if unit.settings.land == Land::Pr { shell(unit).program("gh", [""; 0]).map(drop) } else { Ok(()) }
}

/// For a unit that passed.
pub fn land(unit: &Unit<'_>, outcome: &mut Outcome, screen: &Screen) -> Result<()> {
    let (Some((remote, branch)), Some(commit)) = (&unit.branch.destination, outcome.commit.clone()) else {
        return Ok(());
    };
    go_on()?;
    screen.step("push", unit.id, &format!("{} to {remote}", &commit[..12]));
    let Output { status, stdout, stderr } = unit.repo.push(remote, &commit, branch).output()?;
    if !status.success() {
        return Err(refusal(unit, outcome, "git push", &[stdout, stderr].concat()));
    }
    if unit.settings.land == Land::Pr {
        outcome.pull_request = Some(match existing(unit, outcome, branch)? {
            Some(url) => url,
            None => open(unit, outcome, branch, &commit)?,
        });
    }
    outcome.landed = true;
    Ok(())
}

fn existing(unit: &Unit<'_>, outcome: &mut Outcome, branch: &str) -> Result<Option<String>> {
    let fields = "number,url,isCrossRepository,headRefOid";
    let listed = gh(unit, outcome, &["pr", "list", "--head", branch, "--state", "open", "--json", fields])?;
    let listed: Vec<Value> =
        serde_json::from_str(&listed).context(|| "cannot read what `gh pr list` printed")?;
    // A stranger's fork may have a branch of the same name.
    let is_ours = |pr: &&Value| {
        pr["isCrossRepository"] != true || pr["headRefOid"].as_str() == outcome.commit.as_deref()
    };
    Ok(listed
        .iter()
        .find(is_ours)
        .map(|pr| pr["url"].as_str().map_or_else(|| format!("#{}", pr["number"]), str::to_owned)))
}

fn open(unit: &Unit<'_>, outcome: &mut Outcome, branch: &str, commit: &str) -> Result<String> {
    let (pr, file) = (&unit.settings.pr, unit.dir.join("pull-request.md"));
    write_atomic(&file, body(unit, outcome).as_bytes())
        .context(|| format!("cannot write {}", file.display()))?;
    let commits = unit.repo.log(commit, std::slice::from_ref(&outcome.base_commit))?;
    let first = commits.iter().rev().find(|commit| !commit.is_merge() && !commit.subject().is_empty());
    let (title, file) = (first.map_or(branch, |commit| commit.subject()), file.to_string_lossy());
    let base = unit.repo.branch_named_by(&outcome.base)?;
    let mut arguments = vec!["pr", "create", "--head", branch, "--title", title, "--body-file", &file];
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

/// Logs what a failed `command` said, and quotes the line most likely to say why.
fn refusal(unit: &Unit<'_>, outcome: &mut Outcome, command: &str, said: &[u8]) -> Error {
    let (mut said, log) = (String::from_utf8_lossy(said).into_owned(), unit.dir.join("land.log"));
    Secrets::among(unit.site.env.iter()).mask(&mut said);
    let lines = || said.lines().map(str::trim).filter(|line| !line.is_empty());
    let cause = lines()
        .find(|line| ["! ", "fatal: ", "failed: ", "error: "].iter().any(|start| line.starts_with(start)));
    let error =
        Error::new(format!("`{command}` failed: {}", cause.or(lines().next()).unwrap_or("it said nothing")));
    _ = write_atomic(&log, said.as_bytes()).map(|()| outcome.logs.push(log.clone()));
    error.help(format!("read {}", text::dir_name(&log)))
}
