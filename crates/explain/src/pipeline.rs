//! The whole run: dataset → embeddings → codes → classifier → measures.

use std::collections::BTreeMap;
use std::time::Instant;

use crate::coding::Anchor;
use crate::config::CodingConfig;
use crate::inputs::{Examples, Inputs};
use crate::metrics::{Outcome, accuracy, share};
use crate::model::Familiar;
use crate::sampling::{rng, stratified};
use crate::study::Study;
use crate::{
    ConceptAnchor, Config, Context, Error, Explanation, MethodScore, Metrics, Model, baselines,
};

/// The other method and the random dictionary learn from at most this many images.
const BASELINE_IMAGES: usize = 100_000;

/// A finished run, before or after it is saved.
pub struct Run {
    pub(crate) config: Config,
    pub(crate) inputs: Inputs,
    pub(crate) model: Model,
    pub(crate) anchors: Vec<Anchor>,
    pub(crate) outcomes: Vec<Outcome>,
    /// Per test image, whether it is unlike the training images.
    pub(crate) unfamiliar: Vec<bool>,
    pub(crate) metrics: Metrics,
}

/// Trains and judges the model that `config` describes.
pub fn run(config: Config, context: &Context) -> Result<Run, Error> {
    let mut run = Run::without_baselines(config, context)?;
    run.metrics = run.metrics_with_baselines(context)?;
    Ok(run)
}

impl Run {
    pub(crate) fn without_baselines(mut config: Config, context: &Context) -> Result<Self, Error> {
        let mut clock = Clock::default();
        let inputs = clock.time("embedding", || Inputs::gather(&config, context))?;
        let Inputs { data, dictionary, relevance, encoder } = &inputs;
        let (study, warnings) = (Study::of(data, &config, context), data.cautions(context));

        let (codebook, anchors) =
            clock.time("anchoring", || study.codebook(config.coding, dictionary.atoms()));
        let codes = clock.time("coding", || study.code(&codebook, "the concepts"))?;
        codes.note_early_stops(context);
        let (trained, outcomes) = clock.time("classifier", || {
            study.fit(codes, &codebook, config.classifier.l2, "the classifier")
        })?;
        let familiar = Familiar::fit(&data.train, config.seed);
        let unfamiliar = familiar.strangers(data.test.embeddings.view());

        let metrics = Metrics {
            methods: [(
                config.coding.method.name(),
                MethodScore::of(&outcomes, relevance.as_ref()),
            )]
            .into(),
            anchors: named_anchors(&anchors, dictionary.concepts(), &data.train),
            unfamiliar: share(unfamiliar.iter().copied()),
            train_images: data.train.labels.len(),
            skipped: data.skipped.clone(),
            warnings,
            seconds: clock.0,
            ..Metrics::measure(&outcomes, &trained.classifier, relevance.as_ref(), config.seed)
        };
        config.classifier.l2 = trained.l2;
        config.encoder = encoder.as_ref().map_or(config.encoder, |encoder| encoder.config.clone());
        let model = Model {
            encoder: encoder.clone(),
            concepts: dictionary.concepts().to_vec(),
            classes: data.classes.names.clone(),
            codebook,
            classifier: trained.classifier,
            familiar: Some(familiar),
        };
        Ok(Self { config, inputs, model, anchors, outcomes, unfamiliar, metrics })
    }

    pub(crate) fn metrics_with_baselines(&self, context: &Context) -> Result<Metrics, Error> {
        let mut metrics = self.metrics.clone();
        if self.config.report.baselines {
            let mut clock = Clock::default();
            clock.time("baselines", || {
                add_baselines(&self.inputs, &self.config, &mut metrics, context)
            })?;
            metrics.seconds.extend(clock.0);
        }
        Ok(metrics)
    }

    /// What was measured.
    pub fn metrics(&self) -> &Metrics {
        &self.metrics
    }

    /// The trained model.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The explanation of the test image at `index`.
    pub fn explanation(&self, index: usize) -> Option<Explanation> {
        let outcome = self.outcomes.get(index)?;
        let why = self.model.explain_code(
            &outcome.code,
            self.inputs.data.test.name(index),
            Some(outcome.label),
        );
        Some(Explanation { unfamiliar: Some(self.unfamiliar[index]), ..why })
    }
}

fn named_anchors(anchors: &[Anchor], concepts: &[String], train: &Examples) -> Vec<ConceptAnchor> {
    let named = |(anchor, text): (&Anchor, &String)| ConceptAnchor {
        text: text.clone(),
        degrees: anchor.degrees,
        images: anchor.images.iter().map(|&row| train.name(row)).collect(),
    };
    anchors.iter().zip(concepts).map(named).collect()
}

fn add_baselines(
    inputs: &Inputs,
    config: &Config,
    metrics: &mut Metrics,
    context: &Context,
) -> Result<(), Error> {
    let (data, atoms, method) =
        (&inputs.data, inputs.dictionary.atoms(), config.coding.method.other());
    let rows = stratified(&data.train.labels, BASELINE_IMAGES, &mut rng(config.seed, "baselines"));
    let subset = (rows.len() < data.train.labels.len()).then(|| data.train.subset(&rows));
    let study =
        Study { train: subset.as_ref().unwrap_or(&data.train), ..Study::of(data, config, context) };
    let other = study.baseline(
        CodingConfig { method, ..config.coding },
        atoms,
        &format!("the {} method", method.name()),
    )?;
    metrics.methods.insert(method.name(), MethodScore::of(&other, inputs.relevance.as_ref()));
    let random = baselines::random_atoms(atoms.dim(), config.seed);
    metrics.random_dictionary_accuracy =
        Some(accuracy(&study.baseline(config.coding, random.view(), "random atoms")?));
    metrics.zero_shot_accuracy = baselines::zero_shot(data);
    metrics.linear_probe_accuracy = baselines::linear_probe(data, config.seed, context);
    (metrics.baseline_images, metrics.linear_probe_images) =
        (Some(rows.len()), Some(baselines::probe_images(data)));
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
