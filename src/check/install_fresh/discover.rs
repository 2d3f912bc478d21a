//! Which projects to check.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::manager::{LOCKFILES, Lock, Manager};
use super::samples::{self, Samples};
use super::survey::Rule;
use crate::check::Task;
use crate::model::{Finding, Globs, Result, text};
use crate::workspace::npm::{self, PackageJson};
use crate::workspace::{cargo, python};

/// Lockfiles of other managers, with whether each stands in for one of the npm family.
const UNSUPPORTED: [(&str, bool); 8] = [
    ("bun.lock", true),
    ("bun.lockb", true),
    ("deno.lock", true),
    ("poetry.lock", false),
    ("pdm.lock", false),
    ("Pipfile.lock", false),
    ("Gemfile.lock", false),
    ("composer.lock", false),
];

#[derive(Default)]
pub struct Found {
    pub locks: Vec<Lock>,
    /// Lockfiles by the reason for not checking them.
    pub left_alone: BTreeMap<&'static str, Vec<String>>,
    pub findings: Vec<Finding>,
}

pub fn projects(task: &Task<'_>, exclude: &Globs) -> Result<Found> {
    let (project, home) = (task.project, &*task.shell.dir);
    let excluded = exclude.matcher(&project.root, home)?;
    let mut found = Found::default();
    let mut workspaces = Workspaces::default();
    let samples = Samples::new(project);
    for dir in candidates(task)? {
        let mut leave = |why, file: &Path| {
            found.left_alone.entry(why).or_default().push(project.relative(file).display().to_string());
        };
        let is_sample = dir.strip_prefix(home).is_ok_and(samples::is_named_as_one);
        for (name, _) in UNSUPPORTED.iter().filter(|(name, _)| !is_sample && dir.join(name).exists()) {
            leave("another package manager's", &dir.join(name));
        }
        let locks = locks_in(&dir);
        let in_use = manager_in_use(&dir, &locks);
        for lock in locks {
            let is_above = !dir.starts_with(home);
            if is_above && !governs(task, &lock, &found.locks) {
                continue;
            }
            if excluded.matches(&lock.file) || excluded.matches(&dir) {
                leave("excluded", &lock.file);
            } else if lock.manager.manifest() == npm::MANIFEST
                && in_use.is_some_and(|it| it != lock.manager.name())
            {
                leave("the project uses another manager", &lock.file);
            } else if dir != home && !dir.join(lock.manager.manifest()).exists() {
                leave("no manifest beside it", &lock.file);
            } else if workspaces.has_member(&lock) {
                leave("its workspace's lockfile counts instead", &lock.file);
            } else if is_sample && !samples.is_in_use(&lock) {
                leave("samples that are not installed", &lock.file);
            } else {
                workspaces.add(&lock);
                found.locks.push(lock);
            }
        }
    }
    found.findings.extend(missing_lockfile(task, &found.locks));
    Ok(found)
}

/// The task's directory, those above it, nearest first, and those below it that have a lockfile.
fn candidates(task: &Task<'_>) -> Result<Vec<PathBuf>> {
    let (project, home) = (task.project, &*task.shell.dir);
    let names = || LOCKFILES.iter().map(|(name, _)| name).chain(UNSUPPORTED.iter().map(|(name, _)| name));
    let is_lockfile = |file: &&PathBuf| {
        file.file_name().is_some_and(|own| names().any(|name| own == *name))
            && !file.iter().any(|part| part == "node_modules" || part == ".venv")
    };
    let below: BTreeSet<_> = (project.files()?.iter().filter(is_lockfile))
        .filter_map(|file| Some(project.root.join(file).parent()?.to_owned()))
        .filter(|dir| dir.starts_with(home) && dir != home)
        .collect();
    let above = home.ancestors().take_while(|dir| *dir == home || dir.starts_with(project.top()));
    Ok(above.map(Path::to_owned).chain(below).collect())
}

fn locks_in(dir: &Path) -> Vec<Lock> {
    let all = LOCKFILES.iter().map(|&(name, manager)| Lock { file: dir.join(name), manager });
    let mut locks: Vec<_> = all.filter(|lock| lock.file.symlink_metadata().is_ok()).collect();
    locks.dedup_by_key(|lock| lock.manager);
    locks
}

/// Whether a lockfile above the task's directory is for what is there: the nearest for a manifest on
/// the way up, or else the nearest of any kind that the gate has.
fn governs(task: &Task<'_>, lock: &Lock, nearer: &[Lock]) -> bool {
    let manifest = lock.manager.manifest();
    let mut way_up = task.shell.dir.ancestors().take_while(|dir| *dir != lock.dir());
    if way_up.any(|dir| dir.join(manifest).exists()) {
        nearer.iter().all(|near| near.manager.manifest() != manifest)
    } else {
        lock.dir().starts_with(&task.project.root) && nearer.iter().all(|near| near.dir() == lock.dir())
    }
}

/// Where several lockfiles serve one package.json: the manager that it names, or else that installed it.
fn manager_in_use(dir: &Path, locks: &[Lock]) -> Option<&'static str> {
    let rivals: Vec<_> = locks.iter().filter(|lock| lock.manager.manifest() == npm::MANIFEST).collect();
    let has_unsupported = has_unsupported_node_lockfile(dir);
    if rivals.len() + usize::from(has_unsupported) < 2 {
        return None;
    }
    let named = PackageJson::read(dir).ok().flatten().and_then(|manifest| manifest.value.package_manager);
    let named = named.as_deref().and_then(|named| named.split('@').next());
    let named = rivals.iter().find(|lock| Some(lock.manager.name()) == named);
    let installed = || {
        rivals
            .iter()
            .filter_map(|lock| Some((lock.mark()?.metadata().ok()?.modified().ok()?, lock)))
            .max_by_key(|(time, _)| *time)
    };
    let chosen = named.or_else(|| Some(installed()?.1)).map(|lock| lock.manager.name());
    chosen.or_else(|| (has_unsupported && dir.join("node_modules").exists()).then_some("another"))
}

fn has_unsupported_node_lockfile(dir: &Path) -> bool {
    UNSUPPORTED.iter().any(|(name, is_node)| *is_node && dir.join(name).exists())
}

/// The members of the workspaces found so far, read only if a lockfile turns up inside one.
#[derive(Default)]
struct Workspaces(HashMap<(PathBuf, &'static str), Option<Vec<PathBuf>>>);

impl Workspaces {
    fn add(&mut self, lock: &Lock) {
        self.0.insert((lock.dir().to_owned(), lock.manager.manifest()), None);
    }

    fn has_member(&mut self, lock: &Lock) -> bool {
        let manifest = lock.manager.manifest();
        let members_of = match lock.manager {
            // pnpm can be set to give each member a lockfile, and every Go module has its own.
            Manager::Go => return false,
            Manager::Pnpm if lock.mark().is_some() => return false,
            Manager::Npm | Manager::Pnpm | Manager::Yarn => npm::members,
            Manager::Uv => python::members,
            Manager::Cargo => cargo::members,
        };
        lock.dir().ancestors().skip(1).any(|root| {
            self.0.get_mut(&(root.to_owned(), manifest)).is_some_and(|members| {
                let members = members.get_or_insert_with(|| members_of(root).unwrap_or_default());
                members.binary_search_by(|member| member.as_path().cmp(lock.dir())).is_ok()
            })
        })
    }
}

fn missing_lockfile(task: &Task<'_>, locks: &[Lock]) -> Option<Finding> {
    let (project, home) = (task.project, &*task.shell.dir);
    let finding = |message| Finding::error(Rule::NoLockfile.name(), message);
    if locks.is_empty() {
        let place = if home == project.root { "this project".into() } else { text::dir_name(task.dir) };
        let remedy = "install once and commit the lockfile, or remove this stage; gate reads those of npm, pnpm, yarn, uv, Cargo and Go";
        return Some(finding(format!("there is no lockfile to check in {place}")).remedy(remedy));
    }
    // Another ecosystem's lockfile says nothing of a package.json's dependencies.
    let has_lockfile = |dir: &Path| {
        has_unsupported_node_lockfile(dir)
            || locks_in(dir).iter().any(|lock| lock.manager.manifest() == npm::MANIFEST)
    };
    let is_member =
        |root| npm::members(root).is_ok_and(|members| members.iter().any(|member| member == home));
    let is_locked = home.ancestors().any(|dir| has_lockfile(dir) && (dir == home || is_member(dir)));
    let manifest = if is_locked { None } else { PackageJson::read(home).ok()? }?;
    let has_dependencies = !manifest.dependencies.is_empty() || !manifest.dev_dependencies.is_empty();
    has_dependencies.then(|| {
        finding("package.json has dependencies, but there is no lockfile for them".to_owned())
            .file(project.relative(&manifest.file))
            .remedy("install once and commit the lockfile")
    })
}
