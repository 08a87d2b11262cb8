//! What the accuracy is compared with.

use ndarray::{Array1, Array2, ArrayView2, Axis};
use rand::Rng;

use crate::classifier::{argmax, fit_dense};
use crate::inputs::{Data, Examples};
use crate::metrics::share;
use crate::rows::unit;
use crate::sampling::{pick, rng, stratified};
use crate::store::cache::{Cache, Key};
use crate::{Context, Error};

const PROBE_PENALTY: f64 = 0.1;
/// The probe learns from at most this many images, and this many images times classes.
const PROBE_IMAGES: usize = 50_000;
const PROBE_CELLS: usize = 10_000_000;

fn linear_accuracy(test: &Examples, weights: ArrayView2<f32>, bias: &Array1<f32>) -> f64 {
    let predict = |chunk: ArrayView2<f32>| (chunk.dot(&weights) + bias).map_axis(Axis(1), argmax);
    let predictions = test.embeddings.axis_chunks_iter(Axis(0), 1024).flat_map(predict);
    share(predictions.zip(&test.labels).map(|(prediction, &label)| prediction == label))
}

/// Picks the class whose prompt is nearest.
pub(crate) fn zero_shot(data: &Data) -> Option<f64> {
    let prompts = data.class_embeddings.as_ref()?;
    Some(linear_accuracy(&data.test, prompts.t(), &Array1::zeros(prompts.nrows())))
}

/// Logistic regression on whole embeddings. A failure here does not cost the user the run.
pub(crate) fn linear_probe(data: &Data, seed: u64, context: &Context) -> Option<f64> {
    cached_probe(data, seed, context)
        .inspect_err(|error| context.warn(&format!("the linear probe is left out: {error}")))
        .ok()
}

pub(crate) fn probe_images(data: &Data) -> usize {
    let classes = data.classes.names.len();
    PROBE_IMAGES.min(PROBE_CELLS / classes).max(classes).min(data.train.labels.len())
}

/// No coding setting changes the probe, so its fit is cached.
fn cached_probe(data: &Data, seed: u64, context: &Context) -> Result<f64, Error> {
    let (Data { train, test, .. }, classes) = (data, data.classes.names.len());
    let rows = stratified(&train.labels, probe_images(data), &mut rng(seed, "probe"));
    if rows.len() < train.labels.len() {
        context
            .note(&format!("The linear probe learns from {} of the training images", rows.len()));
    }
    let (embeddings, labels) =
        (train.embeddings.select(Axis(0), &rows), pick(&train.labels, &rows));
    let values = bytemuck::cast_slice(embeddings.as_slice_memory_order().unwrap_or_default());
    let (cache, key) =
        (Cache::open(context)?, Key::of(&[b"linear probe", values, bytemuck::cast_slice(&labels)]));
    let shape = (embeddings.ncols() + 1, classes);
    let stacked =
        match cache.get(key)?.and_then(|values| Array2::from_shape_vec(shape, values).ok()) {
            Some(stacked) => stacked,
            None => {
                let stage = context.stage("fitting the linear probe", 1);
                let stacked = fit_probe(embeddings.mapv(f64::from), labels)?;
                cache.put(key, stacked.iter().copied())?;
                stage.advance(1)?;
                stacked
            }
        };
    let (weights, bias) = stacked.view().split_at(Axis(0), shape.0 - 1);
    Ok(linear_accuracy(test, weights, &bias.row(0).to_owned()))
}

/// The weights, with the bias as a last row.
fn fit_probe(mut rows: Array2<f64>, labels: Vec<usize>) -> Result<Array2<f32>, Error> {
    // With a free bias, neither centring nor a scale that the penalty follows moves the optimum.
    // Both make the way to it several times shorter.
    const SCALE: f64 = 8.0;
    let mean = rows.sum_axis(Axis(0)) / rows.nrows() as f64;
    rows -= &mean;
    rows *= SCALE;
    let tolerance = 1e-4 * labels.len() as f64;
    let (weights, bias) = fit_dense(rows, labels, PROBE_PENALTY * SCALE * SCALE, tolerance)?;
    let weights = weights * SCALE;
    let bias = (bias - mean.dot(&weights)).insert_axis(Axis(0));
    Ok(ndarray::concatenate![Axis(0), weights, bias].mapv(|value| value as f32))
}

/// Unit atoms that mean nothing.
pub(crate) fn random_atoms(shape: (usize, usize), seed: u64) -> Array2<f32> {
    let mut rng = rng(seed, "random dictionary");
    unit(Array2::from_shape_simple_fn(shape, || rng.sample(rand_distr::StandardNormal)))
}
