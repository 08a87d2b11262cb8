//! Vectors by key, in SQLite. Each is committed as it is made, and carries a checksum.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, Once, PoisonError};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OptionalExtension};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::{Error, Result};

/// The number in the name is the format's version.
const FILE: &str = "embeddings-v1.sqlite";

/// A hash of everything that decides a vector.
#[derive(Debug, Clone, Copy)]
pub struct Key([u8; 16], Table);

type Table = &'static str;

impl Key {
    pub fn of(parts: &[&[u8]]) -> Self {
        let mut hasher = Xxh3::new();
        for part in parts {
            hasher.update(&(part.len() as u64).to_le_bytes());
            hasher.update(part);
        }
        Self(hasher.digest128().to_le_bytes(), "vectors")
    }

    /// For a picture's sketch, which is not counted as an embedding.
    pub fn of_sketch(parts: &[&[u8]]) -> Self {
        Self(Self::of(parts).0, "sketches")
    }

    fn checksum(self, vector: &[u8]) -> [u8; 8] {
        xxh3_64(&[&self.0, vector].concat()).to_le_bytes()
    }
}

pub struct Cache {
    path: PathBuf,
    connection: Mutex<Option<Connection>>,
    warn: Box<dyn Fn(&str) + Send + Sync>,
    warned: Once,
}

impl Cache {
    /// `warn` hears of damage.
    pub fn open(folder: &Path, warn: impl Fn(&str) + Send + Sync + 'static) -> Result<Self> {
        std::fs::create_dir_all(folder).map_err(Error::writing(folder))?;
        let (path, warn) = (folder.join(FILE), Box::new(warn));
        Ok(Self { path, connection: Mutex::new(None), warn, warned: Once::new() })
    }

    pub fn count(&self) -> Result<u64> {
        let count = |connection: &Connection| {
            connection.query_row("SELECT count(*) FROM vectors", [], |row| row.get(0))
        };
        self.with(count).map(i64::cast_unsigned)
    }

    /// Empties the file in place, so that a run that shares it goes on.
    pub fn clear(&self) -> Result<()> {
        self.with(|connection| {
            connection.execute_batch("DELETE FROM vectors; DELETE FROM sketches; VACUUM")
        })
    }

    pub fn files(&self) -> [PathBuf; 3] {
        ["", "-wal", "-shm"].map(|suffix| self.path.with_file_name(format!("{FILE}{suffix}")))
    }

    fn warn_of_damage(&self) {
        let warning =
            || format!("{} is damaged; what was lost is computed again", self.path.display());
        self.warned.call_once(|| (self.warn)(&warning()));
    }

    pub fn get(&self, key: Key) -> Result<Option<Vec<f32>>> {
        let floats = |bytes: Vec<u8>| {
            bytes.as_chunks().0.iter().map(|&word| f32::from_le_bytes(word)).collect()
        };
        Ok(self.get_bytes(key)?.map(floats))
    }

    /// A value that fails its checksum counts as absent.
    pub fn get_bytes(&self, key: Key) -> Result<Option<Vec<u8>>> {
        let select = format!("SELECT value FROM {} WHERE key = ?1", key.1);
        let read = |row: &rusqlite::Row| Ok(row.get::<_, Vec<u8>>(0).unwrap_or_default());
        let stored =
            self.with(|connection| connection.query_row(&select, [key.0], read).optional())?;
        let Some(stored) = stored else { return Ok(None) };
        let intact = stored
            .split_last_chunk()
            .filter(|(vector, checksum)| key.checksum(vector) == **checksum);
        if intact.is_none() {
            self.warn_of_damage();
        }
        Ok(intact.map(|(value, _)| value.to_vec()))
    }

    pub fn put(&self, key: Key, vector: impl IntoIterator<Item = f32>) -> Result<()> {
        self.put_bytes(key, vector.into_iter().flat_map(f32::to_le_bytes).collect())
    }

    pub fn put_bytes(&self, key: Key, mut value: Vec<u8>) -> Result<()> {
        value.extend(key.checksum(&value));
        let insert = format!("INSERT OR REPLACE INTO {} (key, value) VALUES (?1, ?2)", key.1);
        self.with(|connection| connection.execute(&insert, (key.0, &value))).map(drop)
    }

    /// Runs a query. A file that is damaged past reading is started afresh.
    fn with<T>(&self, query: impl Fn(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        let mut slot = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        let mut attempt = || {
            let connection =
                slot.take().map_or_else(|| connect(&self.path, is_local(&self.path)), Ok)?;
            let answer = query(&connection)?;
            *slot = Some(connection);
            Ok(answer)
        };
        let answer = attempt().or_else(|error| {
            if !is_damage(&error, &self.path) {
                return Err(error);
            }
            self.warn_of_damage();
            // Whatever cannot be removed fails the second attempt, with a better message.
            self.files().iter().for_each(|file| drop(std::fs::remove_file(file)));
            attempt()
        });
        let advice = "free some space, or set EXPLAIN_CACHE to another folder";
        answer.map_err(|cause| Error::file(&self.path, format!("{cause}; {advice}")))
    }
}

fn is_damage(error: &rusqlite::Error, path: &Path) -> bool {
    use ErrorCode::{ConstraintViolation, DatabaseCorrupt, NotADatabase, ReadOnly, Unknown};
    match error.sqlite_error_code() {
        // Our statements are fixed, so one that SQLite cannot parse has met a damaged schema.
        None | Some(ConstraintViolation | DatabaseCorrupt | NotADatabase | Unknown) => true,
        // One byte of the header can forbid writing.
        Some(ReadOnly) => std::fs::OpenOptions::new().append(true).open(path).is_ok(),
        Some(_) => false,
    }
}

/// Whether it lies on one of this computer's usual disks: ext, XFS, Btrfs, ZFS, F2FS, tmpfs or an overlay.
#[cfg(target_os = "linux")]
fn is_local(path: &Path) -> bool {
    let kinds =
        [0xef53, 0x5846_5342, 0x9123_683e, 0x2fc1_2fc1, 0xf2f5_2010, 0x0102_1994, 0x794c_7630];
    rustix::fs::statfs(path.with_file_name("."))
        .is_ok_and(|disk| kinds.contains(&(disk.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
fn is_local(_: &Path) -> bool {
    true
}

/// WAL shares memory between processes, which two computers on one network disk cannot do.
fn connect(path: &Path, is_local: bool) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(Duration::from_secs(60))?;
    // Of two runs that switch a new file at once, one is refused without waiting. The other's switch serves both.
    let _ = connection.pragma_update(None, "journal_mode", if is_local { "WAL" } else { "DELETE" });
    connection.execute_batch(
        "PRAGMA synchronous = NORMAL;
         CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, value BLOB NOT NULL);
         CREATE TABLE IF NOT EXISTS sketches (key BLOB PRIMARY KEY, value BLOB NOT NULL)",
    )?;
    Ok(connection)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cache_on_a_shared_disk_leaves_wal_mode_and_keeps_its_values() {
        let (folder, key) = (tempfile::tempdir().unwrap(), Key::of(&[b"picture"]));
        Cache::open(folder.path(), |_| {}).unwrap().put(key, [1.0]).unwrap();
        for (is_local, expected) in [(true, "wal"), (false, "delete")] {
            let connection = connect(&folder.path().join(FILE), is_local).unwrap();
            let mode: String =
                connection.query_row("PRAGMA journal_mode", [], |row| row.get(0)).unwrap();
            assert_eq!(mode, expected);
        }
        assert_eq!(Cache::open(folder.path(), |_| {}).unwrap().get(key).unwrap(), Some(vec![1.0]));
        assert!(cfg!(not(target_os = "linux")) || !is_local(Path::new("/proc/cache")));
    }

    fn key(number: u8) -> Key {
        Key::of(&[&[number]])
    }

    #[test]
    fn damage_anywhere_never_gives_a_wrong_vector_and_the_cache_works_again() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::open(folder.path(), |_| {}).unwrap();
        (0..8).for_each(|number| cache.put(key(number), [f32::from(number); 200]).unwrap());
        drop(cache);
        let clean = std::fs::read(folder.path().join(FILE)).unwrap();
        let flipped = (0..120).chain((120..clean.len()).step_by(397)).map(|at| {
            let mut bytes = clean.clone();
            bytes[at] ^= 0x41;
            bytes
        });
        for bytes in
            flipped.chain([50, 5000, clean.len() - 100].map(|length| clean[..length].to_vec()))
        {
            std::fs::write(folder.path().join(FILE), bytes).unwrap();
            let cache = Cache::open(folder.path(), |_| {}).unwrap();
            for number in 0..8 {
                let right = vec![f32::from(number); 200];
                if cache.get(key(number)).unwrap().is_none() {
                    cache.put(key(number), right.clone()).unwrap();
                }
                assert_eq!(cache.get(key(number)).unwrap(), Some(right));
            }
        }
    }
}
