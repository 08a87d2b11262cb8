//! The whole run: dataset → embeddings → codes → classifier → measures.

use std::collections::BTreeMap;
use std::time::Instant;

use ndarray::ArrayView2;

use crate::classifier::{self, Classifier, Problem, Trained};
use crate::coding::{Code, Codebook, note_early_stops};
use crate::config::{ClassifierConfig, CodingConfig};
use crate::inputs::Inputs;
use crate::metrics::{Outcome, accuracy};
use crate::{Config, Context, Error, Explanation, Metrics, Model, baselines};

/// A finished run, before or after it is saved.
pub struct Run {
    pub(crate) config: Config,
    pub(crate) inputs: Inputs,
    pub(crate) model: Model,
    pub(crate) outcomes: Vec<Outcome>,
    pub(crate) metrics: Metrics,
}

/// Trains and judges the model that `config` describes.
pub fn run(mut config: Config, context: &Context) -> Result<Run, Error> {
    let mut clock = Clock::default();
    let inputs = clock.time("embedding", || Inputs::gather(&config, context))?;
    let study = Study { inputs: &inputs, seed: config.seed, context };
    let atoms = inputs.dictionary.atoms();

    let coded = clock.time("coding", || study.code(config.coding, atoms, "the concepts"))?;
    coded.note_early_stops(context);
    let fitted =
        clock.time("classifier", || study.fit(coded, config.classifier, "the classifier"))?;
    let Fitted { codebook, classifier, l2, outcomes } = fitted;
    let mut metrics =
        Metrics::measure(&outcomes, &classifier, inputs.relevance.as_ref(), config.seed);
    clock.time("baselines", || study.add_baselines(&config, &mut metrics))?;
    (metrics.train_images, metrics.seconds) = (inputs.train.labels.len(), clock.0);

    config.classifier.l2 = Some(l2);
    if let Some(encoder) = &inputs.encoder {
        config.encoder = encoder.config.clone();
    }
    let (concepts, classes) = (inputs.dictionary.concepts().to_vec(), inputs.classes.clone());
    let model = Model { encoder: inputs.encoder.clone(), concepts, classes, codebook, classifier };
    Ok(Run { config, inputs, model, outcomes, metrics })
}

impl Run {
    /// What was measured.
    pub fn metrics(&self) -> &Metrics {
        &self.metrics
    }

    /// The explanation of the test image at `index`.
    pub fn explanation(&self, index: usize) -> Option<Explanation> {
        let outcome = self.outcomes.get(index)?;
        Some(self.model.explain_code(
            &outcome.code,
            self.inputs.test.name(index),
            Some(outcome.label),
        ))
    }
}

/// One dataset, on which methods are tried.
#[derive(Clone, Copy)]
pub(crate) struct Study<'a> {
    pub inputs: &'a Inputs,
    pub seed: u64,
    pub context: &'a Context,
}

pub(crate) struct Coded {
    pub codebook: Codebook,
    pub train: Vec<Code>,
    pub test: Vec<Code>,
}

pub(crate) struct Fitted {
    pub codebook: Codebook,
    pub classifier: Classifier,
    pub l2: f64,
    pub outcomes: Vec<Outcome>,
}

impl Coded {
    fn note_early_stops(&self, context: &Context) {
        let mut stops = BTreeMap::new();
        self.train
            .iter()
            .chain(&self.test)
            .for_each(|code| *stops.entry(code.stop).or_default() += 1);
        note_early_stops(&stops, context);
    }
}

impl Study<'_> {
    pub(crate) fn code(
        self,
        settings: CodingConfig,
        atoms: ArrayView2<f32>,
        name: &str,
    ) -> Result<Coded, Error> {
        let Inputs { train, test, .. } = self.inputs;
        let codebook = Codebook::fit(settings, atoms);
        let stage = self
            .context
            .stage(format!("coding with {name}"), train.labels.len() + test.labels.len());
        let [train, test] = [train, test]
            .map(|split| codebook.code(split.embeddings.view(), |count| stage.advance(count)));
        Ok(Coded { codebook, train: train?, test: test? })
    }

    pub(crate) fn fit(
        self,
        Coded { codebook, train, test }: Coded,
        settings: ClassifierConfig,
        name: &str,
    ) -> Result<Fitted, Error> {
        let problem = Problem {
            examples: train.iter().zip(self.inputs.train.labels.iter().copied()).collect(),
            atoms: codebook.atoms.nrows(),
            classes: self.inputs.classes.len(),
            ties: None,
        };
        let Trained { classifier, l2 } =
            classifier::train(&problem, settings, self.seed, name, self.context)?;
        let outcomes = test
            .into_iter()
            .zip(&self.inputs.test.labels)
            .map(|(code, &label)| Outcome::new(code, label, &classifier));
        Ok(Fitted { codebook, outcomes: outcomes.collect(), classifier, l2 })
    }

    /// A baseline chooses its own penalty, so that one that suits the model does not hobble it.
    pub(crate) fn baseline(
        self,
        config: &Config,
        coding: CodingConfig,
        atoms: ArrayView2<f32>,
        name: &str,
    ) -> Result<Vec<Outcome>, Error> {
        let settings = ClassifierConfig { l2: None, ..config.classifier };
        Ok(self.fit(self.code(coding, atoms, name)?, settings, name)?.outcomes)
    }

    fn add_baselines(self, config: &Config, metrics: &mut Metrics) -> Result<(), Error> {
        let random = baselines::random_atoms(self.inputs.dictionary.atoms().dim(), self.seed);
        metrics.random_dictionary_accuracy =
            Some(accuracy(&self.baseline(config, config.coding, random.view(), "random atoms")?));
        metrics.zero_shot_accuracy = baselines::zero_shot(self.inputs);
        metrics.linear_probe_accuracy =
            match baselines::linear_probe(self.inputs, self.seed, self.context) {
                Ok(accuracy) => Some(accuracy),
                Err(error) => {
                    self.context.warn(&format!("the linear probe is left out: {error}"));
                    None
                }
            };
        Ok(())
    }
}

#[derive(Default)]
struct Clock(BTreeMap<&'static str, f64>);

impl Clock {
    fn time<T>(&mut self, stage: &'static str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.0.insert(stage, start.elapsed().as_millis() as f64 / 1000.0);
        result
    }
}
