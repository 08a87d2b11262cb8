//! The views of many images: a filtered list, the classes, and the concepts.

use minijinja::{Value, context};
use serde::Serialize;

use super::Site;
use super::request::{Reply, Request};
use super::saved::Saved;
use crate::coding::Entry;
use crate::metrics::{Outcome, accuracy_of};
use crate::views::{Confusion, strongest, take_turns};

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
}

impl Saved {
    pub(super) fn tile(&self, id: usize, outcome: &Outcome) -> Tile<'_> {
        let &Outcome { label, prediction, probability, .. } = outcome;
        Tile { id, image: &self.names[id], label, prediction, probability }
    }

    fn tiles(&self, ids: impl IntoIterator<Item = usize>, count: usize) -> Vec<Tile<'_>> {
        ids.into_iter().take(count).map(|id| self.tile(id, &self.outcomes[id])).collect()
    }

    fn images_where(&self, is_wanted: impl Fn(&Outcome) -> bool) -> Vec<usize> {
        (0..self.outcomes.len()).filter(|&id| is_wanted(&self.outcomes[id])).collect()
    }

    /// Per concept, the test images whose codes hold it.
    fn uses(&self) -> Vec<usize> {
        let mut uses = vec![0; self.model.concepts.len()];
        self.outcomes
            .iter()
            .flat_map(|outcome| &outcome.code.entries)
            .for_each(|entry| uses[entry.atom] += 1);
        uses
    }

    fn sort_by_coefficient(&self, ids: &mut [usize], atom: usize) {
        let size = |id: usize| coefficient(&self.outcomes[id], atom).unwrap_or(0.0);
        ids.sort_by(|&a, &b| size(b).total_cmp(&size(a)));
    }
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
    let mut ids = run.images_where(|outcome| {
        label.is_none_or(|label| label == outcome.label)
            && prediction.is_none_or(|prediction| prediction == outcome.prediction)
            && right.is_none_or(|right| right == outcome.is_right())
            && (min.unwrap_or(0.0)..=max.unwrap_or(100.0))
                .contains(&(100.0 * f64::from(outcome.probability)))
            && concept.is_none_or(|atom| coefficient(outcome, atom).is_some())
    });
    match concept {
        Some(atom) => run.sort_by_coefficient(&mut ids, atom),
        None => take_turns(&mut ids, &run.outcomes),
    }
    let (count, pages) = (ids.len(), ids.len().div_ceil(PAGE_IMAGES).max(1));
    let page = request.value("page")?.unwrap_or(1_usize).clamp(1, pages);
    let uses = run.uses();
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
        images => run.tiles(ids.into_iter().skip((page - 1) * PAGE_IMAGES), PAGE_IMAGES),
        filter => context! { label, prediction, right, concept, min_percent => min, max_percent => max },
    })
}

pub(super) fn classes(Site { run, .. }: &Site, _: &Request) -> Reply<Value> {
    let classes = run.model.classes.len();
    Ok(context! {
        confusion => Confusion::of(&run.outcomes, classes),
        accuracies => (0..classes).map(|class| accuracy_of(class, &run.outcomes)).collect::<Vec<_>>(),
    })
}

pub(super) fn class(Site { run, .. }: &Site, request: &Request) -> Reply<Value> {
    let (model, id) = (&run.model, request.required_place("class", &run.model.classes)?);
    let mistakes = |side: fn(&Outcome) -> usize| {
        let ids = run.images_where(|outcome| side(outcome) == id && !outcome.is_right());
        let blame =
            |outcome: &Outcome, entry: &Entry| model.lead(entry, outcome.prediction, outcome.label);
        let concepts =
            model.strongest_over(ids.iter().map(|&id| &run.outcomes[id]), blame, LISTED_CONCEPTS);
        context! { count => ids.len(), concepts, images => run.tiles(ids, SHOWN_IMAGES / 2) }
    };
    let weights = model.classifier.weights.column(id).into_iter().copied().enumerate();
    Ok(context! {
        id,
        accuracy => accuracy_of(id, &run.outcomes),
        carriers => model.carriers(id, &run.outcomes, LISTED_CONCEPTS),
        weights => strongest(weights, &model.concepts, LISTED_CONCEPTS),
        missed => mistakes(|outcome| outcome.label),
        claimed => mistakes(|outcome| outcome.prediction),
    })
}

pub(super) fn concepts(Site { run, .. }: &Site, request: &Request) -> Reply<Value> {
    let (uses, search) = (run.uses(), request.text("search").unwrap_or_default());
    let wanted = search.trim().to_lowercase();
    let mut ids: Vec<_> = (0..uses.len())
        .filter(|&id| run.model.concepts[id].to_lowercase().contains(&wanted))
        .collect();
    ids.sort_by_key(|&id| std::cmp::Reverse(uses[id]));
    let row = |&id: &usize| {
        let favours = crate::classifier::argmax(run.model.classifier.weights.row(id));
        context! { id, text => run.model.concepts[id], images => uses[id], favours }
    };
    Ok(context! { search, concepts => ids.iter().map(row).collect::<Vec<_>>() })
}

pub(super) fn concept(Site { run, .. }: &Site, request: &Request) -> Reply<Value> {
    let (model, id) = (&run.model, request.required_place("concept", &run.model.concepts)?);
    let mut ids = run.images_where(|outcome| coefficient(outcome, id).is_some());
    run.sort_by_coefficient(&mut ids, id);
    let weights = model.classifier.weights.row(id).into_iter().copied().enumerate();
    Ok(context! {
        id,
        text => model.concepts[id],
        count => ids.len(),
        images => run.tiles(ids, SHOWN_IMAGES),
        anchor => run.anchors.get(id),
        weights => strongest(weights, &model.classes, usize::MAX),
    })
}
