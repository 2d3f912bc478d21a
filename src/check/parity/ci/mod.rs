//! Everything that CI runs for a branch push, a pull request or a merge queue.

mod scope;
mod script;
mod steps;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use scope::Scope;
use script::Scripts;

use super::known;
use crate::check::workflows::{File, Workflows};
use crate::formats::shell::{self, UNKNOWN};
use crate::formats::workflow::evaluate::Contexts;
use crate::formats::workflow::{self, Job, Trigger, Uses, Workflow};
use crate::formats::yaml::Node;
use crate::model::{Finding, text};
use crate::reach::{Reach, Reached};

/// Follows [`UNKNOWN`] where the unknown text is a secret.
pub const SECRET: &str = "\u{e001}";
const MAX_STEPS: usize = 200_000;

pub struct Ci {
    /// In the order of the files.
    pub legs: Vec<Leg>,
    /// Files that cannot be read.
    pub unreadable: Vec<Finding>,
    pub has_workflows: bool,
}

/// A job, with one set of values from its matrix.
#[derive(Debug, Default)]
pub struct Leg {
    /// The file's name.
    pub workflow: String,
    pub job: String,
    pub matrix: Vec<(String, String)>,
    /// The other operating system that it runs on.
    pub foreign_os: Option<&'static str>,
    pub has_services: bool,
    pub has_environment: bool,
    /// Its failure does not fail the run.
    pub is_tolerated: bool,
    pub items: Vec<Item>,
}

/// One command, or one step that has none.
#[derive(Debug)]
pub struct Item {
    pub step: Rc<Step>,
    pub line: usize,
    /// As reports print it and exemptions match it.
    pub text: String,
    pub kind: Kind,
    /// Items that run the same script in the same way share it.
    pub reached: Option<Rc<Reached>>,
    pub needs_secret: bool,
}

#[derive(Debug, Default)]
pub struct Step {
    /// As findings name it.
    pub file: PathBuf,
    /// With its expressions put in. Empty for an action whose commands are not known.
    pub script: String,
    pub start: shell::Start,
    pub action: Option<Action>,
    pub is_tolerated: bool,
}

/// A use of another repository's action. Names are in lower case.
#[derive(Debug)]
pub struct Action {
    pub name: String,
    pub version: String,
    pub inputs: BTreeMap<String, String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Kind {
    Setup,
    Check,
    /// A service of GitHub's or another's, which no command stands for.
    Hosted,
    Unreadable(String),
}

struct Walk<'a> {
    workflows: &'a Workflows,
    scripts: Scripts<'a>,
    top: &'a Path,
    legs: Vec<Leg>,
    /// The workflows and actions that led here.
    way: Vec<PathBuf>,
    steps: usize,
}

impl Ci {
    /// `top` is the top of the worktree and `root` the directory of `gate.toml`.
    pub fn read(top: &Path, root: &Path, reach: &mut Reach) -> Self {
        let workflows = Workflows::load(top, root);
        let mut walk = Walk {
            workflows: &workflows,
            scripts: Scripts::new(top, reach),
            top,
            legs: Vec::new(),
            way: Vec::new(),
            steps: 0,
        };
        for file in &workflows.files {
            let triggers = file.content.triggers.iter().filter(|trigger| judges_changes(trigger));
            let events: Vec<_> = triggers.map(|trigger| trigger.event.clone()).collect();
            if !events.is_empty() {
                walk.workflow(file, Scope::new(top, events));
            }
        }
        Self { legs: walk.legs, has_workflows: !workflows.is_empty(), unreadable: workflows.unreadable }
    }
}

fn judges_changes(trigger: &Trigger) -> bool {
    let has = |filter| trigger.filter(filter).is_some();
    match trigger.event.as_str() {
        "push" if has("branches-ignore") => {
            trigger.filter("branches-ignore").is_some_and(|it| !it.contains(&"**"))
        }
        "push" => has("branches") || !has("tags") && !has("tags-ignore"),
        "pull_request" | "pull_request_target" => {
            trigger.filter("types").is_none_or(|types| types != ["closed"])
        }
        event => event == "merge_group",
    }
}

impl Walk<'_> {
    fn workflow(&mut self, file: &File<Workflow>, mut scope: Scope) {
        scope.set("GITHUB_WORKSPACE", self.top.to_string_lossy().into_owned());
        for name in known::RUNNER_FILES {
            scope.set(name, format!("{UNKNOWN}{name}"));
        }
        scope.add_env(&file.content.env);
        // A secret that every job is given says nothing about which of them need it.
        scope.has_secret = false;
        self.way.push(file.path.clone());
        let mut skipped = HashSet::new();
        for job in &file.content.jobs {
            let overrides =
                |it: &Node| ["always", "cancelled", "failure"].iter().any(|call| it.text().contains(call));
            let is_stranded = job.needs.iter().any(|id| skipped.contains(id))
                && !job.condition.as_ref().is_some_and(overrides);
            let unplanned = Scope { leg: workflow::Leg::open(), ..scope.clone() };
            if is_stranded || unplanned.holds(job.condition.as_ref()) == Some(false) {
                skipped.insert(&job.id);
                continue;
            }
            match job.legs() {
                Ok(legs) => {
                    legs.into_iter().for_each(|leg| self.leg(file, job, Scope { leg, ..scope.clone() }))
                }
                Err(error) => {
                    let item = Item::bare(&file.shown, error.line, "matrix", Kind::Unreadable(error.message));
                    self.legs.push(Leg { items: vec![item], ..Leg::of(file, job, &scope) });
                }
            }
        }
        self.way.pop();
    }

    fn leg(&mut self, file: &File<Workflow>, job: &Job, mut scope: Scope) {
        scope.os = job.runs_on.as_ref().and_then(|runs_on| scope.os_of(runs_on));
        if let Some(os) = scope.os {
            scope.set("RUNNER_OS", os.name().to_owned());
        }
        scope.add_env(&job.env);
        let mut leg = Leg::of(file, job, &scope);
        let Some(uses) = &job.uses else {
            self.job_steps(file, job, scope, &mut leg);
            return self.legs.push(leg);
        };
        let called = match Uses::of(uses) {
            Uses::Local(path) => {
                self.workflows.called(path).ok_or("there is no such workflow that can be read")
            }
            _ => Err("the workflow is in another repository"),
        };
        match called.map_err(str::to_owned).and_then(|called| self.may_enter(&called.path).map(|()| called)) {
            Ok(called) => {
                let inputs = scope.inputs_for(&called.content.inputs, &job.with);
                self.workflow(called, Scope { inputs, ..Scope::new(self.top, scope.events) });
            }
            Err(cause) => {
                leg.items.push(Item::bare(&file.shown, uses.line, &uses_text(uses), Kind::Unreadable(cause)));
                self.legs.push(leg);
            }
        }
    }

    fn may_enter(&mut self, path: &Path) -> Result<(), String> {
        self.steps += 1;
        if let Some(first) = self.way.iter().position(|entered| entered == path) {
            let circle: Vec<_> = self.way[first..].iter().map(|path| path.to_string_lossy()).collect();
            Err(format!("the calls form a cycle: {} → {}", circle.join(" → "), path.display()))
        } else if self.steps > MAX_STEPS || self.way.len() > 20 {
            Err("the workflows expand to too many steps".to_owned())
        } else {
            Ok(())
        }
    }
}

/// A `uses` without its version, so that an exemption outlasts an update.
fn uses_text(uses: &Node) -> String {
    format!("uses: {}", uses.text().trim().split('@').next().unwrap_or_default())
}

impl Leg {
    fn of(file: &File<Workflow>, job: &Job, scope: &Scope) -> Self {
        Self {
            workflow: file.path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            job: job.id.clone(),
            matrix: scope
                .leg
                .values
                .iter()
                .map(|(name, value)| (name.clone(), value.text().to_owned()))
                .collect(),
            foreign_os: scope.os.filter(|os| os.is_foreign()).map(scope::Os::name),
            has_services: !job.services.is_empty(),
            has_environment: job.environment.is_some(),
            is_tolerated: job
                .continue_on_error
                .as_ref()
                .is_some_and(|it| scope.value(it).truth() == Some(true)),
            items: Vec::new(),
        }
    }
}

impl Item {
    pub fn command(&self) -> Option<&shell::Command> {
        self.reached.as_ref().map(|reached| &reached.command)
    }

    fn bare(file: &Path, line: usize, text: &str, kind: Kind) -> Self {
        let step = Rc::new(Step { file: file.to_owned(), ..Step::default() });
        Self { step, line, text: shown(text), kind, reached: None, needs_secret: false }
    }

    /// Where it runs, from `root`, with `*` for what is unknown.
    pub fn dir(&self, root: &Path) -> String {
        let dir = self.reached.as_ref().map_or(root, |reached| &reached.command.dir);
        shown(&text::dir_name(&if dir.is_absolute() { text::relative(root, dir) } else { dir.to_owned() }))
    }
}

/// `text` for people.
pub fn shown(text: &str) -> String {
    shell::shown(&text.replace(SECRET, ""))
}
