//! Work on all threads. rayon is compiled anew for each closure that it is given, so it gets only one.

use std::convert::Infallible;
use std::sync::Mutex;

use rayon::prelude::*;

/// Each thread's share is cut at least this finely, so that they all end together.
const PIECES_PER_THREAD: usize = 64;

/// `work` of each item, in the items' order.
pub fn map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let Ok(results) = try_map(items, |item| Ok::<_, Infallible>(work(item)));
    results
}

/// As [`map`]. After a failure no more items are begun.
pub fn try_map<T: Send, R: Send, E: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    let slots = Vec::from_iter(items.into_iter().map(|item| Mutex::new((Some(item), None))));
    while_all_succeed(slots.len(), &|index| {
        let Ok(mut slot) = slots[index].lock() else { return false };
        slot.1 = slot.0.take().map(&work);
        matches!(slot.1, Some(Ok(_)))
    });
    let mut results = Vec::with_capacity(slots.len());
    for slot in slots {
        if let Ok((_, Some(result))) = slot.into_inner() {
            results.push(result?);
        }
    }
    Ok(results)
}

fn while_all_succeed(count: usize, job: &(dyn Fn(usize) -> bool + Sync)) {
    let piece = count.div_ceil(PIECES_PER_THREAD * rayon::current_num_threads());
    (0..count).into_par_iter().with_max_len(piece).all(job);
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
