//! Cargo builds from a shared store by checksum, so only the lockfile can be stale.

use serde::de::IgnoredAny;

use super::survey::{Checked, Rule, Survey};
use crate::workspace::Manifest;
use crate::workspace::cargo::{self, CargoToml};

pub fn check(survey: &mut Survey<'_>) -> Checked {
    // Unlike `cargo metadata`, this needs only the index, not the crates of every platform.
    let arguments = ["update", "--workspace", "--locked", "--offline", "--color=never"];
    let answer = survey.ask(&arguments, &[("RUSTUP_AUTO_INSTALL", "0")]);
    let Some(answer) = answer.filter(|answer| !answer.succeeded) else { return Ok(()) };

    // Where the cause is a malformed file, point into it.
    Manifest::<IgnoredAny>::toml(survey.lockfile.to_owned())?;
    for member in cargo::members(survey.dir)? {
        CargoToml::read(&member)?;
    }
    let says = |words| answer.stderr.contains(words);
    if says("--locked was passed") {
        survey.report(Rule::Unlocked, survey.lockfile, "Cargo.lock does not match Cargo.toml".to_owned());
    } else if says("offline") {
        survey.relay(Rule::Missing, "a dependency is not in Cargo.lock, or was never fetched", &answer);
    } else if says("failed to parse lock file") {
        survey.relay(Rule::Unreadable, "cargo cannot read Cargo.lock", &answer);
    } else {
        survey.relay(Rule::Unchecked, "cargo cannot check Cargo.lock", &answer);
    }
    Ok(())
}
