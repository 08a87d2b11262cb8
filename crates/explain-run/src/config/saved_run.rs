//! What a config learns from the run folder that it lies in: whether the run has been moved, and
//! which pictures it tested on.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use image_sets::Picture;
use serde::Deserialize;
use serde::de::IgnoredAny;

/// The file in a run's folder that holds its config.
pub const CONFIG_FILE: &str = "config.toml";
/// The file in a run's folder that holds its measures.
pub const METRICS_FILE: &str = "metrics.json";
/// The file in a run's folder that holds a line for each test picture.
pub const EXPLANATIONS_FILE: &str = "explanations.jsonl";
/// The file in a run's folder that holds each training picture's name, classes and box.
pub const TRAINING_FILE: &str = "training.json";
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

/// The fields that are needed from a line of `explanations.jsonl`.
#[derive(Deserialize)]
struct TestPicture {
    image: String,
    fold: Option<usize>,
}

/// Which pictures a saved run used, and for what. They go by the names that they have today.
pub struct RecordedSplit {
    /// The test pictures, each with its fold if the run was a cross-validation.
    pub tested: HashMap<String, Option<usize>>,
    /// The training pictures. Runs of the first two releases did not record them.
    pub trained: Option<HashSet<String>>,
    /// The pictures that its fixes left out.
    pub left_out: Vec<String>,
    train_count: usize,
}

impl RecordedSplit {
    /// The rows of the test pictures among `names`, if the run had one split of as many pictures.
    pub fn test_rows(&self, names: &[String]) -> Option<Vec<usize>> {
        let has_folds = self.tested.values().any(Option::is_some);
        if has_folds || !self.had(names.len().checked_sub(self.tested.len())?) {
            return None;
        }

        let mut missing: HashSet<_> = self.tested.keys().collect();
        let rows = (0..names.len()).filter(|&row| missing.remove(&names[row])).collect();
        missing.is_empty().then_some(rows)
    }

    /// The fold of each of `names`, if the run was a cross-validation of as many pictures.
    pub fn folds_of(&self, names: &[String]) -> Option<Vec<Option<usize>>> {
        let folds =
            Vec::from_iter(names.iter().map(|name| self.tested.get(name).copied().flatten()));
        let has_every_test = folds.iter().flatten().count() == self.tested.len();
        (has_every_test && self.had(names.len())).then_some(folds)
    }

    /// Whether the run had this many training pictures. It did not count those that it left out.
    fn had(&self, count: usize) -> bool {
        (count.saturating_sub(self.left_out.len())..=count).contains(&self.train_count)
    }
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
            Some(moved) if is_there(&moved) => moved,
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

    /// Reads which pictures the run used, unless its test pictures cannot all be read.
    pub(super) fn split(&self, left_out: &[String]) -> Option<RecordedSplit> {
        let file = File::open(self.folder.join(EXPLANATIONS_FILE)).ok()?;
        let lines = serde_json::Deserializer::from_reader(BufReader::new(file));

        let mut tested = HashMap::new();
        for mut picture in lines.into_iter::<TestPicture>().map_while(Result::ok) {
            self.rename(&mut picture.image);
            tested.insert(picture.image, picture.fold);
        }
        if tested.len() != self.test_images {
            return None;
        }

        let trained = self.training_pictures();
        let left_out = left_out.to_vec();
        Some(RecordedSplit { tested, trained, left_out, train_count: self.train_images })
    }

    fn training_pictures(&self) -> Option<HashSet<String>> {
        let file = File::open(self.folder.join(TRAINING_FILE)).ok()?;
        let entries: Vec<(String, IgnoredAny, IgnoredAny)> =
            serde_json::from_reader(BufReader::new(file)).ok()?;

        let mut names = HashSet::new();
        for (mut name, _, _) in entries {
            self.rename(&mut name);
            names.insert(name);
        }
        Some(names)
    }
}

/// Whether a path exists, or names a picture inside a shard or another container that does.
fn is_there(path: &Path) -> bool {
    Picture::file(path).path().is_some_and(Path::exists)
}
