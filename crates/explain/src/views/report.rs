//! `report.html`. Each section has a limit, so that its size does not follow the data's.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use minijinja::context;
use serde::Serialize;

use super::{anchors, render, thumbnail};
use crate::config::Method;
use crate::metrics::{Outcome, accuracy_of};
use crate::{Explanation, Run};

const MATRIX_CLASSES: usize = 25;
const LISTED_CONFUSIONS: usize = 20;
const LISTED_CLASSES: usize = 200;
const CONCEPTS_PER_CLASS: usize = 6;
const GALLERY_RIGHT: usize = 10;
const GALLERY_WRONG: usize = 8;

/// One line of the table of methods.
#[derive(Serialize)]
pub(super) struct Contender {
    pub name: String,
    pub about: &'static str,
    pub accuracy: f64,
    pub precision: Option<f64>,
}

#[derive(Serialize)]
struct ClassCard<'a> {
    name: &'a str,
    accuracy: Option<f64>,
    /// Each concept with its mean contribution to this class's predictions.
    concepts: Vec<(&'a str, f32)>,
}

#[derive(Serialize)]
struct GalleryEntry {
    picture: Option<String>,
    explanation: Explanation,
}

pub(crate) fn write_report(run: &Run, file: &mut dyn Write) -> io::Result<()> {
    let (classes, counts) = (&run.model.classes, run.confusion_counts());
    let row = |label| {
        (0..classes.len())
            .map(|prediction| counts.get(&(label, prediction)).map_or(0, |count| *count))
            .collect()
    };
    let matrix: Option<Vec<Vec<usize>>> =
        (classes.len() <= MATRIX_CLASSES).then(|| (0..classes.len()).map(row).collect());
    let mistakes = counts.iter().filter(|((label, prediction), _)| label != prediction);
    let mut confusions: Vec<_> = mistakes
        .map(|(&(label, prediction), &count)| (&classes[label], &classes[prediction], count))
        .collect();
    confusions.sort_by_key(|&(_, _, count)| Reverse(count));
    confusions.truncate(LISTED_CONFUSIONS);
    let values = context! {
        description => run.inputs.data.description,
        config => run.config,
        encoder => run.model.encoder,
        concept_count => run.model.concepts.len(),
        metrics => run.metrics,
        contenders => run.comparison(),
        classes, matrix, confusions,
        anchors => anchors::section(run),
        cards => run.class_cards(),
        right => run.gallery(true, GALLERY_RIGHT),
        wrong => run.gallery(false, GALLERY_WRONG),
    };
    render("report.html", values, file)
}

impl Run {
    /// This model first, then each baseline that could be computed.
    pub(super) fn comparison(&self) -> Vec<Contender> {
        let metrics = &self.metrics;
        let name =
            |method| if method == Method::Paper { "the paper's method" } else { "grounded method" };
        let (own, other) = (self.config.coding.method, self.config.coding.method.other());
        let (own, other_score) =
            (format!("{} (this model)", name(own)), metrics.methods.get(other.name()));
        let lines = [
            (
                own.as_str(),
                "Predicts from the concepts alone.",
                Some(metrics.accuracy),
                metrics.concept_precision,
            ),
            (
                name(other),
                "The same concepts and sparsity, coded the other way.",
                other_score.map(|score| score.accuracy),
                other_score.and_then(|score| score.concept_precision),
            ),
            (
                "linear probe",
                "Uses the whole embedding, and cannot say why.",
                metrics.linear_probe_accuracy,
                None,
            ),
            (
                "zero-shot",
                "Picks the nearest class name, with no training.",
                metrics.zero_shot_accuracy,
                None,
            ),
            (
                "random dictionary",
                "The same method on meaningless atoms. When it comes close, accuracy says little about the words.",
                metrics.random_dictionary_accuracy,
                None,
            ),
        ];
        let contender = |(name, about, accuracy, precision): (&str, _, Option<f64>, _)| {
            Some(Contender { name: name.into(), about, accuracy: accuracy?, precision })
        };
        lines.into_iter().filter_map(contender).collect()
    }

    fn confusion_counts(&self) -> BTreeMap<(usize, usize), usize> {
        let mut counts = BTreeMap::new();
        self.outcomes.iter().for_each(|outcome| {
            *counts.entry((outcome.label, outcome.prediction)).or_default() += 1
        });
        counts
    }

    fn class_cards(&self) -> Vec<ClassCard<'_>> {
        let card = |class: usize| {
            let predicted: Vec<&Outcome> =
                self.outcomes.iter().filter(|outcome| outcome.prediction == class).collect();
            let mut means = BTreeMap::<&str, f32>::new();
            for outcome in &predicted {
                for entry in &outcome.code.entries {
                    let contribution = outcome.contribution(entry, &self.model.classifier);
                    *means.entry(&self.model.concepts[entry.atom]).or_default() +=
                        contribution / predicted.len() as f32;
                }
            }
            let mut concepts: Vec<_> = means.into_iter().collect();
            concepts.sort_by(|a, b| b.1.total_cmp(&a.1));
            concepts.truncate(CONCEPTS_PER_CLASS);
            ClassCard {
                name: &self.model.classes[class],
                accuracy: accuracy_of(class, &self.outcomes),
                concepts,
            }
        };
        (0..self.model.classes.len().min(LISTED_CLASSES)).map(card).collect()
    }

    /// The first test images of each class in turn, so that nothing is picked for its looks.
    fn gallery(&self, right: bool, limit: usize) -> Vec<GalleryEntry> {
        let mut seen = vec![0; self.model.classes.len()];
        let mut turns = Vec::new();
        for (index, outcome) in
            self.outcomes.iter().enumerate().filter(|(_, outcome)| outcome.is_right() == right)
        {
            turns.push((seen[outcome.label], index));
            seen[outcome.label] += 1;
        }
        turns.sort_unstable();
        let entry = |(_, index)| {
            let picture = self
                .inputs
                .data
                .test
                .picture(index)
                .and_then(|picture| thumbnail::data_url(picture, 320));
            Some(GalleryEntry { picture, explanation: self.explanation(index)? })
        };
        turns.into_iter().take(limit).filter_map(entry).collect()
    }
}
