//! The whole run: dataset → embeddings → model → measures.

use std::sync::Arc;

use itertools::{Itertools, chain};

use super::folds::{accuracy_apart, cross_validate};
use super::record::by_name;
use super::thumbnail::pattern_examples;
use super::{Prepared, Run};
use crate::config::Chosen;
use crate::dataset::{Dataset, Inputs};
use crate::evaluation::{Contents, Outcome, corrections, counted, naming, warnings};
use crate::marks::IgnoredMarkCheck;
use explain_model::{Anchor, Clock, TrainingSet};
use explain_numeric::select;
use crate::{
    ConceptAnchor, Config, Context, Measures, Metrics, Model, Provenance, Result, Warnings, audit,
};

/// The training pictures of each class that a report opens with.
pub const PREVIEWED: usize = 5;

/// Trains and judges the model that `config` describes.
pub fn run(config: Config, context: &Context) -> Result<Run> {
    let mut clock = Clock::default();
    let prepared = clock.time("embedding", || Prepared::new(&config, context))?;
    Run::train(config, &prepared, clock)?.with_mark_checks(&prepared)?.with_baselines(&prepared)
}

impl Run {
    /// Trains a model, and measures it on the test pictures.
    pub(super) fn train(config: Config, prepared: &Prepared, mut clock: Clock) -> Result<Self> {
        let Prepared { inputs, unprojected, preprocessing, relevance, .. } = prepared;
        let Inputs { dataset: dataset @ Dataset { train, test, .. }, context, .. } = inputs;
        let unfixed = inputs.unfixed.as_ref().map(|all| inputs.training_set(all));
        let (method, training) = (
            inputs.method.name,
            &TrainingSet { unfixed: unfixed.as_ref(), ..inputs.training_set(train) },
        );
        let (model, anchors) =
            Model::train(method, training, &inputs.dictionary, preprocessing.clone(), &mut clock)?;

        let model = Arc::new(model);
        let (folds, mut outcomes) = clock.time("coding", || match dataset.folds {
            Some(_) => cross_validate(unprojected, prepared, &config),
            None => {
                Outcome::of_split(&unprojected.test, &model, context).map(|all| (Vec::new(), all))
            }
        })?;
        outcomes
            .iter_mut()
            .zip(dataset.leaks())
            .for_each(|(outcome, is_leaked)| outcome.why.leaked = is_leaked);
        let accuracy_apart = accuracy_apart(prepared, &config)?;
        let measures = Measures {
            accuracy_apart,
            corrected_accuracy: corrections(
                &select(&outcomes, &counted(&outcomes, &config)),
                &Vec::from_iter(dataset.lessons.iter().filter(|lesson| lesson.is_column).cloned()),
            ),
            ..Measures::of(&outcomes, &model, relevance.as_ref(), &config)
        };
        let (advice, suggested_words) = naming::advice(measures.named_share, inputs)?;
        let messages = chain!(
            warnings::of_measures(&measures),
            warnings::of_dataset(dataset),
            advice,
            naming::never_seen(&config.concepts.add, inputs)?
        );
        let messages = messages.inspect(|message| context.warn(message)).collect();
        let skipped = dataset.skipped.clone();
        let warnings = Warnings { messages, suggested_words, skipped, ..Default::default() };

        let named = |(Anchor { degrees, images }, text): (&Anchor, &String)| ConceptAnchor {
            text: text.clone(),
            degrees: *degrees,
            images: select(&train.names, images),
        };
        let rows_each = model.rows_per_picture();
        let provenance = Provenance {
            train_images: train.len() / rows_each,
            test_images: test.len() / rows_each,
            folds: dataset.folds.as_ref().map(|_| folds.len()),
            grouped_by: dataset.grouping.as_ref().map(|given| given.source.clone()),
            drew_split: dataset.is_drawn,
            seconds: clock.0,
            model_hash: Some(model.hash()),
            fallback: inputs.method.fallback.clone(),
            subject: Some(inputs.subject.clone()),
            fixes_were_given: true,
            contents: Some(Contents::of(inputs)),
            split_settings: Some(config.split_settings()),
            anchors: anchors.iter().zip(&model.concepts).map(named).collect(),
            ..Default::default()
        };
        let shown = anchors.iter().flat_map(|anchor| &anchor.images);
        let classes = (0..train.len()).into_group_map_by(|&row| train.labels[row]);
        let shown = shown
            .chain(classes.values().flat_map(|rows| rows.iter().take(PREVIEWED)))
            .filter_map(|&row| train.pictures.get(row));
        Ok(Self {
            description: dataset.description.clone(),
            config: with_choices(config, &model, prepared),
            metrics: Metrics { measures, warnings, audit: None, provenance },
            examples: pattern_examples(&anchors, model.words().len(), &train.crops()),
            pictures: by_name(shown.chain(&*test.pictures).cloned()),
            training: Some(
                (0..train.len())
                    .map(|row| {
                        (train.names[row].clone(), train.labels[row], train.signals.edges(row))
                    })
                    .collect(),
            ),
            model,
            folds,
            outcomes,
        })
    }

    /// Warns of each ignored mark that the model still leans on.
    pub(super) fn with_mark_checks(mut self, prepared: &Prepared) -> Result<Self> {
        let checks = self.mark_audit(prepared).check(&self.config.fixes.ignore)?;
        for warning in checks.iter().filter_map(IgnoredMarkCheck::warning) {
            prepared.inputs.context.warn(&warning);
            self.metrics.warnings.messages.push(warning);
        }
        Ok(self)
    }

    /// Adds the baselines and a quick audit, if the config asks for them.
    pub fn with_baselines(mut self, prepared: &Prepared) -> Result<Self> {
        let (Prepared { inputs, relevance, .. }, mut clock) = (prepared, Clock::default());
        let Metrics { measures: Measures { baselines, .. }, audit, provenance, .. } =
            &mut self.metrics;
        if self.config.report.baselines {
            *baselines = clock.time("baselines", || {
                baselines.completed(
                    inputs,
                    (&self.outcomes, &counted(&self.outcomes, &self.config)),
                    relevance.as_ref(),
                )
            })?;
            *audit = Some(clock.time("baselines", || audit::summary(inputs))?);
            provenance.seconds.extend(clock.0);
        }
        Ok(self)
    }
}

/// The config as it is saved: the user's keys as they were, and beside them what the run found and chose.
fn with_choices(mut config: Config, model: &Model, prepared: &Prepared) -> Config {
    let encoder = model.preprocessing.encoder.as_ref().map(|identity| &identity.config);
    config.concepts.copy = prepared.inputs.list.clone();
    config.chosen = Some(Chosen {
        model: encoder.map(|settled| settled.model.clone()).unwrap_or_default(),
        revision: encoder.and_then(|settled| settled.revision.clone()),
        precision: encoder.map(|settled| settled.precision),
        l2: model.l2,
        settings: prepared.origin.clone(),
    });
    config
}
