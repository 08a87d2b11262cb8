//! Unpacks tar, tar.gz and zip archives, without letting them write outside their folder.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, BufReader, ErrorKind, Read};
use std::path::{Component, Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use xxhash_rust::xxh3::xxh3_64;

use crate::walk::read_start;
use crate::{Error, Watcher};

// These limits stop a small archive from filling the memory or the disk.
const MAX_HEADER_BYTES: u64 = 1 << 20;
const MAX_ENTRY_BYTES: u64 = 4 << 30;
const MAX_TOTAL_BYTES: u64 = 256 << 30;
/// Every entry counts as at least one disk block, which also limits the number of empty files.
const DISK_BLOCK_BYTES: u64 = 4096;

const READ_BUFFER_BYTES: usize = 1 << 20;
const TAR_SIGNATURE: &[u8] = b"ustar";
const TAR_SIGNATURE_OFFSET: usize = 257;

pub(crate) enum ArchiveFormat {
    Tar,
    Gzip,
    Zip,
}

impl ArchiveFormat {
    /// Recognises an archive by its first bytes, since a download may have no extension.
    pub(crate) fn of(path: &Path) -> Option<Self> {
        // Reading from a pipe would consume its data.
        if !path.is_file() {
            return None;
        }

        let start = read_start(path, TAR_SIGNATURE_OFFSET + TAR_SIGNATURE.len()).ok()?;
        match start[..] {
            [b'P', b'K', 3, 4, ..] => Some(Self::Zip),
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            _ => (start.get(TAR_SIGNATURE_OFFSET..) == Some(TAR_SIGNATURE)).then_some(Self::Tar),
        }
    }
}

/// Returns a folder under `cache` that holds the archives' contents. They are unpacked again only
/// if their paths, sizes or modification times change.
pub(crate) fn unpack_cached(
    archives: &[PathBuf],
    cache: &Path,
    name: &str,
    watcher: &dyn Watcher,
) -> Result<PathBuf, Error> {
    let versions = Vec::from_iter(archives.iter().map(|archive| {
        let metadata = archive.metadata().ok()?;
        Some((metadata.len(), metadata.modified().ok()))
    }));
    let key = xxh3_64(format!("{archives:?} {versions:?}").as_bytes());

    let folder = cache.join(format!("{name}-{key:016x}"));
    if !folder.is_dir() {
        unpack(archives, &folder, watcher)?;
    }
    Ok(folder)
}

/// Unpacks the archives into `folder`, which appears either complete or not at all.
pub(crate) fn unpack(
    archives: &[PathBuf],
    folder: &Path,
    watcher: &dyn Watcher,
) -> Result<(), Error> {
    let parent = folder.with_file_name("");
    fs::create_dir_all(&parent).map_err(Error::io(&parent))?;
    let staging = tempfile::Builder::new().prefix(".unpacking-").tempdir_in(&parent);
    let staging = staging.map_err(Error::io(&parent))?;

    for archive in archives {
        unpack_one(archive, staging.path(), watcher)?;
    }

    match fs::rename(staging.path(), folder) {
        Ok(()) => Ok(()),
        // Another process finished the same work first, which is just as good.
        Err(_) if folder.is_dir() => Ok(()),
        Err(cause) => Err(Error::io(folder)(cause)),
    }
}

/// Refuses a zip file whose names are not UTF-8. Nothing in it says which code page they are in.
pub(crate) fn check_zip_names(archive: &Path) -> Result<(), Error> {
    let file = File::open(archive).map_err(Error::io(archive))?;
    // A damaged archive is reported when it is unpacked.
    let Ok(mut zip) = zip::ZipArchive::new(BufReader::new(file)) else { return Ok(()) };

    for index in 0..zip.len() {
        let Ok(entry) = zip.by_index_raw(index) else { continue };
        if str::from_utf8(entry.name_raw()).is_err() {
            let problem = format!(
                "its names, such as {}, are in a local code page and not in UTF-8; unpack it with \
                 that encoding named, as in python -m zipfile --metadata-encoding gbk -e ARCHIVE \
                 FOLDER, and name the folder",
                entry.name_raw().escape_ascii()
            );
            return Err(Error::layout(archive, problem));
        }
    }
    Ok(())
}

fn unpack_one(archive: &Path, folder: &Path, watcher: &dyn Watcher) -> Result<(), Error> {
    let file = File::open(archive).map_err(Error::io(archive))?;
    let total = file.metadata().map_err(Error::io(archive))?.len();

    let activity = format!("unpacking {}", archive.file_name().unwrap_or_default().display());
    let report = |done| watcher.progress(&activity, done, total);

    let extracted = match ArchiveFormat::of(archive) {
        Some(ArchiveFormat::Zip) => extract_zip(file, folder, &report),
        Some(ArchiveFormat::Gzip) => {
            extract_tar(MultiGzDecoder::new(ProgressReader::buffered(file, &report)), folder)
        }
        _ => extract_tar(ProgressReader::buffered(file, &report), folder),
    };
    extracted.map_err(|cause| extraction_error(archive, &cause))?;

    report(total);
    Ok(())
}

/// Adds to an error the advice that fits its cause.
fn extraction_error(archive: &Path, cause: &io::Error) -> Error {
    let fix = match cause.kind() {
        ErrorKind::Unsupported => "unpack it yourself, and name its folder",
        ErrorKind::StorageFull
        | ErrorKind::QuotaExceeded
        | ErrorKind::FileTooLarge
        | ErrorKind::PermissionDenied => "free some space, or set EXPLAIN_CACHE to another folder",
        _ => "it is damaged, so fetch it again",
    };
    Error::layout(archive, format!("cannot unpack it: {cause}; {fix}"))
}

/// Reads a file, and reports how many bytes have been read so far.
struct ProgressReader<'a> {
    file: File,
    done: u64,
    report: &'a dyn Fn(u64),
}

impl<'a> ProgressReader<'a> {
    fn buffered(file: File, report: &'a dyn Fn(u64)) -> BufReader<Self> {
        BufReader::with_capacity(READ_BUFFER_BYTES, Self { file, done: 0, report })
    }
}

impl Read for ProgressReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.done += count as u64;
        (self.report)(self.done);
        Ok(count)
    }
}

/// A reader that fails once it has passed on more than `bytes_left`, which its owner can reset.
struct LimitedReader<'a, R> {
    reader: R,
    bytes_left: &'a Cell<u64>,
}

impl<R: Read> Read for LimitedReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;

        let Some(left) = self.bytes_left.get().checked_sub(count as u64) else {
            return Err(io::Error::other("a header is past the limit of 1 MiB"));
        };
        self.bytes_left.set(left);
        Ok(count)
    }
}

fn extract_tar(reader: impl Read, folder: &Path) -> io::Result<()> {
    // The `tar` crate holds a long name in memory, whatever size the header claims for it. So it
    // may read only as far as the current entry's data and one header of a sane size.
    let bytes_left = Cell::new(MAX_HEADER_BYTES);
    let mut archive = tar::Archive::new(LimitedReader { reader, bytes_left: &bytes_left });

    // Reading on past the end marker reaches any concatenated archives, and gzip's checksum.
    archive.set_ignore_zeros(true);

    let mut total_bytes = 0;
    for entry in archive.entries()? {
        let mut entry = entry?;
        add_within_limits(entry.size(), &mut total_bytes)?;
        bytes_left.set(entry.size() + MAX_HEADER_BYTES);

        let path = entry.path()?.into_owned();
        let kind = entry.header().entry_type();
        if !stays_inside(&path) || kind.is_symlink() {
            let path = path.display();
            let cause = format!("its entry {path} is a link or points outside the folder");
            return Err(unsupported(cause));
        }

        // A hard link points to an earlier entry, and `unpack_in` checks that it stays inside.
        if kind.is_file() || kind.is_hard_link() {
            entry.unpack_in(folder)?;
        }
    }
    Ok(())
}

/// Returns whether a path is relative and has no `..` in it.
fn stays_inside(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

fn extract_zip(file: File, folder: &Path, report: &dyn Fn(u64)) -> io::Result<()> {
    let mut archive = zip::ZipArchive::new(BufReader::new(file))?;
    let mut total_bytes = 0;
    let mut compressed_bytes_done = 0;

    for index in 0..archive.len() {
        let entry = archive.by_index(index)?;
        let size = entry.size();
        add_within_limits(size, &mut total_bytes)?;

        let Some(name) = entry.enclosed_name().filter(|_| !entry.is_symlink()) else {
            return Err(unsupported("an entry is a link or points outside the folder"));
        };

        compressed_bytes_done += entry.compressed_size();
        if entry.is_file() {
            write_zip_entry(entry, size, &folder.join(name))?;
        }
        report(compressed_bytes_done);
    }
    Ok(())
}

/// Writes an entry to `path`, and fails if it is larger than the `size` that it claims.
fn write_zip_entry(entry: impl Read, size: u64, path: &Path) -> io::Result<()> {
    fs::create_dir_all(path.with_file_name(""))?;
    let mut file = File::create(path)?;

    // Asking for one byte more makes the reader reach the entry's end and verify its checksum.
    let written = io::copy(&mut entry.take(size + 1), &mut file)?;
    if written > size {
        return Err(io::Error::other("an entry is larger than it claims"));
    }
    Ok(())
}

/// Makes the error for an archive that may be intact, but that we refuse to unpack.
fn unsupported(cause: impl Into<String>) -> io::Error {
    io::Error::new(ErrorKind::Unsupported, cause.into())
}

/// Adds an entry's size to the total, unless either is past its limit.
fn add_within_limits(size: u64, total_bytes: &mut u64) -> io::Result<()> {
    if size > MAX_ENTRY_BYTES || *total_bytes > MAX_TOTAL_BYTES {
        return Err(unsupported("it is past the limits of 4 GiB a file and 256 GiB in all"));
    }
    *total_bytes += size.max(DISK_BLOCK_BYTES);
    Ok(())
}
