use std::path::PathBuf;

use hf_hub::{Cache, Repo, RepoType};

use crate::architecture::Architecture;
use crate::checkpoint::{CONFIG, PREPROCESSOR, TOKENIZER, WEIGHTS};
use crate::transfer::{Failure, Transfer};
use crate::{Checkpoint, Error};

/// SigLIP B/16 at 224 pixels.
pub const DEFAULT_MODEL: &str = "google/siglip-base-patch16-224";
/// The commit of [`DEFAULT_MODEL`] that is used when no revision is named.
pub const DEFAULT_REVISION: &str = "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed";

/// The Hugging Face hub and its standard cache, which Python's clients share.
#[derive(Clone)]
pub struct Hub {
    cache: PathBuf,
    endpoint: String,
    token: Option<String>,
    offline: bool,
}

/// How far one file's download has come.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Download<'a> {
    /// The file's name.
    pub file: &'a str,
    /// Bytes received.
    pub done: u64,
    /// The file's size.
    pub total: u64,
}

impl Hub {
    /// The public hub, cached in `cache` (usually `~/.cache/huggingface/hub`).
    pub fn new(cache: impl Into<PathBuf>) -> Self {
        Self {
            cache: cache.into(),
            endpoint: "https://huggingface.co".into(),
            token: None,
            offline: false,
        }
    }

    /// Downloads from a mirror.
    pub fn endpoint(self, endpoint: &str) -> Self {
        Self { endpoint: endpoint.trim_end_matches('/').into(), ..self }
    }

    /// Sends this access token, in place of the one stored beside the cache.
    pub fn token(self, token: String) -> Self {
        Self { token: Some(token), ..self }
    }

    /// Uses only what is cached.
    pub fn offline(self, offline: bool) -> Self {
        Self { offline, ..self }
    }

    /// Opens `model`, downloading what the cache lacks. A cached model needs no network.
    pub fn checkpoint(
        &self,
        model: &str,
        revision: Option<&str>,
        report: &dyn Fn(Download),
    ) -> Result<Checkpoint, Error> {
        let revision =
            revision.unwrap_or(if model == DEFAULT_MODEL { DEFAULT_REVISION } else { "main" });
        let repo = Repo::with_revision(model.into(), RepoType::Model, revision.into());
        let config = self.any_of(&repo, &[CONFIG], report)?;
        // Refuse a wrong architecture before its weights are downloaded.
        Architecture::read(&config)?;
        for names in [&[PREPROCESSOR][..], &[TOKENIZER], &WEIGHTS] {
            self.any_of(&repo, names, report)?;
        }
        let snapshot = config.with_file_name("");
        let mut checkpoint = Checkpoint::open(&snapshot)?;
        checkpoint.commit = snapshot.file_name().map(|commit| commit.display().to_string());
        Ok(checkpoint)
    }

    fn cached(&self, repo: &Repo, name: &str) -> Option<PathBuf> {
        // Python's client stores a commit's files with no ref that points at them.
        let pinned = self.snapshots(repo).join(repo.revision()).join(name);
        let by_ref = || Cache::new(self.cache.clone()).repo(repo.clone()).get(name);
        pinned.is_file().then_some(pinned).or_else(by_ref)
    }

    fn any_of(
        &self,
        repo: &Repo,
        names: &[&str],
        report: &dyn Fn(Download),
    ) -> Result<PathBuf, Error> {
        if let Some(path) = names.iter().find_map(|name| self.cached(repo, name)) {
            return Ok(path);
        }
        let refusal = |(cause, fix)| Error::Hub { model: repo.url(), cause, fix };
        if self.offline {
            return Err(refusal((
                "it is not cached, and the hub is set to offline".into(),
                "go online",
            )));
        }
        let cache = Cache::new(self.cache.clone());
        let token = self.token.clone().or_else(|| cache.token());
        let mut failure = (String::new(), "");
        for file in names {
            let transfer = Transfer {
                endpoint: &self.endpoint,
                route: format!("/{}/resolve/{}/{file}", repo.url(), repo.url_revision()),
                token: token.as_deref(),
                report: &|done, total| report(Download { file, done, total }),
            };
            let fetched = transfer.run(&self.snapshots(repo), file).and_then(|(commit, path)| {
                cache.repo(repo.clone()).create_ref(&commit)?;
                Ok(path)
            });
            match fetched {
                Ok(path) => return Ok(path),
                // Only a file that the hub lacks is a reason to try the next name.
                Err(error @ Failure::Refused(..)) => failure = (error.to_string(), error.fix()),
                Err(error) => return Err(refusal((error.to_string(), error.fix()))),
            }
        }
        Err(refusal(failure))
    }

    fn snapshots(&self, repo: &Repo) -> PathBuf {
        self.cache.join(repo.folder_name()).join("snapshots")
    }
}
