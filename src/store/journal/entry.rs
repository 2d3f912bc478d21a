//! One line of the journal: a JSON object that ends in the hash of everything before it.
//!
//! `v`, `seq`, `prev` and `hash` keep their meaning in every release, so any release can check and
//! continue a chain that holds events it does not know.

use std::io;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use crate::model::Verdict;
use crate::sys::clock;

const VERSION: u32 = 1;
const SEAL: &str = r#","hash":""#;
pub(super) const MAX_BYTES: usize = 16 << 10;

#[derive(Debug, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event<'a> {
    Run { worktree: &'a str, verdict: Option<Verdict>, content: Option<&'a str> },
    LeaseBypassed { worktree: &'a str, why: &'a str },
    StepStarted { worktree: &'a str, task: &'a str, step: &'a str },
    StepEnded { worktree: &'a str, task: &'a str, step: &'a str, outcome: &'a str, duration_ms: u64 },
    Quarantined { worktree: &'a str, task: &'a str, cause: &'a str },
    QuarantineCleared { worktree: &'a str, task: &'a str, reason: &'a str },
    JournalRotated,
    JournalRepaired { fault: &'a str, kept_in: &'a str },
}

/// What ties an entry to its neighbours. The default stands before the first entry.
#[derive(Debug, Clone, Default, Deserialize)]
pub(super) struct Link {
    pub seq: u64,
    pub prev: String,
    pub hash: String,
    pub event: String,
}

impl Link {
    pub fn of(line: &[u8]) -> Option<Self> {
        serde_json::from_slice(line).ok()
    }

    /// Whether `line`, which this was read from, is as it was written.
    pub fn seals(&self, line: &str) -> bool {
        line.rsplit_once(SEAL).is_some_and(|(body, rest)| {
            rest.strip_suffix("\"}") == Some(&self.hash) && hash(body) == self.hash
        })
    }

    /// The line that records `event` after this entry. This then stands for that line.
    pub fn extend(&mut self, event: &Event<'_>) -> io::Result<String> {
        #[derive(Serialize)]
        struct Entry<'a> {
            v: u32,
            seq: u64,
            at: String,
            #[serde(flatten)]
            event: &'a Event<'a>,
            prev: &'a str,
        }
        self.seq = self.seq.saturating_add(1);
        let at = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
        let mut body =
            serde_json::to_string(&Entry { v: VERSION, seq: self.seq, at, event, prev: &self.hash })?;
        body.pop();
        self.prev = std::mem::replace(&mut self.hash, hash(&body));
        let line = format!("{body}{SEAL}{}\"}}\n", self.hash);
        if line.len() > MAX_BYTES {
            return Err(io::Error::other(format!("an entry is over the limit of {} KiB", MAX_BYTES >> 10)));
        }
        Ok(line)
    }
}

/// When the run that `line` records ended, if it failed in `worktree`.
pub(super) fn failed_at_ms(line: &str, worktree: &Path) -> Option<u64> {
    #[derive(Deserialize)]
    struct Run {
        at: String,
        worktree: String,
        verdict: Verdict,
    }
    let run: Run = serde_json::from_str(line).ok()?;
    let at = humantime::parse_rfc3339(&run.at).ok()?.duration_since(UNIX_EPOCH).ok()?;
    (run.verdict == Verdict::Fail && run.worktree == worktree.to_string_lossy()).then(|| clock::millis(at))
}

/// How much of `text` is left without a last line that a crash cut short.
pub(super) fn untorn_length(text: &[u8]) -> usize {
    let last = memchr::memrchr(b'\n', text).map_or(0, |end| end + 1);
    let is_torn = text.len() - last <= MAX_BYTES && Link::of(&text[last..]).is_none();
    if is_torn { last } else { text.len() }
}

fn hash(body: &str) -> String {
    blake3::hash(body.as_bytes()).to_hex().to_string()
}
