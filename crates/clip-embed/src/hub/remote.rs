//! Asks the hub about a model's files, and brings them into the cache.

use std::path::Path;
use std::time::Duration;

use resumable_download::{
    Checksum, Client, Destination, Error as DownloadError, Headers, RemoteFile,
    ureq_chooses_right_proxy,
};

use super::cache::CachedModel;
use super::transfer::Transfer;
use crate::Error;
use crate::files::CONFIG;

/// The header in which the hub names the commit that a file belongs to.
const COMMIT_HEADER: &str = "X-Repo-Commit";

const NOT_FOUND: u16 = 404;

/// The progress of one file's download.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Download<'a> {
    /// The file's name.
    pub file: &'a str,
    /// The number of bytes received so far.
    pub done: u64,
    /// The file's size in bytes.
    pub total: u64,
}

/// One model on the hub, and the place in the cache where its files go.
pub(super) struct RemoteModel<'a> {
    pub endpoint: &'a str,
    pub model: &'a str,
    pub token: Option<String>,
    pub cached: &'a CachedModel,
    pub report: &'a dyn Fn(Download),
    pub warn: &'a dyn Fn(&str),
}

impl RemoteModel<'_> {
    /// Asks the hub which commit a branch or tag stands for now.
    pub(super) fn current_commit(&mut self, revision: &str) -> Result<String, Error> {
        let headers = self.head(CONFIG, revision).map_err(|cause| self.failure(CONFIG, cause))?;

        // The commit becomes the name of a folder, so it may hold only hexadecimal digits.
        let commit = headers.get(COMMIT_HEADER).unwrap_or_default();
        if commit.is_empty() || !commit.chars().all(|digit| digit.is_ascii_hexdigit()) {
            return Err(Error::Hub {
                model: self.model.into(),
                cause: "the hub's reply names no commit".into(),
                fix: "check the network",
            });
        }
        Ok(commit.into())
    }

    /// Makes sure that the cache holds one of the alternative `files`, and returns its name. A file
    /// that is already cached is preferred, and after that the first one that the hub has.
    pub(super) fn fetch_first_of<'f>(
        &mut self,
        files: &[&'f str],
        commit: &str,
    ) -> Result<&'f str, Error> {
        let snapshot = self.cached.snapshot(commit);
        if let Some(file) = files.iter().find(|file| snapshot.join(file).is_file()) {
            return Ok(file);
        }

        for file in files {
            if self.fetch_if_present(file, commit)? {
                return Ok(file);
            }
        }
        Err(self.failure(files[0], DownloadError::Refused { status: NOT_FOUND, reason: None }))
    }

    /// Downloads `file` unless it is cached, and returns whether the model has such a file. Only a
    /// "not found" from the hub counts as absence. Any other failure is an error.
    pub(super) fn fetch_if_present(&mut self, file: &str, commit: &str) -> Result<bool, Error> {
        if self.cached.snapshot(commit).join(file).is_file() {
            return Ok(true);
        }

        let headers = match self.head(file, commit) {
            Ok(headers) => headers,
            Err(DownloadError::Refused { status: NOT_FOUND, .. }) => return Ok(false),
            Err(cause) => return Err(self.failure(file, cause)),
        };

        self.download(file, commit, &headers).map_err(|cause| self.failure(file, cause))?;
        Ok(true)
    }

    /// Downloads `file` into the cache, and checks it against the size and hash in `headers`.
    fn download(&self, file: &str, commit: &str, headers: &Headers) -> Result<(), DownloadError> {
        let url = self.url(file, commit);
        let remote = RemoteFile { url: &url, size: size(headers), checksum: checksum(headers) };
        let report = |done, total| (self.report)(Download { file, done, total });

        let snapshot = self.cached.snapshot(commit);
        let partial = snapshot.join(format!("{file}.part"));
        let complete = snapshot.join(file);
        let destination = Destination { partial: &partial, complete: &complete };

        // hf-hub gives up after five seconds if another run holds its lock, so runs queue here.
        let lock = self.cached.lock(file);
        if complete.is_file() {
            return Ok(());
        }

        if lock.is_ok() && suits_hf_hub(remote, &partial) {
            // hf-hub would pass the token on to whichever site a redirect names.
            let token = self.token.as_deref().filter(|_| !headers.is_redirect());
            let transfer =
                Transfer { endpoint: self.endpoint, model: self.model, commit, file, token };
            transfer.save_as(&partial, &report)?;
        }

        // If hf-hub has brought every byte, this only checks the file and gives it its final name.
        self.with_client(self.token.as_deref(), |client| {
            client.download(remote, destination, &report)
        })
    }

    /// Asks for the headers of `file`. If the hub rejects the token but answers without it, as it
    /// does for a public model, the token is not sent again.
    fn head(&mut self, file: &str, revision: &str) -> Result<Headers, DownloadError> {
        let url = self.url(file, revision);

        let outcome =
            self.with_client(self.token.as_deref(), |client| client.head(&url, COMMIT_HEADER));
        if self.token.is_none() || !outcome.as_ref().is_err_and(is_access_denied) {
            return outcome;
        }

        let without_token = self.with_client(None, |client| client.head(&url, COMMIT_HEADER));
        if without_token.as_ref().is_err_and(is_access_denied) {
            return outcome;
        }

        (self.warn)(
            "the hub rejects your access token, so none is sent; \
             renew it with `hf auth login`, or unset HF_TOKEN",
        );
        self.token = None;
        without_token
    }

    /// Runs `request` with a client that sends `token` to the hub, and warns when the hub is busy.
    fn with_client<T>(&self, token: Option<&str>, request: impl FnOnce(&Client) -> T) -> T {
        let announce_wait = |pause: Duration| {
            let seconds = pause.as_secs_f32();
            (self.warn)(&format!("the hub is busy; trying again in {seconds:.1} seconds"));
        };

        let mut client = Client::default().on_wait(&announce_wait);
        if let Some(token) = token {
            client = client.token(self.endpoint, token);
        }
        request(&client)
    }

    fn url(&self, file: &str, revision: &str) -> String {
        let escaped_revision = revision.replace('/', "%2F");
        format!("{}/{}/resolve/{escaped_revision}/{file}", self.endpoint, self.model)
    }

    /// Turns a failed request for `file` into an error that tells the user what to try.
    fn failure(&self, file: &str, cause: DownloadError) -> Error {
        let fix = match cause {
            _ if is_access_denied(&cause) && self.token.is_some() => {
                "check the model's id, and that your access token is still valid and may read it"
            }
            _ if is_access_denied(&cause) => {
                "check the model's id, set HF_TOKEN if it is private or gated"
            }
            DownloadError::Refused { .. } => "check the model's id and revision",
            DownloadError::Busy { .. } => "run again later to resume",
            DownloadError::Mismatch(_) => "run again",
            DownloadError::Disk(_) => "check the free space and run again to resume",
            _ => "check the network",
        };
        Error::Hub { model: self.model.into(), cause: format!("{file}: {cause}"), fix }
    }
}

/// Whether hf-hub should be asked for a file whose bytes are collected in `partial`.
fn suits_hf_hub(remote: RemoteFile, partial: &Path) -> bool {
    // hf-hub would start again from the first byte, since it resumes only its own partial files.
    let is_begun = partial.metadata().is_ok_and(|metadata| metadata.len() > 0);

    // hf-hub names its files by their hash, and cannot download one that has none.
    !is_begun && remote.checksum.is_some() && ureq_chooses_right_proxy(remote.url)
}

fn is_access_denied(error: &DownloadError) -> bool {
    matches!(error, DownloadError::Refused { status: 401 | 403, .. })
}

/// The file's size in bytes, if the reply to a HEAD request gives it.
fn size(headers: &Headers) -> Option<u64> {
    let content_length = headers.get("Content-Length").filter(|_| !headers.is_redirect());
    let size = headers.get("X-Linked-Size").or(content_length)?.parse().ok()?;

    // Some mirrors answer every HEAD request with a length of 0.
    (size > 0).then_some(size)
}

/// The file's hash, if the reply to a HEAD request gives it. The hub's own `X-Linked-Etag` header
/// is always a hash, whereas a mirror's `ETag` may only look like one.
fn checksum(headers: &Headers) -> Option<Checksum<'_>> {
    if let Some(tag) = headers.get("X-Linked-Etag") {
        return hash_in(tag).map(Checksum::GitObject);
    }

    let tag = headers.get("ETag").filter(|_| !headers.is_redirect())?;
    hash_in(tag).map(Checksum::ETag)
}

/// Strips an ETag's quotes and its mark of weakness, and returns the rest if it looks like a hash.
fn hash_in(tag: &str) -> Option<&str> {
    let bare_tag = tag.trim_start_matches("W/").trim_matches('"');
    Checksum::looks_like_hash(bare_tag).then_some(bare_tag)
}
