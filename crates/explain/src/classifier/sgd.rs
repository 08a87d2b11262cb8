//! The paper's recipe: dropout on the code, and SGD with momentum, with no penalty.

use ndarray::{Array1, Array2, Axis};
use rand::Rng;
use rand::seq::SliceRandom;

use super::Problem;
use super::loss::Table;
use crate::Error;
use crate::coding::Code;
use crate::sampling::rng;

const DROPOUT: f64 = 0.5;
const RATE: f64 = 1.0;
const MOMENTUM: f64 = 0.9;
const BATCH: usize = 1024;
pub(super) const EPOCHS: usize = 1000;

pub(super) fn fit(
    problem: &Problem,
    seed: u64,
    after_epoch: impl Fn() -> Result<(), Error>,
) -> Result<(Array2<f64>, Array1<f64>), Error> {
    let (mut examples, mut rng) = (problem.examples.clone(), rng(seed, "sgd"));
    let (mut weights, mut bias) =
        (Array2::zeros((problem.atoms, problem.classes)), Array1::zeros(problem.classes));
    let mut velocity = Array2::<f64>::zeros((problem.atoms + 1, problem.classes));
    for _ in 0..EPOCHS {
        examples.shuffle(&mut rng);
        for batch in examples.chunks(BATCH) {
            let thin = |(code, _): &(&Code, usize)| Code {
                entries: code
                    .entries
                    .iter()
                    .copied()
                    .filter(|_| !rng.random_bool(DROPOUT))
                    .collect(),
                ..**code
            };
            let thinned: Vec<Code> = batch.iter().map(thin).collect();
            let batch: Vec<_> = thinned.iter().zip(batch.iter().map(|(_, label)| *label)).collect();
            let (_, slopes) =
                Table::new(weights.view(), bias.view()).loss(&batch, 1.0 / (1.0 - DROPOUT));
            velocity.zip_mut_with(&slopes, |velocity, slope| {
                *velocity = MOMENTUM * *velocity + slope / batch.len() as f64
            });
            let (of_weights, of_bias) = velocity.view().split_at(Axis(0), problem.atoms);
            weights.scaled_add(-RATE, &of_weights);
            bias.scaled_add(-RATE, &of_bias.row(0));
        }
        after_epoch()?;
    }
    Ok((weights, bias))
}
