//! The thread that waits for the lease and then keeps it: heartbeats, silent neighbours, queueing again.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::Request;
use super::queue::Queue;
use super::ticket::{Note, Ticket};
use crate::model::{LeaseEvent, Line};
use crate::sys::lock;
use crate::sys::process::Supervisor;
use crate::sys::process::watchdog::BEATS;
use crate::sys::signals::{self, Signal};

#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Waiting { since: Instant },
    Holding,
    Gone,
}

pub struct Keeper {
    queue: Queue,
    supervisor: Arc<Supervisor>,
    ticket: Ticket,
    note: Note,
    standing: Standing,
    patience: Duration,
    wake: Sender<()>,
    /// The ticket whose lock a thread is sleeping on.
    awaited: Option<Ticket>,
    /// For each ticket ahead: its last pulse, and how long this keeper has been awake without seeing another.
    silences: HashMap<PathBuf, (u8, Duration)>,
}

impl Keeper {
    pub fn start(
        queue: Queue,
        mut note: Note,
        request: &Request,
        supervisor: &Arc<Supervisor>,
        notify: impl Fn(LeaseEvent) + Send + 'static,
    ) -> io::Result<(Arc<Mutex<Self>>, LeaseEvent)> {
        let beat =
            (note.stale / BEATS).min(if request.chatty { Duration::from_secs(1) } else { Duration::MAX });
        let ticket = enter(&queue, &mut note, supervisor)?;
        let (wake, wakes) = channel();
        let mut keeper = Self {
            queue,
            supervisor: Arc::clone(supervisor),
            ticket,
            note,
            standing: Standing::Waiting { since: Instant::now() },
            patience: request.patience,
            wake: wake.clone(),
            awaited: None,
            silences: HashMap::new(),
        };
        let standing = keeper.advance(Duration::ZERO).unwrap_or_else(|error| keeper.go_without(&error));
        let keeper = Arc::new(Mutex::new(keeper));
        let kept = Arc::clone(&keeper);
        std::thread::spawn(move || {
            let _on_continue = signals::subscribe(move |_| _ = wake.send(()));
            Self::keep(&kept, &wakes, beat, notify);
        });
        Ok((keeper, standing))
    }

    fn keep(keeper: &Mutex<Self>, wakes: &Receiver<()>, beat: Duration, notify: impl Fn(LeaseEvent)) {
        loop {
            let nap = lock(keeper).patience_left().map_or(beat, |left| left.min(beat));
            let slept = if wakes.recv_timeout(nap).is_ok() { Duration::ZERO } else { nap };
            wait_for_readers();
            let mut keeper = lock(keeper);
            if keeper.standing == Standing::Gone {
                return;
            }
            if let Err(error) = keeper.look(slept, &notify) {
                notify(keeper.go_without(&error));
            }
        }
    }

    fn look(&mut self, slept: Duration, notify: impl Fn(LeaseEvent)) -> io::Result<()> {
        self.supervisor.beat();
        // If the directory was deleted, each waiter follows the one before it into the new queue.
        let follows = self.awaited.as_ref().is_some_and(|before| before.claim.is_locked());
        if self.ticket.claim.is_revoked() || !self.ticket.claim.is_linked() && !follows {
            self.queue_again()?;
            notify(LeaseEvent::Lost);
        }
        if self.standing != Standing::Holding {
            notify(self.advance(slept)?);
        }
        Ok(())
    }

    fn queue_again(&mut self) -> io::Result<()> {
        self.ticket.claim.revoke();
        self.supervisor.beat();
        let ticket = enter(&self.queue, &mut self.note, &self.supervisor)?;
        std::mem::replace(&mut self.ticket, ticket).tear_up();
        if self.standing == Standing::Holding {
            self.standing = Standing::Waiting { since: Instant::now() };
        }
        self.awaited = None;
        Ok(())
    }

    /// Takes the lease if nobody is ahead, and otherwise sees to being woken.
    fn advance(&mut self, slept: Duration) -> io::Result<LeaseEvent> {
        let mut ahead = self.queue.ahead_of(&self.ticket)?;
        if !self.ticket.claim.is_linked() {
            ahead = self.awaited.iter().filter(|before| before.claim.is_locked()).cloned().collect();
        }
        ahead.retain(|ticket| !self.pass_over_if_frozen(ticket, slept));
        let Some(before) = ahead.last() else {
            if self.ticket.claim.is_revoked() || !self.ticket.claim.is_linked() {
                return self.queue_again().and_then(|()| self.advance(Duration::ZERO));
            }
            self.hold();
            return Ok(LeaseEvent::Held);
        };
        if self.awaited.as_ref().is_none_or(|awaited| awaited.path != before.path) {
            let (claim, wake) = (Arc::clone(&before.claim), self.wake.clone());
            std::thread::spawn(move || {
                claim.wait();
                _ = wake.send(());
            });
            self.awaited = Some(before.clone());
        }
        let line = Line(ahead.iter().map(|ticket| ticket.note().contender()).collect());
        if self.patience_left().is_some_and(|left| left.is_zero()) {
            self.leave();
            return Ok(LeaseEvent::GaveUp(line.0[0].to_string()));
        }
        Ok(LeaseEvent::Waiting(line))
    }

    fn hold(&mut self) {
        self.patience = self.patience_left().unwrap_or(self.patience);
        (self.standing, self.awaited) = (Standing::Holding, None);
        self.note.begin(true);
        _ = self.ticket.set_note(&self.note);
        self.supervisor.run_under(Some(Arc::clone(&self.ticket.claim)));
    }

    /// A silent runner is passed over by its own watchdog. This is for when that is frozen too.
    fn pass_over_if_frozen(&mut self, ticket: &Ticket, slept: Duration) -> bool {
        let pulse = ticket.claim.pulse();
        let (last_pulse, silence) =
            self.silences.entry(ticket.path.clone()).or_insert((!pulse, Duration::ZERO));
        *silence =
            if std::mem::replace(last_pulse, pulse) == pulse { *silence + slept } else { Duration::ZERO };
        let note = ticket.note();
        let stale = if note.stale.is_zero() { self.note.stale } else { note.stale };
        // Another user's stages could not be paused.
        let is_frozen = *silence > stale + stale / BEATS && ticket.claim.is_this_users();
        if is_frozen {
            ticket.claim.revoke();
            note.family.inspect(|family| _ = family.signal(&[], Signal::STOP));
            ticket.claim.pass_over();
        }
        is_frozen
    }

    fn patience_left(&self) -> Option<Duration> {
        let Standing::Waiting { since } = self.standing else { return None };
        Some(self.patience.saturating_sub(since.elapsed()))
    }

    fn go_without(&mut self, error: &io::Error) -> LeaseEvent {
        self.leave();
        self.supervisor.run_under(None);
        self.queue.unusable(error)
    }

    pub fn set_stage(&mut self, stage: &str) {
        if self.note.set_stage(stage) {
            _ = self.ticket.set_note(&self.note);
        }
    }

    pub fn leave(&mut self) {
        self.standing = Standing::Gone;
        self.ticket.tear_up();
        self.supervisor.unguard();
        _ = self.wake.send(());
    }
}

fn enter(queue: &Queue, note: &mut Note, supervisor: &Supervisor) -> io::Result<Ticket> {
    note.begin(false);
    let ticket = queue.join(note)?;
    supervisor.guard(&ticket.claim, note.stale).inspect_err(|_| ticket.tear_up())?;
    Ok(ticket)
}

/// A run that is stuck on its output, as behind a pager or after Ctrl-S, can neither finish nor time out.
/// Waiting with it stops the heartbeats, so that it is passed over like a frozen one.
fn wait_for_readers() {
    drop(io::stdout().lock());
    drop(io::stderr().lock());
}
