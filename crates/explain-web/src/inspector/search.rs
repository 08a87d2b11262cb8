//! Finds the run's pictures by a few words, or by their likeness to one picture.

use explain_numeric::{best_matches, best_of};
use explain_run::{Needs, Predictor};
use itertools::Itertools;
use minijinja::{Value, context};
use ndarray::{ArcArray2, Array1};

use super::cards::Card;
use super::state::InspectorState;
use super::uploads;
use super::what_if::Asked;
use crate::http::{Refusal, Reply};
use crate::site::request::{PICTURES_PER_PAGE, Request};
use crate::site::sync::on_own_threads;

/// The embeddings of a run's whole pictures.
struct Searched {
    test: ArcArray2<f32>,
    train: ArcArray2<f32>,
    /// In a cross-validation, the test pictures are the training pictures again.
    has_own_train: bool,
}

/// The request gives the `words`, or a test picture or upload as `image`, or a picture's row among
/// the `training` ones.
pub(super) fn view(state: &InspectorState, request: &Request) -> Reply<Value> {
    let searched = Searched::of(state)?;
    let words = request.text("words");
    let image = request.text("image");
    let training = request.index("training", searched.train.nrows())?;

    let query = if let Some(words) = words {
        let encoder = uploads::encoder(state)?;
        Some(on_own_threads(|| encoder.search_words(words))?)
    } else if let Some(row) = training {
        Some(searched.train.row(row).to_owned())
    } else if image.is_some() {
        Some(embedding_of(&Asked::find(state, request)?, &searched, state)?)
    } else {
        // The user is about to type, which hides this wait. A failure shows when they search.
        let _ = uploads::encoder(state).map(|encoder| encoder.text_tower().is_ok());
        None
    };

    let found = query.map(|query| searched.best(&query, state)).transpose()?;
    let like = image.map(|id| format!("/images/{id}"));
    let like = training.map(|row| format!("/training/{row}")).or(like).filter(|_| words.is_none());
    Ok(context! { words, like, found })
}

fn embedding_of(asked: &Asked, searched: &Searched, state: &InspectorState) -> Reply<Array1<f32>> {
    if let Some(row) = asked.original.trial {
        return Ok(searched.test.row(row).to_owned());
    }

    let picture = asked.unchanged_picture(state)?;
    let encoder = uploads::encoder(state)?;
    Ok(on_own_threads(|| encoder.pictures(&[picture]))?.row(0).to_owned())
}

impl Searched {
    fn of(state: &InspectorState) -> Reply<Self> {
        if state.run.metrics.provenance.is_evaluation {
            let test = state.evaluated.get_or_make(|| embed_evaluated(state))?;
            let train = ArcArray2::zeros((0, test.ncols()));
            return Ok(Self { test: ArcArray2::clone(&test), train, has_own_train: false });
        }

        let prepared = state.prepared()?;
        let dataset = prepared.dataset();
        Ok(Self {
            test: dataset.test.signals.whole().embeddings.clone(),
            train: dataset.train.signals.whole().embeddings.clone(),
            has_own_train: state.run.metrics.provenance.folds.is_none(),
        })
    }

    /// Describes the pictures that are most like the query, best first.
    fn best(&self, query: &Array1<f32>, state: &InspectorState) -> Reply<Vec<Value>> {
        let matches = |rows: &ArcArray2<f32>| {
            on_own_threads(|| Ok(best_matches(rows.view(), query.view(), PICTURES_PER_PAGE)))
        };

        let mut scored = Vec::new();
        for (row, similarity) in matches(&self.test)? {
            let trial = &state.run.trials.all()[row];
            let task = trial.model.task();
            let classes = trial.truth.iter().flatten().filter(|&&class| !task.is_absence(class));
            let label = classes.map(|&class| &task.classes()[class]).join(", ");

            let image = &trial.why.image;
            scored.push((similarity, context! { is_test => true, row, image, label, similarity }));
        }

        if self.has_own_train {
            let prepared = state.prepared()?;
            for (row, similarity) in matches(&self.train)? {
                let card = Value::from_serialize(Card::new(prepared.dataset(), row));
                scored.push((similarity, context! { similarity, ..card }));
            }
        }
        Ok(best_of(scored, PICTURES_PER_PAGE))
    }
}

/// An evaluation keeps no dataset, so its pictures are embedded again, mostly from the cache.
fn embed_evaluated(state: &InspectorState) -> Reply<ArcArray2<f32>> {
    let run = &state.run;
    let pictures = run.trials.all().iter().map(|trial| run.pictures.get(&trial.why.image).cloned());
    let Some(pictures) = pictures.collect::<Option<Vec<_>>>() else {
        return Err(Refusal::bad_request("this evaluation has no pictures to search among"));
    };

    on_own_threads(|| {
        let predictor =
            Predictor::new(run.model.clone(), state.encoder.as_deref(), &state.context)?;
        Ok(predictor.encoder().embed(&pictures, Needs::default())?.signals.embeddings)
    })
}
