//! pnpm's and yarn's lockfiles say what depends on what, but not where it goes. So each dependency is
//! followed on disk as Node would follow it, which holds for any layout of `node_modules`.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::modules::{self, Installed};
use crate::check::install_fresh::samples::is_tracked;
use crate::check::install_fresh::survey::{Rule, Survey};
use crate::formats::lockfile::range::same_version;
use crate::workspace::node_modules::{self, MODULES};
use crate::workspace::npm::MANIFEST;

#[derive(Default)]
pub struct Tree<'a> {
    /// The project and its workspaces, each with its dependencies.
    pub roots: Vec<(PathBuf, Vec<Edge<'a>>)>,
    pub packages: Vec<Locked<'a>>,
    /// Where packages may live outside the checkout.
    pub store: Option<PathBuf>,
    /// Whether the package manager's record says that all is installed, so that it would repair nothing.
    pub seems_installed: bool,
}

pub struct Locked<'a> {
    pub name: &'a str,
    pub version: Option<&'a str>,
    pub edges: Vec<Edge<'a>>,
    /// Whether the lockfile has a use for it.
    pub is_wanted: bool,
}

pub struct Edge<'a> {
    pub name: &'a str,
    pub target: Target,
    pub is_optional: bool,
    /// In the lockfile.
    pub line: usize,
}

pub enum Target {
    /// An index into the packages.
    Package(usize),
    Directory(PathBuf),
}

struct Found {
    path: PathBuf,
    real: PathBuf,
    installed: Option<Installed>,
}

struct Walk<'a, 's> {
    tree: &'a Tree<'a>,
    survey: &'a mut Survey<'s>,
    /// Every place in a `node_modules` that was looked at.
    places: HashMap<PathBuf, Option<Rc<Found>>>,
    /// The places that a dependency led to.
    reached: HashSet<PathBuf>,
    /// The versions of each name that the lockfile has a use for.
    versions: HashMap<&'a str, Vec<Option<&'a str>>>,
}

pub fn check(survey: &mut Survey<'_>, tree: &Tree<'_>) {
    let is_needed = tree.roots.iter().flat_map(|(_, edges)| edges).any(|edge| !edge.is_optional);
    if !modules::are_usable(survey, tree.roots.iter().map(|(dir, _)| dir.as_path()), is_needed) {
        return;
    }
    let mut versions: HashMap<_, Vec<_>> = HashMap::new();
    for package in tree.packages.iter().filter(|package| package.is_wanted) {
        versions.entry(package.name).or_default().push(package.version);
    }
    let mut walk = Walk { tree, survey, places: HashMap::new(), reached: HashSet::new(), versions };
    walk.survey.needs_clean_install = tree.seems_installed;
    walk.follow_all();
    walk.survey.needs_clean_install = false;
    walk.find_extraneous();
}

impl Walk<'_, '_> {
    fn follow_all(&mut self) {
        let roots = self.tree.roots.iter().map(|(dir, edges)| (dir.clone(), edges, None::<Rc<Found>>));
        let mut pending: VecDeque<_> = roots.collect();
        let (mut visited, mut missing) = (HashSet::new(), HashSet::new());
        while let Some((dir, edges, owner)) = pending.pop_front() {
            let owner = owner.as_ref().and_then(|owner| owner.installed.as_ref());
            for edge in edges.iter().filter(|edge| !owner.is_some_and(|owner| owner.bundles(edge.name))) {
                match (self.resolve(&dir, edge.name), &edge.target) {
                    (None, _) => {
                        if !edge.is_optional && missing.insert(edge.name) {
                            let needer = owner
                                .map_or_else(|| self.survey.show(&dir.join(MANIFEST)), |it| it.name.clone());
                            self.survey.report(
                                Rule::Missing,
                                edge.line,
                                format!("{} is not installed for {needer}", edge.name),
                            );
                        }
                    }
                    (Some(found), Target::Directory(target)) => {
                        self.reached.insert(found.path.clone());
                        modules::check_link(self.survey, &found.path, target, edge.line);
                    }
                    (Some(found), &Target::Package(index)) => {
                        let package = &self.tree.packages[index];
                        if edge.is_optional && self.stands_in_for(&found, package) {
                            continue;
                        }
                        self.reached.insert(found.path.clone());
                        if visited.insert((found.real.clone(), index)) && self.is_right(&found, package, edge)
                        {
                            pending.push_back((found.real.clone(), &package.edges, Some(found)));
                        }
                    }
                }
            }
        }
        self.survey.packages = Some(visited.len());
    }

    /// As Node does, but never above the project, where there may be another checkout's packages.
    fn resolve(&mut self, from: &Path, name: &str) -> Option<Rc<Found>> {
        for dir in from.ancestors().filter(|dir| !dir.ends_with(MODULES)) {
            let path = dir.join(MODULES).join(name);
            if !self.places.contains_key(&path) {
                let found = self.look_at(&path).map(Rc::new);
                self.places.insert(path.clone(), found);
            }
            let found = &self.places[&path];
            if found.is_some() || dir == self.survey.dir {
                return found.clone();
            }
        }
        None
    }

    fn look_at(&mut self, path: &Path) -> Option<Found> {
        let is_link = path.symlink_metadata().ok()?.is_symlink();
        let real = if is_link { modules::real(path)? } else { path.to_owned() };
        let installed = Installed::read(&real).unwrap_or_else(|error| {
            modules::report_broken(self.survey, &error);
            None
        });
        let is_there = installed.as_ref().map_or(is_link, |installed| !installed.mocked);
        is_there.then(|| Found { path: path.to_owned(), real, installed })
    }

    /// Reports how `found` is not `package`.
    fn is_right(&mut self, found: &Found, package: &Locked<'_>, edge: &Edge<'_>) -> bool {
        let Found { path, real, installed } = found;
        let is_stored = self.tree.store.as_ref().is_some_and(|store| real.starts_with(store));
        if real != path && !is_stored && !self.survey.is_own(real) {
            modules::report_link_out(self.survey, path, real, edge.line);
            return false;
        }
        // Only an alias is sure to name the package as it names itself.
        let name = Some(package.name).filter(|name| *name != edge.name);
        let (rule, is) = match installed.as_ref().map(|it| it.difference(name, package.version)) {
            Some(None) => return true,
            Some(Some(difference)) => (Rule::Stale, difference),
            None if edge.is_optional => return false,
            None => (Rule::Missing, "is a link to no package".to_owned()),
        };
        self.survey.report(rule, edge.line, format!("{} {is}", self.survey.show(path)));
        false
    }

    /// Where an optional package was skipped, Node may find another version further up.
    fn stands_in_for(&self, found: &Found, package: &Locked<'_>) -> bool {
        found
            .installed
            .as_ref()
            .is_some_and(|it| it.difference(None, package.version).is_some() && self.is_locked(it))
    }

    fn is_locked(&self, installed: &Installed) -> bool {
        let mut versions = self.versions.get(&*installed.name).into_iter().flatten();
        versions.any(|version| version.is_none_or(|version| same_version(version, &installed.version)))
    }

    /// What the project's own code could import, although a clean install would not have it.
    fn find_extraneous(&mut self) {
        let roots: HashSet<_> = self.tree.roots.iter().map(|(dir, _)| dir).collect();
        for modules in self.tree.roots.iter().map(|(dir, _)| dir.join(MODULES)) {
            for entry in node_modules::list(&modules) {
                let path = modules.join(entry.name);
                if self.reached.contains(&path) {
                    continue;
                }
                if let Some(Found { real, installed: Some(installed), .. }) = self.look_at(&path)
                    && !roots.contains(&real)
                    && !self.is_locked(&installed)
                    && !is_tracked(self.survey.task.project, &path.join(MANIFEST))
                {
                    if self.survey.is_own(&real) {
                        let message = installed.extraneous_at(&self.survey.show(&path));
                        self.survey.report_removing(&path, Rule::Extraneous, self.survey.lockfile, message);
                    } else {
                        modules::report_link_out(self.survey, &path, &real, self.survey.lockfile);
                    }
                }
            }
        }
    }
}
