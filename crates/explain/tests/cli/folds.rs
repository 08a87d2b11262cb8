//! Cross-validation: every picture is tested once, by a model that learnt nothing from it.

use std::collections::HashSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;

use crate::support::{
    BOTH_METHODS, COLOURS, SEEN, Sandbox, Server, Signs, assert_close, number, photo, photo_group,
    seeded, string, strings,
};

#[test]
fn folds_test_every_picture_once_and_the_saved_model_learns_from_all() {
    let sandbox = Sandbox::with_parts();

    for method in BOTH_METHODS {
        sandbox.run(&format!("--images labels.csv --folds 5 {method} --out run"));

        let metrics = sandbox.metrics("run");
        assert_eq!(metrics["train_images"], 90);
        assert_eq!(metrics["test_images"], 90);
        assert_eq!(metrics["test_groups"], 30);
        assert_eq!(metrics["folds"], 5);

        // A part that lay in two folds would make a 31st pair.
        let explanations = sandbox.explanations("run");
        let mut parts_and_folds = HashSet::new();
        let mut folds = HashSet::new();
        for explanation in &explanations {
            let fold = explanation["fold"].as_u64().unwrap();
            parts_and_folds.insert((photo_group(explanation, 3), fold));
            folds.insert(fold);
        }
        assert_eq!(parts_and_folds.len(), 30);
        assert_eq!(folds.len(), 5);

        // The inspector explains a picture with its fold's model, and not with the saved one.
        let server = Server::start(&sandbox, "run");
        let shown = &server.get("/api/images/7").json()["explanation"];
        assert_close(number(&shown["logit"]), number(&explanations[7]["logit"]), 1e-5);
        server.assert_serves(&["/", "/images/7", "/classes/0", "/concepts/0", "/api/audit"]);
    }
}

#[test]
fn fold_folders_are_the_folds() {
    let sandbox = Sandbox::new().with_photos(8).with_calibration();
    for colour in COLOURS {
        for index in 0..8 {
            let in_fold = format!("set/fold_{}/{colour}/{index}.png", index / 4);
            sandbox.copy(&photo(colour, index), &in_fold);
        }
    }

    for method in BOTH_METHODS {
        sandbox.run(&format!("--images set {method} --out run"));

        let explanations = sandbox.explanations("run");
        assert_eq!(explanations.len(), 24);
        for explanation in &explanations {
            let (_, fold) = photo_group(explanation, 4);
            assert_eq!(explanation["fold"], fold);
        }
    }
}

/// Creates a sandbox with `one.csv`, which gives each picture a class, and `several.csv`, which
/// gives it a label for each sign. Both have the columns `red top` and `fold`. Picture `i` is in
/// fold `i % 3`.
fn with_given_folds() -> Sandbox {
    let sandbox = Sandbox::with_signs();
    sandbox.write_signs_table("one.csv", "label,red top,fold", |signs| {
        format!("{},{},{}", signs.class(), signs.noted_top(), signs.index % 3)
    });
    sandbox.write_signs_table("several.csv", "labels,red top,fold", |signs| {
        format!("{},{},{}", signs.labels().join(";"), signs.noted_top(), signs.index % 3)
    });
    sandbox
}

/// Reads the file of each fold's model from a run.
fn fold_models(sandbox: &Sandbox, run: &str) -> Vec<Vec<u8>> {
    let folds = sandbox.json(&format!("{run}/folds.json"));
    strings(&folds, "model").iter().map(|text| STANDARD.decode(text).unwrap()).collect()
}

/// Trains with `options` into `before`, draws the pictures of fold 0 anew, and trains again. Fold
/// 0's model must not change, because those pictures only test it. Every other model must.
#[track_caller]
fn assert_fold_learns_nothing_from_its_test_pictures(sandbox: &Sandbox, options: &str) {
    let call = format!("{options} --set report.baselines=false");
    sandbox.run(&format!("{call} --out before"));

    // The new pictures are also bluer, so that whatever is chosen from them comes out differently.
    let mut rng = seeded(2);
    for signs in (0..120).step_by(3).map(Signs::of) {
        let mut picture = signs.draw(&mut rng);
        for pixel in picture.pixels_mut() {
            pixel[2] += 100;
        }
        sandbox.save_picture(&signs.path(), &picture);
    }
    sandbox.run(&format!("{call} --out after"));

    let before = fold_models(sandbox, "before");
    let after = fold_models(sandbox, "after");
    assert_eq!(before.len(), 3);
    assert!(after[0] == before[0], "the model of fold 0 depends on its test pictures");
    assert!(after[1] != before[1], "the model of fold 1 does not depend on its training pictures");
    assert!(after[2] != before[2], "the model of fold 2 does not depend on its training pictures");
}

/// The options of the default method, without a list, so that concepts are picked for the pictures.
const NO_LIST: &str = "--encoder tiny --set seen.calibration=tiny.cal";

/// Returns an option that ignores the top left corner as a mark of `class`. Its examples are three
/// pictures with a red top, one from each fold. They are named as the run in `plain` names them.
fn ignore_a_corner(sandbox: &Sandbox, class: &str) -> String {
    let explanations = sandbox.explanations("plain");

    let mut places = Vec::new();
    for index in [1, 5, 9] {
        let image = string(&explanations[index]["image"]);
        places.push(format!("{{image='{image}',cells='9900000000000000'}}"));
    }
    format!("--set fixes.ignore=[{{id='corner',class='{class}',places=[{}]}}]", places.join(","))
}

/// Trains with no fix into `plain`.
fn with_plain_run() -> Sandbox {
    let sandbox = with_given_folds();
    sandbox.run(&format!("--images one.csv {SEEN} --set report.baselines=false --out plain"));
    sandbox
}

#[test]
fn fold_picks_its_vocabulary_without_its_test_pictures() {
    let sandbox = with_given_folds();
    let options = format!("--images one.csv {NO_LIST}");
    assert_fold_learns_nothing_from_its_test_pictures(&sandbox, &options);

    // The check would prove nothing if the new pictures did not sway the choice of words.
    assert_ne!(words_of(&sandbox, "before"), words_of(&sandbox, "after"));
}

/// Returns the concepts of a run's saved model, without its patterns.
fn words_of(sandbox: &Sandbox, run: &str) -> Vec<String> {
    let mut concepts = sandbox.model(run).concepts().to_vec();
    concepts.retain(|text| !text.starts_with("pattern "));
    concepts
}

#[test]
fn fold_fits_its_subject_without_its_test_pictures() {
    let sandbox = with_given_folds();
    let options = format!("--images one.csv {SEEN} --subject fur,wings");
    assert_fold_learns_nothing_from_its_test_pictures(&sandbox, &options);

    let whole = json!([0.0, 0.0, 1.0, 1.0]);
    assert!(sandbox.explanations("before").iter().any(|explanation| explanation["box"] != whole));
}

#[test]
fn fold_learns_its_taught_concept_without_its_test_pictures() {
    let sandbox = with_given_folds();
    let options = format!("--images one.csv {SEEN} --concept-columns red_top");
    assert_fold_learns_nothing_from_its_test_pictures(&sandbox, &options);

    // Picture 9 has a red top, and is in fold 0.
    let explanation = &sandbox.explanations("before")[9];
    assert!(strings(&explanation["concepts"], "text").contains(&"red top"), "{explanation}");
}

#[test]
fn fold_learns_to_ignore_a_mark_without_its_test_pictures() {
    let sandbox = with_plain_run();
    let options = format!("--images one.csv {SEEN} {}", ignore_a_corner(&sandbox, "upper"));
    assert_fold_learns_nothing_from_its_test_pictures(&sandbox, &options);

    let does_ignore = fold_models(&sandbox, "before")[0] != fold_models(&sandbox, "plain")[0];
    assert!(does_ignore, "the model of fold 0 does not ignore the mark");
}

#[test]
fn fold_learns_all_of_these_at_once_without_its_test_pictures() {
    for (table, marked_class) in [("one.csv", "upper"), ("several.csv", "top")] {
        let sandbox = with_plain_run();
        let options = format!(
            "--images {table} {NO_LIST} --subject fur,wings --concept-columns red_top {}",
            ignore_a_corner(&sandbox, marked_class)
        );
        assert_fold_learns_nothing_from_its_test_pictures(&sandbox, &options);
    }
}

#[test]
fn sweep_tests_every_fold_and_keeps_taught_concepts() {
    let sandbox = with_given_folds();

    for table in ["one.csv", "several.csv"] {
        let train = format!("--images {table} {SEEN} --set coding.sparsity=3");
        sandbox.run(&format!("{train} --out untaught"));
        sandbox.run(&format!("{train} --concept-columns red_top --out taught"));
        sandbox.run("reproduce accuracy --config taught/config.toml --max-sparsity 3 --out sweep");

        let rows = sandbox.table("sweep/accuracy.csv");
        let point = rows.iter().find(|row| row["method"] == "seen" && row["sparsity"] == "3");
        let accuracy: f64 = point.unwrap()["accuracy"].parse().unwrap();
        let mean_concepts: f64 = point.unwrap()["mean_concepts"].parse().unwrap();

        // The run pools all 120 pictures, so the first fold alone would give other figures.
        let taught = sandbox.metrics("taught");
        assert_eq!(taught["test_images"], 120);
        assert_eq!(accuracy, number(&taught["accuracy"]));
        assert_close(mean_concepts, number(&taught["mean_concepts"]), 1e-9);

        // So would a sweep that dropped the taught concept.
        let untaught = sandbox.metrics("untaught");
        assert!((mean_concepts - number(&untaught["mean_concepts"])).abs() > 0.05);
    }
}
