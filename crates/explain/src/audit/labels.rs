//! Ranks the training labels by how far a classifier that never saw the picture disagrees.
//!
//! Ridge regression gives each picture's leave-one-out prediction exactly, from one fit.

use ndarray::{Array2, ArrayView2, Axis};

use serde::Serialize;

use crate::dataset::Examples;
use crate::numeric::{map_products, mean_row, scatter, top, whitener};

/// The penalty, in mean squared norms of a centred embedding.
const RIDGE: f64 = 3.0;

/// A training picture, as a classifier that never saw it would label it.
#[derive(Debug, Clone, Serialize)]
pub struct DoubtedLabel {
    /// The picture.
    pub image: String,
    /// The class that it has.
    pub label: String,
    /// The likeliest other class.
    pub suggested: String,
    /// How far that class leads the label, from about −1 to 1. Above 0, the label is in doubt.
    pub score: f32,
}

pub(super) fn doubted_labels(train: &Examples, classes: &[String]) -> Vec<DoubtedLabel> {
    let doubt = |(row, (rival, score)): (usize, (usize, f32))| {
        let [label, suggested] = [train.labels[row], rival].map(|class| classes[class].clone());
        DoubtedLabel { image: train.names[row].clone(), label, suggested, score }
    };
    let rivals = rivals(train.signals.embeddings.view(), &train.labels, classes.len());
    let mut doubts = Vec::from_iter(rivals.into_iter().enumerate().map(doubt));
    doubts.sort_by(|a, b| b.score.total_cmp(&a.score));
    doubts
}

/// For each row, the best other class with the row left out, and its lead over the label.
fn rivals(embeddings: ArrayView2<f32>, labels: &[usize], classes: usize) -> Vec<(usize, f32)> {
    let (rows, count) = (&embeddings - &mean_row(embeddings), labels.len() as f32);
    let scatter = scatter(rows.view());
    let ridge = (RIDGE * scatter.diag().sum() / f64::from(count)).max(1e-6);
    let white =
        whitener(&scatter, ridge).expect("the ridge is positive").mapv(|value| value as f32);
    let (mut sums, mut shares) =
        (Array2::<f32>::zeros((classes, rows.ncols())), vec![0.0; classes]);
    for (row, &label) in rows.outer_iter().zip(labels) {
        sums.row_mut(label).scaled_add(1.0, &row);
        shares[label] += 1.0 / count;
    }
    let weights = sums.dot(&white.t()).dot(&white);
    let both = ndarray::concatenate![Axis(0), weights, white];
    map_products(rows.view(), both.view(), |row, products| {
        let (scores, whitened) = products.split_at_mut(classes);
        let leverage = whitened.iter().map(|value| value * value).sum::<f32>() + 1.0 / count;
        for (class, score) in scores.iter_mut().enumerate() {
            let target = f32::from(class == labels[row]);
            *score = target - (target - *score - shares[class]) / (1.0 - leverage).max(1e-6);
        }
        let of_label = std::mem::replace(&mut scores[labels[row]], f32::NEG_INFINITY);
        top(scores, 1)
            .first()
            .map_or((labels[row], 0.0), |&rival| (rival, scores[rival] - of_label))
    })
}

#[cfg(test)]
mod tests {
    use ndarray::Array1;

    use super::*;
    use crate::numeric::random_atoms;

    #[test]
    fn leads_are_those_of_a_fit_without_the_picture() {
        let (rows, labels) =
            (random_atoms((15, 6), 0).mapv(f64::from), Vec::from_iter((0..15).map(|row| row % 3)));
        let ridge = RIDGE * (&rows - &rows.mean_axis(Axis(0)).unwrap()).pow2().sum() / 15.0;
        for (out, (rival, lead)) in
            rivals(random_atoms((15, 6), 0).view(), &labels, 3).into_iter().enumerate()
        {
            let others = Vec::from_iter((0..15).filter(|&row| row != out));
            let score = |class: usize| {
                let (x, y) = (
                    rows.select(Axis(0), &others),
                    Array1::from_iter(others.iter().map(|&row| f64::from(labels[row] == class))),
                );
                let (mut weights, mut bias) = (Array1::<f64>::zeros(6), 0.0);
                for _ in 0..500 {
                    let errors = x.dot(&weights) + bias - &y;
                    weights = &weights - (x.t().dot(&errors) + &weights * ridge) * 0.05;
                    bias -= 0.05 * errors.sum();
                }
                rows.row(out).dot(&weights) + bias
            };
            let best =
                (0..3).filter(|&class| class != labels[out]).map(score).fold(f64::MIN, f64::max);
            assert!(
                (score(rival) - best).abs() < 1e-6
                    && (best - score(labels[out]) - f64::from(lead)).abs() < 1e-4
            );
        }
    }
}
