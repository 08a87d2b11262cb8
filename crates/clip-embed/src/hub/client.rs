//! The hub's settings, and the choice between the cache and a download.

use std::ffi::OsString;
use std::panic::{AssertUnwindSafe, RefUnwindSafe};
use std::path::PathBuf;
use std::sync::Arc;

use super::cache::CachedModel;
use super::environment::Environment;
use super::model::complete_snapshot;
use super::names::{default_revision, full_name};
use super::remote::{Download, RemoteModel};
use super::token::TokenSource;
use crate::{Checkpoint, Error};

/// A client for the Hugging Face hub. It shares its cache with Python's clients.
#[derive(Clone)]
pub struct Hub {
    cache: PathBuf,
    endpoint: String,
    token: TokenSource,
    offline: bool,
    warn: Arc<dyn Fn(&str) + Send + Sync + RefUnwindSafe>,
}

impl Hub {
    /// Uses the public hub, and keeps models in `cache` (usually `~/.cache/huggingface/hub`).
    pub fn new(cache: impl Into<PathBuf>) -> Self {
        let cache = cache.into();
        Self {
            token: TokenSource::File(cache.with_file_name("token")),
            cache,
            endpoint: "https://huggingface.co".into(),
            offline: false,
            warn: Arc::new(|_| {}),
        }
    }

    /// Takes its settings from the environment variables that Hugging Face's Python client reads.
    /// `variable` looks one up, as [`std::env::var_os`] does.
    pub fn from_variables(variable: impl Fn(&'static str) -> Option<OsString>) -> Self {
        let environment = Environment(&variable);
        let hub = Self {
            token: environment.token_source(),
            offline: environment.is_offline(),
            ..Self::new(environment.cache_folder())
        };

        match environment.endpoint() {
            Some(endpoint) => hub.endpoint(&endpoint),
            None => hub,
        }
    }

    /// Downloads from the mirror at this address.
    pub fn endpoint(self, endpoint: &str) -> Self {
        Self { endpoint: endpoint.trim_end_matches('/').into(), ..self }
    }

    /// Sends this access token, in place of the stored one.
    pub fn token(self, token: String) -> Self {
        Self { token: TokenSource::Given(token), ..self }
    }

    /// Sets whether to use only what is cached, and send no request.
    pub fn offline(self, offline: bool) -> Self {
        Self { offline, ..self }
    }

    /// Calls `listener` with a message when the hub is busy, or when a token cannot be used.
    pub fn on_warning(self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        let listener = AssertUnwindSafe(listener);
        Self { warn: Arc::new(move |warning| (*listener)(warning)), ..self }
    }

    /// Opens `model`, a hub id or a [short name](full_name), and downloads what the cache lacks.
    ///
    /// A cached model needs no network, and a branch stays at the commit that the cache has for it.
    /// `report` is called with the progress of each download.
    pub fn checkpoint(
        &self,
        model: &str,
        revision: Option<&str>,
        report: &dyn Fn(Download),
    ) -> Result<Checkpoint, Error> {
        let model = full_name(model);
        let revision = revision.unwrap_or(default_revision(model));
        let cached = CachedModel::new(&self.cache, model, revision);

        if let Some(commit) = cached.commit() {
            match Checkpoint::open(&cached.snapshot(&commit)) {
                Err(error) if is_missing_file(&error) => {}
                opened => return Ok(opened?.at_commit(&commit)),
            }
        }

        let commit = self.download(model, revision, &cached, report)?;
        Ok(Checkpoint::open(&cached.snapshot(&commit))?.at_commit(&commit))
    }

    /// Downloads the model's missing files, and returns the commit that they belong to.
    fn download(
        &self,
        model: &str,
        revision: &str,
        cached: &CachedModel,
        report: &dyn Fn(Download),
    ) -> Result<String, Error> {
        if self.offline {
            return Err(Error::Hub {
                model: model.into(),
                cause: "it is not cached, and the hub is set to offline".into(),
                fix: "go online",
            });
        }

        let mut remote = RemoteModel {
            endpoint: &self.endpoint,
            model,
            token: self.token.read(&*self.warn),
            cached,
            report,
            warn: &*self.warn,
        };
        let commit = match cached.commit() {
            Some(commit) => commit,
            None => remote.current_commit(revision)?,
        };

        complete_snapshot(&mut remote, &commit)?;

        // The commit is recorded last, so that a failed download does not pin the branch.
        cached.record_commit(&commit).map_err(|cause| Error::Hub {
            model: model.into(),
            cause: cause.to_string(),
            fix: "check the free space",
        })?;
        Ok(commit)
    }
}

/// Whether a checkpoint failed to open only because a file has not been downloaded.
fn is_missing_file(error: &Error) -> bool {
    matches!(error, Error::MissingFile { .. } | Error::MissingShard(_) | Error::NoFastTokenizer(_))
}
