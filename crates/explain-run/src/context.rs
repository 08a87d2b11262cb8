//! Where things are cached, and who hears of progress.

use std::ffi::OsString;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use clip_embed::Hub;
use image_sets::Watcher;

use crate::cache::Cache;
use crate::{Error, Result};

/// What a stage counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unit {
    /// Images, texts, fits or trials.
    Items,
    /// Bytes.
    Bytes,
}

/// Something that a user may want to see while waiting.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A stage has advanced. It ends when `done` reaches `total`.
    #[non_exhaustive]
    Progress {
        /// What is being done.
        stage: &'a str,
        /// How much is finished.
        done: u64,
        /// How much there is.
        total: u64,
        /// What is counted.
        unit: Unit,
    },
    /// A fact about the run.
    Note(&'a str),
    /// Something that may not be what the user meant.
    Warning(&'a str),
}

/// The size of the cache.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheUsage {
    /// Where it lies.
    pub folder: PathBuf,
    /// The embeddings and fitted probes that it holds.
    pub entries: u64,
    /// The bytes that they take.
    pub bytes: u64,
    /// The bytes in its subfolder `datasets`.
    pub dataset_bytes: u64,
}

/// Where things are cached, and who hears of progress.
#[derive(Clone)]
pub struct Context {
    pub cache: PathBuf,
    pub hub: Hub,
    listener: Arc<dyn Fn(Event) + Send + Sync>,
    consent: Arc<dyn Fn(&str) -> bool + Send + Sync>,
    stop: Arc<AtomicBool>,
}

impl Context {
    /// A silent context that keeps embeddings and datasets under `cache`.
    pub fn new(cache: impl Into<PathBuf>, hub: Hub) -> Self {
        let (listener, consent) = (Arc::new(|_: Event| {}), Arc::new(|_: &str| false));
        Self { cache: cache.into(), hub, listener, consent, stop: Arc::default() }
    }

    /// A silent context with the caches and the hub that `EXPLAIN_CACHE` and Hugging Face's variables
    /// name. `variable` looks one up, as [`std::env::var_os`] does.
    pub fn from_variables(variable: impl Fn(&'static str) -> Option<OsString>) -> Self {
        let path = |name| variable(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let usual = || dirs::cache_dir().unwrap_or_default().join("explain");
        Self::new(path("EXPLAIN_CACHE").unwrap_or_else(usual), Hub::from_variables(&variable))
    }

    /// Sends every event to `listener`, which any thread may call.
    pub fn on_event(self, listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self { listener: Arc::new(listener), ..self }
    }

    /// Puts a yes-or-no question to `consent` before a download above 2 GB. Without it, the answer is no.
    pub fn on_question(self, consent: impl Fn(&str) -> bool + Send + Sync + 'static) -> Self {
        Self { consent: Arc::new(consent), ..self }
    }

    /// Ends embedding, coding and fitting with [`Error::Stopped`] soon after `stop` is set.
    pub fn stop_on(self, stop: Arc<AtomicBool>) -> Self {
        Self { stop, ..self }
    }

    /// Measures the cache.
    pub fn cache_usage(&self) -> Result<CacheUsage> {
        let cache = self.open_cache()?;
        let (entries, files) = (cache.count()?, cache.files());
        // Closing folds the journal into the file.
        drop(cache);
        let size = |path: &Path| {
            path.metadata().ok().filter(Metadata::is_file).map_or(0, |about| about.len())
        };
        let datasets = walkdir::WalkDir::new(self.datasets()).into_iter().flatten();
        let dataset_bytes = datasets.map(|entry| size(entry.path())).sum();
        let bytes = files.iter().map(|file| size(file)).sum();
        Ok(CacheUsage { folder: self.cache.clone(), entries, bytes, dataset_bytes })
    }

    /// Removes all embeddings. Datasets and models stay.
    pub fn clear_cache(&self) -> Result<()> {
        self.open_cache()?.clear()
    }

    pub fn datasets(&self) -> PathBuf {
        self.cache.join("datasets")
    }

    pub fn open_cache(&self) -> Result<Cache> {
        let context = self.clone();
        Cache::open(&self.cache, move |warning| context.warn(warning))
    }

    /// Passes on only the reports of progress, or only the other events.
    pub fn only_progress(&self, is_wanted: bool) -> Self {
        let listener = self.listener.clone();
        self.clone().on_event(move |event| {
            if matches!(event, Event::Progress { .. }) == is_wanted {
                listener(event);
            }
        })
    }

    pub fn silent(&self) -> Self {
        self.clone().on_event(|_| {})
    }

    pub fn go_on(&self) -> Result<()> {
        if self.stop.load(Ordering::Relaxed) { Err(Error::Stopped) } else { Ok(()) }
    }

    pub fn note(&self, message: &str) {
        (self.listener)(Event::Note(message));
    }

    pub fn warn(&self, message: &str) {
        (self.listener)(Event::Warning(message));
    }

    pub fn downloading(&self, file: &str, done: u64, total: u64) {
        self.progress(&format!("downloading {file}"), done, total);
    }

    pub fn stage(&self, name: impl Into<String>, total: usize) -> Stage<'_> {
        let (name, done, total) = (name.into(), AtomicU64::new(0), total as u64);
        let stage = Stage { context: self, name, done, total };
        stage.report(0);
        stage
    }
}

impl Watcher for Context {
    fn progress(&self, stage: &str, done: u64, total: u64) {
        (self.listener)(Event::Progress { stage, done, total, unit: Unit::Bytes });
    }

    fn allows(&self, dataset: &str, bytes: u64) -> bool {
        let (size, folder) = (bytes as f64 / 1e9, self.cache.display());
        (self.consent)(&format!("Download {size:.1} GB of {dataset} into {folder}?"))
    }
}

/// A count of finished work that threads share.
pub struct Stage<'a> {
    context: &'a Context,
    name: String,
    done: AtomicU64,
    total: u64,
}

impl Stage<'_> {
    /// Fails if the work is to stop.
    pub fn advance(&self, count: usize) -> Result<()> {
        self.report(count);
        self.context.go_on()
    }

    fn report(&self, count: usize) {
        let done = self.done.fetch_add(count as u64, Ordering::Relaxed) + count as u64;
        let (stage, total) = (self.name.as_str(), self.total);
        (self.context.listener)(Event::Progress { stage, done, total, unit: Unit::Items });
    }
}

#[cfg(test)]
impl Context {
    /// For tests that reach neither a cache nor the hub.
    pub fn detached() -> Self {
        Self::new("", Hub::new("").offline(true))
    }
}
