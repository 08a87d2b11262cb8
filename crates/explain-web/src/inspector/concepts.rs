//! The list of the concepts, and the page of one concept.

use std::cmp::Reverse;

use concept_dict::search_among;
use explain_model::{Model, Topic};
use itertools::Itertools;
use minijinja::{Value, context};

use super::state::InspectorState;
use super::tiles::{all_pictures, tiles, with_concept};
use crate::http::Reply;
use crate::site::request::Request;
use crate::views::strengths::{Strength, strongest};

const SHOWN_PICTURES: usize = 16;

/// Lists the concepts that match the request's `search`, with the most used one first.
pub(super) fn list(state: &InspectorState, request: &Request) -> Reply<Value> {
    let model = &state.run.model;
    let uses = state.run.uses();
    let search = request.text("search").unwrap_or_default();

    let mut atoms = search_among(model.concepts(), search);
    // A model that asks about signs has no use for its words.
    atoms.retain(|&atom| model.topic() != Some(Topic::Signs) || atom >= model.words().len());
    atoms.sort_by_key(|&atom| Reverse(uses[atom]));

    let row = |atom: usize| {
        context! {
            id => atom,
            text => model.concepts()[atom],
            images => uses[atom],
            favours => favoured_class(model, atom),
        }
    };
    Ok(context! { search, concepts => atoms.into_iter().map(row).collect_vec() })
}

pub(super) fn view(state: &InspectorState, request: &Request) -> Reply<Value> {
    let run = &state.run;
    let model = &run.model;
    let atom = request.required_index("concept", model.concepts().len())?;

    let text = &model.concepts()[atom];
    let name = model.users_name(atom).unwrap_or(text);
    let pattern_number = model.pattern_number(atom);
    let taught_index = atom.checked_sub(model.taught_atoms().start);

    let pictures = with_concept(all_pictures(run, None), atom);

    Ok(context! {
        id => atom,
        text,
        pattern => pattern_number.is_some(),
        number => pattern_number,
        quality => taught_index.and_then(|index| model.concept_quality().get(index)),
        can_be_banned => atom < model.words().len() && model.topic() != Some(Topic::Signs),
        is_set_aside => model.is_set_aside(atom),
        another_name_for => class_renamed_by(model, atom),
        fixes => state.fixes_about(name),

        count => pictures.len(),
        images => tiles(&pictures, SHOWN_PICTURES, Some(atom)),
        thumbnails => run.examples.of(atom),
        anchor => run.metrics.provenance.anchors.get(atom),
        weights => weights_by_class(model, atom, model.task().named_classes()),
    })
}

/// Returns the class that a word is another name for, if it is one.
fn class_renamed_by(model: &Model, atom: usize) -> Option<&str> {
    let synonym = model.screening()?.class_synonyms.iter().find(|synonym| synonym.atom == atom)?;
    Some(&synonym.class)
}

/// Returns the class for which a concept has its largest weight. That may be a class such as "not
/// dog", because some concepts count only against a label. A word that is set aside favours none.
fn favoured_class(model: &Model, atom: usize) -> Option<usize> {
    if model.is_set_aside(atom) {
        return None;
    }

    let all_classes = (0..model.classes().len()).collect();
    let weights = weights_by_class(model, atom, all_classes);
    weights.first().filter(|class| class.value > 0.0).map(|class| class.id)
}

/// Returns a concept's weight for each of these classes, largest first.
fn weights_by_class(model: &Model, atom: usize, classes: Vec<usize>) -> Vec<Strength<'_>> {
    let weight_for = |class: usize| (class, model.head_of(class).weights_for(class)[atom]);
    strongest(classes.into_iter().map(weight_for), model.classes(), usize::MAX)
}
