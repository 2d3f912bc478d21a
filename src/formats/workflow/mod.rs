//! GitHub Actions workflows and composite actions. A value that may hold `${{ }}` stays a [`Node`],
//! and the larger parts keep their `node` for the keys that are not named here.

pub mod evaluate;
pub mod expression;
mod matrix;
mod read;
mod secrets;

pub use matrix::{Leg, Lookup};

use super::yaml::Node;

#[derive(Debug, Clone)]
pub struct Workflow {
    pub triggers: Vec<Trigger>,
    /// Those of `workflow_call`.
    pub inputs: Vec<Input>,
    pub env: Variables,
    pub defaults: RunSettings,
    pub permissions: Option<Permissions>,
    pub jobs: Vec<Job>,
    pub node: Node,
}

/// One event of `on`.
#[derive(Debug, Clone)]
pub struct Trigger {
    pub event: String,
    settings: Option<Node>,
}

impl Trigger {
    /// The patterns of a filter such as `branches`, `tags-ignore`, `paths` or `types`, if it is given.
    pub fn filter(&self, name: &str) -> Option<Vec<&str>> {
        Some(self.settings.as_ref()?.get(name)?.one_or_many().iter().map(Node::text).collect())
    }
}

/// An input of a reusable workflow or of an action.
#[derive(Debug, Clone)]
pub struct Input {
    pub name: String,
    pub default: Option<Node>,
}

/// The names and scalar values of `env`, `with`, `outputs` or `secrets`.
#[derive(Debug, Clone, Default)]
pub struct Variables {
    pub entries: Vec<(String, Node)>,
    /// What stands for the whole table: an expression, or the `inherit` of `secrets`.
    pub computed: Option<Node>,
}

impl Variables {
    /// Ignores letter case, as GitHub does for inputs.
    pub fn get(&self, name: &str) -> Option<&Node> {
        self.entries.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    pub fn values(&self) -> impl Iterator<Item = &Node> {
        self.entries.iter().map(|(_, value)| value).chain(&self.computed)
    }
}

/// How `run` starts: a step's own keys, or `defaults.run`.
#[derive(Debug, Clone, Default)]
pub struct RunSettings {
    pub shell: Option<Node>,
    pub working_directory: Option<Node>,
}

impl RunSettings {
    /// These, and `defaults` for what they leave out.
    #[must_use]
    pub fn or(&self, defaults: &Self) -> Self {
        let either = |own: &Option<Node>, default: &Option<Node>| own.as_ref().or(default.as_ref()).cloned();
        Self {
            shell: either(&self.shell, &defaults.shell),
            working_directory: either(&self.working_directory, &defaults.working_directory),
        }
    }
}

/// The name of the program in a `shell` such as `/bin/bash -e {0}`.
pub fn shell_program(shell: &str) -> &str {
    shell.split(' ').next().and_then(|path| path.rsplit('/').next()).unwrap_or_default()
}

/// Whether that `shell` reads the language that gate does.
pub fn is_posix(shell: &str) -> bool {
    matches!(shell_program(shell), "bash" | "sh" | "zsh" | "dash" | "msys2")
}

/// `read-all`, `write-all`, or a level for each scope.
#[derive(Debug, Clone)]
pub struct Permissions(Node);

impl Permissions {
    pub fn can_write(&self, scope: &str) -> bool {
        self.0.text() == "write-all" || self.0.get(scope).is_some_and(|level| level.text() == "write")
    }
}

#[derive(Debug, Clone)]
pub struct Job {
    pub id: String,
    /// The line of the id.
    pub line: usize,
    pub needs: Vec<String>,
    /// `if`.
    pub condition: Option<Node>,
    /// A label, a list of them, or a mapping with `group` and `labels`.
    pub runs_on: Option<Node>,
    /// `strategy.matrix`, which [`Self::legs`] expands.
    pub matrix: Option<Node>,
    pub container: Option<Container>,
    pub services: Vec<(String, Container)>,
    /// The name of the deployment environment.
    pub environment: Option<Node>,
    pub continue_on_error: Option<Node>,
    pub timeout_minutes: Option<Node>,
    /// They replace the workflow's.
    pub permissions: Option<Permissions>,
    pub env: Variables,
    pub defaults: RunSettings,
    pub outputs: Variables,
    /// The reusable workflow that the job calls in place of having steps.
    pub uses: Option<Node>,
    pub with: Variables,
    pub secrets: Variables,
    pub steps: Vec<Step>,
    pub node: Node,
}

#[derive(Debug, Clone)]
pub struct Container {
    pub env: Variables,
}

/// It has `run`, `uses` or `parallel`, or else only waits for other steps or cancels them.
#[derive(Debug, Clone)]
pub struct Step {
    /// `if`.
    pub condition: Option<Node>,
    pub continue_on_error: Option<Node>,
    pub env: Variables,
    pub run: Option<Node>,
    pub settings: RunSettings,
    pub uses: Option<Node>,
    pub with: Variables,
    pub parallel: Vec<Step>,
}

/// `steps` in the file's order, each followed by those that it holds under `parallel`.
pub fn all_steps(steps: &[Step]) -> impl Iterator<Item = &Step> {
    let mut pending: Vec<_> = steps.iter().rev().collect();
    std::iter::from_fn(move || pending.pop().inspect(|step| pending.extend(step.parallel.iter().rev())))
}

/// An `action.yml`.
#[derive(Debug, Clone)]
pub struct Action {
    pub inputs: Vec<Input>,
    /// Only a composite action has steps; the others run JavaScript or a container.
    pub steps: Option<Vec<Step>>,
    pub node: Node,
}

/// What a `uses` names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Uses<'a> {
    /// `./path` or `$/path`: a path from the top of this repository.
    Local(&'a str),
    /// `docker://image`.
    Docker(&'a str),
    /// `owner/repository[/path]@version`. GitHub ignores the letter case of `name`.
    Remote { name: &'a str, version: &'a str },
}

impl<'a> Uses<'a> {
    pub fn of(uses: &'a Node) -> Self {
        let text = uses.text().trim();
        if let Some(path) = text.strip_prefix("./").or_else(|| text.strip_prefix("$/")) {
            Self::Local(path)
        } else if let Some(image) = text.strip_prefix("docker://") {
            Self::Docker(image)
        } else {
            let (name, version) = text.split_once('@').unwrap_or((text, ""));
            Self::Remote { name, version }
        }
    }
}
