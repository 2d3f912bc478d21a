//! Pushing what passed. Nothing is merged.

use std::process::Output;

use super::file::Land;
use super::outcome::Outcome;
use super::pull_request::{self, Head};
use super::round::go_on;
use super::show::Screen;
use super::unit::Unit;
use crate::model::{Error, Result, Secrets, text};
use crate::sys::fs::write_atomic;

/// Fails if `unit` could not be landed whatever its verdict.
pub fn check(unit: &Unit<'_>) -> Result<()> {
    if unit.settings.land == Land::Pr { pull_request::check(unit) } else { Ok(()) }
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
        outcome.pull_request =
            Some(pull_request::ensure(unit, outcome, &Head { remote, branch, commit: &commit })?);
    }
    outcome.landed = true;
    Ok(())
}

/// Logs what a failed `command` said, and quotes the line most likely to say why.
pub fn refusal(unit: &Unit<'_>, outcome: &mut Outcome, command: &str, said: &[u8]) -> Error {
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
