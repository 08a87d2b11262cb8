//! Short jobs on several threads, one round after another.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use rayon::prelude::*;

const LONGEST_WAIT: Duration = Duration::from_millis(5);

/// A thread that ends early stays awake for those still at work, since waking it for the next round
/// can take as long as the round.
pub(super) fn together<T>(
    jobs: impl IndexedParallelIterator<Item = T>,
    work: impl Fn(usize, T) + Sync,
) {
    let at_work = AtomicUsize::new(0);
    jobs.enumerate().for_each(|(index, job)| {
        at_work.fetch_add(1, Relaxed);
        work(index, job);
        at_work.fetch_sub(1, Relaxed);
        let ended = Instant::now();
        while at_work.load(Relaxed) > 0 && ended.elapsed() < LONGEST_WAIT {
            std::thread::yield_now();
        }
    });
}
