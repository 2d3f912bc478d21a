//! Go builds from a shared store by checksum, so what can be stale is go.mod, go.sum and `vendor`.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use tempfile::TempDir;

use super::survey::{Answer, Checked, Rule, Survey};
use crate::formats::lockfile::Malformed;
use crate::workspace::{Manifest, Unreadable, go};

/// What `go list` says of a package.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Package {
    import_path: String,
    dir: Option<String>,
    module: Module,
    error: Option<Problem>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Module {
    path: String,
    main: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Problem {
    pos: String,
    err: String,
}

pub fn check(survey: &mut Survey<'_>) -> Checked {
    Manifest::read(survey.dir.join("go.sum"), check_sums)?;
    let workspace = workspace_of(survey)?;
    let root = workspace.as_deref().and_then(Path::parent).unwrap_or(survey.dir);
    let is_vendored = root.join("vendor/modules.txt").exists();
    let revendor = if workspace.is_some() { "go work vendor" } else { "go mod vendor" };
    let copy = workspace.as_deref().filter(|_| !is_vendored).map(copy_of).transpose()?;
    let workspace = copy.as_ref().map(|copy| copy.path().join(go::WORKSPACE)).or(workspace);
    let workspace = workspace.map_or("off".into(), |file| file.display().to_string());

    let mode = if is_vendored { "-mod=vendor" } else { "-mod=readonly" };
    let fields = "-json=ImportPath,Dir,Module,Error";
    let arguments = ["list", mode, "-buildvcs=false", "-e", "-deps", "-test", fields, "./..."];
    let offline = [("GOPROXY", "off"), ("GONOPROXY", "none"), ("GOWORK", &workspace)];
    let mut answer = survey.ask(&arguments, &offline);
    // A new machine lacks the modules, whose imports count too. The build would download them next.
    if answer.as_ref().is_some_and(lacks_downloads) {
        answer = survey.ask(&arguments, &[("GOWORK", &workspace)]);
    }
    match answer {
        Some(answer) if answer.succeeded => check_imports(survey, &answer.stdout)?,
        Some(answer) if answer.stderr.contains("inconsistent vendoring") => {
            survey.report_with(
                Rule::Stale,
                survey.lockfile,
                "vendor does not match go.mod".to_owned(),
                revendor,
            );
        }
        Some(answer) => explain(survey, &answer)?,
        None => {}
    }
    Ok(())
}

/// go itself reads go.sum only when it has a use for it.
fn check_sums(text: &str) -> Result<(), Malformed> {
    let bad = text.lines().position(|line| !matches!(line.split_whitespace().count(), 0 | 3));
    bad.map_or(Ok(()), |index| Err(Malformed::new(index + 1, "this is not a module, a version and a hash")))
}

/// The go.work that has this module among its own.
fn workspace_of(survey: &Survey<'_>) -> Checked<Option<PathBuf>> {
    let nearest = || survey.dir.ancestors().map(|dir| dir.join(go::WORKSPACE)).find(|file| file.exists());
    let Some(file) = survey.task.shell.env.path("GOWORK").or_else(nearest).filter(|file| file != "off")
    else {
        return Ok(None);
    };
    let modules = go::local_modules(file.clone())?.unwrap_or_default();
    Ok(modules.iter().any(|module| module.canonicalize().is_ok_and(|dir| dir == survey.dir)).then_some(file))
}

/// Even with `-mod=readonly`, go adds to the go.work.sum beside a go.work.
fn copy_of(workspace: &Path) -> Checked<TempDir> {
    let text = go::with_absolute_paths(workspace)?;
    let copy = || -> io::Result<TempDir> {
        let dir = TempDir::new()?;
        std::fs::write(dir.path().join(go::WORKSPACE), text)?;
        let sums = std::fs::read(workspace.with_added_extension("sum")).unwrap_or_default();
        std::fs::write(dir.path().join("go.work.sum"), sums)?;
        Ok(dir)
    };
    copy().map_err(|error| Unreadable::new(workspace, format!("it cannot be copied: {error}")))
}

/// Reports the imports that no module provides. Other errors are for the build to find.
fn check_imports(survey: &mut Survey<'_>, listing: &str) -> Checked {
    let packages: Result<Vec<Package>, _> = serde_json::Deserializer::from_str(listing).into_iter().collect();
    let packages =
        packages.map_err(|error| Unreadable::new(survey.lockfile, format!("`go list` gave {error}")))?;
    let own: BTreeSet<_> = packages.iter().filter(|it| it.module.main).map(|it| &it.module.path).collect();
    for package in packages.iter().filter(|package| package.dir.is_none()) {
        let Some(Problem { pos, err }) = &package.error else { continue };
        // A package of the project's own may be one that a later stage generates.
        let is_own = own.iter().any(|module| Path::new(&package.import_path).starts_with(module));
        if is_own || package.import_path == "./..." {
            continue;
        }
        let mut position = pos.split(':');
        let file = position.next().map(|file| survey.dir.join(file)).filter(|file| file.is_file());
        let place = match file.as_deref().filter(|file| file.starts_with(survey.dir)) {
            Some(file) => (file, position.next().and_then(|line| line.parse().ok())),
            None => (survey.lockfile, None),
        };
        let cause = err.split([';', '\n']).next().unwrap_or(err);
        if is_not_downloaded(cause) {
            survey.report(
                Rule::Missing,
                place,
                format!("the module of {} cannot be downloaded: {cause}", package.import_path),
            );
        } else {
            survey.report(Rule::Unlocked, place, cause.to_owned());
        }
    }
    Ok(())
}

fn lacks_downloads(answer: &Answer) -> bool {
    let mut lines = answer.stdout.lines().chain(answer.stderr.lines());
    lines.any(|line| {
        line.contains("GOPROXY=off") && is_not_downloaded(line) || line.contains("toolchain not available")
    })
}

/// Whether go was not allowed, or not able, to download something.
fn is_not_downloaded(cause: &str) -> bool {
    ["GOPROXY=off", "://", "unrecognized import path"].iter().any(|words| cause.contains(words))
        && !cause.contains("cannot find module providing")
}

fn explain(survey: &mut Survey<'_>, answer: &Answer) -> Checked {
    let says = |words| answer.stderr.contains(words);
    if let Some((_, errors)) = answer.stderr.split_once("errors parsing go.mod:\n") {
        let mut parts = errors.lines().next().unwrap_or_default().split(':').skip(1);
        let line = parts.next().and_then(|line| line.parse().ok());
        let cause = parts.skip_while(|part| part.parse::<usize>().is_ok()).collect::<Vec<_>>().join(":");
        return Err(Unreadable { line, ..Unreadable::new(survey.lockfile, cause.trim()) });
    } else if says("updates to go.mod needed") || says("missing go.sum entry") || says("checksum mismatch") {
        survey.relay(Rule::Unlocked, "go.mod or go.sum is out of date", answer);
    } else if is_not_downloaded(&answer.stderr) {
        survey.relay(Rule::Missing, "a module cannot be downloaded", answer);
    } else {
        survey.relay(Rule::Unchecked, "go cannot check go.mod", answer);
    }
    Ok(())
}
