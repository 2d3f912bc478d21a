//! A task's output, capped: the head goes straight to disk and the tail follows when the task ends.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::model::Secrets;
use crate::sys::lock;

const HEAD_BYTES: u64 = 4 << 20;
const TAIL_BYTES: usize = 512 << 10;
const LONGEST_LINE: usize = 64 << 10;

type Echo = Box<dyn FnMut(&[u8]) + Send>;

/// Clones write to the same log. Writing never fails: a full disk must not change an outcome.
#[derive(Clone)]
pub struct Log(Arc<Mutex<Inner>>);

struct Inner {
    path: PathBuf,
    /// Made on the first write, so that a silent task costs no file.
    file: Option<io::Result<File>>,
    tail: VecDeque<u8>,
    total: u64,
    echo: Option<Echo>,
    unechoed: Vec<u8>,
}

impl Log {
    /// `echo` sees everything that is written, uncapped, in whole lines.
    pub fn new(path: PathBuf, echo: Option<Echo>) -> Self {
        Self(Arc::new(Mutex::new(Inner {
            path,
            file: None,
            tail: VecDeque::new(),
            total: 0,
            echo,
            unechoed: Vec::new(),
        })))
    }

    /// Adds a line of gate's own.
    pub fn say(&self, line: impl std::fmt::Display) {
        let mut log = lock(&self.0);
        let fresh_line = if log.tail.back().is_some_and(|&last| last != b'\n') { "\n" } else { "" };
        log.append(format!("{fresh_line}{line}\n").as_bytes());
    }

    /// Up to the last `bytes` of output.
    pub fn tail(&self, bytes: usize) -> String {
        let log = lock(&self.0);
        let tail: Vec<u8> = log.tail.range(log.tail.len().saturating_sub(bytes)..).copied().collect();
        String::from_utf8_lossy(&tail).into_owned()
    }

    /// Echoes the unfinished last line, and nothing after it.
    pub fn end_echo(&self) {
        let log = &mut *lock(&self.0);
        if let Some(mut echo) = log.echo.take().filter(|_| !log.unechoed.is_empty()) {
            echo(&log.unechoed);
        }
    }

    /// Completes and masks the file, and returns its path unless it is empty or could not be written.
    pub fn close(&self, secrets: &Secrets) -> Option<PathBuf> {
        let log = &mut *lock(&self.0);
        let mut file = log.file.replace(Err(io::ErrorKind::Other.into()))?.ok()?;
        let unwritten = log.total.saturating_sub(HEAD_BYTES);
        let kept = log.tail.len().min(unwritten.try_into().unwrap_or(usize::MAX));
        if unwritten > kept as u64 {
            _ = write!(file, "\n[gate left out {} bytes here]\n", unwritten - kept as u64);
        }
        let tail = log.tail.make_contiguous();
        file.write_all(&tail[tail.len() - kept..]).ok()?;
        mask(&log.path, secrets).ok()?;
        Some(log.path.clone())
    }
}

/// Done once at the end, since a secret may come in two writes. Whoever reads the log may not know it.
fn mask(path: &Path, secrets: &Secrets) -> io::Result<()> {
    if secrets.is_empty() {
        return Ok(());
    }
    let mut text = String::from_utf8_lossy(&fs::read(path)?).into_owned();
    let length = text.len();
    secrets.mask(&mut text);
    if text.len() == length { Ok(()) } else { fs::write(path, text) }
}

impl Inner {
    fn append(&mut self, bytes: &[u8]) {
        let room = usize::try_from(HEAD_BYTES.saturating_sub(self.total)).unwrap_or(usize::MAX);
        let path = &self.path;
        let create = || path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| File::create(path));
        if let Ok(file) = self.file.get_or_insert_with(create)
            && let Err(error) = file.write_all(&bytes[..room.min(bytes.len())])
        {
            self.file = Some(Err(error));
        }
        self.total += bytes.len() as u64;
        let newest = &bytes[bytes.len().saturating_sub(TAIL_BYTES)..];
        self.tail.drain(..(self.tail.len() + newest.len()).saturating_sub(TAIL_BYTES));
        self.tail.extend(newest);
        if let Some(echo) = &mut self.echo {
            self.unechoed.extend(bytes);
            let whole = memchr::memrchr(b'\n', &self.unechoed).map_or(0, |end| end + 1);
            let ready = if self.unechoed.len() - whole > LONGEST_LINE { self.unechoed.len() } else { whole };
            if ready > 0 {
                echo(self.unechoed.drain(..ready).as_slice());
            }
        }
    }
}

impl Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        lock(&self.0).append(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::Log;

    #[test]
    fn a_log_on_a_full_disk_is_not_offered_but_its_tail_is() {
        let log = Log::new("/dev/full".into(), None);
        log.say("the cause");
        assert_eq!((log.tail(100).as_str(), log.close(&Default::default())), ("the cause\n", None));
    }
}
