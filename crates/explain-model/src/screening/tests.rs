//! Fits made-up pictures, in which it is known what each word stands for.

use std::sync::Arc;

use clip_embed::Regions;
use concept_dict::{ConceptDictionary, ConceptList};
use explain_base::Progress;
use explain_numeric::{random_atoms, unit};
use itertools::Itertools;
use ndarray::{Array1, Array2, Axis, s};

use crate::{
    Calibration, ConceptKind, Detail, Examples, Fitted, MethodName, Purpose, Recipe, RegionSource,
    Settings, Signals, Truth, Vocabulary, fit,
};

const WIDTH: usize = 256;
const PICTURES: usize = 120;

/// Each word's embedding is the axis with its index.
const WORDS: [&str; 5] = ["a parasol", "a saddle", "grass", "a shelter", "cytoplasm"];
const PARASOL: usize = 0;
const SADDLE: usize = 1;
const GRASS: usize = 2;
const SHELTER: usize = 3;
const CYTOPLASM: usize = 4;
/// No word lies along these axes.
const HORSE: usize = 5;
const GROUND: usize = 6;

/// What the three regions of a picture show, each as a weighted sum of axes. The subject fills the
/// top half of the picture, a part fills the bottom left corner, and the rest is the ground.
type Scene = [Vec<(usize, f32)>; 3];

fn axis(index: usize) -> Array1<f32> {
    Array1::from_shape_fn(WIDTH, |other| f32::from(other == index))
}

/// Draws a picture's embedding and regions, with a little noise.
fn draw(scene: &Scene, seed: u64) -> (Array1<f32>, Regions) {
    let mut rows = random_atoms((3, WIDTH), seed) * 0.4;
    for (mut row, shown) in rows.outer_iter_mut().zip(scene) {
        for &(index, weight) in shown {
            row.scaled_add(weight, &axis(index));
        }
    }

    let owner = |patch: usize| match (patch / 8, patch % 8) {
        (..4, _) => 0,
        (6.., ..2) => 1,
        _ => 2,
    };
    let regions = Regions::new(&rows, &(0..64).map(owner).collect_vec(), &[1.0; 64]).unwrap();
    (ndarray::array![1.0, 0.2, 0.3].dot(&rows), regions)
}

/// Fits pictures whose class is `row % 2`.
fn fit_scenes(scene_of: impl Fn(usize) -> Scene, settings: Settings) -> Fitted {
    let mut embeddings = Array2::zeros((PICTURES, WIDTH));
    let mut regions = Vec::new();
    for (row, mut embedding) in embeddings.outer_iter_mut().enumerate() {
        let drawn = draw(&scene_of(row), row as u64);
        embedding.assign(&drawn.0);
        regions.push(drawn.1);
    }

    let source = RegionSource::new(move |row| Ok(regions[row].clone()));
    let classes = vec!["umbrella".into(), "horse".into()];
    let examples = Examples {
        signals: Signals::new(unit(embeddings), Some(source)),
        truth: Truth::multi_class(classes, (0..PICTURES).map(|row| row % 2).collect()),
        groups: (0..PICTURES).collect(),
        names: (0..PICTURES).map(|row| row.to_string()).collect(),
        pictures: Arc::default(),
        contents: vec![0; PICTURES],
    };
    fit(&examples, &recipe(settings), &Progress::default()).unwrap()
}

fn recipe(settings: Settings) -> Recipe {
    let texts = Array2::eye(WIDTH).slice_move(s![..WORDS.len(), ..]);
    let dictionary = ConceptDictionary::from_rows(&ConceptList::new(WORDS).unwrap(), texts.view());

    let calibration = Calibration {
        region_mean: Array1::zeros(WIDTH),
        picture_mean: Array1::zeros(WIDTH),
        text_mean: Array1::zeros(WIDTH),
        words: (0..300).map(|decoy| decoy.to_string()).collect(),
        vocabulary: random_atoms((300, WIDTH), 1000),
        threshold: 0.6,
    };
    Recipe {
        method: MethodName::default_for(true),
        calibration: Some(Arc::new(calibration)),
        settings,
        vocabulary: Vocabulary::exactly(dictionary.unwrap().into()),
        class_words: Vec::new(),
        lessons: Arc::default(),
        only_taught: false,
        fixes: Default::default(),
        encoder: None,
        random_sample: None,
        may_crop: false,
        tones: Default::default(),
        purpose: Purpose::Prediction,
    }
}

/// The words that the model's codes of its training pictures hold.
fn named_words(fitted: &Fitted) -> Vec<String> {
    let Examples { signals, names, .. } = fitted.prepared.examples();
    let explanations =
        fitted.model.explain_signals(signals, names, Detail::Bare, &Progress::default()).unwrap();

    let concepts = explanations.into_iter().flat_map(|why| why.concepts);
    let words = concepts.filter(|concept| concept.kind == ConceptKind::Word);
    words.map(|word| word.text).sorted().dedup().collect()
}

/// Every umbrella is "a parasol", and every horse has "a saddle" and stands on "grass".
fn umbrellas_and_horses(row: usize) -> Scene {
    let shown =
        if row.is_multiple_of(2) { [PARASOL, GROUND, GROUND] } else { [HORSE, SADDLE, GRASS] };
    shown.map(|index| vec![(index, 1.0)])
}

#[test]
fn word_on_the_whole_subject_of_one_class_is_set_aside_but_a_part_and_a_setting_are_not() {
    let fitted = fit_scenes(umbrellas_and_horses, Settings::default());

    let synonyms = fitted.model.screening().unwrap().class_synonyms.iter();
    let synonyms = synonyms.map(|it| (it.text.as_str(), it.class.as_str())).collect_vec();
    assert_eq!(synonyms, [("a parasol", "umbrella")]);
    assert_eq!(named_words(&fitted), ["a saddle", "grass"]);

    let mut unscreened = Settings::default();
    unscreened.seen.screen_words = false;
    let fitted = fit_scenes(umbrellas_and_horses, unscreened);
    assert_eq!(named_words(&fitted), ["a parasol", "a saddle", "grass"]);
}

#[test]
fn word_on_the_whole_subject_is_kept_if_it_tells_only_a_kind_of_the_class() {
    let scene = |row: usize| {
        let mut scene = umbrellas_and_horses(row);
        if row % 6 == 2 || row % 6 == 4 {
            scene[0] = vec![(GROUND + 1, 1.0)];
        }
        scene
    };

    let fitted = fit_scenes(scene, Settings::default());
    assert!(fitted.model.screening().unwrap().class_synonyms.is_empty());
    assert!(named_words(&fitted).contains(&"a parasol".into()));
}

#[test]
fn only_the_clearer_of_two_words_in_one_place_is_seen() {
    // The two are so close that neither explains the other away in the region.
    let scene = |row: usize| {
        let mut scene = umbrellas_and_horses(row);
        if row.is_multiple_of(2) {
            scene[0] = vec![(PARASOL, 10.1), (SHELTER, 10.0)];
        }
        scene
    };

    let mut unscreened = Settings::default();
    unscreened.seen.screen_words = false;
    assert_eq!(named_words(&fit_scenes(scene, unscreened)), ["a parasol", "a saddle", "grass"]);
}

#[test]
fn list_that_scores_alike_in_every_picture_names_nothing_and_the_patterns_still_classify() {
    // "Cytoplasm" hovers round the threshold everywhere, so noise decides where it is seen.
    let scene = |row: usize| {
        let cell = vec![(CYTOPLASM, 0.6), (HORSE + 2 + row % 2, 1.0)];
        [cell, vec![(GROUND, 1.0)], vec![(GROUND, 1.0)]]
    };

    let fitted = fit_scenes(scene, Settings::default());
    assert!(fitted.model.screening().unwrap().names_nothing);
    assert!(named_words(&fitted).is_empty());

    let Examples { signals, truth, names, .. } = fitted.prepared.examples();
    let explanations =
        fitted.model.explain_signals(signals, names, Detail::Bare, &Progress::default()).unwrap();
    for (why, &class) in explanations.iter().zip(truth.answers(0)) {
        assert_eq!(why.prediction, fitted.model.classes()[class]);
    }

    let meaningful = fit_scenes(umbrellas_and_horses, Settings::default()).model;
    assert!(meaningful.screening().unwrap().clarity_over_decoys.unwrap() > 1.0);
}

#[test]
fn pattern_is_described_by_its_size_its_class_and_only_the_words_that_most_members_show() {
    let mut settings = Settings::default();
    settings.seen.patterns_per_class = 1;

    // Only half of the horses stand on grass.
    let scene = |row: usize| {
        let mut scene = umbrellas_and_horses(row);
        if row % 4 == 1 {
            scene[2] = vec![(GROUND, 1.0)];
        }
        scene
    };

    let model = fit_scenes(scene, settings).model;
    let expected = [
        "pattern 1 (60 “umbrella” pictures)",
        "pattern 2 (60 “horse” pictures, most with a saddle)",
    ];
    assert_eq!(model.concepts()[model.first_pattern()..], expected);
}

#[test]
fn without_pictures_a_small_part_loses_the_credit_for_its_subject_and_no_logit_changes() {
    let fitted = fit_scenes(umbrellas_and_horses, Settings::default());
    let model = &fitted.model;
    let progress = Progress::default();

    let (embedding, regions) = draw(&umbrellas_and_horses(1), 999);
    let rows = unit(embedding.insert_axis(Axis(0)));
    let earned =
        model.explain(rows.view(), Some(vec![regions.clone()]), &progress).unwrap().remove(0);

    let signals = Signals::new(rows, Some(RegionSource::new(move |_| Ok(regions.clone()))));
    let claimed = model.explain_signals(&signals, &["0".into()], Detail::Full, &progress);
    let claimed = claimed.unwrap().remove(0);

    let from_words = |why: &crate::Explanation| -> f32 {
        let words = why.concepts.iter().filter(|concept| concept.kind == ConceptKind::Word);
        words.map(|word| word.contribution).sum()
    };
    assert!(from_words(&claimed) > claimed.logit / 2.0);
    assert!(from_words(&earned) < from_words(&claimed) / 2.0);
    assert!((earned.logit - claimed.logit).abs() < 1e-4);
}
