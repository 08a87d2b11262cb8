//! The audit of wrong labels and of copies. `marks.rs` has the audit of marks.

use std::collections::HashMap;

use image::{Rgb, RgbImage, imageops};
use itertools::Itertools;
use rand::Rng;
use serde_json::{Value, json};

use crate::support::{
    GROUNDED, Sandbox, Server, assert_close, assert_contains, cifar10_pictures, items, number,
    seeded, string,
};

#[test]
fn wrong_labels_come_first_with_their_right_class() {
    let sandbox = Sandbox::new().with_arrays();
    let mut labels: Vec<usize> = (0..90).map(|row| row % 3).collect();
    labels[4] = 0;
    labels[50] = 0;
    sandbox.save_labels("train_labels.npy", labels);
    sandbox.run("--config arrays.toml --out run");

    let audit = sandbox.audit("run");
    let doubts = items(&audit["labels"]);
    let mut first_two = Vec::new();
    for doubt in &doubts[..2] {
        first_two.push(["image", "label", "suggested"].map(|field| string(&doubt[field])));
    }
    first_two.sort_unstable();
    assert_eq!(first_two, [["train.npy#4", "ant", "bee"], ["train.npy#50", "ant", "cow"]]);

    // A score below zero means that a label is not in doubt.
    assert!(number(&doubts[2]["score"]) < 0.0);
    assert_contains(string(&audit["warnings"][0]), "pictures themselves");

    sandbox.run("fix run --relabel train.npy#4 bee --leave-out train.npy#50 --out fixed");
    assert_eq!(sandbox.metrics("fixed")["audit"]["doubted_labels"], 0);
}

/// Creates a sandbox with 15 photographs in `set/`. Each is there four times, as `INDEX-COPY.jpg`:
/// mirrored, darkened, cropped and unchanged.
fn with_near_copies() -> Sandbox {
    let sandbox = Sandbox::new().with_encoder_and_concepts();

    for (index, small) in cifar10_pictures(15).iter().enumerate() {
        let original = imageops::resize(small, 96, 96, imageops::FilterType::CatmullRom);
        let copies = [
            imageops::flip_horizontal(&original),
            imageops::brighten(&original, -12),
            imageops::crop_imm(&original, 5, 2, 88, 88).to_image(),
            original,
        ];

        let class = ["a", "b", "c"][index % 3];
        for (copy, picture) in copies.iter().enumerate() {
            sandbox.save_picture(&format!("set/{class}/{index}-{copy}.jpg"), picture);
        }
    }
    sandbox
}

#[test]
fn copies_stay_on_one_side_of_our_split_and_are_warned_of_across_a_given_one() {
    let sandbox = with_near_copies();
    sandbox.run(&format!("--images set {GROUNDED} --out run"));

    let explanations = sandbox.explanations("run");
    let tested_copies = explanations.iter().counts_by(|explanation| {
        let (photograph, _copy) = string(&explanation["image"]).rsplit_once('-').unwrap();
        photograph
    });
    assert_eq!(tested_copies.into_values().collect_vec(), [4; 3]);

    let audit = sandbox.audit("run");
    let group_sizes = items(&audit["copies"]).iter().map(|group| items(group).len());
    assert_eq!(group_sizes.collect_vec(), [4; 15]);
    assert_eq!(audit["crossing_copies"], 0);

    let call = format!("--images set {GROUNDED} --set data.test=set --out leaky");
    assert_contains(&sandbox.run(&call).stderr, "near-copies");
    assert_eq!(sandbox.audit("leaky")["crossing_copies"], 15);
}

#[test]
fn lookalikes_are_not_copies_but_stay_on_one_side_of_a_split_that_we_draw() {
    let sandbox = Sandbox::new().with_encoder_and_concepts();
    let scenes = cifar10_pictures(10);

    // Each scene is there three times, with the same outlines and another texture. A texture of
    // only a few levels is noise, so the one picture that differs by no more than that is a copy.
    let mut rng = seeded(0);
    let mut with_grain = |picture: &RgbImage, levels: u8| {
        let grain = RgbImage::from_fn(96, 96, |_, _| Rgb([rng.random_range(0..levels); 3]));
        RgbImage::from_fn(192, 192, |x, y| {
            Rgb(picture[(x, y)].0.map(|level| level.saturating_add(grain[(x / 2, y / 2)][0])))
        })
    };
    for index in 0..30 {
        let outlines = imageops::thumbnail(&scenes[index / 3], 8, 8);
        let outlines = imageops::resize(&outlines, 192, 192, imageops::FilterType::CatmullRom);
        let picture = with_grain(&outlines, 32);
        sandbox.save_picture(&format!("set/{}/{index}.png", ["a", "b"][index / 3 % 2]), &picture);
        if index == 0 {
            sandbox.save_picture("set/a/copy.png", &with_grain(&picture, 8));
        }
    }
    sandbox.run(&format!("--images set {GROUNDED} --out run"));

    let audit = sandbox.audit("run");
    assert_eq!(items(&audit["copies"]).iter().map(|set| items(set).len()).collect_vec(), [2]);

    let scene_of = |explanation: &Value| {
        let (_, name) = string(&explanation["image"]).rsplit_once('/').unwrap();
        name.trim_end_matches(".png").parse().unwrap_or(0) / 3
    };
    let tested: HashMap<usize, usize> = sandbox.explanations("run").iter().counts_by(scene_of);
    assert!(tested.values().all(|&count| count >= 3), "{tested:?}");
}

#[test]
fn corrected_and_broken_pictures_add_up_to_the_accuracies_when_a_copy_is_left_out() {
    let sandbox = Sandbox::new().with_encoder_and_concepts();
    for (index, picture) in cifar10_pictures(90).iter().enumerate() {
        let split = if index < 45 { "train" } else { "test" };
        let class = ["a", "b", "c"][index % 3];
        sandbox.save_picture(&format!("set/{split}/{class}/{index}.png"), picture);
        if index < 12 {
            sandbox.save_picture(&format!("set/test/{class}/copy{index}.png"), picture);
        }
    }
    sandbox.run(&format!("--images set {GROUNDED} --out run"));

    // Six of the twelve copies stop leaking, and so only the new run counts them.
    let name = |index: usize| format!("set/train/{}/{index}.png", ["a", "b", "c"][index % 3]);
    let left_out = (0..6).map(|index| sandbox.path(&name(index))).collect_vec();
    let server = Server::start(&sandbox, "run");
    let draft =
        &server.post("/api/refit", json!({"leave_out": left_out}).to_string()).json()["draft"];

    let compared = &draft["compared"];
    let [corrected, broken] = ["corrected", "broken"].map(|kind| number(&draft[kind]["count"]));
    assert!(corrected + broken > 0.0);
    assert_eq!([&compared["images"], &compared["uncounted"]], [45, 12]);
    assert_eq!(compared["before"], sandbox.metrics("run")["accuracy"]);
    let gain = number(&compared["after"]) - number(&compared["before"]);
    assert_close(45.0 * gain, corrected - broken, 1e-9);
}
