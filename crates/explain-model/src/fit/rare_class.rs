//! Measures what a rare class loses to the common ones, and what balancing the classes would
//! change.
//!
//! A classifier that aims at accuracy predicts a rare class only when it is very sure. Its accuracy
//! can then be excellent while it misses most of that class.

use explain_base::numbers::percent;
use explain_numeric::{mean, share};
use ndarray::Array1;

use crate::classifier::{HeldOut, argmax};
use crate::truth::Truth;

struct RareClassParams {
    /// A class is rare if the largest class has at least this many times its pictures.
    min_size_ratio: usize,
    /// A rare class is reported if its recall is at least this far below the accuracy.
    min_shortfall: f64,
    /// Its recall is judged only if at least this many of its pictures were held out.
    min_held_out: usize,
    /// Balancing is suggested if it raises the mean of the classes' recalls by this many standard
    /// errors. That is a one-sided test at the 5% level.
    min_standard_errors: f64,
}

const PARAMS: RareClassParams = RareClassParams {
    min_size_ratio: 3,
    min_shortfall: 0.1,
    min_held_out: 5,
    min_standard_errors: 1.645,
};

/// Whether a held-out picture is predicted rightly as things are, and with balanced classes.
#[derive(Clone, Copy)]
struct Hits {
    plain: bool,
    balanced: bool,
}

/// What must be subtracted from each class's logit for all classes to count equally.
///
/// Dividing each probability by its class's share of the training pictures gives the decision with
/// the best mean recall (Menon et al., 2021). The probabilities themselves stay as they are.
pub fn balancing_handicaps(class_sizes: &[usize]) -> Array1<f32> {
    let log_sizes = Array1::from_iter(class_sizes.iter().map(|&size| (size.max(1) as f32).ln()));
    &log_sizes - log_sizes[0]
}

/// A warning about the rare class that loses most, if one loses much. A model of several labels has
/// none, since each label gets a threshold of its own.
pub(super) fn rare_class_warning(held_out: &[HeldOut], truth: &Truth) -> Option<String> {
    if truth.task().is_multi_label() {
        return None;
    }
    let sizes = truth.class_sizes();
    let hits_by_class = held_out_hits(held_out, truth, &sizes);
    let all = || hits_by_class.iter().flatten();
    let recall = |class: usize| share(hits_by_class[class].iter().map(|hits| hits.plain));

    let largest = sizes.iter().max()?;
    let is_rare = |&class: &usize| {
        PARAMS.min_size_ratio * sizes[class] <= *largest
            && hits_by_class[class].len() >= PARAMS.min_held_out
    };
    let worst =
        (0..sizes.len()).filter(is_rare).min_by(|&a, &b| recall(a).total_cmp(&recall(b)))?;
    let accuracy = share(all().map(|hits| hits.plain));
    if accuracy - recall(worst) < PARAMS.min_shortfall {
        return None;
    }

    let name = &truth.task().classes()[worst];
    let loss = format!(
        "the class {name} is rare, with {} training pictures where the largest class has \
         {largest}, and the model finds only {} of those when they are held out",
        sizes[worst],
        percent(recall(worst))
    );
    if !balancing_helps(&hits_by_class) {
        return Some(format!("{loss}; add more pictures of it"));
    }
    Some(format!(
        "{loss}. With --balance (classifier.balance) it would find {}, and its accuracy on all \
         held-out pictures would go from {} to {}",
        percent(share(hits_by_class[worst].iter().map(|hits| hits.balanced))),
        percent(accuracy),
        percent(share(all().map(|hits| hits.balanced)))
    ))
}

fn held_out_hits(held_out: &[HeldOut], truth: &Truth, class_sizes: &[usize]) -> Vec<Vec<Hits>> {
    let handicaps = balancing_handicaps(class_sizes);
    let mut hits_by_class = vec![Vec::new(); class_sizes.len()];

    for answer in held_out.iter().filter(|answer| answer.row < truth.len()) {
        let class = truth.class(answer.row, 0);
        hits_by_class[class].push(Hits {
            plain: argmax(answer.logits.view()) == class,
            balanced: argmax((&answer.logits - &handicaps).view()) == class,
        });
    }
    hits_by_class
}

/// Whether balancing raises the sum of the classes' recalls by more than chance.
fn balancing_helps(hits_by_class: &[Vec<Hits>]) -> bool {
    let mut gain = 0.0;
    let mut variance = 0.0;

    for of_class in hits_by_class.iter().filter(|hits| !hits.is_empty()) {
        let changes =
            || of_class.iter().map(|hits| f64::from(hits.balanced) - f64::from(hits.plain));
        let change = mean(changes());
        gain += change;
        variance += mean(changes().map(|each| (each - change).powi(2))) / of_class.len() as f64;
    }
    gain > PARAMS.min_standard_errors * variance.sqrt()
}
