//! Waiting for a server without missing its death, the deadline or a cancellation.

use std::fmt;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use super::Server;
use crate::model::text;
use crate::sys::process::Exit;

const LOOK: Duration = Duration::from_millis(5);
/// How long what a dead server said may take to get here. Only a pipe that outlives it has this waited out.
const LAST_WORDS: Duration = Duration::from_secs(2);
/// How long a server may take to die after it has closed a stream.
const DYING: Duration = Duration::from_millis(500);

/// Why a wait came to nothing. It reads on from "the server".
#[derive(Debug)]
pub enum Halt {
    Cancelled,
    TimedOut(Duration),
    Died(String),
    Wrong(String),
}

impl fmt::Display for Halt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cancelled => f.write_str("was cancelled"),
            Self::TimedOut(limit) => write!(f, "did not answer within {}", text::time(*limit)),
            Self::Died(what) | Self::Wrong(what) => f.write_str(what),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Watch<'a> {
    server: &'a Server,
    began: Duration,
    limit: Duration,
}

impl<'a> Watch<'a> {
    pub(super) fn new(server: &'a Server, limit: Duration) -> Self {
        Self { server, began: server.crew.now(), limit }
    }

    /// A part of this wait, of at most `limit`.
    #[must_use]
    pub fn within(self, limit: Duration) -> Self {
        if self.elapsed() + limit < self.limit { Self::new(self.server, limit) } else { self }
    }

    /// Whether there is still a point in waiting.
    pub fn check(self) -> Result<(), Halt> {
        self.check_time()?;
        self.server.death().map_or(Ok(()), |how| Err(Halt::Died(how)))
    }

    /// Lets a moment pass, if there is a point in that.
    pub(super) fn pause(self) -> Result<(), Halt> {
        self.check().map(|()| thread::sleep(LOOK))
    }

    /// Makes `attempt` until it gives something: quickly at first, since most servers are soon up.
    pub fn poll<T>(self, mut attempt: impl FnMut() -> Result<Option<T>, Halt>) -> Result<T, Halt> {
        const EAGER: Duration = Duration::from_secs(2);
        const PATIENT: Duration = Duration::from_millis(250);
        loop {
            if let Some(found) = attempt()? {
                return Ok(found);
            }
            let next = self.elapsed() + if self.elapsed() < EAGER { LOOK } else { PATIENT };
            while self.elapsed() < next {
                self.pause()?;
            }
        }
    }

    /// Waits for the command itself to end.
    pub fn exit(self) -> Result<Exit, Halt> {
        loop {
            self.check_time()?;
            match self.server.exit() {
                Some(exit) => return Ok(exit),
                None => thread::sleep((self.elapsed() / 10).clamp(LOOK / 10, LOOK)),
            }
        }
    }

    /// The next thing that `source` gives, or `None` at its end.
    pub fn receive<T>(self, source: &Receiver<T>) -> Result<Option<T>, Halt> {
        loop {
            self.check_time()?;
            match source.recv_timeout(LOOK) {
                Ok(next) => return Ok(Some(next)),
                Err(RecvTimeoutError::Disconnected) => return Ok(None),
                Err(RecvTimeoutError::Timeout) => {}
            }
            if let Some(how) = self.server.death() {
                return source.recv_timeout(LAST_WORDS).map(Some).map_err(|_| Halt::Died(how));
            }
        }
    }

    /// The result of `work`, which may block, and is left to itself if the wait ends first.
    pub fn finish<T: Send + 'static>(self, work: impl FnOnce() -> T + Send + 'static) -> Result<T, Halt> {
        let (sender, result) = mpsc::channel();
        thread::spawn(move || sender.send(work()));
        self.receive(&result)?.ok_or_else(|| Halt::Wrong("could not be reached".to_owned()))
    }

    /// Explains a stream or a connection that broke: by the server's death, or else as `what`.
    pub fn broken(self, what: impl Into<String>) -> Halt {
        match Self::new(self.server, DYING).poll(|| Ok(None::<()>)) {
            Err(halt @ (Halt::Died(_) | Halt::Cancelled)) => halt,
            _ => Halt::Wrong(what.into()),
        }
    }

    fn check_time(self) -> Result<(), Halt> {
        if self.server.crew.is_cancelled() {
            Err(Halt::Cancelled)
        } else if self.elapsed() >= self.limit {
            Err(Halt::TimedOut(self.limit))
        } else {
            Ok(())
        }
    }

    fn elapsed(self) -> Duration {
        self.server.crew.now().saturating_sub(self.began)
    }
}
