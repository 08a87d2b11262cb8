//! Tests Information Pursuit against a table of every possible case, summed by brute force in f64.

use std::iter::repeat_n;

use explain_numeric::{rng, share};
use itertools::Itertools;
use ndarray::{Array2, Axis, aview1};
use rand::Rng;

use super::joint::{Table, consecutive_ranges};
use super::questions::Questions;
use super::{INQUIRY, Joint, Reply, Respondent, Topic};
use crate::classifier::probabilities;
use crate::specimens_for_tests::{Specimen, columns, examples, explain, model, recipe};
use crate::{CodingSettings, ConceptKind, Entry, MethodName, Model, Next, fit};

/// One combination of a class and of answers to all the questions.
struct Case {
    class: usize,
    answers: Vec<usize>,
    weight: f64,
}

/// Lists every case of some pictures of one class, which got each answer with these frequencies.
fn cases_of(class: usize, size: f64, frequencies: &[Vec<f64>], floor: f64) -> Vec<Case> {
    let case = |answers: Vec<usize>| {
        let mut weight = size;
        for (&answer, of_question) in answers.iter().zip(frequencies) {
            let kept = |frequency: f64| frequency + floor * (1.0 - frequency);
            weight *=
                kept(of_question[answer]) / of_question.iter().copied().map(kept).sum::<f64>();
        }
        Case { class, answers, weight }
    };
    frequencies.iter().map(|it| 0..it.len()).multi_cartesian_product().map(case).collect()
}

/// The distribution of something about the cases that agree with the answers `heard` so far.
fn distribution(cases: &[Case], heard: &[Reply], outcome: impl Fn(&Case) -> usize) -> Vec<f64> {
    let agrees = |case: &&Case| heard.iter().all(|it| case.answers[it.question] == it.answer);
    let mut weights = vec![0.0; 100];
    for case in cases.iter().filter(agrees) {
        weights[outcome(case)] += case.weight;
    }
    let total: f64 = weights.iter().sum();
    weights.into_iter().map(|weight| weight / total).collect()
}

fn information(cases: &[Case], heard: &[Reply], question: usize) -> f64 {
    let entropy = |outcome: &dyn Fn(&Case) -> usize| -> f64 {
        let chances = distribution(cases, heard, outcome).into_iter();
        chances.filter(|&chance| chance > 0.0).map(|chance| -chance * chance.log2()).sum()
    };
    entropy(&|case| case.class) + entropy(&|case| case.answers[question])
        - entropy(&|case| 10 * case.class + case.answers[question])
}

/// Checks each question, its bits, the probabilities after it, and where the chain ends.
#[track_caller]
fn assert_is_brute_force(joint: &Joint, entries: &[Entry], cases: &[Case], answers: &[usize]) {
    let prior = distribution(cases, &[], |case| case.class);
    let mut heard: Vec<Reply> = Vec::new();

    for (step, logits) in joint.running_logits(entries).into_iter().enumerate() {
        let expected = distribution(cases, &heard, |case| case.class);
        let found = probabilities(logits.view());
        assert!(found.iter().zip(&expected).all(|(&a, b)| (f64::from(a) - b).abs() < 1e-5));

        let ratios = (0..found.len()).map(|class| expected[class] / prior[class]).collect_vec();
        let if_balanced = |class: usize| ratios[class] / ratios.iter().sum::<f64>();
        let is_sure = (0..found.len()).any(|it| expected[it].min(if_balanced(it)) > 0.95);

        let open = (0..answers.len()).filter(|&it| heard.iter().all(|reply| reply.question != it));
        let most_bits = open.map(|it| information(cases, &heard, it)).fold(0.0, f64::max);
        let must_end = is_sure || most_bits < f64::from(INQUIRY.min_bits);
        assert_eq!(must_end, step == entries.len(), "step {step}");

        let Some(entry) = entries.get(step) else { return };
        let reply = joint.questions.reply_of(entry.atom).unwrap();
        assert_eq!(reply.answer, answers[reply.question]);
        assert!((information(cases, &heard, reply.question) - most_bits).abs() < 1e-5);
        assert!((f64::from(entry.bits) - most_bits).abs() < 1e-5);
        heard.push(reply);
    }
}

#[test]
fn each_question_and_probability_equals_brute_force_on_random_mixtures() {
    const WORDS: usize = 4;
    let words = (0..WORDS).map(|word| word.to_string()).collect_vec();
    let every_sheet = repeat_n(0..3, WORDS).multi_cartesian_product().collect_vec();
    let answers = Array2::from_shape_fn((81, WORDS), |(row, word)| every_sheet[row][word] as u8);

    for seed in 0..10 {
        let mut rng = rng(seed, "mixture");
        let counts = (0..rng.random_range(2..5)).map(|_| rng.random_range(1..4)).collect_vec();
        let classes = counts.iter().enumerate().flat_map(|(class, &it)| repeat_n(class, it));

        let mut cases = Vec::new();
        let mut sizes = Vec::new();
        let mut frequencies = Array2::<f32>::zeros((0, 3 * WORDS));
        for class in classes {
            let mut shares =
                Array2::from_shape_simple_fn((WORDS, 3), || rng.random::<f64>().powi(4));
            shares /= &shares.sum_axis(Axis(1)).insert_axis(Axis(1));
            let size = rng.random_range(5..50_u8);

            let by_question = shares.outer_iter().map(|row| row.to_vec()).collect_vec();
            cases.extend(cases_of(class, size.into(), &by_question, 0.03));
            sizes.push(f32::from(size));
            frequencies
                .push_row(aview1(&shares.iter().map(|&it| it as f32).collect_vec()))
                .unwrap();
        }

        let questions = Questions::new(Topic::Words, &words, &[]);
        let joint = Joint {
            encoder: Table::new(frequencies, 0.03, &questions, Respondent::Encoder),
            questions: questions.into(),
            clusters: consecutive_ranges(counts.into_iter()),
            sizes: sizes.into(),
            expert: None,
            floor: 0.03,
            trust: 1.0,
        };

        let settings = CodingSettings::default();
        let codes = joint.pursue(joint.prior(), answers.view(), Respondent::Encoder, settings);
        for (code, sheet) in codes.iter().zip_eq(&every_sheet) {
            assert_is_brute_force(&joint, &code.entries, &cases, sheet);
        }
    }
}

/// A table of three signs with three values each. Its classes are too small to be split.
fn small_table(seed: u64) -> Vec<Specimen> {
    let mut rng = rng(seed, "table");
    let mut specimens = Vec::new();
    for (class, size) in [9, 15, 12].into_iter().enumerate() {
        for _ in 0..size {
            let value = |sign| {
                if rng.random_bool(0.3) { rng.random_range(0..3) } else { (class + sign) % 3 }
            };
            specimens.push(Specimen { class, values: (0..3).map(value).collect() });
        }
    }
    specimens
}

#[test]
fn experts_chain_equals_brute_force_on_the_counts_of_a_small_table() {
    for seed in 0..5 {
        let specimens = small_table(seed);
        let train = examples(&specimens, |it| it.values.clone(), 1.0);
        let model = model(&train, MethodName::IP, columns(&specimens));

        let mut cases = Vec::new();
        for (class, members) in specimens.iter().into_group_map_by(|specimen| specimen.class) {
            let frequency =
                |sign: usize, value| share(members.iter().map(|it| it.values[sign] == value));
            let of_sign = |sign| (0..3).map(|value| frequency(sign, value)).collect_vec();
            let frequencies = (0..3).map(of_sign).collect_vec();
            cases.extend(cases_of(class, members.len() as f64, &frequencies, 0.03));
        }

        let joint = model.heads()[0].joint.as_ref().unwrap();
        for sheet in repeat_n(0..3, 3).multi_cartesian_product() {
            let code =
                model.ask_expert(&sheet.iter().copied().map(Some).collect_vec()).unwrap().remove(0);
            assert_is_brute_force(joint, &code.entries, &cases, &sheet);
        }
    }
}

/// The first two signs decide among four classes, and the third is a copy of the first.
fn four_classes(count: usize) -> Vec<Specimen> {
    let specimen = |row: usize| {
        let class = row % 4;
        Specimen { class, values: vec![class / 2, class % 2, class / 2] }
    };
    (0..count).map(specimen).collect()
}

fn model_of_four_classes(method: MethodName) -> Model {
    let specimens = four_classes(120);
    model(&examples(&specimens, |it| it.values[..2].to_vec(), 1.0), method, columns(&specimens))
}

#[test]
fn chain_adds_up_and_survives_its_file_with_signs_or_with_words() {
    let train = examples(&four_classes(120), |it| it.values[..2].to_vec(), 1.0);
    let new = examples(&four_classes(40), |it| it.values[..2].to_vec(), 1.5);
    let on_words = model(&train, MethodName::IP, Vec::new());
    let on_signs = model_of_four_classes(MethodName::IP);

    for (model, kind) in [(on_words, ConceptKind::Likeness), (on_signs, ConceptKind::Taught)] {
        let explanations = explain(&model, &new);
        assert_eq!(explain(&Model::from_bytes(&model.to_bytes()).unwrap(), &new), explanations);

        let hits = explanations
            .iter()
            .zip(0..)
            .map(|(why, row)| why.prediction == format!("class {}", row % 4));
        assert!(share(hits) > 0.9);

        for why in explanations {
            let total: f32 = why.concepts.iter().map(|concept| concept.contribution).sum();
            assert!((why.bias + total - why.logit).abs() < 1e-4);
            assert!(why.concepts.iter().all(|it| it.kind == kind && it.answer.is_some()));

            let mut before = why.prior[0].probability;
            for concept in &why.concepts {
                let after = concept.probabilities[0].probability;
                assert!((concept.contribution - (after / before).ln()).abs() < 1e-4);
                before = after;
            }

            let last = &why.concepts.last().unwrap().probabilities[0];
            assert_eq!((&last.class, last.probability), (&why.prediction, why.probability));
        }
    }
}

#[test]
fn rare_class_is_asked_about_though_its_prior_is_below_the_tolerance() {
    let specimen =
        |row: usize| Specimen { class: usize::from(row < 8), values: vec![usize::from(row < 8)] };
    let specimens = (0..400).map(specimen).collect_vec();
    let train = examples(&specimens, |it| it.values.clone(), 0.5);

    let why = explain(&model(&train, MethodName::IP, columns(&specimens)), &train).remove(0);
    assert_eq!(why.concepts[0].text, "sign 0: value 1");
    assert!(why.prior.iter().any(|class| class.probability > 0.95));
}

#[test]
fn class_of_one_picture_does_not_give_that_pictures_answers_away() {
    let mut specimens = four_classes(80);
    specimens.push(Specimen { class: 4, values: vec![2, 2, 2] });
    let train = examples(&specimens, |it| it.values.clone(), 1.0);
    let model = model(&train, MethodName::IP, columns(&specimens));

    let joint = model.heads()[0].joint.as_ref().unwrap();
    let shares = joint.frequencies(Reply { question: 0, answer: 2 }, Respondent::Expert);
    assert!((shares[joint.clusters[4].start] - 0.2).abs() < 1e-6, "{shares}");
}

#[test]
fn expert_mends_a_misread_sign_with_any_method_and_can_take_that_back() {
    // The encoder sees the second sign as 0, where it is really 1.
    let misread = examples(&four_classes(2), |_| vec![0, 0], 0.3);
    let second_sign = [Reply { question: 1, answer: 1 }];

    for method in [MethodName::IP, MethodName::PAPER] {
        let specimens = four_classes(120);
        let train = examples(&specimens, |it| it.values[..2].to_vec(), 1.0);
        let mut recipe = recipe(method, columns(&specimens));
        recipe.only_taught = true;
        let model = fit(&train, &recipe, &Default::default()).unwrap().model;

        let why = explain(&model, &misread).remove(1);
        let consultation = model.consult(&why);
        assert_eq!(why.prediction, "class 0");
        assert_eq!(consultation.explanation(&[]).unwrap(), why);

        let mended = consultation.explanation(&second_sign).unwrap();
        assert_eq!((mended.prediction.as_str(), mended.what_if), ("class 1", true));
        let of_sign = mended.concepts.iter().filter(|concept| concept.text.starts_with("sign 1"));
        assert_eq!(
            of_sign.map(|it| it.caption()).collect_vec(),
            ["sign 1: value 1 (set by a person)"]
        );

        let open = consultation.suggestions(&second_sign).unwrap();
        assert_eq!(open.iter().map(|it| it.sign).sorted().collect_vec(), [0, 2]);

        let unknown = [Reply { question: 1, answer: 2 }];
        assert!(consultation.explanation(&unknown).is_err());
        assert!(consultation.explanation(&[second_sign[0]; 2]).is_err());
    }
}

#[test]
fn expert_is_asked_first_about_the_sign_that_the_encoder_could_not_make_out() {
    let specimens = four_classes(120);
    let train = examples(&specimens, |it| it.values[..2].to_vec(), 1.5);
    // No training picture has anything along the third axis of the second sign.
    let blurred = examples(&four_classes(1), |_| vec![0, 2], 0.01);

    for method in [MethodName::IP, MethodName::PAPER] {
        let model = model(&train, method, columns(&specimens));
        let why = explain(&model, &blurred).remove(0);
        assert_eq!(model.consult(&why).suggestions(&[]).unwrap()[0].sign, 1, "{why}");
    }
}

#[test]
fn key_asks_no_needless_question_and_leads_each_specimen_to_its_class() {
    let key = model_of_four_classes(MethodName::IP).keys().unwrap().remove(0);

    assert_eq!((key.start, key.forks.len()), (Next::Fork(0), 3), "{key:?}");
    for specimen in four_classes(4) {
        let (way, class) = key.follow(&specimen.values);
        assert_eq!((way.len(), class), (2, specimen.class));
    }

    let refusal = model_of_four_classes(MethodName::PAPER).keys().unwrap_err();
    assert!(refusal.to_string().contains("coding.method=ip"));
}
