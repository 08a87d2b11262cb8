//! Files that earlier versions stored. They are never made again.

use serde_json::Value;

use crate::inspector::Server;
use crate::sandbox::{Sandbox, each, number, repository};

pub fn with_frozen_files() -> Sandbox {
    let sandbox =
        Sandbox::new().with_checkpoint("siglip", "hub/hub/models--tiny--siglip/snapshots/seeded");
    for folder in ["v1", "v1-familiar"] {
        sandbox.copy(&repository("crates/explain/tests/frozen").join(folder), folder);
    }
    sandbox.copy(&repository("crates/clip-embed/tests/golden/images"), ".");
    sandbox
}

#[test]
fn version_1_models_explain_as_they_did() {
    let sandbox = with_frozen_files();
    for model in ["v1/grounded", "v1/paper", "v1-familiar/grounded"] {
        let (printed, _) =
            sandbox.run(&format!("predict --json --model {model}.safetensors wide.png"));
        let (now, then): (Value, Value) =
            (serde_json::from_str(&printed).unwrap(), sandbox.json(&format!("{model}.json")));
        let texts = |why: &Value| each(&why["concepts"], "text");
        assert_eq!((&now["prediction"], texts(&now)), (&then["prediction"], texts(&then)));
        assert_eq!(now["unfamiliar"], then["unfamiliar"]);
        assert!((number(&now["logit"]) - number(&then["logit"])).abs() < 1e-3);
    }
}

#[test]
fn version_1_cache_still_spares_the_encoder() {
    let sandbox = with_frozen_files();
    let context = explain::Context::new(
        sandbox.path("v1"),
        explain::Hub::new(sandbox.path("hub/hub")).offline(true),
    );
    let context = context.on_event(|event| {
        assert!(!matches!(event, explain::Event::Progress { stage: "embedding images", .. }))
    });
    let model = explain::Model::load(&sandbox.path("v1/paper.safetensors")).unwrap();
    let picture = image_sets::Picture::file(&sandbox.path("wide.png"));
    let why = explain::Predictor::new(model, None, &context)
        .unwrap()
        .explain(&[picture])
        .unwrap()
        .remove(0)
        .unwrap();
    assert_eq!(why.prediction, sandbox.json("v1/paper.json")["prediction"]);
}

#[test]
fn model_from_a_later_version_asks_for_an_upgrade() {
    let sandbox = with_frozen_files();
    let (mut bytes, field) = (sandbox.bytes("v1/paper.safetensors"), br#"format_version\":1"#);
    let at = bytes.windows(field.len()).position(|window| window == field).unwrap();
    bytes[at + field.len() - 1] = b'9';
    sandbox.write("later.safetensors", bytes);
    sandbox.refuses(1, "predict --model later.safetensors wide.png", &["version 9", "upgrade"]);
}

const SEEN_VERSIONS: [&str; 2] = ["v2", "v3"];

fn entries(why: &explain::Explanation) -> Vec<(&str, Option<[f32; 2]>, bool)> {
    why.concepts
        .iter()
        .map(|entry| (entry.text.as_str(), entry.point, entry.evidence.is_some()))
        .collect()
}

#[test]
fn seen_models_explain_as_they_did_from_their_cached_regions() {
    SEEN_VERSIONS.into_iter().for_each(check_seen_model);
}

fn check_seen_model(version: &str) {
    let sandbox = with_frozen_files();
    sandbox.copy(&repository("crates/explain/tests/frozen").join(version), "seen");
    let hub = explain::Hub::new(sandbox.path("hub/hub")).offline(true);
    let context = explain::Context::new(sandbox.path("seen"), hub).on_event(|event| {
        assert!(!matches!(event, explain::Event::Progress { stage: "embedding images", .. }))
    });
    let model = explain::Model::load(&sandbox.path("seen/seen.safetensors")).unwrap();
    let predictor = explain::Predictor::new(model, None, &context).unwrap();
    let picture = image_sets::Picture::file(&sandbox.path("wide.png"));
    let now = predictor.explain(&[picture]).unwrap().remove(0).unwrap();
    let then: explain::Explanation =
        serde_json::from_value(sandbox.json("seen/seen.json")).unwrap();

    assert_eq!((&now.prediction, entries(&now)), (&then.prediction, entries(&then)));
    assert!((now.logit - then.logit).abs() < 1e-3);
}

#[test]
fn runs_that_ignore_a_mark_open_and_predict_as_they_did() {
    SEEN_VERSIONS.into_iter().for_each(check_run_with_a_mark);
}

fn check_run_with_a_mark(version: &str) {
    let sandbox = with_frozen_files();
    let frozen = repository("crates/explain/tests/frozen");
    sandbox.copy(&frozen.join(format!("{version}-run")), "fixed");
    let context = explain::Context::new(sandbox.path("cache"), explain::Hub::new(""));
    let summary = explain::Run::open(&sandbox.path("fixed"), &context).unwrap().summary();
    assert!(summary.contains("Ignores the mark frame of cat"), "{summary}");
    let (line, _) = sandbox.run("predict --json --max-error 0.95 --model fixed wide.png");
    let [now, then]: [explain::Explanation; 2] =
        [line, std::fs::read_to_string(frozen.join(version).join("fixed.json")).unwrap()]
            .map(|text| serde_json::from_str(&text).unwrap());
    assert_eq!(entries(&now), entries(&then));
    assert!(then.concepts.iter().any(|entry| entry.evidence.is_some()), "the fixture needs a word");
    assert_eq!(
        (now.prediction, now.review, now.unfamiliar),
        (then.prediction, then.review, then.unfamiliar)
    );
    assert!((now.logit - then.logit).abs() < 1e-3 && now.novelty.is_some());
}

#[test]
fn run_of_the_first_release_gets_the_interval_that_it_did_not_store() {
    let context = explain::Context::new("", explain::Hub::new(""));
    let run =
        explain::Run::open(&repository("crates/explain/tests/frozen/v1-outputs/run"), &context)
            .unwrap();
    let measures = &run.metrics().measures;
    let ([low, high], accuracy) = (measures.accuracy_interval, measures.accuracy);
    assert!(low <= accuracy && accuracy <= high && low < high);
}

/// The run has a drawn split, a named pattern, a ban and a picture left out, and has been moved.
#[test]
fn runs_and_evaluations_open_whole_and_keep_their_split_and_fixes() {
    SEEN_VERSIONS.into_iter().for_each(check_run_and_evaluation);
}

fn check_run_and_evaluation(version: &str) {
    let (sandbox, frozen) = (with_frozen_files(), repository("crates/explain/tests/frozen"));
    let runs = frozen.join(format!("{version}-runs"));
    for folder in ["run", "judged", "photos/red", "photos/green"] {
        sandbox.copy(&runs.join(folder), folder);
    }
    for file in [
        runs.join("list.txt"),
        runs.join("predicted.json"),
        frozen.join("v2/calibration.safetensors"),
    ] {
        sandbox.write(file.file_name().unwrap().to_str().unwrap(), std::fs::read(&file).unwrap());
    }
    let (line, _) = sandbox.run("predict --json --max-error 0.5 --model run photos/red/00.png");
    let (now, then): (Value, _) =
        (serde_json::from_str(&line).unwrap(), sandbox.json("predicted.json"));
    for field in ["prediction", "review", "unfamiliar", "novelty"] {
        assert_eq!(now[field], then[field], "{field}");
    }
    assert_eq!(each(&now["concepts"], "text"), each(&then["concepts"], "text"));
    assert!((number(&now["logit"]) - number(&then["logit"])).abs() < 1e-3);

    for run in ["run", "judged"] {
        let server = Server::start(&sandbox, run);
        let stored = &sandbox.json_lines(&format!("{run}/explanations.jsonl"))[0];
        let shown = &server.json("/api/images/0", None)["explanation"];
        assert_eq!(each(&shown["concepts"], "map"), each(&stored["concepts"], "map"));
        assert_eq!(server.ask("/images/0/tile", None).0, 200);
        assert!(!server.json("/api/concepts/5", None)["thumbnails"][0].is_null());
    }
    let (summary, _) = sandbox.run("--config run/config.toml --out again");
    assert!(["a tint", "metal", "Leaves out"].iter().all(|fix| summary.contains(fix)), "{summary}");
    let tested = |run: &str| {
        let names = each(&sandbox.json_lines(&format!("{run}/explanations.jsonl")).into(), "image");
        let tail =
            |name: &Value| name.as_str().unwrap().rsplit_once("photos/").unwrap().1.to_owned();
        Vec::from_iter(names.iter().map(tail))
    };
    assert_eq!(tested("again"), tested("run"));
    sandbox.run("fix run --ban fur --out fixed");
    assert_eq!(tested("fixed"), tested("run"));
}
