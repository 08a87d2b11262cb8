//! Pictures with several labels, in every command. `marks.rs` has their marks, `folds.rs` their
//! sweep, and `export.rs` their export.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::{
    BOTH_METHODS, SEEN, Sandbox, Server, Signs, assert_adds_up, assert_close, assert_contains,
    items, number, seeded, string, strings,
};

/// Returns the labels that an explanation gives its picture, in alphabetical order.
fn given_labels(explanation: &Value) -> Vec<&str> {
    strings(&explanation["predictions"], "prediction").into_iter().sorted().collect()
}

/// Says whether an explanation gives its picture a label for each of its signs, and no other.
fn is_right(explanation: &Value) -> bool {
    given_labels(explanation) == Signs::of_path(string(&explanation["image"])).labels()
}

/// Creates a sandbox with `labels.csv`, which gives each picture a label for each of its signs.
fn with_true_labels() -> Sandbox {
    let sandbox = Sandbox::with_signs();
    sandbox.write_signs_table("labels.csv", "labels", |signs| signs.labels().join(";"));
    sandbox
}

/// Creates a sandbox with a `labels.csv` that has two flaws. Every picture has the label `all`, and
/// picture 8 wrongly has the label `top`.
fn with_flawed_labels() -> Sandbox {
    let sandbox = Sandbox::with_signs();
    sandbox.write_signs_table("labels.csv", "labels", |signs| {
        let mut labels = vec!["all"];
        labels.extend(Signs { has_top: signs.has_top || signs.index == 8, ..signs }.labels());
        labels.join(";")
    });
    sandbox
}

#[test]
fn each_label_gets_an_exact_explanation_in_every_command() {
    let sandbox = with_flawed_labels();

    for method in BOTH_METHODS {
        let printed = sandbox.run(&format!("--images labels.csv {method} --folds 3 --out run"));
        assert_contains(&printed.stderr, "left out: all");

        let metrics = sandbox.metrics("run");
        assert!(number(&metrics["mean_average_precision"]) > 0.95, "{}", printed.stdout);
        assert_eq!(metrics["test_images"], 120);
        assert_eq!(sandbox.explanations("run").len(), 120);

        let service = Server::start(&sandbox, "--model run");
        for (picture, labels) in [
            ("signs/4.png", vec![]),
            ("signs/5.png", vec!["top"]),
            ("signs/7.png", vec!["bottom", "top"]),
        ] {
            let explanation = sandbox.predict("run", picture);
            assert_eq!(given_labels(&explanation), labels);
            for of_label in items(&explanation["predictions"]) {
                assert_adds_up(of_label);
            }

            let reply =
                service.post(&format!("/api/predict?name={picture}"), sandbox.bytes(picture));
            assert_eq!(reply.json(), explanation);
        }

        // The table has its titles, a row for the picture with no label, and two for the other.
        let table = sandbox.run("predict --model run signs/4.png signs/7.png --csv").stdout;
        assert_eq!(table.lines().count(), 4);

        let evaluation = sandbox.run("evaluate --model run labels.csv --out judged").stdout;
        assert_contains(&evaluation, "mean average precision");
    }
}

#[test]
fn wrong_label_is_doubted_and_corrected_in_the_inspector() {
    for method in BOTH_METHODS {
        let sandbox = with_flawed_labels();
        sandbox.run(&format!("--images labels.csv {method} --folds 3 --out run"));

        let doubt = &sandbox.audit("run")["labels"][0];
        assert!(string(&doubt["image"]).ends_with("/8.png"), "{doubt}");
        assert_eq!(doubt["suggested"], "not top");

        let server = Server::start(&sandbox, "run");
        server.assert_serves(&["/", "/images/3", "/images/3?box=0,0,50,50", "/classes/1"]);
        server.assert_serves(&["/audit", "/training", "/training/3"]);

        // The suffix `-0` asks about the first label, which is `bottom`.
        let upload = server.post("/api/uploads", sandbox.bytes("signs/5.png")).json();
        let view = server.get(&format!("/api/images/{}-0", string(&upload["id"]))).json();
        assert_eq!(view["explanation"]["prediction"], "not bottom");

        let correction = json!({"image": doubt["image"], "label": "not top"});
        server.post("/api/save", json!({"edits": {"relabel": [correction]}}).to_string()).json();
        assert_ne!(sandbox.audit("run-fixed")["labels"][0]["image"], doubt["image"]);
    }
}

#[test]
fn accuracy_is_the_share_of_pictures_with_every_label_right() {
    let sandbox = Sandbox::with_signs();

    // No model can learn the label `lucky`, so many pictures have one label wrong and two right.
    sandbox.write_signs_table("labels.csv", "labels", |signs| lucky_labels(signs).join(";"));
    sandbox.run(&format!("--images labels.csv {SEEN} --folds 3 --out run"));

    let mut right_count = 0;
    for explanation in sandbox.explanations("run") {
        let truth = lucky_labels(Signs::of_path(string(&explanation["image"])));
        right_count += usize::from(given_labels(&explanation) == truth);
    }
    assert!((10..110).contains(&right_count), "{right_count}");

    let metrics = sandbox.metrics("run");
    assert_close(number(&metrics["accuracy"]), right_count as f64 / 120.0, 1e-9);

    // The commonest combinations of labels are the four without `lucky`, with 20 pictures each.
    assert_close(number(&metrics["majority_accuracy"]), 20.0 / 120.0, 1e-9);
}

/// Returns a picture's labels in alphabetical order. Every third picture also has `lucky`.
fn lucky_labels(signs: Signs) -> Vec<&'static str> {
    let mut labels = signs.labels();
    if signs.index.is_multiple_of(3) {
        labels.push("lucky");
    }
    labels.sort_unstable();
    labels
}

#[test]
fn dry_run_counts_each_picture_once() {
    let sandbox = Sandbox::with_signs();

    // Every picture has a label, and the labels add up to twice as many as there are pictures.
    sandbox.write_signs_table("labels.csv", "labels,split", |signs| {
        let top = if signs.has_top { "top" } else { "bare top" };
        let bottom = if signs.has_bottom { "bottom" } else { "bare bottom" };
        let split = if signs.index < 100 { "train" } else { "test" };
        format!("{top};{bottom},{split}")
    });

    let counts = sandbox.run("--images labels.csv --dry-run").stdout;
    assert_contains(&counts, "4 labels, with 100 training and 20 test pictures");

    let counts = sandbox.run("--images labels.csv --folds 3 --dry-run").stdout;
    assert_contains(&counts, "4 labels, with 120 pictures in folds");
}

#[test]
fn leaked_picture_is_counted_once() {
    let sandbox = Sandbox::with_signs();

    // Each picture is its own part, but the test picture 119 shows the part of training picture 3.
    sandbox.write_signs_table("labels.csv", "labels,part,split", |signs| {
        let part = if signs.index == 119 { 3 } else { signs.index };
        let split = if signs.index < 100 { "train" } else { "test" };
        format!("{},p{part},{split}", signs.labels().join(";"))
    });
    sandbox.run(&format!("--images labels.csv --group part {SEEN} --out run"));

    let metrics = sandbox.metrics("run");
    assert_eq!(metrics["test_images"], 20);
    assert_eq!(metrics["leaked_images"], 1);

    let explanations = sandbox.explanations("run");
    let leaked = explanations.iter().positions(|explanation| explanation["leaked"] == true);
    assert_eq!(leaked.collect_vec(), [19]);

    // An evaluation on the whole table's pictures counts each of those trained on once, too.
    sandbox.write_signs_table("all.csv", "labels", |signs| signs.labels().join(";"));
    let evaluation = sandbox.run("evaluate --json --model run all.csv").json();
    assert_eq!(evaluation["leaked_images"], 100);
}

#[test]
fn taught_concept_explains_the_label_that_it_goes_with() {
    let sandbox = Sandbox::with_signs();
    sandbox.write_signs_table("labels.csv", "labels,red top", |signs| {
        format!("{},{}", signs.labels().join(";"), signs.noted_top())
    });
    sandbox.run(&format!("--images labels.csv {SEEN} --concept-columns red_top --out run"));

    let metrics = sandbox.metrics("run");
    assert_eq!(strings(&metrics["concept_quality"], "text"), ["red top"]);
    assert_eq!(metrics["concept_quality"][0]["used"], true);

    let explanation = sandbox.predict("run", "signs/5.png");
    assert_eq!(given_labels(&explanation), ["top"]);

    let of_top = &explanation["predictions"][0];
    assert_eq!(of_top["concepts"][0]["text"], "red top", "{of_top}");
    assert!(number(&of_top["concepts"][0]["contribution"]) > 0.0, "{of_top}");
    assert_adds_up(of_top);
}

#[test]
fn named_subject_crops_the_pictures() {
    let sandbox = with_true_labels();
    let call = format!("--images labels.csv {SEEN} --subject fur,wings --out run");
    assert_contains(&sandbox.run(&call).stdout, "to their subject, as you asked: fur, wings");

    let explanations = sandbox.explanations("run");
    let whole = json!([0.0, 0.0, 1.0, 1.0]);
    let cropped = explanations.iter().find(|explanation| explanation["box"] != whole).unwrap();

    let predicted = sandbox.predict("run", string(&cropped["image"]));
    assert_eq!(predicted["box"], cropped["box"]);
    assert_eq!(predicted["probabilities"], cropped["probabilities"]);
}

#[test]
fn maps_lie_inside_a_box_that_the_user_moved() {
    let sandbox = with_true_labels();
    sandbox.run(&format!("--images labels.csv {SEEN} --out run"));
    let server = Server::start(&sandbox, "run");

    let mut points = Vec::new();
    for index in 0..8 {
        let view = server.get(&format!("/api/images/{index}?box=50,50,100,100")).json();
        let concepts = items(&view["explanation"]["concepts"]);
        points.extend(concepts.iter().map(|concept| concept["point"].clone()));
    }

    assert!(!points.is_empty());
    for point in points {
        assert!(number(&point[0]) >= 0.5 && number(&point[1]) >= 0.5, "{point}");
    }
}

/// Draws 40 pictures that no model has seen into `new/`, and lists them in `new.csv`.
fn write_new_pictures(sandbox: &Sandbox) {
    let mut rng = seeded(2);
    let mut lines = vec!["image,labels".to_owned()];

    for signs in (0..40).map(Signs::of) {
        let path = format!("new/{}.png", signs.index);
        sandbox.save_picture(&path, &signs.draw(&mut rng));
        lines.push(format!("{path},{}", signs.labels().join(";")));
    }
    sandbox.write_lines("new.csv", lines);
}

#[test]
fn two_models_are_compared_picture_by_picture() {
    let sandbox = with_true_labels();
    write_new_pictures(&sandbox);
    sandbox.run(&format!("--images labels.csv {SEEN} --out good"));

    // The other model learns to give `bottom` wherever it gives `top`, so it is right on half.
    sandbox.write_signs_table("misleading.csv", "labels", |signs| {
        Signs { has_bottom: signs.has_top, ..signs }.labels().join(";")
    });
    sandbox.run(&format!("--images misleading.csv {SEEN} --out misled"));

    let of_good = sandbox.predict_all("good", "new");
    let of_misled = sandbox.predict_all("misled", "new");
    let outcomes = of_good.iter().map(is_right).zip(of_misled.iter().map(is_right)).collect_vec();
    let only_good_right = outcomes.iter().filter(|&&outcome| outcome == (true, false)).count();
    let only_misled_right = outcomes.iter().filter(|&&outcome| outcome == (false, true)).count();
    let misled_right = of_misled.iter().filter(|explanation| is_right(explanation)).count();

    let evaluation = sandbox.run("evaluate --json --model good new.csv --versus misled").json();
    let versus = &evaluation["versus"];
    assert_eq!(versus["only_this_right"], only_good_right);
    assert_eq!(versus["only_other_right"], only_misled_right);
    assert_close(number(&versus["accuracy"]), misled_right as f64 / 40.0, 1e-9);
    assert_eq!(versus["could_be_chance"], false);
}
