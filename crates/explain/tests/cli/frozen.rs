//! Files that earlier versions stored. They are never made again.

use serde_json::Value;

use crate::sandbox::{Sandbox, number, repository};

fn with_frozen_files() -> Sandbox {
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
        let texts = |why: &Value| {
            why["concepts"]
                .as_array()
                .unwrap()
                .iter()
                .map(|c| c["text"].clone())
                .collect::<Vec<_>>()
        };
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

#[test]
fn version_2_model_explains_as_it_did_from_its_cached_regions() {
    let sandbox = with_frozen_files();
    sandbox.copy(&repository("crates/explain/tests/frozen/v2"), "v2");
    let hub = explain::Hub::new(sandbox.path("hub/hub")).offline(true);
    let context = explain::Context::new(sandbox.path("v2"), hub).on_event(|event| {
        assert!(!matches!(event, explain::Event::Progress { stage: "embedding images", .. }))
    });
    let model = explain::Model::load(&sandbox.path("v2/seen.safetensors")).unwrap();
    let predictor = explain::Predictor::new(model, None, &context).unwrap();
    let picture = image_sets::Picture::file(&sandbox.path("wide.png"));
    let now = predictor.explain(&[picture]).unwrap().remove(0).unwrap();
    let then: explain::Explanation = serde_json::from_value(sandbox.json("v2/seen.json")).unwrap();
    let entries = |why: &explain::Explanation| {
        Vec::from_iter(why.concepts.iter().map(|own| (own.text.clone(), own.point)))
    };
    assert_eq!((&now.prediction, entries(&now)), (&then.prediction, entries(&then)));
    assert!((now.logit - then.logit).abs() < 1e-3 && then.concepts[0].evidence.is_some());
}

#[test]
fn run_that_ignores_a_mark_opens_and_predicts_as_it_did() {
    let sandbox = with_frozen_files();
    sandbox.copy(&repository("crates/explain/tests/frozen/v2-run"), "fixed");
    let context = explain::Context::new(sandbox.path("cache"), explain::Hub::new(""));
    let summary = explain::Run::open(&sandbox.path("fixed"), &context).unwrap().summary();
    assert!(summary.contains("Ignores the mark frame of cat"), "{summary}");
    let (line, _) = sandbox.run("predict --json --max-error 0.95 --model fixed wide.png");
    let [now, then]: [explain::Explanation; 2] =
        [line.as_str(), include_str!("../frozen/v2/fixed.json")]
            .map(|text| serde_json::from_str(text).unwrap());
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
    let ([low, high], accuracy) = (run.metrics().accuracy_interval, run.metrics().accuracy);
    assert!(low <= accuracy && accuracy <= high && low < high);
}
