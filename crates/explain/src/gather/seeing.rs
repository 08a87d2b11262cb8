//! Whether a run can look for words in its pictures.

use super::cached_encoder::CachedEncoder;
use crate::model::{Calibration, MethodName};
use crate::{Config, Error};

/// Four times a calibration with 1,536 dimensions.
const MAX_BYTES: u64 = 32 << 20;

/// The encoder's calibration, if the run is to use the seen method. `has_regions` is whether the data can give them.
pub(crate) fn calibration_for(
    config: &Config,
    encoder: Option<&CachedEncoder>,
    has_regions: bool,
) -> Result<Option<Calibration>, Error> {
    if config.coding.method.is_some_and(|method| method != MethodName::Seen) {
        return Ok(None);
    }
    let checkpoint = encoder.map(CachedEncoder::checkpoint).filter(|_| has_regions);
    let problem = match (checkpoint, &config.seen.calibration) {
        (None, _) => "it needs pictures, or embeddings with their regions",
        (Some(checkpoint), _) if !checkpoint.has_regions() => {
            "it needs a SigLIP or SigLIP 2 encoder"
        }
        (Some(checkpoint), Some(path)) => {
            let fits = path.metadata().map_err(Error::reading(path))?.len() <= MAX_BYTES;
            let bytes =
                if fits { std::fs::read(path).map_err(Error::reading(path))? } else { Vec::new() };
            let own = Calibration::parse(&bytes)
                .filter(|own| own.region_mean.len() == checkpoint.dimensions());
            let problem =
                "it is not a calibration of this encoder; write one with scripts/calibrate.py";
            return own.ok_or_else(|| Error::file(path, problem)).map(Some);
        }
        (Some(checkpoint), None) => match Calibration::shipped(checkpoint.fingerprint()) {
            Some(calibration) => return Ok(Some(calibration)),
            None => {
                "this encoder is not calibrated, so seen.calibration must name a file from scripts/calibrate.py"
            }
        },
    };
    match config.coding.method {
        Some(_) => Err(Error::Config(format!(
            "the seen method cannot be used: {problem}; or set coding.method to \"grounded\""
        ))),
        None => Ok(None),
    }
}
