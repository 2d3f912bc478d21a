//! uv judges the lockfile and the default set of packages. What else is in the environment, such as
//! extras, is judged here, since uv would have to be told which were meant.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::survey::{Answer, Checked, Rule, Survey, required};
use crate::formats::lockfile::uv::{Lockfile, Package, same_version};
use crate::workspace::Manifest;
use crate::workspace::python::{self, Pyproject, split_requirement};

/// What `uv venv --seed` installs, and `uv sync` leaves.
const SEEDS: [&str; 3] = ["pip", "setuptools", "wheel"];

pub fn check(survey: &mut Survey<'_>) -> Checked {
    let lock = required(survey.lockfile, Manifest::<Lockfile>::toml(survey.lockfile.to_owned()))?;
    let named = survey.task.shell.env.path("UV_PROJECT_ENVIRONMENT");
    let environment = survey.dir.join(named.as_deref().unwrap_or(Path::new(".venv")));
    if named.is_none() && survey.reject_link_out(&environment) {
        return Ok(());
    }
    if let Some(origin) =
        made_at(&environment).filter(|it| it.canonicalize().ok() != environment.canonicalize().ok())
    {
        let message = format!(
            "{} was made at {}, and its scripts still run there",
            survey.show(&environment),
            origin.display()
        );
        survey.report_removing(&environment, Rule::Foreign, &*environment, message);
        return Ok(());
    }
    check_installed(survey, &lock, &environment)?;
    if !survey.is_clean() {
        return Ok(());
    }
    match ask(survey, &["sync", "--check", "--locked", "--inexact"]) {
        Some(answer) if !answer.succeeded => explain(survey, &lock, &environment, &answer),
        _ => Ok(()),
    }
}

fn ask(survey: &mut Survey<'_>, arguments: &[&str]) -> Option<Answer> {
    survey.ask(&[arguments, &["--offline", "--color=never"]].concat(), &[("UV_FROZEN", "0")])
}

/// Offline, a lockfile that must change mostly shows as a resolution that cannot be made.
fn is_unlocked(answer: &Answer) -> bool {
    ["needs to be updated", "No solution found"].iter().any(|words| answer.stderr.contains(words))
}

/// The absolute path that the environment's scripts hold, unless it is relocatable.
fn made_at(environment: &Path) -> Option<PathBuf> {
    let script = Manifest::read(environment.join("bin/activate"), |_| Ok(())).ok()??;
    let value = script.text.lines().find_map(|line| line.strip_prefix("VIRTUAL_ENV="))?;
    Some(PathBuf::from(shlex::split(value)?.first()?)).filter(|path| path.is_absolute())
}

fn check_installed(survey: &mut Survey<'_>, lock: &Manifest<Lockfile>, environment: &Path) -> Checked {
    let mut locked: HashMap<&str, Vec<&Package>> = HashMap::new();
    lock.packages.iter().for_each(|package| locked.entry(&package.name).or_default().push(package));
    let entries = |dir: PathBuf| dir.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut records: Vec<_> = entries(environment.join("lib"))
        .flat_map(|python| entries(python.join("site-packages")))
        .filter(|path| path.extension().is_some_and(|kind| kind == "dist-info"))
        .collect();
    records.sort();
    survey.packages = Some(records.len());
    for record in records {
        let stem = record.file_stem().unwrap_or_default().to_string_lossy();
        let (name, version) = stem.rsplit_once('-').unwrap_or((&stem, ""));
        let name = split_requirement(name).0;
        let Some(candidates) = locked.get(&*name) else {
            if !SEEDS.contains(&&*name) {
                let message = format!("{name} {version} is installed, but is not in the lockfile");
                survey.report(Rule::Extraneous, survey.lockfile, message);
            }
            continue;
        };
        let place = || (&*lock.file, line_of(lock, &name));
        let sources =
            candidates.iter().filter_map(|it| it.source.editable.as_ref().or(it.source.directory.as_ref()));
        let mut sources = sources.filter_map(|path| survey.dir.join(path).canonicalize().ok());
        if let Some(origin) = installed_from(&record)?
            && !sources.any(|source| source == origin)
        {
            let message = format!(
                "{name} is installed from {}, which the lockfile does not name",
                survey.show(&origin)
            );
            survey.report(Rule::Foreign, place(), message);
        } else if !candidates.iter().any(|it| it.version.as_ref().is_none_or(|it| same_version(it, version)))
        {
            let wanted: Vec<_> = candidates.iter().filter_map(|it| it.version.as_deref()).collect();
            let message = format!("{name} is {version}, but the lockfile has {}", wanted.join(" or "));
            survey.report(Rule::Stale, place(), message);
        }
    }
    Ok(())
}

/// The directory that a package was installed from, by its `direct_url.json`.
fn installed_from(record: &Path) -> Checked<Option<PathBuf>> {
    #[derive(Deserialize)]
    struct DirectUrl {
        url: String,
        dir_info: Option<serde::de::IgnoredAny>,
    }
    let direct =
        Manifest::<DirectUrl>::json(record.join("direct_url.json"))?.filter(|it| it.dir_info.is_some());
    let path = direct.and_then(|direct| url::Url::parse(&direct.url).ok()?.to_file_path().ok());
    Ok(path.map(|path| path.canonicalize().unwrap_or(path)))
}

fn line_of(lock: &Manifest<Lockfile>, name: &str) -> Option<usize> {
    let wanted = format!("name = \"{name}\"");
    lock.text.lines().position(|line| line == wanted).map(|index| index + 1)
}

fn explain(
    survey: &mut Survey<'_>,
    lock: &Manifest<Lockfile>,
    environment: &Path,
    answer: &Answer,
) -> Checked {
    for member in python::members(survey.dir)? {
        Pyproject::read(&member)?;
    }
    let says = |words| answer.stderr.contains(words);
    let changes =
        |sign| answer.stderr.lines().filter_map(move |line| line.strip_prefix(sign)).map(split_requirement);
    // uv speaks of the lockfile only if the environment is in order.
    let is_outdated = says("environment is outdated");
    let alone = is_outdated.then(|| ask(survey, &["lock", "--check"])).flatten();
    if is_unlocked(answer) || alone.as_ref().is_some_and(is_unlocked) {
        survey.task.log.say(answer.stderr.trim_end());
        survey.report(Rule::Unlocked, survey.lockfile, "uv.lock does not match pyproject.toml".to_owned());
    } else if says("Would create") && !environment.exists() {
        survey.report_uninstalled(environment);
    } else if says("Would replace") {
        let message = format!("{} is broken, or is for another Python", survey.show(environment));
        survey.report(Rule::Stale, survey.lockfile, message);
    } else if changes(" + ").next().is_some() {
        let replaced: HashMap<_, _> = changes(" - ").collect();
        for (name, _) in changes(" + ") {
            let place = (&*lock.file, line_of(lock, &name));
            if replaced.contains_key(&name) {
                survey.report(Rule::Stale, place, format!("{name} has changed since it was installed"));
            } else {
                survey.report(Rule::Missing, place, format!("{name} is not installed"));
            }
        }
    } else {
        survey.relay(Rule::Unchecked, "uv cannot check uv.lock", answer);
    }
    Ok(())
}
