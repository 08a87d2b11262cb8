//! From picture files to embeddings and predictions: `embed`, `predict` and the cache.

use std::sync::{Arc, Mutex};

use ndarray::{Array2, Axis};
use serde_json::Value;

use crate::support::{
    Sandbox, assert_close, assert_contains, assert_contains_all, cifar10_pictures,
};

/// The built-in run on CIFAR-10, made small.
const CIFAR10: &str = "--config cifar10.toml --set encoder.model=tiny --set data.train_limit=60";

/// Creates a sandbox with that run's first four test pictures, as `photos/0.png` and so on.
fn with_test_pictures() -> Sandbox {
    let sandbox = Sandbox::new().with_checkpoint("siglip", "tiny");
    for (index, picture) in cifar10_pictures(4).iter().enumerate() {
        sandbox.save_picture(&format!("photos/{index}.png"), picture);
    }
    sandbox
}

fn embed(sandbox: &Sandbox, arguments: &str) -> Array2<f32> {
    sandbox.run(&format!("embed --encoder tiny --out x.npy {arguments}"));
    sandbox.rows("x.npy")
}

#[test]
fn built_in_config_runs_from_an_empty_folder_and_predict_repeats_its_explanations() {
    let sandbox = with_test_pictures();

    for setting in ["encoder.precision=int8", "coding.method=paper"] {
        let summary = sandbox.run(&format!("{CIFAR10} --set {setting} --out runs/cifar10")).stdout;
        assert_contains(&summary, "A sample of CIFAR-10");
        assert_contains(&sandbox.text("runs/cifar10/report.html"), "data:image/png;base64,");

        let predicted = sandbox.predict_all("runs/cifar10/model.safetensors", "photos");
        assert_eq!(predicted.len(), 4);

        for (found, mut saved) in predicted.into_iter().zip(sandbox.explanations("runs/cifar10")) {
            // The same picture now comes from a file, and has no label.
            saved["image"] = found["image"].clone();
            saved["label"] = Value::Null;
            assert_eq!(found, saved);
        }
    }
}

#[test]
fn predict_goes_on_past_an_unreadable_file_and_refuses_another_encoder() {
    let sandbox = with_test_pictures().with_checkpoint("clip-gelu", "other");
    sandbox.run(CIFAR10);

    sandbox.write("photos/1.png", "");
    sandbox.refuses(1, "predict --model runs/cifar10 photos --strict", &["1.png is unreadable"]);
    sandbox.refuses(1, "predict --model runs/cifar10 photos/0.png photos/1.png", &["1 of 2"]);

    let printed = sandbox.run("predict --model runs/cifar10 photos --json");
    assert_eq!(printed.json_lines().len(), 3);
    assert_contains(&printed.stderr, "1.png is unreadable: the file is empty");

    sandbox.write("photos/2.png", "<html>");
    let errors = sandbox.exits(1, "embed --encoder tiny --images photos --out x.npy").stderr;
    assert_contains_all(&errors, &["1.png is unreadable", "2.png is unreadable"]);

    // A model knows its encoder by the weights, and not by the folder that holds them.
    sandbox.refuses(1, "predict --model runs/cifar10 photos --encoder other", &["not the encoder"]);
    sandbox.rename("tiny", "moved");
    sandbox.run("predict --model runs/cifar10 photos/0.png --encoder moved");
}

#[test]
fn embed_keeps_the_order_given_and_the_cache_follows_content_and_precision() {
    let sandbox = with_test_pictures();

    let sorted = embed(&sandbox, "--no-cache --images photos");
    assert!(!sandbox.exists("cache"));
    for row in sorted.outer_iter() {
        assert_close(row.dot(&row).into(), 1.0, 1e-5);
    }

    let reordered = embed(&sandbox, "--images photos/2.png photos/0.png");
    assert_eq!(reordered, sorted.select(Axis(0), &[2, 0]));

    let quantised = embed(&sandbox, "--images photos/0.png --precision int8");
    assert_ne!(quantised.row(0), sorted.row(0));

    sandbox.copy("photos/3.png", "photos/0.png");
    assert_eq!(embed(&sandbox, "--images photos"), sorted.select(Axis(0), &[3, 1, 2, 3]));
}

#[test]
fn only_what_the_cache_lacks_is_embedded() {
    let sandbox = with_test_pictures();

    let counts_embedded = Arc::new(Mutex::new(Vec::new()));
    let recorder = counts_embedded.clone();
    let context = sandbox.context().on_event(move |event| {
        if let explain::Event::Progress { stage: "embedding images", done: 0, total, .. } = event {
            recorder.lock().unwrap().push(total);
        }
    });

    let model = sandbox.path("tiny").display().to_string();
    let config = explain::EncoderConfig { model, ..Default::default() };
    let pictures = image_sets::pictures_at(&sandbox.path("photos")).unwrap();
    for count in [3, 4, 4] {
        let encoder = explain::CachedEncoder::new(&config, &context).unwrap();
        encoder.pictures(&pictures[..count]).unwrap();
    }

    assert_eq!(*counts_embedded.lock().unwrap(), [3, 1]);
}

#[test]
fn long_text_is_cut_with_a_warning_that_names_it() {
    let sandbox = Sandbox::new().with_checkpoint("clip-quick_gelu", "tiny");
    sandbox.write("texts.txt", format!("fur\r\n\r\n{}\r\nfur", "a long tail ".repeat(20)));

    let warnings = sandbox.run("embed --encoder tiny --texts texts.txt --out x.npy").stderr;
    assert_contains(&warnings, "warning: \"a long tail a long tail");

    let rows = sandbox.rows("x.npy");
    assert_eq!(rows.nrows(), 3);
    assert_eq!(rows.row(0), rows.row(2));
}

#[test]
fn only_rotated_int8_reduces_a_large_jpeg_and_no_precision_takes_anothers_cached_embedding() {
    let sandbox = Sandbox::new().with_checkpoint("siglip", "tiny");
    let small = &cifar10_pictures(1)[0];
    let large = image::imageops::resize(small, 1500, 1400, image::imageops::FilterType::Nearest);
    sandbox.save_picture("large.jpg", &large);
    sandbox.save_picture("decoded.png", &sandbox.picture("large.jpg"));

    let mut earlier_rows = Vec::new();
    for precision in ["f32", "int8", "int8-rotated"] {
        let rows =
            embed(&sandbox, &format!("--precision {precision} --images large.jpg decoded.png"));
        assert_eq!(rows.row(0) == rows.row(1), precision != "int8-rotated", "{precision}");
        assert!(rows.row(0).dot(&rows.row(1)) > 0.995);

        assert!(!earlier_rows.contains(&rows));
        earlier_rows.push(rows);
    }
}
