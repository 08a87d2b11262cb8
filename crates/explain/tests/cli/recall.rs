//! `--min-recall` sends to review the pictures in which a class might be missed.

use image::RgbImage;
use rand::Rng;
use serde_json::Value;

use crate::support::{SEEN, Sandbox, assert_contains, items, number, seeded, string};

/// With so few false alarms, next to no picture goes to review for being unfamiliar.
const NO_ALARMS: &str = "--false-alarms 0.0001";

fn count_for_review(explanations: &[Value]) -> usize {
    explanations.iter().filter(|explanation| explanation["review"] == true).count()
}

#[test]
fn least_recall_marks_little_when_it_is_met_or_says_how_many_pictures_it_needs() {
    let sandbox = Sandbox::new().with_photos(20).with_grounded_run();

    // The colours are never confused, so there is nothing to review.
    let modest = format!("photos {NO_ALARMS} --min-recall red=0.5 --min-recall Blue=0.5");
    assert_eq!(count_for_review(&sandbox.predict_all("run", &modest)), 0);

    // Too few pictures support this promise, so all 40 that are not taken for red are reviewed.
    let demanding = format!("predict --json --model run photos {NO_ALARMS} --min-recall red=0.99");
    let printed = sandbox.run(&demanding);
    assert_eq!(count_for_review(&printed.json_lines()), 40);
    assert_contains(&printed.stderr, "that takes 381");

    sandbox.refuses(2, "predict --model run photos --min-recall pink=0.9", &["pink", "blue"]);
}

/// Creates a sandbox with the classes `ripe` and `unripe` in `old/` and in `new/`. A ripe picture
/// is usually the redder one, but the classes overlap, so any model misses some.
fn with_overlapping_classes() -> Sandbox {
    let sandbox = Sandbox::new().with_photos(1).with_calibration();
    let mut rng = seeded(0);

    // The tiny encoder sees many of these as near-copies, so the promise needs many to train on.
    for (folder, count) in [("old", 400), ("new", 150)] {
        for (class, extra_red) in [("ripe", 12), ("unripe", 0)] {
            for index in 0..count {
                let mut picture = RgbImage::new(8, 8);
                for pixel in picture.pixels_mut() {
                    pixel.0 = [(); 3].map(|()| rng.random_range(0..200));
                    pixel[0] += extra_red;
                }
                sandbox.save_picture(&format!("{folder}/{class}/{index}.png"), &picture);
            }
        }
    }
    sandbox
}

fn probability_of_ripe(explanation: &Value) -> f64 {
    let classes = items(&explanation["probabilities"]);
    number(&classes.iter().find(|entry| entry["class"] == "ripe").unwrap()["probability"])
}

fn count_truly_ripe(explanations: &[Value]) -> usize {
    let paths = explanations.iter().map(|explanation| string(&explanation["image"]));
    paths.filter(|path| !path.contains("unripe")).count()
}

#[test]
fn least_recall_marks_the_likeliest_misses_until_the_promise_holds() {
    let sandbox = with_overlapping_classes();
    sandbox.run(&format!("--images old {SEEN} --set report.baselines=false --out run"));
    let explanations =
        sandbox.predict_all("run", &format!("new {NO_ALARMS} --min-recall ripe=0.8"));

    let mut predicted_ripe = Vec::new();
    let mut reviewed = Vec::new();
    let mut passed = Vec::new();
    for explanation in explanations {
        if explanation["prediction"] == "ripe" {
            predicted_ripe.push(explanation);
        } else if explanation["unfamiliar"] == true {
            // Such a picture is always reviewed, so it says nothing about the threshold.
            continue;
        } else if explanation["review"] == true {
            reviewed.push(explanation);
        } else {
            passed.push(explanation);
        }
    }

    // The predictions alone break the promise, and the review keeps it.
    let promised = 150 * 8 / 10;
    let found = count_truly_ripe(&predicted_ripe);
    let caught_in_review = count_truly_ripe(&reviewed);
    assert!(found < promised, "{found}");
    assert!(found + caught_in_review >= promised, "{found} + {caught_in_review}");

    // The review does not simply take everything, but only the pictures likeliest to be ripe.
    assert!(passed.len() >= 10, "{}", passed.len());
    let lowest_reviewed = reviewed.iter().map(probability_of_ripe).fold(1.0, f64::min);
    let highest_passed = passed.iter().map(probability_of_ripe).fold(0.0, f64::max);
    assert!(lowest_reviewed >= highest_passed, "{lowest_reviewed} < {highest_passed}");
}

#[test]
fn table_has_the_probability_of_every_class_when_asked() {
    let sandbox = Sandbox::new().with_photos(20).with_grounded_run();

    // The second call must recognise the first one's table as its own.
    for _ in 0..2 {
        sandbox.run("predict --model run photos --all-classes --csv all.csv");
    }

    let table = sandbox.text("all.csv");
    let titles = table.lines().next().unwrap();
    assert_contains(titles, "probability_blue,probability_green,probability_red");
}
