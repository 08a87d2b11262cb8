use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::{Component, Path, PathBuf};

use crate::Error;

const MAX_HEADER_BYTES: u64 = 1 << 20;
const MAX_ENTRY_BYTES: u64 = 4 << 30;
const MAX_TOTAL_BYTES: u64 = 256 << 30;
const BLOCK_ON_DISK: u64 = 4096;

/// Counts what has been read of an archive.
struct Counted<'a> {
    file: File,
    done: u64,
    report: &'a dyn Fn(u64),
}

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.done += count as u64;
        (self.report)(self.done);
        Ok(count)
    }
}

/// Unpacks tar files, gzipped or not, into `folder`, which appears whole or not at all.
pub(crate) fn unpack(
    archives: &[PathBuf],
    folder: &Path,
    report: &dyn Fn(&Path, u64, u64),
) -> Result<(), Error> {
    let parent = folder.with_file_name("");
    let staging = fs::create_dir_all(&parent)
        .and_then(|()| tempfile::Builder::new().prefix(".unpacking-").tempdir_in(&parent))
        .map_err(Error::io(&parent))?;
    for archive in archives {
        let file = File::open(archive).map_err(Error::io(archive))?;
        let total = file.metadata().map_err(Error::io(archive))?.len();
        let report = |done| report(archive, done, total);
        let counted = BufReader::with_capacity(1 << 20, Counted { file, done: 0, report: &report });
        let is_gzipped =
            archive.extension().is_some_and(|extension| extension == "gz" || extension == "tgz");
        let reader: Box<dyn Read> = if is_gzipped {
            Box::new(flate2::bufread::GzDecoder::new(counted))
        } else {
            Box::new(counted)
        };
        extract(reader, staging.path()).map_err(|cause| {
            Error::layout(
                archive,
                format!("cannot unpack it: {cause}; check the free space, or fetch it again"),
            )
        })?;
        report(total);
    }
    // The rename fails if another run got there first, which is as good.
    fs::rename(staging.path(), folder)
        .or_else(|cause| if folder.is_dir() { Ok(()) } else { Err(Error::io(folder)(cause)) })
}

/// Ends with an error once it has given its allowance.
struct Rationed<'a, R> {
    reader: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        let left = self.allowance.get().checked_sub(count as u64);
        self.allowance
            .set(left.ok_or_else(|| io::Error::other("a header is past the limit of 1 MiB"))?);
        Ok(count)
    }
}

fn extract(reader: impl Read, folder: &Path) -> io::Result<()> {
    // The tar reader holds a long name in memory, whatever size it claims.
    let (allowance, mut total) = (Cell::new(MAX_HEADER_BYTES), 0);
    for entry in tar::Archive::new(Rationed { reader, allowance: &allowance }).entries()? {
        let mut entry = entry?;
        if entry.size() > MAX_ENTRY_BYTES || total > MAX_TOTAL_BYTES {
            return Err(io::Error::other(
                "it is past the limits of 4 GiB a file and 256 GiB in all",
            ));
        }
        total += entry.size().max(BLOCK_ON_DISK);
        allowance.set(entry.size() + MAX_HEADER_BYTES);
        let (path, kind) = (entry.path()?.into_owned(), entry.header().entry_type());
        let stays_inside =
            path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        if !stays_inside || kind.is_symlink() || kind.is_hard_link() {
            return Err(io::Error::other(format!(
                "its entry {} is a link or points outside the folder",
                path.display()
            )));
        }
        if kind.is_file() {
            entry.unpack_in(folder)?;
        }
    }
    Ok(())
}
