//! Compares the model with its baselines, and with another model.

use explain_base::numbers::percent;
use explain_run::{Metrics, Versus};

use super::heads::is_multi_label;
use super::params::PARAMS;

/// Compares the model with always giving the most common answer.
pub(super) fn majority(metrics: &Metrics) -> Option<String> {
    let measures = &metrics.measures;
    let answer = measures.majority_class.as_ref()?;
    let accuracy = percent(measures.majority_accuracy?);

    let mut text = format!("Always answering “{answer}” would give an accuracy of {accuracy}.");
    text += match measures.beats_majority {
        Some(true) => "",
        Some(false) => {
            " The model cannot be told from that baseline, or is worse, so this test does not show \
             that the model has learned anything."
        }
        None => " There are too few test pictures or groups to tell whether the model is better.",
    };
    Some(text)
}

/// Compares the model with a linear probe, and with zero-shot classification.
pub(super) fn baselines(metrics: &Metrics) -> Option<String> {
    let baselines = &metrics.measures.baselines;
    let own = metrics.measures.accuracy;
    let mut sentences = Vec::new();

    if let Some(probe) = baselines.linear_probe_accuracy {
        let standing = if is_multi_label(metrics) {
            format!("gets every label right on {} of the pictures", percent(probe))
        } else {
            standing(probe, own)
        };
        sentences.push(format!("A linear probe, which cannot explain itself, {standing}."));
    }
    if baselines.trails_probe == Some(true) {
        sentences.push("The model trails the probe by more than chance would explain.".into());
    }
    if let Some(zero_shot) = baselines.zero_shot_accuracy {
        let standing = standing(zero_shot, own);
        sentences.push(format!("Zero-shot classification, which needs no training, {standing}."));
    }
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

/// Describes a baseline's accuracy beside the model's, as the end of a sentence.
fn standing(baseline_accuracy: f64, own_accuracy: f64) -> String {
    let gap = 100.0 * (baseline_accuracy - own_accuracy);
    if gap.abs() < PARAMS.min_gap_points {
        return "is as accurate as this model".into();
    }

    let direction = if gap > 0.0 { "more" } else { "less" };
    format!("is {:.1} points {direction} accurate than this model", gap.abs())
}

/// Compares the model with the other model that the user named.
pub(super) fn versus(metrics: &Metrics) -> Option<String> {
    let versus = metrics.measures.versus.as_ref()?;
    let Versus { images, only_this_right, only_other_right, .. } = versus;
    let accuracy = percent(versus.accuracy);

    let standing = if is_multi_label(metrics) {
        format!(
            "The other model gets every label right on {accuracy} of the {images} pictures, \
             counting only the labels that both models know."
        )
    } else {
        format!(
            "The other model is right on {accuracy} of the {images} pictures whose label both \
             models know."
        )
    };

    let mut text = format!(
        "{standing} Only this model is right on {only_this_right} pictures, and only the other on \
         {only_other_right}. {}",
        significance(versus)
    );
    if let Some([own, other]) = versus.mean_average_precisions.map(|both| both.map(percent)) {
        text += &format!(
            " On those labels, the mean average precision is {own} for this model and {other} for \
             the other."
        );
    }
    Some(text)
}

/// Says whether the difference between two models could be chance, and by which test.
fn significance(versus: &Versus) -> String {
    if versus.too_few_to_tell {
        let units = match versus.groups {
            Some(groups) => format!("groups ({groups})"),
            None => "pictures".into(),
        };
        return format!("There are too few test {units} to tell whether that is chance.");
    }

    let judgement =
        if versus.could_be_chance { "could be chance" } else { "is unlikely to be chance" };
    let test = match versus.groups {
        Some(groups) => format!("sign-flip test over {groups} groups"),
        None => "exact McNemar test".into(),
    };
    let p_value = match versus.p_value {
        ..0.001 => "p < 0.001".into(),
        p_value => format!("p = {p_value:.3}"),
    };
    format!("That difference {judgement} ({test}, {p_value}).")
}
