//! Runs rounds of short jobs on several threads, without letting them fall asleep between rounds.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use rayon::prelude::*;

use super::params::SCHEDULING;

/// Calls `work` in parallel with each job's index and the job, and returns when all have finished.
///
/// A thread that finishes early spins for a short while as long as others are working, so that it
/// is still awake for the next round.
pub(super) fn run_round<T>(
    jobs: impl IndexedParallelIterator<Item = T>,
    work: impl Fn(usize, T) + Sync,
) {
    let running = AtomicUsize::new(0);

    jobs.enumerate().for_each(|(index, job)| {
        running.fetch_add(1, Relaxed);
        work(index, job);
        running.fetch_sub(1, Relaxed);

        let finished_at = Instant::now();
        while running.load(Relaxed) > 0 && finished_at.elapsed() < SCHEDULING.max_spin_wait {
            std::thread::yield_now();
        }
    });
}
