//! One image: why it got its class, and what it would get otherwise.

use minijinja::{Value, context};
use serde::Serialize;

use super::gallery::locked;
use super::request::Request;
use super::site::{PICTURE_SIDE, Site, Subject};
use crate::model::{Code, argmax, probabilities};
use crate::views::{Strength, examples_for, strongest};
use crate::web::{Refusal, Reply};
use crate::{Explanation, Model};

const LISTED_CLASSES: usize = 5;
/// Far above any coefficient of a unit embedding, and far below an overflow.
const MAX_COEFFICIENT: f32 = 1000.0;

/// One concept of the whole code, whether or not the slider has reached it.
#[derive(Serialize)]
struct Step<'a> {
    id: usize,
    text: &'a str,
    bits: f32,
}

pub(super) fn subject(site: &Site, request: &Request) -> Reply<Subject> {
    if let Some(id) = request.text("image").filter(|id| id.starts_with('u')) {
        return locked(&site.uploads.kept)
            .iter()
            .find(|(own, _)| own == id)
            .map(|(_, subject)| subject.clone())
            .ok_or_else(|| Refusal::missing("upload any more; drop the picture again"));
    }
    let (run, index) = (&site.run, request.required_place("image", &site.run.tests.names)?);
    Ok(Subject {
        name: run.tests.names[index].clone(),
        code: run.tests.outcomes[index].code.clone(),
        label: Some(run.tests.outcomes[index].label),
        novelty: run.tests.novelty[index].clone(),
        picture: run.pictures.get(&run.tests.names[index]).cloned(),
        content: run.metrics.contents.as_ref().and_then(|contents| contents.test(index)),
    })
}

/// The code at the request's `step`, with the coefficients that its `set` gives.
pub(super) fn code_as_asked(subject: &Subject, site: &Site, request: &Request) -> Reply<Code> {
    let mut code = site
        .run
        .model
        .codebook
        .code_so_far(&subject.code, request.value("step")?.unwrap_or(usize::MAX))?;
    let asked = code.clone();
    for change in request.text("set").into_iter().flat_map(|changes| changes.split(',')) {
        let parsed = change
            .split_once(':')
            .and_then(|(atom, value)| Some((atom.parse().ok()?, value.parse().ok()?)));
        let is_sound = |&(atom, value): &(usize, f32)| {
            value.abs() <= MAX_COEFFICIENT
                && subject.code.entries.iter().any(|entry| entry.atom == atom)
        };
        let (atom, value) = parsed.filter(is_sound).ok_or_else(|| {
                Refusal::wrong(format!("cannot set \"{change}\"; write one of this image's concept ids, a colon, and a number within ±{MAX_COEFFICIENT}"))
            })?;
        code.entries
            .iter_mut()
            .filter(|entry| entry.atom == atom)
            .for_each(|entry| entry.coefficient = value);
    }
    code.unexplained = site.run.model.codebook.unexplained_by(&code, &asked);
    Ok(code)
}

pub(super) fn explain(subject: &Subject, site: &Site, code: &Code) -> Explanation {
    Explanation {
        what_if: code.entries != subject.code.entries,

        ..subject.novelty.add_to(site.run.model.explain_code(
            code,
            subject.name.clone(),
            subject.label,
        ))
    }
}

pub(super) fn view(site: &Site, request: &Request) -> Reply<Value> {
    let (model, subject) = (&site.run.model, subject(site, request)?);
    let code = code_as_asked(&subject, site, request)?;
    let logits = model.classifier.logits(&code);
    let class = argmax(logits.view());
    let likely = strongest(
        probabilities(logits.view()).into_iter().enumerate(),
        &model.classes,
        LISTED_CLASSES,
    );
    let rivals = [request.place("versus", &model.classes)?, subject.label].into_iter().flatten();
    let rival = rivals
        .chain(likely.iter().map(|class| class.id))
        .find(|&rival| rival != class)
        .unwrap_or(class);
    let steps = subject.code.entries.iter().map(|entry| Step {
        id: entry.atom,
        text: &model.concepts[entry.atom],
        bits: entry.bits,
    });
    let flip = model
        .classifier
        .smallest_flip(&code)
        .map(|(atoms, class)| context! { concepts => atoms, prediction => class });
    let explanation = explain(&subject, site, &code);
    let whole = explain(&subject, site, &subject.code);
    let mut waterfall = vec![explanation.bias];
    explanation
        .concepts
        .iter()
        .for_each(|concept| waterfall.push(waterfall[waterfall.len() - 1] + concept.contribution));
    Ok(context! {
            id => request.text("image"),
    fault => subject.picture.as_ref().and_then(|own| site.draw(Some(own), subject.content, PICTURE_SIDE).err()),
    largest_coefficient => MAX_COEFFICIENT,
            examples => examples_for(model, &whole),
            explanation, waterfall, whole,
            prediction => class,
            original => argmax(model.classifier.logits(&subject.code).view()),
            probabilities => likely,
            steps => steps.collect::<Vec<_>>(),
            set => request.text("set"),
            smallest_flip => flip,
            versus => versus(model, &code, [class, rival], logits[class] - logits[rival]),
        })
}

/// Why one class and not another: the parts of the gap between their logits.
fn versus(model: &Model, code: &Code, [class, rival]: [usize; 2], margin: f32) -> Value {
    let leads =
        code.entries.iter().map(|entry| (entry.atom, model.classifier.lead(entry, class, rival)));
    let concepts: Vec<Strength> = strongest(leads, &model.concepts, usize::MAX);
    context! { class => rival, bias => model.classifier.bias[class] - model.classifier.bias[rival], concepts, margin }
}
