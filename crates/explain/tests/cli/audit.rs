//! The audit of wrong labels and of copies. `marks.rs` has the audit of marks.

use image::imageops;
use itertools::Itertools;

use crate::support::{GROUNDED, Sandbox, assert_contains, cifar10_pictures, items, number, string};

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
