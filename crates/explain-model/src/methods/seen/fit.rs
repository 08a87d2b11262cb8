//! Learns the atoms of the seen method, and codes each training picture with atoms that were learnt
//! without it.
//!
//! A pattern is the mean of some pictures of one class. A classifier that learnt from codes made
//! with a picture's own mean would trust patterns more than any new picture can justify.

use std::sync::Arc;

use explain_base::{Result, Unusable};
use explain_numeric::{best_of, centred, mean_row, parallel, select, unit};
use itertools::Itertools;
use ndarray::{Array1, Array2, ArrayView2, Axis, concatenate, s};

use super::coding::{Header, Seen, code_each_picture};
use super::params::PARAMS;
use super::pattern_texts::pattern_texts;
use super::patterns::Sample;
use super::pursuit::Atoms;
use crate::anonymity::{FEWEST_AVERAGED, distinct_rows, rows_to_average};
use crate::grounding::{Calibration, Detector, Rivals, Sighting};
use crate::methods::anchor::{Anchor, means, pull_toward};
use crate::methods::method::{CodesByHead, FittedMethod};
use crate::screening::{Screening, Survey, screen};
use crate::signals::spread;
use crate::training_set::TrainingSet;
use crate::truth::ranks;

pub(super) fn fit(training: &TrainingSet, texts: ArrayView2<f32>) -> Result<FittedMethod> {
    let sample = Sample::of(training);
    let ScreenedWords { detector, sightings, screening } =
        screened_words(training, texts, &sample)?;

    let image_mean = training.views.mean();
    let learner = AtomLearner::new(training, &sample, &image_mean, &detector, &sightings);

    // The last of these is learnt from the whole sample, and each other one without a fold.
    let fold_count = sample.folds.iter().flatten().max().map_or(0, |last| last + 1);
    let held_out_folds = (0..fold_count).map(Some).chain([None]);
    let mut learnt = parallel::map(held_out_folds, |fold| learner.learn_without(fold));
    let (atoms, mut anchors) = learnt.remove(fold_count);
    let atoms_by_fold = learnt.into_iter().map(|(atoms, _)| atoms).collect_vec();

    let patterns = atoms.rows.slice(s![atoms.word_count.., ..]);
    anchors.extend(learner.pattern_examples(patterns));
    for anchor in &mut anchors {
        anchor.images = select(&sample.rows, &anchor.images);
    }

    let pattern_texts = pattern_texts(&sample, &sightings, training)?;

    let header = header(training, &detector, &sample, screening);
    let method = Seen { detector, image_mean, atoms, header };
    let codes = cross_fitted_codes(&method, &atoms_by_fold, training, &sample, &sightings)?;
    Ok(FittedMethod {
        method: Arc::new(method),
        anchors,
        pattern_texts,
        training_codes: Some(codes),
    })
}

/// The words as the method will look for them.
struct ScreenedWords {
    detector: Detector,
    /// The words that are seen in each picture of the sample.
    sightings: Vec<Vec<Sighting>>,
    screening: Screening,
}

/// Looks for the words in the sample, and sets aside those that would explain nothing.
fn screened_words(
    training: &TrainingSet,
    texts: ArrayView2<f32>,
    sample: &Sample,
) -> Result<ScreenedWords> {
    let source = training.signals.regions()?;
    let calibration = training.calibration.ok_or(Unusable::NeedsRegions)?;
    let detector = Detector {
        rivals: Rivals::new(training.class_names.embeddings.view(), calibration),
        one_word_per_place: true,
        ..Detector::new(texts, calibration, threshold(training, calibration))
    };

    let rows = &sample.rows;
    let mut sightings = detector.sightings(|row| source.get(row), rows, training.progress)?;
    let screening = screen(&Survey {
        training,
        calibration,
        detector: &detector,
        rows,
        sightings: &sightings,
    })?;

    let detector = Detector { set_aside: screening.words_set_aside(texts.nrows()), ..detector };
    for seen in &mut sightings {
        seen.retain(|sighting| detector.may_name(sighting.word));
    }
    Ok(ScreenedWords { detector, sightings, screening })
}

/// The evidence that a word needs, if it is not the calibration's own threshold.
fn threshold(training: &TrainingSet, calibration: &Calibration) -> Option<f64> {
    let is_cropped = training.signals.crops.is_some();
    let for_crops = is_cropped.then(|| f64::from(calibration.threshold + PARAMS.crop_margin));
    training.settings.seen.threshold.or(for_crops)
}

fn header(
    training: &TrainingSet,
    detector: &Detector,
    sample: &Sample,
    screening: Screening,
) -> Header {
    let settings = training.settings;
    Header {
        threshold: detector.threshold,
        pattern_entries: settings.seen.patterns,
        tie: settings.grounding.tie,
        trace_maps: settings.seen.trace_maps,
        drop_filler: settings.seen.drop_filler,
        test_words: settings.seen.test_words,
        one_word_per_place: detector.one_word_per_place,
        screening,
        pattern_heads: sample.patterns.iter().map(|pattern| pattern.head).collect(),
    }
}

/// Codes each training picture with the atoms that were learnt without its fold.
fn cross_fitted_codes(
    method: &Seen,
    atoms_by_fold: &[Atoms],
    training: &TrainingSet,
    sample: &Sample,
    sample_sightings: &[Vec<Sighting>],
) -> Result<CodesByHead> {
    let views = training.views;
    let source = training.signals.regions()?;
    let find_words = method.detector.scanner();
    let stage = training.progress.stage("coding the training pictures", views.len());

    code_each_picture(views, &|count| stage.advance(count), |row| {
        // No atom was learnt from a picture outside the sample.
        let (fold, sightings) = match sample.rows.binary_search(&row) {
            Ok(index) => (sample.folds[index], &sample_sightings[index]),
            Err(_) => (None, &find_words(&source.get(row)?)?.sightings),
        };
        let atoms = fold.map_or(&method.atoms, |fold| &atoms_by_fold[fold]);
        method.code_with(atoms, views, row, sightings, training.settings.coding)
    })
}

/// Learns atoms from the sample, or from all of it but one fold. Pictures go by their index in the
/// sample.
struct AtomLearner<'a> {
    training: &'a TrainingSet<'a>,
    sample: &'a Sample,
    /// Each word's direction before it is anchored.
    word_directions: &'a Array2<f32>,
    /// For each word, the pictures that it is anchored on.
    word_matches: Vec<Vec<usize>>,
    /// For each pattern, the pictures whose mean is its atom.
    pattern_pictures: Vec<Vec<usize>>,
    /// For each head, its centred unit view of each picture.
    images_by_head: Vec<Array2<f32>>,
    /// The mean of those over the heads. Words are anchored on it, since all heads share them.
    mean_images: Array2<f32>,
}

impl<'a> AtomLearner<'a> {
    fn new(
        training: &'a TrainingSet<'a>,
        sample: &'a Sample,
        image_mean: &Array1<f32>,
        detector: &'a Detector,
        sightings: &[Vec<Sighting>],
    ) -> Self {
        let images_by_head = parallel::map(training.truth.task().heads(), |head| {
            let embeddings = training.views.of_head(head).select(Axis(0), &sample.rows);
            centred(embeddings.view(), image_mean.view())
        });

        let mut mean_images = Array2::zeros((sample.rows.len(), image_mean.len()));
        for images in &images_by_head {
            mean_images += images;
        }
        mean_images /= images_by_head.len() as f32;

        let word_directions = &detector.directions;
        let is_anchored = training.settings.seen.anchor > 0.0;
        let sightings = if is_anchored { sightings } else { &[] };
        let word_matches = clearest_sightings(sightings, word_directions.nrows(), &mean_images);

        let pattern_pictures = parallel::map(&sample.patterns, |pattern| {
            rows_to_average(images_by_head[pattern.head].view(), &pattern.members)
        });
        Self {
            training,
            sample,
            word_directions,
            word_matches,
            pattern_pictures,
            images_by_head,
            mean_images,
        }
    }

    /// Returns the atoms, and how each word was anchored.
    fn learn_without(&self, fold: Option<usize>) -> (Atoms, Vec<Anchor>) {
        let matches = self.word_matches.iter().map(|all| self.outside(fold, all)).collect_vec();
        let targets = means(self.mean_images.view(), &matches);
        let strength = self.training.settings.seen.anchor as f32;
        let pull = |support: f32| strength * support;
        let all_matches = self.word_matches.clone();
        let (words, anchors) = pull_toward(self.word_directions, &targets, all_matches, pull);

        let rows = concatenate![Axis(0), words, self.pattern_atoms(fold)];
        (Atoms::new(rows, words.nrows(), self.whitening(fold)), anchors)
    }

    /// Those of the `pictures` that are not in the fold, or all of them if that would leave none.
    fn outside(&self, fold: Option<usize>, pictures: &[usize]) -> Vec<usize> {
        let is_used = |&index: &usize| fold.is_none() || self.sample.folds[index] != fold;
        let used = pictures.iter().copied().filter(is_used).collect_vec();
        if used.is_empty() { pictures.to_vec() } else { used }
    }

    fn pattern_atoms(&self, fold: Option<usize>) -> Array2<f32> {
        let mut atoms = Array2::zeros((self.sample.patterns.len(), self.mean_images.ncols()));
        for (index, pattern) in self.sample.patterns.iter().enumerate() {
            let pictures = self.outside(fold, &self.pattern_pictures[index]);
            let images = self.images_by_head[pattern.head].select(Axis(0), &pictures);
            atoms.row_mut(index).assign(&mean_row(images.view()));
        }

        let mut atoms = unit(atoms);
        // Pictures that are all equal have no direction from their mean, but an atom needs one.
        for mut atom in atoms.outer_iter_mut() {
            if atom.iter().all(|&value| value == 0.0) {
                atom[0] = 1.0;
            }
        }
        atoms
    }

    /// Measures how pictures differ within their classes, and returns the matrix that shrinks that.
    fn whitening(&self, fold: Option<usize>) -> Array2<f32> {
        let pictures = self.outside(fold, &(0..self.sample.rows.len()).collect_vec());
        let heads = self.training.truth.task().heads();

        // With many heads, an even selection of their views is enough.
        let step = (heads.len() * pictures.len()).div_ceil(PARAMS.max_pictures).max(1);
        let is_known = |&(head, index): &(usize, usize)| {
            self.training.truth.is_known(self.sample.rows[index], head)
        };
        let views = heads.cartesian_product(pictures).filter(is_known).step_by(step).collect_vec();

        let mut images = Array2::zeros((views.len(), self.mean_images.ncols()));
        let mut classes = Vec::new();
        for (mut image, (head, index)) in images.outer_iter_mut().zip(views) {
            image.assign(&self.images_by_head[head].row(index));
            classes.push(self.training.truth.class(self.sample.rows[index], head));
        }

        let floor = PARAMS.whitening_floor;
        spread(images.view(), &ranks(&classes))
            .scaled(|share| 1.0 - (floor / (share + floor)).sqrt())
    }

    /// For each pattern, the members that are nearest to its atom, nearest first.
    fn pattern_examples(&self, atoms: ArrayView2<f32>) -> Vec<Anchor> {
        let mut examples = Vec::new();
        for (pattern, atom) in self.sample.patterns.iter().zip(atoms.outer_iter()) {
            let images = &self.images_by_head[pattern.head];
            let scored = pattern.members.iter().map(|&index| (images.row(index).dot(&atom), index));
            let nearest = best_of(scored.collect(), PARAMS.pattern_examples);
            examples.push(Anchor { degrees: 0.0, images: nearest });
        }
        examples
    }
}

/// For each word, the pictures in which it is seen most clearly, or none if they are too few to
/// average.
fn clearest_sightings(
    sightings: &[Vec<Sighting>],
    word_count: usize,
    images: &Array2<f32>,
) -> Vec<Vec<usize>> {
    let mut seen_in = vec![Vec::new(); word_count];
    for picture in distinct_rows(images.view(), 0..sightings.len()) {
        for sighting in &sightings[picture] {
            seen_in[sighting.word].push((sighting.evidence, picture));
        }
    }

    let clearest = |scored: Vec<(f32, usize)>| {
        let is_enough = scored.len() >= FEWEST_AVERAGED;
        if is_enough { best_of(scored, PARAMS.max_anchor_pictures) } else { Vec::new() }
    };
    seen_in.into_iter().map(clearest).collect()
}
