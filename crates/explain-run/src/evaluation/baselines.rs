//! The baselines: other classifiers on the same data, which put a model's accuracy in context.

use std::collections::BTreeMap;
use std::sync::Arc;

use concept_dict::ConceptDictionary;
use explain_base::{Error, Result};
use explain_model::{Detail, MethodName, Prepared, Recipe, fit};
use explain_numeric::{rng, stratified};
use serde::{Deserialize, Serialize};

use super::comparison::ComparisonSplit;
use super::probe::probe_image_count;
use super::tally::Tally;
use super::trials::Trials;
use crate::context::Context;
use crate::dataset::Inputs;

/// The other methods and the random dictionary learn from at most this many pictures.
const MAX_BASELINE_IMAGES: usize = 100_000;

/// How other classifiers do on the same data.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Baselines {
    /// Each method that was run, by its name. One of them is the model's own.
    pub methods: BTreeMap<String, MethodScore>,
    /// The accuracy of a linear probe, which is a logistic regression on whole embeddings.
    pub linear_probe_accuracy: Option<f64>,
    /// With several labels, the mean average precision of a linear probe for each.
    pub linear_probe_mean_average_precision: Option<f64>,
    /// If the model uses only taught concepts, the accuracy with words and patterns too.
    pub accuracy_with_words: Option<f64>,
    /// Whether the linear probe is more accurate than the model by more than chance. It is unknown
    /// if there are too few test pictures or groups to tell.
    pub trails_probe: Option<bool>,
    /// The accuracy of picking the nearest "a photo of a CLASS", with no training.
    pub zero_shot_accuracy: Option<f64>,
    /// The accuracy of the model's method when random atoms replace its words.
    pub random_dictionary_accuracy: Option<f64>,
    /// With several labels, the mean average precision of that.
    pub random_dictionary_mean_average_precision: Option<f64>,
    /// The number of pictures that the other methods and the random dictionary learnt from.
    pub baseline_images: Option<usize>,
    /// The number of pictures that the linear probe learnt from.
    pub linear_probe_images: Option<usize>,
}

/// How one method does with the same data, concepts and sparsity.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MethodScore {
    /// Its [`accuracy`](crate::Measures::accuracy).
    pub accuracy: f64,
    /// Its [`concept_precision`](crate::Measures::concept_precision).
    pub concept_precision: Option<f64>,
    /// Its [`mean_average_precision`](crate::Measures::mean_average_precision).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mean_average_precision: Option<f64>,
}

impl MethodScore {
    pub(super) fn of(tally: &Tally) -> Self {
        Self {
            accuracy: tally.accuracy(),
            concept_precision: tally.concept_precision(),
            mean_average_precision: tally.mean_average_precision(),
        }
    }
}

/// The results of each classifier over all folds. One that could not be run has none.
struct Tallies {
    /// The model's own, in the order in which the probe met the pictures.
    model: Tally,
    methods: BTreeMap<&'static str, Tally>,
    random: Tally,
    with_words: Option<Tally>,
    probe: Option<Tally>,
    zero_shot: Option<Tally>,
}

impl Baselines {
    /// Adds the other classifiers to the score of the run's own model.
    ///
    /// `prepared` and `dictionary` are from that model's fit, and save repeating those stages.
    pub(crate) fn completed(
        &self,
        inputs: &Inputs,
        prepared: &Prepared,
        dictionary: &Arc<ConceptDictionary>,
        trials: &Trials,
    ) -> Result<Self> {
        let new_tally = || Tally::new(inputs.dataset.design());
        let mut tallies = Tallies {
            model: new_tally(),
            methods: BTreeMap::new(),
            random: new_tally(),
            with_words: (inputs.recipe.only_taught && !inputs.recipe.method.asks).then(new_tally),
            probe: Some(new_tally()),
            zero_shot: Some(new_tally()),
        };

        if inputs.dataset.folds.is_some() {
            for split in ComparisonSplit::each(inputs) {
                tallies.add(&split?, inputs, trials, &inputs.context.silent())?;
            }
        } else {
            for part in inputs.dataset.parts() {
                let recipe = inputs.recipe.clone();
                let split = ComparisonSplit::new(
                    inputs,
                    &part,
                    recipe,
                    prepared.clone(),
                    dictionary.clone(),
                );
                tallies.add(&split?, inputs, trials, &inputs.context)?;
            }
        }

        let mut methods = self.methods.clone();
        for (&name, tally) in &tallies.methods {
            methods.insert(name.into(), MethodScore::of(tally));
        }

        let probe = tallies.probe.as_ref();
        let train = &inputs.fixed.train;
        Ok(Self {
            methods,
            linear_probe_accuracy: probe.map(Tally::accuracy),
            linear_probe_mean_average_precision: probe.and_then(Tally::mean_average_precision),
            trails_probe: probe.and_then(|probe| probe.beats(&tallies.model)),
            accuracy_with_words: tallies.with_words.as_ref().map(Tally::accuracy),
            zero_shot_accuracy: tallies.zero_shot.as_ref().map(Tally::accuracy),
            random_dictionary_accuracy: Some(tallies.random.accuracy()),
            random_dictionary_mean_average_precision: tallies.random.mean_average_precision(),
            baseline_images: Some(train.len().min(MAX_BASELINE_IMAGES)),
            linear_probe_images: Some(probe_image_count(train)),
        })
    }
}

impl Tallies {
    /// Fits and tests every baseline on one split.
    fn add(
        &mut self,
        split: &ComparisonSplit,
        inputs: &Inputs,
        trials: &Trials,
        context: &Context,
    ) -> Result<()> {
        self.model.add(split.test_rows.iter().map(|&row| &trials.all()[row]), None);
        self.add_probe(split, context)?;
        self.zero_shot.take_if(|tally| !split.add_zero_shot(tally));

        let mut rng = rng(inputs.recipe.settings.seed, "baselines");
        let train = split.train();
        let train = train.subset(&stratified(&train.truth.strata(), MAX_BASELINE_IMAGES, &mut rng));
        let add_to = |tally: &mut Tally, recipe: Recipe| -> Result<()> {
            let model = fit(&train, &recipe, context)?.model;
            let trials = ComparisonSplit::trials(model, &split.test, Detail::Bare, context)?;
            tally.add(&trials, inputs.relevance.as_ref());
            Ok(())
        };

        // A run has regions only if its own method needs them, so the other methods must need none.
        // Asking questions is another kind of explanation, which the sweep compares.
        let own_method = inputs.recipe.method;
        let others = MethodName::all().filter(|method| method.name != own_method.name);
        for method in others.filter(|method| !method.needs_regions && !method.asks) {
            let recipe = split.recipe(method, &format!("the {} method", method.name));
            let untaught = Recipe { lessons: Arc::default(), only_taught: false, ..recipe };
            let new_tally = || Tally::new(inputs.dataset.design());
            add_to(self.methods.entry(method.name).or_insert_with(new_tally), untaught)?;
        }

        add_to(&mut self.random, split.random_recipe(own_method)?)?;
        if let Some(tally) = &mut self.with_words {
            add_to(
                tally,
                Recipe { only_taught: false, ..split.recipe(own_method, "all concepts") },
            )?;
        }
        Ok(())
    }

    /// A probe that fails is left out with a warning, since it is not worth losing the run for.
    fn add_probe(&mut self, split: &ComparisonSplit, context: &Context) -> Result<()> {
        let Some(tally) = &mut self.probe else { return Ok(()) };
        match split.add_probe(tally, context) {
            Err(Error::Stopped) => return Err(Error::Stopped),
            Err(error) => {
                context.warn(&format!("the linear probe is left out: {error}"));
                self.probe = None;
            }
            Ok(()) => {}
        }
        Ok(())
    }
}
