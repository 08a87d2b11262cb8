//! The files that a run leaves.

use std::path::{Path, PathBuf};

use crate::store::FileSet;
use crate::{Error, Metrics, Run, views};

pub(crate) const MODEL: &str = "model.safetensors";
pub(crate) const CONFIG: &str = "config.toml";
pub(crate) const METRICS: &str = "metrics.json";
pub(crate) const EXPLANATIONS: &str = "explanations.jsonl";
const REPORT: &str = "report.html";

impl Run {
    /// Fails if a run could not be saved in `folder`, or would replace a config that no run wrote.
    pub fn check_folder(folder: &Path) -> Result<(), Error> {
        if folder.join(CONFIG).exists() && !folder.join(MODEL).exists() {
            return Err(Error::file(
                &folder.join(CONFIG),
                "the run's own config would replace it; give --out another folder",
            ));
        }
        crate::check_writable(&folder.join(MODEL))
    }

    /// Writes the run's files into `folder`, and returns the report's path. No file of an earlier
    /// run is replaced until all the new ones are on disk.
    pub fn save(&self, folder: &Path) -> Result<PathBuf, Error> {
        self.save_with(&self.metrics, folder)
    }

    pub(crate) fn save_with(&self, metrics: &Metrics, folder: &Path) -> Result<PathBuf, Error> {
        let mut files = FileSet::new(folder)?;
        files.add(MODEL, |file| self.model.write(file))?;
        files.add(METRICS, |file| writeln!(file, "{}", serde_json::to_string_pretty(metrics)?))?;
        files.add(EXPLANATIONS, |file| {
            let mut explanations = (0..).map_while(|index| self.explanation(index));
            explanations.try_for_each(|why| writeln!(file, "{}", serde_json::to_string(&why)?))
        })?;
        files.add(CONFIG, |file| self.config.write(file))?;
        files.add(REPORT, |file| views::write_report(self, metrics, file))?;
        files.commit().map(|()| folder.join(REPORT))
    }
}
