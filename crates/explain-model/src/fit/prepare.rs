//! The first stage of a fit. It learns the preprocessing, and applies that and the user's fixes to
//! the training pictures.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use concept_dict::ConceptDictionary;
use explain_base::{Progress, Result, Unusable};
use explain_numeric::{Splitter, near_groups};
use image_sets::WHOLE;

use super::hidden_signs::hidden_by_crop;
use super::lessons::{check_lessons, embed_lesson};
use super::subject_choice::{SubjectChoice, small_side};
use crate::embedder::Embedder;
use crate::examples::Examples;
use crate::fixes::Fixes;
use crate::focus::{Focus, Views};
use crate::lesson::Lesson;
use crate::marks::learn_projection;
use crate::preprocessing::{Preprocessing, cut_to_windows};
use crate::recipe::{Purpose, Recipe, Vocabulary};
use crate::settings::Solver;
use crate::taught::{ConceptQuality, TeachingSet};
use crate::training_set::{ClassNames, TrainingSet};
use crate::trait_removal::with_traits_removed;
use crate::truth::Truth;

/// Training pictures that are ready to be coded.
#[derive(Clone)]
pub struct Prepared {
    /// The steps that the pictures went through, which the model will repeat.
    pub preprocessing: Preprocessing,
    /// What the pictures were taken to be of, and why.
    pub subject: SubjectChoice,
    /// The fixed and cropped pictures, with any ignored marks still in them.
    pub unprojected: Examples,
    /// The lessons, with all their examples embedded.
    pub lessons: Arc<[Lesson]>,
    class_names: ClassNames,
    pub(super) fixed: Stage,
    /// The cropped pictures before the user's fixes, if there are any fixes.
    pub(super) unfixed: Option<Stage>,
    /// The classes that the fixed pictures had before any relabelling.
    pub(super) original_truth: Truth,
    pub(super) left_out: LeftOut,
}

/// The pictures that the user's fixes leave out, with their original classes. They are preprocessed
/// like the others, since a model's promises are still checked against them.
#[derive(Clone)]
pub(super) struct LeftOut {
    pub examples: Examples,
    pub views: Views,
    /// For each, the row of a fixed picture of the same group, if there is one.
    pub group_mates: Vec<Option<usize>>,
}

/// The training pictures at one point of their preparation.
#[derive(Clone)]
pub(super) struct Stage {
    pub examples: Examples,
    pub views: Views,
    pub strata: Vec<usize>,
    joined_groups: OnceLock<Vec<usize>>,
}

/// Does all that a fit does before it chooses its words. An audit uses this to see the training
/// pictures as a model saw them.
pub fn prepare(examples: &Examples, recipe: &Recipe, progress: &Progress) -> Result<Prepared> {
    check_lessons(recipe)?;
    let encoder = recipe.encoder.as_deref();

    // A comparison's examples were put in order before their embeddings were preprocessed.
    let examples = match recipe.purpose {
        Purpose::Prediction => &examples.clone().in_canonical_order(),
        Purpose::Comparison(_) => examples,
    };

    let has_windows = encoder.is_some() && recipe.settings.seen.subject != "whole";
    let examples = &match encoder.filter(|_| has_windows) {
        Some(encoder) => with_windows(examples, encoder, progress)?,
        None => examples.clone(),
    };

    // The subject and the marks are learnt before the other fixes. A small fix then moves no crop,
    // and a picture that is left out can still show a mark.
    let mut subject = SubjectChoice::new(examples, recipe)?;
    let mut preprocessing = Preprocessing {
        encoder: encoder.map(|encoder| encoder.description()),
        tones: recipe.tones,
        has_windows,
        subject: subject.cropped().cloned(),
        ..Preprocessing::default()
    };
    let signals =
        preprocessing.crop_windows(&examples.pictures, examples.signals.clone(), encoder)?;
    let mut cropped = examples.with_signals(signals);
    if subject.is_automatic(recipe)
        && !recipe.lessons.is_empty()
        && let Some(cause) = hidden_by_crop(examples, &cropped, &preprocessing, recipe)?
    {
        subject = subject.without_crop(&cause);
        preprocessing.subject = None;
        cropped = examples.clone();
    }
    subject.count_crops(&cropped);

    let marks = &recipe.fixes.ignore;
    if !marks.is_empty() {
        let encoder = encoder.ok_or(Unusable::NoMarks)?;
        let projection = learn_projection(marks, &cropped, &preprocessing, encoder, progress)?;
        preprocessing.projection = Some(projection);
    }

    let unprojected = recipe.fixes.apply(&cropped, progress)?;
    if unprojected.is_empty() {
        return Err(Unusable::Labels.into());
    }

    // A trait is learnt within each class, so it needs the corrected labels.
    let traits = &recipe.fixes.ignore_traits;
    preprocessing.projection = with_traits_removed(preprocessing.projection, traits, &unprojected)?;
    let projected = unprojected.projected(preprocessing.projection.as_ref());
    preprocessing.small_side = small_side(&projected.pictures);

    let (focus, views) = fit_focus(&projected, recipe)?;
    preprocessing.focus = focus;

    let kept_rows = recipe.fixes.kept_rows(&cropped);
    let original_truth = cropped.truth.select(&kept_rows);
    let other_rows = (0..cropped.len()).filter(|row| kept_rows.binary_search(row).is_err());
    let left_out = cropped.subset(&Vec::from_iter(other_rows));
    let left_out = LeftOut::new(&left_out, &projected, &preprocessing)?;

    let mut unfixed = None;
    if !recipe.fixes.is_empty() {
        let views = preprocessing.views(&cropped.signals, views.head_count())?;
        unfixed = Some(Stage::new(cropped, views));
    }

    let embed = |lesson| embed_lesson(lesson, &projected, &preprocessing, encoder);
    let lessons = recipe.lessons.iter().map(embed).collect::<Result<_>>()?;
    let mut fixed = Stage::new(projected, views);
    if let Purpose::Comparison(_) = recipe.purpose {
        // A comparison's examples have their near-duplicates grouped already.
        fixed.joined_groups = fixed.examples.groups.clone().into();
    }
    Ok(Prepared {
        preprocessing,
        subject,
        unprojected,
        lessons,
        class_names: embed_class_names(&fixed.examples, recipe)?,
        fixed,
        unfixed,
        original_truth,
        left_out,
    })
}

/// Cuts each very long picture to the window that holds its content, and says how many there are.
fn with_windows(
    examples: &Examples,
    encoder: &dyn Embedder,
    progress: &Progress,
) -> Result<Examples> {
    let signals = cut_to_windows(&examples.pictures, examples.signals.clone(), encoder)?;

    let count = (0..examples.len()).filter(|&row| signals.edges(row) != WHOLE).count();
    if count > 0 {
        progress.note(&format!(
            "{count} training pictures are very long with empty ends, so each is judged by the \
             window that holds its content; --subject whole judges all of each"
        ));
    }
    Ok(examples.with_signals(signals))
}

fn embed_class_names(train: &Examples, recipe: &Recipe) -> Result<ClassNames> {
    let names = recipe.spoken_names();
    let Some(encoder) = &recipe.encoder else { return Ok(ClassNames::default()) };
    if names.is_empty() || recipe.calibration.is_none() {
        return Ok(ClassNames::default());
    }

    let named_classes = train.truth.task().named_classes();
    let classes = recipe.class_words.iter().map(|&(_, index)| named_classes[index]).collect();
    Ok(ClassNames { embeddings: encoder.embed_texts(&names)?, classes })
}

/// Gives each label's head a view of its own, if the labels have names and the pictures have
/// regions. Otherwise all heads see the picture's embedding.
fn fit_focus(train: &Examples, recipe: &Recipe) -> Result<(Option<Focus>, Views)> {
    let task = train.truth.task();
    let names: Option<Vec<String>> =
        task.heads().map(|head| recipe.spoken_name(head).cloned()).collect();

    if task.is_multi_label()
        && let Some(names) = names
        && let Some(encoder) = &recipe.encoder
        && let Some(calibration) = &recipe.calibration
    {
        let texts = encoder.embed_texts(&names)?;
        let (focus, views) = Focus::fit(texts.view(), calibration, &train.signals)?;
        return Ok((Some(focus), views));
    }
    Ok((None, Views::shared(train.signals.clone(), task.heads().len())))
}

impl LeftOut {
    fn new(cropped: &Examples, kept: &Examples, preprocessing: &Preprocessing) -> Result<Self> {
        let examples = cropped.projected(preprocessing.projection.as_ref());
        let views = preprocessing.views(&examples.signals, kept.truth.task().heads().len())?;

        let mut row_by_group: HashMap<_, _> = examples.groups.iter().map(|it| (it, None)).collect();
        for (row, group) in kept.groups.iter().enumerate() {
            row_by_group.entry(group).and_modify(|mate| *mate = Some(row));
        }
        let group_mates = examples.groups.iter().map(|group| row_by_group[group]).collect();
        Ok(Self { examples, views, group_mates })
    }
}

impl Stage {
    fn new(examples: Examples, views: Views) -> Self {
        Self { strata: examples.truth.strata(), examples, views, joined_groups: OnceLock::new() }
    }

    /// The groups that validation keeps whole. Near-duplicates join the declared groups, since they
    /// would flatter every probability and promise.
    pub fn joined_groups(&self) -> &[usize] {
        self.joined_groups.get_or_init(|| {
            let declared = Splitter { labels: &self.strata, groups: &self.examples.groups };
            near_groups(self.examples.signals.whole().embeddings.view(), declared)
        })
    }

    /// The training set that has these pictures, and is otherwise like `other`.
    pub fn in_place_of<'a>(&'a self, other: TrainingSet<'a>) -> TrainingSet<'a> {
        TrainingSet {
            signals: &self.examples.signals,
            views: &self.views,
            names: &self.examples.names,
            contents: &self.examples.contents,
            truth: &self.examples.truth,
            strata: &self.strata,
            groups: &self.examples.groups,
            ..other
        }
    }
}

impl Prepared {
    /// The pictures that the model learns from: fixed, cropped, and without the ignored marks.
    pub fn examples(&self) -> &Examples {
        &self.fixed.examples
    }

    /// The number of pictures that the fixes relabelled or left out.
    pub(super) fn changed_count(&self) -> usize {
        let truth = &self.examples().truth;
        let is_relabelled =
            |&row: &usize| truth.known_classes(row) != self.original_truth.known_classes(row);
        (0..truth.len()).filter(is_relabelled).count() + self.left_out.examples.len()
    }

    /// What each head sees of those pictures.
    pub fn views(&self) -> &Views {
        &self.fixed.views
    }

    /// The examples of a model to compare with. They are the prepared ones, with near-duplicates
    /// grouped already, so that each comparison need not search for those again.
    pub fn comparison_examples(&self) -> Examples {
        Examples { groups: self.fixed.joined_groups().to_vec(), ..self.examples().clone() }
    }

    /// A copy for fitting a model that will be given pictures which are cropped and projected
    /// already, as the test pictures of a comparison are.
    pub fn for_preprocessed_pictures(&self) -> Self {
        let preprocessing = Preprocessing {
            has_windows: false,
            subject: None,
            projection: None,
            ..self.preprocessing.clone()
        };
        Self { preprocessing, ..self.clone() }
    }

    /// The recipe of a model to compare with, which is fitted to the prepared
    /// [examples](Self::comparison_examples) with exactly these words. It does not repeat the steps
    /// that those pictures have been through. Progress reports call it `name`.
    pub fn comparison(
        &self,
        recipe: &Recipe,
        dictionary: Arc<ConceptDictionary>,
        name: &str,
    ) -> Recipe {
        let mut settings = recipe.settings.clone();
        settings.seen.subject = "whole".into();
        settings.seen.names.clear();
        // It chooses its own regularisation, since the one that suits the model may hobble it.
        settings.classifier.l2 = None;
        // That solver cannot tie weights, and the user did not ask for this model's method.
        if settings.classifier.solver == Solver::Sgd {
            settings.grounding.tie = 0.0;
        }

        Recipe {
            settings,
            vocabulary: Vocabulary::exactly(dictionary),
            lessons: self.lessons.clone(),
            fixes: Fixes::default(),
            may_crop: false,
            purpose: Purpose::Comparison(name.into()),
            ..recipe.clone()
        }
    }

    /// Learns one lesson from these pictures. It returns how well the concept is recognised, and
    /// the rows of `count` pictures without an answer that are best judged next.
    pub fn try_lesson(
        &self,
        lesson: &Lesson,
        recipe: &Recipe,
        count: usize,
    ) -> Result<(ConceptQuality, Vec<usize>)> {
        let encoder = recipe.encoder.as_deref();
        let lesson = embed_lesson(lesson, self.examples(), &self.preprocessing, encoder)?;
        let set = TeachingSet::of_examples(self.examples(), recipe.settings.seed);
        Ok(lesson.learn_alone(&set, count))
    }

    pub(super) fn training_set<'a>(
        &'a self,
        recipe: &'a Recipe,
        progress: &'a Progress,
    ) -> TrainingSet<'a> {
        let examples = self.examples();
        TrainingSet {
            signals: &examples.signals,
            views: &self.fixed.views,
            names: &examples.names,
            contents: &examples.contents,
            truth: &examples.truth,
            strata: &self.fixed.strata,
            groups: &examples.groups,
            words: &[],
            class_names: &self.class_names,
            lessons: &self.lessons,
            only_taught: recipe.only_taught,
            calibration: recipe.calibration.as_deref(),
            settings: &recipe.settings,
            progress,
            unfixed: None,
        }
    }
}
