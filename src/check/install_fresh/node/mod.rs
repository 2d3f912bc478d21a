//! npm, pnpm and yarn, which share package.json and mostly `node_modules`.

mod berry;
mod classic;
mod modules;
pub mod npm;
mod npm_linked;
mod npm_overrides;
mod pnp;
pub mod pnpm;
mod pnpm_settings;
mod tree;
pub mod yarn;

use std::collections::BTreeMap;
use std::path::Path;

use super::survey::{Checked, Place, Rule, Survey, required};
use crate::formats::yaml::Node;
use crate::workspace::Manifest;
use crate::workspace::npm::{MANIFEST, PackageJson};

type Package = Manifest<PackageJson>;

/// Each name with the section and the range that count for it.
type Declared<'a> = BTreeMap<&'a str, (&'static str, &'a str)>;

fn read_package(dir: &Path) -> Checked<Package> {
    required(&dir.join(MANIFEST), PackageJson::read(dir))
}

/// The dependencies in `sections`. For a name in several, the first of them counts.
fn declared<'a>(package: &'a PackageJson, sections: &[&str]) -> Declared<'a> {
    let mut declared = Declared::new();
    for wanted in sections {
        for (section, ranges) in package.sections().into_iter().filter(|(section, _)| section == wanted) {
            for (name, range) in ranges {
                declared.entry(name).or_insert((section, range));
            }
        }
    }
    declared
}

/// Reports where a manifest differs from the lockfile's copy of its ranges.
fn compare(survey: &mut Survey<'_>, package: &Package, declared: &Declared<'_>, copy: &BTreeMap<&str, &str>) {
    for (name, (section, range)) in declared {
        let message = match copy.get(name) {
            Some(locked) if locked == range => continue,
            Some(locked) => format!("{name} is `{range}` here, but `{locked}` in the lockfile"),
            None => format!("{name} is in {section} here, but not in the lockfile"),
        };
        survey.report(Rule::Unlocked, (package, [*section, name]), message);
    }
    for name in copy.keys().filter(|name| !declared.contains_key(*name)) {
        let message = format!("the lockfile still has {name} as a dependency of this package");
        survey.report(Rule::Unlocked, &*package.file, message);
    }
}

fn report_unrecorded(survey: &mut Survey<'_>, member: &Path) {
    let message = format!("the workspace {} is not in the lockfile", survey.show(member));
    survey.report(Rule::Unlocked, &*member.join(MANIFEST), message);
}

fn report_gone(survey: &mut Survey<'_>, member: &Path, place: impl Place) {
    let message = format!("the lockfile has the workspace {}, which is one no longer", survey.show(member));
    survey.report(Rule::Unlocked, place, message);
}

/// An override's range, where `$name` stands for the root's own range of that dependency.
fn dereferenced<'a>(root: &'a PackageJson, range: &'a str) -> Option<&'a str> {
    let Some(name) = range.strip_prefix('$') else { return Some(range) };
    root.sections().into_iter().find_map(|(_, ranges)| ranges.get(name)).map(String::as_str)
}

/// What `catalog:CATALOG` means for `name`, in the settings of pnpm or yarn.
fn catalog_range<'a>(settings: &'a Node, catalog: &str, name: &str) -> Option<&'a str> {
    let catalog = if catalog.is_empty() { "default" } else { catalog };
    let default = || settings.at(&["catalog", name]).filter(|_| catalog == "default");
    settings.at(&["catalogs", catalog, name]).or_else(default).map(Node::text)
}
