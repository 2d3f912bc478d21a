//! The settings that pnpm copies into its lockfile: switches, overrides, catalogs and patches.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{Package, dereferenced};
use crate::check::install_fresh::survey::{Checked, Rule, Survey};
use crate::formats::lockfile::split_descriptor;
use crate::formats::yaml::Node;
use crate::workspace::Manifest;
use crate::workspace::npm::{PackageJson, pnpm_members, pnpm_workspace};

type Table<'a> = BTreeMap<&'a str, &'a str>;

/// Each with its name in `.npmrc`, and its default.
const SWITCHES: [(&str, &str, bool); 2] = [
    ("autoInstallPeers", "auto-install-peers", true),
    ("excludeLinksFromLockfile", "exclude-links-from-lockfile", false),
];

pub struct Settings {
    /// The members that share the lockfile.
    pub members: Vec<PathBuf>,
    /// The workspace's root, which is above the lockfile where each member has its own.
    root: PathBuf,
    workspace: Option<Manifest<Node>>,
    package: Option<Package>,
    /// From version 11, pnpm reads no settings in package.json or `.npmrc`. Not known before an install.
    reads_package: Option<bool>,
}

impl Settings {
    /// `installer` is such as `pnpm@10.4.1`.
    pub fn read(survey: &Survey<'_>, installer: Option<&str>) -> Checked<Self> {
        let (mut root, mut workspace, mut members) = (survey.dir, None, Vec::new());
        for dir in survey.dir.ancestors().take_while(|dir| dir.starts_with(survey.task.project.top())) {
            let Some(file) = pnpm_workspace(dir)? else { continue };
            let listed = pnpm_members(&file)?.unwrap_or_default();
            if dir == survey.dir {
                (workspace, members) = (Some(file), listed);
            } else if listed.iter().any(|member| member == survey.dir) {
                (root, workspace) = (dir, Some(file));
            }
            break;
        }
        let package = PackageJson::read(root)?;
        let installer = installer.or_else(|| package.as_ref()?.package_manager.as_deref());
        let major = installer.and_then(|it| split_descriptor(it).1.split('.').next()?.parse::<u32>().ok());
        Ok(Self {
            members,
            root: root.to_owned(),
            workspace,
            package,
            reads_package: major.map(|major| major < 11),
        })
    }

    pub fn check(&self, survey: &mut Survey<'_>, lock: &Node) -> Checked {
        self.check_switches(survey, lock)?;
        self.check_overrides(survey, lock);
        self.check_catalogs(survey, lock);
        self.check_patches(survey, lock)
    }

    fn check_switches(&self, survey: &mut Survey<'_>, lock: &Node) -> Checked {
        let npmrc = Manifest::read(self.root.join(".npmrc"), |_| Ok(()))?;
        for (key, key_in_npmrc, default) in SWITCHES {
            let Some(locked) = lock.at(&["settings", key]) else { continue };
            let in_npmrc = npmrc.as_ref().and_then(|file| switch_in(&file.text, key_in_npmrc));
            let in_workspace = self.workspace.as_ref().and_then(|workspace| workspace.get(key)?.as_bool());
            let (old, new) = (in_workspace.or(in_npmrc).unwrap_or(default), in_workspace.unwrap_or(default));
            let readings =
                self.reads_package.map_or([old, new], |is_old| [if is_old { old } else { new }; 2]);
            if locked.as_bool().is_some_and(|locked| !readings.contains(&locked)) {
                let message = format!(
                    "{key} is {} for the project, but {} in the lockfile",
                    readings[0],
                    locked.text()
                );
                survey.report(Rule::Unlocked, locked.line, message);
            }
        }
        Ok(())
    }

    fn check_overrides(&self, survey: &mut Survey<'_>, lock: &Node) {
        let locked = table(lock.get("overrides"));
        let mut readings = self.readings("overrides");
        for (selector, range) in readings.iter_mut().flatten() {
            let in_package =
                || dereferenced(self.package.as_ref()?, range).filter(|_| range.starts_with('$'));
            let resolved = in_package().unwrap_or(range);
            let resolved = resolved
                .strip_prefix("catalog:")
                .and_then(|name| self.catalog(name, overridden_name(selector)))
                .unwrap_or(resolved);
            if locked.get(selector) != Some(range) {
                *range = resolved;
            }
        }
        if !readings.contains(&locked) {
            let selectors =
                readings[0].keys().chain(locked.keys().filter(|it| !readings[0].contains_key(*it)));
            for selector in selectors.filter(|it| readings[0].get(*it) != locked.get(*it)) {
                let [set, locked] = [&readings[0], &locked]
                    .map(|it| it.get(selector).map_or("absent".into(), |it| format!("`{it}`")));
                let message = format!("the override of {selector} is {set}, but {locked} in the lockfile");
                survey.report(Rule::Unlocked, lock.get("overrides").unwrap_or(lock).line, message);
            }
        }
    }

    fn check_catalogs(&self, survey: &mut Survey<'_>, lock: &Node) {
        for (catalog, entries) in lock.get("catalogs").into_iter().flat_map(Node::entries) {
            for (name, entry) in entries.entries() {
                let locked = entry.get("specifier").map(Node::text).unwrap_or_default();
                let range = self.catalog(catalog.text(), name.text());
                if range != Some(locked) {
                    let range = range.map_or("absent".into(), |range| format!("`{range}`"));
                    let message =
                        format!("{} is {range} in the catalog, but `{locked}` in the lockfile", name.text());
                    survey.report(Rule::Unlocked, name.line, message);
                }
            }
        }
    }

    fn check_patches(&self, survey: &mut Survey<'_>, lock: &Node) -> Checked {
        let section = lock.get("patchedDependencies");
        let locked: BTreeMap<_, _> =
            section.into_iter().flat_map(Node::entries).map(|(key, it)| (key.text(), it)).collect();
        let readings = self.readings("patchedDependencies");
        let Some(patches) = readings.iter().find(|patches| patches.keys().eq(locked.keys())) else {
            let message = "the lockfile has other patchedDependencies than the project".to_owned();
            survey.report(Rule::Unlocked, section.unwrap_or(lock).line, message);
            return Ok(());
        };
        for (path, entry) in patches.values().zip(locked.values()) {
            let (file, hash) = (self.root.join(path), entry.get("hash").unwrap_or(entry).text());
            // pnpm 9 and earlier have a shorter kind of hash.
            if hash.len() == 64 && sha256(&file)?.as_deref() != Some(hash) {
                survey.report(
                    Rule::Unlocked,
                    &*file,
                    "this patch has changed since the lockfile was written".to_owned(),
                );
            }
        }
        Ok(())
    }

    /// The values that a setting may have, likeliest first, since versions of pnpm differ on which
    /// file wins when both have it.
    fn readings(&self, key: &str) -> Vec<Table<'_>> {
        let in_workspace = table(self.workspace.as_ref().and_then(|workspace| workspace.get(key)));
        let mut in_package = Table::new();
        if let Some(package) = self.package.as_ref().filter(|_| self.reads_package != Some(false)) {
            let resolutions = package.resolutions.iter().filter(|_| key == "overrides");
            in_package.extend(resolutions.map(|(selector, range)| (&**selector, &**range)));
            let own = package.pnpm.get(key).and_then(Value::as_object).into_iter().flatten();
            in_package.extend(own.filter_map(|(key, value)| Some((&**key, value.as_str()?))));
        }
        let mut readings = vec![in_package.clone().into_iter().chain(in_workspace.clone()).collect()];
        if !in_workspace.is_empty() || self.reads_package.is_none() {
            readings.push(in_workspace);
        }
        readings.extend(Some(in_package).filter(|table| !table.is_empty()));
        readings
    }

    fn catalog(&self, catalog: &str, name: &str) -> Option<&str> {
        super::catalog_range(self.workspace.as_ref()?, catalog, name)
    }
}

/// The `b` of `b`, `b@>1` or `a@1>b@2`.
pub fn overridden_name(selector: &str) -> &str {
    let is_separator = |at: &usize| !selector[..*at].ends_with([' ', '|', '@']);
    let child = selector.match_indices('>').map(|(at, _)| at).find(is_separator);
    split_descriptor(child.map_or(selector, |at| &selector[at + 1..])).0
}

/// A key with no value is on.
fn switch_in(npmrc: &str, key: &str) -> Option<bool> {
    let lines = npmrc.lines().filter_map(|line| line.split([';', '#']).next());
    let mut settings = lines.map(|line| line.split_once('=').unwrap_or((line, "true")));
    settings.rfind(|(name, _)| name.trim() == key).map(|(_, value)| value.contains("true"))
}

fn table(node: Option<&Node>) -> Table<'_> {
    node.into_iter().flat_map(Node::entries).map(|(key, value)| (key.text(), value.text())).collect()
}

fn sha256(file: &Path) -> Checked<Option<String>> {
    let hex = |text: &str| Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect();
    Ok(Manifest::read(file.to_owned(), |text| Ok(hex(text)))?.map(|file| file.value))
}
