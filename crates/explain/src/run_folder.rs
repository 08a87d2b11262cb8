//! The files that a run leaves.

use std::io;
use std::path::{Path, PathBuf};

use crate::store::Staged;
use crate::{Error, Run, views};

pub(crate) const MODEL: &str = "model.safetensors";
const CONFIG: &str = "config.toml";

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
        let report = folder.join("report.html");
        let files = [
            Staged::write(&folder.join(MODEL), |file| self.model.write(file))?,
            Staged::write(&folder.join("metrics.json"), |file| {
                writeln!(file, "{}", serde_json::to_string_pretty(&self.metrics)?)
            })?,
            Staged::write(&folder.join("explanations.jsonl"), |file| {
                let mut explanations = (0..).map_while(|index| self.explanation(index));
                explanations.try_for_each(|explanation| {
                    writeln!(file, "{}", serde_json::to_string(&explanation)?)
                })
            })?,
            Staged::write(&folder.join(CONFIG), |file| {
                file.write_all(toml::to_string(&self.config).map_err(io::Error::other)?.as_bytes())
            })?,
            Staged::write(&report, |file| views::write_report(self, file))?,
        ];
        files.into_iter().try_for_each(Staged::commit)?;
        Ok(report)
    }
}
