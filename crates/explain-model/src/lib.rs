#![doc = include_str!("../README.md")]

// Each group of modules uses only those above it.

// What a fit is given.
mod anonymity;
mod encoder;
mod format;
mod settings;
mod signals;
mod task;
mod truth;

mod embedder;
mod examples;
mod fixes;
mod lesson;
mod projection;

// How a picture is prepared.
mod focus;
mod grounding;
mod marks;
mod preprocessing;
mod trait_removal;

// How it is coded and classified.
mod array_coding;
mod classifier;
mod code;
mod head;
mod inquiry;
mod methods;
mod screening;
mod taught;
mod training_set;

// What a model says, and how cautious it is.
mod abstention;
mod bars;
mod explanation;
mod novelty;

// How unlabelled pictures are guessed at, and chosen for labelling.
mod active;

// The model, its file, and its fit.
mod cautions;
mod consultation;
mod credit;
mod embedding_rows;
mod explaining;
mod fit;
mod key;
mod migration;
mod model;
mod pattern_examples;
mod reading_order;
mod recipe;
mod storage;

#[cfg(test)]
mod specimens_for_tests;

pub use self::abstention::Abstention;
pub use self::active::{Clusters, Guess, Guesser};
pub use self::anonymity::FEWEST_AVERAGED;
pub use self::array_coding::code_arrays;
pub use self::cautions::Cautions;
pub use self::classifier::{
    DenseRegression, ENOUGH_HELD_OUT, argmax, held_out_loss, probabilities, validation_folds,
};
pub use self::code::{Code, Entry, Stops, Unearned};
pub use self::consultation::{Consultation, Suggestion};
pub use self::credit::{Originals, STRONG_CONTRIBUTION};
pub use self::embedder::Embedder;
pub use self::encoder::{EncoderConfig, EncoderIdentity};
pub use self::examples::Examples;
pub use self::explaining::Detail;
pub use self::explanation::{ClassProbability, ConceptContribution, ConceptKind, Explanation};
pub use self::fit::{
    Clock, Fitted, Prepared, Rejection, SubjectChoice, VocabularyReview, balancing_handicaps,
    choose_words, fit, fit_each_sparsity, prepare, sample_sightings,
};
pub use self::fixes::{Fixes, IgnoredMark, IgnoredTrait, MarkBox, MarkLocation};
pub use self::focus::Views;
pub use self::grounding::{Calibration, Detector, Location, Map, Subject};
pub use self::head::{Flip, Head};
pub use self::inquiry::{Question, Reply, Topic};
pub use self::key::{Fork, Key, Lead, Next};
pub use self::lesson::{Example, Lesson};
pub use self::marks::{Lifted, Pasted, Paster, RegionSet, cosines_to, mean_region, with_regions};
pub use self::methods::{Anchor, MethodKind, MethodName};
pub use self::model::Model;
pub use self::pattern_examples::{PatternExamples, Thumbnail};
pub use self::preprocessing::Preprocessing;
pub use self::projection::{MARK_COSINE, Projection};
pub use self::reading_order::map_pictures;
pub use self::recipe::{Purpose, Recipe, Vocabulary};
pub use self::screening::{ClassSynonym, Screening};
pub use self::settings::{
    ClassifierSettings, CodingSettings, GroundingSettings, PatternName, SeenSettings, Settings,
    Solver,
};
pub use self::signals::{Crops, RegionSource, Signals};
pub use self::storage::{EXAMPLES_FILE, MODEL_FILE};
pub use self::task::Task;
pub use self::taught::{ConceptQuality, Sign, SignQuality, SignTruth};
pub use self::truth::Truth;
