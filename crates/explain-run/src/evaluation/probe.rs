//! The linear probe: what accuracy is possible on whole embeddings.

use ndarray::{Array1, Array2, ArrayView2, Axis};

use crate::cache::Key;
use crate::dataset::{Dataset, Examples};
use explain_model::{DenseRegression, ENOUGH_HELD_OUT, argmax, held_out_loss, validation_folds};
use explain_numeric::{Fold, Ranking, Splitter, mean, parallel, rng, select, stratified};
use crate::{Context, Result};

/// The first suits large sets. A small class needs a weaker one to be learned at all.
const PENALTIES: [f64; 3] = [0.1, 0.01, 0.001];
/// A fit ends when its gradient has shrunk to this share.
const TOLERANCE: f64 = 2e-4;

/// The probe learns from at most this many images, and this many images times classes.
const PROBE_IMAGES: usize = 50_000;
const PROBE_CELLS: usize = 10_000_000;
/// Its penalty is chosen on at most this many images times classes, if that leaves a class this many.
const SEARCH_CELLS: usize = 100_000;
const SEARCH_PER_CLASS: usize = 5;

/// For each test picture, whether these weights give its label.
pub(super) fn linear_hits(
    test: &Examples,
    weights: ArrayView2<f32>,
    bias: &Array1<f32>,
) -> Vec<bool> {
    let predict = |chunk: ArrayView2<f32>| (chunk.dot(&weights) + bias).map_axis(Axis(1), argmax);
    let predictions =
        test.signals.whole().embeddings.axis_chunks_iter(Axis(0), 1024).flat_map(predict);
    predictions.zip(&test.labels).map(|(prediction, &label)| prediction == label).collect()
}

/// Logistic regression on the embeddings of whole pictures. A failure here does not cost the user the run.
pub fn linear_probe(dataset: &Dataset, seed: u64, context: &Context) -> Option<Vec<bool>> {
    cached_probe(dataset, seed, context)
        .map(|(weights, bias)| linear_hits(&dataset.test, weights.view(), &bias))
        .inspect_err(|error| context.warn(&format!("the linear probe is left out: {error}")))
        .ok()
}

/// The mean average precision of a probe for each of several labels.
pub(super) fn probe_per_label(dataset: &Dataset, seed: u64, context: &Context) -> Result<f64> {
    let mut scored = vec![Vec::new(); dataset.classes.names.len() / 2];
    for ((_, part), label) in dataset
        .parts()
        .flat_map(|part| (0..scored.len()).map(move |label| (part.clone(), label)))
        .collect::<Vec<_>>()
    {
        let [train, test] = [&part.train, &part.test].map(|split| {
            let split = split.subset(&Vec::from_iter(
                (0..split.len()).filter(|&row| split.labels[row] / 2 == label),
            ));
            Examples { labels: split.labels.iter().map(|class| class % 2).collect(), ..split }
        });
        let mut question = Dataset { train, test, ..part };
        question.classes.names.truncate(2);
        let (weights, bias) = cached_probe(&question, seed, &context.silent())?;
        let logits = question.test.signals.whole().embeddings.dot(&weights) + bias;
        scored[label].extend(
            logits
                .outer_iter()
                .zip(&question.test.labels)
                .map(|(row, &answer)| (row[1] - row[0], answer == 1)),
        );
    }
    Ok(mean(
        scored
            .into_iter()
            .filter_map(|all| Ranking::of(all.into_iter()))
            .map(|ranking| ranking.average_precision),
    ))
}

pub(super) fn probe_images(dataset: &Dataset) -> usize {
    let classes = dataset.classes.names.len();
    PROBE_IMAGES.min(PROBE_CELLS / classes).max(classes).min(dataset.train.labels.len())
}

/// No coding setting changes the probe, so its fit is cached.
fn cached_probe(
    dataset: &Dataset,
    seed: u64,
    context: &Context,
) -> Result<(Array2<f32>, Array1<f32>)> {
    let (Dataset { train, .. }, classes) = (dataset, dataset.classes.names.len());
    let rows = stratified(&train.labels, probe_images(dataset), &mut rng(seed, "probe"));
    if rows.len() < train.labels.len() {
        context
            .note(&format!("The linear probe learns from {} of the training images", rows.len()));
    }
    let (embeddings, labels) =
        (train.signals.whole().embeddings.select(Axis(0), &rows), select(&train.labels, &rows));
    let values = bytemuck::cast_slice(embeddings.as_slice_memory_order().unwrap_or_default());
    let groups = select(&train.groups, &rows);
    let parts: [&[u8]; 5] = [
        b"tuned linear probe in f32",
        &seed.to_le_bytes(),
        values,
        bytemuck::cast_slice(&labels),
        bytemuck::cast_slice(&groups),
    ];
    let (cache, key) = (context.open_cache()?, Key::of(&parts));
    let shape = (embeddings.ncols() + 1, classes);
    let cached = cache.get(key)?.and_then(|values| Array2::from_shape_vec(shape, values).ok());
    let stacked = match cached {
        Some(stacked) => stacked,
        None => {
            let stage = context.stage("fitting the linear probe", 1);
            let l2 = best_penalty(
                embeddings.view(),
                Splitter { labels: &labels, groups: &groups },
                classes,
                seed,
                context,
            )?;
            let stacked = DenseRegression::new(embeddings.view(), labels, classes)
                .fit(l2, TOLERANCE, context)?;
            cache.put(key, stacked.iter().copied())?;
            stage.advance(1)?;
            stacked
        }
    };
    let (weights, bias) = stacked.view().split_at(Axis(0), shape.0 - 1);
    Ok((weights.to_owned(), bias.row(0).to_owned()))
}

/// As our own classifier's is chosen: by the loss on held-out training pictures, at the best temperature.
fn best_penalty(
    embeddings: ArrayView2<f32>,
    Splitter { labels, groups }: Splitter,
    classes: usize,
    seed: u64,
    context: &Context,
) -> Result<f64> {
    if SEARCH_CELLS / classes < SEARCH_PER_CLASS * classes {
        return Ok(PENALTIES[0]);
    }
    let rows = stratified(labels, SEARCH_CELLS / classes, &mut rng(seed, "penalty"));
    let (embeddings, labels) = (embeddings.select(Axis(0), &rows), select(labels, &rows));
    let folds = validation_folds(
        Splitter { labels: &labels, groups: &select(groups, &rows) },
        ENOUGH_HELD_OUT,
        seed,
    );
    let of_rest = |Fold { rest: others, .. }: &Fold| {
        let rest = embeddings.select(Axis(0), others);
        DenseRegression::new(rest.view(), select(&labels, others), classes)
    };
    let mut regressions = parallel::map(&folds, of_rest);
    let mut best = (f64::INFINITY, PENALTIES[0]);
    for l2 in PENALTIES.into_iter().filter(|_| !folds.is_empty()) {
        let hold_out = |(regression, Fold { held, .. }): (&mut DenseRegression, &Fold)| {
            let stacked = regression.fit(l2, TOLERANCE, context)?;
            let (weights, bias) = stacked.view().split_at(Axis(0), embeddings.ncols());
            let logits = embeddings.select(Axis(0), held).dot(&weights) + bias;
            Ok(Vec::from_iter(
                logits.outer_iter().map(|row| row.to_owned()).zip(select(&labels, held)),
            ))
        };
        let held_out: Result<Vec<_>> =
            parallel::try_map(regressions.iter_mut().zip(&folds), hold_out);
        let loss = held_out_loss(&held_out?.concat());
        if loss >= best.0 {
            break;
        }
        best = (loss, l2);
    }
    Ok(best.1)
}
