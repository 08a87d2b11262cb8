//! The embedding cache: vectors and other values by key, in an SQLite file.
//!
//! Each value is committed as soon as it is made, so a stopped run resumes where it was. Each also
//! carries a checksum, so a damaged file costs time but never gives a wrong vector.

mod database;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, Once, PoisonError};

use explain_base::{Error, Result};
use explain_numeric::floats_from_bytes;
use rusqlite::{Connection, OptionalExtension, Row};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use self::database::{connect, is_damage, is_on_local_disk};

/// The database's file. The number in its name is the version of its format.
const FILE: &str = "embeddings-v1.sqlite";

/// The address of a value in the cache: a hash of everything that decides the value.
#[derive(Debug, Clone, Copy)]
pub struct Key {
    hash: [u8; 16],
    /// The SQL table that holds the value.
    table: &'static str,
}

impl Key {
    /// Makes the key of a value that depends on these parts, and on nothing else.
    pub fn of(parts: &[&[u8]]) -> Self {
        let mut hasher = Xxh3::new();
        for part in parts {
            // Without the lengths, "ab" and "c" would hash like "a" and "bc".
            hasher.update(&(part.len() as u64).to_le_bytes());
            hasher.update(part);
        }
        Self { hash: hasher.digest128().to_le_bytes(), table: "vectors" }
    }

    /// Makes the key of a picture's sketch. Sketches have a table of their own, so that they are
    /// not counted as embeddings.
    pub fn of_sketch(parts: &[&[u8]]) -> Self {
        Self { table: "sketches", ..Self::of(parts) }
    }

    /// The checksum covers the key too, so an intact value under the wrong key also fails it.
    fn checksum(self, value: &[u8]) -> [u8; 8] {
        xxh3_64(&[&self.hash, value].concat()).to_le_bytes()
    }
}

/// An open embedding cache. Threads and processes may share one.
pub struct Cache {
    path: PathBuf,
    /// The connection is made at the first query, and made again after a query that failed.
    connection: Mutex<Option<Connection>>,
    warn: Box<dyn Fn(&str) + Send + Sync>,
    damage_warning: Once,
}

impl Cache {
    /// Opens the cache in `folder`, creating the folder if necessary. `warn` is called once if the
    /// cache turns out to be damaged.
    pub fn open(folder: &Path, warn: impl Fn(&str) + Send + Sync + 'static) -> Result<Self> {
        std::fs::create_dir_all(folder).map_err(Error::writing(folder))?;
        Ok(Self {
            path: folder.join(FILE),
            connection: Mutex::new(None),
            warn: Box::new(warn),
            damage_warning: Once::new(),
        })
    }

    /// Counts the entries, apart from sketches.
    pub fn count(&self) -> Result<u64> {
        let count: i64 = self.query(|connection| {
            connection.query_row("SELECT count(*) FROM vectors", [], |row| row.get(0))
        })?;
        Ok(count.cast_unsigned())
    }

    /// Removes every entry. The file is emptied in place, so a run that shares it can go on.
    pub fn clear(&self) -> Result<()> {
        self.query(|connection| {
            connection.execute_batch("DELETE FROM vectors; DELETE FROM sketches; VACUUM")
        })
    }

    /// Returns the paths of the database and of the two journal files that SQLite may add to it.
    pub fn files(&self) -> [PathBuf; 3] {
        ["", "-wal", "-shm"].map(|suffix| self.path.with_file_name(format!("{FILE}{suffix}")))
    }

    /// Returns the vector that is stored under `key`, if there is an intact one.
    pub fn get(&self, key: Key) -> Result<Option<Vec<f32>>> {
        let Some(bytes) = self.get_bytes(key)? else { return Ok(None) };
        Ok(Some(floats_from_bytes(&bytes)))
    }

    /// Returns the bytes that are stored under `key`. A value that fails its checksum counts as
    /// absent.
    pub fn get_bytes(&self, key: Key) -> Result<Option<Vec<u8>>> {
        let select = format!("SELECT value FROM {} WHERE key = ?1", key.table);
        // Damage can change a cell's type. Such a cell reads as empty, and so has no checksum.
        let read = |row: &Row| Ok(row.get::<_, Vec<u8>>(0).unwrap_or_default());
        let stored =
            self.query(|connection| connection.query_row(&select, [key.hash], read).optional())?;
        let Some(stored) = stored else { return Ok(None) };

        match stored.split_last_chunk::<8>() {
            Some((value, checksum)) if key.checksum(value) == *checksum => Ok(Some(value.to_vec())),
            _ => {
                self.warn_of_damage();
                Ok(None)
            }
        }
    }

    /// Stores a vector under `key`, replacing any earlier value.
    pub fn put(&self, key: Key, vector: impl IntoIterator<Item = f32>) -> Result<()> {
        self.put_bytes(key, vector.into_iter().flat_map(f32::to_le_bytes).collect())
    }

    /// Stores bytes under `key`, replacing any earlier value.
    pub fn put_bytes(&self, key: Key, mut value: Vec<u8>) -> Result<()> {
        let checksum = key.checksum(&value);
        value.extend(checksum);

        let insert = format!("INSERT OR REPLACE INTO {} (key, value) VALUES (?1, ?2)", key.table);
        self.query(|connection| connection.execute(&insert, (key.hash, &value)))?;
        Ok(())
    }

    /// Runs a query. If the file is too damaged for it, the query is run again on a new file.
    fn query<T>(&self, query: impl Fn(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        let mut connection = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        let mut answer = self.try_query(&mut connection, &query);

        if answer.as_ref().is_err_and(|error| is_damage(error, &self.path)) {
            self.warn_of_damage();
            for file in self.files() {
                // A file that cannot be removed fails the second attempt, with a better message.
                let _ = std::fs::remove_file(file);
            }
            answer = self.try_query(&mut connection, &query);
        }

        let advice = "free some space, or set EXPLAIN_CACHE to another folder";
        answer.map_err(|cause| Error::file(&self.path, format!("{cause}; {advice}")))
    }

    /// Runs a query once, connecting first if necessary. A failure closes the connection.
    fn try_query<T>(
        &self,
        open_connection: &mut Option<Connection>,
        query: &impl Fn(&Connection) -> rusqlite::Result<T>,
    ) -> rusqlite::Result<T> {
        let connection = match open_connection.take() {
            Some(connection) => connection,
            None => connect(&self.path, is_on_local_disk(&self.path))?,
        };

        let answer = query(&connection)?;
        *open_connection = Some(connection);
        Ok(answer)
    }

    fn warn_of_damage(&self) {
        self.damage_warning.call_once(|| {
            let path = self.path.display();
            (self.warn)(&format!("{path} is damaged; what was lost is computed again"));
        });
    }
}
