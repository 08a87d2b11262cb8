//! One file from the hub into its snapshot folder.
//!
//! hf-hub's own downloader reads a file's commit from a ranged GET, where mirrors give it only to
//! the HEAD request that Python's client sends.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use ureq::{RedirectAuthHeaders, Request};

const MOST_REDIRECTS: u32 = 5;
const TRIES: usize = 4;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("the hub answered {0} for {1}")]
    Refused(u16, String),
    #[error("the hub is unreachable ({0})")]
    Unreachable(String),
    #[error("the hub's reply names no commit")]
    NoCommit,
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Failure {
    pub(crate) fn fix(&self) -> &'static str {
        match self {
            Self::Refused(..) => "check the model's id and revision, and your access to it",
            Self::Unreachable(_) | Self::NoCommit => "check the network",
            Self::Io(_) => "check the free space and run again to resume",
        }
    }
}

impl From<ureq::Error> for Failure {
    fn from(error: ureq::Error) -> Self {
        match error {
            ureq::Error::Status(code, response) => Self::Refused(code, response.get_url().into()),
            ureq::Error::Transport(cause) => Self::Unreachable(cause.to_string()),
        }
    }
}

pub(crate) struct Transfer<'a> {
    pub endpoint: &'a str,
    /// The file's address after the endpoint.
    pub route: String,
    pub token: Option<&'a str>,
    /// Hears the bytes done and in all.
    pub report: &'a dyn Fn(u64, u64),
}

impl Transfer<'_> {
    /// Returns the file's commit and its path, `snapshots/COMMIT/name`. It resumes an earlier try.
    pub(crate) fn run(&self, snapshots: &Path, name: &str) -> Result<(String, PathBuf), Failure> {
        let commit = self.commit()?;
        let folder = snapshots.join(&commit);
        let (path, partial) = (folder.join(name), folder.join(format!("{name}.part")));
        fs::create_dir_all(&folder)?;
        let mut file =
            OpenOptions::new().create(true).truncate(false).write(true).open(&partial)?;
        file.lock()?;
        // Another run may have finished while this one waited for the lock.
        if !path.is_file() {
            (1..TRIES).fold(self.receive(&mut file), |outcome, _| {
                outcome.or_else(|_| self.receive(&mut file))
            })?;
            file.sync_all()?;
            fs::rename(&partial, &path)?;
        }
        Ok((commit, path))
    }

    fn request(&self, method: &str, route: &str, redirects: u32) -> Request {
        let agent = ureq::builder()
            .try_proxy_from_env(true)
            .redirects(redirects)
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .timeout_read(Duration::from_secs(300))
            .build();
        let request = agent.request(method, &format!("{}{route}", self.endpoint));
        match self.token {
            Some(token) => request.set("Authorization", &format!("Bearer {token}")),
            None => request,
        }
    }

    /// Only the hub knows it, so a redirect to another host is not followed.
    fn commit(&self) -> Result<String, Failure> {
        let mut route = self.route.clone();
        for _ in 0..MOST_REDIRECTS {
            let response = self.request("HEAD", &route, 0).call()?;
            let is_hash =
                |commit: &&str| !commit.is_empty() && commit.chars().all(|c| c.is_ascii_hexdigit());
            match (response.header("X-Repo-Commit").filter(is_hash), response.header("Location")) {
                (Some(commit), _) => return Ok(commit.into()),
                (None, Some(location)) if location.starts_with('/') => route = location.into(),
                _ => break,
            }
        }
        Err(Failure::NoCommit)
    }

    fn receive(&self, file: &mut File) -> Result<(), Failure> {
        let mut done = file.seek(SeekFrom::End(0))?;
        let response = match self
            .request("GET", &self.route, MOST_REDIRECTS)
            .set("Range", &format!("bytes={done}-"))
            .call()
        {
            // Nothing lies past what is here already.
            Err(ureq::Error::Status(416, _)) => return Ok(()),
            other => other?,
        };
        if response.status() != 206 {
            file.set_len(0)?;
            done = file.seek(SeekFrom::Start(0))?;
        }
        let length = response.header("Content-Length").and_then(|length| length.parse().ok());
        let total = done.saturating_add(length.unwrap_or(0));
        let (mut body, mut buffer) = (response.into_reader(), vec![0; 1 << 18]);
        while let count @ 1.. = body.read(&mut buffer)? {
            file.write_all(&buffer[..count])?;
            done += count as u64;
            (self.report)(done, total);
        }
        Ok(())
    }
}
