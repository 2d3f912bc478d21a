//! The only code that speaks to the operating system beyond plain files.

pub mod claim;
pub mod clock;
pub mod env;
pub mod fs;
pub mod net;
pub mod process;
pub mod signals;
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
    std::thread::available_parallelism().map_or(1, usize::from)
}
