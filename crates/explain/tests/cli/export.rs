//! An export of embeddings, as a cluster makes it, gives the run that the pictures would give.

use explain::{CachedEncoder, Config, Listing};
use itertools::Itertools;
use serde_json::Value;

use crate::support::{Sandbox, Signs, string};

/// A run of the default method on `labels.csv`, with its groups and a concept column.
const CONFIG: &str = "
[encoder]
model = 'tiny'

[data]
kind = 'csv'
train = 'labels.csv'
group = 'part'

[concepts]
file = 'concepts.txt'
columns = ['red top']

[seen]
calibration = 'tiny.cal'
";

/// Embeds the pictures of `direct.toml` apart from any run, and exports them into `export/`.
fn export(sandbox: &Sandbox) {
    let context = sandbox.context();
    let config = Config::load(&sandbox.path("direct.toml"), &[]).unwrap();
    let listing = Listing::read(&config, &context).unwrap();

    let pictures = listing.pictures().iter().map(|picture| picture.name()).join(" ");
    sandbox.run(&format!("embed --encoder tiny --out x.npy --regions r.npy --images {pictures}"));

    let encoder = CachedEncoder::new(&listing.encoder(), &context).unwrap();
    let regions = sandbox.path("r.npy");
    let embedded = (sandbox.rows("x.npy"), Some(regions.as_path()));
    listing.export(&encoder, embedded, &[], &sandbox.path("export"), &context).unwrap();
}

/// Runs on the pictures of `labels.csv` into `direct`, and on their export into `exported`. Checks
/// that both give the same results, and returns the explanations of the second.
#[track_caller]
fn assert_export_gives_the_same_run(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.write("direct.toml", CONFIG);
    sandbox.run("--config direct.toml --out direct");

    export(sandbox);
    sandbox.run("--config export/embedded.toml --out exported");

    let direct = sandbox.metrics("direct");
    let exported = sandbox.metrics("exported");
    assert_eq!(exported["concept_quality"][0]["text"], "red top");
    for key in ["folds", "test_groups", "concept_quality", "accuracy", "mean_average_precision"] {
        assert_eq!(exported[key], direct[key], "{key}");
    }

    sandbox.assert_same_files("direct", "exported", &["model.safetensors", "explanations.jsonl"]);
    sandbox.explanations("exported")
}

/// Each part has two pictures with the same signs.
fn part_of(signs: Signs) -> usize {
    signs.index % 60
}

/// The folds are of unequal size, so a run that dealt its own would not arrive at them.
fn fold_of(signs: Signs) -> usize {
    match part_of(signs) {
        0..12 => 0,
        12..32 => 1,
        _ => 2,
    }
}

#[track_caller]
fn assert_folds_are_the_given_ones(explanations: &[Value]) {
    assert_eq!(explanations.len(), 120);
    for explanation in explanations {
        assert_eq!(explanation["fold"], fold_of(Signs::of_path(string(&explanation["image"]))));
    }
}

#[test]
fn export_keeps_its_folds_groups_and_concept_columns() {
    let sandbox = Sandbox::with_signs();
    sandbox.write_signs_table("labels.csv", "label,red top,part,fold", |signs| {
        format!("{},{},p{},{}", signs.class(), signs.noted_top(), part_of(signs), fold_of(signs))
    });

    let explanations = assert_export_gives_the_same_run(&sandbox);
    assert_folds_are_the_given_ones(&explanations);
}

#[test]
fn export_keeps_several_labels_with_their_folds() {
    let sandbox = Sandbox::with_signs();
    sandbox.write_signs_table("labels.csv", "labels,red top,part,fold", |signs| {
        let labels = signs.labels().join(";");
        format!("{labels},{},p{},{}", signs.noted_top(), part_of(signs), fold_of(signs))
    });

    let explanations = assert_export_gives_the_same_run(&sandbox);
    assert_folds_are_the_given_ones(&explanations);
    assert!(sandbox.metrics("exported")["mean_average_precision"].is_number());
}

#[test]
fn export_keeps_several_labels_and_concept_columns_on_both_sides_of_a_split() {
    let sandbox = Sandbox::with_signs();
    sandbox.write_signs_table("labels.csv", "labels,red top,part,split", |signs| {
        let labels = signs.labels().join(";");
        let split = if signs.index.is_multiple_of(5) { "test" } else { "train" };
        format!("{labels},{},p{},{split}", signs.noted_top(), part_of(signs))
    });

    let explanations = assert_export_gives_the_same_run(&sandbox);
    assert_eq!(explanations.len(), 24);

    // These figures need the column's values for the test pictures.
    let corrected = &sandbox.metrics("exported")["corrected_accuracy"];
    assert!(corrected[0].is_number(), "{corrected}");
    assert_eq!(corrected, &sandbox.metrics("direct")["corrected_accuracy"]);
}
