//! Downloads a file under a temporary name, checks it, and moves it into place.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use ureq::http::StatusCode;

use crate::client::{Attempt, Request, header};
use crate::{Checksum, Client, Error};

const BUFFER_BYTES: usize = 1 << 18;

/// The status of a request for bytes that lie past the end of the file.
const RANGE_NOT_SATISFIABLE: u16 = 416;

/// A file to download, and what is known about it in advance.
#[derive(Clone, Copy)]
pub struct RemoteFile<'a> {
    /// The file's address.
    pub url: &'a str,
    /// The file's length in bytes.
    pub size: Option<u64>,
    /// The file's hash.
    pub checksum: Option<Checksum<'a>>,
}

/// Where a download is stored. The two paths must be in one folder.
#[derive(Clone, Copy)]
pub struct Destination<'a> {
    /// The file that collects the bytes. A later run resumes from whatever it holds.
    pub partial: &'a Path,
    /// The name that the file gets once it is complete and checked.
    pub complete: &'a Path,
}

impl Client<'_> {
    /// Downloads `remote`, or the part of it that an earlier run did not. `report` is called with
    /// the bytes received so far and the bytes in all.
    pub fn download(
        &self,
        remote: RemoteFile,
        destination: Destination,
        report: &dyn Fn(u64, u64),
    ) -> Result<(), Error> {
        let mut file = open_locked(destination.partial)?;

        // Another run may have finished the download while this one waited for the lock.
        if destination.complete.is_file() {
            return Ok(());
        }

        self.receive_all(remote, &mut file, report)?;
        let mut mismatch = remote.mismatch(&mut file)?;

        // An ETag need not be a hash, so a file that arrives the same way twice is taken as whole.
        if mismatch.is_some() && matches!(remote.checksum, Some(Checksum::ETag(_))) {
            file.set_len(0)?;
            self.receive_all(remote, &mut file, report)?;

            let second_mismatch = remote.mismatch(&mut file)?;
            let is_confirmed = second_mismatch == mismatch && remote.wrong_size(&file)?.is_none();
            mismatch = if is_confirmed { None } else { second_mismatch };
        }

        if let Some(mismatch) = mismatch {
            fs::remove_file(destination.partial)?;
            return Err(Error::Mismatch(mismatch));
        }

        file.sync_all()?;
        fs::rename(destination.partial, destination.complete)?;
        Ok(())
    }

    /// Appends the missing bytes to `file`, and resumes whenever the connection breaks.
    fn receive_all(
        &self,
        remote: RemoteFile,
        file: &mut File,
        report: &dyn Fn(u64, u64),
    ) -> Result<(), Error> {
        // Progress is measured against the greatest length so far, because a server that ignores
        // ranges starts the file again at each attempt.
        let mut max_length = file.metadata()?.len();

        self.retry(|| {
            let outcome = self.receive_once(remote, file, report);

            let length = file.metadata().map_or(0, |metadata| metadata.len());
            let made_progress = length > max_length;
            max_length = max_length.max(length);
            Attempt { outcome, made_progress }
        })
    }

    /// Asks once for the bytes that `file` lacks, and appends as many as arrive.
    fn receive_once(
        &self,
        remote: RemoteFile,
        file: &mut File,
        report: &dyn Fn(u64, u64),
    ) -> Result<(), Error> {
        let first_byte = file.seek(SeekFrom::End(0))?;
        if remote.size.is_some_and(|size| first_byte >= size) {
            return Ok(());
        }

        let reply = match self.follow_redirects(remote.url, Request::Get { first_byte }) {
            Err(Error::Refused { status: RANGE_NOT_SATISFIABLE, .. }) => return Ok(()),
            outcome => outcome?,
        };

        // A server that ignores ranges sends the whole file.
        if reply.status() != StatusCode::PARTIAL_CONTENT {
            file.set_len(0)?;
            file.rewind()?;
        }

        let kept_bytes = file.stream_position()?;
        let reply_bytes = header(&reply, "Content-Length").and_then(|length| length.parse().ok());
        let total = remote.size.or(reply_bytes.map(|bytes| kept_bytes.saturating_add(bytes)));
        append_body(reply.into_body().into_reader(), file, total, report)
    }
}

impl RemoteFile<'_> {
    /// Describes how `file` differs from the known size or hash, or returns `None` if it does not.
    fn mismatch(&self, file: &mut File) -> io::Result<Option<String>> {
        if let Some(mismatch) = self.wrong_size(file)? {
            return Ok(Some(mismatch));
        }
        self.checksum.map_or(Ok(None), |checksum| checksum.mismatch(file))
    }

    /// Describes how the length of `file` differs from the known size, if it does.
    fn wrong_size(&self, file: &File) -> io::Result<Option<String>> {
        let length = file.metadata()?.len();
        let other_size = self.size.filter(|&size| size != length);
        Ok(other_size.map(|size| format!("it has {length} bytes, not {size}")))
    }
}

/// Opens or creates `path`, and waits until no other run is writing to it.
fn open_locked(path: &Path) -> io::Result<File> {
    fs::create_dir_all(path.with_file_name(""))?;
    let file = OpenOptions::new().create(true).truncate(false).read(true).write(true).open(path)?;

    // Many clusters' disks have no locks. There, the hash check catches two runs that clash.
    let _ = file.lock();
    Ok(file)
}

/// Copies a reply's body to the end of `file`, which should then have `total` bytes.
fn append_body(
    mut body: impl Read,
    file: &mut File,
    total: Option<u64>,
    report: &dyn Fn(u64, u64),
) -> Result<(), Error> {
    let mut done = file.stream_position()?;
    let mut buffer = vec![0; BUFFER_BYTES];

    // A body that runs past the total is cut off, so that it cannot fill the disk.
    while total.is_none_or(|total| done <= total) {
        let count = body.read(&mut buffer).map_err(Error::unreachable)?;
        if count == 0 {
            break;
        }

        file.write_all(&buffer[..count])?;
        done += count as u64;
        report(done, total.unwrap_or(done));
    }

    if total.is_some_and(|total| done < total) {
        return Err(Error::unreachable("its reply was cut short"));
    }
    Ok(())
}
