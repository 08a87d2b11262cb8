//! What the accuracy is compared with.

use ndarray::{Array1, ArrayView2};

use super::metrics::{MethodScore, Metrics};
use super::outcome::{accuracy, outcomes};
use super::probe::{linear_accuracy, linear_probe, probe_images};
use crate::gather::{Data, Inputs};
use crate::model::{MethodName, Settings, Words};

use crate::numeric::sampling::{random_atoms, rng, stratified};
use crate::{Context, Error};

/// The other methods and the random dictionary learn from at most this many images.
const BASELINE_IMAGES: usize = 100_000;

/// Adds the other methods, the random dictionary, zero-shot and the linear probe to `metrics`.
pub(crate) fn add(
    metrics: &mut Metrics,
    inputs: &Inputs,
    mut settings: Settings,
    context: &Context,
) -> Result<(), Error> {
    // A baseline chooses its own penalty, so that one that suits the model does not hobble it.
    settings.classifier.l2 = None;
    let (data, atoms, own) = (&inputs.data, inputs.dictionary.atoms(), settings.coding.method);
    let rows =
        stratified(&data.train.labels, BASELINE_IMAGES, &mut rng(settings.seed, "baselines"));
    let subset = (rows.len() < data.train.labels.len()).then(|| data.train.subset(&rows));
    let train = subset.as_ref().unwrap_or(&data.train);
    let judge = |method, atoms: ArrayView2<f32>, name: &str| {
        let words = Words { texts: atoms.reborrow(), calibration: inputs.calibration.as_ref() };
        let mut training = train.training(data.classes.names.len(), settings, context);
        training.settings.coding.method = method;
        let (codebook, classifier, _) = training.fit(words, name)?;
        outcomes(&codebook, &classifier, &data.test, false, context)
    };
    // The seen method is no baseline, since a run that does not use it has no regions.
    for method in [MethodName::Grounded, MethodName::Paper] {
        if metrics.methods.contains_key(method.name()) {
            continue;
        }
        let outcomes = judge(method, atoms, &format!("the {} method", method.name()))?;
        metrics
            .methods
            .insert(method.name(), MethodScore::of(&outcomes, inputs.relevance.as_ref()));
    }
    let random = random_atoms(atoms.dim(), settings.seed);
    metrics.random_dictionary_accuracy =
        Some(accuracy(&judge(own, random.view(), "random atoms")?));
    metrics.zero_shot_accuracy = zero_shot(data);
    metrics.linear_probe_accuracy = linear_probe(data, settings.seed, context);
    metrics.baseline_images = Some(rows.len());
    metrics.linear_probe_images = Some(probe_images(data));
    Ok(())
}

/// Picks the class whose prompt is nearest.
pub(crate) fn zero_shot(data: &Data) -> Option<f64> {
    let prompts = data.class_embeddings.as_ref()?;
    Some(linear_accuracy(&data.test, prompts.t(), &Array1::zeros(prompts.nrows())))
}
