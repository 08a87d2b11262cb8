use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, BufReader, ErrorKind, Read};
use std::path::{Component, Path, PathBuf};

use crate::{Error, Watcher};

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

pub(crate) enum Packing {
    Tar,
    Gzip,
    Zip,
}

impl Packing {
    /// By the file's first bytes.
    pub(crate) fn of(path: &Path) -> Option<Self> {
        let mut start = Vec::new();
        File::open(Some(path).filter(|path| path.is_file())?)
            .and_then(|file| file.take(262).read_to_end(&mut start))
            .ok()?;
        match start[..] {
            [b'P', b'K', 3, 4, ..] => Some(Self::Zip),
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            _ => (start.get(257..) == Some(b"ustar")).then_some(Self::Tar),
        }
    }
}

/// The folder under `cache` that holds these archives' contents. They are unpacked again only if they change.
pub(crate) fn unpack_once(
    archives: &[PathBuf],
    cache: &Path,
    name: &str,
    watcher: &dyn Watcher,
) -> Result<PathBuf, Error> {
    let stamp = |archive: &PathBuf| {
        archive.metadata().ok().map(|about| (about.len(), about.modified().ok()))
    };
    let identity = format!("{archives:?} {:?}", archives.iter().map(stamp).collect::<Vec<_>>());
    let folder =
        cache.join(format!("{name}-{:016x}", xxhash_rust::xxh3::xxh3_64(identity.as_bytes())));
    if !folder.is_dir() {
        unpack_watched(archives, &folder, watcher)?;
    }
    Ok(folder)
}

pub(crate) fn unpack_watched(
    archives: &[PathBuf],
    folder: &Path,
    watcher: &dyn Watcher,
) -> Result<(), Error> {
    unpack(archives, folder, &|archive, done, total| {
        watcher.progress(
            &format!("unpacking {}", archive.file_name().unwrap_or_default().display()),
            done,
            total,
        );
    })
}

/// `folder` appears whole or not at all.
fn unpack(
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
        let counted =
            |file| BufReader::with_capacity(1 << 20, Counted { file, done: 0, report: &report });
        let extracted = match Packing::of(archive) {
            Some(Packing::Zip) => extract_zip(file, staging.path(), &report),
            Some(Packing::Gzip) => {
                extract(flate2::bufread::MultiGzDecoder::new(counted(file)), staging.path())
            }
            _ => extract(counted(file), staging.path()),
        };
        extracted.map_err(|cause| {
            let fix = match cause.kind() {
                ErrorKind::Unsupported => "unpack it yourself, and name its folder",
                ErrorKind::StorageFull
                | ErrorKind::QuotaExceeded
                | ErrorKind::FileTooLarge
                | ErrorKind::PermissionDenied => {
                    "free some space, or set EXPLAIN_CACHE to another folder"
                }
                _ => "it is damaged, so fetch it again",
            };
            Error::layout(archive, format!("cannot unpack it: {cause}; {fix}"))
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
    let mut archive = tar::Archive::new(Rationed { reader, allowance: &allowance });
    // Past the mark of its end lie any joined archives, and the checksum.
    archive.set_ignore_zeros(true);
    for entry in archive.entries()? {
        let mut entry = entry?;
        count_entry(entry.size(), &mut total)?;
        allowance.set(entry.size() + MAX_HEADER_BYTES);
        let (path, kind) = (entry.path()?.into_owned(), entry.header().entry_type());
        let stays_inside =
            path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        if !stays_inside || kind.is_symlink() {
            return Err(unsupported(format!(
                "its entry {} is a link or points outside the folder",
                path.display()
            )));
        }
        // A hard link is to an earlier entry, and is checked to stay inside.
        if kind.is_file() || kind.is_hard_link() {
            entry.unpack_in(folder)?;
        }
    }
    Ok(())
}

fn extract_zip(file: File, folder: &Path, report: &dyn Fn(u64)) -> io::Result<()> {
    let (mut archive, mut total, mut done) = (zip::ZipArchive::new(BufReader::new(file))?, 0, 0);
    for index in 0..archive.len() {
        let entry = archive.by_index(index)?;
        let size = entry.size();
        count_entry(size, &mut total)?;
        let inside = entry.enclosed_name().filter(|_| !entry.is_symlink());
        let path = folder.join(
            inside.ok_or_else(|| unsupported("an entry is a link or points outside the folder"))?,
        );
        done += entry.compressed_size();
        if entry.is_file() {
            fs::create_dir_all(path.with_file_name(""))?;
            // One byte more, so that the checksum is reached.
            if io::copy(&mut entry.take(size + 1), &mut File::create(path)?)? > size {
                return Err(io::Error::other("an entry is larger than it claims"));
            }
        }
        report(done);
    }
    Ok(())
}

fn unsupported(cause: impl Into<String>) -> io::Error {
    io::Error::new(ErrorKind::Unsupported, cause.into())
}

fn count_entry(size: u64, total: &mut u64) -> io::Result<()> {
    if size > MAX_ENTRY_BYTES || *total > MAX_TOTAL_BYTES {
        return Err(unsupported("it is past the limits of 4 GiB a file and 256 GiB in all"));
    }
    *total += size.max(BLOCK_ON_DISK);
    Ok(())
}
