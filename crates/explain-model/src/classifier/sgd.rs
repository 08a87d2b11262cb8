//! The paper's recipe: dropout on the code, and SGD with momentum, with no penalty.

use encoder_kernels::Isa;
use encoder_kernels::logistic::add;
use ndarray::{Array1, Array2};
use rand::Rng;
use rand::seq::SliceRandom;

use super::Problem;
use super::loss::{LANES, loss_of_codes, masked, unpadded};
use crate::Result;
use crate::Code;
use explain_numeric::rng;

const DROPOUT: f64 = 0.5;
const RATE: f32 = 1.0;
const MOMENTUM: f32 = 0.9;
const BATCH: usize = 1024;
pub(super) const EPOCHS: usize = 1000;

pub(super) fn fit(
    problem: &Problem,
    seed: u64,
    after_epoch: impl Fn() -> Result<()>,
) -> Result<(Array2<f64>, Array1<f64>)> {
    let (mut examples, mut rng) = (problem.examples.clone(), rng(seed, "sgd"));
    let width = problem.classes.div_ceil(LANES);
    // The bias, and then the weights.
    let mut point = vec![[0.0; LANES]; (1 + problem.atoms) * width];
    let mut velocity = point.clone();
    for _ in 0..EPOCHS {
        examples.shuffle(&mut rng);
        for batch in examples.chunks(BATCH) {
            let thin = |(code, _): &(&Code, usize)| {
                let kept = code.entries.iter().filter(|_| !rng.random_bool(DROPOUT));
                Code { entries: kept.cloned().collect(), ..**code }
            };
            let thinned: Vec<Code> = batch.iter().map(thin).collect();
            let batch: Vec<_> = thinned.iter().zip(batch.iter().map(|(_, label)| *label)).collect();
            let (bias, weights) = point.split_at(width);
            let (scale, bias) = ((1.0 / (1.0 - DROPOUT)) as f32, masked(bias, problem.classes));
            let (_, gradient) = loss_of_codes(&batch, scale, weights, &bias);
            for (speed, partial) in
                velocity.as_flattened_mut().iter_mut().zip(gradient.as_flattened())
            {
                // An unused concept's speed would otherwise fade into slow subnormals.
                *speed = if speed.abs() < 1e-30 { 0.0 } else { MOMENTUM * *speed }
                    + partial / batch.len() as f32;
            }
            add(Isa::best(), &mut point, -RATE, &velocity);
        }
        after_epoch()?;
    }
    let [weights, bias] = [&point[width..], &point[..width]]
        .map(|lines| unpadded(lines, problem.classes).mapv(f64::from));
    Ok((weights, bias.into_flat()))
}
