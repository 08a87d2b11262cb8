//! Which method a run uses: the one that is named, or else the best that its data and encoder allow.

use std::path::Path;
use std::sync::Arc;

use super::CachedEncoder;
use explain_model::{Calibration, MethodName};
use crate::{Config, Context, Error, Result};

/// Four times a calibration with 1,536 dimensions.
const MAX_BYTES: u64 = 32 << 20;

#[derive(Clone)]
pub struct MethodChoice {
    pub name: MethodName,
    /// Present when the method looks at regions.
    pub calibration: Option<Arc<Calibration>>,
    /// Why it is not the best method, if the user named none.
    pub fallback: Option<String>,
}

impl MethodChoice {
    /// `has_regions` is whether the data can give them.
    pub fn new(
        config: &Config,
        encoder: Option<&CachedEncoder>,
        has_regions: bool,
    ) -> Result<Self> {
        let name = config.coding.method.unwrap_or(MethodName::default_for(true));
        let found = match (encoder.filter(|_| has_regions), &config.seen.calibration) {
            _ if !name.needs_regions => return Ok(Self { name, calibration: None, fallback: None }),
            (None, _) => Err("it needs pictures, or embeddings with their regions"),
            (Some(encoder), _) if !encoder.checkpoint().has_regions() => Err("it needs a SigLIP or SigLIP 2 encoder"),
            (Some(encoder), Some(path)) => Ok(read_calibration(path, encoder.checkpoint().dimensions())?),
            (Some(encoder), None) => encoder.shipped_calibration().ok_or(
                "this encoder is not calibrated, so seen.calibration must name a file from scripts/calibrate.py",
            ),
        };
        let (title, other) = (name.title, MethodName::default_for(false));
        match (found, config.coding.method) {
            (Ok(calibration), _) => {
                Ok(Self { name, calibration: Some(calibration.into()), fallback: None })
            }
            (Err(cause), Some(_)) => Err(Error::Config(format!(
                "the {title} cannot be used: {cause}; or set coding.method to \"{}\"",
                other.name
            ))),
            (Err(cause), None) => {
                let fallback =
                    format!("the {} is used, since the {title} cannot be: {cause}", other.title);
                Ok(Self { name: other, calibration: None, fallback: Some(fallback) })
            }
        }
    }

    /// It is a warning only if the user gave pictures, and so may expect more.
    pub fn announce(self, has_pictures: bool, context: &Context) -> Self {
        let say = if has_pictures { Context::warn } else { Context::note };
        self.fallback.iter().for_each(|fallback| say(context, fallback));
        self
    }
}

fn read_calibration(path: &Path, dimensions: usize) -> Result<Calibration> {
    let fits = path.metadata().map_err(Error::reading(path))?.len() <= MAX_BYTES;
    let bytes = if fits { std::fs::read(path).map_err(Error::reading(path))? } else { Vec::new() };
    let problem = "it is not a calibration of this encoder; write one with scripts/calibrate.py";
    let calibration =
        Calibration::parse(&bytes).filter(|found| found.region_mean.len() == dimensions);
    calibration.ok_or_else(|| Error::file(path, problem))
}
