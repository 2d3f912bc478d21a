//! Copying what a command prints to where it is kept.

use std::io::{PipeReader, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

const CHUNK: usize = 64 << 10;
/// After this much output, a pipe is made this large, where the system allows.
const FLOOD: usize = 1 << 20;

/// The pipes that have not ended.
#[derive(Default)]
pub(super) struct Pipes<'a>(Vec<Pipe<'a>>);

struct Pipe<'a> {
    reader: PipeReader,
    sink: &'a mut dyn Write,
    total: usize,
    is_enlarged: bool,
}

impl<'a> Pipes<'a> {
    pub fn with(mut self, reader: PipeReader, sink: &'a mut dyn Write) -> Self {
        self.0.push(Pipe { reader, sink, total: 0, is_enlarged: false });
        self
    }

    pub fn have_ended(&self) -> bool {
        self.0.is_empty()
    }

    /// Copies for `time`, or until the last pipe ends. With no time, takes what is already there.
    pub fn copy(&mut self, time: Duration) {
        let deadline = Instant::now() + time;
        for round in 0.. {
            let left = deadline.saturating_duration_since(Instant::now());
            let ready =
                wait_readable(&self.0.iter().map(|pipe| pipe.reader.as_fd()).collect::<Vec<_>>(), Some(left));
            let mut is_ready = ready.iter();
            self.0.retain_mut(|pipe| is_ready.next() == Some(&false) || pipe.copy());
            if !ready.contains(&true) || self.have_ended() || left.is_zero() && round > FLOOD / CHUNK {
                return;
            }
        }
    }

    pub fn abandon(self) {
        self.0.into_iter().for_each(|pipe| discard(pipe.reader));
    }
}

impl Pipe<'_> {
    /// Copies one chunk. Returns whether there may be more.
    fn copy(&mut self) -> bool {
        let mut buffer = [std::mem::MaybeUninit::uninit(); CHUNK];
        let bytes = match rustix::io::read(&self.reader, &mut buffer) {
            Ok((bytes, _)) => bytes,
            Err(error) => return error == Errno::INTR,
        };
        // Output that cannot be kept is still read, or the command would block.
        _ = self.sink.write_all(bytes);
        #[cfg(target_os = "linux")]
        if (self.total..self.total + bytes.len()).contains(&FLOOD) {
            self.is_enlarged = rustix::pipe::fcntl_setpipe_size(&self.reader, FLOOD).is_ok();
        }
        self.total += bytes.len();
        // Letting a large pipe fill spares the writer from waking this thread for every write.
        if self.is_enlarged && bytes.len() < CHUNK {
            std::thread::sleep(Duration::from_micros(200));
        }
        !bytes.is_empty()
    }
}

/// Which of `files` can be read, after waiting up to `timeout` for the first.
pub(super) fn wait_readable(files: &[BorrowedFd<'_>], timeout: Option<Duration>) -> Vec<bool> {
    wait(files, PollFlags::IN, timeout)
}

/// Sleeps for `time`, or until the pipe has no writer.
pub(super) fn wait_closed(pipe: BorrowedFd<'_>, time: Duration) {
    wait(&[pipe], PollFlags::empty(), Some(time));
}

fn wait(files: &[BorrowedFd<'_>], events: PollFlags, timeout: Option<Duration>) -> Vec<bool> {
    let mut polled: Vec<_> = files.iter().map(|file| PollFd::new(file, events)).collect();
    let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
    _ = rustix::io::retry_on_intr(|| poll(&mut polled, timeout.as_ref()));
    polled.iter().map(|file| !file.revents().is_empty()).collect()
}

/// Gives a pipe that a daemon still holds a reader that outlives the run, sparing the daemon SIGPIPE.
fn discard(pipe: PipeReader) {
    let mut cat = Command::new("/bin/sh");
    cat.args(["-c", "exec cat"]).env_remove(super::RUNS_VARIABLE).current_dir("/").process_group(0);
    _ = cat.stdin(pipe).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
}
