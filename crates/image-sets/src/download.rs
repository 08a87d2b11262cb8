//! Downloads that resume, and that count only once their checksum is right.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use sha2::{Digest, Sha256};

use crate::Error;

/// Tries in a row that bring nothing new, before giving up.
const FRUITLESS_TRIES: usize = 3;

/// A file on the web, known by its checksum.
#[derive(Debug, Clone, Copy)]
pub struct Remote<'a> {
    url: &'a str,
    sha256: &'a str,
}

impl<'a> Remote<'a> {
    /// `sha256` is in hexadecimal.
    pub const fn new(url: &'a str, sha256: &'a str) -> Self {
        Self { url, sha256 }
    }

    /// The last part of the address.
    pub fn file_name(&self) -> &'a str {
        self.url.rsplit('/').next().unwrap_or_default()
    }

    /// The checked file in `folder`, downloaded if it is not there. `report` hears the bytes done and in all.
    pub fn fetch(&self, folder: &Path, report: &dyn Fn(u64, u64)) -> Result<PathBuf, Error> {
        let path = self.place(folder);
        if path.is_file() {
            return Ok(path);
        }
        let failed = |problem: String| Error::Download { url: self.url.into(), problem };
        let partial = path.with_extension("part");
        let open = || {
            fs::create_dir_all(folder)?;
            let file = OpenOptions::new()
                .create(true)
                .truncate(false)
                .read(true)
                .write(true)
                .open(&partial)?;
            file.lock().map(|()| file)
        };
        let mut file = open()
            .map_err(|cause| failed(format!("{}: {cause}; check the folder", partial.display())))?;
        // Another run may have finished while this one waited for the lock.
        if path.is_file() {
            return Ok(path);
        }
        let found = self.complete(&mut file, report).map_err(|cause| {
            failed(format!("{cause}; run again to resume, or fetch it yourself and name your copy in the config"))
        })?;
        if !found.eq_ignore_ascii_case(self.sha256) {
            fs::remove_file(&partial).map_err(Error::io(&partial))?;
            return Err(failed(format!(
                "its sha256 is {found}, not {}; it was discarded, so run again",
                self.sha256
            )));
        }
        fs::rename(&partial, &path).map_err(Error::io(&partial))?;
        Ok(path)
    }

    pub(crate) fn place(&self, folder: &Path) -> PathBuf {
        let tag: String = self.sha256.chars().filter(char::is_ascii_hexdigit).take(16).collect();
        folder.join(format!("{tag}-{}", self.file_name().replace(['\\', ':', '?'], "_")))
    }

    /// Receives what `file` lacks, and returns the checksum of the whole.
    fn complete(&self, file: &mut File, report: &dyn Fn(u64, u64)) -> io::Result<String> {
        let (mut fruitless, mut furthest) = (0, file.metadata()?.len());
        while let Err(cause) = self.receive(file, report) {
            let length = file.metadata()?.len();
            fruitless = if length > furthest { 0 } else { fruitless + 1 };
            furthest = furthest.max(length);
            if fruitless == FRUITLESS_TRIES {
                return Err(cause);
            }
        }
        let mut hasher = Sha256::new();
        file.rewind()?;
        io::copy(file, &mut hasher)?;
        Ok(format!("{:x}", hasher.finalize()))
    }

    fn receive(&self, file: &mut File, report: &dyn Fn(u64, u64)) -> io::Result<()> {
        let agent =
            ureq::builder().try_proxy_from_env(true).timeout_read(Duration::from_secs(60)).build();
        let mut done = file.seek(io::SeekFrom::End(0))?;
        let response = match agent.get(self.url).set("Range", &format!("bytes={done}-")).call() {
            // Nothing lies past what is here already.
            Err(ureq::Error::Status(416, _)) => return Ok(()),
            other => other.map_err(io::Error::other)?,
        };
        if response.status() != 206 {
            done = 0;
            file.set_len(0)?;
            file.rewind()?;
        }
        let length = response.header("Content-Length").and_then(|length| length.parse().ok());
        let total = length.map(|length| done.saturating_add(length));
        let (mut body, mut buffer) = (response.into_reader(), vec![0; 1 << 16]);
        loop {
            let count = body.read(&mut buffer)?;
            if count == 0 {
                return Ok(());
            }
            file.write_all(&buffer[..count])?;
            done += count as u64;
            report(done, total.unwrap_or(done));
        }
    }
}
