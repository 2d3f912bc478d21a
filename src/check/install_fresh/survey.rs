//! The findings about one project, and what every ecosystem needs to make them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::manager::Lock;
use crate::check::Task;
use crate::formats::lockfile::Malformed;
use crate::model::{Finding, text};
use crate::workspace::{Manifest, Unreadable};

/// Of each rule in one project. They share a remedy, so more would tell nothing.
const SHOWN: usize = 10;

pub type Checked<T = ()> = Result<T, Unreadable>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    NoLockfile,
    Unreadable,
    /// The manifests and the lockfile disagree.
    Unlocked,
    Missing,
    Stale,
    Extraneous,
    Foreign,
    /// The package manager gave no answer.
    Unchecked,
}

impl Rule {
    pub fn name(self) -> &'static str {
        match self {
            Self::NoLockfile => "lockfile-missing",
            Self::Unreadable => "lockfile-unreadable",
            Self::Unlocked => "lockfile-stale",
            Self::Missing => "install-missing",
            Self::Stale => "install-stale",
            Self::Extraneous => "install-extraneous",
            Self::Foreign => "install-foreign",
            Self::Unchecked => "install-unchecked",
        }
    }
}

/// Where a finding points. A line may take a parse to find, so it is sought only if the finding is shown.
pub trait Place {
    fn locate(self, lockfile: &Path) -> (PathBuf, Option<usize>);
}

/// A line of the lockfile.
impl Place for usize {
    fn locate(self, lockfile: &Path) -> (PathBuf, Option<usize>) {
        (lockfile.to_owned(), Some(self))
    }
}

impl Place for &Path {
    fn locate(self, _: &Path) -> (PathBuf, Option<usize>) {
        (self.to_owned(), None)
    }
}

impl Place for (&Path, Option<usize>) {
    fn locate(self, _: &Path) -> (PathBuf, Option<usize>) {
        (self.0.to_owned(), self.1)
    }
}

/// The value that keys lead to.
impl<T, const N: usize> Place for (&Manifest<T>, [&str; N]) {
    fn locate(self, _: &Path) -> (PathBuf, Option<usize>) {
        (self.0.file.clone(), Some(self.0.line(&self.1)))
    }
}

/// What a package manager printed.
pub struct Answer {
    pub succeeded: bool,
    pub stdout: String,
    pub stderr: String,
}

pub struct Survey<'a> {
    pub task: &'a Task<'a>,
    pub lockfile: &'a Path,
    pub dir: &'a Path,
    /// How many installed packages were compared.
    pub packages: Option<usize>,
    /// Whether the remedy has to remove `node_modules` first.
    pub needs_clean_install: bool,
    lock: &'a Lock,
    findings: Vec<Finding>,
    counts: BTreeMap<Rule, usize>,
}

impl<'a> Survey<'a> {
    pub fn new(task: &'a Task<'a>, lock: &'a Lock) -> Self {
        let (lockfile, dir) = (&*lock.file, lock.dir());
        Self {
            task,
            lockfile,
            dir,
            packages: None,
            needs_clean_install: false,
            lock,
            findings: Vec::new(),
            counts: BTreeMap::new(),
        }
    }

    pub fn read_lockfile<T>(&self, parse: impl FnOnce(&str) -> Result<T, Malformed>) -> Checked<Manifest<T>> {
        required(self.lockfile, Manifest::read(self.lockfile.to_owned(), parse))
    }

    pub fn is_clean(&self) -> bool {
        self.counts.is_empty()
    }

    /// `path` as messages name it.
    pub fn show(&self, path: &Path) -> String {
        let project = self.task.project;
        text::dir_name(&if path.starts_with(project.top()) {
            project.relative(path)
        } else {
            path.to_owned()
        })
    }

    /// Reports with the rule's usual remedy.
    pub fn report(&mut self, rule: Rule, place: impl Place, message: String) {
        if self.needs_clean_install {
            self.report_removing(&self.dir.join("node_modules"), rule, place, message);
        } else {
            self.report_with(rule, place, message, self.usual_remedy(rule));
        }
    }

    /// Reports what the package manager takes for sound, and so would not repair unless `path` is removed.
    pub fn report_removing(&mut self, path: &Path, rule: Rule, place: impl Place, message: String) {
        let path = text::quoted(&text::dir_name(&text::relative(self.dir, path)));
        self.report_with(rule, place, message, &format!("rm -rf {path} && {}", self.usual_remedy(rule)));
    }

    pub fn report_with(&mut self, rule: Rule, place: impl Place, message: String, command: &str) {
        let count = self.counts.entry(rule).or_default();
        *count += 1;
        if *count <= SHOWN {
            let (file, line) = place.locate(self.lockfile);
            let finding =
                Finding::error(rule.name(), message).file(self.task.project.relative(&file)).line(line);
            self.findings.push(finding.remedy(self.lock.command(self.task, command)));
        }
    }

    /// Reports that the project was never installed, since `path` is not there.
    pub fn report_uninstalled(&mut self, path: &Path) {
        self.report(Rule::Missing, self.lockfile, format!("{} does not exist", self.show(path)));
        let nested = self.dir.strip_prefix(&self.task.shell.dir).ok().filter(|dir| *dir != Path::new(""));
        if let (Some(dir), Some(Finding { remedy: Some(remedy), .. })) = (nested, self.findings.last_mut()) {
            *remedy += &format!("  # or, if the gate has no use for it: with.exclude = [{dir:?}]");
        }
    }

    /// Whether `path`, which has no symbolic links, is in this checkout and not in another inside it.
    pub fn is_own(&self, path: &Path) -> bool {
        let mut apart = path.ancestors().take_while(|above| !self.dir.starts_with(above));
        let is_worktree = |dir: &Path| {
            std::fs::read(dir.join(".git"))
                .is_ok_and(|link| memchr::memmem::find(&link, b"/worktrees/").is_some())
        };
        path.starts_with(self.task.project.top()) && !apart.any(is_worktree)
    }

    /// Reports `path` if it is a symbolic link that leaves the checkout, and says whether it did.
    pub fn reject_link_out(&mut self, path: &Path) -> bool {
        let target = path.is_symlink().then(|| path.canonicalize().ok()).flatten();
        let Some(target) = target.filter(|target| !self.is_own(target)) else { return false };
        let message = format!("{} is a link to {}, outside this checkout", self.show(path), target.display());
        self.report_removing(path, Rule::Foreign, path, message);
        true
    }

    /// Runs the package manager in the project. `None`, with a finding, if it gave no answer.
    pub fn ask(&mut self, arguments: &[&str], variables: &[(&str, &str)]) -> Option<Answer> {
        let (mut shell, manager) = (self.task.shell.clone(), self.lock.manager.name());
        shell.dir = self.dir.to_owned();
        shell.env.extend(variables.iter().copied());
        let captured = (shell.program(manager, arguments).map_err(|error| error.message))
            .and_then(|command| self.task.crew.capture(command, None).map_err(|error| error.to_string()));
        match captured {
            Ok(captured) => Some(Answer {
                succeeded: captured.exit.is_success(),
                stdout: String::from_utf8_lossy(&captured.stdout).into(),
                stderr: String::from_utf8_lossy(&captured.stderr).into(),
            }),
            Err(cause) => {
                self.counts.insert(Rule::Unchecked, 1);
                let finding =
                    Finding::error(Rule::Unchecked.name(), format!("cannot ask {manager}: {cause}"));
                let remedy = format!("install {manager}, or put it on PATH");
                self.findings.push(finding.file(self.task.project.relative(self.lockfile)).remedy(remedy));
                None
            }
        }
    }

    /// Reports a refusal in the package manager's own words, the rest of which go to the log.
    pub fn relay(&mut self, rule: Rule, lead: &str, answer: &Answer) {
        self.task.log.say(answer.stderr.trim_end());
        let lines = || answer.stderr.lines().map(str::trim).filter(|line| !line.is_empty());
        let cause = lines().find_map(|line| line.strip_prefix("error: ")).or_else(|| lines().next());
        self.report(rule, self.lockfile, format!("{lead}: {}", cause.unwrap_or("it failed without a word")));
    }

    pub fn into_findings(mut self) -> Vec<Finding> {
        for (rule, count) in self.counts.iter().filter(|(_, count)| **count > SHOWN) {
            let finding = Finding::error(rule.name(), format!("and {} more of this kind", count - SHOWN));
            let remedy = self.lock.command(self.task, self.usual_remedy(*rule));
            self.findings.push(finding.file(self.task.project.relative(self.lockfile)).remedy(remedy));
        }
        self.findings
    }

    fn usual_remedy(&self, rule: Rule) -> &'static str {
        if rule == Rule::Unlocked { self.lock.manager.relock() } else { self.lock.manager.install() }
    }
}

/// A file that has to be there.
pub fn required<T>(file: &Path, read: Checked<Option<T>>) -> Checked<T> {
    read?.ok_or_else(|| Unreadable::new(file, "there is no such file"))
}
