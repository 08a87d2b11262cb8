//! The whole run: dataset → embeddings → codes → classifier → measures.

use std::collections::BTreeMap;
use std::time::Instant;

use crate::coding::Anchor;
use crate::config::CodingConfig;
use crate::inputs::Inputs;
use crate::metrics::{Outcome, accuracy};
use crate::study::Study;
use crate::{
    ConceptAnchor, Config, Context, Error, Explanation, MethodScore, Metrics, Model, baselines,
};

/// A finished run, before or after it is saved.
pub struct Run {
    pub(crate) config: Config,
    pub(crate) inputs: Inputs,
    pub(crate) model: Model,
    pub(crate) anchors: Vec<Anchor>,
    pub(crate) outcomes: Vec<Outcome>,
    pub(crate) metrics: Metrics,
}

/// Trains and judges the model that `config` describes.
pub fn run(mut config: Config, context: &Context) -> Result<Run, Error> {
    let mut clock = Clock::default();
    let inputs = clock.time("embedding", || Inputs::gather(&config, context))?;
    let study = Study { inputs: &inputs, config: &config, context };

    let (codebook, anchors) =
        clock.time("anchoring", || study.codebook(config.coding, inputs.dictionary.atoms()));
    let codes = clock.time("coding", || study.code(&codebook, "the concepts"))?;
    codes.note_early_stops(context);
    let (trained, outcomes) = clock.time("classifier", || {
        study.fit(codes, &codebook, config.classifier.l2, "the classifier")
    })?;

    let mut metrics =
        Metrics::measure(&outcomes, &trained.classifier, inputs.relevance.as_ref(), config.seed);
    metrics
        .methods
        .insert(config.coding.method.name(), MethodScore::of(&outcomes, inputs.relevance.as_ref()));
    metrics.anchors = named_anchors(&anchors, &inputs);
    if config.report.baselines {
        clock.time("baselines", || add_baselines(study, &mut metrics))?;
    }
    (metrics.train_images, metrics.seconds) = (inputs.train.labels.len(), clock.0);

    config.classifier.l2 = trained.l2;
    if let Some(encoder) = &inputs.encoder {
        config.encoder = encoder.config.clone();
    }
    let (concepts, classes) = (inputs.dictionary.concepts().to_vec(), inputs.classes.clone());
    let model = Model {
        encoder: inputs.encoder.clone(),
        concepts,
        classes,
        codebook,
        classifier: trained.classifier,
    };
    Ok(Run { config, inputs, model, anchors, outcomes, metrics })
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

fn named_anchors(anchors: &[Anchor], inputs: &Inputs) -> Vec<ConceptAnchor> {
    let named = |(anchor, text): (&Anchor, &String)| ConceptAnchor {
        text: text.clone(),
        degrees: anchor.degrees,
        images: anchor.images.iter().map(|&row| inputs.train.name(row)).collect(),
    };
    anchors.iter().zip(inputs.dictionary.concepts()).map(named).collect()
}

fn add_baselines(study: Study, metrics: &mut Metrics) -> Result<(), Error> {
    let Study { inputs, config, context } = study;
    let (atoms, method) = (inputs.dictionary.atoms(), config.coding.method.other());
    let other = study.baseline(
        CodingConfig { method, ..config.coding },
        atoms,
        &format!("the {} method", method.name()),
    )?;
    metrics.methods.insert(method.name(), MethodScore::of(&other, inputs.relevance.as_ref()));
    let random = baselines::random_atoms(atoms.dim(), config.seed);
    metrics.random_dictionary_accuracy =
        Some(accuracy(&study.baseline(config.coding, random.view(), "random atoms")?));
    metrics.zero_shot_accuracy = baselines::zero_shot(inputs);
    metrics.linear_probe_accuracy = baselines::linear_probe(inputs, config.seed, context);
    Ok(())
}

#[derive(Default)]
struct Clock(BTreeMap<&'static str, f64>);

impl Clock {
    fn time<T>(&mut self, stage: &'static str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.0.insert(stage, start.elapsed().as_micros() as f64 / 1e6);
        result
    }
}
