//! The callbacks through which this crate talks to the user.

/// Receives the progress of downloading and unpacking, and is asked before a large download.
pub trait Watcher {
    /// Reports that `activity` has processed `done` bytes out of `total`.
    fn progress(&self, activity: &str, done: u64, total: u64);

    /// Returns whether the user agrees to download this many `bytes` for `dataset`.
    fn allows(&self, dataset: &str, bytes: u64) -> bool;
}
