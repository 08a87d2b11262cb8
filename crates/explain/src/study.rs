//! The stages from embeddings to test predictions, which the model and its baselines all go through.

use std::collections::BTreeMap;

use ip_omp::Stop;
use ndarray::ArrayView2;

use crate::classifier::{self, Problem, Trained};
use crate::coding::{Anchor, Code, Codebook, note_early_stops};
use crate::config::{ClassifierConfig, CodingConfig};
use crate::inputs::{Data, Examples};
use crate::metrics::Outcome;
use crate::{Config, Context, Error};

/// One dataset, on which methods are tried.
#[derive(Clone, Copy)]
pub(crate) struct Study<'a> {
    pub train: &'a Examples,
    pub test: &'a Examples,
    pub classes: usize,
    pub config: &'a Config,
    pub context: &'a Context,
}

pub(crate) struct Codes {
    pub train: Vec<Code>,
    pub test: Vec<Code>,
}

impl Codes {
    pub(crate) fn note_early_stops(&self, context: &Context) {
        let mut stops = BTreeMap::new();
        for code in self.train.iter().chain(&self.test) {
            // Running out of helpful concepts is an ordinary end, and `mean_concepts` shows it.
            let stop = if code.stop == Stop::NoAtomHelps { Stop::Sparsity } else { code.stop };
            *stops.entry(stop).or_default() += 1;
        }
        note_early_stops(&stops, context);
    }
}

impl<'a> Study<'a> {
    pub(crate) fn of(data: &'a Data, config: &'a Config, context: &'a Context) -> Self {
        Self {
            train: &data.train,
            test: &data.test,
            classes: data.classes.names.len(),
            config,
            context,
        }
    }

    pub(crate) fn codebook(
        self,
        settings: CodingConfig,
        atoms: ArrayView2<f32>,
    ) -> (Codebook, Vec<Anchor>) {
        Codebook::fit(
            settings,
            self.config.grounding,
            atoms,
            self.train.embeddings.view(),
            self.config.seed,
        )
    }

    pub(crate) fn code(self, codebook: &Codebook, name: &str) -> Result<Codes, Error> {
        let Self { train, test, .. } = self;
        let stage = self
            .context
            .stage(format!("coding with {name}"), train.labels.len() + test.labels.len());
        let [train, test] = [train, test]
            .map(|split| codebook.code(split.embeddings.view(), |count| stage.advance(count)));
        Ok(Codes { train: train?, test: test? })
    }

    /// Trains on the training codes, with the penalty `l2` or a chosen one, and predicts the test codes.
    pub(crate) fn fit(
        self,
        codes: Codes,
        codebook: &Codebook,
        l2: Option<f64>,
        name: &str,
    ) -> Result<(Trained, Vec<Outcome>), Error> {
        let ties = codebook.ties();
        let problem = Problem {
            examples: codes.train.iter().zip(self.train.labels.iter().copied()).collect(),
            atoms: codebook.atoms.nrows(),
            classes: self.classes,
            ties: ties.as_ref(),
            context: self.context,
        };
        let settings = ClassifierConfig { l2, ..self.config.classifier };
        let trained = classifier::train(&problem, settings, self.config.seed, name)?;
        let labelled = codes.test.into_iter().zip(&self.test.labels);
        let outcomes =
            labelled.map(|(code, &label)| Outcome::new(code, label, &trained.classifier)).collect();
        Ok((trained, outcomes))
    }

    /// A baseline chooses its own penalty, so that one that suits the model does not hobble it.
    pub(crate) fn baseline(
        self,
        settings: CodingConfig,
        atoms: ArrayView2<f32>,
        name: &str,
    ) -> Result<Vec<Outcome>, Error> {
        let (codebook, _) = self.codebook(settings, atoms);
        Ok(self.fit(self.code(&codebook, name)?, &codebook, None, name)?.1)
    }
}
