//! A trial: what a model made of one picture whose true classes are known.

use std::collections::HashMap;
use std::sync::Arc;

use explain_base::{Progress, Result};
use explain_model::{
    ConceptContribution, ConceptKind, Detail, Examples, Explanation, Head, Model, Originals,
};
use explain_numeric::share;

use crate::dataset::Inputs;

/// One test picture, its truth, and a model's explanation of it.
#[derive(Clone)]
pub struct Trial {
    /// The explanation, which also names the picture.
    pub why: Explanation,
    /// The true class in each head, where that is known.
    pub truth: Vec<Option<usize>>,
    /// The predicted class in each head.
    pub predicted: Vec<usize>,
    /// A number that it shares with the test pictures that may fail along with it. A run's folder
    /// does not keep these, so in a run that was opened every picture has its own.
    pub group: usize,
    /// The model that explained it. In a cross-validation, that is its fold's model.
    pub model: Arc<Model>,
    /// For a fold's model, the index that each of its concepts has in the run's own model.
    pub(crate) run_atoms: Option<RunAtoms>,
}

/// For each concept of a fold's model, its index in the run's own model, if it is there too.
pub(crate) type RunAtoms = Arc<[Option<usize>]>;

/// What one head answered in a trial.
#[derive(Clone, Copy)]
pub struct Answer<'a> {
    /// The trial that it is part of.
    pub trial: &'a Trial,
    /// This head's explanation.
    pub why: &'a Explanation,
    /// The true class.
    pub label: usize,
    /// The predicted class.
    pub prediction: usize,
}

/// Tests a model on examples as the encoder gave them. The `inputs` lend their encoder, which is
/// needed if the model crops.
pub(crate) fn test(
    model: &Arc<Model>,
    examples: &Examples,
    inputs: Option<&Inputs>,
    detail: Detail,
    progress: &Progress,
) -> Result<Vec<Trial>> {
    let encoder = inputs.and_then(|inputs| inputs.recipe.encoder.as_deref());
    let cropped =
        model.preprocessing().crop(&examples.pictures, examples.signals.clone(), encoder)?;

    let mut explanations = model.explain_signals(&cropped, &examples.names, detail, progress)?;
    if detail == Detail::Full {
        let painter = encoder.filter(|_| inputs.is_some_and(|inputs| inputs.paints_words));
        let originals = painter.map(|encoder| Originals::new(&examples.pictures, encoder));
        explanations = model.with_earned_credit(explanations, &cropped, originals, progress)?;
    }

    let trial = |(row, why): (usize, Explanation)| {
        Trial::new(why, examples.truth.known_classes(row), examples.groups[row], model)
    };
    Ok(explanations.into_iter().enumerate().map(trial).collect())
}

/// The share of trials in which every head is right.
pub(crate) fn accuracy<'a>(trials: impl IntoIterator<Item = &'a Trial>) -> f64 {
    share(trials.into_iter().map(Trial::is_right))
}

impl Trial {
    /// `why` must be `model`'s explanation, and `truth` must have an entry for each of its heads.
    pub(crate) fn new(
        mut why: Explanation,
        truth: Vec<Option<usize>>,
        group: usize,
        model: &Arc<Model>,
    ) -> Self {
        let classes = model.classes();
        why.edit(|part| part.label = truth[part.head()].map(|class| classes[class].clone()));

        let class_of = |(answer, head): (&Explanation, &Head)| {
            let found = model.class_named(head, &answer.prediction);
            found.unwrap_or(head.classes().start)
        };
        let predicted = why.answers().iter().zip(model.heads()).map(class_of).collect();
        Self { why, truth, predicted, group, model: model.clone(), run_atoms: None }
    }

    /// Matches the concepts of a fold's model with those of the run's own. Words and taught
    /// concepts go by their text. Each model finds its own patterns, so those match nothing.
    pub(crate) fn match_concepts(fold_model: &Model, run_model: &Model) -> RunAtoms {
        fn key(model: &Model, atom: usize) -> (bool, &str) {
            (model.kind_of(atom) == ConceptKind::Taught, &model.concepts()[atom])
        }

        let named = 0..run_model.first_pattern();
        let in_run: HashMap<_, _> = named.map(|atom| (key(run_model, atom), atom)).collect();
        let matched = |atom: usize| {
            let is_named = atom < fold_model.first_pattern();
            if is_named { in_run.get(&key(fold_model, atom)).copied() } else { None }
        };
        (0..fold_model.concepts().len()).map(matched).collect()
    }

    /// The index that one of its model's concepts has in the run's own model, if it is there too.
    /// The subject as a whole is not a concept, and has none.
    pub fn run_atom(&self, atom: usize) -> Option<usize> {
        match &self.run_atoms {
            _ if atom == self.model.whole_atom() => None,
            Some(atoms) => atoms[atom],
            None => Some(atom),
        }
    }

    /// The trial as it was when each head had chosen only its first `steps` concepts.
    pub fn so_far(&self, steps: usize) -> Result<Self> {
        let mut answers = Vec::new();
        for answer in self.why.answers() {
            let code = self.model.code_so_far(&answer.code(), steps)?;
            answers.push(self.model.explain_code(&code, answer.clone()));
        }

        let why = Explanation::of_answers(answers, self.model.task());
        let trial = Self::new(why, self.truth.clone(), self.group, &self.model);
        Ok(Self { run_atoms: self.run_atoms.clone(), ..trial })
    }

    /// Whether every head is right, of those whose class is known.
    pub fn is_right(&self) -> bool {
        self.accepts(&self.predicted)
    }

    /// Whether these classes, one for each head, are right wherever the truth is known.
    pub fn accepts(&self, classes: &[usize]) -> bool {
        self.truth.iter().zip(classes).all(|(truth, class)| truth.is_none_or(|it| it == *class))
    }

    /// The true classes that are known.
    pub fn true_classes(&self) -> Vec<usize> {
        self.truth.iter().flatten().copied().collect()
    }

    /// What one head answered, unless its true class is not known.
    pub fn answer(&self, head: usize) -> Option<Answer<'_>> {
        let why = &self.why.answers()[head];
        Some(Answer {
            trial: self,
            why,
            label: self.truth[head]?,
            prediction: self.predicted[head],
        })
    }

    /// What each head answered, of those whose true class is known.
    pub fn answers(&self) -> impl Iterator<Item = Answer<'_>> + Clone {
        (0..self.truth.len()).filter_map(|head| self.answer(head))
    }

    /// The answer of the head that decides on this class, unless its true class is not known.
    pub fn answer_about(&self, class: usize) -> Option<Answer<'_>> {
        self.answer(self.model.task().head_of(class))
    }
}

impl<'a> Answer<'a> {
    /// Whether the predicted class is the true one.
    pub fn is_right(&self) -> bool {
        self.label == self.prediction
    }

    /// Whether it rightly says that a label is absent. Most answers of a multi-label model do, and
    /// they would drown the ones that a reader cares about.
    pub fn is_plain_no(&self) -> bool {
        self.is_right() && self.trial.model.task().is_absence(self.label)
    }

    /// The head that gave it.
    pub fn head(&self) -> &'a Head {
        self.trial.model.head_of(self.prediction)
    }

    /// Those of its concepts that the run's own model has too, each with its index in that model.
    pub fn shared_concepts(
        &self,
    ) -> impl Iterator<Item = (usize, &'a ConceptContribution)> + use<'a> {
        let trial = self.trial;
        self.why
            .concepts
            .iter()
            .filter_map(|concept| Some((trial.run_atom(concept.atom)?, concept)))
    }

    /// The part that a concept has in it. `atom` is an index in the run's own model.
    pub fn concept(&self, atom: usize) -> Option<&'a ConceptContribution> {
        self.shared_concepts().find(|(index, _)| *index == atom).map(|(_, concept)| concept)
    }
}
