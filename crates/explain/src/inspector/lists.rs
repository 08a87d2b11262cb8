//! The views of many images: a filtered list, the classes, and the concepts.

use minijinja::{Value, context};
use serde::Serialize;

use super::request::Request;
use super::site::Site;
use crate::Run;
use crate::judge::{Outcome, accuracy_of, matches_search};
use crate::model::{Entry, Place, argmax};
use crate::views::{Confusion, carriers, strongest, strongest_over, take_turns};
use crate::web::{Refusal, Reply};

const PAGE_IMAGES: usize = 48;
const LISTED_CONCEPTS: usize = 8;
const SHOWN_IMAGES: usize = 16;

/// A test image in a list.
#[derive(Serialize)]
pub(super) struct Tile<'a> {
    id: usize,
    image: &'a str,
    label: usize,
    prediction: usize,
    probability: f32,
    /// As a tile shows it.
    percent: u8,
    /// Where the concept that is asked about is.
    #[serde(skip_serializing_if = "Option::is_none")]
    place: Option<Value>,
}

pub(super) fn tile<'r>(run: &'r Run, id: usize, outcome: &Outcome) -> Tile<'r> {
    let &Outcome { label, prediction, probability, .. } = outcome;
    Tile {
        id,
        image: &run.tests.names[id],
        label,
        prediction,
        probability,
        percent: whole_percent(probability),
        place: None,
    }
}

/// Rounded down, and never to certainty.
fn whole_percent(probability: f32) -> u8 {
    ((100.0 * f64::from(probability)) as u8).min(99)
}

/// A whole bound goes by what a tile shows.
fn percent_for(bound: f64, probability: f32) -> f64 {
    if bound.fract() == 0.0 {
        whole_percent(probability).into()
    } else {
        100.0 * f64::from(probability)
    }
}

fn tiles(run: &Run, ids: impl IntoIterator<Item = usize>, count: usize) -> Vec<Tile<'_>> {
    ids.into_iter().take(count).map(|id| tile(run, id, &run.tests.outcomes[id])).collect()
}

/// Tiles that show where the concept is, if the run knows.
fn located<'r>(run: &'r Run, mut tiles: Vec<Tile<'r>>, atom: Option<usize>) -> Vec<Tile<'r>> {
    for tile in &mut tiles {
        tile.place = atom.and_then(|atom| {
            let Place { point, map, .. } = run.tests.outcomes[tile.id].code.place_of(atom)?;
            Some(context! { text => run.model.concepts[atom], point, map => map.digits() })
        });
    }
    tiles
}

fn images_where(run: &Run, is_wanted: impl Fn(&Outcome) -> bool) -> Vec<usize> {
    (0..run.tests.outcomes.len()).filter(|&id| is_wanted(&run.tests.outcomes[id])).collect()
}

fn sort_by_coefficient(run: &Run, ids: &mut [usize], atom: usize) {
    let size = |id: usize| coefficient(&run.tests.outcomes[id], atom).unwrap_or(0.0);
    ids.sort_by(|&a, &b| size(b).total_cmp(&size(a)));
}

fn coefficient(outcome: &Outcome, atom: usize) -> Option<f32> {
    outcome.code.entries.iter().find(|entry| entry.atom == atom).map(|entry| entry.coefficient)
}

pub(super) fn images(Site { run, .. }: &Site, request: &Request) -> Reply<Value> {
    let (label, prediction) = (
        request.place("label", &run.model.classes)?,
        request.place("prediction", &run.model.classes)?,
    );
    let (concept, right) =
        (request.place("concept", &run.model.concepts)?, request.value::<bool>("right")?);
    let (min, max) = (request.value::<f64>("min_percent")?, request.value::<f64>("max_percent")?);
    let mut ids = images_where(run, |outcome| {
        label.is_none_or(|label| label == outcome.label)
            && prediction.is_none_or(|prediction| prediction == outcome.prediction)
            && right.is_none_or(|right| right == outcome.is_right())
            && min.is_none_or(|min| min <= percent_for(min, outcome.probability))
            && max.is_none_or(|max| percent_for(max, outcome.probability) <= max)
            && concept.is_none_or(|atom| coefficient(outcome, atom).is_some())
    });
    let (sort, chance) = (request.text("sort"), |&id: &usize| run.tests.outcomes[id].probability);
    match (sort, concept) {
        (Some("surest"), _) => ids.sort_by(|a, b| chance(b).total_cmp(&chance(a))),
        (Some("unsurest"), _) => ids.sort_by(|a, b| chance(a).total_cmp(&chance(b))),
        (Some(other), _) => {
            return Err(Refusal::wrong(format!(
                "sort cannot be \"{other}\"; write surest or unsurest"
            )));
        }
        (None, Some(atom)) => sort_by_coefficient(run, &mut ids, atom),
        (None, None) => take_turns(&mut ids, &run.tests.outcomes),
    }
    let (count, pages) = (ids.len(), ids.len().div_ceil(PAGE_IMAGES).max(1));
    let page = request.value("page")?.unwrap_or(1_usize).clamp(1, pages);
    let uses = run.tests.uses(&run.model);
    let mut concepts: Vec<_> = run
        .model
        .concepts
        .iter()
        .enumerate()
        .filter(|&(atom, _)| uses[atom] > 0 || Some(atom) == concept)
        .collect();
    concepts.sort_by_cached_key(|(_, text)| text.to_lowercase());
    Ok(context! {
        count, page, pages, concepts,
        images => located(run, tiles(run, ids.into_iter().skip((page - 1) * PAGE_IMAGES), PAGE_IMAGES), concept),
        filter => context! { label, prediction, right, concept, sort, min_percent => min, max_percent => max },
    })
}

pub(super) fn classes(Site { run, .. }: &Site, _: &Request) -> Reply<Value> {
    let classes = run.model.classes.len();
    Ok(context! {
        confusion => Confusion::of(&run.tests.outcomes, classes),
        accuracies => (0..classes).map(|class| accuracy_of(class, &run.tests.outcomes)).collect::<Vec<_>>(),
    })
}

pub(super) fn class(Site { run, .. }: &Site, request: &Request) -> Reply<Value> {
    let (model, id) = (&run.model, request.required_place("class", &run.model.classes)?);
    let mistakes = |side: fn(&Outcome) -> usize| {
        let ids = images_where(run, |outcome| side(outcome) == id && !outcome.is_right());
        let blame = |outcome: &Outcome, entry: &Entry| {
            model.classifier.lead(entry, outcome.prediction, outcome.label)
        };
        let mut concepts = strongest_over(
            model,
            ids.iter().map(|&id| &run.tests.outcomes[id]),
            blame,
            LISTED_CONCEPTS,
        );
        concepts.retain(|concept| concept.value > 0.0);
        context! { count => ids.len(), concepts, images => tiles(run, ids, SHOWN_IMAGES / 2) }
    };
    let weights = model.classifier.weights.column(id).into_iter().copied().enumerate();
    Ok(context! {
        id,
        bias => model.classifier.bias[id], accuracy => accuracy_of(id, &run.tests.outcomes),
        named_share => run.metrics.classes.get(id).and_then(|class| class.named_share),
        carriers => carriers(model, id, &run.tests.outcomes, LISTED_CONCEPTS),
        weights => strongest(weights, &model.concepts, LISTED_CONCEPTS),
        missed => mistakes(|outcome| outcome.label),
        claimed => mistakes(|outcome| outcome.prediction),
    })
}

pub(super) fn concepts(Site { run, .. }: &Site, request: &Request) -> Reply<Value> {
    let (uses, search) = (run.tests.uses(&run.model), request.text("search").unwrap_or_default());

    let mut ids: Vec<_> =
        (0..uses.len()).filter(|&id| matches_search(&run.model.concepts[id], search)).collect();
    ids.sort_by_key(|&id| std::cmp::Reverse(uses[id]));
    let row = |&id: &usize| {
        let favours = argmax(run.model.classifier.weights.row(id));
        context! { id, text => run.model.concepts[id], images => uses[id], favours }
    };
    Ok(context! { search, concepts => ids.iter().map(row).collect::<Vec<_>>() })
}

pub(super) fn concept(Site { run, .. }: &Site, request: &Request) -> Reply<Value> {
    let (model, id) = (&run.model, request.required_place("concept", &run.model.concepts)?);
    let mut ids = images_where(run, |outcome| coefficient(outcome, id).is_some());
    sort_by_coefficient(run, &mut ids, id);
    let weights = model.classifier.weights.row(id).into_iter().copied().enumerate();
    Ok(context! {
        id,
        text => model.concepts[id],
        count => ids.len(),
        images => located(run, tiles(run, ids, SHOWN_IMAGES), Some(id)),
        pattern => model.pattern(id).is_some(), thumbnails => model.pattern(id).map(|own| &own.thumbnails),
        anchor => run.metrics.anchors.get(id),
        weights => strongest(weights, &model.classes, usize::MAX),
    })
}
