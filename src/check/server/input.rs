//! Writing to a server that may never read.

use std::io::{self, Write};
use std::process::ChildStdin;

use super::{Halt, Watch};

/// A server's stdin. Dropping it gives the server end of input.
pub struct Input {
    pipe: ChildStdin,
    written: u64,
}

impl Input {
    pub(super) fn new(pipe: ChildStdin) -> Self {
        _ = rustix::io::ioctl_fionbio(&pipe, true);
        Self { pipe, written: 0 }
    }

    /// It is no failure if the server has gone, since what it said can still be received.
    pub fn send(&mut self, watch: Watch<'_>, line: &str) -> Result<(), Halt> {
        let line = format!("{line}\n");
        let mut rest = line.as_bytes();
        while !rest.is_empty() {
            match self.pipe.write(rest) {
                Ok(length) => {
                    rest = &rest[length..];
                    self.written += length as u64;
                }
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => break,
                Err(_) => watch.pause()?,
            }
        }
        Ok(())
    }

    /// Whether the server has taken in any of what was sent.
    pub fn was_read(&self) -> bool {
        rustix::io::ioctl_fionread(&self.pipe).unwrap_or(0) < self.written
    }
}
