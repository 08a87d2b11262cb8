//! `report.html`. Each section has a limit, so that its size does not follow the data's.

use std::io::{self, Write};

use minijinja::context;
use serde::Serialize;

use super::comparison::contenders;
use super::strengths::{Strength, carriers};
use super::templates::render;
use super::{
    Confusion, Findings, anchors, coverage, examples_for, fixes_in_words, take_turns, thumbnail,
    verdict,
};
use crate::Explanation;
use crate::judge::accuracy_of;
use crate::numeric::parallel;

const LISTED_CLASSES: usize = 200;
const LISTED_PATTERNS: usize = 60;
const CONCEPTS_PER_CLASS: usize = 6;
const GALLERY_RIGHT: usize = 10;
const GALLERY_WRONG: usize = 8;

#[derive(Serialize)]
struct ClassCard<'a> {
    name: &'a str,
    accuracy: Option<f64>,
    named_share: Option<f64>,
    /// Each concept with its mean contribution to this class's predictions.
    concepts: Vec<Strength<'a>>,
}

#[derive(Serialize)]
struct GalleryEntry<'a> {
    /// A smaller copy, to lie under each map.
    backdrop: Option<String>,
    examples: Vec<&'a [String]>,
    picture: Option<String>,
    explanation: Explanation,
}

pub(crate) fn write_report(run: Findings, file: &mut dyn Write) -> io::Result<()> {
    let values = context! {
            description => run.description,
            config => run.config,
            encoder => run.model.encoder,
            concept_count => run.model.words().len(),
            sees => run.model.sees(),
            patterns => patterns(run),
            metrics => run.metrics, verdict => verdict::verdict(run.metrics), coverage => coverage::plot(&run.tests.outcomes)?,
    fixes => fixes_in_words(run.config), version => env!("CARGO_PKG_VERSION"),
            contenders => contenders(run.model.codebook.settings.method, run.metrics),
            classes => run.model.classes,
            confusion => Confusion::of(&run.tests.outcomes, run.model.classes.len()),
            anchors => anchors::section(run),
            cards => class_cards(run),
            right => gallery(run, true, GALLERY_RIGHT),
            wrong => gallery(run, false, GALLERY_WRONG),
        };
    render("report.html", values, file)
}

/// The most used patterns, each with its text and its example pictures.
fn patterns(Findings { model, tests, .. }: Findings<'_>) -> Vec<(&String, &[String])> {
    let uses = tests.uses(model);
    let mut atoms: Vec<usize> = (model.words().len()..uses.len()).collect();
    atoms.sort_by_key(|&atom| std::cmp::Reverse(uses[atom]));
    let card = |atom: usize| Some((&model.concepts[atom], &model.pattern(atom)?.thumbnails[..]));
    atoms.into_iter().take(LISTED_PATTERNS).filter_map(card).collect()
}

fn class_cards(Findings { model, tests, metrics, .. }: Findings<'_>) -> Vec<ClassCard<'_>> {
    let card = |class: usize| ClassCard {
        name: &model.classes[class],
        accuracy: accuracy_of(class, &tests.outcomes),
        named_share: metrics.classes.get(class).and_then(|own| own.named_share),
        concepts: carriers(model, class, &tests.outcomes, CONCEPTS_PER_CLASS),
    };
    (0..model.classes.len().min(LISTED_CLASSES)).map(card).collect()
}

/// The first test images of each class in turn, so that nothing is picked for its looks.
fn gallery(run: Findings<'_>, right: bool, limit: usize) -> Vec<GalleryEntry<'_>> {
    let outcomes = &run.tests.outcomes;
    let mut turns: Vec<usize> =
        (0..outcomes.len()).filter(|&index| outcomes[index].is_right() == right).collect();
    take_turns(&mut turns, outcomes);
    let entry = |index| {
        let explanation = run.tests.explanation(run.model, index)?;
        let picture = run.pictures.get(&explanation.image);
        let backdrop =
            picture.filter(|_| run.model.sees()).and_then(|own| thumbnail::data_url(own, 112));
        let picture = picture.and_then(|picture| thumbnail::data_url(picture, 320));
        Some(GalleryEntry {
            backdrop,
            examples: examples_for(run.model, &explanation),
            picture,
            explanation,
        })
    };
    parallel::map(turns.into_iter().take(limit), entry).into_iter().flatten().collect()
}
