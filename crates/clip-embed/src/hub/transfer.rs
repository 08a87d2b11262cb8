//! Downloads one file with the synchronous client of the `hf-hub` crate.
//!
//! hf-hub puts a file into its cache without checking it. It is therefore given a staging cache of
//! its own, and the file reaches the shared cache only after the caller has checked its hash.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Sender};
use std::{fs, io, thread};

use hf_hub::api::Progress;
use hf_hub::api::sync::ApiBuilder;
use hf_hub::{Cache, Repo, RepoType};
use resumable_download::READ_TIMEOUT;

/// One file for hf-hub to download.
pub(super) struct Transfer<'a> {
    pub endpoint: &'a str,
    pub model: &'a str,
    pub commit: &'a str,
    pub file: &'a str,
    pub token: Option<&'a str>,
}

/// What the downloading thread tells the thread that waits for it.
enum Event {
    Started { total_bytes: u64 },
    Received { bytes: u64 },
    Succeeded,
}

impl Transfer<'_> {
    /// Downloads as much of the file as hf-hub can, and stores those bytes at `path`. `report` is
    /// called with the bytes received so far and the bytes in all.
    ///
    /// A failure of hf-hub is not an error here. The caller asks the hub for the remaining bytes,
    /// and then learns more about the cause than hf-hub passes on.
    pub(super) fn save_as(&self, path: &Path, report: &dyn Fn(u64, u64)) -> io::Result<()> {
        // If this run is interrupted, the staging cache stays, and hf-hub resumes from it.
        let staging = Cache::new(path.with_extension("staging"));
        fs::create_dir_all(staging.path())?;

        let has_succeeded = self.download_into(&staging, report);

        if let Some(downloaded) = self.downloaded_file(&staging) {
            if has_succeeded {
                fs::rename(downloaded, path)?;
            } else {
                // A stalled thread may still wake up and write to the original.
                fs::copy(downloaded, path)?;
            }
        }

        let _ = fs::remove_dir_all(staging.path());
        Ok(())
    }

    /// Runs hf-hub, and returns whether it succeeded. It runs on a thread of its own, because it
    /// has no timeout and would wait for ever on a silent connection.
    fn download_into(&self, staging: &Cache, report: &dyn Fn(u64, u64)) -> bool {
        // hf-hub's retries stay off, because they ignore how long a busy hub asks to be left alone.
        let api = ApiBuilder::from_cache(staging.clone())
            .with_endpoint(self.endpoint.into())
            .with_token(self.token.map(String::from))
            .build();
        let Ok(api) = api else { return false };

        let repo = api.repo(self.repo());
        let file = self.file.to_owned();
        let (sender, events) = mpsc::channel();
        let worker = thread::Builder::new().spawn(move || {
            if repo.download_with_progress(&file, ProgressSender(&sender)).is_ok() {
                let _ = sender.send(Event::Succeeded);
            }
        });

        worker.is_ok() && wait_for_success(&events, report)
    }

    /// Finds the whole or partial file in the staging cache, where it lies beside hf-hub's lock.
    fn downloaded_file(&self, staging: &Cache) -> Option<PathBuf> {
        let blobs = staging.repo(self.repo()).blob_path("");
        let mut paths = blobs.read_dir().ok()?.flatten().map(|entry| entry.path());
        paths.find(|path| path.extension().is_none_or(|extension| extension == "part"))
    }

    fn repo(&self) -> Repo {
        Repo::with_revision(self.model.into(), RepoType::Model, self.commit.into())
    }
}

/// Reports a download's progress until it ends or stalls, and returns whether it succeeded.
fn wait_for_success(events: &mpsc::Receiver<Event>, report: &dyn Fn(u64, u64)) -> bool {
    let mut done = 0;
    let mut total = 0;

    while let Ok(event) = events.recv_timeout(READ_TIMEOUT) {
        match event {
            Event::Started { total_bytes } => {
                done = 0;
                total = total_bytes;
            }
            Event::Received { bytes: 0 } => {}
            Event::Received { bytes } => {
                done += bytes;
                report(done, total);
            }
            Event::Succeeded => return true,
        }
    }
    false
}

/// Passes hf-hub's progress to the waiting thread. Nobody listens once a download has stalled.
struct ProgressSender<'a>(&'a Sender<Event>);

impl Progress for ProgressSender<'_> {
    fn init(&mut self, size: usize, _file: &str) {
        let _ = self.0.send(Event::Started { total_bytes: size as u64 });
    }

    fn update(&mut self, size: usize) {
        let _ = self.0.send(Event::Received { bytes: size as u64 });
    }

    fn finish(&mut self) {}
}
