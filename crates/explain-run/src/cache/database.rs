//! Connects to the cache's SQLite file, and tells damage from other failures.

use std::fs::OpenOptions;
use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, ErrorCode};

/// How long a query waits for another process that has locked the file.
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

/// Opens the database, and creates its tables if they are missing.
pub(super) fn connect(path: &Path, is_local: bool) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;

    // A write-ahead log needs the processes to share memory, which two computers on one network
    // disk cannot do.
    let journal_mode = if is_local { "WAL" } else { "DELETE" };

    // If two runs set the mode of a new file at once, one is refused without waiting. That does no
    // harm, because the other's setting serves both.
    let _ = connection.pragma_update(None, "journal_mode", journal_mode);

    connection.execute_batch(
        "PRAGMA synchronous = NORMAL;
         CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, value BLOB NOT NULL);
         CREATE TABLE IF NOT EXISTS sketches (key BLOB PRIMARY KEY, value BLOB NOT NULL)",
    )?;
    Ok(connection)
}

/// Returns whether an error means that the file at `path` is damaged, as opposed to a full disk or
/// a missing permission, which a new file would not cure.
pub(super) fn is_damage(error: &rusqlite::Error, path: &Path) -> bool {
    use ErrorCode::{ConstraintViolation, DatabaseCorrupt, NotADatabase, ReadOnly, Unknown};

    match error.sqlite_error_code() {
        // Our statements are fixed, so one that SQLite cannot parse has met a damaged schema.
        None | Some(ConstraintViolation | DatabaseCorrupt | NotADatabase | Unknown) => true,
        // One byte of the header can forbid writing. That is the cause if the system allows it.
        Some(ReadOnly) => OpenOptions::new().append(true).open(path).is_ok(),
        Some(_) => false,
    }
}

/// Returns whether a file lies on a file system that is known not to be shared over a network.
#[cfg(target_os = "linux")]
pub(super) fn is_on_local_disk(file: &Path) -> bool {
    /// The numbers by which `statfs` names those file systems.
    const LOCAL_FILE_SYSTEMS: [u32; 7] = [
        0x0000_ef53, // ext2, ext3 and ext4
        0x5846_5342, // XFS
        0x9123_683e, // Btrfs
        0x2fc1_2fc1, // ZFS
        0xf2f5_2010, // F2FS
        0x0102_1994, // tmpfs
        0x794c_7630, // overlayfs
    ];

    let folder = file.with_file_name(".");
    rustix::fs::statfs(folder).is_ok_and(|disk| LOCAL_FILE_SYSTEMS.contains(&(disk.f_type as u32)))
}

/// Returns whether the system marks a file's volume as local.
#[cfg(target_os = "macos")]
pub(super) fn is_on_local_disk(file: &Path) -> bool {
    const MNT_LOCAL: u32 = 0x1000;

    let folder = file.with_file_name(".");
    rustix::fs::statfs(folder).is_ok_and(|disk| disk.f_flags & MNT_LOCAL != 0)
}

/// Returns whether a file lies on a lettered drive. Windows resolves a mapped network drive to its
/// share. Any other system has no such prefix, and so gets the journal that is safe everywhere.
#[cfg(not(any(target_os = "linux", target_os = "macos")))]
pub(super) fn is_on_local_disk(file: &Path) -> bool {
    use std::path::{Component, Prefix};

    let Ok(folder) = file.with_file_name(".").canonicalize() else { return false };
    let Some(Component::Prefix(prefix)) = folder.components().next() else { return false };
    matches!(prefix.kind(), Prefix::Disk(_) | Prefix::VerbatimDisk(_))
}
