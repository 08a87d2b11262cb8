//! Files that earlier releases stored still open, and predict as they did.
//!
//! The scripts in `tests/frozen` wrote these files, and they are never made again. A folder is
//! named after the format of its models.

use explain::{Explanation, Predictor};
use serde_json::Value;

use crate::support::{
    Sandbox, Server, assert_close, assert_contains, assert_contains_all, each, frozen, number,
    string,
};

/// The formats that have the seen method. Each has the folders `NAME`, `NAME-run` and `NAME-runs`.
const SEEN_VERSIONS: [&str; 3] = ["v2", "v3", "v4"];

/// Checks that two explanations have the same prediction, the same concepts and the same logit.
#[track_caller]
fn assert_same_answer(now: &Value, then: &Value) {
    assert_eq!(now["prediction"], then["prediction"]);
    assert_eq!(each(&now["concepts"], "text"), each(&then["concepts"], "text"));
    assert_close(number(&now["logit"]), number(&then["logit"]), 1e-3);
}

/// Checks the same of two explanations by the seen method, and also where each concept was seen.
#[track_caller]
fn assert_same_sightings(now: &Explanation, then: &Explanation) {
    assert_eq!(now.prediction, then.prediction);
    assert_close(now.logit.into(), then.logit.into(), 1e-3);

    assert_eq!(now.concepts.len(), then.concepts.len());
    for (found, stored) in now.concepts.iter().zip(&then.concepts) {
        assert_eq!(found.text, stored.text);
        assert_eq!(found.point, stored.point);
        assert_eq!(found.evidence.is_some(), stored.evidence.is_some());
    }
}

/// Explains `wide.png` with the cache in `cache_folder`, and fails if the picture is embedded anew.
fn explain_from_cache(sandbox: &Sandbox, model: &str, cache_folder: &str) -> Explanation {
    let hub = explain::Hub::new(sandbox.path("hub/hub")).offline(true);
    let context = explain::Context::new(sandbox.path(cache_folder), hub).on_event(|event| {
        assert!(!matches!(event, explain::Event::Progress { stage: "embedding images", .. }));
    });

    let predictor = Predictor::new(sandbox.model(model), None, &context).unwrap();
    let picture = image_sets::Picture::file(&sandbox.path("wide.png"));
    predictor.explain(&[picture]).unwrap().remove(0).unwrap()
}

#[test]
fn version_1_models_explain_as_they_did() {
    let sandbox = Sandbox::new().with_frozen_files();

    for model in ["v1/grounded", "v1/paper", "v1-familiar/grounded"] {
        let now = sandbox.predict(&format!("{model}.safetensors"), "wide.png");
        let then = sandbox.json(&format!("{model}.json"));

        assert_same_answer(&now, &then);
        assert_eq!(now["unfamiliar"], then["unfamiliar"]);
    }
}

#[test]
fn version_1_cache_still_spares_the_encoder() {
    let sandbox = Sandbox::new().with_frozen_files();

    let explanation = explain_from_cache(&sandbox, "v1/paper.safetensors", "v1");
    assert_eq!(explanation.prediction, sandbox.json("v1/paper.json")["prediction"]);
}

#[test]
fn model_from_a_later_version_asks_for_an_upgrade() {
    let sandbox = Sandbox::new().with_frozen_files();
    let mut bytes = sandbox.bytes("v1/paper.safetensors");

    let field = br#"format_version\":1"#;
    let field_start = bytes.windows(field.len()).position(|window| window == field).unwrap();
    bytes[field_start + field.len() - 1] = b'9';
    sandbox.write("later.safetensors", bytes);

    sandbox.refuses(1, "predict --model later.safetensors wide.png", &["version 9", "upgrade"]);
}

#[test]
fn seen_models_explain_as_they_did_from_their_cached_regions() {
    for version in SEEN_VERSIONS {
        let sandbox = Sandbox::new().with_frozen_files();
        sandbox.import(&frozen(version), "seen");

        let now = explain_from_cache(&sandbox, "seen/seen.safetensors", "seen");
        let then = serde_json::from_value(sandbox.json("seen/seen.json")).unwrap();
        assert_same_sightings(&now, &then);
    }
}

#[test]
fn runs_that_ignore_a_mark_open_and_predict_as_they_did() {
    for version in SEEN_VERSIONS {
        let sandbox = Sandbox::new().with_frozen_files();
        sandbox.import(&frozen(&format!("{version}-run")), "fixed");
        sandbox.import(&frozen(&format!("{version}/fixed.json")), "fixed.json");

        let run = explain::Run::open(&sandbox.path("fixed"), &sandbox.context()).unwrap();
        assert_contains(&run.summary(), "Ignores the mark frame of cat");

        let predicted = sandbox.predict("fixed", "--max-error 0.95 wide.png");
        let now: Explanation = serde_json::from_value(predicted).unwrap();
        let then: Explanation = serde_json::from_value(sandbox.json("fixed.json")).unwrap();

        let has_a_word = then.concepts.iter().any(|concept| concept.evidence.is_some());
        assert!(has_a_word, "the frozen explanation needs a word");

        assert_same_sightings(&now, &then);
        assert_eq!(now.review, then.review);
        assert_eq!(now.unfamiliar, then.unfamiliar);
        assert!(now.novelty.is_some());
    }
}

#[test]
fn run_of_the_first_release_gets_the_interval_that_it_did_not_store() {
    let sandbox = Sandbox::new();
    let run = explain::Run::open(&frozen("v1-outputs/run"), &sandbox.context()).unwrap();

    let measures = &run.metrics().measures;
    let [low, high] = measures.accuracy_interval;
    assert!(low < high);
    assert!((low..=high).contains(&measures.accuracy));
}

/// Returns the names of a run's test pictures, without the folder in which the run was made.
fn test_pictures(sandbox: &Sandbox, run: &str) -> Vec<String> {
    let mut names = Vec::new();
    for explanation in sandbox.explanations(run) {
        let (_, name) = string(&explanation["image"]).rsplit_once("photos/").unwrap();
        names.push(name.to_owned());
    }
    names
}

/// The run has a drawn split, a named pattern, a ban and a picture left out, and has been moved.
#[test]
fn runs_and_evaluations_open_whole_and_keep_their_split_and_fixes() {
    for version in SEEN_VERSIONS {
        let sandbox = Sandbox::new().with_frozen_encoder();
        sandbox.import(&frozen(&format!("{version}-runs")), ".");
        sandbox.import(&frozen("v2/calibration.safetensors"), "calibration.safetensors");

        let now = sandbox.predict("run", "--max-error 0.5 photos/red/00.png");
        let then = sandbox.json("predicted.json");
        assert_same_answer(&now, &then);
        for field in ["review", "unfamiliar", "novelty"] {
            assert_eq!(now[field], then[field], "{field}");
        }

        assert_inspector_shows_what_was_stored(&sandbox, "run");
        assert_inspector_shows_what_was_stored(&sandbox, "judged");

        let summary = sandbox.run("--config run/config.toml --out again").stdout;
        assert_contains_all(&summary, &["a tint", "metal", "Leaves out"]);
        assert_eq!(test_pictures(&sandbox, "again"), test_pictures(&sandbox, "run"));

        sandbox.run("fix run --ban fur --out fixed");
        assert_eq!(test_pictures(&sandbox, "fixed"), test_pictures(&sandbox, "run"));
    }
}

fn assert_inspector_shows_what_was_stored(sandbox: &Sandbox, run: &str) {
    let server = Server::start(sandbox, run);

    let stored = &sandbox.explanations(run)[0];
    let shown = &server.get("/api/images/0").json()["explanation"];
    assert_eq!(each(&shown["concepts"], "map"), each(&stored["concepts"], "map"));

    server.assert_serves(&["/images/0/tile"]);
    assert!(!server.get("/api/concepts/5").json()["thumbnails"][0].is_null());
}

#[test]
fn run_of_the_first_release_opens_with_its_explanations_and_repeats() {
    let sandbox = Sandbox::new().with_first_release();
    let stored = &sandbox.explanations("run")[0];

    let server = Server::start(&sandbox, "run");
    server.assert_serves(&["/images/0/tile"]);
    let shown = server.get("/images/0/explanation.json").json();

    // The run recorded its split with absolute paths, whose start was cut off when it was frozen.
    let photos = sandbox.path("photos").canonicalize().unwrap();
    let recorded = sandbox.text("run/explanations.jsonl");
    let recorded = recorded.replace("\"photos/", &format!("\"{}/", photos.display()));
    sandbox.write("run/explanations.jsonl", recorded);

    sandbox.run("--config run/config.toml --out again");
    let repeated = sandbox.explanations("again").remove(0);

    for explanation in [shown, repeated] {
        assert_eq!(explanation["prediction"], stored["prediction"]);
        assert_close(number(&explanation["logit"]), number(&stored["logit"]), 1e-3);
    }
}
