//! A call of an agent's shell tool, and how far each agent tells how it ended.

use std::path::PathBuf;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::event::{Event, Text};

const UNREPORTED: &str = "this agent does not tell hooks how a command ended";
const UNFINISHED: &str = "it was interrupted, or left running in the background";

pub struct Call<'a> {
    pub event: &'a Event,
    pub input: Input,
}

#[derive(Deserialize)]
pub struct Input {
    pub command: String,
    /// Where it starts, from the event's `cwd`.
    #[serde(alias = "workdir", alias = "directory")]
    pub dir_path: Option<PathBuf>,
    #[serde(alias = "is_background")]
    run_in_background: Option<bool>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Success,
    Failure,
    /// With the reason.
    Unknown(&'static str),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Response {
    #[serde(alias = "exit_code")]
    exit_code: Option<i64>,
    stdout: Option<Text>,
    stderr: Option<Text>,
    interrupted: Option<bool>,
    background_task_id: Option<IgnoredAny>,
    timed_out_after_ms: Option<IgnoredAny>,
    /// Claude Code sets it when it forgives an exit code, such as grep's 1.
    return_code_interpretation: Option<IgnoredAny>,
    llm_content: Option<Text>,
    error: Option<IgnoredAny>,
}

impl<'a> Call<'a> {
    pub fn of(event: &'a Event) -> Option<Self> {
        event.tool_name.as_deref().filter(|name| matches!(*name, "Bash" | "run_shell_command"))?;
        Some(Self { event, input: serde_json::from_str(event.tool_input.as_ref()?.get()).ok()? })
    }

    pub fn ending(&self) -> Ending {
        if self.input.run_in_background == Some(true) || self.event.is_interrupt == Some(true) {
            return Ending::Unknown(UNFINISHED);
        } else if self.event.hook_event_name == "PostToolUseFailure" {
            return Ending::Failure;
        }
        match self.response() {
            Some(
                Response { interrupted: Some(true), .. }
                | Response { background_task_id: Some(_), .. }
                | Response { timed_out_after_ms: Some(_), .. },
            ) => Ending::Unknown(UNFINISHED),
            Some(Response { return_code_interpretation: Some(_), .. }) => {
                Ending::Unknown("the command line did not exit with 0")
            }
            Some(Response { error: Some(_), .. } | Response { exit_code: Some(..0 | 1..), .. }) => {
                Ending::Failure
            }
            Some(Response { exit_code: Some(0), .. }) => Ending::Success,
            Some(Response { llm_content: Some(text), .. }) => gemini_ending(&text.0),
            // Claude Code sends another event for a failure.
            Some(Response { stdout: Some(_), .. }) if self.event.turn_id.is_none() => Ending::Success,
            _ => Ending::Unknown(UNREPORTED),
        }
    }

    /// As much of what the command printed as the event shows.
    pub fn output(&self) -> String {
        let streams = self.response().map(|it| [it.stdout, it.stderr, it.llm_content]).unwrap_or_default();
        streams.map(|text| text.unwrap_or_default().0).join("\n")
    }

    /// `None` under Codex, which gives the output alone, as a string, whatever the exit code.
    fn response(&self) -> Option<Response> {
        serde_json::from_str(self.event.tool_response.as_ref()?.get()).ok()
    }
}

/// Gemini CLI ends the output with lines of its own, and leaves out `Exit Code` when that is 0.
fn gemini_ending(text: &str) -> Ending {
    const PROCESS: &str = "Process Group PGID";
    const FIELDS: [&str; 5] = ["Error", "Exit Code", "Signal", "Background PIDs", PROCESS];
    let text = text.trim_start_matches("<untrusted_context>\n").trim_end_matches("\n</untrusted_context>");
    if !text.starts_with("Output: ") && !text.starts_with("Command: ") {
        return Ending::Unknown("it was cancelled, left in the background, or its result was summarised");
    }
    let field = |line| str::split_once(line, ": ").filter(|(name, _)| FIELDS.contains(name));
    let trailer: Vec<_> =
        text.lines().rev().map_while(field).filter(|(_, value)| *value != "(none)").collect();
    let value = |name| trailer.iter().find(|(field, _)| *field == name).map(|(_, value)| *value);
    match (value("Exit Code"), value("Signal"), value(PROCESS)) {
        (Some("0"), None, _) | (None, None, Some(_)) => Ending::Success,
        (None, None, None) => Ending::Unknown(UNREPORTED),
        _ => Ending::Failure,
    }
}
