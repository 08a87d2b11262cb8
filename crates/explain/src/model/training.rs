//! The one way to train: embeddings → codebook → codes → classifier.

use std::collections::BTreeMap;
use std::time::Instant;

use super::classifier::{self, Classifier, Problem, Ties, Trained};
use super::code::{Code, Stops};
use super::hold_back::{HELD_OUT, HoldBack};
use super::methods::{Anchor, Codebook, Words};
use super::settings::Settings;
use super::signals::Signals;
use crate::{Context, Error};

/// Labelled pictures, and how to learn from them.
#[derive(Clone, Copy)]
pub(crate) struct Training<'a> {
    pub pictures: Signals<'a>,
    pub labels: &'a [usize],
    pub classes: usize,
    pub settings: Settings,
    /// Whether enough pictures are held out to choose a threshold for review.
    pub holds_back: bool,
    pub context: &'a Context,
}

/// What training finds out, beside the model.
pub(crate) struct Diagnostics {
    pub anchors: Vec<Anchor>,
    /// The penalty, as given or chosen.
    pub l2: Option<f64>,
    pub hold_back: HoldBack,
    pub stops: Stops,
    pub clock: Clock,
}

impl Training<'_> {
    /// Learns to classify with these `words`, which progress reports call `name`.
    pub(crate) fn fit(
        &self,
        words: Words,
        name: &str,
    ) -> Result<(Codebook, Classifier, Diagnostics), Error> {
        let (mut clock, mut stops) = (Clock::default(), Stops::default());
        let (codebook, anchors) = clock.time("anchoring", || {
            Codebook::fit(&self.settings, words, self.pictures, self.classes, self.context)
        })?;
        let stage = self.context.stage(format!("coding with {name}"), self.labels.len());
        let codes =
            clock.time("coding", || codebook.code(self.pictures, &|count| stage.advance(count)))?;
        stops.add_codes(&codes);
        let Trained { classifier, l2, held_out } =
            clock.time("classifier", || self.fit_codes(&codebook, &codes, name))?;
        Ok((
            codebook,
            classifier,
            Diagnostics { anchors, l2, hold_back: HoldBack::new(held_out), stops, clock },
        ))
    }

    /// The last step alone, for a caller that has the pictures' codes.
    pub(crate) fn fit_codes(
        &self,
        codebook: &Codebook,
        codes: &[Code],
        name: &str,
    ) -> Result<Trained, Error> {
        let ties = codebook.ties().map(|ties| ties.mapv(|tie| tie as f32)).map(Ties::new);
        let problem = Problem {
            examples: codes.iter().zip(self.labels.iter().copied()).collect(),
            atoms: codebook.atoms().nrows(),
            classes: self.classes,
            ties: ties.as_ref(),
            context: self.context,
        };
        let name = format!("the classifier on {name}");
        classifier::train(
            &problem,
            self.settings.classifier,
            self.settings.seed,
            &name,
            if self.holds_back { HELD_OUT } else { 0 },
        )
    }
}

/// The seconds that each stage has taken.
#[derive(Default)]
pub(crate) struct Clock(pub BTreeMap<&'static str, f64>);

impl Clock {
    pub(crate) const STAGES: [&'static str; 5] =
        ["embedding", "anchoring", "coding", "classifier", "baselines"];

    pub(crate) fn time<T>(&mut self, stage: &'static str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        *self.0.entry(stage).or_default() += start.elapsed().as_micros() as f64 / 1e6;
        result
    }
}
