//! What the cache holds, for those who want their disk back.

use std::path::PathBuf;

use super::cache::Cache;
use crate::{Context, Error};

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

impl Context {
    /// Measures the cache.
    pub fn cache_usage(&self) -> Result<CacheUsage, Error> {
        let cache = Cache::open(self)?;
        let (entries, files) = (cache.count()?, cache.files());
        // Closing folds the journal into the file.
        drop(cache);
        let datasets = walkdir::WalkDir::new(self.datasets()).into_iter().flatten();
        let datasets =
            datasets.filter_map(|entry| entry.metadata().ok()).filter(|about| about.is_file());
        Ok(CacheUsage {
            folder: self.cache.clone(),
            entries,
            bytes: files
                .iter()
                .filter_map(|file| file.metadata().ok())
                .map(|about| about.len())
                .sum(),
            dataset_bytes: datasets.map(|about| about.len()).sum(),
        })
    }

    /// Removes all embeddings. Datasets and models stay.
    pub fn clear_cache(&self) -> Result<(), Error> {
        Cache::open(self)?.clear()
    }

    pub(crate) fn datasets(&self) -> PathBuf {
        self.cache.join("datasets")
    }
}
