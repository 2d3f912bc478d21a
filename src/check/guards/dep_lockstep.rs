//! The packages of a workspace ask for one range of each shared tool, so that they all check alike.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::files::is_sample;
use super::{Scope, Verdict};
use crate::check::workflows::UNREADABLE;
use crate::model::{Finding, Result, text};
use crate::workspace::{Unreadable, cargo, npm, python};

const RULE: &str = "dep-lockstep";

type Read<T> = Result<T, Unreadable>;
type IsShared<'a> = &'a dyn Fn(&str) -> bool;

struct Ecosystem {
    manifest: &'static str,
    members: fn(&Path) -> Read<Vec<PathBuf>>,
    declared: fn(&Path, IsShared<'_>) -> Read<Vec<Declared>>,
    /// Most Python repositories with several projects declare no workspace.
    has_implied_workspace: bool,
    toolchain: &'static [&'static str],
}

const ECOSYSTEMS: [Ecosystem; 3] = [
    Ecosystem {
        manifest: npm::MANIFEST,
        members: npm::members,
        declared: npm_ranges,
        has_implied_workspace: false,
        toolchain: &[
            "typescript",
            "@types/node",
            "vitest",
            "@vitest/coverage-v8",
            "@vitest/coverage-istanbul",
            "jest",
            "@playwright/test",
            "prettier",
            "eslint",
            "typescript-eslint",
            "@biomejs/biome",
        ],
    },
    Ecosystem {
        manifest: cargo::MANIFEST,
        members: cargo::members,
        declared: cargo_ranges,
        has_implied_workspace: false,
        toolchain: &["criterion", "insta", "proptest", "rstest", "trybuild", "bindgen", "wasm-bindgen"],
    },
    Ecosystem {
        manifest: python::MANIFEST,
        members: python::members,
        declared: python_ranges,
        has_implied_workspace: true,
        toolchain: &["ruff", "black", "mypy", "pyright", "pytest", "pytest-cov", "coverage"],
    },
];

/// One manifest's range for one package.
struct Declared {
    name: String,
    range: String,
    file: PathBuf,
    line: usize,
}

pub fn check(scope: &Scope<'_>) -> Result<Verdict> {
    let (root, options) = (scope.root(), &scope.options.dep_lockstep);
    let excluded = options.exclude.matcher(root, &root.join(scope.task.dir))?;
    let (mut findings, mut manifests, mut shared) = (Vec::new(), 0, 0);
    for ecosystem in &ECOSYSTEMS {
        let is_shared = |name: &str| match &options.packages {
            Some(packages) => packages.matches(name),
            None => ecosystem.toolchain.contains(&name),
        };
        for mut dirs in workspaces(scope, ecosystem, &mut findings) {
            dirs.retain(|dir| !excluded.matches(dir.join(ecosystem.manifest)));
            if dirs.len() < 2 {
                continue;
            }
            manifests += dirs.len();
            let mut by_name = BTreeMap::<_, Vec<_>>::new();
            for dir in &dirs {
                match (ecosystem.declared)(dir, &is_shared) {
                    Ok(all) => {
                        all.into_iter().for_each(|it| by_name.entry(it.name.clone()).or_default().push(it))
                    }
                    Err(error) => findings.push(error.finding(UNREADABLE, root)),
                }
            }
            by_name.retain(|_, all| all.len() > 1);
            shared += by_name.len();
            findings.extend(by_name.values().flat_map(|all| strays(all, root)));
        }
    }
    if manifests == 0 && findings.is_empty() {
        return Ok(Verdict::Absent("there is no workspace of several packages"));
    }
    let (shared, manifests) = (text::count(shared, "shared package"), text::count(manifests, "manifest"));
    Ok(Verdict::checked(format!("{shared} of {manifests}"), findings))
}

/// The directories of each workspace, its root first.
fn workspaces(scope: &Scope<'_>, ecosystem: &Ecosystem, findings: &mut Vec<Finding>) -> Vec<Vec<PathBuf>> {
    let manifests = scope.named(ecosystem.manifest).filter(|file| !is_sample(file));
    let mut dirs: Vec<_> =
        manifests.filter_map(|file| Some(scope.root().join(file).parent()?.to_owned())).collect();
    dirs.sort();
    let (mut workspaces, mut members, mut alone) = (Vec::new(), BTreeSet::new(), Vec::new());
    for dir in dirs {
        if members.contains(&dir) {
            continue;
        }
        match (ecosystem.members)(&dir) {
            Ok(found) if found.is_empty() => alone.push(dir),
            Ok(found) => {
                members.extend(found.iter().cloned());
                workspaces.push([vec![dir], found].concat());
            }
            Err(error) => findings.push(error.finding(UNREADABLE, scope.root())),
        }
    }
    workspaces.extend(ecosystem.has_implied_workspace.then_some(alone));
    workspaces
}

/// Those of one package's ranges that differ from the most common, or from the first of equals.
fn strays(all: &[Declared], root: &Path) -> Vec<Finding> {
    let mut uses = BTreeMap::<_, usize>::new();
    all.iter().for_each(|it| *uses.entry(&it.range).or_default() += 1);
    let Some(usual) = all.iter().rev().max_by_key(|it| uses[&it.range]) else { return Vec::new() };
    let there = text::relative(root, &usual.file);
    let stray = |Declared { name, range, file, line }: &Declared| {
        let message = format!("`{name}` is `{range}` here but `{}` in {}", usual.range, there.display());
        let remedy = if numbers(range) > numbers(&usual.range) {
            format!("write `{range}` in the other manifests too, or `{}` here", usual.range)
        } else {
            format!("write `{}` here too", usual.range)
        };
        let finding = Finding::error(RULE, message).file(text::relative(root, file)).line(*line);
        finding.remedy(remedy + ", then update the lockfile")
    };
    all.iter().filter(|it| it.range != usual.range).map(stray).collect()
}

/// Enough to tell which of two ranges starts higher.
fn numbers(range: &str) -> Vec<u64> {
    range.split(|c: char| !c.is_ascii_digit()).filter_map(|number| number.parse().ok()).collect()
}

fn npm_ranges(dir: &Path, is_shared: IsShared<'_>) -> Read<Vec<Declared>> {
    let Some(manifest) = npm::PackageJson::read(dir)? else { return Ok(Vec::new()) };
    let mut all = Vec::new();
    // A peer range says what users may have, and is meant to be wide.
    for (key, section) in manifest.sections().into_iter().filter(|(key, _)| *key != "peerDependencies") {
        for (name, range) in section.iter().filter(|(name, _)| is_shared(name)) {
            let (file, line) = (manifest.file.clone(), manifest.line(&[key, name]));
            all.push(Declared { name: name.clone(), range: range.clone(), file, line });
        }
    }
    Ok(all)
}

fn cargo_ranges(dir: &Path, is_shared: IsShared<'_>) -> Read<Vec<Declared>> {
    let Some(manifest) = cargo::CargoToml::read(dir)? else { return Ok(Vec::new()) };
    let inherited = manifest.workspace.iter().map(|it| (vec!["workspace", "dependencies"], &it.dependencies));
    let mut all = Vec::new();
    for (keys, section) in inherited.chain(manifest.sections()) {
        for (key, dependency) in section {
            let name = cargo::crate_name(key, dependency);
            let range = dependency.get("version").unwrap_or(dependency).as_str();
            if let Some(range) = range.filter(|_| is_shared(name)) {
                let (file, line) = (manifest.file.clone(), manifest.line(&[&keys[..], &[key]].concat()));
                all.push(Declared { name: name.to_owned(), range: range.replace(' ', ""), file, line });
            }
        }
    }
    Ok(all)
}

fn python_ranges(dir: &Path, is_shared: IsShared<'_>) -> Read<Vec<Declared>> {
    let Some(manifest) = python::Pyproject::read(dir)? else { return Ok(Vec::new()) };
    let mut all = Vec::new();
    for requirement in manifest.requirements() {
        let (name, rest) = python::split_requirement(requirement);
        let range = rest.split_once(']').map_or(rest, |(_extras, range)| range).replace([' ', '(', ')'], "");
        // A range with a marker is for other Pythons or platforms, and a bare name asks for none.
        if is_shared(&name) && !range.is_empty() && !range.contains(';') {
            let line = text::line_at(&manifest.text, manifest.text.find(requirement).unwrap_or(0));
            all.push(Declared { name, range, file: manifest.file.clone(), line });
        }
    }
    Ok(all)
}
