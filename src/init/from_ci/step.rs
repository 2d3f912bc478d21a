//! One check of CI's as an entry of the gate, or why it cannot be one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::job::Job;
use crate::check::parity::ci::{Item, Kind, shown};
use crate::check::parity::feeding;
use crate::check::parity::known::{self, COMMANDS};
use crate::check::parity::snippet::carried;
use crate::formats::shell::{Command, Input, Mask, Output, UNKNOWN};
use crate::init::stages::{Dirs, Entry};
use crate::init::{Place, machine, stock};
use crate::model::{Globs, text};
use crate::reach::{Reach, Reached};
use crate::sys::walk::{self, Want};

const UNKNOWN_PART: &str = "part of it is known only when CI runs";

/// `check` is the command of the item at `index`, or a part of it. `step` is every item of that one's step.
pub fn entry(
    check: &Reached,
    index: usize,
    step: &[&Item],
    job: &Job<'_>,
    place: &Place,
    reach: &mut Reach,
) -> Result<Entry, String> {
    let item = &job.leg.items[index];
    // Recipes take their redirections with them.
    let is_portable = job.ties.is_fed_between_recipes(index);
    let entangled = if is_portable { Vec::new() } else { job.ties.entangled(index) };
    let checks: Vec<_> =
        step.iter().filter(|it| it.kind == Kind::Check).filter_map(|it| it.reached.as_ref()).collect();
    let stands_alone =
        entangled.is_empty() && checks.iter().all(|it| stands_alone(&it.command, checks.len()));
    let refusals = [
        (check.launched().command.program() == "gate", "it calls gate itself"),
        (item.step.is_tolerated || check.command.mask == Some(Mask::Ignored), "CI tolerates its failure"),
        (
            step.iter().any(|it| it.needs_secret && (!stands_alone || it.line == item.line)),
            "it needs a secret",
        ),
        (job.leg.has_services && !is_static(check), "it needs the job's service containers"),
        (job.downloads && uses_downloads(&check.launched().command), "it needs files that another job makes"),
        (job.switches, "its job compares two checkouts"),
        (entangled.len() > 1 && feeding::looks_for_edits(check), "it looks for the edits of another step"),
        (entangled.len() > 1, "it shares a file with another step"),
        (check.all().any(|it| is_for_another_target(&it.command)), "it builds for another target"),
    ];
    if let Some((_, reason)) = refusals.iter().find(|(applies, _)| *applies) {
        return Err((*reason).to_owned());
    }
    let (run, dir, env) = if stands_alone {
        (with_toolchain(check, job, place)?, &check.command.dir, &check.command.env)
    } else if step
        .iter()
        .all(|it| it.kind == Kind::Check || it.reached.as_ref().is_some_and(|it| is_harmless(&it.command)))
    {
        (item.step.script.trim().to_owned(), &item.step.start.dir, &item.step.start.env)
    } else {
        return Err("it is part of a script that also sets up the runner".to_owned());
    };
    let env = carried(env, &run, &place.top);
    let run =
        run.replace(&*place.root.to_string_lossy(), "$GATE_ROOT").replace("GITHUB_WORKSPACE", "GATE_ROOT");
    let has_unknown_setting =
        check.all().flat_map(|it| known::settings(&it.command)).any(|(_, value)| value.contains(UNKNOWN));
    if run.contains(UNKNOWN)
        || run.contains("'$GATE_ROOT")
        || has_unknown_setting
        || reads_an_unset_variable(&run, &env)
    {
        return Err(UNKNOWN_PART.to_owned());
    }
    let (dirs, absolute) = directories(dir, &check.command, job, place)?;
    let entry = Entry { name: job.leg.job.clone(), run, dirs, env, reached: Vec::new() }
        .followed(&absolute, place, reach)?;
    let is_familiar =
        entry.checks().into_iter().all(|check| known::rank(check).is_some() || COMMANDS.checks.has(check));
    let measures = job.leg.job.split(['-', '_']).any(|word| word.starts_with("bench") || word == "perf");
    match (is_familiar, job.ships, measures) {
        (false, true, _) => Err("it is part of a job that publishes or deploys".to_owned()),
        (false, _, true) => Err("it is part of a benchmark".to_owned()),
        _ => Ok(entry),
    }
}

/// Whether it does the same when it is taken out of its script.
fn stands_alone(command: &Command, checks_in_step: usize) -> bool {
    let feeds_another =
        matches!(&command.output, Output::File(file) if !file.starts_with(UNKNOWN) && checks_in_step > 1);
    !command.conditional
        && !feeds_another
        && command.input == Input::Inherited
        && command.output != Output::Captured
        && matches!(command.mask, None | Some(Mask::Ignored | Mask::Pipe | Mask::Unchecked))
}

fn is_harmless(command: &Command) -> bool {
    (COMMANDS.plumbing.has(command) || COMMANDS.assertions.has(command))
        && !matches!(command.program(), "source" | ".")
}

/// Formatters, linters and builds need no database.
fn is_static(check: &Reached) -> bool {
    check
        .all()
        .filter(|it| it.inner.is_empty())
        .all(|it| known::rank(&it.command).is_some() && !COMMANDS.testers.has(&it.command))
}

fn uses_downloads(command: &Command) -> bool {
    let is_absent = |word: &&String| {
        word.contains('/') && !word.starts_with(['-', '@']) && !command.dir.join(word).exists()
    };
    command.program() == "coverage"
        || command.arguments().iter().any(|word| is_absent(&word) || word.ends_with(".tgz"))
}

fn is_for_another_target(command: &Command) -> bool {
    let mut words = command.words.iter().flat_map(|word| word.split('='));
    command.program() == "cross"
        || command.program() == "cargo"
            && words.any(|word| word == "--target")
            && !words.next().is_some_and(machine::is_host)
}

/// The command with `+nightly` if it needs that, and otherwise for whichever toolchain is the default.
fn with_toolchain(check: &Reached, job: &Job<'_>, place: &Place) -> Result<String, String> {
    let Command { typed, words, .. } = &check.command;
    let named = words.get(1).and_then(|word| word.strip_prefix('+')).filter(|_| words[0] == "cargo");
    let plain = named.map_or_else(|| typed.clone(), |name| typed.replacen(&format!(" +{name}"), "", 1));
    let uses_cargo = check.all().any(|it| it.command.program() == "cargo");
    match named.or(job.nightly.as_deref()).filter(|name| uses_cargo && name.starts_with("nightly")) {
        None => Ok(plain),
        Some(name) if !machine::has_toolchain(place, name) => {
            Err(format!("it needs the Rust toolchain {}", shown(name)))
        }
        Some(name) if words[0] == "cargo" => Ok(plain.replacen("cargo ", &format!("cargo +{name} "), 1)),
        Some(name) => Ok(format!("RUSTUP_TOOLCHAIN={name} {plain}")),
    }
}

fn reads_an_unset_variable(run: &str, env: &BTreeMap<String, String>) -> bool {
    let names = run.split('$').skip(1).filter_map(|rest| {
        rest.trim_start_matches('{').split(|c: char| !c.is_alphanumeric() && c != '_').next()
    });
    names.filter(|name| name.starts_with(char::is_alphabetic)).any(|name| {
        let is_own =
            [format!("{name}="), format!("for {name} "), format!("-r {name}"), format!("{{{name}:-")]
                .iter()
                .any(|it| run.contains(it));
        !is_own && !env.contains_key(name) && !["HOME", "PATH", "PWD", "GATE_ROOT"].contains(&name)
    })
}

/// A directory that CI works out stands for every package that it could be.
fn directories(
    dir: &Path,
    command: &Command,
    job: &Job<'_>,
    place: &Place,
) -> Result<(Dirs, Vec<PathBuf>), String> {
    let name = text::dir_name(&text::relative(&place.root, dir));
    if !dir.starts_with(&place.top)
        || !dir.is_dir() && !name.contains(UNKNOWN) && (job.clones || job.makes(dir))
    {
        return Err("it runs in a directory that only CI has".to_owned());
    }
    if !name.contains(UNKNOWN) {
        return Ok((Dirs::One(name), vec![dir.to_owned()]));
    }
    let glob = format!("{}/{}", shown(&name), stock::manifest_for(command.program()).ok_or(UNKNOWN_PART)?);
    let found =
        Globs::new([&glob]).and_then(|globs| walk::matching(&globs, &place.root, &place.root, Want::Sources));
    let dirs: Vec<_> =
        found.unwrap_or_default().iter().filter_map(|file| Some(file.parent()?.to_owned())).collect();
    if dirs.is_empty() { Err(UNKNOWN_PART.to_owned()) } else { Ok((Dirs::Each(vec![glob]), dirs)) }
}
