//! Brings the configs that earlier releases saved to today's form.

use clip_embed::Precision;

use super::keys::Config;

/// Removes the key `data.split_copies` from a config's text, or returns `None` if it lacks the key.
///
/// The key's line is left empty, so that error messages still give the right line numbers.
pub(super) fn without_retired_keys(text: &str) -> Option<String> {
    let retired = text.lines().find(|line| {
        let key = line.split('=').next().unwrap_or_default();
        key.trim() == "split_copies"
    })?;
    Some(text.replacen(retired, "", 1))
}

/// Clears the keys that only repeat `[chosen]`.
///
/// The releases that saved `data.split_copies` also wrote a run's own choices into the user's keys.
/// Left there, they would be taken for the user's wishes, and never be chosen again.
pub(super) fn clear_chosen_keys(config: &mut Config) {
    let Some(chosen) = &config.chosen else { return };

    if config.classifier.l2 == chosen.l2 {
        config.classifier.l2 = None;
    }
    if config.encoder.revision == chosen.revision {
        config.encoder.revision = None;
    }
    if Some(config.encoder.precision) == chosen.precision {
        config.encoder.precision = Precision::Auto;
    }
}

/// Turns off automatic cropping, for a run that was saved before pictures were cropped.
///
/// That run judged whole pictures, so its repeats and fixes do too, unless the user says otherwise.
pub(super) fn judge_whole_pictures(config: &mut Config) {
    if config.seen.subject == "auto" {
        config.seen.subject = "whole".into();
    }
}
