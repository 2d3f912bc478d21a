//! The numbered, hash-chained record of what happened. One chain runs through two files, and the older
//! is dropped when the current one is full.

mod audit;
mod entry;

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use audit::Audit;
pub use entry::Event;
use entry::Link;

use super::Store;
use crate::sys::clock;

const CURRENT: &str = "current.jsonl";
const OLDER: &str = "older.jsonl";
const FILE_BYTES: u64 = 1 << 20;

pub struct Journal {
    pub dir: PathBuf,
}

impl Journal {
    pub fn of(store: &Store) -> Self {
        Self { dir: store.dir.join("journal") }
    }

    /// Adds an entry, in a time that does not depend on the journal's length. A broken chain stays broken.
    pub fn append(&self, event: &Event<'_>) -> io::Result<()> {
        let _turn = Turn::take(&self.dir)?;
        let mut end = End::of(&self.dir.join(CURRENT))?;
        if end.length >= FILE_BYTES {
            fs::rename(self.dir.join(CURRENT), self.dir.join(OLDER))?;
            end = End::of(&self.dir.join(CURRENT))?;
        }
        if end.length == 0 && self.dir.join(OLDER).exists() {
            end.last = End::of(&self.dir.join(OLDER))?.last;
            end.write(&Event::JournalRotated)?;
        }
        end.write(event)
    }

    pub fn audit(&self) -> io::Result<Audit> {
        if !self.dir.exists() {
            return Ok(Audit::default());
        }
        let _turn = Turn::take(&self.dir)?;
        Audit::of(&self.dir)
    }

    /// When a run in `worktree` last failed on the content with that tree id.
    pub fn last_failure_ms(&self, worktree: &Path, content: &str) -> Option<u64> {
        let field = format!(r#""content":"{content}""#);
        [CURRENT, OLDER].into_iter().find_map(|name| {
            let bytes = read(&self.dir.join(name)).ok()?;
            let text = String::from_utf8_lossy(&bytes);
            let mut lines = text.lines().rev().filter(|line| line.contains(&field));
            lines.find_map(|line| entry::failed_at_ms(line, worktree))
        })
    }

    /// Moves a broken chain aside and begins a new one that says so. Returns where the old one now is.
    pub fn repair(&self) -> io::Result<Option<PathBuf>> {
        let _turn = Turn::take(&self.dir)?;
        let Audit { fault: Some(fault), last_seq, .. } = Audit::of(&self.dir)? else { return Ok(None) };
        let name = format!("damaged-{}-", clock::timestamp(clock::now_ms()).replace(':', ""));
        let kept = tempfile::Builder::new().prefix(&name).tempdir_in(&self.dir)?.keep();
        for name in [OLDER, CURRENT].into_iter().filter(|name| self.dir.join(name).exists()) {
            fs::rename(self.dir.join(name), kept.join(name))?;
        }
        let mut end = End::of(&self.dir.join(CURRENT))?;
        end.last.seq = last_seq;
        end.write(&Event::JournalRepaired { fault: &fault.to_string(), kept_in: &kept.to_string_lossy() })?;
        Ok(Some(kept))
    }
}

/// Empty if the file is missing.
fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match crate::sys::fs::open(path, 8 * FILE_BYTES) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {}
        file => _ = file?.read_to_end(&mut bytes)?,
    }
    Ok(bytes)
}

/// The end of one file, ready for the next entry.
struct End {
    file: File,
    length: u64,
    last: Link,
}

impl End {
    fn of(path: &Path) -> io::Result<Self> {
        let mut file = File::options().read(true).append(true).create(true).open(path)?;
        let size = file.metadata()?.len();
        // Room for a torn line and a whole one.
        let mut tail = vec![0; size.min(2 * entry::MAX_BYTES as u64) as usize];
        let start = size - tail.len() as u64;
        file.read_exact_at(&mut tail, start)?;
        tail.truncate(entry::untorn_length(&tail));
        let length = start + tail.len() as u64;
        if length < size {
            file.set_len(length)?;
        }
        if tail.last().is_some_and(|&byte| byte != b'\n') {
            file.write_all(b"\n")?;
        }
        let last = tail.rsplit(|&byte| byte == b'\n').find_map(Link::of).unwrap_or_default();
        Ok(Self { file, length, last })
    }

    fn write(&mut self, event: &Event<'_>) -> io::Result<()> {
        self.file.write_all(self.last.extend(event)?.as_bytes())
    }
}

/// Sole use of the journal.
struct Turn(File);

impl Turn {
    fn take(dir: &Path) -> io::Result<Self> {
        /// A turn lasts microseconds, so one that lasts this long belongs to a stopped process.
        const PATIENCE: Duration = Duration::from_secs(2);
        fs::create_dir_all(dir)?;
        let file = File::options().append(true).create(true).open(dir.join("lock"))?;
        let began = Instant::now();
        loop {
            match fs2::FileExt::try_lock_exclusive(&file) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                locked => return locked.map(|()| Self(file)),
            }
            if began.elapsed() > PATIENCE {
                return Err(io::Error::new(
                    io::ErrorKind::TimedOut,
                    "a stopped process has the journal locked",
                ));
            }
            std::thread::sleep(Duration::from_micros(200));
        }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        // Closing is not enough while a child of another thread, not yet at its `exec`, shares the file.
        _ = fs2::FileExt::unlock(&self.0);
    }
}
