//! What the caller supplies to every stage: the caches, a listener, and consent to large downloads.

use std::ffi::OsString;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clip_embed::Hub;
use explain_base::{Event, Progress, Result};
use image_sets::Watcher;
use walkdir::WalkDir;

use crate::cache::Cache;

/// The size of the cache.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheUsage {
    /// The cache's folder.
    pub folder: PathBuf,
    /// The number of embeddings and fitted linear probes in the cache.
    pub entries: u64,
    /// The size of those entries on the disk.
    pub bytes: u64,
    /// The size of the downloaded and unpacked datasets, which lie in the subfolder `datasets`.
    pub dataset_bytes: u64,
}

/// Says where things are cached, and who is told of progress.
///
/// A context dereferences to its [`Progress`], so it can be passed wherever one is needed.
#[derive(Clone)]
pub struct Context {
    /// The folder in which embeddings and datasets are kept.
    pub cache: PathBuf,
    /// The Hugging Face hub from which encoders are downloaded, with its own cache.
    pub hub: Hub,
    /// Answers a yes-or-no question on the user's behalf.
    consent: Arc<dyn Fn(&str) -> bool + Send + Sync>,
    progress: Progress,
}

impl Context {
    /// Makes a silent context that keeps embeddings and datasets under `cache`.
    pub fn new(cache: impl Into<PathBuf>, hub: Hub) -> Self {
        Self {
            cache: cache.into(),
            hub,
            consent: Arc::new(|_| false),
            progress: Progress::default(),
        }
    }

    /// Makes a silent context from `EXPLAIN_CACHE` and Hugging Face's environment variables.
    /// `variable` looks one up, as [`std::env::var_os`] does.
    pub fn from_variables(variable: impl Fn(&'static str) -> Option<OsString>) -> Self {
        let cache = match variable("EXPLAIN_CACHE") {
            Some(folder) if !folder.is_empty() => PathBuf::from(folder),
            _ => dirs::cache_dir().unwrap_or_default().join("explain"),
        };
        Self::new(cache, Hub::from_variables(&variable))
    }

    /// Sends every event to `listener`, which any thread may call.
    pub fn on_event(self, listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self { progress: self.progress.on_event(listener), ..self }
    }

    /// Puts a yes-or-no question to `consent` before any download of more than 2 GB. Without such a
    /// function, the answer is no.
    pub fn on_question(self, consent: impl Fn(&str) -> bool + Send + Sync + 'static) -> Self {
        Self { consent: Arc::new(consent), ..self }
    }

    /// Ends embedding, coding and fitting with [`Error::Stopped`](explain_base::Error::Stopped)
    /// soon after `stop` is set.
    pub fn stop_on(self, stop: Arc<AtomicBool>) -> Self {
        Self { progress: self.progress.stop_on(stop), ..self }
    }

    /// Returns a copy that passes on only the reports of progress if `is_wanted` is true, and only
    /// the notes and warnings if it is false.
    pub fn only_progress(&self, is_wanted: bool) -> Self {
        let progress = self
            .progress
            .filtered(move |event| matches!(event, Event::Progress { .. }) == is_wanted);
        Self { progress, ..self.clone() }
    }

    /// Returns a copy that reports nothing, and can still be stopped.
    pub fn silent(&self) -> Self {
        Self { progress: self.progress.silent(), ..self.clone() }
    }

    /// Returns the folder into which datasets are downloaded and archives are unpacked.
    pub fn datasets(&self) -> PathBuf {
        self.cache.join("datasets")
    }

    /// Opens the embedding cache. Any damage to it is reported as a warning.
    pub fn open_cache(&self) -> Result<Cache> {
        let progress = self.progress.clone();
        Cache::open(&self.cache, move |warning| progress.warn(warning))
    }

    /// Measures the cache.
    pub fn cache_usage(&self) -> Result<CacheUsage> {
        let cache = self.open_cache()?;
        let entries = cache.count()?;
        let files = cache.files();

        // Closing the database merges its journal into the main file, which changes their sizes.
        drop(cache);
        let bytes = files.iter().map(|file| file_size(file)).sum();

        let dataset_files = WalkDir::new(self.datasets()).into_iter().flatten();
        let dataset_bytes = dataset_files.map(|entry| file_size(entry.path())).sum();

        Ok(CacheUsage { folder: self.cache.clone(), entries, bytes, dataset_bytes })
    }

    /// Removes all embeddings from the cache. Datasets and encoders stay.
    pub fn clear_cache(&self) -> Result<()> {
        self.open_cache()?.clear()
    }
}

impl Deref for Context {
    type Target = Progress;

    fn deref(&self) -> &Progress {
        &self.progress
    }
}

impl Watcher for Context {
    fn progress(&self, stage: &str, done: u64, total: u64) {
        self.progress.report_bytes(stage, done, total);
    }

    fn allows(&self, dataset: &str, bytes: u64) -> bool {
        let gigabytes = bytes as f64 / 1e9;
        let folder = self.cache.display();
        (self.consent)(&format!("Download {gigabytes:.1} GB of {dataset} into {folder}?"))
    }
}

/// Returns the size of a file in bytes. A folder or a missing file counts as zero.
fn file_size(path: &Path) -> u64 {
    match path.metadata() {
        Ok(metadata) if metadata.is_file() => metadata.len(),
        _ => 0,
    }
}
