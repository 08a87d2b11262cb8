//! The seen method, with a calibration of the tiny checkpoint.

use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Value, json};

use crate::inspector::Server;
use crate::sandbox::{Sandbox, number};

pub const SEEN: &str =
    "--images photos --concepts concepts.txt --encoder tiny --set seen.calibration=tiny.cal";

/// The general vocabulary is "sand" and "snow", which lie where red and blue pictures' regions do.
pub fn calibrated() -> Sandbox {
    let sandbox = Sandbox::new().with_photos(20);
    let model = sandbox.path("tiny").display().to_string();
    let config = explain::EncoderConfig { model, ..Default::default() };
    let context = explain::Context::new("", explain::Hub::new(""));
    let encoder = explain::CachedEncoder::uncached(&config, &context).unwrap();
    let mean = |rows: ndarray::Array2<f32>| rows.mean_axis(ndarray::Axis(0)).unwrap();
    let [red, green, blue] = ["red", "green", "blue"].map(|class| {
        let picture = image_sets::Picture::file(&sandbox.path(&format!("photos/{class}/000.png")));
        let needs = explain::Needs { regions: true, ..Default::default() };
        mean(encoder.embed(&[picture], needs).unwrap().regions(0).unwrap().embeddings())
    });
    let centre = (&red + &green + &blue) / 3.0;
    let texts =
        mean(encoder.texts(&explain::read_texts(&sandbox.path("concepts.txt")).unwrap()).unwrap());
    let floats = |values: &[f32]| (Dtype::F32, values.len(), bytemuck::cast_slice(values).to_vec());
    let offsets = [&red - &centre, &blue - &centre];
    let bytes: Vec<u8> =
        offsets.iter().flatten().map(|value| ((value * 100.0) as i8).cast_unsigned()).collect();
    let tensors = [
        ("region_mean", floats(&centre.to_vec())),
        ("picture_mean", floats(&centre.to_vec())),
        ("text_mean", floats(&texts.to_vec())),
        ("threshold", floats(&[0.1])),
        ("vocabulary_steps", floats(&[0.002; 2])),
        ("vocabulary", (Dtype::I8, bytes.len(), bytes)),
        ("words", (Dtype::U8, 9, b"sand\nsnow".to_vec())),
    ];
    let views = tensors.iter().map(|(name, (kind, length, bytes))| {
        (name, TensorView::new(*kind, vec![*length], bytes).unwrap())
    });
    sandbox.write("tiny.cal", safetensors::serialize(views, None).unwrap());
    sandbox
}

fn entries<'a>(why: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    why["concepts"].as_array().unwrap().iter().filter(move |entry| entry["kind"] == kind)
}

#[test]
fn calibrated_encoder_names_seen_words_then_patterns_and_everything_adds_up() {
    let sandbox = calibrated();
    let (summary, _) = sandbox.run(&format!("{SEEN} --out run"));
    assert!(
        summary.contains("seen method (this model)")
            && summary.contains("Words that are seen carry")
    );
    let (explanations, metrics) =
        (sandbox.json_lines("run/explanations.jsonl"), sandbox.json("run/metrics.json"));
    let mut sums = [0.0; 2];
    for why in &explanations {
        let all = why["concepts"].as_array().unwrap();
        assert!(all.len() <= 10 && all.is_sorted_by_key(|entry| entry["kind"] == "pattern"));
        assert!(entries(why, "word").all(|word| number(&word["evidence"]) > 0.1));
        assert!(entries(why, "pattern").all(|entry| entry["evidence"].is_null()
            && entry["text"].as_str().unwrap().contains("(resembles sand or snow)")
                != entry["text"].as_str().unwrap().contains("(resembles snow or sand)")));
        for entry in all {
            let cell = |axis: usize| (4.0 * number(&entry["point"][axis])) as usize;
            assert_eq!(entry["map"].as_str().unwrap().as_bytes()[4 * cell(1) + cell(0)], b'9');
        }
        let parts = ["word", "pattern"].map(|kind| {
            entries(why, kind).map(|entry| number(&entry["contribution"])).sum::<f64>()
        });
        assert!((number(&why["bias"]) + parts[0] + parts[1] - number(&why["logit"])).abs() < 1e-4);
        sums = [sums[0] + parts[0], sums[1] + parts[1]];
    }
    assert!(sums[0] > 0.0 && sums[1] > 0.0, "{sums:?}");
    assert!((sums[0] / (sums[0] + sums[1]) - number(&metrics["named_share"])).abs() < 1e-5);
    assert!(
        metrics["classes"][2]["name"] == "red" && metrics["classes"][2]["named_share"].is_number()
    );
    assert_eq!([&metrics["accuracy"], &metrics["methods"]["grounded"]["accuracy"]], [1.0, 1.0]);

    // With no cache, and on another number of threads.
    std::fs::remove_dir_all(sandbox.path("cache")).unwrap();
    let call = format!(
        "predict --json --model run --figure figures {}",
        explanations[0]["image"].as_str().unwrap()
    );
    let mut predicted: Value = serde_json::from_str(&sandbox.run(&call).0).unwrap();
    predicted["label"] = explanations[0]["label"].clone();
    assert_eq!(predicted, explanations[0]);
    sandbox.run("--config run/config.toml --out again --threads 1");
    assert!(sandbox.bytes("again/model.safetensors") == sandbox.bytes("run/model.safetensors"));
}

#[test]
fn seen_model_refuses_whole_embeddings_and_names_the_ways_out() {
    let sandbox = calibrated();
    sandbox.run(&format!("{SEEN} --out seen"));
    assert!(
        sandbox
            .run(&format!("{SEEN} --out grounded --set coding.method=grounded"))
            .0
            .contains("resemblances")
    );
    sandbox.run("embed --encoder tiny --images photos/red --out x.npy");
    let rows = ndarray::Array2::from_shape_vec((20, 36), sandbox.rows("x.npy").concat()).unwrap();
    let context = explain::Context::new("", explain::Hub::new(""));
    let [seen, grounded] = ["seen", "grounded"].map(|run| {
        let model = explain::Model::load(&sandbox.path(run)).unwrap();
        model.explain(rows.view(), None, &context)
    });
    let refusal = seen.unwrap_err().to_string();
    assert!(
        ["pictures", "regions", "grounded"].iter().all(|way| refusal.contains(way)),
        "{refusal}"
    );
    assert!(grounded.unwrap().iter().all(|why| why.prediction == "red"));
}

#[test]
fn list_that_is_never_seen_names_nothing_warns_and_is_dropped_by_the_review() {
    let sandbox = calibrated();
    // These texts are far from any region, so only the general words reach this threshold.
    let strict = format!("{SEEN} --set seen.threshold=0.75");
    let (_, warnings) = sandbox.run(&format!("{strict} --out run"));
    assert!(
        sandbox
            .json_lines("run/explanations.jsonl")
            .iter()
            .all(|why| entries(why, "word").count() == 0)
    );
    let metrics = sandbox.json("run/metrics.json");
    assert_eq!([&metrics["named_share"], &metrics["accuracy"]], [0.0, 1.0]);
    assert_eq!(metrics["suggested_words"], json!(["snow", "sand"]));
    assert!(
        warnings.contains("explains little") && warnings.contains("\"snow\", \"sand\""),
        "{warnings}"
    );
    assert!(sandbox.run(&format!("concepts {strict}")).0.contains("never seen"));
    assert_eq!(sandbox.text("runs/photos-concepts/kept.txt"), "");
}

#[test]
fn prediction_with_nothing_to_go_on_is_called_mostly_bias() {
    let sandbox = calibrated();
    for index in 5..20 {
        std::fs::remove_file(sandbox.path(&format!("photos/red/{index:03}.png"))).unwrap();
    }
    let (summary, warnings) =
        sandbox.run(&format!("{SEEN} --set seen.threshold=1 --set seen.patterns=0 --out run"));
    assert!(
        summary.contains("mostly the class's bias")
            && warnings.contains("100% of the predictions are mostly bias")
    );
    assert_eq!(sandbox.json_lines("run/explanations.jsonl")[0]["mostly_bias"], true);
}

#[test]
fn seen_method_is_refused_where_it_cannot_look_unless_the_encoder_was_swapped() {
    let sandbox = calibrated().with_checkpoint("clip-gelu", "clip");
    let call = "--images photos --concepts concepts.txt --set coding.method=seen --encoder";
    sandbox.refuses(2, &format!("{call} tiny"), &["not calibrated", "calibrate.py"]);
    sandbox.refuses(2, &format!("{call} clip"), &["needs a SigLIP"]);
    sandbox.refuses(
        1,
        &format!("{call} tiny --set seen.calibration=concepts.txt"),
        &["not a calibration"],
    );
    Sandbox::new().with_arrays().refuses(
        2,
        "--config arrays.toml --set coding.method=seen",
        &["needs pictures"],
    );
    sandbox.run(&format!("{SEEN} --out run"));
    let (summary, warnings) = sandbox.run("--config run/config.toml --encoder clip");
    assert!(summary.contains("grounded method (this model)") && summary.contains("needs a SigLIP"));
    assert!(warnings.contains("warning: the grounded method is used, since"), "{warnings}");
}

#[test]
fn embeddings_with_their_regions_give_the_run_of_the_pictures() {
    let sandbox = calibrated();
    sandbox.write("classes.txt", "blue\ngreen\nred\n");
    sandbox.save("labels.npy", &[60], (0..60_i64).map(|row| row / 20));
    sandbox.run("embed --no-cache --encoder tiny --images photos --out x.npy --regions r.npy");
    let pictures = image_sets::pictures_at(&sandbox.path("photos")).unwrap();
    sandbox.write(
        "pictures.txt",
        String::from_iter(pictures.iter().map(|picture| picture.to_line().unwrap() + "\n")),
    );
    let split = |name| {
        format!(
            "{name} = 'x.npy'\n{name}_labels = 'labels.npy'\n{name}_regions = 'r.npy'\n{name}_pictures = 'pictures.txt'\n"
        )
    };
    sandbox.write(
        "ready.toml",
        format!(
            "[data]\nkind = 'npy'\nclasses = 'classes.txt'\n{}{}",
            split("train"),
            split("test")
        ),
    );
    let ready = SEEN.replace("--images photos", "--config ready.toml");
    sandbox.run(&format!("{ready} --out ready"));
    sandbox.run(&format!("{SEEN} --set data.test=photos --out direct"));
    for file in ["model.safetensors", "explanations.jsonl"] {
        assert!(
            sandbox.bytes(&format!("ready/{file}")) == sandbox.bytes(&format!("direct/{file}")),
            "{file}"
        );
    }
    assert_eq!(Server::start(&sandbox, "ready").ask("/images/0/tile", None).0, 200);
    sandbox.refuses(1, &format!("{ready} --set data.test_regions=x.npy"), &["x.npy", "--regions"]);
    sandbox.save("r.npy", &[60, 20], [7_u8; 1200]);
    sandbox.refuses(1, &ready, &["r.npy", "is not the regions"]);
}

#[test]
fn inspector_draws_maps_and_a_patterns_name_is_marked_saved_and_repeated() {
    let sandbox = calibrated();
    sandbox.run(&format!("{SEEN} --out run"));
    let server = Server::start(&sandbox, "run");
    let view = server.json("/api/images/0", None);
    let last = view["steps"].as_array().unwrap().last().unwrap();
    let page = |path: &str| String::from_utf8(server.ask(path, None).1).unwrap();
    for html in [
        page("/images/0"),
        page(&format!("/concepts/{}", last["id"])),
        sandbox.text("run/report.html"),
    ] {
        assert!(html.contains("class=\"overlay\" src=\"data:image/png;base64,iVBOR"));
    }
    assert!(
        page("/images/0").contains("Example 1 of the pattern")
            && page("/images/0/explanation.svg").contains("xMidYMid slice")
    );
    // The words stay as they are while patterns are added.
    let words = entries(&view["explanation"], "word").count();
    let early = server.json(&format!("/api/images/0?step={}", words + 1), None);
    assert!(entries(&early["explanation"], "word").eq(entries(&view["explanation"], "word")));

    let pattern = number(&last["id"]) as usize - 7;
    assert_eq!(server.ask("/api/refit", Some(br#"{"names": ["99: rust"]}"#)).0, 400);
    server.json(
        "/api/refit",
        Some(json!({"names": [format!("{pattern}: <b>rust")]}).to_string().as_bytes()),
    );
    server.json("/api/save", Some(b""));
    sandbox.run("--config run-fixed/config.toml --out again");
    let marked = format!("<b>rust (a user's name for pattern {pattern})");
    for run in ["run-fixed", "again"] {
        assert!(explain::Model::load(&sandbox.path(run)).unwrap().concepts().contains(&marked));
        assert!(!sandbox.text(&format!("{run}/report.html")).contains("<b>rust"));
    }
    assert_eq!(
        Server::start(&sandbox, "again").json(&format!("/api/concepts/{}", last["id"]), None)["text"],
        marked
    );
    let (_, warnings) =
        sandbox.run("--config run-fixed/config.toml --out other --set seen.patterns=0");
    assert!(warnings.contains("no pattern has the examples of \"<b>rust\""));
}

#[cfg(target_os = "linux")]
#[test]
fn damaged_models_and_calibrations_end_in_a_message() {
    let sandbox = calibrated();
    sandbox.run(&format!("{SEEN} --out run"));
    for (call, file) in [
        ("predict --model run photos/red/000.png", "run/model.safetensors"),
        (&format!("{SEEN} --set report.baselines=false"), "tiny.cal"),
    ] {
        crate::mutations::survive_mutations(&sandbox, call, &[file]);
    }
}
