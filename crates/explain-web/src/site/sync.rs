//! Helpers for the state and the threads that concurrent requests share.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use explain_base::Result;

use crate::http::{Refusal, Reply};

/// Locks a mutex, even if another request panicked while it held the lock.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Does slow work on a thread pool of its own, so that no page has to queue behind it.
pub(crate) fn on_own_threads<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Reply<T> {
    let builder = rayon::ThreadPoolBuilder::new().num_threads(rayon::current_num_threads());
    let pool = builder.build().map_err(Refusal::internal)?;

    Ok(pool.install(work)?)
}

/// A value that the first request to need it makes, while later requests wait for that one.
/// A failure is not kept, so the next request tries again.
pub(crate) struct OnDemand<T>(Mutex<Option<Arc<T>>>);

impl<T> OnDemand<T> {
    pub(crate) fn new() -> Self {
        Self(Mutex::new(None))
    }

    pub(crate) fn get_or_make(&self, make: impl FnOnce() -> Reply<T>) -> Reply<Arc<T>> {
        let mut slot = locked(&self.0);
        if let Some(value) = &*slot {
            return Ok(value.clone());
        }

        let value = Arc::new(make()?);
        *slot = Some(value.clone());
        Ok(value)
    }
}

/// The last few values that were added, each under its key.
pub(crate) struct Recent<T> {
    capacity: usize,
    weigh: fn(&T) -> usize,
    max_weight: usize,
    newest_first: Mutex<Vec<(String, Arc<T>)>>,
}

impl<T> Recent<T> {
    pub(crate) fn new(capacity: usize) -> Self {
        Self { capacity, weigh: |_| 0, max_weight: 0, newest_first: Mutex::default() }
    }

    /// Also limits the values' total weight. The newest value is kept, whatever it weighs.
    pub(crate) fn weighing(self, weigh: fn(&T) -> usize, max_weight: usize) -> Self {
        Self { weigh, max_weight, ..self }
    }

    /// Adds a value in place of any with the same key. The oldest is dropped if there is no room.
    pub(crate) fn insert(&self, key: String, value: Arc<T>) {
        let mut entries = locked(&self.newest_first);

        entries.retain(|(earlier, _)| *earlier != key);
        entries.insert(0, (key, value));
        entries.truncate(self.capacity);

        let mut weight = 0;
        let fitting = entries.iter().take_while(|(_, value)| {
            weight += (self.weigh)(value);
            weight <= self.max_weight
        });
        let count = fitting.count().max(1);
        entries.truncate(count);
    }

    pub(crate) fn get(&self, key: &str) -> Option<Arc<T>> {
        let entries = locked(&self.newest_first);
        entries.iter().find(|(known, _)| known == key).map(|(_, value)| value.clone())
    }

    pub(crate) fn newest(&self) -> Option<Arc<T>> {
        locked(&self.newest_first).first().map(|(_, value)| value.clone())
    }

    /// Returns each key with its value, newest first.
    pub(crate) fn entries(&self) -> Vec<(String, Arc<T>)> {
        locked(&self.newest_first).clone()
    }
}
