//! Maps a function over items on all threads.
//!
//! rayon's generic code is compiled again for each closure that it is given, which slows the build.
//! These functions therefore hand it all their work as one `dyn Fn`.

use std::convert::Infallible;
use std::sync::Mutex;

use rayon::prelude::*;

/// The work is cut into at least this many pieces for each thread, so that all finish together.
const PIECES_PER_THREAD: usize = 64;

/// Holds one item until a thread takes it, and afterwards holds that item's result.
struct Slot<T, R> {
    item: Option<T>,
    result: Option<R>,
}

/// Applies `work` to each item in parallel, and returns the results in the order of the items.
pub fn map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let Ok(results) = try_map(items, |item| Ok::<_, Infallible>(work(item)));
    results
}

/// Does what [`map`] does, for work that can fail. After a failure, no more items are started.
pub fn try_map<T: Send, R: Send, E: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    let slots = items.into_iter().map(|item| Mutex::new(Slot { item: Some(item), result: None }));
    let slots = Vec::from_iter(slots);

    while_all_succeed(slots.len(), &|index| {
        let Ok(mut slot) = slots[index].lock() else { return false };
        slot.result = slot.item.take().map(&work);
        matches!(slot.result, Some(Ok(_)))
    });

    let mut results = Vec::with_capacity(slots.len());
    for slot in slots {
        if let Ok(Slot { result: Some(result), .. }) = slot.into_inner() {
            results.push(result?);
        }
    }
    Ok(results)
}

/// Runs `job` in parallel on each index below `count`, until one call returns false.
fn while_all_succeed(count: usize, job: &(dyn Fn(usize) -> bool + Sync)) {
    let piece_length = count.div_ceil(PIECES_PER_THREAD * rayon::current_num_threads());
    (0..count).into_par_iter().with_max_len(piece_length).all(job);
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[test]
    fn results_keep_their_order_and_a_failure_ends_the_work() {
        for count in [0, 1, 5000] {
            assert!(map(0..count, |item| 3 * item).into_iter().eq((0..count).map(|item| 3 * item)));
        }

        let begun = AtomicUsize::new(0);
        let fail_early = |item: usize| match begun.fetch_add(1, Ordering::Relaxed) {
            7 => Err("the eighth"),
            _ => Ok(item),
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        assert_eq!(pool.install(|| try_map(0..5000, fail_early)), Err("the eighth"));
        assert_eq!(begun.into_inner(), 8);
    }
}
