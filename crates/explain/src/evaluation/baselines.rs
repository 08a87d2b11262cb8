//! What the accuracy is compared with.

use std::collections::BTreeMap;

use ndarray::{Array1, ArrayView2};
use serde::{Deserialize, Serialize};

use super::linear_probe;
use super::probe::{linear_accuracy, probe_images};
use crate::dataset::{Dataset, Inputs, Relevance};
use crate::model::{Classifier, Code, Codebook, MethodName, TrainingSet, argmax, fit_classifier};
use crate::numeric::{random_atoms, rng, share, stratified};
use crate::{Error, Model, Result};

/// The other methods and the random dictionary learn from at most this many pictures.
const BASELINE_IMAGES: usize = 100_000;

/// Other classifiers on the same data.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Baselines {
    /// Each method that was run, one of which is the model's.
    pub methods: BTreeMap<String, MethodScore>,
    /// The accuracy of logistic regression on whole embeddings.
    pub linear_probe_accuracy: Option<f64>,
    /// The accuracy of picking the nearest "a photo of a CLASS".
    pub zero_shot_accuracy: Option<f64>,
    /// The accuracy of the same method on as many random atoms.
    pub random_dictionary_accuracy: Option<f64>,
    /// The training pictures that the other methods and the random dictionary learned from.
    pub baseline_images: Option<usize>,
    /// The training pictures that the linear probe learned from.
    pub linear_probe_images: Option<usize>,
}

/// How one method does on the same data, concepts and sparsity.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MethodScore {
    /// The share of right predictions.
    pub accuracy: f64,
    /// As [`Measures::concept_precision`](crate::Measures::concept_precision).
    pub concept_precision: Option<f64>,
}

impl MethodScore {
    pub(crate) fn of(
        codes: &[Code],
        labels: &[usize],
        classifier: &Classifier,
        relevance: Option<&Relevance>,
    ) -> Self {
        let labelled = || codes.iter().zip(labels.iter().copied());
        let is_right = |(code, label)| argmax(classifier.logits(code).view()) == label;
        Self {
            accuracy: share(labelled().map(is_right)),
            concept_precision: relevance.map(|lists| lists.precision(labelled())),
        }
    }
}

impl Baselines {
    pub(super) fn with_only(model: &Model, accuracy: f64, concept_precision: Option<f64>) -> Self {
        let score = MethodScore { accuracy, concept_precision };
        Self { methods: [(model.codebook.name.name.into(), score)].into(), ..Self::default() }
    }

    /// With the other methods, the random dictionary, zero-shot and the linear probe.
    pub(crate) fn completed(&self, inputs: &Inputs, relevance: Option<&Relevance>) -> Result<Self> {
        let Inputs { dataset: dataset @ Dataset { train, test, .. }, context, .. } = inputs;
        let (mut settings, atoms) = (inputs.settings.clone(), inputs.dictionary.atoms());
        // A baseline chooses its own penalty, so that one that suits the model does not hobble it.
        (settings.classifier.l2, settings.seen.names) = (None, Vec::new());
        let rows = stratified(&train.labels, BASELINE_IMAGES, &mut rng(settings.seed, "baselines"));
        let train = train.subset(&rows);
        let training = TrainingSet { settings: &settings, ..inputs.training_set(&train) };
        let score = |method, atoms: ArrayView2<f32>, name: &str| {
            let (codebook, mut learned) = Codebook::fit(method, &training, atoms)?;
            let learned = codebook.training_codes(&training, &mut learned, name)?;
            let tested = codebook.code(&test.signals, None, &|_| context.go_on())?;
            let classifier = fit_classifier(&training, &codebook, &learned, name, 0)?.classifier;
            Ok::<_, Error>(MethodScore::of(&tested, &test.labels, &classifier, relevance))
        };
        let mut methods = self.methods.clone();
        // A run has regions only for its own method.
        for method in MethodName::all()
            .filter(|method| !method.needs_regions && !self.methods.contains_key(method.name))
        {
            let name = format!("the {} method", method.name);
            methods.insert(method.name.into(), score(method, atoms, &name)?);
        }
        let random = random_atoms(atoms.dim(), settings.seed);
        let random = score(inputs.method.name, random.view(), "random atoms")?;
        Ok(Self {
            methods,
            linear_probe_accuracy: linear_probe(dataset, settings.seed, context),
            zero_shot_accuracy: zero_shot(dataset),
            random_dictionary_accuracy: Some(random.accuracy),
            baseline_images: Some(train.len()),
            linear_probe_images: Some(probe_images(dataset)),
        })
    }
}

/// Picks the class whose prompt is nearest.
pub(crate) fn zero_shot(dataset: &Dataset) -> Option<f64> {
    let prompts = dataset.class_embeddings.as_ref()?;
    Some(linear_accuracy(&dataset.test, prompts.t(), &Array1::zeros(prompts.nrows())))
}
