//! A finished run, whether it was just made or read from its folder.

use std::path::{Path, PathBuf};

use super::folder;
use crate::config::Moved;
use crate::gather::Inputs;
use crate::judge::{Predictions, baselines};
use crate::model::Clock;
use crate::output::new_folder;
use crate::views::{self, Findings, PicturesByName};
use crate::{Config, Context, Error, Explanation, Metrics, Model, audit};

/// A model, what it made of the test pictures, and the config that repeats it.
#[derive(Clone)]
pub struct Run {
    pub(crate) description: String,
    pub(crate) config: Config,
    pub(crate) model: Model,
    pub(crate) metrics: Metrics,
    pub(crate) tests: Predictions,
    /// The test pictures, and the training pictures that the views show.
    pub(crate) pictures: PicturesByName,
}

impl Run {
    /// Reads a run's folder. It needs no encoder and no embeddings.
    pub fn open(path: &Path, context: &Context) -> Result<Self, Error> {
        let (config, mut model, mut metrics) = folder::read_model(path)?;
        let mut tests = folder::read_predictions(path, &model)?;
        if let Some(moved) = Moved::of_results(path) {
            let examples = model.patterns.iter_mut().flat_map(|pattern| &mut pattern.examples);
            let anchors = metrics.anchors.iter_mut().flat_map(|anchor| &mut anchor.images);
            let encoder = model.encoder.iter_mut().map(|encoder| &mut encoder.config.model);
            examples
                .chain(anchors)
                .chain(encoder)
                .chain(&mut tests.names)
                .for_each(|name| moved.rename(name));
        }
        let pictures = folder::find_pictures(&config, &tests, &metrics, context);
        let (train, test) = (metrics.train_images, metrics.test_images);
        let description = format!("{train} training and {test} test images");
        Ok(Self { description, config, model, metrics, tests, pictures })
    }

    /// Adds the baselines and a quick audit, if the config asks for them. `inputs` are the run's own.
    pub(crate) fn with_baselines(
        mut self,
        inputs: &Inputs,
        context: &Context,
    ) -> Result<Self, Error> {
        if self.config.report.baselines {
            let (mut clock, settings) = (Clock::default(), self.config.settings());
            clock.time("baselines", || {
                baselines::add(&mut self.metrics, inputs, settings, context)
            })?;
            self.metrics.audit =
                Some(clock.time("baselines", || audit::summary(&inputs.data, context))?);
            self.metrics.seconds.extend(clock.0);
        }
        Ok(self)
    }

    /// What was measured.
    pub fn metrics(&self) -> &Metrics {
        &self.metrics
    }

    /// The trained model.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The explanation of the test picture at `index`.
    pub fn explanation(&self, index: usize) -> Option<Explanation> {
        self.tests.explanation(&self.model, index)
    }

    /// The accuracy beside its baselines, and one explanation.
    pub fn summary(&self) -> String {
        views::summary(self.findings())
    }

    /// Fails if a run could not be saved in `folder`, or would replace a file that no run wrote.
    pub fn check_folder(folder: &Path) -> Result<(), Error> {
        Self::check_folder_for(folder, &Config::default())
    }

    /// As [`check_folder`](Self::check_folder), and fails if the run would replace one of its inputs.
    pub fn check_folder_for(folder: &Path, config: &Config) -> Result<(), Error> {
        folder::check(folder, config)
    }

    /// Writes the run's files into `folder`, and returns the report's path. No file of an earlier
    /// run is replaced until all the new ones are on disk.
    pub fn save(&self, folder: &Path) -> Result<PathBuf, Error> {
        folder::write(folder, self.findings())
    }

    /// Saves it under the first free name beside `other`, and returns that folder, which appears whole or not at all.
    pub(crate) fn save_beside(&self, other: &Path) -> Result<PathBuf, Error> {
        let name = other.file_name().unwrap_or_default().display();
        new_folder(&other.with_file_name(format!("{name}-fixed")), |staging| {
            self.save(staging).map(drop)
        })
    }

    pub(super) fn findings(&self) -> Findings<'_> {
        let Self { description, config, model, metrics, tests, pictures } = self;
        Findings { description, config, model, metrics, tests, pictures }
    }
}
