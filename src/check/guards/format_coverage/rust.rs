//! rustfmt, alone and through Cargo.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Language;
use super::sweep::{Call, Swept};
use crate::model::text;
use crate::workspace::Unreadable;
use crate::workspace::cargo::{self, CargoToml};

pub const LANGUAGE: Language =
    Language { name: "Rust", extensions: &["rs"], signs: &[("Cargo.toml", "", "cargo fmt --all --check")] };

pub fn cargo_fmt(call: &Call<'_>) -> Swept {
    let mut arguments =
        call.arguments("--manifest-path -p --package --message-format --config --config-path");
    arguments.operands.retain(|word| !word.starts_with('+'));
    if arguments.subcommand(&["fmt"]).is_none() || !arguments.has("--check") && !call.is_compared {
        return Ok(Vec::new());
    }
    let manifest = call.config_file(arguments.value("--manifest-path"), &[cargo::MANIFEST]);
    let Some(start) = manifest.as_deref().and_then(Path::parent) else { return Ok(Vec::new()) };
    let (names, is_all) = (arguments.values("-p --package"), arguments.has("--all"));
    let mut packages = if is_all || !names.is_empty() {
        members(workspace_root(start, call.scope.task.project.top())?, is_all)?
    } else if is_workspace(start)? {
        members(start, false)?
    } else {
        BTreeSet::from([start.to_owned()])
    };
    if !names.is_empty() && !is_all {
        let name_of = |dir: &Path| Some(CargoToml::read(dir).ok()??.value.package?.name);
        packages.retain(|dir| name_of(dir).is_some_and(|name| names.contains(&&*name)));
    }
    formatted(call, packages)
}

/// It follows `mod` from each file that it is given.
pub fn rustfmt(call: &Call<'_>) -> Swept {
    let arguments = call.arguments("--edition --config --config-path --style-edition --color --emit");
    if !arguments.has("--check") && !call.is_compared || arguments.operands.is_empty() {
        return Ok(Vec::new());
    }
    let modules = arguments.operands.iter().map(|file| {
        let roots = ["lib.rs", "main.rs", "mod.rs"];
        roots.iter().find_map(|root| file.strip_suffix(root)).unwrap_or(file.trim_end_matches(".rs"))
    });
    let paths: Vec<_> = modules.chain(arguments.operands.iter().copied()).collect();
    Ok(vec![call.sweep(&LANGUAGE, call.paths(&paths))])
}

/// The files whose nearest manifest is that of one of `packages`.
fn formatted(call: &Call<'_>, packages: BTreeSet<PathBuf>) -> Swept {
    let manifests = call.scope.named(cargo::MANIFEST).map(|file| call.scope.root().join(file));
    let mut all: BTreeSet<_> = manifests.filter_map(|file| Some(file.parent()?.to_owned())).collect();
    all.extend(packages.iter().cloned());
    let is_given = move |file: &Path| {
        file.ancestors().find(|dir| all.contains(*dir)).is_some_and(|dir| packages.contains(dir))
    };
    Ok(vec![call.sweep(&LANGUAGE, Box::new(is_given))])
}

/// The packages of the workspace at `root`. A path dependency below it is a member without being
/// listed, and `--all` takes those outside it too.
fn members(root: &Path, is_all: bool) -> Result<BTreeSet<PathBuf>, Unreadable> {
    let (mut pending, mut seen, mut packages) = (cargo::members(root)?, BTreeSet::new(), BTreeSet::new());
    pending.push(root.to_owned());
    while let Some(dir) = pending.pop() {
        if (is_all || dir.starts_with(root))
            && seen.insert(dir.clone())
            && let Some(manifest) = CargoToml::read(&dir)?
        {
            let inherited = manifest.workspace.iter().map(|workspace| &workspace.dependencies);
            let sections = manifest.sections().into_iter().map(|(_, section)| section).chain(inherited);
            let paths = sections.flatten().filter_map(|(_, dependency)| dependency.get("path")?.as_str());
            pending.extend(paths.map(|path| text::normal(&dir.join(path))));
            packages.extend(manifest.package.is_some().then_some(dir));
        }
    }
    Ok(packages)
}

fn workspace_root<'a>(package: &'a Path, top: &Path) -> Result<&'a Path, Unreadable> {
    for dir in package.ancestors().take_while(|dir| dir.starts_with(top)) {
        if is_workspace(dir)? {
            return Ok(if members(dir, false)?.contains(package) { dir } else { package });
        }
    }
    Ok(package)
}

fn is_workspace(dir: &Path) -> Result<bool, Unreadable> {
    Ok(CargoToml::read(dir)?.is_some_and(|manifest| manifest.workspace.is_some()))
}
