//! Keeps a saved config's choices for as long as the settings that they were made for.

use clip_embed::Precision;

use super::chosen::Chosen;
use super::keys::Config;
use crate::EncoderConfig;

/// Fills in what a run settled, so that it repeats, and notes which of it nobody asked for.
pub(crate) fn pin(config: &mut Config, l2: Option<f64>, encoder: Option<&EncoderConfig>) {
    let (earlier, asked) = (config.chosen.take().unwrap_or_default(), config.encoder.clone());
    let is_own_l2 = config.classifier.l2.is_none() || config.classifier.l2 == earlier.l2;
    let is_own_precision =
        asked.precision == Precision::Auto || Some(asked.precision) == earlier.precision;
    (config.classifier.l2, config.encoder) = (l2, encoder.cloned().unwrap_or(asked));
    let all = all_as_chosen(config);
    config.chosen = Some(Chosen {
        l2: all.l2.filter(|_| is_own_l2),
        precision: all.precision.filter(|_| is_own_precision),
        ..all
    });
}

pub(super) fn all_as_chosen(config: &Config) -> Chosen {
    let EncoderConfig { model, revision, precision, .. } = config.encoder.clone();
    Chosen {
        model,
        revision,
        precision: Some(precision),
        l2: config.classifier.l2,
        settings: penalty_settings(config),
    }
}

/// What the best penalty depends on, beside the encoder and the data.
fn penalty_settings(Config { coding, grounding, classifier, .. }: &Config) -> String {
    let settings = serde_json::json!([
        coding.method,
        coding.rule,
        coding.sparsity,
        grounding,
        classifier.solver
    ]);
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(settings.to_string().as_bytes()))
}

/// Unpins each choice whose settings have changed, and returns the keys. `is_set` tells those that
/// were just given.
pub(super) fn unpin_stale(config: &mut Config, is_set: impl Fn(&str) -> bool) -> Vec<&'static str> {
    let Some(mut chosen) = config.chosen.take() else { return Vec::new() };
    chosen.l2.take_if(|_| is_set("classifier.l2"));
    chosen.revision.take_if(|_| is_set("encoder.revision"));
    chosen.precision.take_if(|_| is_set("encoder.precision"));
    let (has_new_encoder, mut keys) = (!chosen.is_for(&config.encoder.model), Vec::new());
    let is_stale = has_new_encoder || chosen.settings != penalty_settings(config);
    keys.extend(
        config
            .classifier
            .l2
            .take_if(|l2| is_stale && Some(*l2) == chosen.l2)
            .map(|_| "classifier.l2"),
    );
    keys.extend(
        config
            .encoder
            .revision
            .take_if(|own| has_new_encoder && Some(&*own) == chosen.revision.as_ref())
            .map(|_| "encoder.revision"),
    );
    if has_new_encoder && Some(config.encoder.precision) == chosen.precision {
        config.encoder.precision = Precision::Auto;
        keys.push("encoder.precision");
    }
    config.chosen = Some(chosen);
    keys
}
