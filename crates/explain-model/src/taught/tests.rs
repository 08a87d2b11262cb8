//! Tests signs with values, their grades, and concepts that are taught interactively.

use explain_base::Progress;
use explain_numeric::{rng, share};
use itertools::Itertools;
use rand::Rng;

use super::TeachingSet;
use crate::specimens_for_tests::{Specimen, columns, examples, explain, model, recipe};
use crate::{ConceptKind, Examples, Lesson, MethodName, prepare};

/// Every sign usually has the value of the specimen's class, and another in one case of five.
fn mostly_typical(count: usize, sign_count: usize, seed: u64) -> Vec<Specimen> {
    let mut rng = rng(seed, "specimens");
    let specimen = |row: usize| {
        let class = row % 3;
        let value =
            |_| if rng.random_bool(0.2) { (class + rng.random_range(1..3)) % 3 } else { class };
        Specimen { class, values: (0..sign_count).map(value).collect() }
    };
    (0..count).map(specimen).collect()
}

#[test]
fn no_explanation_names_two_values_of_a_sign_and_their_evidence_sums_to_one() {
    let specimens = mostly_typical(240, 2, 0);
    let train = examples(&specimens, |it| it.values.clone(), 3.0);
    let new = examples(&mostly_typical(300, 2, 1), |it| it.values.clone(), 3.0);

    for method in [MethodName::PAPER, MethodName::default_for(false), MethodName::IP] {
        let model = model(&train, method, columns(&specimens));
        let mut named_count = 0;

        for why in explain(&model, &new) {
            let taught = why.concepts.iter().filter(|concept| concept.kind == ConceptKind::Taught);
            let signs = taught.map(|concept| model.sign_of(concept.atom).unwrap()).collect_vec();
            assert!(signs.iter().all_unique(), "{why}");
            named_count += signs.len();

            let of_first = why.evidence.iter().filter(|(text, _)| text.starts_with("sign 0"));
            assert!((of_first.map(|(_, evidence)| evidence).sum::<f32>() - 1.0).abs() < 1e-5);
        }
        assert!(named_count > 100, "{named_count}");
    }
}

#[test]
fn sign_that_the_encoder_knows_only_through_the_class_is_said_to_be_guessed() {
    // The encoder sees the first sign and the class, but not the second sign.
    let specimens = mostly_typical(300, 2, 0);
    let train = examples(&specimens, |it| vec![it.values[0], it.class], 1.0);
    let model = model(&train, MethodName::PAPER, columns(&specimens));

    let [seen, guessed] = model.sign_quality() else { panic!("there are two signs") };
    assert_eq!([seen.guessed, guessed.guessed], [false, true]);
    assert!(seen.unusual_found > Some(0.9) && guessed.unusual_found < Some(0.1));

    let unusual = specimens.iter().filter(|it| it.values[1] != it.class).count();
    assert_eq!(guessed.unusual, unusual);
    assert_eq!(guessed.recited_accuracy, (300 - unusual) as f64 / 300.0);

    let explanations = explain(&model, &train);
    let named = explanations.iter().flat_map(|why| &why.concepts);
    let flagged = named.filter(|concept| concept.guessed).collect_vec();
    assert!(!flagged.is_empty() && flagged.iter().all(|it| it.text.starts_with("sign 1")));
}

#[test]
fn sign_that_is_only_noise_is_not_used() {
    let is_used = |seed: u64| {
        let mut rng = rng(seed, "noise");
        let specimen =
            |row: usize| Specimen { class: row % 2, values: vec![rng.random_range(0..4)] };
        let specimens = (0..80 + seed as usize).map(specimen).collect_vec();

        let train = examples(&specimens, |it| vec![it.class], 1.0);
        model(&train, MethodName::PAPER, columns(&specimens)).signs()[0].is_used()
    };
    assert!(share((0..20).map(is_used)) <= 0.1);
}

#[test]
fn value_with_too_few_pictures_gets_no_evidence_and_no_direction() {
    let mut specimens = mostly_typical(90, 1, 0);
    for specimen in &mut specimens[..4] {
        specimen.values[0] = 3;
    }
    let train = examples(&specimens, |it| it.values.clone(), 1.0);
    let model = model(&train, MethodName::PAPER, columns(&specimens));

    let used = model.concept_quality().iter().map(|quality| quality.used).collect_vec();
    assert_eq!(used, [true, true, true, false]);
    assert_eq!(explain(&model, &train)[0].evidence["sign 0: value 3"], 0.0);
}

/// Picks five pictures that have a concept, and truly answers this many of the next questions.
fn teach(train: &Examples, has_it: impl Fn(usize) -> bool, answer_count: usize) -> Lesson {
    let recipe = recipe(MethodName::PAPER, Vec::new());
    let prepared = prepare(train, &recipe, &Progress::default()).unwrap();

    let picked = (0..train.len()).filter(|&row| has_it(row)).take(5);
    let answers = picked.map(|row| (row.to_string(), true)).collect();
    let mut lesson =
        Lesson { text: "it".into(), answers, is_interactive: true, ..Lesson::default() };

    for _ in 0..answer_count / 4 {
        for row in prepared.try_lesson(&lesson, &recipe, 4).unwrap().1 {
            let name = &prepared.examples().names[row];
            assert!(lesson.answers.insert(name.clone(), has_it(name.parse().unwrap())).is_none());
        }
    }
    lesson
}

#[test]
fn interactive_concept_is_kept_until_random_pictures_can_grade_it() {
    let specimens = mostly_typical(600, 1, 0);
    let train = examples(&specimens, |it| it.values.clone(), 3.5);
    let is_real = |row: usize| specimens[row].values[0] == 0;
    let is_noise = |row: usize| row % 7 < 3;

    let quality =
        |lesson| model(&train, MethodName::PAPER, vec![lesson]).concept_quality()[0].clone();
    let early = quality(teach(&train, is_real, 20));
    assert_eq!((early.used, early.auroc), (true, None));

    let later = quality(teach(&train, is_real, 120));
    assert!(later.used && later.auroc > Some(0.8), "{later:?}");

    let useless = quality(teach(&train, is_noise, 120));
    assert!(!useless.used && useless.auroc.is_some(), "{useless:?}");
}

#[test]
fn only_pictures_that_were_drawn_at_random_grade_a_concept_even_if_some_were_skipped() {
    let train = examples(&mostly_typical(60, 1, 0), |it| it.values.clone(), 1.0);
    let set = TeachingSet::of_examples(&train, 0);
    let order = set.random_order();

    // The picture at 30 was picked, or asked about because it was hard.
    let answered = [0, 1, 4, 5, 30].map(|position| order[position]);
    let answers = answered.iter().map(|row| (row.to_string(), true)).collect();
    let drawn = set.drawn_rows(&Lesson { answers, ..Lesson::default() });
    assert_eq!(drawn, answered[..4].iter().copied().sorted().collect_vec());
}
