//! A yes-or-no classifier for each of several labels, side by side in one.

use itertools::Itertools;
use ndarray::{Array1, Array2, s};

use super::{Classifier, FittedClassifier, Problem};
use crate::Result;
use crate::abstention::HeldOut;
use explain_numeric::select;

/// `train` fits one label's problem.
pub fn train_per_label(
    problem: &Problem,
    train: impl Fn(&Problem) -> Result<FittedClassifier>,
) -> Result<FittedClassifier> {
    let (weights, bias) =
        (Array2::zeros((problem.atoms, problem.classes)), Array1::zeros(problem.classes));
    let (mut all, mut held_out) =
        (Classifier { weights, bias, thresholds: Vec::new() }, Vec::new());
    for first in (0..problem.classes).step_by(2) {
        let rows =
            problem.examples.iter().positions(|(_, class)| class / 2 == first / 2).collect_vec();
        let codes = rows
            .iter()
            .map(|&row| crate::Code { label: None, ..problem.examples[row].0.clone() })
            .collect_vec();
        let examples = codes
            .iter()
            .zip(&rows)
            .map(|(code, &row)| (code, problem.examples[row].1 % 2))
            .collect();
        let (groups, progress) = (&select(problem.groups, &rows), &problem.progress.silent());
        let fitted = train(&Problem { examples, groups, classes: 2, progress, ..*problem })?;
        all.weights.slice_mut(s![.., first..first + 2]).assign(&fitted.classifier.weights);
        all.bias.slice_mut(s![first..first + 2]).assign(&fitted.classifier.bias);
        let threshold = best_threshold(&fitted.held_out);
        all.thresholds.push((threshold / (1.0 - threshold)).ln());
        held_out.extend(fitted.held_out.into_iter().map(|picture| {
            let is_right = says_yes(&picture, threshold) == (picture.label == 1);
            let of_prediction = if is_right { picture.of_label } else { 1.0 - picture.of_label };
            HeldOut { label: first + picture.label, is_right, of_prediction, ..picture }
        }));
    }
    Ok(FittedClassifier { classifier: all, l2: None, held_out })
}

fn says_yes(picture: &HeldOut, threshold: f32) -> bool {
    threshold < if picture.label == 1 { picture.of_label } else { 1.0 - picture.of_label }
}

/// The probability with the best held-out F1, and of equals the nearest to a half.
fn best_threshold(held_out: &[HeldOut]) -> f32 {
    let f1 = |threshold: f32| {
        let said = held_out.iter().filter(|picture| says_yes(picture, threshold));
        let members = held_out.iter().filter(|picture| picture.label == 1).count();
        said.clone().filter(|picture| picture.label == 1).count() as f32
            / (said.count() + members).max(1) as f32
    };
    [0.2, 0.7, 0.3, 0.6, 0.4, 0.5]
        .into_iter()
        .max_by(|&a, &b| f1(a).total_cmp(&f1(b)))
        .unwrap_or(0.5)
}
