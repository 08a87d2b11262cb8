//! Refuses a config that parses but cannot be run. Each check returns the first problem it finds.

use std::ops::RangeInclusive;

use clip_embed::{Backend, Precision};
use explain_model::{Fixes, Map, MarkLocation, Solver};

use super::data::DataKind;
use super::data_check::{check_data, require};
use super::keys::Config;

impl Config {
    /// Checks that the keys have usable values and agree with each other. It opens no file.
    pub fn check(&self) -> Result<(), String> {
        check_data(&self.data)?;
        check_fixes(&self.fixes)?;
        self.check_concepts()?;

        let can_be_saved = self.write(&mut std::io::sink()).is_ok();
        require(can_be_saved, "a path is not UTF-8, so no config can hold it; rename it")?;

        self.check_method()
    }

    /// Checks only the keys that also apply to data in memory: those that say how to train.
    pub fn check_method(&self) -> Result<(), String> {
        self.check_ranges()?;
        let Self { coding, seen, grounding, classifier, encoder, .. } = self;

        if let Some(l2) = classifier.l2 {
            let has_penalty = classifier.solver != Solver::Sgd;
            require(has_penalty, "the sgd solver has no penalty; remove classifier.l2")?;
            require(l2.is_finite() && l2 > 0.0, "classifier.l2 must be above 0")?;
        }

        let has_subject = seen.subject.contains(char::is_alphanumeric);
        require(has_subject, "seen.subject must be auto, whole, or words")?;

        require(coding.sparsity > 0, "coding.sparsity must be at least 1")?;
        require(
            coding.tolerance.is_none_or(|tolerance| (0.0..1.0).contains(&tolerance)),
            "coding.tolerance must be at least 0 and below 1",
        )?;

        require(
            grounding.gate == 0.0 || (1.0..=1e6).contains(&grounding.gate),
            "grounding.gate must be at least 1, or 0 for no gate",
        )?;

        let is_f32 = matches!(encoder.precision, Precision::Auto | Precision::F32);
        if encoder.backend == Backend::Candle && !is_f32 {
            return Err(clip_embed::Error::CandlePrecision.to_string());
        }
        Ok(())
    }

    fn check_ranges(&self) -> Result<(), String> {
        let Self { seen, grounding, .. } = self;

        check_range("seen.threshold", seen.threshold.unwrap_or_default(), 0.0..=1.0)?;
        check_range("seen.patterns_per_class", seen.patterns_per_class as f64, 1.0..=100.0)?;
        check_range("seen.anchor", seen.anchor, 0.0..=100.0)?;
        check_range("grounding.anchor", grounding.anchor, 0.0..=100.0)?;
        check_range("grounding.prior", grounding.prior, 0.0..=100.0)?;
        check_range("grounding.tie", grounding.tie, 0.0..=100.0)
    }

    fn check_concepts(&self) -> Result<(), String> {
        let Self { concepts, data, .. } = self;

        require(
            concepts.url.is_some() == concepts.sha256.is_some(),
            "concepts.url and concepts.sha256 go together",
        )?;

        if concepts.embeddings.is_some() {
            require(!concepts.is_general(), "concepts.embeddings needs concepts.file")?;
        }

        if data.kind == Some(DataKind::Npy) && !concepts.columns.is_empty() {
            require(
                data.train_columns.is_some(),
                "concepts.columns needs a table of pictures, or embeddings with data.train_columns",
            )?;
        }

        for concept in &concepts.taught {
            let has_name = concept.text.contains(char::is_alphanumeric);
            let is_one_line = !concept.text.contains(char::is_control);
            require(has_name && is_one_line, "a taught concept needs a name on one line")?;
        }
        Ok(())
    }
}

fn check_range(key: &str, value: f64, range: RangeInclusive<f64>) -> Result<(), String> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(format!("{key} must be from {} to {}", range.start(), range.end()))
}

/// Checks that each ignored mark can be found again from its places, which a user may have edited.
fn check_fixes(fixes: &Fixes) -> Result<(), String> {
    for mark in &fixes.ignore {
        if mark.places.is_empty() || !mark.places.iter().all(is_valid_location) {
            return Err(format!(
                "the places of the mark {} in fixes.ignore are damaged; remove it, and ignore it \
                 again with explain fix",
                mark.id
            ));
        }
    }
    Ok(())
}

/// Returns whether a location is a square grid of digits, in which at least one cell is marked.
fn is_valid_location(location: &MarkLocation) -> bool {
    Map::parse(&location.cells).is_some() && location.cells.bytes().any(|digit| digit != b'0')
}
