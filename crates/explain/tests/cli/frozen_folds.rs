//! Cross-validated runs that earlier releases stored, with a taught concept or with several labels.
//!
//! `tests/frozen/freeze_folds.sh` wrote them. Each version has the run `taught`, the fixed run
//! `several`, and `judged`, which is an evaluation of `several`.

use serde_json::Value;

use crate::support::{
    Sandbox, Server, assert_close, assert_contains_all, each, frozen, items, number, string,
    strings,
};

const VERSIONS: [&str; 3] = ["v3-folds", "v4-folds", "v4-credit"];

fn with_frozen_runs(version: &str) -> Sandbox {
    let sandbox = Sandbox::new().with_frozen_encoder();
    sandbox.import(&frozen(version), ".");
    sandbox.import(&frozen("v2/calibration.safetensors"), "calibration.safetensors");
    sandbox
}

/// Checks that two explanations agree in all that a user sees, up to rounding.
#[track_caller]
fn assert_same_explanation(now: &Value, then: &Value) {
    for field in ["prediction", "label_index", "box", "review", "unfamiliar", "novelty"] {
        assert_eq!(now[field], then[field], "{field} of {}", then["image"]);
    }
    for field in ["probability", "logit", "bias"] {
        assert_close(number(&now[field]), number(&then[field]), 1e-3);
    }
    assert_eq!(each(&now["probabilities"], "class"), each(&then["probabilities"], "class"));

    for field in ["text", "kind", "atom", "map"] {
        assert_eq!(each(&now["concepts"], field), each(&then["concepts"], field), "{field}");
    }
    for (found, stored) in items(&now["concepts"]).iter().zip(items(&then["concepts"])) {
        assert_close(number(&found["contribution"]), number(&stored["contribution"]), 1e-3);
    }

    // With several labels, there is a further explanation for each label that the picture gets.
    if let Some(stored_labels) = then["predictions"].as_array() {
        assert_eq!(items(&now["predictions"]).len(), stored_labels.len());
        for (found, stored) in items(&now["predictions"]).iter().zip(stored_labels) {
            assert_same_explanation(found, stored);
        }
    }
}

/// Explains the pictures of the file `stored` again, and checks that nothing has changed.
#[track_caller]
fn assert_predicts_as_stored(sandbox: &Sandbox, run: &str, options: &str, stored: &str) {
    let explanations = sandbox.json_lines(stored);
    assert_eq!(explanations.len(), 8);

    for then in explanations {
        let now = sandbox.predict(run, &format!("{options} {}", string(&then["image"])));
        assert_same_explanation(&now, &then);
    }
}

#[test]
fn models_with_a_taught_concept_or_several_labels_predict_as_they_did() {
    for version in VERSIONS {
        let sandbox = with_frozen_runs(version);

        let with_red_top = &sandbox.json_lines("taught.jsonl")[1];
        assert!(strings(&with_red_top["concepts"], "kind").contains(&"taught"));

        assert_predicts_as_stored(&sandbox, "taught", "--max-error 0.5", "taught.jsonl");
        assert_predicts_as_stored(&sandbox, "several", "", "several.jsonl");
    }
}

#[test]
fn models_predict_as_they_did_once_they_are_saved_in_the_current_format() {
    for version in VERSIONS {
        let sandbox = with_frozen_runs(version);
        for run in ["taught", "several"] {
            sandbox.write(&format!("{run}.safetensors"), sandbox.model(run).to_bytes());
        }

        let options = "--max-error 0.5";
        assert_predicts_as_stored(&sandbox, "taught.safetensors", options, "taught.jsonl");
        assert_predicts_as_stored(&sandbox, "several.safetensors", "", "several.jsonl");
    }
}

#[test]
fn inspector_opens_them_and_explains_each_picture_with_its_folds_model() {
    for version in VERSIONS {
        let sandbox = with_frozen_runs(version);

        for (run, picture_count) in [("taught", 64), ("several", 64), ("judged", 10)] {
            let server = Server::start(&sandbox, run);
            assert_eq!(server.get("/api/run").json()["images"], picture_count);
            server.assert_serves(&["/", "/images", "/images/1", "/images/1/tile", "/classes"]);
            server.assert_serves(&["/classes/1", "/concepts", "/concepts/0"]);

            for (index, stored) in sandbox.explanations(run).iter().enumerate().take(10) {
                let shown = server.get(&format!("/images/{index}/explanation.json")).json();
                assert_eq!(shown["prediction"], stored["prediction"], "{run} {index}");
                assert_eq!(shown["fold"], stored["fold"]);
                assert_close(number(&shown["logit"]), number(&stored["logit"]), 1e-3);
            }

            if run != "judged" {
                server.assert_serves(&["/audit", "/training", "/training/1", "/teach", "/fix"]);
            }
        }
    }
}

#[test]
fn their_measures_count_pictures() {
    for version in VERSIONS {
        let sandbox = with_frozen_runs(version);

        for (run, leaked_count) in [("taught", 0), ("several", 0), ("judged", 2)] {
            let opened = explain::Run::open(&sandbox.path(run), &sandbox.context()).unwrap();
            let metrics = serde_json::to_value(opened.metrics()).unwrap();
            let stored = sandbox.metrics(run);

            assert_eq!(metrics["leaked_images"], leaked_count, "{run}");
            for key in ["test_images", "folds", "mean_average_precision", "concept_quality"] {
                assert_eq!(metrics[key], stored[key], "{key} of {run}");
            }
        }

        // Format 3 stored the share of right answers to each label. It is now one of pictures.
        let decisions = sandbox.json_lines("several/decisions.jsonl");
        let is_right = |decision: &Value| decision["prediction"] == decision["label"];
        let right_count = decisions.chunks(2).filter(|labels| labels.iter().all(is_right)).count();

        let opened = explain::Run::open(&sandbox.path("several"), &sandbox.context()).unwrap();
        assert_eq!(opened.metrics().measures.accuracy, right_count as f64 / 64.0);
    }
}

#[test]
fn they_are_evaluated_and_audited() {
    for version in VERSIONS {
        let sandbox = with_frozen_runs(version);

        let evaluation = sandbox.run("evaluate --json --model several few.csv").json();
        let stored = sandbox.metrics("judged");
        assert_eq!(evaluation["mean_average_precision"], stored["mean_average_precision"]);
        assert_eq!(evaluation["leaked_images"], 2);

        let evaluation = sandbox.run("evaluate --json --model taught one.csv").json();
        assert!(evaluation["corrected_accuracy"][1].is_number(), "{evaluation}");

        // The script gave the pictures 30 and 60 a wrong class, and picture 5 a wrong label.
        let audit = sandbox.audit("taught");
        let mut most_doubted = file_names(&strings(&audit["labels"], "image")[..2]);
        most_doubted.sort_unstable();
        assert_eq!(most_doubted, ["30.png", "60.png"]);

        let audit = sandbox.audit("several");
        assert_eq!(file_names(&strings(&audit["labels"], "image")[..1]), ["05.png"]);
        assert_eq!(audit["labels"][0]["suggested"], "top");
    }
}

fn file_names<'a>(paths: &[&'a str]) -> Vec<&'a str> {
    paths.iter().map(|path| path.rsplit(['/', '\\']).next().unwrap()).collect()
}

/// Returns the fold of each of a run's test pictures.
fn folds_of(sandbox: &Sandbox, run: &str) -> Vec<Value> {
    each(&sandbox.explanations(run).into(), "fold")
}

#[test]
fn they_are_repeated_and_fixed_with_their_folds_concepts_and_earlier_fixes() {
    for version in VERSIONS {
        let sandbox = with_frozen_runs(version);

        sandbox.run("--config taught/config.toml --out taught-again");
        sandbox.run("fix taught --ban fur --out taught-fixed");
        for run in ["taught-again", "taught-fixed"] {
            assert_eq!(folds_of(&sandbox, run), folds_of(&sandbox, "taught"), "{run}");

            let metrics = sandbox.metrics(run);
            assert_eq!(metrics["concept_quality"][0]["used"], true);
            assert!(number(&metrics["accuracy"]) > 0.9);
        }

        let repeated = sandbox.run("--config several/config.toml --out several-again");
        let fixed = sandbox.run("fix several --ban fur --out several-fixed");
        for (run, printed) in [("several-again", repeated), ("several-fixed", fixed)] {
            assert_contains_all(&printed.stdout, &["05.png as not top", "Leaves out"]);
            assert_eq!(folds_of(&sandbox, run), folds_of(&sandbox, "several"), "{run}");

            let metrics = sandbox.metrics(run);
            assert_eq!(metrics["train_images"], 63);
            assert!(number(&metrics["mean_average_precision"]) > 0.95);
        }
    }
}
