//! What a method learns from.

use explain_base::Progress;
use explain_numeric::Splitter;
use ndarray::Array2;

use crate::focus::Views;
use crate::grounding::Calibration;
use crate::lesson::Lesson;
use crate::settings::Settings;
use crate::signals::Signals;
use crate::truth::Truth;

/// The classes' names and synonyms, as the encoder reads them. There are none if the classes are
/// only ids, the encoder is not at hand, or the method does not look for words in regions.
#[derive(Clone, Default)]
pub(crate) struct ClassNames {
    /// A unit row for each name.
    pub embeddings: Array2<f32>,
    /// The class that each row names.
    pub classes: Vec<usize>,
}

/// Preprocessed training pictures, and how to learn from them. Each list has a row per picture.
#[derive(Clone, Copy)]
pub(crate) struct TrainingSet<'a> {
    pub signals: &'a Signals,
    /// What each head sees of the signals.
    pub views: &'a Views,
    pub names: &'a [String],
    /// A hash of each picture's file.
    pub contents: &'a [u64],
    pub truth: &'a Truth,
    /// The [strata](Truth::strata) of the truth.
    pub strata: &'a [usize],
    /// Pictures of one group, such as one patient's, always stay on the same side of a split.
    pub groups: &'a [usize],
    /// The texts of the words that the method is fitted with.
    pub words: &'a [String],
    pub class_names: &'a ClassNames,
    pub lessons: &'a [Lesson],
    /// Whether codes are to hold only the taught concepts.
    pub only_taught: bool,
    /// Present when words can be looked for in the pictures' regions.
    pub calibration: Option<&'a Calibration>,
    pub settings: &'a Settings,
    pub progress: &'a Progress,
    /// The set before the user's fixes, if there are any. Samples are drawn and clusters are found
    /// on it, so that a small fix makes only a small change to the model.
    pub unfixed: Option<&'a TrainingSet<'a>>,
}

impl<'a> TrainingSet<'a> {
    /// What makes stratified splits of the pictures that keep each group whole.
    pub fn splitter(&self) -> Splitter<'a> {
        Splitter { labels: self.strata, groups: self.groups }
    }
}
