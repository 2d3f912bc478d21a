//! pnpm: the importers against the manifests, and the snapshots against the disk.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::modules;
use super::pnpm_settings::{Settings, overridden_name};
use super::tree::{self, Edge, Locked, Target, Tree};
use super::{Package, compare, declared, read_package, report_gone, report_unrecorded};
use crate::check::install_fresh::survey::{Checked, Rule, Survey};
use crate::formats::lockfile::pnpm::{Lockfile, SECTIONS, dependencies};
use crate::formats::yaml::Node;
use crate::model::text;
use crate::workspace::node_modules::MODULES;
use crate::workspace::npm::{PackageJson, local_path};
use crate::workspace::{Manifest, Unreadable};

pub fn check(survey: &mut Survey<'_>) -> Checked {
    let lock = survey.read_lockfile(Lockfile::parse)?;
    // pnpm's record of how it installed.
    let layout = Manifest::yaml(survey.dir.join("node_modules/.modules.yaml"))?;
    let layout = |key| layout.as_ref()?.get(key).map(Node::text);
    let settings = Settings::read(survey, layout("packageManager"))?;
    settings.check(survey, &lock.document)?;
    check_manifests(survey, &lock, &settings)?;
    if !survey.is_clean() {
        return Ok(());
    }
    let modules = survey.dir.join(MODULES);
    let store = modules.join(layout("virtualStoreDir").unwrap_or(".pnpm"));
    let mut tree = tree_of(survey, &lock, layout("nodeLinker") == Some("hoisted"))?;
    tree.store = store.canonicalize().ok().filter(|_| !store.is_symlink());
    let record =
        [&store, &modules.join(".pnpm")].map(|dir| dir.join("lock.yaml")).into_iter().find(|it| it.exists());
    // pnpm's copy of the lockfile as it installed it, if that differs.
    let parse = |text: &str| {
        (text.is_empty() || !lock.text.ends_with(text)).then(|| Lockfile::parse(text)).transpose()
    };
    let record =
        record.map(|file| Manifest::read(file, parse)).transpose()?.flatten().and_then(|it| it.value);
    tree.seems_installed = record.is_none();
    tree::check(survey, &tree);
    if survey.is_clean() {
        check_scripts(survey, &modules);
        record.iter().for_each(|record| check_record(survey, &lock, record));
    }
    Ok(())
}

fn check_manifests(survey: &mut Survey<'_>, lock: &Lockfile, settings: &Settings) -> Checked {
    let mut unrecorded: BTreeSet<&Path> =
        settings.members.iter().map(PathBuf::as_path).chain([survey.dir]).collect();
    for (path, importer) in &lock.importers {
        let dir = text::normal(&survey.dir.join(path));
        let is_member = unrecorded.remove(&*dir);
        match PackageJson::read(&dir)? {
            Some(package) if is_member => compare_with_importer(survey, &package, importer, &lock.document),
            None if dir == survey.dir && dependencies(importer).next().is_none() => {}
            None if dir.join("package.yaml").exists() || dir.join("package.json5").exists() => {}
            _ => report_gone(survey, &dir, importer.line),
        }
    }
    for dir in unrecorded.into_iter().filter(|dir| dir.join("package.json").exists()) {
        let has_own_lockfile =
            dir != survey.dir && lock.importers.len() == 1 && dir.join("pnpm-lock.yaml").exists();
        if !has_own_lockfile && !declared(&read_package(dir)?.value, &SECTIONS).is_empty() {
            report_unrecorded(survey, dir);
        }
    }
    Ok(())
}

fn compare_with_importer(survey: &mut Survey<'_>, package: &Package, importer: &Node, lock: &Node) {
    let is_set = |name| lock.at(&["settings", name]).and_then(Node::as_bool) == Some(true);
    let peers = is_set("autoInstallPeers").then_some("peerDependencies");
    let mut declared = declared(package, &SECTIONS.into_iter().chain(peers).collect::<Vec<_>>());
    let mut copy = BTreeMap::new();
    for (section, name, value) in dependencies(importer) {
        copy.insert(name.text(), value.get("specifier").map(Node::text).unwrap_or_default());
        if let Some((wanted, _)) =
            declared.get(name.text()).filter(|(it, _)| *it != section && SECTIONS.contains(it))
        {
            let message = format!("{} is in {wanted} here, but in {section} in the lockfile", name.text());
            survey.report(Rule::Unlocked, (package, [*wanted, name.text()]), message);
        }
    }
    if is_set("excludeLinksFromLockfile") {
        declared.retain(|name, (_, range)| copy.contains_key(name) || !range.starts_with("link:"));
    }
    // A hook may add dependencies that no manifest has.
    if lock.get("pnpmfileChecksum").is_some() {
        copy.retain(|name, _| declared.contains_key(name));
    }
    // The lockfile has the range that an override put in place of the manifest's.
    for (selector, replacement) in lock.get("overrides").into_iter().flat_map(Node::entries) {
        let (name, replacement) = (overridden_name(selector.text()), replacement.text());
        match (declared.get_mut(name), copy.get(name)) {
            (Some(_), None) if replacement == "-" => _ = declared.remove(name),
            (Some((_, range)), Some(&locked))
                if locked == replacement || local_path(replacement).and(local_path(locked)).is_some() =>
            {
                *range = locked;
            }
            _ => {}
        }
    }
    compare(survey, package, &declared, &copy);
}

fn tree_of<'a>(survey: &Survey<'_>, lock: &'a Lockfile, is_hoisted: bool) -> Checked<Tree<'a>> {
    let edges = |node: &'a Node, dir: &Path| -> Checked<Vec<Edge<'a>>> {
        let edge = |(section, name, value): (&str, &'a Node, &'a Node)| {
            let reference = value.get("version").unwrap_or(value).text();
            let target = match reference.strip_prefix("link:") {
                Some(path) => Some(Target::Directory(dir.join(path))),
                None => lock.find(name.text(), reference).map(Target::Package),
            };
            let cause = || format!("it has no entry for {}@{reference}", name.text());
            let target = target.ok_or_else(|| Unreadable {
                line: Some(name.line),
                ..Unreadable::new(survey.lockfile, cause())
            })?;
            let is_optional = section == "optionalDependencies" || reference.starts_with("runtime:");
            Ok(Edge { name: name.text(), target, is_optional, line: name.line })
        };
        dependencies(node).map(edge).collect()
    };
    let mut tree = Tree::default();
    for (path, importer) in &lock.importers {
        let dir = text::normal(&survey.dir.join(path));
        tree.roots.push((dir.clone(), edges(importer, &dir)?));
    }
    for package in &lock.packages {
        let mut edges = edges(&package.snapshot, survey.dir)?;
        // With one copy for all, a package takes whichever peers are hoisted.
        edges.retain(|edge| !is_hoisted || package.facts.at(&["peerDependencies", edge.name]).is_none());
        tree.packages.push(Locked {
            name: package.name(),
            version: package.version(),
            edges,
            is_wanted: true,
        });
    }
    Ok(tree)
}

/// The scripts in `.bin` hold absolute paths, so those of a copy load the original's packages.
fn check_scripts(survey: &mut Survey<'_>, modules: &Path) {
    let scripts = modules.join(".bin").read_dir().into_iter().flatten().flatten();
    let search_path =
        scripts.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file())).find_map(|entry| {
            let script = Manifest::read(entry.path(), |_| Ok(())).ok()??;
            Some(script.text.split_once("export NODE_PATH=\"/")?.1.split_once('"')?.0.to_owned())
        });
    let Some(search_path) = search_path.map(|path| format!("/{path}")) else { return };
    let is_here =
        |entry: &str| modules::real(Path::new(entry)).is_some_and(|entry| entry.starts_with(survey.dir));
    if !search_path.contains(&format!("{}/", modules.display())) && !search_path.split(':').any(is_here) {
        let origin = search_path.split("/node_modules").next().unwrap_or_default();
        let message = format!(
            "{} was installed in {origin}, and its scripts still load from there",
            survey.show(modules)
        );
        survey.report_removing(modules, Rule::Foreign, modules, message);
    }
}

/// One version may have another patch, commit or archive. pnpm's copy of what it installed tells.
fn check_record(survey: &mut Survey<'_>, lock: &Lockfile, record: &Lockfile) {
    for installed in &record.packages {
        match lock.package(&installed.id) {
            Some(locked) if locked.integrity().zip(installed.integrity()).is_none_or(|(a, b)| a == b) => {}
            Some(locked) => {
                let message = format!("{} came from another source than the lockfile's", locked.id);
                survey.report(Rule::Stale, locked.line, message);
            }
            None => {
                let message = format!("{} is installed, but is not in the lockfile", installed.id);
                survey.report(Rule::Stale, survey.lockfile, message);
            }
        }
    }
    let importers: BTreeMap<_, _> = lock.importers.iter().map(|(path, importer)| (path, importer)).collect();
    for (path, installed) in &record.importers {
        let Some(importer) = importers.get(path) else { continue };
        let locked: BTreeSet<_> = dependencies(importer).map(|(_, name, _)| name.text()).collect();
        for (_, name, _) in dependencies(installed).filter(|(_, name, _)| !locked.contains(name.text())) {
            let link = survey.dir.join(path).join(MODULES).join(name.text());
            let message =
                format!("{} is installed, but is a dependency no longer", survey.show(&text::normal(&link)));
            survey.report(Rule::Extraneous, importer.line, message);
        }
    }
}
