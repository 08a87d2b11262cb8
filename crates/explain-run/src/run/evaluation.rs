//! Judges a trained model on labelled pictures, with none of its training pictures at hand.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use explain_base::files::{naming_some, some_of};
use explain_base::output::Destination;
use explain_base::{Error, Result, Unusable};
use explain_model::{Cautions, Examples, Explanation, MODEL_FILE, Model, PatternExamples, Truth};
use explain_numeric::{mean, select};
use image_sets::class_key;
use itertools::Itertools;

use super::folder::read_metrics;
use super::judged::Judge;
use super::opening::TrainedModel;
use super::record::{Run, by_name};
use super::versus::compare;
use crate::config::{Config, DataKind, METRICS_FILE};
use crate::context::Context;
use crate::dataset::{Labelled, SkippedImage, numbered, with_near_duplicates};
use crate::evaluation::{
    Contents, Coverage, ExpertHelp, Measures, Metrics, Provenance, RecallCheck, Trial, Trials,
    Warnings,
};

/// A model that is ready to be judged. If it came without its run, the fields about that run have
/// their defaults.
pub struct Evaluation {
    judge: Judge,
    config: Config,
    examples: PatternExamples,
    /// What the model's run was made from.
    training: Provenance,
    context: Context,
}

/// The pictures that a model could judge. Each list has an entry for each.
struct TestSet {
    examples: Examples,
    /// Their rows in the labelled data.
    rows: Vec<usize>,
    /// The name of each picture's group. It is empty if the data declares none.
    group_names: Vec<String>,
    explanations: Vec<Explanation>,
}

impl Evaluation {
    /// Opens a run's folder or a model's file. `encoder` is as in
    /// [`Predictor::new`](crate::Predictor::new).
    pub fn new(model: &Path, encoder: Option<&str>, context: &Context) -> Result<Self> {
        let folder = if model.ends_with(MODEL_FILE) { &model.with_file_name(".") } else { model };
        let trained = if folder.join(METRICS_FILE).exists() {
            TrainedModel::read(folder)?
        } else {
            TrainedModel::alone(Model::load(model)?)
        };

        Ok(Self {
            judge: Judge::new(trained.model, encoder, context)?,
            config: trained.config,
            examples: trained.examples,
            training: trained.metrics.provenance,
            context: context.clone(),
        })
    }

    /// Whether it has an encoder. Without one it can be judged only on ready embeddings.
    pub fn has_encoder(&self) -> bool {
        self.judge.has_encoder()
    }

    /// Makes it mark pictures for review, as
    /// [`Predictor::with_cautions`](crate::Predictor::with_cautions) does.
    pub fn with_cautions(self, cautions: Cautions) -> Result<Self> {
        Ok(Self { judge: self.judge.with_cautions(cautions)?, ..self })
    }

    /// Fails if a result could not be saved in `folder`, or would replace a run that trained a
    /// model.
    pub fn check_destination(folder: &Path) -> Result<()> {
        let model_file = folder.join(MODEL_FILE);
        let is_evaluation = read_metrics(folder).is_ok_and(|it| it.provenance.is_evaluation);
        if model_file.exists() && !is_evaluation {
            return Err(Error::would_replace(model_file, "which is not an evaluation's copy"));
        }
        Run::check_destination(&Destination::Named(folder.into()), &Config::default())
    }

    /// Judges the model on labelled data, or on its test split if it has one.
    ///
    /// `images` is a folder or a table such as `--images` takes, or a `.toml` config whose `[data]`
    /// names one of those or ready embeddings. `overrides` set keys of `[data]`, as in
    /// [`Config::load`]. An `other` model is judged on the same pictures.
    pub fn judge(&self, images: &Path, overrides: &[String], other: Option<&Self>) -> Result<Run> {
        let model = &self.judge.model;
        let given = self.data_config(images, overrides)?;
        let runs_names = self.config.data.names.as_deref().filter(|file| file.is_file());
        let names = given.data.names.as_deref().or(runs_names);
        let labelled = Labelled::read(&given, model, names, &self.context)?;

        let mut warnings = Warnings::default();
        let tested = self.test_set(&labelled, &mut warnings)?;
        let examples = &tested.examples;
        if examples.is_empty() {
            return Err(nothing_to_judge(images, model, &warnings));
        }
        warnings.trained_on = self.trained_on(&labelled, &examples.names, &examples.contents);
        warnings.messages.extend(training_warning("the model", warnings.trained_on.clone()));

        let trials = self.trials(&tested, &warnings);
        let mut measures = self.measure(&trials, &labelled)?;
        if let Some(other) = other {
            let theirs = other.judge_as_rival(&labelled, &tested, &mut warnings)?;
            measures.versus = Some(compare(model, &trials, &other.judge.model, &theirs));
        }
        self.finish_warnings(&mut warnings);

        let count = examples.len();
        let provenance = Provenance {
            is_evaluation: true,
            train_images: self.training.train_images,
            test_images: count,
            model_hash: Some(model.hash()),
            subject: self.training.subject.clone(),
            screening: model.screening().cloned(),
            credit_is_estimated: model.tests_words() && labelled.ready.is_some(),
            contents: Some(Contents::of_tests(&examples.contents)),
            grouped_by: labelled.grouping.map(|given| given.source),
            ..Provenance::default()
        };
        Ok(Run {
            description: format!("An evaluation on {count} pictures from {}", images.display()),
            config: Config { data: given.data, source: Default::default(), ..self.config.clone() },
            model: model.clone(),
            examples: self.examples.clone(),
            metrics: Metrics { measures, warnings, provenance, ..Metrics::default() },
            trials,
            training: None,
            pictures: by_name(model.adapt(&examples.pictures)),
            folds: Vec::new(),
        })
    }

    fn data_config(&self, path: &Path, overrides: &[String]) -> Result<Config> {
        if path.extension().is_some_and(|ending| ending == "toml") {
            return Config::load(path, overrides);
        }
        Config::for_images(path, overrides, &self.context)
    }

    /// Explains each picture that has a class of the model's and can be read. The others are noted
    /// in `warnings`.
    fn test_set(&self, labelled: &Labelled, warnings: &mut Warnings) -> Result<TestSet> {
        let (known_rows, truth) = known_truth(&self.judge.model, labelled, warnings)?;
        let judged = self.judge.judge(labelled, &known_rows)?;

        for (index, error) in &judged.unreadable {
            self.context.warn(&format!("skipped: {error}"));
            let image = labelled.names[known_rows[*index]].clone();
            warnings.skipped.push(SkippedImage { image, problem: error.to_string() });
        }

        let rows = select(&known_rows, &judged.readable);
        let truth = truth.select(&judged.readable);
        let group_names = match &labelled.grouping {
            Some(given) => select(&given.names, &rows),
            None => Vec::new(),
        };

        let examples = Examples {
            signals: judged.signals,
            groups: numbered(&group_names, &[], judged.contents.clone(), &truth.strata()),
            truth,
            names: select(&labelled.names, &rows).into(),
            pictures: rows.iter().filter_map(|&row| labelled.pictures.get(row).cloned()).collect(),
            contents: judged.contents,
        };
        Ok(TestSet { examples, rows, group_names, explanations: judged.explanations })
    }

    /// Judges this model on the pictures that another was `tested` on. It fails unless it can read
    /// them all. Each explanation says whether its picture has leaked into this model's training.
    fn judge_as_rival(
        &self,
        labelled: &Labelled,
        tested: &TestSet,
        warnings: &mut Warnings,
    ) -> Result<Vec<Explanation>> {
        let mut judged = self.judge.untested()?.judge(labelled, &tested.rows)?;
        if let Some((_, error)) = judged.unreadable.pop() {
            return Err(error);
        }

        let trained_on = self.trained_on(labelled, &tested.examples.names, &judged.contents);
        let leaks = self.leaks(tested, trained_on.as_deref());
        for (why, is_leaked) in judged.explanations.iter_mut().zip(leaks) {
            why.leaked = is_leaked;
        }

        warnings.messages.extend(training_warning("the other model", trained_on));
        Ok(judged.explanations)
    }

    /// Adds the warning about unknown labels, and passes all the warnings on to the user.
    fn finish_warnings(&self, warnings: &mut Warnings) {
        let unknown = warnings.unknown_labels.iter();
        warnings.messages.extend(naming_some(
            "the model does not know these labels, so their pictures are counted apart:",
            unknown.map(|(label, count)| format!("{label} ({count})")),
        ));

        for message in &warnings.messages {
            self.context.warn(message);
        }
    }

    fn trials(&self, tested: &TestSet, warnings: &Warnings) -> Trials {
        let leaks = self.leaks(tested, warnings.trained_on.as_deref());
        let groups = with_near_duplicates(&tested.examples);

        let mut trials = Vec::new();
        for (row, why) in tested.explanations.iter().enumerate() {
            let mut why = why.clone();
            why.edit(|part| part.leaked = leaks[row]);
            let truth = tested.examples.truth.known_classes(row);
            trials.push(Trial::new(why, truth, groups[row], &self.judge.model));
        }
        Trials::new(trials, false)
    }

    /// For each picture, whether the model was trained on its file, or on a group of the same name.
    fn leaks(&self, tested: &TestSet, trained_on: Option<&[String]>) -> Vec<bool> {
        let trained_on: HashSet<_> = trained_on.into_iter().flatten().collect();
        let knows_group = self.training.contents.clone().unwrap_or_default().knows_group();

        let has_leaked = |(row, name): (usize, &String)| {
            trained_on.contains(name)
                || tested.group_names.get(row).is_some_and(|it| knows_group(it))
        };
        tested.examples.names.iter().enumerate().map(has_leaked).collect()
    }

    fn measure(&self, trials: &Trials, labelled: &Labelled) -> Result<Measures> {
        let model = &self.judge.model;
        let counted = trials.counted();
        let mut measures = Measures::of(trials, model, None, self.config.seed);
        measures.expert_help = ExpertHelp::of(&counted, &labelled.lessons)?;

        // The user chose which classes to judge, so it is no fault if one has no picture.
        let recalls = measures.classes.iter().filter_map(|class| class.recall);
        measures.balanced_accuracy = Some(mean(recalls));

        let cautions = &self.judge.cautions;
        measures.max_error = cautions.max_error.map(|rate| Coverage::of(&counted, model, rate));
        measures.false_alarms = cautions.false_alarms;
        measures.min_recall.clear();
        for (name, recall) in &cautions.min_recall {
            if let Some(class) = model.task().class_named(name) {
                measures.min_recall.push(RecallCheck::of(&counted, model, class, *recall));
            }
        }
        Ok(measures)
    }

    /// Those of the `names` whose `hashes` the model was trained on, if its run can tell. A run on
    /// pictures hashes their files, and a run on embeddings hashes those, so neither knows the
    /// other.
    fn trained_on(&self, data: &Labelled, names: &[String], hashes: &[u64]) -> Option<Vec<String>> {
        let was_embedded = self.config.data.kind == Some(DataKind::Npy);
        if was_embedded != data.ready.is_some() || self.training.is_evaluation {
            return None;
        }
        let trained = self.training.contents.as_ref()?.training();

        let seen = names.iter().zip(hashes).filter(|(_, hash)| trained.contains(hash));
        Some(seen.map(|(name, _)| name.clone()).collect())
    }
}

/// Puts each picture's `labels` in the model's terms. It returns the rows of the pictures that can
/// be judged with their truth, and counts the labels that the model does not know in `warnings`.
fn known_truth(
    model: &Model,
    labelled: &Labelled,
    warnings: &mut Warnings,
) -> Result<(Vec<usize>, Truth)> {
    let labels = &labelled.labels;
    let names = model.task().names();
    let index_by_key: HashMap<_, usize> = names.iter().map(|it| class_key(it)).zip(0..).collect();

    let mut sets = Vec::new();
    for of_picture in labels {
        let mut set = Vec::new();
        for label in of_picture {
            match index_by_key.get(&class_key(label)) {
                Some(&index) => set.push(index),
                None => *warnings.unknown_labels.entry(label.clone()).or_default() += 1,
            }
        }
        sets.push(set);
    }

    if model.task().is_multi_label() {
        let indices = |names: &Vec<String>| {
            names.iter().filter_map(|name| index_by_key.get(&class_key(name)).copied()).collect()
        };
        let unknown = labelled.unknown_labels.iter().map(indices).collect_vec();
        let truth = Truth::multi_label(&names, &sets).with_unknown(&unknown);
        return Ok(((0..sets.len()).collect(), truth));
    }
    if labels.iter().any(|of_picture| of_picture.len() != 1) {
        return Err(Unusable::SeveralLabels.into());
    }
    let rows = sets.iter().positions(|set| !set.is_empty()).collect();
    Ok((rows, Truth::multi_class(names, sets.concat())))
}

fn training_warning(who: &str, trained_on: Option<Vec<String>>) -> Option<String> {
    let Some(pictures) = trained_on else {
        return Some(format!(
            "whether {who} was trained on these pictures was not checked: only a run on the same \
             kind of data can tell; give the run's folder"
        ));
    };
    let problem = format!(
        "{who} was trained on {} of these pictures, which flatters its accuracy; leave them out:",
        pictures.len()
    );
    naming_some(&problem, pictures)
}

fn nothing_to_judge(images: &Path, model: &Model, warnings: &Warnings) -> Error {
    let classes = some_of(&model.task().names());
    let others = some_of(&warnings.unknown_labels.keys().cloned().collect_vec());
    let problem = format!(
        "it has no readable picture of the model's classes ({classes}), and its other labels are: \
         {others}; rename them, or give --names"
    );
    Error::file(images, problem)
}
