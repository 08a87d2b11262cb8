//! Tests by cross-validation. A user can ask for that, and a run does it by itself to measure what
//! undeclared groups are worth.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use explain_base::Result;
use explain_model::{Detail, ENOUGH_HELD_OUT, Examples, Fitted, Model, PatternExamples, fit};
use explain_numeric::{MOST_NEAR_ROWS, share};
use itertools::Itertools;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::pattern_examples::pattern_examples;
use crate::dataset::{Dataset, Inputs, dealt, with_near_duplicates};
use crate::evaluation::{Trial, accuracy, test};

struct UndeclaredGroupParams {
    /// Groups are suspected once this share of the test pictures has a near-duplicate on the other
    /// side of the split.
    min_share_near: f64,
    /// The pictures are then dealt into this many folds that keep near-duplicates together.
    folds: usize,
    /// Only as many of those folds are run as it takes to test this many pictures.
    enough_tested: usize,
}

const PARAMS: UndeclaredGroupParams =
    UndeclaredGroupParams { min_share_near: 0.3, folds: 5, enough_tested: 2 * ENOUGH_HELD_OUT };

/// The model that explained one fold's test pictures.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct FoldModel {
    #[serde(serialize_with = "to_base64", deserialize_with = "from_base64")]
    pub model: Arc<Model>,
    pub examples: PatternExamples,
}

fn to_base64<S: Serializer>(model: &Arc<Model>, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(&STANDARD.encode(model.to_bytes()))
}

fn from_base64<'de, D: Deserializer<'de>>(text: D) -> Result<Arc<Model>, D::Error> {
    let bytes = STANDARD.decode(String::deserialize(text)?).map_err(de::Error::custom)?;
    Model::from_bytes(&bytes).map(Arc::new).map_err(de::Error::custom)
}

/// Draws the example pictures of a fitted model's taught concepts and patterns.
pub(super) fn examples_of(fitted: &Fitted) -> PatternExamples {
    let crops = fitted.prepared.examples().crops();
    pattern_examples(&fitted.anchors, fitted.model.words().len(), &crops)
}

/// Fits a model to each fold's training pictures, and tests it on the fold's test pictures. It
/// returns the models, and a trial for each of the dataset's test pictures, in order.
pub(super) fn cross_validate(
    dataset: &Dataset,
    inputs: &Inputs,
    run_model: &Model,
    detail: Detail,
) -> Result<(Vec<FoldModel>, Vec<Trial>)> {
    let stage = inputs.context.stage("cross-validating", dataset.test.len());
    let silent = &inputs.context.silent();
    let mut models = Vec::new();
    let mut trials = Vec::new();

    for (fold, part) in dataset.parts().enumerate() {
        let recipe = inputs.fold_recipe(&part.train);
        let fitted = fit(&part.train, &recipe, silent)?;
        let examples = examples_of(&fitted);
        let model = Arc::new(fitted.model);

        let run_atoms = Trial::match_concepts(&model, run_model);
        let tested = test(&model, &part.test, Some(inputs), detail, silent)?;
        for (&row, mut trial) in part.test_rows.iter().zip(tested) {
            trial.why.edit(|why| why.fold = Some(fold));
            trial.run_atoms = Some(run_atoms.clone());
            trials.push((row, trial));
        }

        models.push(FoldModel { model, examples });
        stage.advance(part.test_rows.len())?;
    }

    trials.sort_by_key(|(row, _)| *row);
    Ok((models, trials.into_iter().map(|(_, trial)| trial).collect()))
}

/// The accuracy when near-duplicates stay on one side of each split. It is measured only if many
/// test pictures have a near-duplicate among the training pictures.
pub(super) fn accuracy_apart(inputs: &Inputs, run_model: &Model) -> Result<Option<f64>> {
    // Each fold applies the fixes to its training pictures. Its test pictures stay as they were.
    let dataset = &inputs.dataset;
    if inputs.is_benchmark || dataset.train.len() > MOST_NEAR_ROWS {
        return Ok(None);
    }

    // Either way, the test pictures come last.
    let all = if dataset.folds.is_some() { dataset.test.clone() } else { dataset.pooled() };
    let groups = with_near_duplicates(&all);
    if share_with_near_duplicate(dataset, &groups) < PARAMS.min_share_near {
        return Ok(None);
    }

    let all = Examples { groups, ..all };
    let mut folds = dealt(&all, PARAMS.folds, inputs.recipe.settings.seed);
    folds.truncate((PARAMS.enough_tested * PARAMS.folds).div_ceil(all.len()));
    let Ok(kept_apart) = dataset.clone().folded(all, &folds) else { return Ok(None) };

    let (_, trials) = cross_validate(&kept_apart, inputs, run_model, Detail::Bare)?;
    Ok(Some(accuracy(&trials)))
}

/// Among the test pictures that are not known to have leaked, the share whose group of
/// near-duplicates reaches into another split or fold. `groups` ends with the test pictures'.
fn share_with_near_duplicate(dataset: &Dataset, groups: &[usize]) -> f64 {
    let first_test = groups.len() - dataset.test.len();
    let sides = match &dataset.folds {
        Some(folds) => folds.of_test.clone(),
        None => (0..groups.len()).map(|row| usize::from(row >= first_test)).collect(),
    };
    let sides_by_group = groups.iter().zip(sides).into_group_map();

    let counted = dataset.leaks().into_iter().positions(|is_leaked| !is_leaked);
    share(counted.map(|row| !sides_by_group[&groups[first_test + row]].iter().all_equal()))
}
