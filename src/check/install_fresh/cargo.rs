//! Cargo builds from a shared store by checksum, so only the lockfile can be stale.

use semver::{Version, VersionReq};
use serde::Deserialize;

use super::survey::{Answer, Checked, Rule, Survey, required};
use crate::workspace::Manifest;
use crate::workspace::cargo::{self, CargoToml, crate_name};

const STALE: &str = "--locked was passed";

#[derive(Deserialize)]
struct Lockfile {
    #[serde(default)]
    package: Vec<Locked>,
}

#[derive(Deserialize)]
struct Locked {
    name: String,
    version: String,
}

pub fn check(survey: &mut Survey<'_>) -> Checked {
    let Some(mut answer) = refusal(survey, &["--offline"]) else { return Ok(()) };
    check_manifests(survey)?;
    if !survey.is_clean() {
        return Ok(());
    }
    // A new machine lacks the index, without which no answer is exact. The build would fetch it next.
    if answer.stderr.contains("offline") && !answer.stderr.contains(STALE) {
        let Some(online) = refusal(survey, &[]) else { return Ok(()) };
        answer = online;
    }
    let says = |words| answer.stderr.contains(words);
    if says(STALE) {
        survey.report(Rule::Unlocked, survey.lockfile, "Cargo.lock does not match Cargo.toml".to_owned());
    } else if says("failed to parse lock file") {
        survey.relay(Rule::Unreadable, "cargo cannot read Cargo.lock", &answer);
    } else if says("offline") || says("as a dependency of") {
        survey.relay(Rule::Missing, "a dependency is not fetched, and cannot be", &answer);
    } else {
        survey.relay(Rule::Unchecked, "cargo cannot check Cargo.lock", &answer);
    }
    Ok(())
}

/// Unlike `cargo metadata`, this needs only the index, not the crates of every platform.
fn refusal(survey: &mut Survey<'_>, flags: &[&str]) -> Option<Answer> {
    let arguments = [&["update", "--workspace", "--locked", "--color=never"], flags].concat();
    survey.ask(&arguments, &[("RUSTUP_AUTO_INSTALL", "0")]).filter(|answer| !answer.succeeded)
}

/// cargo names no line, so the usual causes are sought here: a malformed file, or a range with no locked version.
fn check_manifests(survey: &mut Survey<'_>) -> Checked {
    let lock = required(survey.lockfile, Manifest::<Lockfile>::toml(survey.lockfile.to_owned()))?;
    let Some(root) = CargoToml::read(survey.dir)? else { return Ok(()) };
    let members: Vec<_> =
        cargo::members(survey.dir)?.iter().map(|dir| CargoToml::read(dir)).collect::<Checked<_>>()?;
    for manifest in members.iter().flatten().chain([&root]) {
        for (keys, section) in manifest.sections() {
            for (key, own) in section {
                let inherited = own.get("workspace").and(root.workspace.as_ref());
                let dependency = inherited.and_then(|it| it.dependencies.get(key)).unwrap_or(own);
                let name = crate_name(key, dependency);
                let range = dependency.get("version").unwrap_or(dependency).as_str();
                let wanted = range.and_then(|range| VersionReq::parse(range).ok());
                let fits = |version: Version| wanted.as_ref().is_none_or(|wanted| wanted.matches(&version));
                let mut locked = lock.package.iter().filter(|locked| locked.name == name);
                if !locked.any(|locked| locked.version.parse().is_ok_and(fits)) {
                    let line = manifest.line(&[&keys[..], &[key]].concat());
                    let message = format!("{name} `{}` is not in the lockfile", range.unwrap_or("*"));
                    survey.report(Rule::Unlocked, (&*manifest.file, Some(line)), message);
                }
            }
        }
    }
    Ok(())
}
