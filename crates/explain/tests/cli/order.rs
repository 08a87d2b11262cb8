//! The same pictures give the same model, whatever they are called and however they are listed.

use std::collections::BTreeMap;

use itertools::Itertools;
use ndarray::Axis;
use rand::seq::SliceRandom;
use serde_json::Value;

use crate::support::{COLOURS, SEEN, Sandbox, photo, seeded, string};

/// A picture's entries in a table, but for its file's name.
fn cells(colour: &str, index: usize, has_several_labels: bool) -> String {
    let second_label = if has_several_labels && index.is_multiple_of(3) { ";odd one" } else { "" };
    let is_marked = u8::from((colour == "red") != index.is_multiple_of(5));
    format!("{colour}{second_label},{colour}{},{is_marked}", index / 2)
}

/// Writes `first.csv`, and `second.csv`, which lists copies of the same pictures under other names
/// and in another order. It returns the first name of each picture, by its second.
fn write_both_tables(sandbox: &Sandbox, has_several_labels: bool) -> BTreeMap<String, String> {
    let header = || ["image,label,patient,marked".to_owned()].into_iter();
    let mut pictures = COLOURS.into_iter().cartesian_product(0..30).collect_vec();

    let line = |&(colour, index): &(&str, usize)| {
        format!("{},{}", photo(colour, index), cells(colour, index, has_several_labels))
    };
    sandbox.write_lines("first.csv", header().chain(pictures.iter().map(line)));

    pictures.shuffle(&mut seeded(1));
    let mut first_names = BTreeMap::new();
    let mut lines = Vec::new();
    for (position, (colour, index)) in pictures.into_iter().enumerate() {
        let name = format!("renamed/{position}.png");
        sandbox.copy(&photo(colour, index), &name);
        lines.push(format!("{name},{}", cells(colour, index, has_several_labels)));
        first_names.insert(name, photo(colour, index));
    }
    sandbox.write_lines("second.csv", header().chain(lines));
    first_names
}

/// Each test picture's fold and probabilities, by the last `depth` parts of its path.
fn results(sandbox: &Sandbox, run: &str, depth: usize) -> BTreeMap<String, [Value; 2]> {
    let result = |why: Value| {
        let parts = string(&why["image"]).rsplit(['/', '\\']).take(depth).collect_vec();
        (parts.into_iter().rev().join("/"), [why["fold"].clone(), why["probabilities"].clone()])
    };
    sandbox.explanations(run).into_iter().map(result).collect()
}

#[test]
fn renamed_files_in_shuffled_rows_give_the_same_split_and_the_same_model() {
    let sandbox = Sandbox::new().with_photos(30).with_calibration();
    let variations = ["", "--folds 3", "--set data.train_limit=50", "--concept-columns marked"];

    for (has_several_labels, variation) in [false, true].into_iter().cartesian_product(variations) {
        let first_names = write_both_tables(&sandbox, has_several_labels);
        for name in ["first", "second"] {
            let options = format!("{SEEN} {variation} --set report.baselines=false");
            sandbox.run(&format!("--images {name}.csv {options} --out {name}"));
        }

        sandbox.assert_same_model("first", "second");
        let second = results(&sandbox, "second", 2).into_iter();
        let second = second.map(|(name, result)| (first_names[&name].clone(), result));
        assert_eq!(results(&sandbox, "first", 3), second.collect(), "{variation}");
    }
}

#[test]
fn shuffled_embeddings_give_the_same_model() {
    let sandbox = Sandbox::new().with_arrays();
    sandbox.run("--config arrays.toml --out first");

    let mut order = (0..90).collect_vec();
    order.shuffle(&mut seeded(0));
    sandbox.save_rows("train.npy", &sandbox.rows("train.npy").select(Axis(0), &order));
    sandbox.save_labels("train_labels.npy", order.iter().map(|row| row % 3));
    sandbox.run("--config arrays.toml --out second");

    sandbox.assert_same_model("first", "second");
}

#[test]
fn saved_run_keeps_its_sample_and_its_split_though_a_new_run_would_draw_others() {
    let sandbox = Sandbox::new().with_photos(30).with_calibration();
    let options = format!("--images photos {SEEN} --set data.train_limit=40");
    sandbox.run(&format!("{options} --out run"));
    let tested = |run: &str| results(&sandbox, run, 3).into_keys().collect_vec();

    // A changed picture has another hash, and so another place in the order of contents.
    for index in 0..30 {
        let mut picture = sandbox.picture(&photo("red", index));
        picture[(0, 0)][1] ^= 1;
        sandbox.save_picture(&photo("red", index), &picture);
    }
    sandbox.run("--config run/config.toml --out again");
    sandbox.run(&format!("{options} --out new"));

    assert_eq!(tested("again"), tested("run"));
    assert_ne!(tested("new"), tested("run"));
}
