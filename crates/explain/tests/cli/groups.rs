//! Groups of pictures stay on one side of every split, and leaks do not count.

use itertools::Itertools;
use ndarray::Axis;

use crate::support::{
    BOTH_METHODS, COLOURS, GROUNDED, Sandbox, assert_contains, assert_contains_all, assert_lacks,
    gaussian, number, photo, photo_group,
};

#[test]
fn no_group_is_parted_whether_it_is_named_found_or_matched() {
    let sandbox = Sandbox::with_parts();
    let cases = [
        ("--images labels.csv --group Part", 3, "the column part"),
        ("--images labels.csv", 3, "the column part"),
        (r"--images photos --group-pattern (\w+/\d\d)", 10, "their paths"),
    ];

    for method in BOTH_METHODS {
        for (options, group_size, source) in cases {
            let summary = sandbox.run(&format!("{options} {method} --out run")).stdout;
            assert_contains_all(&summary, &[&format!("grouped by {source}"), "--folds 5"]);

            let explanations = sandbox.explanations("run");
            let tested = explanations.iter().counts_by(|one| photo_group(one, group_size));
            assert!(tested.len() >= 2, "{tested:?}");
            assert!(tested.values().all(|&count| count == group_size), "{tested:?}");
        }
    }

    let misspelt = format!("--images labels.csv --group prat {GROUNDED}");
    sandbox.refuses(2, &misspelt, &["prat", "(part)"]);

    let unmatched = format!("--images photos --group-pattern (no-such-name) {GROUNDED}");
    sandbox.refuses(2, &unmatched, &["captures nothing"]);
}

/// Adds a split to a line of `labels.csv`. The test split gets two green pictures of a part that is
/// trained on, and a whole part of three blue pictures, which it labels as red.
fn line_with_leaky_split(line: &str) -> String {
    if line.starts_with("image") {
        format!("{line},split")
    } else if line.contains("green/000") || line.contains("green/001") {
        format!("{line},test")
    } else if line.ends_with("blue0") {
        format!("{},test", line.replace(",blue,", ",red,"))
    } else {
        format!("{line},train")
    }
}

#[test]
fn leaked_pictures_do_not_count_and_an_untested_class_is_named() {
    let sandbox = Sandbox::with_parts();
    let table = sandbox.text("labels.csv");
    sandbox.write_lines("labels.csv", table.lines().map(line_with_leaky_split));

    for method in BOTH_METHODS {
        let summary = sandbox.run(&format!("--images labels.csv {method} --out run")).stdout;
        assert_contains_all(&summary, &["too few test pictures or groups", "no test picture"]);

        let metrics = sandbox.metrics("run");
        assert_eq!(metrics["leaked_images"], 2);
        assert_eq!(metrics["accuracy"], 0.0);
        assert_eq!(metrics["accuracy_with_leaks"], 0.4);
        assert_eq!(metrics["majority_accuracy"], 1.0);
        assert!(metrics["balanced_accuracy"].is_null());
    }
}

#[test]
fn groups_that_nobody_declared_are_caught() {
    let sandbox = Sandbox::new().with_arrays();
    assert_lacks(&sandbox.run("--config arrays.toml").stdout, "Do not trust");

    // Each of 90 random parts is seen three times in training, and once in the test. Its class has
    // nothing to do with its looks, so a model can only remember it.
    let parts = gaussian(7, (90, 32));
    for (seed, split, count) in [(8, "train", 3 * 90), (9, "test", 90)] {
        let part_of_row = (0..count).map(|row| row % 90).collect_vec();
        let rows = parts.select(Axis(0), &part_of_row) + gaussian(seed, (count, 32)) * 0.2;

        sandbox.save_rows(&format!("{split}.npy"), &rows);
        sandbox
            .save_labels(&format!("{split}_labels.npy"), part_of_row.iter().map(|part| part % 3));
    }

    let summary = sandbox.run("--config arrays.toml --set coding.sparsity=10 --out run").stdout;
    assert_contains(&summary, "Do not trust the accuracy");
    assert!(number(&sandbox.metrics("run")["accuracy_apart"]) < 0.45);
}

#[test]
fn groups_that_are_found_as_copies_are_kept_apart_and_warned_of() {
    let sandbox = Sandbox::new().with_photos(10);
    for colour in COLOURS {
        for index in 0..10 {
            sandbox.copy(&photo(colour, index), &photo(colour, 100 + index));
        }
    }

    let summary = sandbox.run(&format!("--images photos {GROUNDED}")).stdout;
    assert_contains(&summary, "The 12 test pictures form 6 such groups");
}
