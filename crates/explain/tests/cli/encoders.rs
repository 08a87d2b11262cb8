//! Choosing an encoder, and never mixing two.

use ndarray::Array2;

use crate::mock_hub::{MockHub, reply};
use crate::sandbox::{PHOTOS, Sandbox, gaussian, repository};

#[test]
fn short_name_asks_for_the_pinned_commit_and_siglip_2_is_the_default() {
    let sandbox = Sandbox::new().with_photos(4);
    let hub = MockHub::new(repository("crates/clip-embed/tests/golden/siglip"), |request| {
        request.is_head.then(|| {
            let commit = request.path.rsplit('/').nth(1).unwrap();
            let status = if request.path.ends_with("/processor_config.json") { 404 } else { 200 };
            reply(&format!("{status} So\r\nX-Repo-Commit: {commit}"), b"")
        })
    });
    let run = |options: &str| {
        let mut command = sandbox
            .command(&format!("--images photos --concepts concepts.txt --out run {options}"));
        let output =
            command.env("HF_ENDPOINT", &hub.address).env_remove("ALL_PROXY").output().unwrap();
        let notes = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{notes}");
        sandbox.text("run/config.toml")
    };
    for config in [run("--encoder siglip2"), run("")] {
        assert!(config.contains("google/siglip2-base-patch16-224") && config.contains("75de2d55"));
    }
    assert!(run("--encoder siglip").contains("google/siglip-base-patch16-224"));
}

#[test]
fn another_model_does_not_inherit_the_configs_revision() {
    let sandbox = Sandbox::new();
    let context = explain::Context::new(sandbox.path("cache"), explain::Hub::new(""));
    let revision = |overrides: &[&str]| {
        let overrides: Vec<String> =
            overrides.iter().map(|text| format!("encoder.{text}")).collect();
        let config =
            explain::Config::load(&repository("configs/cifar10.toml"), &overrides).unwrap();
        explain::Listing::read(&config, &context).unwrap().encoder().revision.clone()
    };
    assert!(revision(&["model=siglip2"]).is_some());
    assert_eq!(revision(&["model=other/model"]), None);
    assert_eq!(revision(&["revision=v2", "model=other/model"]).unwrap(), "v2");
}

#[test]
fn model_that_cannot_read_texts_is_refused_before_a_picture_is_embedded() {
    let (sandbox, call) = (Sandbox::new().with_photos(4), format!("--images photos {PHOTOS}"));
    sandbox
        .write("tiny/tokenizer.json", sandbox.text("tiny/tokenizer.json").replace("</s>", "<end>"));
    sandbox.refuses(1, &call, &["tokenizer.json", "no token"]);
    assert!(sandbox.run("cache").0.contains(" 0 embeddings"));
    std::fs::rename(sandbox.path("tiny/tokenizer.json"), sandbox.path("tiny/spiece.model"))
        .unwrap();
    sandbox.refuses(
        1,
        &call,
        &["tiny has no tokenizer.json", "copy", "huggingface.co/google/siglip-base"],
    );
}

#[test]
fn processor_config_wins_and_saved_models_still_know_their_encoder() {
    let sandbox = Sandbox::new().with_photos(4);
    sandbox.run(&format!("--images photos {PHOTOS} --out run"));
    let embed = || {
        sandbox.run("predict --model run photos/red/000.png");
        sandbox.run("embed --encoder tiny --images photos/red/000.png --out x.npy");
        sandbox.rows("x.npy")
    };
    let (before, settings) = (embed(), sandbox.text("tiny/preprocessor_config.json"));
    sandbox.write("tiny/processor_config.json", r#"{"processor_class": "SiglipProcessor"}"#);
    assert_eq!(embed(), before);
    sandbox.write(
        "tiny/processor_config.json",
        format!(r#"{{"image_processor": {}}}"#, settings.replace("0.5", "0.2")),
    );
    let after = embed();
    assert_ne!(after, before);
    sandbox.write("tiny/preprocessor_config.json", settings.replace("0.5", "0.2"));
    sandbox.run("embed --encoder tiny --images photos/red/000.png --out x.npy");
    assert_eq!(sandbox.rows("x.npy"), after);
}

#[test]
fn rows_from_another_encoder_are_refused() {
    // Each encoder's pictures lie around a direction of its own.
    let rows = |encoder: u64, seed: u64, count: usize| -> Array2<f32> {
        gaussian(seed, (count, 256)) + gaussian(encoder, (1, 256))
    };
    let sandbox = Sandbox::new().with_arrays();
    for (name, array) in
        [("train", rows(1, 3, 90)), ("test", rows(1, 4, 30)), ("other", rows(2, 4, 30))]
    {
        sandbox.save_rows(&format!("{name}.npy"), &array);
    }
    sandbox.save_rows("atoms.npy", &gaussian(5, (12, 256)));
    sandbox.save_rows("prompts.npy", &gaussian(6, (3, 256)));
    sandbox.run("--config arrays.toml --out run");
    sandbox.refuses(
        1,
        "--config arrays.toml --set data.test=other.npy",
        &["30 of the embeddings are not from"],
    );
    let model = explain::Model::load(&sandbox.path("run")).unwrap();
    let context = explain::Context::new("", explain::Hub::new(""));
    assert!(model.explain(rows(1, 7, 5).view(), None, &context).is_ok());
    let refusal = model.explain(rows(2, 7, 5).view(), None, &context).unwrap_err();
    assert!(matches!(
        refusal,
        explain::Error::Unusable(explain::Unusable::ForeignRows { count: 5, .. })
    ));
}

#[test]
fn rows_of_siglip_are_refused_by_the_default_encoder_with_the_one_that_they_fit() {
    let bytes = std::fs::read(repository("data/calibrations/siglip.safetensors")).unwrap();
    let tensors = safetensors::SafeTensors::deserialize(&bytes).unwrap();
    let mean = tensors.tensor("picture_mean").unwrap().data().as_chunks().0.to_vec();
    let mean = ndarray::Array1::from_iter(mean.into_iter().map(f32::from_le_bytes));
    let sandbox = Sandbox::new().with_arrays();
    for (seed, name, count) in [(1, "train.npy", 90), (2, "test.npy", 30)] {
        sandbox.save_rows(name, &(gaussian(seed, (count, 768)) * 0.02 + &mean));
    }
    let needs_texts = |line: &&str| !line.contains("embeddings");
    let config = Vec::from_iter(include_str!("arrays.toml").lines().filter(needs_texts));
    sandbox.write("rows.toml", config.join("\n"));
    sandbox.refuses(1, "--config rows.toml", &["are not from", "siglip2", "--encoder siglip "]);
}
