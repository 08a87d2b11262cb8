//! The list of the test pictures, which can be filtered and sorted.

use explain_run::Run;
use itertools::Itertools;
use minijinja::{Value, context};
use serde::Serialize;

use super::state::InspectorState;
use super::tiles::{Listed, all_pictures, tiles, whole_percent, with_concept};
use crate::http::{Refusal, Reply};
use crate::site::request::Request;
use crate::views::turns::take_turns;

/// The conditions that a listed picture must meet. Each is absent unless the request gives it.
#[derive(Serialize)]
struct Filter<'a> {
    /// The picture has this true class, and this predicted class.
    label: Option<usize>,
    prediction: Option<usize>,
    right: Option<bool>,
    concept: Option<usize>,
    /// The model's confidence lies between these bounds.
    min_percent: Option<f64>,
    max_percent: Option<f64>,
    sort: Option<&'a str>,
}

pub(super) fn list(state: &InspectorState, request: &Request) -> Reply<Value> {
    let run = &state.run;
    let filter = Filter::of(request, run)?;

    // Once a class is chosen, the list is about the answers of that class's head.
    let chosen_class = filter.label.or(filter.prediction);
    let head = chosen_class.map(|class| run.model.task().head_of(class));

    let mut pictures = all_pictures(run, head);
    pictures.retain(|listed| filter.accepts(listed));
    let pictures = filter.sorted(pictures)?;

    let (paging, shown) = request.page_of(&pictures)?;
    Ok(context! {
        images => tiles(shown, shown.len(), filter.concept),
        concepts => concept_menu(run, filter.concept),
        filter,
        ..Value::from_serialize(paging)
    })
}

impl<'a> Filter<'a> {
    fn of(request: &'a Request, run: &Run) -> Reply<Self> {
        let class_count = run.model.classes().len();

        Ok(Self {
            label: request.index("label", class_count)?,
            prediction: request.index("prediction", class_count)?,
            concept: request.index("concept", run.model.concepts().len())?,
            right: request.value("right")?,
            min_percent: request.value("min_percent")?,
            max_percent: request.value("max_percent")?,
            sort: request.text("sort"),
        })
    }

    fn accepts(&self, listed: &Listed) -> bool {
        let trial = listed.trial;
        let confidence = listed.confidence();

        self.label.is_none_or(|class| trial.truth.contains(&Some(class)))
            && self.prediction.is_none_or(|class| trial.predicted.contains(&class))
            && self.right.is_none_or(|right| right == listed.is_right())
            && self.min_percent.is_none_or(|min| min <= percent_beside(min, confidence))
            && self.max_percent.is_none_or(|max| percent_beside(max, confidence) <= max)
            && self.concept.is_none_or(|atom| listed.strongest_use(atom).is_some())
    }

    fn sorted<'r>(&self, mut pictures: Vec<Listed<'r>>) -> Reply<Vec<Listed<'r>>> {
        let least_sure_first = |a: &Listed, b: &Listed| a.confidence().total_cmp(&b.confidence());

        match (self.sort, self.concept) {
            (Some("surest"), _) => pictures.sort_by(|a, b| least_sure_first(b, a)),
            (Some("unsurest"), _) => pictures.sort_by(least_sure_first),
            (Some(_), _) => return Err(Refusal::bad_request("sort must be surest or unsurest")),
            (None, Some(atom)) => pictures = with_concept(pictures, atom),
            (None, None) => take_turns(&mut pictures, |listed| &listed.trial.truth),
        }
        Ok(pictures)
    }
}

/// Returns a probability in percent, to be compared with `bound`. A whole bound is compared with
/// the rounded number that the tile shows, so that "up to 80" includes every tile that says 80%.
fn percent_beside(bound: f64, probability: f32) -> f64 {
    if bound.fract() == 0.0 {
        whole_percent(probability).into()
    } else {
        100.0 * f64::from(probability)
    }
}

/// Lists the concepts that a user can filter by, each with its index, in alphabetical order.
fn concept_menu(run: &Run, chosen: Option<usize>) -> Vec<(usize, &String)> {
    let uses = run.uses();

    let mut concepts = run.model.concepts().iter().enumerate().collect_vec();
    concepts.retain(|&(atom, _)| uses[atom] > 0 || Some(atom) == chosen);
    concepts.sort_by_cached_key(|(_, text)| text.to_lowercase());
    concepts
}
