//! Putting gate's hooks into an agent's settings, and taking them out again.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};

use super::json_text::JsonText;
use crate::model::{Error, ErrorContext, Result};
use crate::sys::fs;

/// By name, since the file may be committed and shared. Where gate is missing the shell exits with 127,
/// which Gemini CLI takes for a block; 1 is a warning to all three.
const COMMAND: &str = "gate hook agent || exit 1";
const MAX_BYTES: u64 = 8 << 20;

/// How one agent is told of hooks.
pub struct Settings {
    pub title: &'static str,
    /// From the top of the worktree.
    pub file: &'static str,
    shell_tool: &'static str,
    starts: &'static [&'static str],
    tool_events: &'static [&'static str],
    stops: &'static [&'static str],
    /// Timeouts are counted in these.
    ticks_per_second: u64,
}

pub const CLAUDE: Settings = Settings {
    title: "Claude Code",
    file: ".claude/settings.json",
    shell_tool: "Bash",
    starts: &["SessionStart", "UserPromptSubmit", "SubagentStart"],
    tool_events: &["PreToolUse", "PostToolUse", "PostToolUseFailure"],
    stops: &["Stop", "SubagentStop"],
    ticks_per_second: 1,
};

pub const CODEX: Settings = Settings {
    title: "Codex",
    file: ".codex/hooks.json",
    tool_events: &["PreToolUse", "PostToolUse"],
    ..CLAUDE
};

pub const GEMINI: Settings = Settings {
    title: "Gemini CLI",
    file: ".gemini/settings.json",
    shell_tool: "run_shell_command",
    starts: &["SessionStart", "BeforeAgent"],
    tool_events: &["BeforeTool", "AfterTool"],
    stops: &["AfterAgent"],
    ticks_per_second: 1000,
};

impl Settings {
    /// Returns whether the file changed. `check` is how long the hook may spend on a run of its own.
    pub fn install(&self, top: &Path, check: Duration) -> Result<bool> {
        let stop_timeout = (check.as_secs() + 60).max(600) * self.ticks_per_second;
        let handler = json!({ "type": "command", "command": COMMAND });
        let patient = json!({ "type": "command", "command": COMMAND, "timeout": stop_timeout });
        let groups = [
            (self.starts, json!({ "hooks": [handler] })),
            (self.tool_events, json!({ "matcher": self.shell_tool, "hooks": [handler] })),
            (self.stops, json!({ "hooks": [patient] })),
        ];
        self.edit(top, |text| {
            for (events, group) in &groups {
                events.iter().try_for_each(|event| add(text, event, group))?;
            }
            Ok(())
        })
    }

    /// Returns whether the file changed.
    pub fn uninstall(&self, top: &Path) -> Result<bool> {
        self.edit(top, |text| {
            let settings = text.value()?;
            let events = settings["hooks"].as_object().into_iter().flatten();
            let handlers: Vec<_> = events
                .flat_map(|(event, groups)| own_handlers(groups).map(move |place| (event, place)))
                .collect();
            for (event, (group, handler)) in handlers.into_iter().rev() {
                remove(text, event, &group.to_string(), &handler.to_string())?;
            }
            Ok(())
        })
    }

    fn edit(&self, top: &Path, change: impl FnOnce(&mut JsonText) -> serde_json::Result<()>) -> Result<bool> {
        let (file, found) = read(&top.join(self.file)).context(|| format!("cannot read {}", self.file))?;
        let before =
            if found.trim_start_matches('\u{feff}').trim().is_empty() { "{}\n".to_owned() } else { found };
        let mut text = JsonText(before.clone());
        change(&mut text).and_then(|()| text.value()).map_err(|fault| {
            Error::new(format!("{} does not hold valid settings: {fault}", self.file))
                .help("it was left as it is; correct it, and run this again")
        })?;
        if text.0 != before {
            fs::write_atomic(&file, text.0.as_bytes()).context(|| format!("cannot write {}", self.file))?;
        }
        Ok(text.0 != before)
    }
}

/// The file behind any links, and its exact text, which is empty if it is missing.
fn read(file: &Path) -> io::Result<(PathBuf, String)> {
    match file.canonicalize() {
        Ok(real) => io::read_to_string(fs::open(&real, MAX_BYTES)?).map(|text| (real, text)),
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        Err(_) => match file.read_link() {
            Ok(target) => read(&file.with_file_name(target)),
            Err(_) => Ok((file.to_owned(), String::new())),
        },
    }
}

/// Where `event` already calls gate, that stays as the user has it, but for a timeout that is too short.
fn add(text: &mut JsonText, event: &str, group: &Value) -> serde_json::Result<()> {
    let settings = text.value()?;
    let Some(groups) = settings["hooks"].get(event) else {
        let (path, key, value) = match settings.get("hooks") {
            Some(_) => (&["hooks"][..], event, json!([group])),
            None => (&[][..], "hooks", json!({ event: [group] })),
        };
        return text.append(path, Some(key), &value);
    };
    let Some((at, handler)) = own_handlers(groups).next() else {
        return text.append(&["hooks", event], None, group);
    };
    let needed = &group["hooks"][0]["timeout"];
    match (groups[at]["hooks"][handler]["timeout"].as_u64(), needed.as_u64()) {
        (Some(given), Some(least)) if given < least => {
            text.replace(&["hooks", event, &at.to_string(), "hooks", &handler.to_string(), "timeout"], needed)
        }
        _ => Ok(()),
    }
}

/// Removes the handler, and then whatever held nothing else.
fn remove(text: &mut JsonText, event: &str, group: &str, handler: &str) -> serde_json::Result<()> {
    let path = ["hooks", event, group, "hooks", handler];
    if !text.remove(&path)? {
        return Err(serde::de::Error::custom(format!(
            "gate's {event} hook holds a comment, which would be lost"
        )));
    }
    for (inside, holder) in [(4, 3), (2, 2), (1, 1)] {
        let settings = text.value()?;
        let left = settings.pointer(&format!("/{}", path[..inside].join("/")));
        if left == Some(&json!([])) || left == Some(&json!({})) {
            text.remove(&path[..holder])?;
        }
    }
    Ok(())
}

/// The index of the group, and within that of the handler, for each of one event's calls of gate.
fn own_handlers(groups: &Value) -> impl Iterator<Item = (usize, usize)> {
    let items = |list| Value::as_array(list).into_iter().flatten().enumerate();
    items(groups).flat_map(move |(at, group)| {
        let own =
            items(&group["hooks"]).filter(|(_, handler)| handler["command"].as_str().is_some_and(is_own));
        own.map(move |(handler, _)| (at, handler))
    })
}

fn is_own(command: &str) -> bool {
    let words = shlex::split(command.trim_end_matches("|| exit 1")).unwrap_or_default();
    matches!(&words[..], [program, hook, agent] if Path::new(program).ends_with("gate") && hook == "hook" && agent == "agent")
}
