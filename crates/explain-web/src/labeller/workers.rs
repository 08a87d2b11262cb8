//! The two threads that work while the user labels, so that no answer has to wait for either.

use std::sync::{Arc, PoisonError};

use explain_base::Result;
use explain_run::{Adviser, Answers};

use super::state::LabellerState;
use crate::site::sync::on_own_threads;

/// Starts to embed the pictures, and to keep the advice up to date.
pub(super) fn start(state: &Arc<LabellerState>) {
    for work in [embed, advise] {
        let state = state.clone();

        // With one pool for both, the advice would queue behind the encoder.
        std::thread::spawn(move || {
            if let Err(refusal) = on_own_threads(|| work(&state)) {
                state.context.warn(&refusal.message);
                state.desk().failure = Some(refusal.message);
            }
        });
    }
}

fn embed(state: &LabellerState) -> Result<()> {
    let collection = &state.collection;
    let is_answered = {
        let desk = state.desk();
        Vec::from_iter((0..collection.pictures().len()).map(|it| desk.table.entry(it).is_some()))
    };

    let announce = || state.update(|desk| desk.chunk_count += 1);
    collection.embed(|picture| is_answered[picture], announce)?;

    // The first search then need not wait for these weights.
    collection.encoder().text_tower().map(drop)
}

fn advise(state: &LabellerState) -> Result<()> {
    let mut adviser = Adviser::new(&state.collection);
    loop {
        let (version, answers) = wait_for_news(state);
        let advice = Arc::new(adviser.advise(&answers, 1)?);
        state.desk().advice = advice;

        let is_current = || state.desk().version() == version;
        if let Some(curve) = adviser.learning_curve(&answers, is_current)? {
            let mut desk = state.desk();
            desk.curve = curve;
            desk.advised_version = Some(version);
        }
    }
}

fn wait_for_news(state: &LabellerState) -> (u64, Answers) {
    let desk = state.news.wait_while(state.desk(), |it| it.advised_version == Some(it.version()));
    let desk = desk.unwrap_or_else(PoisonError::into_inner);
    (desk.version(), desk.table.answers())
}
