use serde_json::Value;

use crate::sandbox::{Sandbox, repository};

const MAIN_JOB: &str = "--config cifar10.toml --set encoder.model=tiny --set data.train_limit=60";

fn with_test_pictures() -> Sandbox {
    let sandbox = Sandbox::new().with_checkpoint("siglip", "tiny");
    std::fs::create_dir(sandbox.path("photos")).unwrap();
    let dataset = image_sets::cifar10(&repository("data/cifar10-sample")).unwrap();
    for (index, picture) in dataset.test.pictures[..4].iter().enumerate() {
        picture
            .read()
            .unwrap()
            .decode()
            .unwrap()
            .save(sandbox.path(&format!("photos/{index}.png")))
            .unwrap();
    }
    sandbox
}

#[test]
fn built_in_config_runs_from_an_empty_folder_and_predict_repeats_its_explanations() {
    let sandbox = with_test_pictures();
    for setting in ["encoder.precision=int8", "coding.method=paper"] {
        let (summary, _) = sandbox.run(&format!("{MAIN_JOB} --set {setting} --out runs/cifar10"));
        assert!(summary.contains("A sample of CIFAR-10"));
        assert!(sandbox.text("runs/cifar10/report.html").contains("data:image/png;base64,"));
        let (printed, _) =
            sandbox.run("predict --model runs/cifar10/model.safetensors photos --json");
        assert_eq!(printed.lines().count(), 4);
        for (line, mut expected) in
            printed.lines().zip(sandbox.json_lines("runs/cifar10/explanations.jsonl"))
        {
            let found: Value = serde_json::from_str(line).unwrap();
            (expected["image"], expected["label"]) = (found["image"].clone(), Value::Null);
            assert_eq!(found, expected);
        }
    }
}

#[test]
fn predict_goes_on_past_an_unreadable_file_and_refuses_another_encoder() {
    let sandbox = with_test_pictures().with_checkpoint("clip-gelu", "other");
    sandbox.run(MAIN_JOB);
    sandbox.write("photos/1.png", "");
    sandbox.refuses(1, "predict --model runs/cifar10 photos --strict", &["1.png is unreadable"]);
    sandbox.refuses(1, "predict --model runs/cifar10 photos/0.png photos/1.png", &["1 of 2"]);
    let (printed, errors) = sandbox.run("predict --model runs/cifar10 photos --json");
    assert!(
        printed.lines().count() == 3 && errors.contains("1.png is unreadable: the file is empty")
    );
    sandbox.write("photos/2.png", "<html>");
    let (_, errors) = sandbox.exits(1, "embed --encoder tiny --images photos --out x.npy");
    assert!(errors.contains("1.png is unreadable") && errors.contains("2.png is unreadable"));
    sandbox.refuses(1, "predict --model runs/cifar10 photos --encoder other", &["not the encoder"]);
    std::fs::rename(sandbox.path("tiny"), sandbox.path("moved")).unwrap();
    sandbox.run("predict --model runs/cifar10 photos/0.png --encoder moved");
}

#[test]
fn embed_keeps_the_order_given_and_the_cache_follows_content_and_precision() {
    let sandbox = with_test_pictures();
    let embed = |arguments: &str| {
        sandbox.run(&format!("embed --encoder tiny --out x.npy {arguments}"));
        sandbox.rows("x.npy")
    };
    let sorted = embed("--no-cache --images photos");
    assert!(!sandbox.path("cache").exists());
    assert!(sorted.iter().all(|row| (row.iter().map(|v| v * v).sum::<f32>() - 1.0).abs() < 1e-5));
    assert_eq!(embed("--images photos/2.png photos/0.png"), [sorted[2].clone(), sorted[0].clone()]);
    assert_ne!(embed("--images photos/0.png --precision int8")[0], sorted[0]);
    sandbox.write("photos/0.png", sandbox.bytes("photos/3.png"));
    assert_eq!(embed("--images photos"), [3, 1, 2, 3].map(|index| sorted[index].clone()));
}

#[test]
fn only_what_the_cache_lacks_is_embedded() {
    let sandbox = with_test_pictures();
    let totals = std::sync::Arc::new(std::sync::Mutex::new(Vec::new()));
    let heard = totals.clone();
    let context = explain::Context::new(sandbox.path("cache"), explain::Hub::new("")).on_event(
        move |event| {
            if let explain::Event::Progress { stage: "embedding images", done: 0, total, .. } =
                event
            {
                heard.lock().unwrap().push(total);
            }
        },
    );
    let model = sandbox.path("tiny").display().to_string();
    let config = explain::EncoderConfig { model, ..Default::default() };
    let pictures = image_sets::pictures_at(&sandbox.path("photos")).unwrap();
    for count in [3, 4, 4] {
        explain::CachedEncoder::new(&config, &context)
            .unwrap()
            .pictures(&pictures[..count])
            .unwrap();
    }
    assert_eq!(*totals.lock().unwrap(), [3, 1]);
}

#[test]
fn long_text_is_cut_with_a_warning_that_names_it() {
    let sandbox = Sandbox::new().with_checkpoint("clip-quick_gelu", "tiny");
    sandbox.write("texts.txt", format!("fur\r\n\r\n{}\r\nfur", "a long tail ".repeat(20)));
    let (_, warnings) = sandbox.run("embed --encoder tiny --texts texts.txt --out x.npy");
    assert!(warnings.contains("warning: \"a long tail a long tail"));
    let rows = sandbox.rows("x.npy");
    assert!(rows.len() == 3 && rows[0] == rows[2]);
}
