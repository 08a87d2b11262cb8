//! Ranks the training labels by how far a classifier that never saw the picture disagrees.
//!
//! Ridge regression gives each picture's leave-one-out prediction exactly, from one fit.

use ndarray::{Array2, ArrayView2, Axis};

use super::findings::DoubtedLabel;
use crate::gather::Data;
use crate::numeric::matrices::{scatter, whitener};
use crate::numeric::rows::{map_products, mean, top};

/// The penalty, in mean squared norms of a centred embedding.
const RIDGE: f64 = 3.0;

pub(super) fn doubted_labels(Data { train, classes, .. }: &Data) -> Vec<DoubtedLabel> {
    let doubt = |(row, (rival, score)): (usize, (usize, f32))| DoubtedLabel {
        image: train.name(row),
        label: classes.names[train.labels[row]].clone(),
        suggested: classes.names[rival].clone(),
        score,
    };
    let mut doubts = Vec::from_iter(
        rivals(train.embeddings.view(), &train.labels, classes.names.len())
            .into_iter()
            .enumerate()
            .map(doubt),
    );
    doubts.sort_by(|a, b| b.score.total_cmp(&a.score));
    doubts
}

/// For each row, the best other class with the row left out, and its lead over the label.
pub(super) fn rivals(
    embeddings: ArrayView2<f32>,
    labels: &[usize],
    classes: usize,
) -> Vec<(usize, f32)> {
    let (rows, count) = (&embeddings - &mean(embeddings), labels.len() as f32);
    let scatter = scatter(rows.view());
    let ridge = (RIDGE * scatter.diag().sum() / f64::from(count)).max(1e-6);
    let white = whitener(&scatter, ridge).mapv(|value| value as f32);
    let (mut sums, mut shares) =
        (Array2::<f32>::zeros((classes, rows.ncols())), vec![0.0; classes]);
    for (row, &label) in rows.outer_iter().zip(labels) {
        sums.row_mut(label).scaled_add(1.0, &row);
        shares[label] += 1.0 / count;
    }
    let weights = sums.dot(&white.t()).dot(&white);
    map_products(
        rows.view(),
        ndarray::concatenate![Axis(0), weights, white].view(),
        |row, products| {
            let (scores, whitened) = products.split_at_mut(classes);
            let leverage = whitened.iter().map(|value| value * value).sum::<f32>() + 1.0 / count;
            for (class, score) in scores.iter_mut().enumerate() {
                let target = f32::from(class == labels[row]);
                *score = target - (target - *score - shares[class]) / (1.0 - leverage).max(1e-6);
            }
            let own = std::mem::replace(&mut scores[labels[row]], f32::NEG_INFINITY);
            top(scores, 1).first().map_or((labels[row], 0.0), |&rival| (rival, scores[rival] - own))
        },
    )
}

#[cfg(test)]
mod tests {
    use ndarray::Array1;

    use super::*;
    use crate::numeric::sampling::random_atoms;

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
