//! What the program promises must hold after fixes, with rare classes, and with groups and folds.

use itertools::Itertools;
use ndarray::Array2;
use serde_json::Value;

use crate::support::{
    COLOURS, SEEN, Sandbox, assert_close, assert_contains, assert_contains_all, assert_lacks,
    gaussian, items, number, photo, string, strings,
};

/// Writes one split of `arrays.toml`, in which the classes overlap. The more `noise`, the more.
fn write_split(sandbox: &Sandbox, split: &str, seed: u64, labels: &[usize], noise: f32) {
    let atoms = sandbox.rows("atoms.npy");
    let mut rows: Array2<f32> = gaussian(seed, (labels.len(), 32)) * noise;
    for (mut row, &class) in rows.outer_iter_mut().zip(labels) {
        row += &(&atoms.row(2 * class) + &atoms.row(2 * class + 1));
    }

    sandbox.save_rows(&format!("{split}.npy"), &rows);
    sandbox.save_labels(&format!("{split}_labels.npy"), labels.iter().copied());
}

fn in_turn(count: usize) -> Vec<usize> {
    (0..count).map(|row| row % 3).collect()
}

fn train(sandbox: &Sandbox, options: &str, run: &str) -> String {
    let settings = "--set report.baselines=false --set coding.sparsity=6";
    sandbox.run(&format!("--config arrays.toml {settings} {options} --out {run}")).stderr
}

fn evaluate(sandbox: &Sandbox, run: &str, options: &str) -> Value {
    sandbox.run(&format!("evaluate arrays.toml --json --model {run} {options}")).json()
}

#[test]
fn fixing_every_doubted_label_makes_no_promise_look_safer() {
    let sandbox = Sandbox::new().with_arrays();
    write_split(&sandbox, "train", 1, &in_turn(1500), 4.5);
    write_split(&sandbox, "test", 2, &in_turn(6000), 4.5);
    train(&sandbox, "", "run");

    // The labels are right, so the doubted pictures are just the hard ones.
    let audit = sandbox.audit("run");
    let doubted = items(&audit["labels"]).iter().filter(|it| number(&it["score"]) > 0.0);
    let doubted = doubted.collect_vec();
    assert!(doubted.len() > 150, "{}", doubted.len());

    let relabel =
        |it: &&Value| format!("--relabel {} {}", string(&it["image"]), string(&it["suggested"]));
    let leave_out = |it: &&Value| format!("--leave-out {}", string(&it["image"]));
    let relabellings = doubted.iter().map(relabel).join(" ");
    let omissions = doubted.iter().map(leave_out).join(" ");

    for (run, fixes) in [("relabelled", relabellings), ("thinned", omissions)] {
        sandbox.run(&format!("fix run {fixes} --out {run}"));
        let metrics = evaluate(&sandbox, run, "--max-error 0.08 --min-recall ant=0.9");

        // The model is wrong far more often than this, so the promise takes a real threshold.
        assert!(number(&metrics["accuracy"]) < 0.88);
        assert!(number(&metrics["max_error"]["coverage"]) > 0.2, "{}", metrics["max_error"]);
        assert!(number(&metrics["max_error"]["error"]) <= 0.08, "{}", metrics["max_error"]);
        assert!(number(&metrics["min_recall"][0]["caught"]) >= 0.9, "{}", metrics["min_recall"]);

        let declined =
            sandbox.run(&format!("evaluate arrays.toml --model {run} --max-error 0.001"));
        assert_contains(&declined.stderr, &format!("left out {} pictures", doubted.len()));
    }
}

#[test]
fn rare_class_is_reported_and_balancing_finds_more_of_it_with_the_same_probabilities() {
    let with_rare_cows =
        |count: usize| (0..count).map(|row| if row % 50 == 0 { 2 } else { row % 2 }).collect_vec();
    let sandbox = Sandbox::new().with_arrays();
    write_split(&sandbox, "train", 1, &with_rare_cows(2000), 4.0);
    write_split(&sandbox, "test", 2, &with_rare_cows(5000), 4.0);

    assert_contains_all(
        &train(&sandbox, "", "plain"),
        &["class cow is rare, with 40", "--balance"],
    );
    assert_lacks(&train(&sandbox, "--balance", "balanced"), "is rare");

    let recall = |run: &str| number(&sandbox.metrics(run)["classes"][2]["recall"]);
    assert!(recall("balanced") > recall("plain") + 0.25, "{}", recall("balanced"));

    let mut overruled_count = 0;
    for (plain, balanced) in
        sandbox.explanations("plain").iter().zip(sandbox.explanations("balanced"))
    {
        assert_eq!(plain["probabilities"], balanced["probabilities"]);
        let differs = plain["prediction"] != balanced["prediction"];
        assert_eq!(balanced["overrules_likelier"] == true, differs);
        overruled_count += usize::from(differs);
    }
    assert!(overruled_count > 0);

    let metrics = evaluate(&sandbox, "balanced", "--max-error 0.05");
    assert!(number(&metrics["max_error"]["coverage"]) > 0.2);
    assert!(number(&metrics["max_error"]["error"]) <= 0.05);
}

#[test]
fn comparison_counts_groups_and_says_when_they_are_too_few() {
    let sandbox = Sandbox::new().with_arrays();
    write_split(&sandbox, "train", 1, &in_turn(600), 3.0);
    write_split(&sandbox, "test", 2, &in_turn(600), 3.0);
    train(&sandbox, "", "good");
    train(&sandbox, "--set data.train_limit=6", "poor");

    let by_pictures = evaluate(&sandbox, "good", "--versus poor");
    assert_eq!(by_pictures["versus"]["could_be_chance"], false);

    sandbox.write_lines("train.txt", (0..600).map(|row| format!("old {row}")));
    sandbox.write_lines("test.txt", (0..600).map(|row| format!("site {}", row % 4)));
    let groups = "kind = \"npy\"\ntrain_groups = \"train.txt\"\ntest_groups = \"test.txt\"";
    sandbox.replace_in("arrays.toml", "kind = \"npy\"", groups);

    let by_groups = evaluate(&sandbox, "good", "--versus poor");
    assert_eq!(by_groups["versus"]["groups"], 4);
    assert_eq!(by_groups["versus"]["too_few_to_tell"], true);
    assert_eq!(by_groups["versus"]["could_be_chance"], true);
    assert_eq!(by_groups["beats_majority"], Value::Null);

    let width = |metrics: &Value| {
        number(&metrics["accuracy_interval"][1]) - number(&metrics["accuracy_interval"][0])
    };
    assert!(width(&by_groups) > 4.0 * width(&by_pictures));
    assert_contains(&train(&sandbox, "", "grouped"), "from only 4 groups");
}

#[test]
fn comparison_leaves_out_what_the_other_model_was_trained_on() {
    let sandbox = Sandbox::new().with_arrays();
    train(&sandbox, "", "honest");
    train(&sandbox, "--set data.train=test.npy --set data.train_labels=test_labels.npy", "other");

    // The other model has seen the first 30 of these pictures.
    let seen = sandbox.rows("test.npy");
    write_split(&sandbox, "test", 3, &in_turn(90), 0.5);
    let mut rows = sandbox.rows("test.npy");
    rows.slice_mut(ndarray::s![..30, ..]).assign(&seen);
    sandbox.save_rows("test.npy", &rows);

    let metrics = evaluate(&sandbox, "honest", "--versus other");
    assert_eq!(metrics["test_images"], 90);
    assert_eq!(metrics["versus"]["images"], 60);
}

/// Writes `labels.csv`, in which each three photos show one patient. `fold_of` gives a photo's
/// fold.
fn write_fold_table(sandbox: &Sandbox, fold_of: impl Fn(&str, usize) -> usize) {
    let mut lines = vec!["image,label,patient,fold".to_owned()];
    for (colour, index) in COLOURS.into_iter().cartesian_product(0..18) {
        let fold = fold_of(colour, index);
        lines.push(format!("{},{colour},{colour}{},{fold}", photo(colour, index), index / 3));
    }
    sandbox.write_lines("labels.csv", lines);
}

#[test]
fn fold_column_that_splits_a_group_is_refused_and_asking_for_folds_overrules_it() {
    let sandbox = Sandbox::calibrated();
    write_fold_table(&sandbox, |_, index| index % 3);
    let run = format!("--images labels.csv {SEEN} --out run");

    sandbox.refuses(2, &run, &["the column patient", "blue0", "--folds 5"]);

    assert_contains(&sandbox.run(&format!("{run} --folds 5")).stderr, "column fold is not used");
    assert_eq!(sandbox.metrics("run")["folds"], 5);
    assert_eq!(sandbox.metrics("run")["leaked_images"], 0);
}

#[test]
fn fold_that_holds_a_whole_class_is_tested_and_gets_that_class_wrong() {
    let sandbox = Sandbox::calibrated();
    write_fold_table(&sandbox, |colour, index| if colour == "red" { 0 } else { index / 3 % 3 });
    sandbox.run(&format!("--images labels.csv {SEEN} --out run"));

    let classes = &sandbox.metrics("run")["classes"];
    assert_eq!(classes[2]["support"], 18);
    assert_close(number(&classes[2]["recall"]), 0.0, 1e-9);
}

#[test]
fn copy_in_another_of_the_datas_folds_counts_as_leaked_and_stays_in_training() {
    let sandbox = Sandbox::calibrated();
    write_fold_table(&sandbox, |_, index| index / 3 % 3);
    sandbox.copy(&photo("red", 0), &photo("red", 3));
    sandbox.run(&format!("--images labels.csv {SEEN} --group none --out run"));

    assert_eq!(sandbox.metrics("run")["leaked_images"], 2);
}

#[test]
fn label_called_not_red_is_not_the_absence_of_red() {
    let sandbox = Sandbox::calibrated();
    let mut lines = vec!["image,label".to_owned()];
    for (colour, index) in COLOURS.into_iter().cartesian_product(0..20) {
        let labels = match colour {
            "red" => "red;warm",
            "blue" => "not red",
            _ => "warm",
        };
        lines.push(format!("{},{labels}", photo(colour, index)));
    }
    sandbox.write_lines("labels.csv", lines);
    sandbox.run(&format!("--images labels.csv {SEEN} --out run"));

    assert!(sandbox.model("run").classes().iter().all_unique());
    assert_eq!(sandbox.metrics("run")["accuracy"], 1.0);
    for (colour, expected) in [("blue", "not red"), ("green", "warm")] {
        let why = sandbox.predict("run", &photo(colour, 0));
        assert_eq!(strings(&why["predictions"], "prediction"), [expected]);
    }
}

#[test]
fn promise_holds_when_only_easy_pictures_were_chosen_for_training() {
    let sandbox = Sandbox::new().with_arrays();
    write_split(&sandbox, "train", 1, &in_turn(1500), 3.2);
    write_split(&sandbox, "test", 2, &in_turn(1500), 4.5);
    train(&sandbox, "", "unaware");
    train(&sandbox, "--set data.train_is_chosen=true", "aware");

    write_split(&sandbox, "test", 3, &in_turn(6000), 4.5);
    let options = "--max-error 0.12 --min-recall ant=0.9 --false-alarms 0.05";
    let unaware = evaluate(&sandbox, "unaware", options);
    assert!(number(&unaware["unfamiliar"]) > 0.08, "{}", unaware["unfamiliar"]);
    assert!(number(&unaware["max_error"]["error"]) > 0.12, "{}", unaware["max_error"]);

    let aware = evaluate(&sandbox, "aware", options);
    assert!(number(&aware["max_error"]["coverage"]) > 0.2, "{}", aware["max_error"]);
    assert!(number(&aware["max_error"]["error"]) <= 0.12, "{}", aware["max_error"]);
    assert!(number(&aware["min_recall"][0]["caught"]) >= 0.9, "{}", aware["min_recall"]);
    assert_close(number(&aware["unfamiliar"]), 0.05, 0.015);
}
