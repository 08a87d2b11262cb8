//! A tile shows one test picture in a list, with what the model predicted for it.

use explain_model::ConceptContribution;
use explain_run::{Answer, Run, Trial};
use itertools::Itertools;
use minijinja::Value;
use serde::Serialize;

use super::case::ImageId;

/// A test picture in a list. The list may be about all of its answers, or about one head's alone.
#[derive(Clone, Copy)]
pub(super) struct Listed<'a> {
    /// This is the picture's index in the run that is being inspected.
    pub index: usize,
    pub trial: &'a Trial,
    pub head: Option<usize>,
}

/// The values that a template or a client gets for one tile.
#[derive(Serialize)]
pub(super) struct Tile<'a> {
    /// This is the picture's index, or `INDEX-HEAD` if the tile is of one label's answer.
    id: Value,
    image: &'a str,
    /// These are the true and the predicted class of the answer that the tile leads to.
    label: usize,
    prediction: usize,
    probability: f32,
    percent: u8,
    /// In a list about one concept, this says where that concept is in the picture.
    located: Option<&'a ConceptContribution>,
    #[serde(flatten)]
    labels: Option<Labels<'a>>,
}

/// What a tile of a whole picture says about a multi-label model's answers.
#[derive(Serialize)]
struct Labels<'a> {
    /// The model gives the picture these labels.
    given: Vec<&'a str>,
    /// The picture has these labels, but the model does not give them.
    missed: Vec<&'a str>,
    /// The model gives these labels, but the picture does not have them.
    extra: Vec<&'a str>,
}

/// Lists every test picture, either whole or for the answer of one head.
pub(super) fn all_pictures(run: &Run, head: Option<usize>) -> Vec<Listed<'_>> {
    let trials = run.trials.all().iter().enumerate();
    trials.map(|(index, trial)| Listed { index, trial, head }).collect()
}

/// Lists the test pictures whose explanations hold a concept, largest coefficient first.
pub(super) fn with_concept(mut pictures: Vec<Listed>, atom: usize) -> Vec<Listed> {
    pictures.retain(|listed| listed.strongest_use(atom).is_some());

    let coefficient = |listed: &Listed| {
        listed.strongest_use(atom).map_or(0.0, |(_, concept)| concept.coefficient)
    };
    pictures.sort_by(|a, b| coefficient(b).total_cmp(&coefficient(a)));
    pictures
}

/// Makes the tiles of the first `count` pictures. With an `atom`, they show where that concept is.
pub(super) fn tiles<'a>(listed: &[Listed<'a>], count: usize, atom: Option<usize>) -> Vec<Tile<'a>> {
    listed.iter().take(count).map(|listed| listed.tile(atom)).collect()
}

/// Rounds a probability down to a whole percentage, and never up to certainty.
pub(super) fn whole_percent(probability: f32) -> u8 {
    ((100.0 * f64::from(probability)) as u8).min(99)
}

impl<'a> Listed<'a> {
    /// Returns the answers that the list is about.
    fn answers(&self) -> impl Iterator<Item = Answer<'a>> + use<'a> {
        let trial = self.trial;
        let heads = self.head.map_or(0..trial.truth.len(), |head| head..head + 1);
        heads.filter_map(|head| trial.answer(head))
    }

    pub(super) fn is_right(&self) -> bool {
        self.answers().all(|answer| answer.is_right())
    }

    /// Returns the probability, by the model's own estimate, that the answers are all right.
    pub(super) fn confidence(&self) -> f32 {
        self.answers().map(|answer| answer.why.probability).product()
    }

    /// Finds the head whose answer gives one of the run's concepts its largest coefficient.
    pub(super) fn strongest_use(&self, atom: usize) -> Option<(usize, &'a ConceptContribution)> {
        let uses = self.answers().filter_map(|it| Some((it.why.head(), it.concept(atom)?)));
        uses.max_by(|(_, a), (_, b)| a.coefficient.total_cmp(&b.coefficient))
    }

    fn tile(&self, atom: Option<usize>) -> Tile<'a> {
        // A tile about a concept leads to an answer that uses the concept.
        let (head_with_concept, concept) = atom.and_then(|atom| self.strongest_use(atom)).unzip();
        let picked_head = head_with_concept.or(self.head);
        let head = picked_head.unwrap_or(self.trial.why.head());
        let prediction = self.trial.predicted[head];

        let is_multi_label = self.trial.model.task().is_multi_label();
        let id = if is_multi_label && picked_head.is_some() {
            ImageId { picture: &self.index.to_string(), head: picked_head }.to_string().into()
        } else {
            self.index.into()
        };

        Tile {
            id,
            image: &self.trial.why.image,
            // A tile is marked only if it is known to be wrong.
            label: self.trial.truth[head].unwrap_or(prediction),
            prediction,
            probability: self.confidence(),
            percent: whole_percent(self.confidence()),
            located: concept.filter(|concept| concept.map.is_some()),
            labels: (is_multi_label && self.head.is_none()).then(|| Labels::of(self.trial)),
        }
    }
}

impl<'a> Labels<'a> {
    fn of(trial: &'a Trial) -> Self {
        let task = trial.model.task();
        let names = |classes: &[usize]| {
            let present = classes.iter().filter(|&&class| !task.is_absence(class));
            present.map(|&class| task.classes()[class].as_str()).collect_vec()
        };

        let wrong = trial.answers().filter(|answer| !answer.is_right());
        let (missed, extra): (Vec<_>, Vec<_>) = wrong.map(|it| (it.label, it.prediction)).unzip();
        Self { given: names(&trial.predicted), missed: names(&missed), extra: names(&extra) }
    }
}
