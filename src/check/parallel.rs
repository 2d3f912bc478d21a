//! The same work for each of a few items, on several threads.

use std::panic::resume_unwind;

/// The results in the order of `items`. This thread is one of the `workers`.
pub fn map<T: Sync, R: Send>(items: &[T], workers: usize, work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let each = |share: &[T]| share.iter().map(&work).collect::<Vec<_>>();
    std::thread::scope(|scope| {
        let mut shares = items.chunks(items.len().div_ceil(workers).max(1));
        let own = shares.next().unwrap_or_default();
        let others: Vec<_> = shares.map(|share| scope.spawn(|| each(share))).collect();
        let others = others.into_iter().flat_map(|it| it.join().unwrap_or_else(|panic| resume_unwind(panic)));
        each(own).into_iter().chain(others).collect()
    })
}
