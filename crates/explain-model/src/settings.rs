//! What a user can choose about training.
//!
//! These types are stored and hashed through serde, so the names and the order of their fields are
//! part of the stored formats.

use std::path::PathBuf;

use ip_omp::{Pursuit, Rule};
use serde::{Deserialize, Serialize};

/// The settings of each stage of training.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Settings {
    /// The seed of every random choice.
    pub seed: u64,
    /// How an embedding is turned into a sparse code.
    pub coding: CodingSettings,
    /// The steps of the grounded method.
    pub grounding: GroundingSettings,
    /// The settings of the seen method.
    pub seen: SeenSettings,
    /// How the classifier is fitted to the codes.
    pub classifier: ClassifierSettings,
}

/// How an embedding is turned into a sparse code.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct CodingSettings {
    /// The rule by which the next concept of a code is chosen.
    pub rule: Rule,
    /// The largest number of entries in a code.
    pub sparsity: usize,
    /// If this is given, a code also ends once the norm of its residual is this small. Questions
    /// end once all other classes together are less likely than this.
    pub tolerance: Option<f64>,
}

impl CodingSettings {
    /// Returns the pursuit that these settings describe.
    pub fn pursuit(self) -> Pursuit {
        self.rule.pursuit(self.sparsity, self.tolerance)
    }
}

impl Default for CodingSettings {
    fn default() -> Self {
        Self { rule: Rule::IpOmp, sparsity: 10, tolerance: None }
    }
}

/// The settings of the seen method, whose codes name a word only if it is detected in the picture.
///
/// A code may also hold patterns, which are learnt from the training pictures and have no word.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SeenSettings {
    /// The thing to crop each picture to: words with commas between them, `auto` to let training
    /// decide, or `whole` for no cropping.
    pub subject: String,
    /// A calibration file to use in place of the one that is built in for the encoder.
    pub calibration: Option<PathBuf>,
    /// The evidence above which a word counts as seen, in place of the calibration's threshold.
    pub threshold: Option<f64>,
    /// How many of a code's entries are reserved for patterns.
    pub patterns: usize,
    /// How many patterns are learnt for each class, at most.
    pub patterns_per_class: usize,
    /// How far a word's atom moves toward the training pictures in which the word is seen.
    pub anchor: f64,
    /// The names that the user has given to patterns.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub names: Vec<PatternName>,
    /// Whether a map follows each region back to the patches that it was computed from. Otherwise
    /// it shows the regions themselves, which is coarser.
    #[serde(skip_serializing_if = "is_on")]
    pub trace_maps: bool,
    /// Whether an explanation leaves out the concepts that add next to nothing to its prediction.
    #[serde(skip_serializing_if = "is_on")]
    pub drop_filler: bool,
    /// Whether a word keeps only as much of its contribution as the class's score loses when the
    /// word's place in the picture is painted over.
    #[serde(skip_serializing_if = "is_on")]
    pub test_words: bool,
    /// Whether training sets aside the words that would explain nothing: other names for a class,
    /// and a whole list that is seen no more clearly than unrelated words are.
    #[serde(skip_serializing_if = "is_on")]
    pub screen_words: bool,
}

/// A switch that is on by default is written only when it is off.
fn is_on(switch: &bool) -> bool {
    *switch
}

impl Default for SeenSettings {
    fn default() -> Self {
        Self {
            subject: "auto".into(),
            calibration: None,
            threshold: None,
            patterns: 3,
            patterns_per_class: 6,
            anchor: 4.0,
            names: Vec::new(),
            trace_maps: true,
            drop_filler: true,
            test_words: true,
            screen_words: true,
        }
    }
}

/// A user's name for a pattern. The pattern is identified by example pictures, because its number
/// changes with the settings.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PatternName {
    /// The name to show for the pattern.
    pub name: String,
    /// The names of training pictures that show the pattern.
    pub examples: Vec<String>,
}

/// The steps of the grounded method. A value of `false` or 0 turns a step off.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GroundingSettings {
    /// Whether to subtract the mean picture from pictures, and the mean text from texts.
    pub centre: bool,
    /// Whether a code may have only positive coefficients.
    pub non_negative: bool,
    /// How far a word's atom moves toward the training pictures that resemble it most.
    pub anchor: f64,
    /// A picture's code may use only the words that it resembles most. Their number is this factor
    /// times the sparsity.
    pub gate: f64,
    /// How much the gate favours words that resemble the mean training picture, which centring
    /// would otherwise hide.
    pub prior: f64,
    /// How strongly the classifier ties together the weights of similar atoms.
    pub tie: f64,
}

impl Default for GroundingSettings {
    fn default() -> Self {
        Self { centre: true, non_negative: true, anchor: 3.0, gate: 1.5, prior: 0.6, tie: 16.0 }
    }
}

/// The algorithm that fits the classifier.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Solver {
    /// L-BFGS on the sparse codes, with an L2 penalty.
    #[default]
    Sparse,
    /// The same objective, solved by linfa-logistic on dense codes.
    Linfa,
    /// The paper's recipe: SGD with dropout, and no penalty, validation or calibration.
    Sgd,
}

/// How the classifier is fitted to the codes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ClassifierSettings {
    /// The algorithm that fits it.
    pub solver: Solver,
    /// The strength of the L2 penalty. If it is not given, it is chosen on validation folds.
    pub l2: Option<f64>,
    /// Whether every class counts equally, however few pictures it has. Otherwise every picture
    /// counts equally, which gives the best accuracy, but neglects the rare classes.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub balance: bool,
}
