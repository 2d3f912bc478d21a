//! A hook event, as Claude Code, Codex and Gemini CLI write it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, poll};
use serde::de::Visitor;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::model::{ErrorContext, Result};
use crate::sys::fs;

const MAX_BYTES: usize = 64 << 20;
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Debug, Deserialize)]
pub struct Event {
    pub(super) hook_event_name: String,
    pub(super) session_id: Option<String>,
    /// Set inside a subagent.
    pub(super) agent_id: Option<String>,
    /// Only Codex sets it.
    pub(super) turn_id: Option<String>,
    pub(super) cwd: Option<PathBuf>,
    pub(super) transcript_path: Option<PathBuf>,
    agent_transcript_path: Option<PathBuf>,
    /// Why a session starts.
    pub(super) source: Option<String>,
    pub(super) tool_name: Option<String>,
    pub(super) tool_input: Option<Box<RawValue>>,
    pub(super) tool_response: Option<Box<RawValue>>,
    pub(super) is_interrupt: Option<bool>,
    pub(super) duration_ms: Option<f64>,
    pub(super) stop_hook_active: Option<bool>,
    pub(super) background_tasks: Option<Value>,
    last_assistant_message: Option<Text>,
    prompt_response: Option<Text>,
}

/// A string that may hold half a surrogate pair, as JavaScript leaves when it cuts text short.
#[derive(Debug, Default)]
pub struct Text(pub String);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Lossy;
        impl Visitor<'_> for Lossy {
            type Value = Text;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("a string")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Text, E> {
                Ok(Text(String::from_utf8_lossy(bytes).into_owned()))
            }
        }
        deserializer.deserialize_bytes(Lossy)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Of a session, a subagent or a turn.
    Start,
    BeforeTool,
    AfterTool,
    Stop,
    Other,
}

impl Event {
    pub fn read(input: impl AsFd) -> Result<Self> {
        let bytes = read_bounded(&input).context(|| "cannot read the event on stdin")?;
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        serde_json::from_str(&text).context(|| "stdin does not hold a hook event in JSON")
    }

    pub(super) fn kind(&self) -> Kind {
        match self.hook_event_name.as_str() {
            "SessionStart" | "SubagentStart" | "UserPromptSubmit" | "BeforeAgent" => Kind::Start,
            "PreToolUse" | "BeforeTool" => Kind::BeforeTool,
            "PostToolUse" | "PostToolUseFailure" | "AfterTool" => Kind::AfterTool,
            "Stop" | "SubagentStop" | "AfterAgent" => Kind::Stop,
            _ => Kind::Other,
        }
    }

    /// The agent's last message. Early releases of Claude Code leave it to the transcript, which may
    /// lack it. Codex leaves it out only if there is none.
    pub(super) fn message(&self) -> Option<String> {
        let given =
            self.last_assistant_message.as_ref().or(self.prompt_response.as_ref()).map(|text| text.0.clone());
        let transcript = self.agent_transcript_path.as_ref().or(self.transcript_path.as_ref());
        given.or_else(|| last_message(transcript?)).or_else(|| self.turn_id.is_some().then(String::new))
    }
}

/// All that comes in time. A writer that never closes its end must not hang the agent.
fn read_bounded(input: &impl AsFd) -> io::Result<Vec<u8>> {
    let (mut bytes, began) = (Vec::new(), Instant::now());
    while bytes.len() <= MAX_BYTES {
        let left = PATIENCE.saturating_sub(began.elapsed()).try_into().map_err(io::Error::other)?;
        bytes.reserve(1 << 14);
        if poll(&mut [PollFd::new(input, PollFlags::IN)], Some(&left))? == 0
            || rustix::io::read(input, rustix::buffer::spare_capacity(&mut bytes))? == 0
        {
            return Ok(bytes);
        }
    }
    Err(io::Error::other(format!("it is over the limit of {} MiB", MAX_BYTES >> 20)))
}

/// The text of the transcript's last turn, if that is the agent's.
fn last_message(transcript: &Path) -> Option<String> {
    const TAIL_BYTES: u64 = 1 << 20;
    let mut file: File = fs::open(transcript, u64::MAX).ok()?;
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(TAIL_BYTES))).ok()?;
    let lines: Vec<_> = BufReader::new(file).split(b'\n').map_while(io::Result::ok).collect();
    let mut entries = lines.iter().rev().filter_map(|line| serde_json::from_slice::<Value>(line).ok());
    let last = entries.find(|entry| entry["type"] == "assistant" || entry["type"] == "user")?;
    let content = Some(&last["message"]["content"]).filter(|_| last["type"] == "assistant")?;
    let blocks = content.as_array().into_iter().flatten().filter_map(|block| block["text"].as_str());
    Some(blocks.chain(content.as_str()).collect::<Vec<_>>().join("\n"))
}
