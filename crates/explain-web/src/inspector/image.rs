//! One picture: why it got its class, and what it would get otherwise.

use minijinja::{Value, context};

use super::request::Request;
use super::state::{Case, InspectorState, PICTURE_SIDE};
use super::thumbnails::locked;
use super::uploads::looked_again;
use crate::model::probabilities;
use crate::views::{overlay_of_all, sentence, strongest};
use crate::web::{Refusal, Reply};
use crate::{ConceptContribution, Explanation, Model};

const LISTED_CLASSES: usize = 5;
const OVERLAY_SIDE: usize = 320;
/// Far above any coefficient of a unit embedding, and far below an overflow.
const MAX_COEFFICIENT: f32 = 1000.0;

/// As the request's `box` and `cover` make it.
pub(super) fn case(state: &InspectorState, request: &Request) -> Reply<Case> {
    looked_again(state, untouched(state, request)?, request)
}

/// With several labels, the id and the answer of each question about this picture. An upload's ids end in `-LABEL`.
fn other_answers(state: &InspectorState, request: &Request) -> Reply<Vec<Value>> {
    let (Case { why, .. }, id) =
        (untouched(state, request)?, request.text("image").unwrap_or_default());
    let Some(label) = why.label_index else { return Ok(Vec::new()) };
    let answer = |other: usize| {
        let upload = id.split('-').next().unwrap_or(id);
        let id = id.parse::<usize>().map_or(format!("{upload}-{other}"), |row| {
            (row.saturating_sub(label) + other).to_string()
        });
        let why = untouched(
            state,
            &Request { values: [("image".into(), id.clone())].into(), body: Default::default() },
        )?
        .why;
        let is_yes = why.prediction == state.run.model.classes[2 * other + 1];
        Ok(
            context! { id, is_yes, is_shown => other == label, prediction => why.prediction, probability => why.probability },
        )
    };
    (0..state.run.model.rows_per_picture()).map(answer).collect()
}

fn untouched(
    InspectorState { run, uploads, .. }: &InspectorState,
    request: &Request,
) -> Reply<Case> {
    if let Some(id) = request.text("image").filter(|id| id.starts_with('u')) {
        let (id, label) =
            id.split_once('-').map_or((id, None), |(id, label)| (id, label.parse().ok()));
        let found =
            locked(&uploads.kept).iter().find(|(kept, _)| kept == id).map(|(_, case)| case.clone());
        return found
            .map(|case| case.about(label))
            .ok_or_else(|| Refusal::missing("upload any more; drop the picture again"));
    }
    let index = request.required_index("image", &run.outcomes)?;
    let (why, contents) =
        (run.outcomes[index].why.clone(), run.metrics.provenance.contents.as_ref());
    let picture = run.pictures.get(&why.image).cloned();
    Ok(Case { picture, content: contents.and_then(|all| all.test(index)), why })
}

/// The explanation at the request's `step`, with the coefficients that its `set` gives.
pub(super) fn as_asked(why: &Explanation, model: &Model, request: &Request) -> Reply<Explanation> {
    let whole = why.code();
    let fitted =
        model.codebook.code_so_far(&whole, request.value("step")?.unwrap_or(usize::MAX))?;
    let mut code = fitted.clone();
    for change in request.text("set").into_iter().flat_map(|changes| changes.split(',')) {
        let parts = change.split_once(':');
        let parsed =
            parts.and_then(|(atom, value)| Some((atom.parse().ok()?, value.parse().ok()?)));
        let is_sound = |&(atom, value): &(usize, f32)| {
            value.abs() <= MAX_COEFFICIENT && whole.entries.iter().any(|entry| entry.atom == atom)
        };
        let problem = format!(
            "cannot set \"{change}\"; write one of this image's concept ids, a colon, and a number within ±{MAX_COEFFICIENT}"
        );
        let (atom, value) = parsed.filter(is_sound).ok_or(Refusal::wrong(problem))?;
        let entries = code.entries.iter_mut().filter(|entry| entry.atom == atom);
        entries.for_each(|entry| entry.coefficient = value);
    }
    code.unexplained = model.codebook.unexplained_by(&code, &fitted);
    Ok(model.explain_code(
        &code,
        Explanation { what_if: why.what_if || code.entries != whole.entries, ..why.clone() },
    ))
}

pub(super) fn view(state: &InspectorState, request: &Request) -> Reply<Value> {
    let Case { why: whole, picture, content } = case(state, request)?;
    let (model, examples) = state.run.source_of(&whole);
    let (explanation, classifier) = (as_asked(&whole, model, request)?, &model.classifier);
    let index_of =
        |name: Option<&String>| model.classes.iter().position(|class| Some(class) == name);
    let logits = classifier.logits(&explanation.code());
    let (class, chances) = (classifier.decide(&logits), probabilities(logits.view()));
    let likely = strongest(
        chances
            .into_iter()
            .enumerate()
            .filter(|(class, _)| whole.label_index.is_none_or(|label| label == class / 2)),
        &model.classes,
        LISTED_CLASSES,
    );
    let rivals = [request.index("versus", &model.classes)?, index_of(whole.label.as_ref())];
    let mut rivals = rivals.into_iter().flatten().chain(likely.iter().map(|class| class.id));
    let rival = rivals.find(|&rival| rival != class).unwrap_or(class);
    // Why one class and not another: the parts of the gap between their logits.
    let lead = |part: &ConceptContribution| {
        (part.atom, classifier.lead(part.atom, part.coefficient, [class, rival]))
    };
    let concepts = strongest(explanation.concepts.iter().map(lead), &model.concepts, usize::MAX);
    let bias = classifier.bias[class] - classifier.bias[rival];
    let versus =
        context! { class => rival, bias, concepts, margin => logits[class] - logits[rival] };
    let step = |part: &ConceptContribution| context! { id => part.atom, text => part.text, bits => part.bits };
    let flip = classifier
        .smallest_flip(&explanation.code())
        .map(|(concepts, prediction)| context! { concepts, prediction });
    let mut waterfall = vec![explanation.bias];
    for concept in &explanation.concepts {
        waterfall.push(waterfall[waterfall.len() - 1] + concept.contribution);
    }
    let examples = std::collections::BTreeMap::from_iter(
        whole.concepts.iter().map(|part| (part.atom, examples.of(part.atom))),
    );
    Ok(context! {
        sentence => sentence(&explanation), pushes => overlay_of_all(&explanation, OVERLAY_SIDE),
        look => context! { box => request.text("box"), cover => request.text("cover") },
        explanation, waterfall, whole, versus, examples,
        id => request.text("image"), set => request.text("set"),
        fault => picture.and_then(|picture| state.draw(Some(&picture), content, whole.edges, PICTURE_SIDE).err()),
        words => model.first_pattern(), answers => other_answers(state, request)?, largest_coefficient => MAX_COEFFICIENT,
        prediction => class, original => index_of(Some(&untouched(state, request)?.why.prediction)),
        probabilities => likely, steps => Vec::from_iter(whole.concepts.iter().map(step)), smallest_flip => flip,
    })
}
