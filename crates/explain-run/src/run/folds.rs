//! Tests by cross-validation: of every picture when the user asks, and of near pictures kept apart.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use itertools::Itertools;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::Prepared;
use super::thumbnail::pattern_examples;
use crate::dataset::{Dataset, Examples, dealt};
use crate::evaluation::{Outcome, accuracy};
use explain_model::{Clock, ENOUGH_HELD_OUT, TrainingSet};
use explain_numeric::{Splitter, near_groups, share};
use crate::{Config, Model, PatternExamples, Result};

const FOLDS: usize = 5;
/// Groups are suspected when this share of the test pictures is near a training picture.
const MANY: f64 = 0.3;

/// The model that explained one fold's pictures.
#[derive(Clone, Serialize, Deserialize)]
pub struct FoldModel {
    #[serde(serialize_with = "to_text", deserialize_with = "from_text")]
    pub model: Arc<Model>,
    pub examples: PatternExamples,
}

fn to_text<S: Serializer>(model: &Arc<Model>, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(&STANDARD.encode(model.to_bytes()))
}

fn from_text<'de, D: Deserializer<'de>>(text: D) -> Result<Arc<Model>, D::Error> {
    let bytes = STANDARD.decode(String::deserialize(text)?).map_err(de::Error::custom)?;
    Model::from_bytes(&bytes).map(Arc::new).map_err(de::Error::custom)
}

/// Each fold's model, and an outcome per test picture. `dataset` still has any marks that are ignored.
pub(super) fn cross_validate(
    dataset: &Dataset,
    prepared: &Prepared,
    config: &Config,
) -> Result<(Vec<FoldModel>, Vec<Outcome>)> {
    let Prepared { inputs, preprocessing, .. } = prepared;
    // What the run chose on all the pictures, or its user named, is not for a fold to know.
    let (mut settings, context) = (config.settings(), &inputs.context.silent());
    settings.seen.names.clear();
    let stage = inputs.context.stage("cross-validating", dataset.test.len());
    let (mut models, mut outcomes) = (Vec::new(), Vec::new());
    for (rows, Dataset { train, test, .. }) in dataset.parts() {
        let train = train.projected(preprocessing.projection.as_ref());
        let training = TrainingSet { settings: &settings, context, ..inputs.training_set(&train) };
        let (model, anchors) = Model::train(
            inputs.method.name,
            &training,
            &inputs.dictionary,
            preprocessing.clone(),
            &mut Clock::default(),
        )?;
        let model = Arc::new(model);
        let mut tested = Outcome::of_split(&test, &model, context)?;
        tested.iter_mut().for_each(|outcome| outcome.why.fold = Some(models.len()));
        stage.advance(rows.len())?;
        outcomes.extend(rows.into_iter().zip(tested));
        models.push(FoldModel {
            examples: pattern_examples(&anchors, model.words().len(), &train.crops()),
            model,
        });
    }
    Ok((
        models,
        outcomes.into_iter().sorted_by_key(|(row, _)| *row).map(|(_, outcome)| outcome).collect(),
    ))
}

/// The accuracy when near pictures stay together, if many test pictures have such a one in training.
pub(super) fn accuracy_apart(prepared: &Prepared, config: &Config) -> Result<Option<f64>> {
    let dataset = &prepared.unprojected;
    if config.data.official().is_some()
        || dataset.labels.is_some()
        || dataset.train.len() > explain_numeric::MOST_NEAR_ROWS
    {
        return Ok(None);
    }
    let all = dataset.folds.as_ref().map_or_else(|| dataset.pooled(), |_| dataset.test.clone());
    let sides = dataset.folds.clone().unwrap_or_else(|| {
        (0..all.len()).map(|row| usize::from(row >= dataset.train.len())).collect()
    });
    let groups = near_groups(
        all.signals.whole().embeddings.view(),
        Splitter { labels: &all.labels, groups: &all.groups },
    );
    let (homes, first_test) =
        (groups.iter().zip(&sides).into_group_map(), all.len() - dataset.test.len());
    let counted = dataset.leaks().into_iter().positions(|is_leaked| !is_leaked);
    if share(counted.map(|row| !homes[&groups[first_test + row]].iter().all_equal())) < MANY {
        return Ok(None);
    }
    let all = Examples { groups, ..all };
    let mut folds = dealt(&all, FOLDS, config.seed);
    folds.truncate((ENOUGH_HELD_OUT * FOLDS * 2).div_ceil(all.len()));
    let Ok(apart) = dataset.clone().folded(all, &folds) else { return Ok(None) };
    Ok(Some(accuracy(&cross_validate(&apart, prepared, config)?.1)))
}
