//! The methods, the classifier, explanations and the model's file. Arrays go in, and values come out.

mod abstention;
mod cautions;
mod classifier;
mod code;
mod encoder;
mod explanation;
mod format;
mod grounding;
mod labels;
mod methods;
mod migration;
mod novelty;
mod pattern_examples;
mod projection;
mod settings;
mod signals;
mod storage;
mod taught;
mod trained;
mod training;
mod training_set;

pub use self::abstention::Abstention;
pub use self::cautions::Cautions;
pub use self::classifier::{
    Classifier, DenseRegression, ENOUGH_HELD_OUT, argmax, held_out_loss, probabilities,
    validation_folds,
};
pub use self::code::{Code, Stops};
pub use self::encoder::EncoderConfig;
pub use self::encoder::EncoderIdentity;
pub use self::explanation::{ClassProbability, ConceptContribution, ConceptKind, Explanation};
pub use self::grounding::{Calibration, Detector, Map, Subject};
pub use self::labels::{Labels, classes_of_labels};
pub use self::methods::{Anchor, Codebook, MethodName};
pub use self::pattern_examples::PatternExamples;
pub use self::projection::{MARK_COSINE, Projection};
pub use self::settings::{
    ClassifierSettings, CodingSettings, GroundingSettings, PatternName, SeenSettings, Settings,
    Solver,
};
pub use self::signals::{Crops, FEWEST_AVERAGED, Questions, RegionSource, Signals};
pub use self::storage::{EXAMPLES_FILE, MODEL_FILE};
pub use self::taught::ConceptQuality;
pub use self::trained::Model;
pub use self::trained::Preprocessing;
pub use self::training::{Clock, fit_classifier};
pub use self::training_set::{Example, Lesson, TrainingSet};

#[cfg(test)]
mod what_if_tests;
