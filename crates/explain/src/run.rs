//! A run that can also be saved with its report, and summed up for a terminal.

use std::ops::Deref;
use std::path::{Path, PathBuf};

use explain_base::Result;
use explain_base::output::Destination;
use explain_run::{Config, Context, Edits, REPORT_FILE};
use explain_web::IdentificationKey;

use crate::summary::summary;

/// Trains and tests the model that `config` describes.
pub fn run(config: Config, context: &Context) -> Result<Run> {
    explain_run::run(config, context).map(Run)
}

/// A model, what it made of the test pictures, and the config that repeats it.
///
/// It dereferences to an [`explain_run::Run`], which gives the model, the metrics, the explanations
/// and the audit. That crate knows nothing of pages, so the methods that need the report are here.
#[derive(Clone)]
pub struct Run(pub(crate) explain_run::Run);

impl Run {
    /// Reads a run's folder. This needs no encoder and no embeddings.
    pub fn open(folder: &Path, context: &Context) -> Result<Self> {
        explain_run::Run::open(folder, context).map(Self)
    }

    /// Fails now if a run of `config` could not be saved at `destination` later.
    pub fn check_destination(destination: &Destination, config: &Config) -> Result<()> {
        explain_run::Run::check_destination(destination, config)
    }

    /// Writes the run's files and its report into `folder`, and returns the report's path.
    ///
    /// No file of an earlier run is replaced until all the new ones are on disk.
    pub fn save(&self, folder: &Path) -> Result<PathBuf> {
        let folder = self.save_to(&Destination::Named(folder.into()))?;
        Ok(folder.join(REPORT_FILE))
    }

    /// Does the same as [`save`](Self::save), but returns the path of the folder.
    pub fn save_to(&self, destination: &Destination) -> Result<PathBuf> {
        explain_web::save_run(&self.0, destination)
    }

    /// Trains the run again, with these edits on top of its earlier fixes.
    ///
    /// It first checks that the new run could be saved at `destination`, but does not save it.
    pub fn fix(&self, edits: &Edits, destination: &Destination, context: &Context) -> Result<Self> {
        self.0.fix(edits, destination, context).map(Self)
    }

    /// Lays the model's questions out as a key. It fails unless the run's method is `ip`.
    pub fn key(&self, context: &Context) -> Result<IdentificationKey> {
        IdentificationKey::of_run(&self.0, context)
    }

    /// Sums the run up as text for a terminal.
    ///
    /// A run that trained a model gives its accuracy beside the baselines', and one explanation. An
    /// evaluation gives its accuracy, and the measures of each class.
    pub fn summary(&self) -> String {
        summary(&self.0)
    }
}

impl Deref for Run {
    type Target = explain_run::Run;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}
