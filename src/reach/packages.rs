//! The scripts of package.json, as npm, pnpm, yarn and bun run them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::{Obstacle, Opened, Reach, Reached, Via, derived, start_from, typed};
use crate::formats::shell::{Command, UNKNOWN, fits};
use crate::model::text;
use crate::workspace::Manifest;
use crate::workspace::npm::{self, PackageJson};

type Package = Rc<Manifest<PackageJson>>;

/// What pnpm, yarn and bun do themselves, whatever scripts there are.
const OWN_COMMANDS: &str = "add audit bin cache config constraints create dedupe deploy fetch global import info i init \
    install licenses link list login ls npm outdated pack patch plugin pm prune publish rebuild remove root set setup store \
    unlink up update upgrade version why workspaces";
/// Flags that change neither which scripts run nor whether they can fail.
const HARMLESS: &str = "-s --silent -q --quiet --if-present --parallel --stream --sequential --no-bail --aggregate-output \
    --color --no-color --verbose -v -p -t --topological --topological-dev -i --interlaced --bun --binaries-only -B";

#[derive(Default)]
pub struct Cache {
    manifests: HashMap<PathBuf, Option<Package>>,
    members: HashMap<PathBuf, Vec<PathBuf>>,
}

/// What a package manager was asked to do.
#[derive(Default)]
struct Request<'a> {
    dir: Option<&'a str>,
    /// Names, or directories, of the workspace's members.
    filters: Vec<&'a str>,
    every_member: bool,
    with_root: bool,
    no_hooks: bool,
    /// It has a flag whose effect is not known.
    is_doubtful: bool,
    /// Such as `run`, then the script.
    operands: Vec<&'a str>,
    arguments: &'a [String],
}

impl<'a> Request<'a> {
    /// `None` if a flag lacks its value.
    fn read(manager: &str, mut rest: &'a [String]) -> Option<Self> {
        let mut request = Self::default();
        while let [word, later @ ..] = rest {
            // npm reads flags up to `--`. The others pass on all that follows the script's name.
            let is_named =
                !matches!(request.operands[..], [] | ["run" | "run-script" | "exec" | "workspaces"]);
            if word == "--" || is_named && (manager != "npm" || !word.starts_with('-')) {
                break;
            }
            rest = later;
            let (name, joined) = word.split_once('=').map_or((word.as_str(), None), |(n, v)| (n, Some(v)));
            let mut value = || joined.or_else(|| rest.split_off_first().map(String::as_str));
            match (manager, name) {
                (_, "--prefix" | "-C" | "--dir" | "--cwd") => request.dir = Some(value()?),
                ("npm", "-w" | "--workspace")
                | (_, "--filter" | "-F")
                | ("yarn", "workspace" | "--include") => {
                    request.filters.push(value()?);
                }
                ("pnpm", "-w" | "--workspace-root") | ("yarn", "-T" | "--top-level") => {
                    request.with_root = true
                }
                (_, "--workspaces" | "-ws" | "--ws") | ("pnpm", "-r" | "--recursive") => {
                    request.every_member = true
                }
                (_, "--include-workspace-root") | ("yarn", "-A" | "--all" | "-Ap" | "-Apt" | "-At") => {
                    request.with_root = true;
                }
                (_, "--ignore-scripts") => request.no_hooks = true,
                (_, "--loglevel" | "--reporter" | "--workspace-concurrency" | "--jobs") => _ = value()?,
                ("yarn", "foreach" | "run") if request.operands == ["workspaces"] => {
                    (request.operands, request.every_member) = (Vec::new(), true);
                }
                _ if HARMLESS.split(' ').any(|flag| flag == name) => {}
                _ if word.starts_with('-') => request.is_doubtful = true,
                _ => request.operands.push(word),
            }
        }
        request.arguments =
            rest.split_first().filter(|(first, _)| *first == "--").map_or(rest, |(_, rest)| rest);
        Some(request)
    }

    fn selects(&self) -> bool {
        self.every_member || self.with_root || !self.filters.is_empty()
    }
}

impl Reach {
    pub(super) fn open_package_manager(&mut self, outer: &mut Reached) -> Opened {
        let command = outer.command.clone();
        let Some(request) = Request::read(command.program(), command.arguments()) else { return Ok(()) };
        self.run_request(
            outer,
            &Command { conditional: command.conditional || request.is_doubtful, ..command.clone() },
            &request,
        )?;
        if request.is_doubtful && !outer.inner.is_empty() {
            outer.via = Via::Partly;
        }
        Ok(())
    }

    /// `turbo run lint test` and `lerna run lint` run those scripts of the members, and perhaps more.
    pub(super) fn open_task_runner(&mut self, outer: &mut Reached) -> Opened {
        let command = outer.command.clone();
        let (flags, operands): (Vec<_>, Vec<_>) =
            command.arguments().iter().map(String::as_str).partition(|word| word.starts_with('-'));
        let narrows = |flag: &&str| {
            !["--concurrency", "--continue", "--force", "--log", "--output", "--cache", "--stream", "--color"]
                .iter()
                .any(|it| flag.starts_with(it))
        };
        let Some(tasks) =
            operands.strip_prefix(&["run"]).or((command.program() == "turbo").then_some(&operands))
        else {
            return Ok(());
        };
        let conditional = command.conditional || flags.iter().any(narrows);
        let npm = Command { words: vec!["npm".to_owned()], conditional, ..command.clone() };
        for task in tasks {
            self.run_request(
                outer,
                &npm,
                &Request { every_member: true, operands: vec!["run", task], ..Request::default() },
            )?;
            outer.via = Via::Partly;
        }
        Ok(())
    }

    fn run_request(&mut self, outer: &mut Reached, command: &Command, request: &Request<'_>) -> Opened {
        let manager = command.program();
        let (name, is_script) = match (manager, &request.operands[..]) {
            (_, &["run" | "run-script", name]) => (name, true),
            ("npm" | "pnpm", ["t" | "test"]) => ("test", true),
            ("npm", &[name @ ("start" | "stop")]) => (name, true),
            ("npm", _) | ("bun", ["test" | "build"]) => return Ok(()),
            (_, &["exec", name]) => (name, false),
            (_, &[name]) if !OWN_COMMANDS.split(' ').any(|own| own == name) => (name, true),
            _ => return Ok(()),
        };
        let from = command.path(request.dir.unwrap_or_default());
        let Some(dirs) = self.selected(request, &from)? else { return Ok(()) };
        let with_arguments = |words: &[&str]| {
            words
                .iter()
                .map(|word| (*word).to_owned())
                .chain(request.arguments.iter().cloned())
                .collect::<Vec<_>>()
        };
        // Every way of running a script in one package comes down to this one.
        let plain =
            with_arguments(&[manager, "run", name, "--"][..if request.arguments.is_empty() { 3 } else { 4 }]);
        for dir in dirs {
            let package = self.package_above(&dir)?;
            let has_script =
                is_script && package.as_ref().map(|it| it.scripts.contains_key(name)).unwrap_or(true);
            let here = Command { dir, ..command.clone() };
            let inner = match package {
                Some(package)
                    if has_script && (plain == command.words || request.no_hooks && !request.is_doubtful) =>
                {
                    self.run_script(outer, &package, name, request)?;
                    continue;
                }
                None if plain == command.words => None,
                _ if has_script => derived(&here, plain.clone()),
                _ if manager == "npm" || is_script && request.every_member => None,
                _ => derived(&here, with_arguments(&[name])),
            };
            if let Some(inner) = inner {
                self.launch(outer, inner);
            }
        }
        Ok(())
    }

    fn run_script(
        &mut self,
        outer: &mut Reached,
        package: &Package,
        name: &str,
        request: &Request<'_>,
    ) -> Opened {
        (outer.via, outer.file) = (Via::Recipe, Some(package.file.clone()));
        let is_new_yarn = outer.command.program() == "yarn"
            && package
                .dir()
                .ancestors()
                .take_while(|dir| dir.starts_with(&self.top))
                .any(|dir| dir.join(".yarnrc.yml").exists());
        for prefix in if request.no_hooks || is_new_yarn { &[""][..] } else { &["pre", "", "post"] } {
            let key = format!("{prefix}{name}");
            let Some(script) = package.scripts.get(&key) else { continue };
            let script =
                format!("{script} {}", typed(if prefix.is_empty() { request.arguments } else { &[] }));
            let start = start_from(&Command { dir: package.dir().to_owned(), ..outer.command.clone() });
            self.enter(outer, &script, start, Some((&package.file, package.line(&["scripts", &key]))))?;
        }
        Ok(())
    }

    /// `run-s lint test:*`, or `concurrently "npm:lint" "tsc"`.
    pub(super) fn open_script_runner(&mut self, outer: &mut Reached) -> Opened {
        const PLAIN_FLAGS: &str = "-s -p -l -n -c --serial --sequential --parallel --silent --print-label --print-name \
            --continue-on-error --aggregate-output --kill-others-on-fail --raw --group";
        let command = outer.command.clone();
        let takes_commands = command.program() == "concurrently";
        let is_plain = |flag: &&String| {
            PLAIN_FLAGS.split(' ').any(|it| it == *flag) && (!takes_commands || flag.len() > 2)
        };
        let (flags, tasks): (Vec<_>, Vec<_>) =
            command.arguments().iter().partition(|word| word.starts_with('-'));
        let Some(package) = self.package_above(&command.dir)?.filter(|_| flags.iter().all(is_plain)) else {
            return Ok(());
        };
        outer.via = Via::Launcher;
        for task in tasks {
            let pattern = if takes_commands {
                task.split_once("npm:").map(|(_, name)| name)
            } else {
                Some(task.as_str())
            };
            let scripts = match pattern {
                None => vec![task.clone()],
                Some(name) if !name.contains('*') => vec![format!("npm run {name}")],
                Some(pattern) => {
                    let any_depth = takes_commands || pattern.contains("**");
                    let is_level =
                        |name: &str| any_depth || name.split(':').count() == pattern.split(':').count();
                    let names =
                        package.scripts.keys().filter(|name| fits(pattern, "*", name) && is_level(name));
                    names.map(|name| format!("npm run {}", text::quoted(name))).collect()
                }
            };
            scripts.iter().try_for_each(|script| self.enter(outer, script, start_from(&command), None))?;
        }
        Ok(())
    }

    /// The directories that a request means, unless a filter cannot be worked out.
    fn selected(&mut self, request: &Request<'_>, from: &Path) -> Result<Option<Vec<PathBuf>>, Obstacle> {
        if !request.selects() {
            return Ok(Some(vec![from.to_owned()]));
        }
        let is_obscure = |filter: &&str| {
            filter.contains(UNKNOWN) || filter.contains("...") || filter.contains(['[', '{', '^'])
        };
        let Some((root, members)) = self.workspace_above(from)? else {
            return Ok(request.with_root.then(|| vec![from.to_owned()]));
        };
        if request.filters.iter().any(is_obscure) {
            return Ok(None);
        }
        let mut dirs = Vec::from_iter(request.with_root.then_some(root));
        let (excluding, selecting): (Vec<&str>, Vec<&str>) =
            request.filters.iter().partition(|it| it.starts_with('!'));
        for member in members {
            let name = self.package(&member)?.and_then(|package| package.name.clone()).unwrap_or_default();
            let matches = |filter: &&str| {
                let filter = filter.trim_start_matches('!');
                let path = text::normal(&from.join(filter));
                fits(filter, "*", &name)
                    || member.parent() == Some(&path)
                    || fits(&path.to_string_lossy(), "*", &member.to_string_lossy())
            };
            let by_default = selecting.is_empty() && (request.every_member || !excluding.is_empty());
            if (by_default || selecting.iter().any(matches)) && !excluding.iter().any(matches) {
                dirs.push(member);
            }
        }
        Ok(Some(dirs))
    }

    fn workspace_above(&mut self, from: &Path) -> Result<Option<(PathBuf, Vec<PathBuf>)>, Obstacle> {
        for dir in self.ancestors(from) {
            if !self.packages.members.contains_key(dir) {
                let members = npm::members(dir).map_err(|it| self.obstacle(&it.file, it.line, it.cause))?;
                self.packages.members.insert(dir.to_owned(), members);
            }
            if let Some(members) = self.packages.members.get(dir).filter(|members| !members.is_empty()) {
                return Ok(Some((dir.to_owned(), members.clone())));
            }
        }
        Ok(None)
    }

    fn package_above(&mut self, from: &Path) -> Result<Option<Package>, Obstacle> {
        self.ancestors(from).into_iter().find_map(|dir| self.package(dir).transpose()).transpose()
    }

    /// `from` and the directories above it in the worktree. None, if it is not there yet or is unknown.
    pub(super) fn ancestors<'a>(&self, from: &'a Path) -> Vec<&'a Path> {
        let inside = from.ancestors().take_while(|dir| dir.starts_with(&self.top));
        if from.is_dir() { inside.collect() } else { Vec::new() }
    }

    fn package(&mut self, dir: &Path) -> Result<Option<Package>, Obstacle> {
        if !self.packages.manifests.contains_key(dir) {
            let package = PackageJson::read(dir).map_err(|it| self.obstacle(&it.file, it.line, it.cause))?;
            self.packages.manifests.insert(dir.to_owned(), package.map(Rc::new));
        }
        Ok(self.packages.manifests.get(dir).cloned().flatten())
    }
}
