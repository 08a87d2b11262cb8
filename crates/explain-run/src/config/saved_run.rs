//! What a config takes from the run's folder that it lies in: where the pictures went, and the split.

use std::collections::HashSet;
use std::io::BufReader;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use serde::Deserialize;

pub const CONFIG_FILE: &str = "config.toml";
pub const METRICS_FILE: &str = "metrics.json";
pub const EXPLANATIONS_FILE: &str = "explanations.jsonl";
/// Holds the copy of the list for a run that left its `config.toml` as it was.
pub const LIST_COPY_FILE: &str = "explain-list.toml";

/// The few fields of a run's metrics that say so.
#[derive(Debug, Clone, Deserialize)]
pub struct SavedRun {
    #[serde(skip)]
    folder: PathBuf,
    saved_in: Option<PathBuf>,
    /// A run that is repeated in its own folder keeps its config, which may be of an earlier location.
    config_saved_in: Option<PathBuf>,
    pub(super) split_settings: Option<String>,
    train_images: usize,
    test_images: usize,
}

#[derive(Deserialize)]
struct TestPicture {
    image: String,
}

impl SavedRun {
    pub fn read(folder: &Path) -> Option<Self> {
        let metrics =
            std::fs::read(Some(folder.join(METRICS_FILE)).filter(|path| path.is_file())?).ok()?;
        Some(Self { folder: folder.canonicalize().ok()?, ..serde_json::from_slice(&metrics).ok()? })
    }

    /// The same, for the paths in its config.
    pub(super) fn of_config(&self) -> Self {
        Self { saved_in: self.config_saved_in.clone().or(self.saved_in.clone()), ..self.clone() }
    }

    /// What lies where `path` did as seen from the run, or else `path` itself.
    pub(super) fn follow(&self, path: &Path) -> PathBuf {
        let origin = self.saved_in.iter().filter(|origin| **origin != self.folder);
        let mut shared = origin.flat_map(|origin| origin.ancestors().zip(self.folder.ancestors()));
        let moved = shared.find_map(|(from, to)| Some(to.join(path.strip_prefix(from).ok()?)));
        moved.filter(|moved| moved.exists()).unwrap_or(path.into())
    }

    /// The same for a picture's or an encoder's name, if that is a path.
    pub fn rename(&self, name: &mut String) {
        *name = self.follow(Path::new(name)).display().to_string();
    }

    /// The test pictures, if the run had this many `pictures` in all.
    pub(super) fn test_pictures(&self, pictures: RangeInclusive<usize>) -> Option<HashSet<String>> {
        let file = std::fs::File::open(self.folder.join(EXPLANATIONS_FILE)).ok();
        let file = file.filter(|_| pictures.contains(&(self.train_images + self.test_images)))?;
        let lines = serde_json::Deserializer::from_reader(BufReader::new(file)).into_iter();
        let follow = |TestPicture { image }| self.follow(Path::new(&image)).display().to_string();
        let names: HashSet<String> = lines.map_while(Result::ok).map(follow).collect();
        (names.len() == self.test_images).then_some(names)
    }
}
