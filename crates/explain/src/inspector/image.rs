//! One image: why it got its class, and what it would get otherwise.

use image_sets::Picture;
use minijinja::{Value, context};
use serde::Serialize;

use super::Site;
use super::request::{Refusal, Reply, Request};
use crate::classifier::{argmax, probabilities};
use crate::coding::Code;
use crate::views::{Strength, strongest};
use crate::{Explanation, Model};

const LISTED_CLASSES: usize = 5;
/// Far above any coefficient of a unit embedding, and far below an overflow.
const MAX_COEFFICIENT: f32 = 1000.0;

/// A test image or an upload.
#[derive(Clone)]
pub(super) struct Subject {
    pub name: String,
    pub code: Code,
    pub label: Option<usize>,
    pub unfamiliar: Option<bool>,
    pub upload: Option<Picture>,
}

/// One concept of the whole code, whether or not the slider has reached it.
#[derive(Serialize)]
struct Step<'a> {
    id: usize,
    text: &'a str,
    bits: f32,
}

impl Subject {
    pub(super) fn find(site: &Site, request: &Request) -> Reply<Self> {
        if let Some(number) =
            request.text("image").and_then(|id| id.strip_prefix('u')?.parse().ok())
        {
            return site
                .uploads
                .get(number)
                .ok_or_else(|| Refusal::missing("upload any more; drop the picture again"));
        }
        let (run, index) = (&site.run, request.required_place("image", &site.run.names)?);
        Ok(Self {
            name: run.names[index].clone(),
            code: run.outcomes[index].code.clone(),
            label: Some(run.outcomes[index].label),
            unfamiliar: run.unfamiliar[index],
            upload: None,
        })
    }

    pub(super) fn picture(&self, site: &Site) -> Option<Picture> {
        // Only a test image has a label. An upload's name is the user's text, and no path.
        if self.label.is_some() {
            site.run.picture(&self.name, &site.context)
        } else {
            self.upload.clone()
        }
    }

    /// The code at the request's `step`, with the coefficients that its `set` gives.
    pub(super) fn code_as_asked(&self, site: &Site, request: &Request) -> Reply<Code> {
        let mut code =
            site.run.model.code_so_far(&self.code, request.value("step")?.unwrap_or(usize::MAX))?;
        for change in request.text("set").into_iter().flat_map(|changes| changes.split(',')) {
            let parsed = change
                .split_once(':')
                .and_then(|(atom, value)| Some((atom.parse().ok()?, value.parse().ok()?)));
            let is_sound = |&(atom, value): &(usize, f32)| {
                value.abs() <= MAX_COEFFICIENT
                    && self.code.entries.iter().any(|entry| entry.atom == atom)
            };
            let (atom, value) = parsed.filter(is_sound).ok_or_else(|| {
                Refusal::wrong(format!("cannot set \"{change}\"; write one of this image's concept ids, a colon, and a number within ±{MAX_COEFFICIENT}"))
            })?;
            code.entries
                .iter_mut()
                .filter(|entry| entry.atom == atom)
                .for_each(|entry| entry.coefficient = value);
        }
        Ok(code)
    }

    pub(super) fn explain(&self, site: &Site, code: &Code) -> Explanation {
        Explanation {
            unfamiliar: self.unfamiliar,
            ..site.run.model.explain_code(code, self.name.clone(), self.label)
        }
    }
}

pub(super) fn view(site: &Site, request: &Request) -> Reply<Value> {
    let (model, subject) = (&site.run.model, Subject::find(site, request)?);
    let code = subject.code_as_asked(site, request)?;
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
        .smallest_flip(&code)
        .map(|(atoms, class)| context! { concepts => atoms, prediction => class });
    let explanation = subject.explain(site, &code);
    let mut waterfall = vec![explanation.bias];
    explanation
        .concepts
        .iter()
        .for_each(|concept| waterfall.push(waterfall[waterfall.len() - 1] + concept.contribution));
    Ok(context! {
        id => request.text("image"),
        explanation, waterfall,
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
    let leads = code.entries.iter().map(|entry| (entry.atom, model.lead(entry, class, rival)));
    let concepts: Vec<Strength> = strongest(leads, &model.concepts, usize::MAX);
    context! { class => rival, bias => model.classifier.bias[class] - model.classifier.bias[rival], concepts, margin }
}
