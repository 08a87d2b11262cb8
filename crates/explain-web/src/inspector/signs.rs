//! The signs of one picture, which an expert can set.
//!
//! A request's `signs` lists the expert's answers in order, as `SIGN:VALUE,SIGN:VALUE`.

use explain_model::{Explanation, Model, Reply as SignAnswer};
use itertools::Itertools;
use minijinja::{Value, context};

use crate::http::{Refusal, Reply};
use crate::site::request::Request;

/// A sign that would tell less than this about the class is not asked for.
const MIN_BITS: f32 = 1e-5;

/// Reads the expert's answers. The model checks that they name its signs and values.
pub(super) fn given(request: &Request) -> Reply<Vec<SignAnswer>> {
    let Some(text) = request.text("signs") else { return Ok(Vec::new()) };
    let parse = |pair: &str| {
        let (sign, value) = pair.split_once(':')?;
        Some(SignAnswer { question: sign.parse().ok()?, answer: value.parse().ok()? })
    };

    text.split(',').map(parse).collect::<Option<_>>().ok_or_else(|| {
        Refusal::bad_request("signs must list a sign's id, a colon and a value's id for each sign")
    })
}

/// Describes each sign of a picture that the model explained as `why`, and the one to ask about
/// next. It is none if the model has no signs.
pub(super) fn panel(
    model: &Model,
    why: &Explanation,
    given: &[SignAnswer],
) -> Reply<Option<Value>> {
    if model.signs().is_empty() {
        return Ok(None);
    }
    let consultation = model.consult(why);
    let suggestions = consultation.suggestions(given)?;

    let mut signs = Vec::new();
    for (id, sign) in model.signs().iter().enumerate() {
        let values = sign.values.iter().zip(consultation.probabilities(id));
        signs.push(context! {
            id,
            name => sign.name,
            values => values
                .map(|(text, probability)| context! { text, probability })
                .collect_vec(),
            set_to => given.iter().find(|reply| reply.question == id).map(|reply| reply.answer),
            is_guessed => sign.is_guessed,
            is_used => sign.is_used(),
        });
    }

    let mut next = None;
    if let Some(best) = suggestions.first().filter(|best| best.bits >= MIN_BITS) {
        let chance_of_change = consultation.chance_of_change(best.sign, given)?;
        next = Some(context! { sign => best.sign, bits => best.bits, chance_of_change });
    }
    Ok(Some(context! { all => signs, next }))
}
