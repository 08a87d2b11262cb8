//! Evaluating a trained model, holding back unsure predictions, and handing a run over.
//!
//! The tests in `tests/scripts` compare the measures with those of scikit-learn and SciPy.

use image::{Rgb, RgbImage};
use itertools::Itertools;
use serde_json::json;

use crate::support::{
    Sandbox, Server, assert_close, assert_contains, assert_contains_all, assert_lacks, each,
    number, photo, string,
};

fn trained(pictures_per_class: usize) -> Sandbox {
    Sandbox::new().with_photos(pictures_per_class).with_grounded_run()
}

#[test]
fn lone_model_is_judged_with_unknown_labels_apart_and_training_pictures_warned_of() {
    let sandbox = trained(10);
    sandbox.copy("run/model.safetensors", "lone.safetensors");
    sandbox.copy("photos/red", "new/RED");
    sandbox.copy("photos/blue", "new/pink");
    sandbox.remove("photos");

    // A run's folder knows its training pictures and leaves them out. A model's file cannot.
    let cases = [("run", "trained on 8 of these", 2), ("lone.safetensors", "was not checked", 10)];
    for (model, warning, red_pictures_counted) in cases {
        let printed = sandbox.run(&format!("evaluate --model {model} new --json --out judged"));
        assert_contains_all(&printed.stderr, &[warning, "pink (10)"]);

        let metrics = printed.json();
        assert_eq!(metrics["accuracy"], json!(1.0));
        assert_eq!(metrics["unknown_labels"], json!({"pink": 10}));
        assert_eq!(metrics["classes"][2]["support"], red_pictures_counted);
        assert!(metrics["classes"][0]["recall"].is_null());
    }

    let server = Server::start(&sandbox, "judged");
    assert_eq!(server.get("/api/run").json()["images"], 10);
    server.assert_serves(&["/", "/images/0", "/images/0/tile", "/classes/0", "/concepts/0"]);
    assert_contains(&sandbox.text("judged/report.html"), "The model is right on 100.0% of 10");

    sandbox.refuses(2, "audit judged", &["an evaluation"]);
    sandbox.refuses(1, "evaluate --model run new --out run", &["would replace"]);

    sandbox.remove("new/RED");
    let complaint = ["no readable picture of the model's classes", "pink"];
    sandbox.refuses(1, "evaluate --model run new", &complaint);
}

#[test]
fn predictions_have_probabilities_novelty_and_a_review_when_asked() {
    let sandbox = trained(20);

    let explanation = sandbox.predict("run", "photos/red/000.png");
    assert_eq!(explanation["probabilities"][0]["class"], "red");
    assert!(explanation["review"].is_null());
    assert!(number(&explanation["novelty"]) < 1.0);

    let probabilities = each(&explanation["probabilities"], "probability");
    let probabilities = probabilities.iter().map(number).collect_vec();
    assert!(probabilities.is_sorted_by(|earlier, later| earlier >= later));
    assert_close(probabilities.iter().sum(), 1.0, 1e-5);

    assert_eq!(sandbox.predict("run", "photos/red/000.png --max-error 0.5")["review"], false);

    let strict = sandbox.run("predict --json --model run photos/red/000.png --max-error 0.02");
    assert_eq!(strict.json()["review"], true);
    assert_contains_all(&strict.stderr, &["too few pictures", "189"]);

    sandbox.refuses(2, "predict --model run photos --max-error 2", &["between 0 and 1"]);
}

#[test]
fn unfamiliar_pictures_are_those_with_a_high_novelty_or_of_a_far_larger_size() {
    let sandbox = trained(20);
    let saved = sandbox.explanations("run");
    let novel = saved.iter().filter(|explanation| number(&explanation["novelty"]) > 0.5).count();
    assert!((1..12).contains(&novel));

    let pictures = saved.iter().map(|explanation| string(&explanation["image"])).join(" ");
    let predicted = sandbox.predict_all("run", &format!("--false-alarms 0.5 {pictures}"));
    let flagged = predicted.iter().filter(|explanation| explanation["unfamiliar"] == true).count();
    assert_eq!(flagged, novel);

    let stripes = RgbImage::from_fn(64, 64, |x, _| Rgb([255 * (x / 8 % 2) as u8; 3]));
    sandbox.save_picture("large.png", &stripes);
    let printed = sandbox.run("predict --model run large.png");
    assert_contains(&printed.stdout, "trained on 8-pixel pictures");
}

#[test]
fn near_certainty_is_not_printed_as_certainty() {
    let saved = trained(6).explanations("run").remove(0);
    let mut explanation: explain::Explanation = serde_json::from_value(saved).unwrap();

    for (probability, shown) in
        [(0.99994, "(99.99%)"), (1.0, "(99.99%)"), (0.99955, "(99.95%)"), (0.9994, "(99.9%)")]
    {
        explanation.probability = probability;
        assert_contains(&explanation.to_string(), shown);
        assert_contains(&explain::to_svg(&explanation, None, &Default::default()), shown);
    }
}

#[test]
fn run_that_is_copied_or_moved_with_its_pictures_opens_and_repeats() {
    let sandbox = trained(10);

    // A fix names its picture by path, so it has to follow the move too.
    let tested = sandbox.text("run/explanations.jsonl");
    let mut red_pictures = (0..10).map(|index| photo("red", index));
    let training_picture = red_pictures.find(|name| !tested.contains(name)).unwrap();
    sandbox.run(&format!("fix run --relabel {training_picture} blue --out runs/fixed"));

    let original = sandbox.text("runs/fixed/explanations.jsonl");
    let expected = original.replace("/photos/", "/far/away/photos/");
    let folders = ["photos", "tiny", "runs"];

    for folder in folders {
        sandbox.copy(folder, &format!("far/away/{folder}"));
    }
    assert_far_run_repeats_and_opens(&sandbox, &expected);

    for folder in folders {
        sandbox.remove(folder);
    }
    assert_far_run_repeats_and_opens(&sandbox, &expected);

    // A run that was repeated in its new place can be moved once more.
    sandbox.run("--config far/away/runs/fixed/config.toml --out far/away/runs/fixed");
    sandbox.rename("far", "further");
    let server = Server::start(&sandbox, "further/away/runs/fixed");
    server.assert_serves(&["/images/0/tile", "/api/audit"]);
}

#[track_caller]
fn assert_far_run_repeats_and_opens(sandbox: &Sandbox, expected_explanations: &str) {
    let warnings = sandbox.run("--config far/away/runs/fixed/config.toml --out again").stderr;
    assert_contains(&warnings, "has moved");
    assert_lacks(&warnings, "not used");
    assert_eq!(sandbox.text("again/explanations.jsonl"), expected_explanations);

    let server = Server::start(sandbox, "far/away/runs/fixed");
    server.assert_serves(&["/images/0/tile", "/concepts/0", "/api/audit"]);

    let refit = server.post("/api/refit", "{}").json();
    assert_eq!(refit["draft"]["broken"]["count"], 0);
}
