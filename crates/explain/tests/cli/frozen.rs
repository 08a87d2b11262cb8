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
