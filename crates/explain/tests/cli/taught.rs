//! Concepts that are taught by a table's columns, or by folders of examples.

use image::imageops;
use serde_json::from_value;
use xxhash_rust::xxh3::xxh3_64;

use crate::support::{
    BOTH_METHODS, Sandbox, Server, Signs, assert_adds_up, assert_contains, each, items, number,
    strings,
};

/// Returns a picture's cells in the columns `label`, `red top`, `bottom`, `noise` and `ill`.
fn cells(signs: Signs) -> String {
    let is_ill = signs.has_top && signs.has_bottom;
    let label = if is_ill { "ill" } else { "well" };

    let is_unknown = signs.index % 11 == 10;
    let red_top = match (is_unknown, signs.has_top) {
        (true, _) => "",
        (false, true) => "Yes",
        (false, false) => "no",
    };
    let bottom = if signs.has_bottom { "green" } else { "plain" };
    let noise = xxh3_64(&signs.index.to_le_bytes()) % 2;

    format!("{label},{red_top},{bottom},{noise},{}", u8::from(is_ill))
}

/// Creates a sandbox with `labels.csv`, in which a picture with both signs is ill.
fn with_columns() -> Sandbox {
    let sandbox = Sandbox::with_signs();
    sandbox.write_signs_table("labels.csv", "label,red top,bottom,noise,ill", cells);
    sandbox
}

/// These options predict from three of the columns alone.
const ONLY_COLUMNS: &str =
    "--images labels.csv --concept-columns red_top,bottom,noise --only-taught --folds 3 --out run";

#[test]
fn columns_are_offered_as_concepts_and_one_that_the_label_decides_gets_a_note() {
    let sandbox = with_columns();

    for method in BOTH_METHODS {
        let call = format!("--images labels.csv {method} --out run");
        assert_contains(&sandbox.run(&call).stderr, "--concept-columns");

        let printed = sandbox.run(&format!("{call} --concept-columns ill,bottom"));
        assert_contains(&printed.stderr, "The label decides the value of ill.");
        assert_contains(&printed.stdout, "ill (guessed from the class)");
        assert_eq!(each(&sandbox.metrics("run")["sign_quality"], "guessed"), [true, false]);
    }
}

#[test]
fn columns_become_graded_concepts_that_add_up() {
    for method in BOTH_METHODS {
        let sandbox = with_columns();
        let printed = sandbox.run(&format!("{ONLY_COLUMNS} {method}"));
        assert_contains(&printed.stdout, "With words and patterns too");
        assert_contains(&printed.stderr, "\"noise\"");

        let metrics = sandbox.metrics("run");
        let quality = &metrics["concept_quality"];
        assert_eq!(each(quality, "text"), ["red top", "bottom: green", "bottom: plain", "noise"]);
        assert_eq!(each(quality, "used"), [true, true, true, false]);
        assert!(number(&metrics["accuracy"]) > 0.9, "{}", printed.stdout);
        assert_eq!(metrics["taught_share"], 1.0);

        let with_both_signs = sandbox.predict("run", "signs/3.png --codes codes.csv");
        assert_eq!(with_both_signs["prediction"], "ill");
        assert_eq!(strings(&with_both_signs["concepts"], "kind"), ["taught"; 2]);
        assert_adds_up(&with_both_signs);

        // The table of codes has a concept's evidence even where it is too weak to be named.
        sandbox.predict("run", "signs/0.png --codes codes.csv");
        let evidence: f64 = sandbox.table("codes.csv")[0]["red top"].parse().unwrap();
        assert!(0.0 < evidence && evidence < 0.5, "{evidence}");

        let over_labels = "predict --model run signs/0.png --codes labels.csv";
        sandbox.refuses(1, over_labels, &["would replace"]);
    }
}

#[test]
fn taught_concepts_can_be_corrected() {
    let sandbox = with_columns();

    // Once every red top is denied, no picture is taken for ill, and so a quarter are wrong.
    let denied = sandbox.text("labels.csv").replace("Yes", "no").replace(",,", ",no,");
    sandbox.write("denied.csv", denied);

    for method in BOTH_METHODS {
        sandbox.run(&format!("{ONLY_COLUMNS} {method}"));

        let evaluation = sandbox.run("evaluate --json --model run denied.csv").json();
        let by_corrections = items(&evaluation["corrected_accuracy"]);
        assert_eq!(by_corrections.len(), 4);
        assert_eq!(by_corrections[0], evaluation["accuracy"]);
        assert_eq!(by_corrections[3], 0.75);

        // The first taught concept has the id 8, after the list's words.
        let server = Server::start(&sandbox, "run");
        server.assert_serves(&["/images/3?step=1&set=8:0", "/concepts/8", "/teach"]);
    }
}

#[test]
fn folder_of_examples_teaches_beside_the_words() {
    let sandbox = with_columns();

    // A third of the examples are pictures of the dataset. The others differ from those a little.
    for signs in (0..20).map(Signs::of) {
        let brightening = signs.index as i32 % 3;
        let example = imageops::brighten(&sandbox.picture(&signs.path()), brightening);

        let folder = if signs.has_top { "red_top" } else { "not red_top" };
        sandbox.save_picture(&format!("examples/{folder}/{}.png", signs.index), &example);
    }

    for method in BOTH_METHODS {
        sandbox.run(&format!("--images labels.csv {method} --concept-examples examples --out run"));

        let with_top = sandbox.predict("run", "signs/41.png");
        assert_eq!(with_top["concepts"][0]["text"], "red top", "{with_top}");
        let has_a_word =
            sandbox.model("run").code_row(&from_value(with_top).unwrap())[..8] != [0.0; 8];
        assert!(has_a_word, "no word stands beside the taught concept");

        let without_top = sandbox.predict("run", "signs/42.png");
        assert!(!strings(&without_top["concepts"], "kind").contains(&"taught"));
        assert!(number(&without_top["evidence"]["red top"]) < 0.5);
    }
}
