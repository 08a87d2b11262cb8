//! Follows a run's paths after it was moved or copied together with its pictures.

use std::path::{Path, PathBuf};

use serde::Deserialize;

/// Where a run's folder was saved, and where it is now.
#[derive(Debug, Clone)]
pub(crate) struct Moved {
    from: PathBuf,
    to: PathBuf,
}

#[derive(Deserialize)]
struct Record {
    saved_in: PathBuf,
    config_saved_in: Option<PathBuf>,
}

impl Moved {
    /// Nothing for a folder that has not moved, or that is no run's.
    pub(crate) fn of_results(folder: &Path) -> Option<Self> {
        Self::of(folder, |record| record.saved_in)
    }

    /// A run that is repeated in its own folder keeps its config, which may be of an earlier place.
    pub(super) fn of_config(folder: &Path) -> Option<Self> {
        Self::of(folder, |record| record.config_saved_in.unwrap_or(record.saved_in))
    }

    fn of(folder: &Path, origin: fn(Record) -> PathBuf) -> Option<Self> {
        let metrics =
            std::fs::read(Some(folder.join("metrics.json")).filter(|path| path.is_file())?).ok()?;
        let (from, to) =
            (origin(serde_json::from_slice(&metrics).ok()?), folder.canonicalize().ok()?);
        (from != to).then_some(Self { from, to })
    }

    /// What lies where `path` did as seen from the run, or else `path` itself.
    pub(crate) fn follow(&self, path: &Path) -> PathBuf {
        let mut shared = self.from.ancestors().zip(self.to.ancestors());
        let moved = shared.find_map(|(from, to)| Some(to.join(path.strip_prefix(from).ok()?)));
        moved.filter(|moved| moved.exists()).unwrap_or(path.into())
    }

    /// The same for a picture's or an encoder's name, if that is a path.
    pub(crate) fn rename(&self, name: &mut String) {
        *name = self.follow(Path::new(name)).display().to_string();
    }
}
