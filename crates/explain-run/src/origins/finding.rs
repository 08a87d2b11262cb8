//! What an audit reports of a class that a blind baseline can tell from the rest.

use explain_base::numbers::percent;
use explain_model::IgnoredTrait;
use serde::{Deserialize, Serialize};

use super::params::PARAMS;
use super::reliance::Reliance;

/// A class that can be told by a trait which should say nothing about it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Origin {
    /// The name that `explain fix --ignore` takes.
    pub id: String,
    /// The class. For a multi-label model, this is a label.
    pub class: String,
    /// The trait, such as `size`, `sharpness` or `column site`.
    #[serde(rename = "trait")]
    pub name: String,
    /// Where the trait is read from.
    pub kind: TraitKind,
    /// Whether only the pictures' source can explain it. Otherwise it may be a real sign of the
    /// class, as a colour can be.
    pub is_source: bool,
    /// How well the trait alone tells the class from the rest, in a cross-validation on the
    /// training pictures. Guessing gives a half.
    pub balanced_accuracy: f64,
    /// A bound on the chance that one unrelated trait would do as well.
    pub p_value: f64,
    /// The rule, with the number of training pictures that it holds for.
    pub description: String,
    /// The same numbers for each class.
    pub by_class: Vec<ClassCount>,
    /// Some training pictures of the class that follow the rule.
    pub examples: Vec<String>,
    /// The number of training pictures that go against it.
    pub images_against: usize,
    /// Some of those.
    pub against: Vec<String>,
    /// Whether the embeddings carry the trait.
    pub embedding: EmbeddingProbe,
    /// How the model does on the test pictures that go against it.
    #[serde(flatten)]
    pub reliance: Reliance,
    /// Whether so few pictures go against it that the data cannot tell the class from the trait.
    pub is_inseparable: bool,
    /// Whether enough training pictures go against it for `explain fix --ignore` to learn it.
    pub can_be_ignored: bool,
    /// Whether this run ignores it.
    pub is_ignored: bool,
    /// The training pictures that the description holds for, and the others.
    #[serde(skip)]
    pub(super) sides: [Vec<String>; 2],
}

/// Where a trait is read from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TraitKind {
    /// The file's header, or its length.
    File,
    /// The picture's pixels.
    Appearance,
    /// A column of the dataset's table.
    Column,
}

/// How many of one class's training pictures a finding's description holds for.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ClassCount {
    /// The class. In a long list, the last entry stands for all the remaining classes.
    pub class: String,
    /// The number of its pictures that were examined.
    pub images: usize,
    /// The number of those that the description holds for.
    pub matching: usize,
    /// The range of the trait's values in the class, or its commonest values.
    pub values: Option<String>,
}

/// How well a linear classifier reads a trait from the embeddings.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct EmbeddingProbe {
    /// Whether it does better than chance.
    pub carries_the_trait: bool,
    /// Its balanced accuracy, in a cross-validation.
    pub balanced_accuracy: f64,
    /// Whether it was tested within one class. Otherwise it may only have recognised the class.
    pub is_within_class: bool,
}

impl Origin {
    /// Gathers each class's findings. The classes and their findings keep their order.
    pub fn by_class<'a>(origins: impl IntoIterator<Item = &'a Self>) -> Vec<Vec<&'a Self>> {
        let mut gathered: Vec<Vec<&Self>> = Vec::new();
        for origin in origins {
            match gathered.iter_mut().find(|known| known[0].class == origin.class) {
                Some(known) => known.push(origin),
                None => gathered.push(vec![origin]),
            }
        }
        gathered
    }

    /// Returns the entry of `fixes.ignore_traits` that makes a model ignore this trait.
    pub(crate) fn to_ignore(&self) -> IgnoredTrait {
        let [with, without] = self.sides.clone();
        let class = self.class.clone();
        IgnoredTrait { id: self.id.clone(), class, name: self.name.clone(), with, without }
    }

    /// Whether the test pictures show that the model does about as well where the trait misleads.
    pub(crate) fn is_harmless(&self) -> bool {
        self.reliance.largest_gap.is_some_and(|gap| gap <= PARAMS.max_harmless_gap)
    }

    /// Whether enough test pictures go against it for the model's accuracy on them to be telling.
    pub(crate) fn has_enough_test_pictures(&self) -> bool {
        self.reliance.test_images_against >= PARAMS.min_tested
    }

    /// States the finding. One that may be a real sign of the class is put as a question.
    pub fn headline(&self) -> String {
        if self.is_source {
            return format!("{}.", self.accusation());
        }
        format!("Is {} a real sign of “{}”?", self.subject(), self.class)
    }

    /// States a finding about a source, in the form of a run's warnings.
    pub(crate) fn warning(&self) -> String {
        let advice = "the accuracy may not hold for other sources, so see explain audit";
        format!("{}: in training, {}; {advice}", self.accusation(), self.description)
    }

    fn accusation(&self) -> String {
        let things = if self.kind == TraitKind::Column { "pictures" } else { "files" };
        format!("“{}” can be told by where its {things} came from", self.class)
    }

    fn subject(&self) -> String {
        match self.name.as_str() {
            "thumbnail" => "the rough layout of light and colour".into(),
            "bytes per pixel" => "the number of bytes per pixel".into(),
            name => format!("the {name}"),
        }
    }

    /// Gives the rule and its balanced accuracy.
    pub fn evidence(&self) -> String {
        format!(
            "In training, {}. That alone tells the class with a balanced accuracy of {}.",
            self.description,
            percent(self.balanced_accuracy)
        )
    }

    /// Says whether the embeddings carry the trait.
    pub fn about_the_embedding(&self) -> String {
        let probe = &self.embedding;
        let accuracy = percent(probe.balanced_accuracy);

        match (probe.carries_the_trait, probe.is_within_class) {
            (true, true) => format!(
                "The embedding carries it: within one class, a linear probe reads it with a \
                 balanced accuracy of {accuracy}."
            ),
            (true, false) => format!(
                "A linear probe reads it from the embedding with a balanced accuracy of \
                 {accuracy}, though perhaps only by recognising the class."
            ),
            (false, _) => format!(
                "A linear probe does not read it from the embedding better than chance could \
                 ({accuracy})."
            ),
        }
    }

    /// Says what the finding means for the model's accuracy.
    pub fn meaning(&self) -> String {
        let count = self.reliance.test_images_against;
        let few = match count {
            0 => "No test picture goes against it".into(),
            1 => "Only one test picture goes against it".into(),
            _ => format!("Only {count} test pictures go against it"),
        };

        if self.is_inseparable {
            let condition = if self.is_source { "so" } else { "so unless it is a real sign," };
            return format!(
                "{few}, {condition} this data cannot tell the class from its source, and no fix \
                 can. Collect every class from the same sources."
            );
        }

        let measured = self.reliance.in_words("go against it", "this trait");
        match measured.filter(|_| self.has_enough_test_pictures()) {
            Some(sentence) => sentence,
            None if self.has_enough_test_pictures() => {
                "Every test picture goes against it, so the accuracy does not depend on it.".into()
            }
            None => format!(
                "{few}, so its effect on the model is not known; --folds 5 tests on every picture."
            ),
        }
    }

    /// Says whether a fix can remove the trait, unless the [meaning](Self::meaning) says so.
    pub fn remedy(&self) -> Option<String> {
        if self.is_ignored {
            return Some("This run ignores it.".into());
        }
        if self.can_be_ignored {
            return Some(format!(
                "To remove it from the embeddings, use fix --ignore {}.",
                self.id
            ));
        }
        let too_few = "Too few training pictures go against it for a fix to remove it.";
        (!self.is_inseparable).then(|| too_few.into())
    }

    /// Whether a reader must know of it before reading the accuracy. That is so for a trait of the
    /// source, and for a border or a sharpness that all but decides the class.
    pub fn is_urgent(&self) -> bool {
        let comes_of_handling = ["border", "sharpness"].contains(&self.name.as_str());
        self.is_source || (comes_of_handling && self.balanced_accuracy >= PARAMS.sure_accuracy)
    }
}
