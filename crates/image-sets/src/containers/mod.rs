//! Reads single pictures out of the files that hold many: Parquet, tar shards and NumPy archives.
//!
//! Such a picture has a path like any other, of the form `CONTAINER#KEY`. It can therefore be found
//! again from its name alone, and no container is ever unpacked.

pub(crate) mod arrays;
pub(crate) mod parquet;
mod parquet_pages;
pub(crate) mod shard;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use self::arrays::Arrays;
use self::parquet_pages::PictureColumn;
use self::shard::Shard;
use crate::walk::extension_of;

/// This many containers are kept open, each with its index.
const MAX_OPEN_CONTAINERS: usize = 16;

/// Where a picture lies inside another file.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Place {
    pub container: PathBuf,
    /// This is a row's number, a member's name, or an array's name with an index.
    key: String,
}

enum Container {
    Parquet(PictureColumn),
    Shard(Shard),
    Arrays(Arrays),
}

/// A container's path, size and time of change, so that one that is replaced is opened again.
type Version = (PathBuf, u64, Option<SystemTime>);

/// The containers that were opened last come first.
static OPEN: Mutex<Vec<(Version, Arc<Container>)>> = Mutex::new(Vec::new());

/// Returns the path of the picture that has this `key` in a container.
pub(crate) fn path_inside(container: &Path, key: impl std::fmt::Display) -> String {
    format!("{}#{key}", container.display())
}

impl Place {
    /// Reads a path that [`path_inside`] gave. It is `None` for any ordinary path.
    pub(crate) fn of(path: &Path) -> Option<Self> {
        let text = path.to_str()?;
        text.match_indices('#').find_map(|(index, _)| {
            let container = Path::new(&text[..index]);
            let is_container = matches!(&*extension_of(container), "parquet" | "tar" | "npz");
            let place = || Self { container: container.into(), key: text[index + 1..].into() };
            (is_container && container.is_file()).then(place)
        })
    }

    /// Returns the number of the picture's row, where rows are best read in order.
    pub(crate) fn row(&self) -> Option<usize> {
        self.key.parse().ok()
    }

    /// Reads the picture as the bytes of a file.
    pub(crate) fn read(&self) -> io::Result<Vec<u8>> {
        let bytes = match &*self.open()? {
            Container::Parquet(column) => {
                self.row().map(|row| column.read(row)).transpose()?.flatten()
            }
            Container::Shard(shard) => shard.read(&self.key)?,
            Container::Arrays(arrays) => arrays.read(&self.key)?,
        };
        bytes.ok_or_else(|| io::Error::other("its file holds no such picture"))
    }

    fn open(&self) -> io::Result<Arc<Container>> {
        let path = &self.container;
        let metadata = path.metadata()?;
        let version = (path.clone(), metadata.len(), metadata.modified().ok());

        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, container)) = open.iter().find(|(known, _)| *known == version) {
            return Ok(container.clone());
        }

        let container = Arc::new(match extension_of(path).as_str() {
            "parquet" => Container::Parquet(PictureColumn::open(path)?),
            "tar" => Container::Shard(Shard::open(path)?),
            _ => Container::Arrays(Arrays::new(path)),
        });
        open.insert(0, (version, container.clone()));
        open.truncate(MAX_OPEN_CONTAINERS);
        Ok(container)
    }
}
