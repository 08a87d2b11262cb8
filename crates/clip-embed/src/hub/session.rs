//! The requests for one model, all at one commit.

use std::path::Path;
use std::time::Duration;

use candle_core::Device;
use resumable_download::{self as download, Checksum, Client, Headers, Wanted};

use crate::architecture::Architecture;
use crate::files::{
    CONFIG, PREPROCESSOR, PROCESSOR, TOKENIZER, WEIGHTS, find_tokenizer, weight_files,
};
use crate::preprocess::Preprocessor;
use crate::tokenize::Tokenizer;
use crate::{Error, weights};

const COMMIT_HEADER: &str = "X-Repo-Commit";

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

pub(super) struct Session<'a> {
    pub endpoint: &'a str,
    pub model: &'a str,
    pub token: Option<String>,
    pub report: &'a dyn Fn(Download),
    pub warn: &'a dyn Fn(&str),
}

impl Session<'_> {
    /// The commit that `revision`, encoded for a URL, stands for now.
    pub(super) fn resolve(&mut self, revision: &str) -> Result<String, Error> {
        let headers = self.head(revision, CONFIG).map_err(|cause| self.failure(CONFIG, cause))?;
        let is_hash =
            |commit: &&str| !commit.is_empty() && commit.chars().all(|c| c.is_ascii_hexdigit());
        headers.get(COMMIT_HEADER).filter(is_hash).map(String::from).ok_or_else(|| Error::Hub {
            model: self.model.into(),
            cause: "the hub's reply names no commit".into(),
            fix: "check the network",
        })
    }

    /// Downloads what `snapshot` lacks. All that can refuse the model comes before its weights.
    /// A server that gives no hash may send anything, so a new file that proves damaged is not kept.
    pub(super) fn complete(&mut self, commit: &str, snapshot: &Path) -> Result<(), Error> {
        let entries = snapshot.read_dir().into_iter().flatten().flatten();
        let older: Vec<_> = entries.map(|entry| entry.path()).collect();
        self.fetch_all(commit, snapshot).inspect_err(|error| {
            if let Error::BadFile { path, .. } = error
                && !older.contains(path)
            {
                let _ = std::fs::remove_file(path);
            }
        })
    }

    fn fetch_all(&mut self, commit: &str, snapshot: &Path) -> Result<(), Error> {
        self.first_of(&[CONFIG], commit, snapshot)?;
        let architecture = Architecture::read(&snapshot.join(CONFIG))?;
        for name in [PROCESSOR, PREPROCESSOR] {
            self.fetch_if_there(name, commit, snapshot)?;
        }
        Preprocessor::find(snapshot, &architecture)?;
        self.fetch_if_there(TOKENIZER, commit, snapshot)?;
        Tokenizer::load(&find_tokenizer(snapshot, &architecture)?, &architecture)?;
        for shard in weight_files(&snapshot.join(self.first_of(&WEIGHTS, commit, snapshot)?))? {
            self.first_of(
                &[&shard.file_name().unwrap_or_default().to_string_lossy()],
                commit,
                snapshot,
            )?;
            weights::load(&[shard], &Device::Cpu, |_| Ok(()))?;
        }
        Ok(())
    }

    fn first_of<'n>(
        &mut self,
        names: &[&'n str],
        commit: &str,
        snapshot: &Path,
    ) -> Result<&'n str, Error> {
        if let Some(name) = names.iter().find(|name| snapshot.join(name).is_file()) {
            return Ok(name);
        }
        for name in names {
            if self.fetch_if_there(name, commit, snapshot)? {
                return Ok(name);
            }
        }
        Err(self.failure(names[0], download::Error::Refused(404, None)))
    }

    /// Only the hub's own word that it lacks a file counts as its absence.
    fn fetch_if_there(&mut self, file: &str, commit: &str, snapshot: &Path) -> Result<bool, Error> {
        let (partial, path) = (snapshot.join(format!("{file}.part")), snapshot.join(file));
        if path.is_file() {
            return Ok(true);
        }
        let headers = match self.head(commit, file) {
            Err(download::Error::Refused(404, _)) => return Ok(false),
            other => other.map_err(|cause| self.failure(file, cause))?,
        };
        let (url, report) =
            (self.url(commit, file), |done, total| (self.report)(Download { file, done, total }));
        let wanted = Wanted::new(&url, size(&headers), checksum(&headers));
        self.ask(self.token.as_deref(), |client| client.fetch(wanted, [&partial, &path], &report))
            .map_err(|cause| self.failure(file, cause))?;
        Ok(true)
    }

    /// A token that the hub rejects is dropped, since a public model needs none.
    fn head(&mut self, revision: &str, file: &str) -> Result<Headers, download::Error> {
        let url = self.url(revision, file);
        let head = |token| self.ask(token, |client| client.head(&url, COMMIT_HEADER));
        match head(self.token.as_deref()) {
            Err(refusal @ download::Error::Refused(401 | 403, _)) if self.token.is_some() => {
                let outcome = head(None);
                if matches!(outcome, Err(download::Error::Refused(401 | 403, _))) {
                    return Err(refusal);
                }
                (self.warn)(
                    "the hub rejects your access token, so none is sent; renew it with `hf auth login`, or unset HF_TOKEN",
                );
                self.token = None;
                outcome
            }
            outcome => outcome,
        }
    }

    fn ask<T>(&self, token: Option<&str>, request: impl FnOnce(&Client) -> T) -> T {
        let tell = |pause: Duration| {
            (self.warn)(&format!(
                "the hub is busy; trying again in {:.1} seconds",
                pause.as_secs_f32()
            ));
        };
        let client = Client::default().on_wait(&tell);
        request(&token.into_iter().fold(client, |client, token| client.token(self.endpoint, token)))
    }

    fn url(&self, revision: &str, file: &str) -> String {
        format!("{}/{}/resolve/{revision}/{file}", self.endpoint, self.model)
    }

    fn failure(&self, file: &str, cause: download::Error) -> Error {
        let fix = match cause {
            download::Error::Refused(401 | 403, _) if self.token.is_some() => {
                "check the model's id, and that your access token is still valid and may read it"
            }
            download::Error::Refused(401 | 403, _) => {
                "check the model's id, set HF_TOKEN if it is private or gated"
            }
            download::Error::Refused(..) => "check the model's id and revision",
            download::Error::Busy(..) => "run again later to resume",
            download::Error::Mismatch(_) => "run again",
            download::Error::Disk(_) => "check the free space and run again to resume",
            _ => "check the network",
        };
        Error::Hub { model: self.model.into(), cause: format!("{file}: {cause}"), fix }
    }
}

/// A redirect's own length is not the file's, and some mirrors give every HEAD request a length of 0.
fn size(headers: &Headers) -> Option<u64> {
    let direct = headers.get("Content-Length").filter(|_| !headers.is_redirect());
    headers.get("X-Linked-Size").or(direct)?.parse().ok().filter(|&size| size > 0)
}

/// The hub's own header is a hash, and the usual one may be.
fn checksum(headers: &Headers) -> Option<Checksum<'_>> {
    let (linked, direct) =
        (headers.get("X-Linked-Etag"), headers.get("ETag").filter(|_| !headers.is_redirect()));
    let tag = linked.or(direct)?.trim_start_matches("W/").trim_matches('"');
    let is_hash = [40, 64].contains(&tag.len()) && tag.chars().all(|c| c.is_ascii_hexdigit());
    is_hash.then_some(if linked.is_some() { Checksum::Object(tag) } else { Checksum::Tag(tag) })
}
