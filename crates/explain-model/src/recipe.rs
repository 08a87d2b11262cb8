//! Everything that is asked of a fit. What the fit learns is the [`Model`](crate::Model).

use std::collections::HashSet;
use std::sync::Arc;

use concept_dict::ConceptDictionary;
use image_sets::Tones;

use crate::embedder::Embedder;
use crate::examples::Examples;
use crate::fixes::Fixes;
use crate::grounding::Calibration;
use crate::lesson::Lesson;
use crate::methods::MethodName;
use crate::settings::Settings;
use crate::trait_removal::can_be_learnt;

/// How to learn a model. Nothing in it is learnt from the pictures, so one recipe can be fitted to
/// each fold of a cross-validation without telling a fold about its test pictures.
#[derive(Clone)]
pub struct Recipe {
    /// The method that turns a picture into concepts.
    pub method: MethodName,
    /// What is ordinary for the encoder. It is present when the method looks at regions.
    pub calibration: Option<Arc<Calibration>>,
    /// The seed, and the settings of the method and the classifier.
    pub settings: Settings,
    /// The words that explanations may use.
    pub vocabulary: Vocabulary,
    /// The classes' names and synonyms as one would say them, each with its index in
    /// [`Task::names`](crate::Task::names). This is empty when the classes are only ids.
    pub class_words: Vec<(String, usize)>,
    /// The concepts that are taught by example.
    pub lessons: Arc<[Lesson]>,
    /// Whether explanations are to hold the taught concepts and nothing else.
    pub only_taught: bool,
    /// The user's corrections to the training data.
    pub fixes: Fixes,
    /// If the training pictures were chosen, as by active learning, they say nothing of how often
    /// the model errs. Its promises are then measured on these pictures, which were drawn at random
    /// and are not learnt from. There may be none, and the model then promises nothing.
    pub random_sample: Option<Examples>,
    /// The encoder that made the examples, if it is at hand.
    pub encoder: Option<Arc<dyn Embedder>>,
    /// Whether the fit may crop the pictures to their subject. It may not if they came embedded.
    pub may_crop: bool,
    /// The range of values with which pictures of over 8 bits were read.
    pub tones: Tones,
    /// What the model is for.
    pub purpose: Purpose,
}

/// The words that a fit starts from, and the user's edits to them.
#[derive(Clone)]
pub struct Vocabulary {
    /// The words, with their embeddings.
    pub dictionary: Arc<ConceptDictionary>,
    /// Whether this is a general vocabulary, of which a fit takes only the words that its training
    /// pictures show. A list that the user wrote is taken whole.
    pub is_general: bool,
    /// Words to ban.
    pub exclude: Vec<String>,
    /// Words to add.
    pub add: Vec<String>,
}

impl Vocabulary {
    /// The vocabulary of exactly these words.
    pub fn exactly(dictionary: Arc<ConceptDictionary>) -> Self {
        Self { dictionary, is_general: false, exclude: Vec::new(), add: Vec::new() }
    }
}

/// What a model will be used for.
#[derive(Clone)]
pub enum Purpose {
    /// It will judge new pictures, so it also learns to tell unfamiliar pictures and when to ask
    /// for a review.
    Prediction,
    /// Only its accuracy is wanted, as a baseline. Progress reports call it by this name.
    Comparison(String),
}

impl Recipe {
    /// The classes' names and synonyms as one would say them.
    pub fn spoken_names(&self) -> Vec<String> {
        self.class_words.iter().map(|(word, _)| word.clone()).collect()
    }

    /// How one would say the name at this index of [`Task::names`](crate::Task::names).
    pub fn spoken_name(&self, index: usize) -> Option<&String> {
        self.class_words.iter().find(|(_, of)| *of == index).map(|(word, _)| word)
    }

    /// The same recipe with another method. That must need no regions, unless this one does too.
    pub fn with_method(mut self, method: MethodName) -> Self {
        self.method = method;
        if !method.needs_regions {
            self.calibration = None;
        }
        self
    }

    /// The recipe for one fold of a cross-validation, whose training pictures are `train`.
    ///
    /// Patterns' names were given to another model's patterns, so they are dropped. A mark can be
    /// ignored only if one of the pictures that show it is in `train`, and a trait only if enough
    /// of those go against it.
    pub fn for_fold(&self, train: &Examples) -> Self {
        let mut recipe = self.clone();
        recipe.settings.seen.names.clear();
        recipe.encoder = self.encoder.as_ref().map(|encoder| encoder.silent());

        let names: HashSet<&String> = train.names.iter().collect();
        for mark in &mut recipe.fixes.ignore {
            mark.places.retain(|place| names.contains(&place.image));
        }
        recipe.fixes.ignore.retain(|mark| !mark.places.is_empty());
        recipe.fixes.ignore_traits.retain(|ignored| can_be_learnt(ignored, train));
        recipe
    }
}
