//! A word gets only the credit that it has earned, and words that cannot explain are set aside.

use explain::{ConceptContribution, ConceptKind, Explanation};
use explain_model::Map;
use image_sets::{Fill, Picture};
use itertools::Itertools;
use serde_json::{Value, from_value, json};

use crate::support::{
    GROUNDED, SEEN, Sandbox, Server, assert_adds_up, assert_close, assert_contains,
    assert_contains_all, assert_lacks, items, number, photo,
};

const UNTESTED: &str = "--set seen.test_words=false";

/// Trains on the signs into `run`, and again into `untested` with words that keep all they claim.
fn with_both_runs(options: &str) -> Sandbox {
    let sandbox = Sandbox::with_signs();
    sandbox.write_signs_table("one.csv", "label", |signs| signs.class().into());
    sandbox.write_signs_table("several.csv", "labels", |signs| signs.labels().join(";"));

    sandbox.run(&format!("{options} {SEEN} --out run"));
    sandbox.run(&format!("{options} {SEEN} {UNTESTED} --out untested"));
    sandbox
}

fn parse(explanations: Vec<Value>) -> Vec<Explanation> {
    explanations.into_iter().map(|json| from_value(json).unwrap()).collect()
}

fn words(why: &Explanation) -> Vec<&ConceptContribution> {
    why.concepts.iter().filter(|concept| concept.kind == ConceptKind::Word).collect()
}

/// Saves a copy of the picture with a word painted over, predicts that as a user would, and returns
/// how far the logit of the first prediction has fallen.
fn fall_by_hand(
    sandbox: &Sandbox,
    why: &Explanation,
    word: &ConceptContribution,
    fill: Fill,
) -> f64 {
    let area = Map::parse(word.map.as_ref().unwrap()).unwrap().area();
    let painted = Picture::file(&sandbox.path(&why.image)).painted_over(area, fill);
    sandbox.save_picture("painted.png", &painted.read().unwrap().decode().unwrap());

    // The logits sum to zero, so they are the centred logarithms of the probabilities.
    let after = sandbox.predict("run", "--no-explain --all-classes painted.png");
    let classes = items(&after["probabilities"]);
    let logarithm = |class: &Value| number(&class["probability"]).ln();
    let mean = classes.iter().map(logarithm).sum::<f64>() / classes.len() as f64;

    let own = classes.iter().find(|class| class["class"] == why.prediction).unwrap();
    f64::from(why.logit) - (logarithm(own) - mean)
}

#[test]
fn moving_credit_changes_no_prediction_and_loses_no_coefficient() {
    for options in ["--images one.csv", "--images one.csv --folds 3", "--images several.csv"] {
        let sandbox = with_both_runs(options);
        sandbox.explanations("run").iter().for_each(assert_adds_up);

        let tested = parse(sandbox.explanations("run"));
        let untested = parse(sandbox.explanations("untested"));
        for (tested, untested) in tested.iter().zip_eq(&untested) {
            assert_eq!(tested.prediction, untested.prediction);
            for (now, before) in tested.probabilities.iter().zip_eq(&untested.probabilities) {
                assert_close(now.probability.into(), before.probability.into(), 1e-5);
            }

            let unearned = tested.code().unearned;
            for claim in words(untested) {
                let kept = words(tested).into_iter().find(|word| word.atom == claim.atom);
                let moved = unearned.iter().find(|part| part.atom == claim.atom);
                let kept = kept.map_or(0.0, |word| word.coefficient);
                let moved = moved.map_or(0.0, |part| part.coefficient);
                assert_close((kept + moved).into(), claim.coefficient.into(), 1e-6);
            }
        }

        let share = |run: &str| number(&sandbox.metrics(run)["named_share"]);
        assert!(0.0 < share("run") && share("run") < share("untested"), "{options}");
        assert!(sandbox.metrics("untested")["whole_share"].is_null());
    }
}

#[test]
fn word_keeps_the_smaller_of_its_claim_and_its_fall() {
    let sandbox = with_both_runs("--images one.csv");
    let tested = parse(sandbox.explanations("run"));
    let untested = parse(sandbox.explanations("untested"));

    let mut cut_count = 0;
    for (tested, untested) in tested.iter().zip(&untested) {
        // Several words may share a fall, which a unit test covers.
        let [claim] = words(untested)[..] else { continue };
        if claim.contribution <= 0.0 {
            continue;
        }

        let fall = fall_by_hand(&sandbox, untested, claim, Fill::Smooth);
        let earned = fall.min(claim.contribution.into());
        let kept = words(tested).first().map_or(0.0, |word| word.contribution);
        assert_close(kept.into(), if earned >= 0.5 { earned } else { 0.0 }, 0.1);
        cut_count += usize::from(kept < claim.contribution);
    }
    assert!(cut_count >= 3, "only {cut_count} words lost any credit");

    let earned: f32 = tested.iter().flat_map(words).map(|word| word.contribution).sum();
    let total: f32 = tested.iter().map(|why| why.logit - why.bias).sum();
    assert_close(number(&sandbox.metrics("run")["named_share"]), (earned / total).into(), 1e-4);
}

#[test]
fn check_gives_each_word_its_real_fall_and_a_run_reports_the_earned_share() {
    let sandbox = with_both_runs("--images one.csv");
    let pictures = parse(sandbox.explanations("run")).into_iter().map(|why| why.image).join(" ");

    let checked = parse(sandbox.predict_all("run", &format!("--check {pictures}")));
    let why = checked.iter().find(|why| !words(why).is_empty()).unwrap();
    let word = words(why)[0];
    assert_close(word.fall.unwrap().into(), fall_by_hand(&sandbox, why, word, Fill::Flat), 0.1);

    let printed = sandbox.run(&format!("predict --model run --check {}", why.image)).stdout;
    assert_contains(&printed, "(painted over, the score ");

    // There are so few strong words that the run's sample holds them all.
    let strong = checked.iter().flat_map(words).filter(|word| word.contribution >= 1.0);
    let verdicts = strong.map(|word| word.fall.unwrap() >= word.contribution / 2.0).collect_vec();
    let earned_count = verdicts.iter().filter(|&&is_earned| is_earned).count();

    let metrics = sandbox.metrics("run");
    assert_eq!(metrics["checked_words"], verdicts.len());
    assert_close(
        number(&metrics["earned_share"]),
        earned_count as f64 / verdicts.len() as f64,
        1e-9,
    );
    assert!(
        number(&sandbox.metrics("untested")["earned_share"]) < number(&metrics["earned_share"])
    );
    assert_contains(&sandbox.text("run/report.html"), "The earned share");

    sandbox.run(&format!("--images one.csv {GROUNDED} --out grounded"));
    sandbox.refuses(2, "predict --model grounded --check signs/0.png", &["seen method"]);
}

#[test]
fn second_run_embeds_nothing_and_no_explain_paints_nothing() {
    let sandbox = with_both_runs("--images one.csv");
    let cache_size = || sandbox.context().open_cache().unwrap().count().unwrap();
    let before = cache_size();

    sandbox.run(&format!("--images one.csv {SEEN} --out again"));
    let bare = sandbox.predict_all("run", "--no-explain signs");
    assert_eq!(cache_size(), before);

    // The words of the training pictures have not been painted over yet.
    let explained = sandbox.predict_all("run", "signs");
    assert!(cache_size() > before);

    for (bare, explained) in bare.iter().zip_eq(&explained) {
        assert_eq!(bare["prediction"], explained["prediction"]);
        assert_close(number(&bare["probability"]), number(&explained["probability"]), 1e-5);
        assert_eq!(bare["concepts"], json!([]));
    }
    assert_lacks(&sandbox.run("predict --model run --no-explain signs/1.png").stdout, "│");
}

#[test]
fn inspector_checks_the_words_and_changes_the_subject_as_a_whole() {
    let sandbox = with_both_runs("--images one.csv --folds 3");
    let explanations = parse(sandbox.explanations("run"));
    let server = Server::start(&sandbox, "run");

    let index = explanations.iter().position(|why| !words(why).is_empty()).unwrap();
    assert_contains(&server.get(&format!("/images/{index}")).text(), "Paint over each word");
    assert_contains(&server.get(&format!("/images/{index}?check=1")).text(), "Real fall");

    let view = server.get(&format!("/api/images/{index}?check=1")).json();
    assert_eq!(items(&view["checked"]).len(), words(&explanations[index]).len());
    assert!(view["explanation"]["what_if"].is_null());
    assert!(items(&view["explanation"]["concepts"]).iter().any(|word| word["fall"].is_number()));

    let is_whole = |concept: &&ConceptContribution| concept.kind == ConceptKind::Whole;
    let mut wholes = explanations.iter().map(|why| why.concepts.iter().find(is_whole)).enumerate();
    let (index, whole) = wholes.find_map(|(index, whole)| Some((index, whole?))).unwrap();

    let page = server.get(&format!("/images/{index}")).text();
    assert_contains(&page, "with the training pictures that it is most like");

    let reduced = format!("/api/images/{index}?set={}:{}", whole.atom, whole.coefficient / 1.05);
    let logit = number(&server.get(&reduced).json()["explanation"]["logit"]);
    let expected = explanations[index].logit - whole.contribution * (1.0 - 1.0 / 1.05);
    assert_close(logit, expected.into(), 1e-4);

    for step in 0..explanations[index].concepts.len() {
        assert_adds_up(
            &server.get(&format!("/api/images/{index}?step={step}")).json()["explanation"],
        );
    }
    server.assert_serves(&["/classes/0", "/classes/1", "/classes/2", "/classes/3"]);
}

#[test]
fn subject_as_a_whole_is_shown_by_pictures_of_its_own_kind() {
    let sandbox = Sandbox::calibrated().with_seen_run();
    let model = sandbox.model("run");

    let mut shown_count = 0;
    for why in parse(sandbox.explanations("run")) {
        for pattern in why.concepts.iter().filter_map(|concept| concept.most_like) {
            assert_contains(
                &model.concepts()[pattern],
                &format!("“{}”", why.label.as_ref().unwrap()),
            );
            shown_count += 1;
        }
    }
    assert!(shown_count > 0);
}

#[test]
fn service_leaves_out_the_concepts_on_request() {
    let sandbox = Sandbox::calibrated().with_seen_run();
    let server = Server::start(&sandbox, "--model run");
    let ask =
        |query: &str| server.post(&format!("/api/predict{query}"), sandbox.bytes(&photo("red", 0)));

    let explained = ask("").json();
    let bare = ask("?explain=false").json();
    assert_eq!(bare["prediction"], explained["prediction"]);
    assert_eq!(bare["concepts"], json!([]));
    assert_adds_up(&explained);
    assert_eq!(ask("?explain=perhaps").status, 400);
}

#[test]
fn denial_is_set_aside_with_the_reason_except_by_the_papers_method() {
    let sandbox = Sandbox::calibrated();
    sandbox.replace_in("concepts.txt", "metal\n", "metal\nnot a can\n");
    let has_denial = |run: &str| sandbox.model(run).words().iter().any(|it| it.starts_with("no"));

    let call = format!("--images photos {SEEN}");
    assert_contains_all(
        &sandbox.run(&format!("{call} --out run")).stderr,
        &["denial", "\"not a can\""],
    );
    assert!(!has_denial("run"));
    assert_contains(&sandbox.text("run/report.html"), "cannot read a denial");

    assert_lacks(
        &sandbox.run(&format!("{call} --set coding.method=paper --out paper")).stderr,
        "denial",
    );
    assert!(has_denial("paper"));

    sandbox.write("concepts.txt", "no fur\nwithout wings\n");
    sandbox.refuses(2, &call, &["denials", "no concepts"]);
}

#[test]
fn list_in_a_language_of_which_nothing_is_seen_is_said_to_be_so() {
    let sandbox = Sandbox::calibrated();
    sandbox.write("concepts.txt", "Fell\nFlügel\nRäder\nWasser\n");

    let printed =
        sandbox.run(&format!("--images photos {SEEN} --set seen.threshold=0.9 --out run"));
    assert_contains_all(&printed.stderr, &["0 of its 4 concepts are seen", "English"]);
}
