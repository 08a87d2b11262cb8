//! Decides a run's method: the one that is named, or else the best that the data and encoder allow.

use std::path::Path;
use std::sync::Arc;

use explain_base::{Error, Progress, Result};
use explain_model::{Calibration, MethodName};

use super::cached_encoder::CachedEncoder;
use crate::config::Config;

/// A larger file is not read. This is four times the size of a calibration with 1,536 dimensions.
const MAX_CALIBRATION_BYTES: u64 = 32 << 20;

/// The method that a run uses.
#[derive(Clone)]
pub struct MethodChoice {
    /// The method.
    pub name: MethodName,
    /// The encoder's calibration, if the method looks at regions.
    pub calibration: Option<Arc<Calibration>>,
    /// If the user named no method and the best one is not possible, a message that says why.
    pub fallback: Option<String>,
}

impl MethodChoice {
    /// Chooses the method. `has_regions` is whether the data has pictures, or their saved regions.
    ///
    /// It fails if the config names a method that is not possible.
    pub fn new(
        config: &Config,
        encoder: Option<&CachedEncoder>,
        has_regions: bool,
    ) -> Result<Self> {
        let name = config.coding.method.unwrap_or(MethodName::default_for(true));
        if !name.needs_regions {
            return Ok(Self { name, calibration: None, fallback: None });
        }

        let encoder = match encoder {
            Some(encoder) if has_regions => encoder,
            _ => {
                let cause = "it needs pictures, or embeddings with their regions";
                return Self::fall_back(name, cause, config);
            }
        };
        if !encoder.checkpoint().has_regions() {
            return Self::fall_back(name, "it needs a SigLIP or SigLIP 2 encoder", config);
        }

        let calibration = match &config.seen.calibration {
            Some(path) => Some(read_calibration(path, encoder.checkpoint().dimensions())?),
            None => encoder.shipped_calibration(),
        };
        let Some(calibration) = calibration else {
            let cause = "this encoder is not calibrated, so seen.calibration must name a file from \
                         scripts/calibrate.py";
            return Self::fall_back(name, cause, config);
        };

        Ok(Self { name, calibration: Some(Arc::new(calibration)), fallback: None })
    }

    /// Chooses the best method that needs no regions, unless the user asked for `wanted` by name.
    fn fall_back(wanted: MethodName, cause: &str, config: &Config) -> Result<Self> {
        let other = MethodName::default_for(false);
        if config.coding.method.is_some() {
            return Err(Error::Config(format!(
                "the {} cannot be used: {cause}; or set coding.method to \"{}\"",
                wanted.title, other.name
            )));
        }

        let fallback = format!(
            "the {} is used, since the {} is not possible here: {cause}",
            other.title, wanted.title
        );
        Ok(Self { name: other, calibration: None, fallback: Some(fallback) })
    }

    /// Tells the user if the best method is not used, and returns the choice unchanged.
    ///
    /// This is a warning if the user gave pictures, and so may expect the best method. Otherwise it
    /// is a note.
    pub fn announce(self, has_pictures: bool, progress: &Progress) -> Self {
        match &self.fallback {
            Some(message) if has_pictures => progress.warn(message),
            Some(message) => progress.note(message),
            None => {}
        }
        self
    }
}

/// Reads the calibration of an encoder whose embeddings have this many `dimensions`.
fn read_calibration(path: &Path, dimensions: usize) -> Result<Calibration> {
    let problem = "it is not a calibration of this encoder; write one with scripts/calibrate.py";

    let size = path.metadata().map_err(Error::reading(path))?.len();
    if size > MAX_CALIBRATION_BYTES {
        return Err(Error::file(path, problem));
    }

    let bytes = std::fs::read(path).map_err(Error::reading(path))?;
    match Calibration::parse(&bytes) {
        Some(calibration) if calibration.region_mean.len() == dimensions => Ok(calibration),
        _ => Err(Error::file(path, problem)),
    }
}
