//! What a config learns from the run folder that it lies in: whether the run has been moved, and
//! which pictures it tested on.

use std::collections::HashSet;
use std::fs::File;
use std::io::BufReader;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use serde::Deserialize;

/// The file in a run's folder that holds its config.
pub const CONFIG_FILE: &str = "config.toml";
/// The file in a run's folder that holds its measures.
pub const METRICS_FILE: &str = "metrics.json";
/// The file in a run's folder that holds a line for each test picture.
pub const EXPLANATIONS_FILE: &str = "explanations.jsonl";
/// The file that holds the copy of the concept list, for a run that left its config as it was.
pub const LIST_COPY_FILE: &str = "explain-list.toml";

/// The few fields of a run's `metrics.json` that loading its config needs.
#[derive(Debug, Clone, Deserialize)]
pub struct SavedRun {
    /// Where the run is now.
    #[serde(skip)]
    folder: PathBuf,
    /// Where the run was saved.
    saved_in: Option<PathBuf>,
    /// Where its config was saved, if that is elsewhere. A run that is moved, and then repeated in
    /// its own folder, keeps the config from its earlier location.
    config_saved_in: Option<PathBuf>,
    /// A hash of the settings that decided its split. Early releases saved none.
    pub(super) split_settings: Option<String>,
    train_images: usize,
    test_images: usize,
}

/// The one field that is needed from a line of `explanations.jsonl`.
#[derive(Deserialize)]
struct TestPicture {
    image: String,
}

impl SavedRun {
    /// Reads the run in `folder`, or returns `None` if the folder holds no readable run.
    pub fn read(folder: &Path) -> Option<Self> {
        // Reading a pipe of that name could wait for ever.
        let metrics = folder.join(METRICS_FILE);
        if !metrics.is_file() {
            return None;
        }

        let bytes = std::fs::read(metrics).ok()?;
        let mut run: Self = serde_json::from_slice(&bytes).ok()?;
        run.folder = folder.canonicalize().ok()?;
        Some(run)
    }

    /// Returns a copy that follows paths from where the config was saved, and not the run.
    pub(super) fn of_config(&self) -> Self {
        let saved_in = self.config_saved_in.clone().or(self.saved_in.clone());
        Self { saved_in, ..self.clone() }
    }

    /// Returns where a file is now, if it was moved together with the run, and otherwise `path`.
    ///
    /// For example, if the run went from `/old/run` to `/new/run`, then `/old/cats/1.jpg` becomes
    /// `/new/cats/1.jpg`, provided that this exists.
    pub(super) fn follow(&self, path: &Path) -> PathBuf {
        match self.moved_with_the_run(path) {
            Some(moved) if moved.exists() => moved,
            _ => path.into(),
        }
    }

    /// Returns the path that has the same position relative to the run as `path` had before.
    fn moved_with_the_run(&self, path: &Path) -> Option<PathBuf> {
        let origin = self.saved_in.as_ref()?;
        if *origin == self.folder {
            return None;
        }

        for (old_folder, new_folder) in origin.ancestors().zip(self.folder.ancestors()) {
            if let Ok(relative) = path.strip_prefix(old_folder) {
                return Some(new_folder.join(relative));
            }
        }
        None
    }

    /// Updates a picture's or an encoder's name, if it is a path that was moved with the run.
    pub fn rename(&self, name: &mut String) {
        *name = self.follow(Path::new(name)).display().to_string();
    }

    /// Returns today's names of the test pictures, if the run's total of pictures is within `total`
    /// and every name can be read.
    pub(super) fn test_pictures(&self, total: RangeInclusive<usize>) -> Option<HashSet<String>> {
        if !total.contains(&self.train_images.saturating_add(self.test_images)) {
            return None;
        }

        let file = File::open(self.folder.join(EXPLANATIONS_FILE)).ok()?;
        let lines = serde_json::Deserializer::from_reader(BufReader::new(file));

        let mut names = HashSet::new();
        for mut picture in lines.into_iter::<TestPicture>().map_while(Result::ok) {
            self.rename(&mut picture.image);
            names.insert(picture.image);
        }
        (names.len() == self.test_images).then_some(names)
    }
}
