//! The signals that this process receives, passed on to whoever is listening.

use std::sync::{Mutex, Once, OnceLock};
use std::time::{Duration, Instant};

pub use rustix::process::Signal;
use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};
use signal_hook::iterator::Signals;

use super::lock;
use super::process::Supervisor;

type Listener = Box<dyn Fn(Signal) + Send>;

struct Listeners {
    next_id: u64,
    all: Vec<(u64, Listener)>,
    /// The first signal that asked this process to end.
    ending: Option<Signal>,
}

static LISTENERS: Mutex<Listeners> = Mutex::new(Listeners { next_id: 0, all: Vec::new(), ending: None });

static BEFORE_SUSPENDING: OnceLock<fn()> = OnceLock::new();

/// Stops listening when dropped.
pub struct Subscription(u64);

/// Calls `listener` on INT, TERM, HUP, QUIT and CONT, and at once if one of the first four has already
/// come. While nobody listens, signals have their usual effect. Ctrl-Z pauses every supervised process.
pub fn subscribe(listener: impl Fn(Signal) + Send + 'static) -> Subscription {
    static INSTALL: Once = Once::new();
    let mut listeners = lock(&LISTENERS);
    INSTALL.call_once(install);
    if let Some(signal) = listeners.ending {
        listener(signal);
    }
    listeners.next_id += 1;
    let id = listeners.next_id;
    listeners.all.push((id, Box::new(listener)));
    Subscription(id)
}

impl Drop for Subscription {
    fn drop(&mut self) {
        lock(&LISTENERS).all.retain(|(id, _)| *id != self.0);
    }
}

/// The first signal that asked this process to end while someone was listening.
pub fn ending() -> Option<Signal> {
    lock(&LISTENERS).ending
}

/// Has `tidy` called just before Ctrl-Z hands the terminal back to the shell.
pub fn before_suspending(tidy: fn()) {
    _ = BEFORE_SUSPENDING.set(tidy);
}

fn install() {
    /// A wrapper such as `npm run` passes on the Ctrl-C that the terminal has already sent here.
    const ONE_KEYSTROKE: Duration = Duration::from_millis(200);
    let mut last: Option<Instant> = None;
    // If a handler cannot be set, the signal ends this process and the watchdog ends the stages.
    _ = ctrlc::set_handler(move || {
        if last.is_none_or(|last| last.elapsed() > ONE_KEYSTROKE || super::is_in_foreground() != Some(true)) {
            last = Some(Instant::now());
            deliver(SIGINT);
        }
    });
    let wanted = [SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGCONT];
    if let Ok(mut signals) =
        Signals::new(wanted.into_iter().filter(|&signal| signal != SIGHUP || !is_ignored(signal)))
    {
        std::thread::spawn(move || signals.forever().for_each(deliver));
    }
}

fn deliver(number: i32) {
    if number == SIGTSTP {
        return Supervisor::all_paused_during(|| {
            BEFORE_SUSPENDING.get().inspect(|tidy| tidy());
            _ = signal_hook::low_level::emulate_default_handler(SIGTSTP);
        });
    }
    let Some(signal) = Signal::from_named_raw(number) else { return };
    let mut listeners = lock(&LISTENERS);
    if listeners.all.is_empty() {
        _ = signal_hook::low_level::emulate_default_handler(number);
    }
    if number != SIGCONT {
        listeners.ending.get_or_insert(signal);
    }
    listeners.all.iter().for_each(|(_, listener)| listener(signal));
}

/// Undoes a caller's ignoring of CHLD, which is inherited and would throw away every child's exit code.
#[expect(unsafe_code, reason = "no safe crate resets a signal's disposition")]
pub fn keep_exit_codes() {
    // SAFETY: the default action runs none of this program's code.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
}

/// Whether the caller asked for the signal to be ignored, as `nohup` does.
#[expect(unsafe_code, reason = "no safe crate reads a signal's disposition")]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &raw mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
