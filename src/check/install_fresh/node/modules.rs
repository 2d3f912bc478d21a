//! Looking at what is in `node_modules`.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use crate::check::install_fresh::survey::{Place, Rule, Survey};
use crate::formats::lockfile::range::same_version;
use crate::model::text;
use crate::workspace::node_modules::MODULES;
use crate::workspace::npm::MANIFEST;
use crate::workspace::{Manifest, Unreadable};

/// An installed package's own account of itself.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Installed {
    pub name: String,
    pub version: String,
    /// Set in the stub that yarn leaves for another platform's package.
    pub mocked: bool,
    bundle_dependencies: Value,
    bundled_dependencies: Value,
}

impl Installed {
    pub fn read(dir: &Path) -> Result<Option<Self>, Unreadable> {
        Ok(Manifest::json(dir.join(MANIFEST))?.map(|manifest| manifest.value))
    }

    /// Whether its archive brings its own copy of the dependency.
    pub fn bundles(&self, name: &str) -> bool {
        let lists =
            |bundled: &Value| bundled.as_array().is_some_and(|names| names.iter().any(|it| it == name));
        [&self.bundle_dependencies, &self.bundled_dependencies].into_iter().any(|it| *it == true || lists(it))
    }

    pub fn extraneous_at(&self, place: &str) -> String {
        let version = if self.version.is_empty() { String::new() } else { format!(" ({})", self.version) };
        format!("{place}{version} is installed, but is not in the lockfile")
    }

    /// How it differs from what the lockfile has, as far as that is known.
    pub fn difference(&self, name: Option<&str>, version: Option<&str>) -> Option<String> {
        if let Some(name) = name.filter(|name| *name != self.name) {
            return Some(format!("is the package {}, but the lockfile has {name}", self.name));
        }
        let version = version.filter(|version| !same_version(version, &self.version))?;
        let own = if self.version.is_empty() { "of no version" } else { &self.version };
        Some(format!("is {own}, but the lockfile has {version}"))
    }
}

/// Where `path` really is. A link may lead to a directory that a build has yet to make.
pub fn real(path: &Path) -> Option<PathBuf> {
    let dangling = || Some(text::normal(&path.parent()?.join(path.read_link().ok()?)));
    path.canonicalize().ok().or_else(dangling)
}

/// Whether the `node_modules` of `dirs` are there to compare, and this checkout's own. Reports if not.
pub fn are_usable<'a>(
    survey: &mut Survey<'_>,
    dirs: impl Iterator<Item = &'a Path>,
    is_needed: bool,
) -> bool {
    for dir in dirs {
        survey.reject_link_out(&dir.join(MODULES));
    }
    let modules = survey.dir.join(MODULES);
    if is_needed && !modules.exists() {
        survey.report_uninstalled(&modules);
    }
    survey.is_clean()
}

/// Reports unless `path` leads to the local package at `target`.
pub fn check_link(survey: &mut Survey<'_>, path: &Path, target: &Path, place: impl Place) {
    let target = real(target).unwrap_or_else(|| text::normal(target));
    let Some(actual) = real(path).filter(|actual| *actual != target) else { return };
    let (shown, target) = (survey.show(path), survey.show(&target));
    let (rule, is) = match (actual == path, survey.is_own(&actual)) {
        (true, _) => (Rule::Stale, "is a copy".to_owned()),
        (false, true) => (Rule::Stale, format!("leads to {}", survey.show(&actual))),
        (false, false) => (Rule::Foreign, format!("leads to {}, outside this checkout", actual.display())),
    };
    let message = format!("{shown} {is}, but must be a link to {target}");
    survey.report_removing(&survey.dir.join(MODULES), rule, place, message);
}

pub fn report_link_out(survey: &mut Survey<'_>, path: &Path, actual: &Path, place: impl Place) {
    let message = format!("{} leads to {}, outside this checkout", survey.show(path), actual.display());
    survey.report_removing(&survey.dir.join(MODULES), Rule::Foreign, place, message);
}

pub fn report_broken(survey: &mut Survey<'_>, error: &Unreadable) {
    let message = format!("an installed package.json cannot be read: {}", error.cause);
    survey.report(Rule::Stale, (&*error.file, error.line), message);
}
