//! Downloads that resume, and that count only once their checksum is right.

use std::path::{Path, PathBuf};

use resumable_download::{Checksum, Client, Wanted, without_secrets};

use crate::Error;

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
        let path = self.path_in(folder);
        if path.is_file() {
            return Ok(path);
        }
        let wanted = Wanted::new(self.url, None, Some(Checksum::Sha256(self.sha256)));
        Client::default().fetch(wanted, [&path.with_extension("part"), &path], report).map_err(|cause| {
            let problem = match cause {
                resumable_download::Error::Mismatch(_) => format!("{cause}, so run again"),
                resumable_download::Error::Disk(_) => format!("{}: {cause}; check the folder", folder.display()),
                _ => format!("{cause}; run again to resume, or fetch it yourself and name your copy in the config"),
            };
            Error::Download { url: without_secrets(self.url), problem }
        })?;
        Ok(path)
    }

    pub(crate) fn path_in(&self, folder: &Path) -> PathBuf {
        let tag: String = self.sha256.chars().filter(char::is_ascii_hexdigit).take(16).collect();
        folder.join(format!("{tag}-{}", self.file_name().replace(['\\', ':', '?'], "_")))
    }
}
