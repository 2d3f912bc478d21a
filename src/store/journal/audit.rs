//! Reading the whole journal and checking its chain.

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::entry::{Link, untorn_length};
use super::{CURRENT, OLDER, read};

#[derive(Debug, Default)]
pub struct Audit {
    /// Every line, oldest first.
    pub lines: Vec<String>,
    /// Where the chain first breaks.
    pub fault: Option<Fault>,
    /// The highest number that is given out.
    pub(super) last_seq: u64,
}

#[derive(Debug, Serialize)]
pub struct Fault {
    pub file: PathBuf,
    pub line: usize,
    pub problem: &'static str,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.file.display(), self.line, self.problem)
    }
}

impl Audit {
    pub(super) fn of(dir: &Path) -> io::Result<Self> {
        let (mut audit, mut before) = (Self::default(), None);
        for name in [OLDER, CURRENT] {
            let file = dir.join(name);
            let mut blame = |line, problem| {
                audit.fault.get_or_insert_with(|| Fault { file: file.clone(), line, problem });
            };
            let bytes = match read(&file) {
                Err(error) if error.kind() == io::ErrorKind::FileTooLarge => {
                    blame(1, "the file is larger than gate ever makes it");
                    continue;
                }
                bytes => bytes?,
            };
            let (text, ..) = encoding_rs::UTF_8.decode(&bytes[..untorn_length(&bytes)]);
            for (line, number) in text.lines().zip(1..) {
                audit.lines.push(line.to_owned());
                let Some(link) = Link::of(line.as_bytes()) else {
                    blame(number, "the line is not a journal entry");
                    continue;
                };
                if !link.seals(line) {
                    blame(number, "the entry was changed after it was written");
                } else if !follows(&link, before.as_ref(), name) {
                    blame(number, "entries before this one were removed, added or moved");
                }
                before = Some(link);
            }
        }
        audit.last_seq = before.map_or(0, |link| link.seq);
        Ok(audit)
    }
}

fn follows(link: &Link, before: Option<&Link>, file: &str) -> bool {
    match before {
        Some(before) => link.prev == before.hash && link.seq == before.seq.saturating_add(1),
        // Only the older file can begin where rotation dropped what came before.
        None => link.prev.is_empty() || file == OLDER && link.event == "journal_rotated",
    }
}
