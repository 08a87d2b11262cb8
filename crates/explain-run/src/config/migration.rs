//! Brings the configs that earlier releases saved to today's form.

use clip_embed::Precision;

use super::Config;

/// The text without `data.split_copies`, if it has that key. Its lines keep their numbers.
pub(super) fn without_retired_keys(text: &str) -> Option<String> {
    let is_retired = |line: &&str| line.split('=').next().map(str::trim) == Some("split_copies");
    text.lines().find(is_retired).map(|line| text.replacen(line, "", 1))
}

/// A config with that key has the run's choices among the user's keys, and lists them in `[chosen]`.
pub(super) fn part_choices(Config { encoder, classifier, chosen, .. }: &mut Config) {
    let Some(chosen) = chosen else { return };
    classifier.l2.take_if(|l2| chosen.l2 == Some(*l2));
    encoder.revision.take_if(|revision| chosen.revision.as_ref() == Some(revision));
    if chosen.precision == Some(encoder.precision) {
        encoder.precision = Precision::Auto;
    }
}

/// Their runs judged the whole picture, and so do their repeats and fixes unless the user says otherwise.
pub(super) fn judge_whole(config: &mut Config) {
    if config.seen.subject == "auto" {
        config.seen.subject = "whole".into();
    }
}
