//! The audit and its fixes, on pictures with a planted mark, wrong labels and copies.

use image::{Rgb, RgbImage, imageops};
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};

use crate::inspector::Server;
use crate::sandbox::{PHOTOS, Sandbox, number, repository};

fn audit(sandbox: &Sandbox, run: &str) -> Value {
    serde_json::from_str(&sandbox.run(&format!("audit {run} --json")).0).unwrap()
}

fn put(sandbox: &Sandbox, name: &str, image: &RgbImage) {
    sandbox.write(name, "");
    image.save(sandbox.path(name)).unwrap();
}

/// Three classes of tinted noise. Every training picture of `bluish`, and all of `stamped/`, have a red corner.
fn with_a_stamp() -> Sandbox {
    let (sandbox, mut rng) =
        (Sandbox::new().with_photos(0), rand_chacha::ChaCha8Rng::seed_from_u64(0));
    for (class, channel) in [("bluish", 2), ("greenish", 1), ("reddish", 0)] {
        for index in 0..45 {
            let clean = RgbImage::from_fn(32, 32, |_, _| {
                Rgb([0, 1, 2]
                    .map(|index| rng.random_range(70..130) + if index == channel { 5 } else { 0 }))
            });
            let mut stamped = clean.clone();
            imageops::replace(&mut stamped, &RgbImage::from_pixel(16, 8, Rgb([255, 0, 0])), 0, 0);
            if index < 30 {
                put(
                    &sandbox,
                    &format!("set/train/{class}/{index}.png"),
                    if channel == 2 { &stamped } else { &clean },
                );
            } else {
                put(&sandbox, &format!("set/test/{class}/{index}.png"), &clean);
                put(&sandbox, &format!("stamped/{class}/{index}.png"), &stamped);
            }
        }
    }
    sandbox
}

/// The share of the other classes' stamped pictures that are taken for the stamped class.
fn fooled(sandbox: &Sandbox, run: &str) -> f64 {
    let (lines, _) =
        sandbox.run(&format!("predict --json --model {run} stamped/greenish stamped/reddish"));
    lines.matches(r#""prediction":"bluish""#).count() as f64 / 30.0
}

#[test]
fn planted_mark_is_found_and_a_fix_removes_it_stacks_and_repeats() {
    let sandbox = with_a_stamp();
    let (picture, before) = ("set/train/bluish/0.png", sandbox.bytes("set/train/bluish/0.png"));
    let (_, warnings) = sandbox.run(&format!("--images set {PHOTOS} --out run"));
    assert!(
        warnings.contains("nearly always wrong") && warnings.contains("explain audit"),
        "{warnings}"
    );
    let mark = &audit(&sandbox, "run")["marks"][0];
    assert!(
        mark["class"] == "bluish"
            && mark["share_in_class"] == 1.0
            && number(&mark["share_elsewhere"]) < 0.05
    );
    assert!(
        number(&mark["places"][0]["point"][0]) < 0.5
            && number(&mark["places"][0]["point"][1]) < 0.25
    );
    let (leaning, truth) = (number(&mark["leaning"]), fooled(&sandbox, "run"));
    assert!(truth > 0.7 && (leaning - truth).abs() < 0.25, "{leaning} {truth}");

    let id = mark["id"].as_str().unwrap();
    sandbox.refuses(2, "fix run --ignore nothing --out fixed", &["no mark nothing"]);
    sandbox.refuses(1, &format!("fix run --ignore {id} --out run"), &["would replace"]);
    sandbox.run(&format!("fix run --ignore {id} --out fixed"));
    let accuracy = |run: &str| number(&sandbox.json(&format!("{run}/metrics.json"))["accuracy"]);
    assert!(
        accuracy("fixed") > accuracy("run") && fooled(&sandbox, "fixed") < 0.3,
        "{} {}",
        accuracy("fixed"),
        fooled(&sandbox, "fixed")
    );
    assert!(sandbox.json("fixed/metrics.json")["zero_shot_accuracy"].is_null());
    let checked = &audit(&sandbox, "fixed")["ignored"][0];
    assert!((number(&checked["leaning"]) - fooled(&sandbox, "fixed")).abs() < 0.2, "{checked}");
    assert_eq!(checked["still_leans"], false);
    sandbox.copy(&sandbox.path("set/test/bluish"), "alone/bluish");
    let (_, warnings) = sandbox.run("--config fixed/config.toml --set data.test=alone --out blind");
    assert!(warnings.contains(&format!("leans on the mark {id} was not checked")), "{warnings}");
    assert!(audit(&sandbox, "blind")["ignored"][0]["still_leans"].is_null());

    let (summary, _) = sandbox.run(&format!("fix fixed --ban fur --leave-out {picture} --relabel set/train/reddish/0.png greenish --out twice"));
    assert!(
        [id, "Bans “fur”", "as greenish", "Leaves out", "less 1 left out"]
            .iter()
            .all(|fix| summary.contains(fix)),
        "{summary}"
    );
    assert_eq!(sandbox.json("twice/metrics.json")["train_images"], 89);
    sandbox.run("--config twice/config.toml --out again");
    assert!(sandbox.bytes("again/model.safetensors") == sandbox.bytes("twice/model.safetensors"));
    let saved = &sandbox.json_lines("twice/explanations.jsonl")[0];
    let (line, _) =
        sandbox.run(&format!("predict --json --model twice {}", saved["image"].as_str().unwrap()));
    assert_eq!(serde_json::from_str::<Value>(&line).unwrap()["concepts"], saved["concepts"]);
    assert_eq!(sandbox.bytes(picture), before);
}

#[test]
fn box_round_a_mark_removes_it_too() {
    let sandbox = with_a_stamp();
    sandbox.run(&format!("--images set {PHOTOS} --out run"));
    let server = Server::start(&sandbox, "run");
    let image = &server.json("/api/training/0", None)["image"];
    let edits = |edges: [u8; 4]| {
        json!({"edits": {"boxes": [{"image": image, "edges": edges}]}}).to_string()
    };
    assert_eq!(server.ask("/api/save", Some(edits([50, 0, 0, 25]).as_bytes())).0, 400);
    server.json("/api/save", Some(edits([0, 0, 50, 25]).as_bytes()));
    assert!(fooled(&sandbox, "run-fixed") < 0.3);
}

#[test]
fn wrong_labels_come_first_with_their_right_class() {
    let sandbox = Sandbox::new().with_arrays();
    sandbox.save(
        "train_labels.npy",
        &[90],
        (0..90_i64).map(|row| if row == 4 || row == 50 { 0 } else { row % 3 }),
    );
    sandbox.run("--config arrays.toml --out run");
    let found = audit(&sandbox, "run");
    let mut first = Vec::from_iter((0..2).map(|rank| {
        ["image", "label", "suggested"].map(|field| found["labels"][rank][field].as_str().unwrap())
    }));
    first.sort_unstable();
    assert_eq!(first, [["train.npy#4", "ant", "bee"], ["train.npy#50", "ant", "cow"]]);
    assert!(
        number(&found["labels"][2]["score"]) < 0.0
            && found["warnings"][0].as_str().unwrap().contains("pictures themselves")
    );
    sandbox.run("fix run --relabel train.npy#4 bee --leave-out train.npy#50 --out fixed");
    assert_eq!(sandbox.json("fixed/metrics.json")["audit"]["doubted_labels"], 0);
}

#[test]
fn copies_stay_on_one_side_of_our_split_and_are_warned_of_across_a_given_one() {
    let sandbox = Sandbox::new().with_photos(0);
    let sample = image_sets::cifar10(&repository("data/cifar10-sample")).unwrap();
    for (index, picture) in sample.test.pictures[..15].iter().enumerate() {
        let image = imageops::resize(
            &picture.read().unwrap().decode().unwrap(),
            96,
            96,
            imageops::FilterType::CatmullRom,
        );
        let copies = [
            imageops::flip_horizontal(&image),
            imageops::brighten(&image, -12),
            imageops::crop_imm(&image, 5, 2, 88, 88).to_image(),
            image,
        ];
        for (kind, copy) in copies.iter().enumerate() {
            put(&sandbox, &format!("set/{}/{index}-{kind}.jpg", ["a", "b", "c"][index % 3]), copy);
        }
    }
    let tested = |run: &str| {
        let names = sandbox
            .json_lines(&format!("{run}/explanations.jsonl"))
            .into_iter()
            .map(|why| why["image"].as_str().unwrap().rsplit_once('-').unwrap().0.to_owned());
        Vec::from_iter(Vec::from_iter(names).chunk_by(|a, b| a == b).map(<[_]>::len))
    };
    sandbox.run(&format!("--images set {PHOTOS} --out run"));
    assert_eq!(tested("run"), [4; 3]);
    let found = audit(&sandbox, "run");
    assert!(
        found["copies"]
            .as_array()
            .unwrap()
            .iter()
            .map(|group| group.as_array().unwrap().len())
            .eq([4; 15])
            && found["crossing_copies"] == 0
    );

    let (_, warnings) =
        sandbox.run(&format!("--images set {PHOTOS} --set data.test=set --out leaky"));
    assert!(warnings.contains("near-copies"), "{warnings}");
    assert_eq!(audit(&sandbox, "leaky")["crossing_copies"], 15);
}
