//! What a step's expressions can see.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::SECRET;
use crate::check::parity::known;
use crate::formats::shell::{self, UNKNOWN};
use crate::formats::workflow::evaluate::{Contexts, Value};
use crate::formats::workflow::{Leg, Variables};
use crate::formats::yaml::Node;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Os {
    Linux,
    Mac,
    Windows,
}

#[derive(Debug, Clone)]
pub struct Scope {
    pub top: PathBuf,
    pub events: Vec<String>,
    pub leg: Leg,
    /// `None` if the runner's labels do not say.
    pub os: Option<Os>,
    /// By lower-case name.
    pub inputs: BTreeMap<String, Value>,
    pub env: shell::Variables,
    /// The job or the step has a secret among its variables.
    pub has_secret: bool,
    pub action_dir: Option<PathBuf>,
}

impl Scope {
    pub fn new(top: &Path, events: Vec<String>) -> Self {
        let (leg, inputs, env) = Default::default();
        Self { top: top.to_owned(), events, leg, os: None, inputs, env, has_secret: false, action_dir: None }
    }

    pub fn set(&mut self, name: &str, value: String) {
        Arc::make_mut(&mut self.env).insert(name.to_owned(), value);
    }

    pub fn add_env(&mut self, env: &Variables) {
        for (name, value) in self.fill_all(env) {
            self.has_secret |= value.contains(SECRET);
            self.set(&name, value);
        }
    }

    pub fn input(&self, name: &str) -> String {
        self.get(&["inputs", name]).text()
    }

    /// The system that the labels of `runs-on` name.
    pub fn os_of(&self, runs_on: &Node) -> Option<Os> {
        let labels: String =
            runs_on.descendants().map(|label| self.fill(label.text()).to_lowercase()).collect();
        let named =
            [("ubuntu", Os::Linux), ("linux", Os::Linux), ("windows", Os::Windows), ("macos", Os::Mac)];
        named.into_iter().find(|(label, _)| labels.contains(label)).map(|(_, os)| os)
    }
}

impl Os {
    pub fn name(self) -> &'static str {
        match self {
            Self::Linux => "Linux",
            Self::Mac => "macOS",
            Self::Windows => "Windows",
        }
    }

    /// Linux counts on a Mac too: most projects check nowhere else, and would be left with no promise.
    pub fn is_foreign(self) -> bool {
        self == Self::Windows || self == Self::Mac && !cfg!(target_os = "macos")
    }
}

impl Contexts for Scope {
    fn get(&self, path: &[&str]) -> Value {
        let lower: Vec<_> = path.iter().map(|part| part.to_lowercase()).collect();
        match lower.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["matrix", ..] => self.leg.get(&path[1..]).into(),
            ["inputs", name] => self.inputs.get(name).cloned().unwrap_or(Value::Null),
            ["env", _] => self.env.get(path[1]).cloned().map_or_else(Value::unknown, Value::Text),
            ["secrets", name] if !known::is_optional_secret(name) => {
                Value::Text(format!("{UNKNOWN}{SECRET}"))
            }
            ["runner", "os"] => self.os.map_or_else(Value::unknown, |os| Value::Text(os.name().to_owned())),
            ["github", "workspace"] => self.top.as_path().into(),
            ["github", "action_path"] => self.action_dir.as_deref().map_or_else(Value::unknown, Value::from),
            ["github", "event_name"] => match &self.events[..] {
                [only] => Value::Text(only.clone()),
                several => Value::OneOf(several.to_vec()),
            },
            ["github", "ref"] | ["github", "event", "ref"] => {
                Value::OneOf(["heads", "pull"].map(|kind| format!("refs/{kind}/{UNKNOWN}")).into())
            }
            ["github", "ref_type"] => Value::Text("branch".to_owned()),
            ["github", "event", "inputs" | "release" | "schedule", ..] => Value::Null,
            _ => Value::unknown(),
        }
    }
}
