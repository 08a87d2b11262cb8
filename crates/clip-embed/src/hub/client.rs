use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::names::{default_revision, full_name};
use super::session::{Download, Session};
use crate::{Checkpoint, Error};

/// The Hugging Face hub and its standard cache, which Python's clients share.
#[derive(Clone)]
pub struct Hub {
    cache: PathBuf,
    endpoint: String,
    token: Token,
    offline: bool,
    listener: Arc<dyn Fn(&str) + Send + Sync + std::panic::RefUnwindSafe>,
}

#[derive(Clone)]
enum Token {
    Given(String),
    Stored(PathBuf),
    None,
}

impl Hub {
    /// The public hub, cached in `cache` (usually `~/.cache/huggingface/hub`).
    pub fn new(cache: impl Into<PathBuf>) -> Self {
        let cache = cache.into();
        Self {
            token: Token::Stored(cache.with_file_name("token")),
            cache,
            endpoint: "https://huggingface.co".into(),
            offline: false,
            listener: Arc::new(|_| {}),
        }
    }

    /// The hub as Hugging Face's own client reads it from the environment. `variable` looks one up,
    /// as [`std::env::var_os`] does.
    pub fn from_variables(variable: impl Fn(&'static str) -> Option<OsString>) -> Self {
        let first = |names: &[&'static str]| {
            names.iter().find_map(|name| variable(name).filter(|value| !value.is_empty()))
        };
        let user =
            first(&["HOME"]).map(PathBuf::from).or_else(std::env::home_dir).unwrap_or_default();
        let path = |names| {
            let path = PathBuf::from(first(names)?);
            Some(path.strip_prefix("~").map_or(path.clone(), |rest| user.join(rest)))
        };
        let text = |names| first(names).map(|value| value.to_string_lossy().trim().to_owned());
        let is_set = |names| {
            text(names).is_some_and(|value| {
                ["1", "on", "true", "yes"].contains(&value.to_lowercase().as_str())
            })
        };
        let caches = path(&["XDG_CACHE_HOME"]).unwrap_or_else(|| user.join(".cache"));
        let home = path(&["HF_HOME"]).unwrap_or_else(|| caches.join("huggingface"));
        let token = match text(&["HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"]) {
            _ if is_set(&["HF_HUB_DISABLE_IMPLICIT_TOKEN"]) => Token::None,
            Some(token) if !token.is_empty() => Token::Given(token),
            _ => Token::Stored(path(&["HF_TOKEN_PATH"]).unwrap_or_else(|| home.join("token"))),
        };
        let cache =
            path(&["HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"]).unwrap_or_else(|| home.join("hub"));
        let hub = Self { token, ..Self::new(cache) }
            .offline(is_set(&["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"]));
        text(&["HF_ENDPOINT"]).iter().fold(hub, |hub, endpoint| hub.endpoint(endpoint))
    }

    /// Downloads from a mirror.
    pub fn endpoint(self, endpoint: &str) -> Self {
        Self { endpoint: endpoint.trim_end_matches('/').into(), ..self }
    }

    /// Sends this access token, in place of the stored one.
    pub fn token(self, token: String) -> Self {
        Self { token: Token::Given(token), ..self }
    }

    /// Uses only what is cached.
    pub fn offline(self, offline: bool) -> Self {
        Self { offline, ..self }
    }

    /// Tells `listener` of waits for a busy hub, and of a token that it rejects.
    pub fn on_warning(self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        let listener = std::panic::AssertUnwindSafe(listener);
        Self { listener: Arc::new(move |warning| (*listener)(warning)), ..self }
    }

    /// Opens `model`, a hub id or a [short name](full_name), downloading what the cache lacks. A cached
    /// model needs no network, and a branch stays at the commit that the cache has for it.
    pub fn checkpoint(
        &self,
        model: &str,
        revision: Option<&str>,
        report: &dyn Fn(Download),
    ) -> Result<Checkpoint, Error> {
        let model = full_name(model);
        let revision = revision.unwrap_or(default_revision(model));
        let folder = self.cache.join(format!("models--{}", model.replace('/', "--")));
        let snapshot = |commit: &str| folder.join("snapshots").join(commit);
        let known = cached_commit(&folder, revision);
        if let Some(commit) = &known {
            match Checkpoint::open(&snapshot(commit)) {
                Err(
                    Error::MissingFile { .. } | Error::MissingShard(_) | Error::NoFastTokenizer(_),
                ) => {}
                opened => return Ok(opened?.at_commit(commit)),
            }
        }
        let refusal = |cause: String, fix| Error::Hub { model: model.into(), cause, fix };
        if self.offline {
            return Err(refusal(
                "it is not cached, and the hub is set to offline".into(),
                "go online",
            ));
        }
        let (endpoint, token, warn) = (&self.endpoint, self.usable_token(), &*self.listener);
        let mut session = Session { endpoint, model, token, report, warn };
        let commit =
            known.clone().map_or_else(|| session.resolve(&revision.replace('/', "%2F")), Ok)?;
        session.complete(&commit, &snapshot(&commit))?;
        if commit != revision && cached_commit(&folder, revision).is_none() {
            let file = folder.join("refs").join(revision);
            let reference = std::fs::create_dir_all(file.with_file_name(""))
                .and_then(|()| std::fs::write(file, &commit));
            reference.map_err(|cause| refusal(cause.to_string(), "check the free space"))?;
        }
        Ok(Checkpoint::open(&snapshot(&commit))?.at_commit(&commit))
    }

    fn usable_token(&self) -> Option<String> {
        let token = match &self.token {
            Token::Given(token) => token.clone(),
            Token::Stored(file) => std::fs::read_to_string(file).ok()?,
            Token::None => return None,
        };
        let token = token.trim_start_matches('\u{feff}').trim();
        if !token.chars().all(|c| c.is_ascii_graphic()) {
            (self.listener)(
                "your access token holds a space or an odd character, so none is sent; copy it again",
            );
            return None;
        }
        (!token.is_empty()).then(|| token.into())
    }
}

/// Python's client stores a commit's files with no ref that points at them.
fn cached_commit(folder: &Path, revision: &str) -> Option<String> {
    if folder.join("snapshots").join(revision).is_dir() {
        return Some(revision.into());
    }
    let commit = std::fs::read_to_string(folder.join("refs").join(revision)).ok()?;
    Some(commit.trim().to_owned()).filter(|commit| !commit.is_empty())
}
