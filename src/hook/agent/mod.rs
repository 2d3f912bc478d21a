//! The hook of coding agents: one that changed source and claims to be done must have evidence.
//!
//! The start of a session leaves a [`baseline`], shell commands leave [`test_runs`], and [`stop`] weighs
//! the [`claim`] against the [`evidence`] and the [`ledger`].

mod baseline;
mod check;
mod claim;
mod event;
mod evidence;
mod json_text;
mod ledger;
mod memory;
mod runners;
pub mod settings;
mod sources;
mod stop;
mod test_runs;
mod tool;

use serde_json::{Value, json};

pub use event::Event;
use event::Kind;

use crate::config::{Accept, Agent};
use crate::model::{Error, Result};
use crate::project::{Project, Site};

/// What the hook says. By default nothing, which lets the agent go on.
#[derive(Debug, Default)]
pub struct Answer {
    /// Why the agent may not stop.
    block: Option<String>,
    /// For the user.
    notices: Vec<String>,
}

impl Answer {
    /// With only the keys that every agent's schema allows.
    pub fn json(&self) -> Option<Value> {
        /// Claude Code shows no more than 10,000.
        const MAX_CHARS: usize = 9000;
        let cut = |text: &str| text.chars().take(MAX_CHARS).collect::<String>();
        let mut json =
            self.block.as_deref().map(|reason| json!({ "decision": "block", "reason": cut(reason) }));
        if !self.notices.is_empty() {
            let lines: Vec<_> = self.notices.iter().map(|notice| format!("gate: {notice}")).collect();
            json.get_or_insert_default()["systemMessage"] = cut(&lines.join("\n")).into();
        }
        json
    }

    /// The hook's own errors never hold an agent back.
    pub fn give_up(&mut self, error: &Error) {
        let help = error.help.as_ref().map(|help| format!(" ({help})")).unwrap_or_default();
        let cause = crate::report::terminal::inert(&format!("{error}{help}"));
        self.notices.push(format!("the agent hook checked nothing: {cause}"));
    }
}

/// Acts on `event`. The hook's own place, `called_at`, counts only if the event names none.
pub fn respond(event: &Event, called_at: Result<&Site>, answer: &mut Answer) -> Result<()> {
    let site = || match (&event.cwd, called_at.clone()) {
        (Some(cwd), Ok(site)) if *cwd != site.dir => {
            Site::new(&site.dir.join(cwd), site.env.clone(), site.named_config.as_deref())
        }
        (Some(cwd), Err(_)) => Site::new(cwd, crate::sys::env::Env::current(), None),
        (_, site) => site.cloned(),
    };
    match (event.kind(), tool::Call::of(event)) {
        (Kind::Start, _) => baseline::begin(event, &site()?),
        (Kind::BeforeTool, Some(call)) => test_runs::before(&call, &site()?),
        (Kind::AfterTool, Some(call)) => test_runs::after(&call, &site()?),
        (Kind::Stop, _) => stop::judge(event, &site()?, answer),
        _ => Ok(()),
    }
}

/// What is asked of an agent at one site.
struct Policy {
    /// `None` where there is no `gate.toml`.
    project: Option<Project>,
    options: Agent,
}

impl Policy {
    fn at(site: &Site) -> Result<Self> {
        let project = site.config_file().map(|_| site.project()).transpose()?;
        let without_gate = || Agent { accept: Accept::Tests, ..Agent::default() };
        let options = project.as_ref().map_or_else(without_gate, |project| project.config.agent.clone());
        Ok(Self { project, options })
    }

    /// The `test_command`, if its pass is evidence.
    fn test_command(&self) -> Option<&str> {
        let command = self.options.test_command.as_ref().filter(|_| self.options.accept == Accept::Tests);
        command.map(|command| command.0.as_str())
    }
}

/// Whether `word` is in the space-separated `list`.
fn among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}
