//! The only code that speaks to the operating system beyond plain files.

pub mod claim;
pub mod clock;
pub mod env;
pub mod fs;
pub mod net;
pub mod process;
pub mod python;
pub mod signals;
pub mod stamp;
pub mod walk;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks `mutex` even if a thread panicked with it, since clean-up must go on.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A name that no other run will have.
pub fn token() -> String {
    use std::hash::BuildHasher;
    // `RandomState` is seeded by the operating system.
    format!("{:016x}", std::hash::RandomState::new().hash_one(std::process::id()))
}

pub fn cpu_count() -> usize {
    static COUNT: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
    *COUNT.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from))
}

/// Does two things side by side.
pub fn both<A: Send, B>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B) -> (A, B) {
    std::thread::scope(|scope| {
        let (first, second) = (scope.spawn(first), second());
        (first.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), second)
    })
}

/// The kernel, its release and the processor.
pub fn platform() -> String {
    let system = rustix::system::uname();
    [system.sysname(), system.release(), system.machine()].map(|part| part.to_string_lossy()).join(" ")
}

/// Whether this process is its terminal's foreground job. `None` if it has no terminal, whatever its streams are.
pub fn is_in_foreground() -> Option<bool> {
    let terminal = std::fs::File::open("/dev/tty").ok()?;
    // A group that began outside this container is 0, which rustix cannot return.
    Some(nix::unistd::tcgetpgrp(terminal) == Ok(nix::unistd::getpgrp()))
}
