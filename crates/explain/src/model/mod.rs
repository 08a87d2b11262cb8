//! The methods, the classifier, explanations and the model's file. Arrays go in, and values come out.

mod blind;
mod classifier;
mod code;
mod encoder;
mod explanation;
mod familiar;
mod format;
mod hold_back;
mod methods;
mod pattern;
mod settings;
mod sight;
mod signals;
mod storage;
mod trained;
mod training;

pub(crate) use self::blind::{Blind, ClearedRegions, MARK_COSINE};
pub(crate) use self::classifier::{
    Classifier, ENOUGH_HELD_OUT, Regression, argmax, folds, held_out_loss, probabilities, verdict,
};
pub(crate) use self::code::{Code, Entry, Stops};
pub use self::encoder::EncoderConfig;
pub(crate) use self::encoder::EncoderIdentity;
pub use self::explanation::{ClassProbability, ConceptContribution, ConceptKind, Explanation};
pub(crate) use self::familiar::{Novelty, outside_cone};
pub(crate) use self::hold_back::HoldBack;
pub(crate) use self::methods::{Anchor, Codebook, Words};
pub(crate) use self::pattern::{Pattern, SHOWN_EXAMPLES};
pub(crate) use self::settings::{
    ClassifierSettings, CodingSettings, GroundingSettings, MethodName, SeenSettings, Settings,
    Solver,
};
pub(crate) use self::sight::{Calibration, Detector, Map, Place};
pub(crate) use self::signals::{RegionSource, Signals};
pub(crate) use self::storage::MODEL_FILE;
pub use self::trained::Model;
pub(crate) use self::trained::unit_embeddings;
pub(crate) use self::training::{Clock, Diagnostics, Training};

#[cfg(test)]
mod what_if_tests;
