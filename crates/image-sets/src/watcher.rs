/// Hears of slow work on files, and is asked before a large download.
pub trait Watcher {
    /// `activity` has come `done` of `total` bytes.
    fn progress(&self, activity: &str, done: u64, total: u64);
    /// Whether `bytes` may be downloaded for `dataset`.
    fn allows(&self, dataset: &str, bytes: u64) -> bool;
}
