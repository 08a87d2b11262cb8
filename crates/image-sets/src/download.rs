//! Downloads a dataset's file into a cache folder, and checks it against its published hash.

use std::path::{Path, PathBuf};

use resumable_download::{
    Checksum, Client, Destination, Error as DownloadError, RemoteFile, without_secrets,
};

use crate::Error;

/// A cached file's name starts with this many digits of its hash, so that two files with the same
/// name on the web do not overwrite each other.
const HASH_PREFIX_DIGITS: usize = 16;

/// A file on the web whose hash is known in advance.
#[derive(Debug, Clone, Copy)]
pub struct Remote<'a> {
    url: &'a str,
    sha256: &'a str,
}

impl<'a> Remote<'a> {
    /// Describes the file at `url`. `sha256` is its hash, in hexadecimal.
    pub const fn new(url: &'a str, sha256: &'a str) -> Self {
        Self { url, sha256 }
    }

    /// The last part of the file's address.
    pub fn file_name(&self) -> &'a str {
        self.url.rsplit('/').next().unwrap_or_default()
    }

    /// Downloads the file into `folder` unless it is already there, and returns its path. `report`
    /// is called with the bytes received so far and the bytes in all.
    pub fn fetch(&self, folder: &Path, report: &dyn Fn(u64, u64)) -> Result<PathBuf, Error> {
        let path = self.path_in(folder);
        if path.is_file() {
            return Ok(path);
        }

        let checksum = Some(Checksum::Sha256(self.sha256));
        let remote = RemoteFile { url: self.url, size: None, checksum };
        let destination = Destination { partial: &path.with_extension("part"), complete: &path };

        Client::default()
            .download(remote, destination, report)
            .map_err(|cause| self.failure(folder, &cause))?;
        Ok(path)
    }

    /// The path that the file has in `folder` once it is downloaded.
    pub(crate) fn path_in(&self, folder: &Path) -> PathBuf {
        let digits = self.sha256.chars().filter(char::is_ascii_hexdigit);
        let hash_prefix: String = digits.take(HASH_PREFIX_DIGITS).collect();

        // Windows does not allow these characters in a file's name.
        let safe_name = self.file_name().replace(['\\', ':', '?'], "_");
        folder.join(format!("{hash_prefix}-{safe_name}"))
    }

    /// Turns a failed download into an error that tells the user what to try.
    fn failure(&self, folder: &Path, cause: &DownloadError) -> Error {
        let problem = match cause {
            DownloadError::Mismatch(_) => format!("{cause}, so run again"),
            DownloadError::Disk(_) => format!("{}: {cause}; check the folder", folder.display()),
            _ => format!(
                "{cause}; run again to resume, or fetch it yourself and name your copy in the \
                 config"
            ),
        };
        Error::Download { url: without_secrets(self.url), problem }
    }
}
