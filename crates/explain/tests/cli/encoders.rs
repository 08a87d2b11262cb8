//! Choosing an encoder, and never mixing two.

use ndarray::{Array1, Array2};

use crate::support::mock_hub::{MockHub, Request, reply};
use crate::support::{
    GROUNDED, Sandbox, assert_contains, assert_contains_all, gaussian, golden, repository,
};

/// Answers a request for a file's headers as a hub would that has every commit.
fn confirm_any_commit(request: &Request) -> Option<Vec<u8>> {
    if !request.is_head {
        return None;
    }

    let commit = request.path.rsplit('/').nth(1).unwrap();
    let status = if request.path.ends_with("/processor_config.json") { 404 } else { 200 };
    Some(reply(&format!("{status} So\r\nX-Repo-Commit: {commit}"), b""))
}

/// Trains with an encoder from `hub`, and returns the config that the run saved.
fn config_of_run(sandbox: &Sandbox, hub: &MockHub, options: &str) -> String {
    let call = format!("--images photos --concepts concepts.txt --out run {options}");
    let mut command = sandbox.command(&call);
    command.env("HF_ENDPOINT", &hub.address).env_remove("ALL_PROXY");

    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    sandbox.text("run/config.toml")
}

#[test]
fn short_name_asks_for_the_pinned_commit_and_siglip_2_is_the_default() {
    let sandbox = Sandbox::new().with_photos(4);
    let hub = MockHub::new(golden("siglip"), confirm_any_commit);

    for options in ["--encoder siglip2", ""] {
        let config = config_of_run(&sandbox, &hub, options);
        assert_contains_all(&config, &["google/siglip2-base-patch16-224", "75de2d55"]);
    }

    let config = config_of_run(&sandbox, &hub, "--encoder siglip");
    assert_contains(&config, "google/siglip-base-patch16-224");
}

/// Returns the encoder's revision when these overrides are applied to a config that pins one.
fn revision_after(overrides: &[&str]) -> Option<String> {
    let overrides: Vec<String> = overrides.iter().map(|text| text.to_string()).collect();
    let config = explain::Config::load(&repository("configs/cifar10.toml"), &overrides).unwrap();

    let sandbox = Sandbox::new();
    let listing = explain::Listing::read(&config, &sandbox.context()).unwrap();
    listing.encoder().revision
}

#[test]
fn another_model_does_not_inherit_the_configs_revision() {
    assert!(revision_after(&["encoder.model=siglip2"]).is_some());
    assert_eq!(revision_after(&["encoder.model=other/model"]), None);
    assert_eq!(
        revision_after(&["encoder.revision=v2", "encoder.model=other/model"]).unwrap(),
        "v2"
    );
}

#[test]
fn model_that_cannot_read_texts_is_refused_before_a_picture_is_embedded() {
    let sandbox = Sandbox::new().with_photos(4);
    let call = format!("--images photos {GROUNDED}");

    sandbox.replace_in("tiny/tokenizer.json", "</s>", "<end>");
    sandbox.refuses(1, &call, &["tokenizer.json", "no token"]);
    assert_contains(&sandbox.run("cache").stdout, " 0 embeddings");

    sandbox.rename("tiny/tokenizer.json", "tiny/spiece.model");
    let advice = ["tiny has no tokenizer.json", "copy", "huggingface.co/google/siglip-base"];
    sandbox.refuses(1, &call, &advice);
}

fn embed_a_photo(sandbox: &Sandbox) -> Array2<f32> {
    sandbox.run("embed --encoder tiny --images photos/red/000.png --out x.npy");
    sandbox.rows("x.npy")
}

#[test]
fn processor_config_wins_and_saved_models_still_know_their_encoder() {
    let sandbox = Sandbox::new().with_photos(4).with_grounded_run();
    let predict = "predict --model run photos/red/000.png";
    sandbox.run(predict);
    let original = embed_a_photo(&sandbox);

    // A processor's config that says nothing about pictures changes nothing.
    sandbox.write("tiny/processor_config.json", r#"{"processor_class": "SiglipProcessor"}"#);
    sandbox.run(predict);
    assert_eq!(embed_a_photo(&sandbox), original);

    // One that normalises the pixels differently overrules the preprocessor's config.
    let new_settings = sandbox.text("tiny/preprocessor_config.json").replace("0.5", "0.2");
    let processor_config = format!(r#"{{"image_processor": {new_settings}}}"#);
    sandbox.write("tiny/processor_config.json", processor_config);
    sandbox.run(predict);
    let overruled = embed_a_photo(&sandbox);
    assert_ne!(overruled, original);

    sandbox.write("tiny/preprocessor_config.json", new_settings);
    assert_eq!(embed_a_photo(&sandbox), overruled);
}

/// Imitates `count` embeddings from an encoder. Each encoder's lie around a direction of its own.
fn rows_from(encoder: u64, seed: u64, count: usize) -> Array2<f32> {
    gaussian(seed, (count, 256)) + gaussian(encoder, (1, 256))
}

#[test]
fn rows_from_another_encoder_are_refused() {
    let own_encoder = 1;
    let other_encoder = 2;

    let sandbox = Sandbox::new().with_arrays();
    sandbox.save_rows("train.npy", &rows_from(own_encoder, 3, 90));
    sandbox.save_rows("test.npy", &rows_from(own_encoder, 4, 30));
    sandbox.save_rows("other.npy", &rows_from(other_encoder, 4, 30));
    sandbox.save_rows("atoms.npy", &gaussian(5, (12, 256)));
    sandbox.save_rows("prompts.npy", &gaussian(6, (3, 256)));

    sandbox.run("--config arrays.toml --out run");
    let mixed = "--config arrays.toml --set data.test=other.npy";
    sandbox.refuses(1, mixed, &["30 of the embeddings are not from"]);

    let model = sandbox.model("run");
    let context = sandbox.context();
    assert!(model.explain(rows_from(own_encoder, 7, 5).view(), None, &context).is_ok());

    let refusal = model.explain(rows_from(other_encoder, 7, 5).view(), None, &context).unwrap_err();
    assert!(matches!(
        refusal,
        explain::Error::Unusable(explain::Unusable::ForeignRows { count: 5, .. })
    ));
}

/// Reads the mean embedding of pictures from the built-in calibration of SigLIP 1.
fn mean_picture_of_siglip() -> Array1<f32> {
    let file = std::fs::read(repository("data/calibrations/siglip.safetensors")).unwrap();
    let tensors = safetensors::SafeTensors::deserialize(&file).unwrap();

    let (words, _) = tensors.tensor("picture_mean").unwrap().data().as_chunks();
    words.iter().copied().map(f32::from_le_bytes).collect()
}

#[test]
fn rows_of_siglip_are_refused_by_the_default_encoder_with_the_one_that_they_fit() {
    let sandbox = Sandbox::new().with_arrays();
    let mean = mean_picture_of_siglip();
    sandbox.save_rows("train.npy", &(gaussian(1, (90, 768)) * 0.02 + &mean));
    sandbox.save_rows("test.npy", &(gaussian(2, (30, 768)) * 0.02 + &mean));

    // Without ready embeddings of its texts, the run needs the default encoder.
    let config = sandbox.text("arrays.toml");
    let other_lines = config.lines().filter(|line| !line.contains("embeddings"));
    sandbox.write_lines("rows.toml", other_lines.map(String::from));

    sandbox.refuses(1, "--config rows.toml", &["are not from", "siglip2", "--encoder siglip "]);
}
