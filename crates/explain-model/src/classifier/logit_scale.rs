//! Temperature scaling: finds the factor on the logits that makes probabilities match accuracy.

use encoder_kernels::Isa;
use encoder_kernels::logistic::cross_entropy;
use explain_numeric::parallel;
use ndarray::Array1;

use super::loss::{LANES, PADDING_LOGIT};

/// The tuned numbers of the search for the factor.
struct LogitScaleParams {
    /// The smallest factor that is considered.
    min_scale: f64,
    /// The largest factor that is considered.
    max_scale: f64,
    /// The search ends when it knows the factor's logarithm to within this.
    precision: f64,
    /// Each turn probes the interval at this share of its length from either end.
    probe_share: f64,
}

const PARAMS: LogitScaleParams =
    LogitScaleParams { min_scale: 0.05, max_scale: 20.0, precision: 0.01, probe_share: 0.45 };

/// A held-out picture's logits, and its true class.
pub(super) type LabelledLogits = (Array1<f32>, usize);

/// Returns the loss by which a penalty is chosen: the mean cross-entropy of held-out pictures after
/// temperature scaling. Each picture is given as its logits and its true class.
pub fn held_out_loss(held_out: &[LabelledLogits]) -> f64 {
    log_loss(held_out, best_logit_scale(held_out))
}

/// Returns the factor on the logits that has the least loss. The loss has one minimum, so a ternary
/// search finds it.
pub(super) fn best_logit_scale(held_out: &[LabelledLogits]) -> f64 {
    let mut low = PARAMS.min_scale.ln();
    let mut high = PARAMS.max_scale.ln();

    while high - low > PARAMS.precision {
        let inset = PARAMS.probe_share * (high - low);
        let left = low + inset;
        let right = high - inset;

        if log_loss(held_out, left.exp()) < log_loss(held_out, right.exp()) {
            high = right;
        } else {
            low = left;
        }
    }
    (0.5 * (low + high)).exp()
}

/// Returns the mean cross-entropy with smoothed labels. As in Platt scaling, each of `n` labels is
/// doubted with a chance of `1 / (n + 2)`, so that a few faultless predictions claim no certainty.
fn log_loss(held_out: &[LabelledLogits], logit_scale: f64) -> f64 {
    let doubt = 1.0 / (held_out.len() + 2) as f64;

    let losses = parallel::map(held_out, |(logits, label)| {
        smoothed_loss(logits.as_slice().unwrap_or_default(), *label, logit_scale, doubt)
    });
    losses.iter().sum::<f64>() / held_out.len() as f64
}

/// Returns one picture's cross-entropy, with the share `doubt` of its label spread over the rest.
fn smoothed_loss(logits: &[f32], label: usize, logit_scale: f64, doubt: f64) -> f64 {
    let mut lines = vec![[PADDING_LOGIT; LANES]; logits.len().div_ceil(LANES)];
    for (scaled, logit) in lines.as_flattened_mut().iter_mut().zip(logits) {
        *scaled = logit * logit_scale as f32;
    }
    let plain_loss = cross_entropy(Isa::best(), &mut lines, label);

    let of_label = f64::from(logits[label]);
    let total = f64::from(logits.iter().sum::<f32>());
    let mean_of_others = (total - of_label) / (logits.len() - 1) as f64;

    plain_loss + logit_scale * doubt * (of_label - mean_of_others)
}
