//! One model's place in Hugging Face's standard cache.
//!
//! The folder `snapshots/COMMIT` holds the model's files at a commit, and the file `refs/BRANCH`
//! holds the commit that a branch stood at when it was first downloaded.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use hf_hub::{Cache, CacheRepo, Repo, RepoType};

/// One revision of a model in the cache. Its files need not be there yet.
pub(super) struct CachedModel {
    cache: Cache,
    repo: Repo,
}

impl CachedModel {
    /// `revision` is a branch, a tag or a commit.
    pub(super) fn new(cache_folder: &Path, model: &str, revision: &str) -> Self {
        Self {
            cache: Cache::new(cache_folder.to_owned()),
            repo: Repo::with_revision(model.into(), RepoType::Model, revision.into()),
        }
    }

    /// The folder for the model's files at `commit`.
    pub(super) fn snapshot(&self, commit: &str) -> PathBuf {
        self.layout().pointer_path(commit)
    }

    /// The commit that the cache has for this revision, if it has one.
    pub(super) fn commit(&self) -> Option<String> {
        // A revision that is itself a commit has a snapshot, but no file in `refs`.
        let revision = self.repo.revision();
        if self.snapshot(revision).is_dir() {
            return Some(revision.into());
        }

        let refs = self.cache.path().join(self.repo.folder_name()).join("refs");
        let commit = fs::read_to_string(refs.join(revision)).ok()?;
        Some(commit.trim().to_owned()).filter(|commit| !commit.is_empty())
    }

    /// Records that this revision stands for `commit`, unless the cache already has one for it.
    pub(super) fn record_commit(&self, commit: &str) -> io::Result<()> {
        if commit == self.repo.revision() || self.commit().is_some() {
            return Ok(());
        }
        self.layout().create_ref(commit)
    }

    /// Waits until no other run is downloading the model's `file`, and keeps other runs waiting
    /// until the returned handle is dropped. This fails on a disk that has no locks.
    pub(super) fn lock(&self, file: &str) -> io::Result<File> {
        let folder = self.cache.path().join(".locks").join(self.repo.folder_name());
        fs::create_dir_all(&folder)?;

        let handle = File::create(folder.join(format!("{file}.lock")))?;
        handle.lock()?;
        Ok(handle)
    }

    fn layout(&self) -> CacheRepo {
        self.cache.repo(self.repo.clone())
    }
}
