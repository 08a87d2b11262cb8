//! The page that asks about one picture at a time.

use explain_run::{Accuracy, SplitName};
use minijinja::{Value, context};

use super::progress::{plot, progress};
use super::state::LabellerState;
use crate::http::Reply;
use crate::site::request::Request;

/// Shows the picture that the request's `tab` is to label, and how good the guesses are.
pub(super) fn view(state: &LabellerState, request: &Request) -> Reply<Value> {
    state.update(|desk| {
        let progress = progress(state, desk);
        let seat = desk.seats.fill(request.text("tab"), &desk.advice, &desk.table);

        let next = seat.pictures.first().map(|next| {
            context! {
                picture => next.picture,
                image => desk.table.image(next.picture),
                split => next.split,
                guess => seat.guess().filter(|_| next.split == SplitName::Train),
            }
        });

        Ok(context! {
            next,
            upcoming => seat.pictures.get(1).map(|next| next.picture),
            verdict => desk.advice.accuracy.as_ref().map(Accuracy::in_words),
            curve => desk.curve,
            plot => plot(&desk.curve)?,
            ..progress
        })
    })
}
