//! Groups, folds, leaks and the cost of a miss.

use std::collections::HashSet;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::inspector::Server;
use crate::sandbox::{PHOTOS, Sandbox, gaussian, number};

/// `labels.csv` lists the photos, with three of one class to a part.
fn with_parts() -> Sandbox {
    let sandbox = Sandbox::new().with_photos(30);
    let rows = ["blue", "green", "red"].iter().cartesian_product(0..30);
    let rows =
        rows.map(|(class, at)| format!("photos/{class}/{at:03}.png,{class},{class}{}\n", at / 3));
    sandbox.write("labels.csv", format!("image,label,part\n{}", String::from_iter(rows)));
    sandbox
}

/// A photo's class, and its number over `size`.
fn group_of(image: &Value, size: usize) -> (String, usize) {
    let (name, class) = image.as_str().unwrap().rsplit('/').next_tuple().unwrap();
    (class.into(), name[..3].parse::<usize>().unwrap() / size)
}

#[test]
fn no_group_is_parted_whether_it_is_named_found_or_matched() {
    let sandbox = with_parts();
    for (options, size, source) in [
        ("--images labels.csv --group Part", 3, "the column part"),
        ("--images labels.csv", 3, "the column part"),
        (r"--images photos --group-pattern (\w+/\d\d)", 10, "their paths"),
    ] {
        let (summary, _) = sandbox.run(&format!("{options} {PHOTOS} --out run"));
        assert!(
            summary.contains(&format!("grouped by {source}")) && summary.contains("--folds 5"),
            "{summary}"
        );
        let tested = sandbox
            .json_lines("run/explanations.jsonl")
            .iter()
            .map(|why| group_of(&why["image"], size))
            .counts();
        assert!(tested.len() >= 2 && tested.values().all(|&count| count == size), "{tested:?}");
    }
    sandbox.refuses(2, &format!("--images labels.csv --group prat {PHOTOS}"), &["prat", "(part)"]);
    sandbox.refuses(
        2,
        &format!("--images photos --group-pattern (x) {PHOTOS}"),
        &["captures nothing"],
    );
}

#[test]
fn folds_test_every_picture_once_and_the_saved_model_learns_from_all() {
    let sandbox = with_parts();
    sandbox.run(&format!("--images labels.csv --folds 5 {PHOTOS} --out run"));
    let (metrics, whys) =
        (sandbox.json("run/metrics.json"), sandbox.json_lines("run/explanations.jsonl"));
    assert_eq!(
        [
            &metrics["train_images"],
            &metrics["test_images"],
            &metrics["test_groups"],
            &metrics["folds"]
        ],
        [90, 90, 30, 5]
    );
    let homes: HashSet<_> = whys
        .iter()
        .map(|why| (group_of(&why["image"], 3), why["fold"].as_u64().unwrap()))
        .collect();
    assert_eq!((homes.len(), homes.iter().unique_by(|home| home.1).count()), (30, 5));
    let server = Server::start(&sandbox, "run");
    assert!(
        (number(&server.json("/api/images/7", None)["explanation"]["logit"])
            - number(&whys[7]["logit"]))
        .abs()
            < 1e-5
    );
    assert!(
        ["/", "/images/7", "/classes/0", "/concepts/0", "/api/audit"]
            .iter()
            .all(|path| server.ask(path, None).0 == 200)
    );
}

#[test]
fn fold_folders_are_the_folds() {
    let sandbox = Sandbox::new().with_photos(8);
    for (class, at) in ["blue", "green", "red"].iter().cartesian_product(0..8) {
        let picture = sandbox.bytes(&format!("photos/{class}/{at:03}.png"));
        sandbox.write(&format!("set/fold_{}/{class}/{at:03}.png", at / 4), picture);
    }
    sandbox.run(&format!("--images set {PHOTOS} --out run"));
    let whys = sandbox.json_lines("run/explanations.jsonl");
    assert!(whys.len() == 24 && whys.iter().all(|why| why["fold"] == group_of(&why["image"], 4).1));
}

#[test]
fn leaked_pictures_do_not_count_and_an_untested_class_is_named() {
    let sandbox = with_parts();
    // Two green pictures of a trained part, and a new part of blue ones that are labelled wrongly.
    let split = |line: &str| match line {
        _ if line.starts_with("image") => format!("{line},split\n"),
        _ if line.contains("green/000") || line.contains("green/001") => format!("{line},test\n"),
        _ if line.ends_with("blue0") => format!("{},test\n", line.replace(",blue,", ",red,")),
        _ => format!("{line},train\n"),
    };
    sandbox.write("labels.csv", String::from_iter(sandbox.text("labels.csv").lines().map(split)));
    let (summary, _) = sandbox.run(&format!("--images labels.csv {PHOTOS} --out run"));
    let metrics = sandbox.json("run/metrics.json");
    let found = [
        "leaked_images",
        "accuracy",
        "accuracy_with_leaks",
        "majority_accuracy",
        "balanced_accuracy",
    ]
    .map(|key| metrics[key].clone());
    assert_eq!(json!(found), json!([2, 0.0, 0.4, 1.0, null]));
    assert!(
        summary.contains("cannot be told from that") && summary.contains("no test picture"),
        "{summary}"
    );
}

#[test]
fn groups_that_nobody_declared_are_caught() {
    let sandbox = Sandbox::new().with_arrays();
    let parts = gaussian(7, (90, 32));
    for (seed, name, repeats) in [(8, "train", 3), (9, "test", 1)] {
        let rows = Vec::from_iter((0..90 * repeats).map(|row| row % 90));
        let noise = gaussian(seed, (rows.len(), 32)) * 0.2;
        sandbox.save_rows(&format!("{name}.npy"), &(parts.select(ndarray::Axis(0), &rows) + noise));
        sandbox.save(
            &format!("{name}_labels.npy"),
            &[rows.len()],
            rows.iter().map(|row| *row as i64 % 3),
        );
    }
    let (summary, _) = sandbox.run("--config arrays.toml --set coding.sparsity=10 --out run");
    let apart = number(&sandbox.json("run/metrics.json")["accuracy_apart"]);
    assert!(summary.contains("Do not trust the accuracy") && apart < 0.45, "{summary}");
    Sandbox::new()
        .with_arrays()
        .run("--config arrays.toml")
        .0
        .lines()
        .for_each(|line| assert!(!line.contains("Do not trust")));
}

#[test]
fn least_recall_marks_what_might_be_missed_or_says_how_many_pictures_it_needs() {
    let sandbox = Sandbox::new().with_photos(20);
    sandbox.run(&format!("--images photos {PHOTOS} --out run"));
    let marked = |options: &str| {
        let (lines, warnings) = sandbox
            .run(&format!("predict --json --model run photos --false-alarms 0.0001 {options}"));
        (lines.matches(r#""review":true"#).count(), warnings)
    };
    assert!(marked("--min-recall red=0.5 --min-recall Blue=0.5").0 < 10);
    let (count, warnings) = marked("--min-recall red=0.99");
    assert!(count == 40 && warnings.contains("that takes 381"), "{count}: {warnings}");
    sandbox.refuses(2, "predict --model run photos --min-recall pink=0.9", &["pink", "blue"]);
    (0..2)
        .for_each(|_| drop(sandbox.run("predict --model run photos --all-classes --csv all.csv")));
    assert!(
        sandbox
            .text("all.csv")
            .lines()
            .next()
            .unwrap()
            .contains("probability_blue,probability_green,probability_red")
    );
}

#[test]
fn groups_that_are_found_as_copies_are_kept_apart_and_warned_of() {
    let sandbox = Sandbox::new().with_photos(10);
    for (class, at) in ["blue", "green", "red"].iter().cartesian_product(0..10) {
        sandbox.write(
            &format!("photos/{class}/1{at:02}.png"),
            sandbox.bytes(&format!("photos/{class}/{at:03}.png")),
        );
    }
    let (summary, _) = sandbox.run(&format!("--images photos {PHOTOS}"));
    assert!(summary.contains("The 12 test pictures form 6 such groups"), "{summary}");
}
