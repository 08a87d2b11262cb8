//! The whole run: dataset → embeddings → model → trials → measures.

use std::collections::HashMap;
use std::sync::Arc;

use explain_base::Result;
use explain_model::{Anchor, Clock, Detail, Examples, Fitted, Model, choose_words, fit};
use explain_numeric::select;
use image_sets::Picture;
use itertools::{Itertools, izip};

use super::folds::{FoldModel, accuracy_apart, cross_validate, examples_of};
use super::prepared::PreparedRun;
use super::record::{Run, TrainingPicture, by_name};
use crate::audit;
use crate::config::{Chosen, Config};
use crate::context::Context;
use crate::dataset::Inputs;
use crate::evaluation::naming::{WordFinder, folds_that_differ};
use crate::evaluation::{
    AuditSummary, ConceptAnchor, Contents, ExpertHelp, Measures, Metrics, Provenance, Trials,
    Warnings, check_sample, test, warnings,
};
use crate::origins::Origin;

/// A report opens with this many training pictures of each class.
pub const PREVIEWED_PER_CLASS: usize = 5;

/// The run warns of at most this many classes that can be told by their source.
const MAX_WARNED_CLASSES: usize = 3;

/// Trains and tests the model that `config` describes.
pub fn run(config: Config, context: &Context) -> Result<Run> {
    let mut clock = Clock::default();
    let inputs = clock.time("embedding", || Inputs::load(&config, context))?;
    let (run, prepared) = Run::train(config, inputs, clock)?;
    run.with_baselines(&prepared)
}

/// The results of testing a model.
struct Tested {
    trials: Trials,
    /// In a cross-validation, the models that gave the trials.
    folds: Vec<FoldModel>,
}

impl Run {
    /// Fits, tests, measures and records. The run has no baselines yet.
    pub(super) fn train(
        config: Config,
        inputs: Inputs,
        mut clock: Clock,
    ) -> Result<(Self, PreparedRun)> {
        let fitted = fit(&inputs.dataset.train, &inputs.recipe, &inputs.context)?;
        clock.add(&fitted.clock);
        let model = Arc::new(fitted.model.clone());

        let tested = clock.time("coding", || test_all(&model, &inputs))?;
        let measures = measure(&tested.trials, &model, &inputs)?;
        let warnings = warn(&measures, &fitted, &tested.folds, &inputs)?;

        let provenance = provenance(&config, &fitted, &tested, &inputs, clock);
        let mut run = Self {
            description: inputs.fixed.description.clone(),
            config: with_choices(config, &model, &inputs),
            examples: examples_of(&fitted),
            metrics: Metrics { measures, warnings, provenance, ..Metrics::default() },
            training: Some(training_pictures(fitted.prepared.examples())),
            pictures: pictures_to_show(&fitted, &inputs),
            model,
            trials: tested.trials,
            folds: tested.folds,
        };

        let dictionary = Some(fitted.dictionary);
        let prepared = PreparedRun { inputs, prepared: fitted.prepared, dictionary };
        run.retest(&prepared)?;
        Ok((run, prepared))
    }

    /// Tests the model for each mark and trait that it is meant to ignore, and warns of any that it
    /// may still lean on.
    fn retest(&mut self, prepared: &PreparedRun) -> Result<()> {
        self.metrics.retests = audit::retest_ignored(&self.mark_audit(prepared))?;

        // A model that has learnt nothing leans on nothing.
        if self.metrics.measures.beats_majority == Some(false) {
            for retest in self.metrics.retests.iter_mut().filter(|it| it.worked == Some(true)) {
                retest.worked = None;
                retest.finding += ", but it is not clearly better than always giving one answer";
            }
        }

        let doubtful = self.metrics.retests.iter().filter(|retest| retest.worked != Some(true));
        for warning in doubtful.map(|retest| retest.finding.clone()).collect_vec() {
            self.warn(warning, &prepared.inputs.context);
        }
        Ok(())
    }

    pub(super) fn warn(&mut self, warning: String, context: &Context) {
        context.warn(&warning);
        self.metrics.warnings.messages.push(warning);
    }

    /// Records the quick audit, and warns of what makes the accuracy misleading.
    fn add_audit(&mut self, found: AuditSummary, inputs: &Inputs) {
        let of_sources = found.origins.iter().filter(|origin| origin.is_source);
        for origins in Origin::by_class(of_sources).into_iter().take(MAX_WARNED_CLASSES) {
            self.warn(origins[0].warning(), &inputs.context);
        }
        if let Some(groups) = found.name_groups.as_ref().filter(|it| it.leaked_images > 0) {
            self.warn(groups.in_words(), &inputs.context);
        }

        let train = &inputs.fixed.train;
        let rows = train.rows_by_name();
        let names = found.origins.iter().flat_map(|it| it.examples.iter().chain(&it.against));
        let shown = names.filter_map(|name| train.pictures.get(*rows.get(name.as_str())?));
        self.pictures.extend(by_name(shown.cloned()));
        self.metrics.audit = Some(found);
    }

    /// Adds the baselines, a check of the words and a quick audit, unless the config turns them
    /// off.
    pub fn with_baselines(mut self, run: &PreparedRun) -> Result<Self> {
        if !self.config.report.baselines {
            return Ok(self);
        }

        let PreparedRun { inputs, prepared, .. } = run;
        let dictionary = match &run.dictionary {
            Some(dictionary) => dictionary.clone(),
            None => choose_words(prepared, &inputs.recipe, &inputs.context)?,
        };

        let mut clock = Clock::default();
        let own = &self.metrics.measures.baselines;
        let compare = || own.completed(inputs, prepared, &dictionary, &self.trials);
        self.metrics.measures.baselines = clock.time("baselines", compare)?;
        self.metrics.measures.word_check =
            clock.time("baselines", || check_sample(&self.trials, inputs))?;
        let found = clock.time("audit", || audit::summary(&self.mark_audit(run)))?;
        self.add_audit(found, inputs);
        self.metrics.provenance.seconds.extend(clock.seconds);
        Ok(self)
    }
}

/// Gives a trial for each test picture: from the model itself, or from the model of its fold.
fn test_all(model: &Arc<Model>, inputs: &Inputs) -> Result<Tested> {
    let dataset = &inputs.dataset;
    let (folds, mut trials) = if dataset.folds.is_some() {
        cross_validate(dataset, inputs, model, Detail::Full)?
    } else {
        (Vec::new(), test(model, &dataset.test, Some(inputs), Detail::Full, &inputs.context)?)
    };

    for (trial, is_leaked, &group) in
        izip!(&mut trials, inputs.fixed.leaks(), inputs.trial_groups())
    {
        trial.group = group;
        trial.why.edit(|why| why.leaked = is_leaked);
    }
    Ok(Tested { trials: Trials::new(trials, inputs.is_benchmark), folds })
}

fn measure(trials: &Trials, model: &Model, inputs: &Inputs) -> Result<Measures> {
    let seed = inputs.recipe.settings.seed;
    Ok(Measures {
        accuracy_apart: accuracy_apart(inputs, model)?,
        expert_help: ExpertHelp::of(&trials.counted(), &inputs.dataset.lessons)?,
        ..Measures::of(trials, model, inputs.relevance.as_ref(), seed)
    })
}

/// Collects the run's warnings, and passes each on to the user.
fn warn(
    measures: &Measures,
    fitted: &Fitted,
    folds: &[FoldModel],
    inputs: &Inputs,
) -> Result<Warnings> {
    let mut found = Warnings { skipped: inputs.dataset.skipped.clone(), ..Warnings::default() };
    found.messages.extend(warnings::of_measures(measures, inputs.fixed.is_train_chosen));
    found.messages.extend(fitted.warnings.iter().cloned());
    found.messages.extend(warnings::of_dataset(&inputs.fixed));

    if let Some(calibration) = &inputs.recipe.calibration
        && let Some(screening) = fitted.model.screening()
        && let Some(share) = measures.named_share
    {
        let finder = WordFinder {
            train: fitted.prepared.examples(),
            dictionary: &fitted.dictionary,
            recipe: &inputs.recipe,
            screening,
            calibration,
            progress: &inputs.context,
        };
        found.messages.extend(finder.class_synonyms());
        if let Some(advice) = finder.advice(share)? {
            found.messages.push(advice.warning);
            found.suggested_words = advice.suggested_words;
        }
        let of_folds = folds.iter().filter_map(|fold| fold.model.screening());
        found.messages.extend(folds_that_differ(screening, of_folds));
        found.messages.extend(finder.added_words_never_seen()?);
    }

    for message in &found.messages {
        inputs.context.warn(message);
    }
    Ok(found)
}

fn provenance(
    config: &Config,
    fitted: &Fitted,
    tested: &Tested,
    inputs: &Inputs,
    clock: Clock,
) -> Provenance {
    let dataset = &inputs.fixed;
    let named = |(anchor, text): (&Anchor, &String)| ConceptAnchor {
        text: text.clone(),
        degrees: anchor.degrees,
        images: select(&dataset.train.names, &anchor.images),
    };

    Provenance {
        train_images: dataset.train.len(),
        test_images: dataset.test.len(),
        folds: dataset.folds.is_some().then_some(tested.folds.len()),
        grouped_by: dataset.grouping.as_ref().map(|given| given.source.clone()),
        drew_split: dataset.is_drawn,
        seconds: clock.seconds,
        model_hash: Some(fitted.model.hash()),
        fallback: inputs.fallback.clone(),
        subject: Some(fitted.prepared.subject.clone()),
        screening: fitted.model.screening().cloned(),
        credit_is_estimated: fitted.model.tests_words() && !inputs.paints_words,
        fixes_were_given: true,
        contents: Some(Contents::of(inputs)),
        split_settings: Some(config.split_settings()),
        anchors: fitted.anchors.iter().zip(fitted.model.concepts()).map(named).collect(),
        ..Provenance::default()
    }
}

fn training_pictures(train: &Examples) -> Vec<TrainingPicture> {
    let record = |row: usize| TrainingPicture {
        name: train.names[row].clone(),
        classes: train.truth.classes(row),
        edges: train.signals.edges(row),
    };
    (0..train.len()).map(record).collect()
}

/// The pictures that a report may show: the concepts' examples, the first of each class, and all
/// the test pictures.
fn pictures_to_show(fitted: &Fitted, inputs: &Inputs) -> HashMap<String, Picture> {
    let train = &inputs.fixed.train;
    let mut rows = fitted.anchors.iter().flat_map(|anchor| anchor.images.clone()).collect_vec();

    let mut shown_counts = vec![0; train.truth.task().classes().len()];
    for row in 0..train.len() {
        for class in train.truth.named_classes(row) {
            shown_counts[class] += 1;
            if shown_counts[class] <= PREVIEWED_PER_CLASS {
                rows.push(row);
            }
        }
    }

    let shown = rows.into_iter().filter_map(|row| train.pictures.get(row));
    by_name(shown.chain(&*inputs.fixed.test.pictures).cloned())
}

/// The config as it is saved. The user's keys stay as they were, and what the run found and chose
/// goes beside them.
fn with_choices(mut config: Config, model: &Model, inputs: &Inputs) -> Config {
    let encoder = model.preprocessing().encoder.as_ref().map(|identity| &identity.config);
    config.concepts.copy = inputs.list.clone();
    config.chosen = Some(Chosen {
        model: encoder.map(|settled| settled.model.clone()).unwrap_or_default(),
        revision: encoder.and_then(|settled| settled.revision.clone()),
        precision: encoder.map(|settled| settled.precision),
        l2: model.l2(),
        settings: inputs.origin.clone(),
    });
    config
}
