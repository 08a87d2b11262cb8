//! What the accuracy is compared with.

use std::collections::BTreeMap;

use ndarray::{Array1, ArrayView2};
use serde::{Deserialize, Serialize};

use super::probe::{linear_hits, probe_images, probe_per_label};
use super::{Outcome, linear_probe};
use crate::dataset::{Dataset, Inputs, Relevance};
use explain_model::{
    Classifier, Code, Codebook, Lesson, MethodName, TrainingSet, argmax, fit_classifier,
};
use explain_numeric::{is_better, random_atoms, rng, share, stratified};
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
    /// With several labels, the mean average precision of such a probe for each.
    pub linear_probe_mean_average_precision: Option<f64>,
    /// If only taught concepts are used, the accuracy with words and patterns too.
    pub accuracy_with_words: Option<f64>,
    /// Whether the probe does better than the model by more than chance.
    pub trails_probe: Option<bool>,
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
    pub fn of(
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

    /// With the other methods, the random dictionary, zero-shot and the linear probe, on the `counted` rows of `outcomes`.
    pub fn completed(
        &self,
        inputs: &Inputs,
        (outcomes, counted): (&[Outcome], &[usize]),
        relevance: Option<&Relevance>,
    ) -> Result<Self> {
        if inputs.dataset.labels.is_some() {
            let probe = probe_per_label(&inputs.dataset, inputs.settings.seed, &inputs.context)?;
            return Ok(Self { linear_probe_mean_average_precision: Some(probe), ..self.clone() });
        }
        let (mut parts, mut pairs) = (Vec::new(), Vec::new());
        let quiet = Inputs {
            context: if inputs.dataset.folds.is_some() {
                inputs.context.silent()
            } else {
                inputs.context.clone()
            },
            ..inputs.clone()
        };
        for (rows, mut dataset) in inputs.dataset.parts() {
            let kept = Vec::from_iter(
                (0..rows.len()).filter(|&at| counted.binary_search(&rows[at]).is_ok()),
            );
            dataset.test = dataset.test.subset(&kept);
            let probe = linear_probe(&dataset, inputs.settings.seed, &quiet.context);
            let ours = kept.iter().map(|&at| &outcomes[rows[at]]);
            pairs.extend(
                ours.zip(probe.into_iter().flatten())
                    .map(|(ours, probe)| (ours.group, [probe, ours.is_right()])),
            );
            parts.push((
                kept.len() as f64 / counted.len() as f64,
                self.of_part(&quiet, &dataset, relevance)?,
            ));
        }
        let pooled = |figure: &dyn Fn(&Self) -> Option<f64>| {
            parts.iter().map(|(weight, part)| Some(weight * figure(part)?)).sum::<Option<f64>>()
        };
        let method = |name: &String| {
            let accuracy = pooled(&|part| Some(part.methods[name].accuracy)).unwrap_or_default();
            (
                name.clone(),
                MethodScore {
                    accuracy,
                    concept_precision: pooled(&|part| part.methods[name].concept_precision),
                },
            )
        };
        let has_probe = pairs.len() == counted.len();
        Ok(Self {
            methods: parts[0].1.methods.keys().map(method).chain(self.methods.clone()).collect(),
            linear_probe_accuracy: has_probe
                .then(|| share(pairs.iter().map(|(_, [probe, _])| *probe))),
            trails_probe: has_probe.then(|| is_better(pairs.iter().copied())),
            linear_probe_mean_average_precision: None,
            accuracy_with_words: pooled(&|part| part.accuracy_with_words),
            zero_shot_accuracy: pooled(&|part| part.zero_shot_accuracy),
            random_dictionary_accuracy: pooled(&|part| part.random_dictionary_accuracy),
            baseline_images: Some(inputs.dataset.train.len().min(BASELINE_IMAGES)),
            linear_probe_images: Some(probe_images(&inputs.dataset)),
        })
    }

    /// The other methods, the random dictionary and zero-shot, on one fold.
    fn of_part(
        &self,
        inputs: &Inputs,
        dataset: &Dataset,
        relevance: Option<&Relevance>,
    ) -> Result<Self> {
        let (Dataset { train, test, .. }, context) = (dataset, &inputs.context);
        let (mut settings, atoms) = (inputs.settings.clone(), inputs.dictionary.atoms());
        // A baseline chooses its own penalty, so that one that suits the model does not hobble it.
        (settings.classifier.l2, settings.seen.names) = (None, Vec::new());
        let rows = stratified(&train.labels, BASELINE_IMAGES, &mut rng(settings.seed, "baselines"));
        let train = train.subset(&rows);
        let score = |method, atoms: ArrayView2<f32>, name: &str, lessons: &[Lesson]| {
            let training = TrainingSet {
                settings: &settings,
                lessons,
                only_taught: false,
                ..inputs.training_set(&train)
            };
            let (codebook, mut learned) = Codebook::fit(method, &training, atoms)?;
            let learned = codebook.training_codes(&training, &mut learned, name)?;
            let tested = codebook.code(&test.signals, None, &|_| context.go_on())?;
            let classifier = fit_classifier(&training, &codebook, &learned, name, 0)?.classifier;
            Ok::<_, Error>(MethodScore::of(&tested, &test.labels, &classifier, relevance))
        };
        let mut methods = BTreeMap::new();
        // A run has regions only for its own method.
        for method in MethodName::all()
            .filter(|method| !method.needs_regions && !self.methods.contains_key(method.name))
        {
            let name = format!("the {} method", method.name);
            methods.insert(method.name.into(), score(method, atoms, &name, &[])?);
        }
        let random = random_atoms(atoms.dim(), settings.seed);
        let random = score(inputs.method.name, random.view(), "random atoms", &[])?;
        let with_words = inputs
            .only_taught
            .then(|| score(inputs.method.name, atoms, "all concepts", &dataset.lessons))
            .transpose()?;
        Ok(Self {
            methods,

            accuracy_with_words: with_words.map(|score| score.accuracy),
            zero_shot_accuracy: zero_shot(dataset),
            random_dictionary_accuracy: Some(random.accuracy),
            ..Self::default()
        })
    }
}

/// Picks the class whose prompt is nearest.
pub fn zero_shot(dataset: &Dataset) -> Option<f64> {
    let prompts = dataset.class_embeddings.as_ref()?;
    Some(share(
        linear_hits(&dataset.test, prompts.t(), &Array1::zeros(prompts.nrows())).into_iter(),
    ))
}
