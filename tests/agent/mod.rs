//! `gate hook agent`, fed the events that coding agents send.

mod errors;
mod install;
mod run_mode;
mod stop;
mod test_runs;

use std::io::{Seek, Write};

use serde_json::{Value, json};

use crate::support::{GATE, Project, Ran};

const STAGE: &str =
    "[[stage]]\nname = 'test'\nrun = 'echo ran >> $OUT/runs; ! grep bug src/app.py || exit 1'\n";

/// A repository with one source file, and `gate.toml` unless that is empty.
fn repository(gate_toml: &str) -> Project {
    let project = Project::empty();
    if !gate_toml.is_empty() {
        project.write("gate.toml", gate_toml);
    }
    project.write("src/app.py", "one\n").write("README.md", "# App\n").commit("Add the app");
    project
}

/// One agent. Its hook starts outside the project, which only the event names.
struct Agent {
    project: Project,
    identity: Value,
}

impl Agent {
    /// One whose start the hook did not see.
    fn unseen(project: &Project, session: &str) -> Self {
        Self { project: project.clone(), identity: json!({ "session_id": session, "cwd": project.dir }) }
    }

    fn start(project: &Project) -> Self {
        let agent = Self::unseen(project, "session");
        agent.send("SessionStart", json!({ "source": "startup" })).is_silent();
        agent
    }

    /// One that has started in a new repository, and edited its source.
    fn at_work(gate_toml: &str) -> (Project, Self) {
        let project = repository(gate_toml);
        let agent = Self::start(&project);
        project.write("src/app.py", "two\n");
        (project, agent)
    }

    fn with(&self, key: &str, value: impl Into<Value>) -> Self {
        let mut identity = self.identity.clone();
        identity[key] = value.into();
        Self { project: self.project.clone(), identity }
    }

    #[track_caller]
    fn send(&self, name: &str, mut event: Value) -> Answer {
        event.as_object_mut().unwrap().extend(self.identity.as_object().unwrap().clone());
        event["hook_event_name"] = name.into();
        hook(&self.project, event.to_string().as_bytes())
    }

    #[track_caller]
    fn says(&self, message: &str) -> Answer {
        let name = if self.identity.get("agent_id").is_some() { "SubagentStop" } else { "Stop" };
        self.send(name, json!({ "stop_hook_active": false, "last_assistant_message": message }))
    }

    /// Says that it is done, and then gives way, so that blocks are never in a row.
    #[track_caller]
    fn claims(&self) -> Answer {
        let answer = self.says("Done.");
        self.says("Not done yet.");
        answer
    }

    #[track_caller]
    fn tool(&self, name: &str, command: &str, response: Value) {
        let input = json!({ "command": command });
        self.send(name, json!({ "tool_name": "Bash", "tool_input": input, "tool_response": response }))
            .is_silent();
    }

    /// A command that succeeds, during which `meanwhile` happens.
    #[track_caller]
    fn runs_while<T>(&self, command: &str, meanwhile: impl FnOnce() -> T) {
        self.tool("PreToolUse", command, Value::Null);
        meanwhile();
        self.tool("PostToolUse", command, success());
    }

    #[track_caller]
    fn runs(&self, command: &str) {
        self.runs_while(command, || ());
    }
}

fn success() -> Value {
    json!({ "stdout": "3 passed", "stderr": "", "interrupted": false })
}

#[track_caller]
fn hook(project: &Project, input: &[u8]) -> Answer {
    let mut stdin = tempfile::tempfile().unwrap();
    stdin.write_all(input).unwrap();
    stdin.rewind().unwrap();
    Answer::of(Ran::of(project.at(&project.sandbox).command(GATE).args(["hook", "agent"]).stdin(stdin)))
}

struct Answer(Value);

impl Answer {
    #[track_caller]
    fn of(ran: Ran) -> Self {
        let ran = ran.exits(0);
        let json = if ran.stdout.is_empty() { json!({}) } else { ran.json() };
        let allowed = ["decision", "reason", "systemMessage"];
        assert!(json.as_object().unwrap().keys().all(|key| allowed.contains(&key.as_str())), "{json}");
        Self(json)
    }

    #[track_caller]
    fn is_silent(&self) {
        assert_eq!(self.0, json!({}));
    }

    #[track_caller]
    fn blocks(&self, text: &str) -> &Self {
        assert_eq!(self.0["decision"], "block", "{}", self.0);
        assert!(self.0["reason"].as_str().unwrap().contains(text), "no {text:?} in {}", self.0);
        self
    }

    #[track_caller]
    fn tells(&self, text: &str) -> &Self {
        assert!(
            self.0["systemMessage"].as_str().is_some_and(|it| it.contains(text)),
            "no {text:?} in {}",
            self.0
        );
        self
    }

    #[track_caller]
    fn only_tells(&self, text: &str) {
        assert!(self.tells(text).0.get("decision").is_none(), "{}", self.0);
    }
}
