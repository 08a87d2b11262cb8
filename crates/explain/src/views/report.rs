//! `report.html`. Each section has a limit, so that its size does not follow the data's.

use std::io::{self, Write};

use minijinja::context;
use serde::Serialize;

use super::{Confusion, Strength, anchors, render, take_turns, thumbnail};
use crate::config::Method;
use crate::metrics::accuracy_of;
use crate::{Explanation, Metrics, Run};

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
    concepts: Vec<Strength<'a>>,
}

#[derive(Serialize)]
struct GalleryEntry {
    picture: Option<String>,
    explanation: Explanation,
}

pub(crate) fn write_report(run: &Run, metrics: &Metrics, file: &mut dyn Write) -> io::Result<()> {
    let values = context! {
        description => run.inputs.data.description,
        config => run.config,
        encoder => run.model.encoder,
        concept_count => run.model.concepts.len(),
        metrics,
        contenders => run.comparison(metrics),
        classes => run.model.classes,
        confusion => Confusion::of(&run.outcomes, run.model.classes.len()),
        anchors => anchors::section(run),
        cards => run.class_cards(),
        right => run.gallery(true, GALLERY_RIGHT),
        wrong => run.gallery(false, GALLERY_WRONG),
    };
    render("report.html", values, file)
}

impl Run {
    /// This model first, then each baseline that could be computed.
    pub(super) fn comparison(&self, metrics: &Metrics) -> Vec<Contender> {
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

    fn class_cards(&self) -> Vec<ClassCard<'_>> {
        let card = |class: usize| ClassCard {
            name: &self.model.classes[class],
            accuracy: accuracy_of(class, &self.outcomes),
            concepts: self.model.carriers(class, &self.outcomes, CONCEPTS_PER_CLASS),
        };
        (0..self.model.classes.len().min(LISTED_CLASSES)).map(card).collect()
    }

    /// The first test images of each class in turn, so that nothing is picked for its looks.
    fn gallery(&self, right: bool, limit: usize) -> Vec<GalleryEntry> {
        let mut turns: Vec<usize> = (0..self.outcomes.len())
            .filter(|&index| self.outcomes[index].is_right() == right)
            .collect();
        take_turns(&mut turns, &self.outcomes);
        let entry = |index| {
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
