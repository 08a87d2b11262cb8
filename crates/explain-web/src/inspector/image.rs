//! The page of one picture: why it got its class, and what it would get after a change.

use std::collections::BTreeMap;

use explain_model::{ConceptContribution, ConceptKind, Explanation, Model};
use explain_run::Run;
use itertools::Itertools;
use minijinja::{Value, context};
use serde::Serialize;

use super::case::ImageId;
use super::signs;
use super::state::InspectorState;
use super::what_if::{Asked, MAX_COEFFICIENT, as_typed};
use crate::http::Reply;
use crate::site::request::Request;
use crate::site::thumbnails::{Fault, PICTURE_SIDE};
use crate::views::maps::overlay_of_all;
use crate::views::sentence::sentence_blaming;
use crate::views::strengths::{Strength, strongest, strongest_concepts};

const LISTED_CLASSES: usize = 5;
const OVERLAY_SIDE: usize = 320;
const SMALL_OVERLAY_SIDE: usize = 112;

/// A fold's model numbers its concepts in its own way, and the concepts' pages are of the run's
/// model. So an explanation from a fold comes with a translation.
#[derive(Serialize)]
struct Translation {
    /// This maps a concept's id in the explanation to its id in the run, if the run has it too.
    #[serde(skip_serializing_if = "Option::is_none")]
    run_concepts: Option<BTreeMap<usize, usize>>,
}

/// The lead of the predicted class's logit over a rival's, split into its parts.
#[derive(Serialize)]
struct Versus<'a> {
    /// This is the rival.
    class: usize,
    concepts: Vec<Strength<'a>>,
    bias: f32,
    margin: f32,
    /// Whether the bias adds more to the lead than all the concepts that add to it.
    is_mostly_bias: bool,
}

pub(super) fn view(state: &InspectorState, request: &Request) -> Reply<Value> {
    let asked = Asked::find(state, request)?;
    let model = asked.model;
    let head = &model.heads()[asked.head];

    // `whole` has all the concepts that the model chose, and `explanation` has the user's changes.
    let whole = asked.answer();
    let explanation = asked.edited_answer(request)?;
    let code = explanation.code();

    let prediction = head.predict(&code);
    let original = &asked.original.why.answers()[asked.head].prediction;
    let chances = head.classes().zip(head.probabilities(&code));
    let likeliest = strongest(chances, model.classes(), LISTED_CLASSES);
    let rival = choose_rival(&asked, request, prediction, &likeliest)?;

    let versus = Versus::of(model, &explanation, prediction, rival);

    let flip = head.smallest_flip(&code);
    let (_, all_examples) = state.run.source_of(whole);
    let examples: BTreeMap<_, _> = whole
        .concepts
        .iter()
        .map(|part| (part.shown_by(), all_examples.of(part.shown_by())))
        .collect();

    Ok(context! {
        id => request.text("image"),
        set => request.text("set"),
        given_signs => request.text("signs"),
        signs => signs::panel(model, &asked.case.why, &signs::given(request)?)?,
        look => context! { box => request.text("box"), cover => request.text("cover") },
        own_box => as_typed(asked.original.why.edges),
        judged_box => as_typed(asked.case.why.edges),
        fault => fault(state, &asked),

        prediction,
        original => model.class_named(head, original),
        sentence => sentence_blaming(&explanation, versus.is_mostly_bias),
        probabilities => likeliest,
        answers => all_answers(&asked, &explanation),

        steps => whole.concepts.iter().map(step).collect_vec(),
        checked => checked_words(whole),
        without_credit => words_without_credit(model, whole),
        tests_words => model.tests_words(),
        waterfall => running_totals(&explanation),
        versus,
        smallest_flip => flip.map(|it| context! { concepts => it.atoms, prediction => it.class }),
        pushes => overlay_of_all(&explanation, OVERLAY_SIDE),

        words => model.first_pattern(),
        largest_coefficient => MAX_COEFFICIENT,
        examples,
        whole,
        explanation,
        ..Value::from_serialize(translation(&state.run, &asked))
    })
}

/// Says why the picture cannot be shown beside its explanation, if that is so.
fn fault(state: &InspectorState, asked: &Asked) -> Option<Fault> {
    let case = &asked.case;
    let picture = case.picture.as_ref()?;

    state.draw(Some(picture), case.file_hash, case.why.edges, PICTURE_SIDE).err()
}

/// Chooses the class to compare the prediction with. That is the first of these which differs from
/// the prediction: the request's `versus`, the true class, and the likeliest classes.
fn choose_rival(
    asked: &Asked,
    request: &Request,
    prediction: usize,
    likeliest: &[Strength],
) -> Reply<usize> {
    let model = asked.model;
    let head = model.head_of(prediction);

    let mut candidates = Vec::new();
    candidates.extend(request.index("versus", model.classes().len())?);
    candidates.extend(asked.answer().label.as_ref().and_then(|it| model.class_named(head, it)));
    candidates.extend(likeliest.iter().map(|class| class.id));

    let is_rival = |class: &usize| *class != prediction && head.classes().contains(class);
    Ok(candidates.into_iter().find(is_rival).unwrap_or(prediction))
}

impl<'a> Versus<'a> {
    fn of(model: &'a Model, why: &Explanation, class: usize, rival: usize) -> Self {
        let head = model.head_of(class);
        let code = why.code();
        let logits = head.logits(&code);
        let leads =
            code.entries.iter().map(|entry| (entry.atom, head.lead(&code, entry, class, rival)));

        let concepts = strongest_concepts(leads, model, usize::MAX);
        let bias = head.bias(class) - head.bias(rival);
        let support: f32 = concepts.iter().map(|concept| concept.value.max(0.0)).sum();
        let margin = logits[head.position(class)] - logits[head.position(rival)];
        Self { class: rival, concepts, bias, margin, is_mostly_bias: bias > support }
    }
}

/// Describes the step in which the model chose a concept.
fn step(concept: &ConceptContribution) -> Value {
    context! {
        id => concept.atom,
        text => concept.statement(),
        bits => concept.bits,
        is_whole => concept.kind == ConceptKind::Whole,
    }
}

/// Lists the words that are seen and used, but whose credit has all gone to the subject as a whole.
fn words_without_credit<'a>(model: &'a Model, why: &Explanation) -> Vec<&'a str> {
    let is_listed = |atom: usize| why.concepts.iter().any(|concept| concept.atom == atom);
    let atoms = why.concepts.iter().flat_map(|concept| &concept.unearned).map(|part| part.atom);
    atoms.filter(|&atom| !is_listed(atom)).map(|atom| model.text_of(atom)).collect()
}

/// Lists the words that were painted over, with what each claims and what the score really lost.
fn checked_words(why: &Explanation) -> Vec<Value> {
    let describe = |word: &ConceptContribution| {
        Some(context! {
            text => word.text,
            contribution => word.contribution,
            is_earned => word.is_earned()?,
            fall => word.fall,
        })
    };
    why.concepts.iter().filter_map(describe).collect()
}

/// Returns the bias, and then the logit after each concept has been added to it.
fn running_totals(why: &Explanation) -> Vec<f32> {
    let mut total = why.bias;
    let mut totals = vec![total];

    for concept in &why.concepts {
        total += concept.contribution;
        totals.push(total);
    }
    totals
}

/// Lists a multi-label model's answer for each label, with the id of that answer's page. `shown` is
/// the answer on this page, with the user's changes.
fn all_answers(asked: &Asked, shown: &Explanation) -> Vec<Value> {
    let model = asked.model;
    if !model.task().is_multi_label() {
        return Vec::new();
    }

    let mut answers = Vec::new();
    for (head, answer) in asked.why.answers().iter().enumerate() {
        let is_shown = head == asked.head;
        let answer = if is_shown { shown } else { answer };
        let class = model.class_named(&model.heads()[head], &answer.prediction);

        let is_yes = class.is_some_and(|class| !model.task().is_absence(class));

        answers.push(context! {
            id => ImageId { head: Some(head), ..asked.id }.to_string(),
            prediction => answer.prediction,
            probability => answer.probability,
            is_yes,
            overlay => is_yes.then(|| overlay_of_all(answer, SMALL_OVERLAY_SIDE)).flatten(),
            is_wrong => answer.label.as_ref().is_some_and(|label| *label != answer.prediction),
            is_shown,
        });
    }
    answers
}

fn translation(run: &Run, asked: &Asked) -> Translation {
    let answer = asked.answer();
    let (Some(index), Some(_)) = (asked.case.trial, answer.fold) else {
        return Translation { run_concepts: None };
    };

    let trial = &run.trials.all()[index];
    let atoms = answer.concepts.iter().map(|concept| concept.atom);
    let pairs = atoms.filter_map(|atom| Some((atom, trial.run_atom(atom)?)));

    Translation { run_concepts: Some(pairs.collect()) }
}
