//! The linear probe: a logistic regression on whole embeddings. It explains nothing, and shows what
//! accuracy the encoder allows.

use explain_base::{Progress, Result};
use explain_model::{DenseRegression, ENOUGH_HELD_OUT, Examples, held_out_loss, validation_folds};
use explain_numeric::{Fold, Splitter, parallel, rng, select, stratified};
use ndarray::{Array1, Array2, ArrayView2, Axis};

use crate::cache::Key;
use crate::context::Context;

struct ProbeParams {
    /// The L2 penalties to try, in order. The first suits large sets, and a small class needs a
    /// weaker one to be learnt at all.
    penalties: [f64; 3],
    /// A fit ends when its gradient has shrunk to this share of its size at the start.
    tolerance: f64,
    /// The probe learns from at most this many pictures.
    max_images: usize,
    /// It also learns from at most this many pictures times classes.
    max_cells: usize,
    /// Its penalty is chosen on at most this many pictures times classes.
    max_search_cells: usize,
    /// If that would leave a class fewer pictures than this, the first penalty is taken untried.
    min_search_images_per_class: usize,
}

const PARAMS: ProbeParams = ProbeParams {
    penalties: [0.1, 0.01, 0.001],
    tolerance: 2e-4,
    max_images: 50_000,
    max_cells: 10_000_000,
    max_search_cells: 100_000,
    min_search_images_per_class: 5,
};

/// What one head's probe learns from.
struct ProbeData {
    embeddings: Array2<f32>,
    labels: Vec<usize>,
    groups: Vec<usize>,
    class_count: usize,
    seed: u64,
}

/// The number of training pictures that a probe learns from.
pub(super) fn probe_image_count(train: &Examples) -> usize {
    let class_count = train.truth.task().classes_per_head();
    let affordable = PARAMS.max_images.min(PARAMS.max_cells / class_count);
    affordable.max(class_count).min(train.len())
}

/// Fits a probe for one head, and returns its logits for each test picture.
pub(super) fn probe_logits(
    train: &Examples,
    test: &Examples,
    head: usize,
    seed: u64,
    context: &Context,
) -> Result<Array2<f32>> {
    let labels = train.truth.answers(head);
    let known = train.truth.known_rows(head);
    let count = probe_image_count(train).min(known.len());
    let rows = select(&known, &stratified(&select(labels, &known), count, &mut rng(seed, "probe")));
    if rows.len() < known.len() {
        context
            .note(&format!("The linear probe learns from {} of the training images", rows.len()));
    }

    let data = ProbeData {
        embeddings: train.signals.whole().embeddings.select(Axis(0), &rows),
        labels: select(labels, &rows),
        groups: select(&train.groups, &rows),
        class_count: train.truth.task().classes_per_head(),
        seed,
    };
    Ok(logits(&data.cached_fit(context)?, test.signals.whole().embeddings.view()))
}

/// Applies a regression whose weights have the bias as their last row.
fn logits(regression: &Array2<f32>, embeddings: ArrayView2<f32>) -> Array2<f32> {
    let (weights, bias) = regression.view().split_at(Axis(0), embeddings.ncols());
    embeddings.dot(&weights) + bias
}

impl ProbeData {
    /// No coding setting changes the probe, so its fit is kept in the cache.
    fn cached_fit(&self, context: &Context) -> Result<Array2<f32>> {
        let cache = context.open_cache()?;
        let key = self.key();
        let shape = (self.embeddings.ncols() + 1, self.class_count);
        if let Some(values) = cache.get(key)?
            && let Ok(regression) = Array2::from_shape_vec(shape, values)
        {
            return Ok(regression);
        }

        let stage = context.stage("fitting the linear probe", 1);
        let l2 = self.best_penalty(context)?;
        let embeddings = self.embeddings.view();
        let mut problem = DenseRegression::new(embeddings, self.labels.clone(), self.class_count);
        let regression = problem.fit(l2, PARAMS.tolerance, context)?;

        cache.put(key, regression.iter().copied())?;
        stage.advance(1)?;
        Ok(regression)
    }

    fn key(&self) -> Key {
        let values = self.embeddings.as_slice_memory_order().unwrap_or_default();
        Key::of(&[
            b"tuned linear probe in f32",
            &self.seed.to_le_bytes(),
            bytemuck::cast_slice(values),
            bytemuck::cast_slice(&self.labels),
            bytemuck::cast_slice(&self.groups),
        ])
    }

    fn select(&self, rows: &[usize]) -> Self {
        Self {
            embeddings: self.embeddings.select(Axis(0), rows),
            labels: select(&self.labels, rows),
            groups: select(&self.groups, rows),
            ..*self
        }
    }

    /// Chooses the penalty as the model's own classifier does: by the loss on held-out training
    /// pictures, at the best temperature.
    fn best_penalty(&self, progress: &Progress) -> Result<f64> {
        let mut best_penalty = PARAMS.penalties[0];
        let sample_size = PARAMS.max_search_cells / self.class_count;
        if sample_size < PARAMS.min_search_images_per_class * self.class_count {
            return Ok(best_penalty);
        }

        let rows = stratified(&self.labels, sample_size, &mut rng(self.seed, "penalty"));
        let sample = self.select(&rows);
        let splitter = Splitter { labels: &sample.labels, groups: &sample.groups };
        let folds = validation_folds(splitter, ENOUGH_HELD_OUT, self.seed);
        if folds.is_empty() {
            return Ok(best_penalty);
        }

        // Each fold's regression goes on from where its fit at the last penalty ended.
        let mut regressions = parallel::map(&folds, |fold| {
            let rest = sample.select(&fold.rest);
            DenseRegression::new(rest.embeddings.view(), rest.labels, self.class_count)
        });

        let mut least_loss = f64::INFINITY;
        for l2 in PARAMS.penalties {
            let held_out =
                parallel::try_map(regressions.iter_mut().zip(&folds), |(problem, fold)| {
                    let regression = problem.fit(l2, PARAMS.tolerance, progress);
                    regression.map(|regression| sample.held_out_logits(&regression, fold))
                })?;

            let loss = held_out_loss(&held_out.concat());
            if loss >= least_loss {
                break;
            }
            least_loss = loss;
            best_penalty = l2;
        }
        Ok(best_penalty)
    }

    /// The logits and the label of each picture that a fold holds out.
    fn held_out_logits(&self, regression: &Array2<f32>, fold: &Fold) -> Vec<(Array1<f32>, usize)> {
        let held = self.select(&fold.held);
        let logits = logits(regression, held.embeddings.view());
        logits.outer_iter().map(|row| row.to_owned()).zip(held.labels).collect()
    }
}
