//! Converts the run folders of earlier releases to today's form, as they are opened.

use std::collections::HashMap;

use explain_base::files::{digest, read_text};
use explain_base::output::{Manifest, OutputFolder};
use explain_model::{ConceptKind, Explanation, Model};
use explain_numeric::wilson;

use super::folder::FORMAT_VERSION;
use super::record::{Run, TrainingPicture};
use crate::config::{CONFIG_FILE, Config};
use crate::evaluation::per_class;

/// Brings a run that was just read up to date.
pub(super) fn upgrade(run: &mut Run) {
    if run.metrics.provenance.format_version == FORMAT_VERSION {
        return;
    }
    add_class_measures(run);
    if run.model.task().is_multi_label() {
        join_rows_of_each_picture(run);
        count_accuracy_by_picture(run);
    }
    run.metrics.provenance.format_version = FORMAT_VERSION;
}

/// The first release stored neither a confidence interval nor each class's measures.
fn add_class_measures(run: &mut Run) {
    let measures = &mut run.metrics.measures;
    if measures.classes.len() != run.model.classes().len() {
        let count = run.trials.counted_rows().len();
        measures.accuracy_interval = wilson(measures.accuracy.clamp(0.0, 1.0), count);
        measures.classes = per_class(&run.trials, &run.model);
    }
}

/// The third release recorded a picture with several labels once for each label.
fn join_rows_of_each_picture(run: &mut Run) {
    let head_count = run.model.heads().len();
    if let Some(contents) = &mut run.metrics.provenance.contents {
        contents.thin_out(head_count);
    }

    let join = |rows: &[TrainingPicture]| TrainingPicture {
        classes: rows.iter().flat_map(|row| row.classes.clone()).collect(),
        ..rows[0].clone()
    };
    if let Some(training) = &mut run.training {
        *training = training.chunks(head_count).map(join).collect();
    }
}

/// The third release counted a multi-label run's accuracy by yes-or-no answers. Today's reports
/// would present that figure as a share of pictures, so it is counted again.
fn count_accuracy_by_picture(run: &mut Run) {
    let measures = &mut run.metrics.measures;
    let stored = measures.clone();
    measures.measure_accuracy(&run.trials, &run.model, None);
    measures.concept_precision = stored.concept_precision;
    measures.holding_back.clear();

    // The folder does not say which pictures share a group, so each group counts as one picture.
    if let Some(group_count) = stored.test_groups {
        measures.test_groups = Some(group_count);
        measures.accuracy_interval = wilson(measures.accuracy, group_count);
        measures.beats_majority = None;
    }

    for (class, of_class) in measures.classes.iter_mut().enumerate() {
        of_class.threshold = run.model.threshold_of(class);
    }
}

/// Numbers the concepts in explanations of the first release, which named them only by their text.
pub(super) struct AtomNumbering<'a> {
    concepts: &'a [String],
    atom_by_text: HashMap<&'a String, usize>,
}

impl<'a> AtomNumbering<'a> {
    pub fn of(model: &'a Model) -> Self {
        let concepts = model.concepts();
        Self { concepts, atom_by_text: concepts.iter().zip(0..).collect() }
    }

    /// Returns nothing if the explanation names a concept that the model lacks.
    pub fn numbered(&self, mut why: Explanation) -> Option<Explanation> {
        for concept in &mut why.concepts {
            let is_whole = concept.kind == ConceptKind::Whole;
            if !is_whole && self.concepts.get(concept.atom) != Some(&concept.text) {
                concept.atom = *self.atom_by_text.get(&concept.text)?;
            }
        }
        Some(why)
    }
}

/// Lets a `new` run replace a run of the first two releases, whose folder has no manifest to show
/// which files this program wrote. The old config may be replaced only if that loses nothing.
pub(super) fn adopt_files(folder: &mut OutputFolder, own_files: &[&str], new: &Config) {
    let Ok(None) = Manifest::read(folder.path()) else { return };
    let Ok(model) = Model::load(folder.path()) else { return };
    for name in own_files {
        folder.adopt(name);
    }

    let path = folder.path().join(CONFIG_FILE);
    let Ok(old) = Config::load(&path, &[]) else { return };
    let Ok(text) = read_text(&path) else { return };

    let hash_signs = |text: &str| text.matches('#').count();
    let has_comments =
        toml::to_string(&old).is_ok_and(|bare| hash_signs(&bare) != hash_signs(&text));
    if !has_comments && what_is_asked(&old, &model) == what_is_asked(new, &model) {
        folder.adopt(CONFIG_FILE);
    }
}

/// A hash of a config that ignores what those releases filled in or did not yet have.
fn what_is_asked(config: &Config, model: &Model) -> String {
    let mut config = Config { chosen: None, ..config.clone() };
    config.seen.subject.clear();
    config.concepts.copy = None;
    config.coding.method.get_or_insert(model.method());
    config.data.white = config.data.white.or(model.preprocessing().tones.white);
    config.encoder.model = clip_embed::full_name(&config.encoder.model).into();
    digest(config)
}
