//! The views of many pictures: a filtered list, the classes, and the concepts.

use concept_dict::search_among;
use minijinja::{Value, context};

use super::audit::fixes_about;
use super::request::Request;
use super::state::InspectorState;
use crate::evaluation::Outcome;
use crate::model::argmax;
use crate::views::{Confusion, carriers, strongest, strongest_over, take_turns};
use crate::web::{Refusal, Reply};
use crate::{ConceptContribution, Run};

const LISTED_CONCEPTS: usize = 8;
const SHOWN_IMAGES: usize = 16;

/// A test picture in a list. It shows where `atom` is, if the run knows.
pub(super) fn tile(
    id: usize,
    outcome @ Outcome { why, label, prediction, .. }: &Outcome,
    atom: Option<usize>,
) -> Value {
    let located =
        atom.and_then(|atom| outcome.concept(atom)).filter(|concept| concept.map.is_some());
    let (image, probability, percent) =
        (&why.image, why.probability, whole_percent(why.probability));
    context! { id, image, label, prediction, probability, percent, located }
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

fn tiles(run: &Run, ids: &[usize], count: usize, atom: Option<usize>) -> Vec<Value> {
    ids.iter().take(count).map(|&id| tile(id, &run.outcomes[id], atom)).collect()
}

fn images_where(run: &Run, is_wanted: impl Fn(&Outcome) -> bool) -> Vec<usize> {
    (0..run.outcomes.len()).filter(|&id| is_wanted(&run.outcomes[id])).collect()
}

fn sort_by_coefficient(run: &Run, ids: &mut [usize], atom: usize) {
    let size =
        |id: usize| run.outcomes[id].concept(atom).map_or(0.0, |concept| concept.coefficient);
    ids.sort_by(|&a, &b| size(b).total_cmp(&size(a)));
}

pub(super) fn images(
    InspectorState { run, .. }: &InspectorState,
    request: &Request,
) -> Reply<Value> {
    let (classes, texts) = (&run.model.classes, &run.model.concepts);
    let (label, prediction) =
        (request.index("label", classes)?, request.index("prediction", classes)?);
    let (concept, right) = (request.index("concept", texts)?, request.value::<bool>("right")?);
    let (min, max) = (request.value::<f64>("min_percent")?, request.value::<f64>("max_percent")?);
    let mut ids = images_where(run, |outcome| {
        (label.or(prediction).is_some() || !outcome.is_plain_no())
            && label.is_none_or(|label| label == outcome.label)
            && prediction.is_none_or(|prediction| prediction == outcome.prediction)
            && right.is_none_or(|right| right == outcome.is_right())
            && min.is_none_or(|min| min <= percent_for(min, outcome.why.probability))
            && max.is_none_or(|max| percent_for(max, outcome.why.probability) <= max)
            && concept.is_none_or(|atom| outcome.concept(atom).is_some())
    });
    let (sort, chance) = (request.text("sort"), |&id: &usize| run.outcomes[id].why.probability);
    match (sort, concept) {
        (Some("surest"), _) => ids.sort_by(|a, b| chance(b).total_cmp(&chance(a))),
        (Some("unsurest"), _) => ids.sort_by(|a, b| chance(a).total_cmp(&chance(b))),
        (Some(_), _) => return Err(Refusal::wrong("sort must be surest or unsurest")),
        (None, Some(atom)) => sort_by_coefficient(run, &mut ids, atom),
        (None, None) => take_turns(&mut ids, &run.outcomes),
    }
    let ((page, pages, shown), uses) = (request.page_of(&ids)?, run.uses());
    let mut concepts = Vec::from_iter(texts.iter().enumerate());
    concepts.retain(|&(atom, _)| uses[atom] > 0 || Some(atom) == concept);
    concepts.sort_by_cached_key(|(_, text)| text.to_lowercase());
    let filter = context! { label, prediction, right, concept, sort, min_percent => min, max_percent => max };
    Ok(
        context! { count => ids.len(), page, pages, concepts, filter, images => tiles(run, shown, shown.len(), concept) },
    )
}

pub(super) fn classes(InspectorState { run, .. }: &InspectorState, _: &Request) -> Reply<Value> {
    let accuracies = Vec::from_iter(run.metrics.measures.classes.iter().map(|class| class.recall));
    Ok(context! { confusion => Confusion::of(&run.counted(), accuracies.len()), accuracies })
}

pub(super) fn class(
    InspectorState { run, .. }: &InspectorState,
    request: &Request,
) -> Reply<Value> {
    let (model, id) = (&run.model, request.required_index("class", &run.model.classes)?);
    let mistakes = |side: fn(&Outcome) -> usize| {
        let is_mistake = |outcome: &Outcome| side(outcome) == id && !outcome.is_right();
        let blame = |outcome: &Outcome, concept: &ConceptContribution| {
            let classes = [outcome.prediction, outcome.label];
            outcome.model.classifier.lead(concept.atom, concept.coefficient, classes)
        };
        let ids = images_where(run, is_mistake);
        let mut concepts = strongest_over(run, is_mistake, blame, LISTED_CONCEPTS);
        concepts.retain(|concept| concept.value > 0.0);
        context! { count => ids.len(), concepts, images => tiles(run, &ids, SHOWN_IMAGES / 2, None) }
    };
    let weights = model.classifier.weights.column(id).into_iter().copied().enumerate();
    let measures = &run.metrics.measures.classes[id];
    Ok(context! {
        id, bias => model.classifier.bias[id], accuracy => measures.recall, named_share => measures.named_share,
        carriers => carriers(run, id, LISTED_CONCEPTS),
        weights => strongest(weights, &model.concepts, LISTED_CONCEPTS),
        missed => mistakes(|outcome| outcome.label),
        claimed => mistakes(|outcome| outcome.prediction),
    })
}

pub(super) fn concepts(
    InspectorState { run, .. }: &InspectorState,
    request: &Request,
) -> Reply<Value> {
    let (uses, search) = (run.uses(), request.text("search").unwrap_or_default());
    let mut ids = search_among(&run.model.concepts, search);
    ids.sort_by_key(|&id| std::cmp::Reverse(uses[id]));
    let row = |&id: &usize| {
        let favours = argmax(run.model.classifier.weights.row(id));
        context! { id, text => run.model.concepts[id], images => uses[id], favours }
    };
    Ok(context! { search, concepts => Vec::from_iter(ids.iter().map(row)) })
}

pub(super) fn concept(
    state @ InspectorState { run, .. }: &InspectorState,
    request: &Request,
) -> Reply<Value> {
    let (model, id) = (&run.model, request.required_index("concept", &run.model.concepts)?);
    let mut ids = images_where(run, |outcome| outcome.concept(id).is_some());
    sort_by_coefficient(run, &mut ids, id);
    let weights = model.classifier.weights.row(id).into_iter().copied().enumerate();
    Ok(context! {
        id, text => model.concepts[id], number => model.pattern_number(id), fixes => fixes_about(state, model.concepts[id].split(" (a user").next().unwrap_or_default()), pattern => model.pattern_number(id).is_some(), quality => id.checked_sub(model.words().len()).and_then(|index| model.codebook.taught.quality().get(index)),
        count => ids.len(), images => tiles(run, &ids, SHOWN_IMAGES, Some(id)),
        thumbnails => run.examples.of(id), anchor => run.metrics.provenance.anchors.get(id),
        weights => strongest(weights, &model.classes, usize::MAX),
    })
}
