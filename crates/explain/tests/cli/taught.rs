//! Concepts from columns and examples, and several labels a picture.

use itertools::Itertools;
use rand::{Rng, SeedableRng};
use serde_json::Value;

use crate::inspector::Server;
use crate::sandbox::{PHOTOS, Sandbox, each, number};

/// Picture `at` has a red top if bit 0 is set, and a green bottom if bit 1 is. `row` gives the rest of its line in `labels.csv`.
fn with_signs(titles: &str, row: impl Fn(usize) -> String) -> Sandbox {
    let (sandbox, mut rng) =
        (Sandbox::new().with_photos(0), rand_chacha::ChaCha8Rng::seed_from_u64(1));
    for at in 0..120 {
        let pixel = |_, y: u32| {
            [0, 1, 2]
                .map(|channel| {
                    rng.random_range(0..120)
                        + 110 * u8::from(channel == y / 4 && at >> channel & 1 == 1)
                })
                .into()
        };
        image::RgbImage::from_fn(8, 8, pixel)
            .save(sandbox.path(&format!("photos/{at}.png")))
            .unwrap();
    }
    sandbox.write(
        "labels.csv",
        format!(
            "image,{titles}\n{}",
            (0..120).map(|at| format!("photos/{at}.png,{}", row(at))).join("\n")
        ),
    );
    sandbox
}

fn with_columns() -> Sandbox {
    let noise = |at: usize| xxhash_rust::xxh3::xxh3_64(&at.to_le_bytes()) & 1;
    let top = |at: usize| if at % 11 == 10 { "" } else { ["no", "Yes"][at & 1] };
    with_signs("label,red top,bottom,noise,ill", |at| {
        format!(
            "{},{},{},{},{}",
            ["well", "ill"][usize::from(at & 3 == 3)],
            top(at),
            ["plain", "green"][at >> 1 & 1],
            noise(at),
            u8::from(at & 3 == 3)
        )
    })
}

fn explained(sandbox: &Sandbox, options: &str) -> Value {
    serde_json::from_str(&sandbox.run(&format!("predict --json --model run {options}")).0).unwrap()
}

#[test]
fn columns_become_graded_concepts_that_add_up_and_can_be_corrected() {
    let sandbox = with_columns();
    let call = format!("--images labels.csv {PHOTOS} --out run");
    assert!(sandbox.run(&call).1.contains("--concept-columns"));
    sandbox.refuses(2, &format!("{call} --concept-columns ill"), &["restates the label"]);
    let (summary, warnings) = sandbox
        .run(&format!("{call} --concept-columns red_top,bottom,noise --only-taught --folds 3"));
    let metrics = sandbox.json("run/metrics.json");
    assert_eq!(
        each(&metrics["concept_quality"], "text"),
        ["red top", "bottom: green", "bottom: plain", "noise"]
    );
    assert_eq!(each(&metrics["concept_quality"], "used"), [true, true, true, false]);
    assert!(
        number(&metrics["accuracy"]) > 0.9
            && metrics["taught_share"] == 1.0
            && warnings.contains("\"noise\""),
        "{summary}"
    );
    assert!(summary.contains("With words and patterns too"));

    let why = explained(&sandbox, "photos/3.png --codes codes.csv");
    assert!(each(&why["concepts"], "kind") == ["taught"; 2] && why["prediction"] == "ill", "{why}");
    let sum: f64 = each(&why["concepts"], "contribution").iter().map(number).sum();
    assert!((sum + number(&why["bias"]) - number(&why["logit"])).abs() < 1e-4);
    explained(&sandbox, "photos/0.png --codes codes.csv");
    let table = sandbox.text("codes.csv");
    let (titles, cells) = table.lines().map(|line| line.split(',')).next_tuple().unwrap();
    let evidence: f64 =
        titles.zip(cells).find(|(title, _)| *title == "red top").unwrap().1.parse().unwrap();
    assert!(0.0 < evidence && evidence < 0.5);
    sandbox.refuses(1, "predict --model run photos/0.png --codes labels.csv", &["would replace"]);

    // An expert who denies every red top leaves no ill picture.
    sandbox
        .write("denied.csv", sandbox.text("labels.csv").replace("Yes", "no").replace(",,", ",no,"));
    let judged: Value =
        serde_json::from_str(&sandbox.run("evaluate --json --model run denied.csv").0).unwrap();
    let steps = judged["corrected_accuracy"].as_array().unwrap();
    assert!(steps.len() == 4 && steps[0] == judged["accuracy"] && steps[3] == 0.75, "{steps:?}");
    let server = Server::start(&sandbox, "run");
    assert!(
        ["/images/3?step=1&set=8:0", "/concepts/8", "/teach"]
            .iter()
            .all(|path| server.ask(path, None).0 == 200)
    );
}

#[test]
fn folder_of_examples_teaches_beside_the_words() {
    let sandbox = with_columns();
    for at in 0..20 {
        let mut picture = image::open(sandbox.path(&format!("photos/{at}.png"))).unwrap();
        picture = picture.brighten(at % 3);
        let folder = sandbox.path(["examples/not red_top", "examples/red_top"][at as usize & 1]);
        std::fs::create_dir_all(&folder).unwrap();
        picture.save(folder.join(format!("{at}.png"))).unwrap();
    }
    sandbox.run(&format!("--images labels.csv {PHOTOS} --concept-examples examples --out run"));
    let [with, without] =
        ["photos/41.png", "photos/42.png"].map(|picture| explained(&sandbox, picture));
    assert!(
        with["concepts"][0]["text"] == "red top" && with["concepts"][1]["kind"] == "word",
        "{with}"
    );
    assert!(
        !each(&without["concepts"], "kind").contains(&"taught".into())
            && number(&without["evidence"]["red top"]) < 0.5
    );
}

#[test]
fn several_labels_get_an_exact_explanation_each_in_every_command() {
    let labels = |at: usize| {
        ["all", "top", "bottom"]
            .iter()
            .enumerate()
            .filter(|(bit, _)| (2 * at + 1) >> bit & 1 == 1)
            .map(|(_, name)| name)
            .join(";")
    };
    let sandbox = with_signs("labels", |at| labels(if at == 8 { 9 } else { at }));
    let (summary, warnings) =
        sandbox.run(&format!("--images labels.csv {PHOTOS} --folds 3 --out run"));
    let metrics = sandbox.json("run/metrics.json");
    assert!(
        number(&metrics["mean_average_precision"]) > 0.95 && warnings.contains("left out: all"),
        "{summary}"
    );
    assert!(
        metrics["test_images"] == 120 && sandbox.json_lines("run/explanations.jsonl").len() == 120
    );
    for (at, expected) in [(4, vec![]), (5, vec!["top"]), (7, vec!["bottom", "top"])] {
        let why = explained(&sandbox, &format!("photos/{at}.png"));
        assert_eq!(
            each(&why["predictions"], "prediction")
                .iter()
                .map(|name| name.as_str().unwrap())
                .sorted()
                .collect_vec(),
            expected
        );
        for one in why["predictions"].as_array().unwrap() {
            let sum: f64 = each(&one["concepts"], "contribution").iter().map(number).sum();
            assert!((sum + number(&one["bias"]) - number(&one["logit"])).abs() < 1e-4);
        }
        let service = Server::start(&sandbox, "--model run");
        assert_eq!(
            service.json(
                &format!("/api/predict?name=photos/{at}.png"),
                Some(&sandbox.bytes(&format!("photos/{at}.png")))
            ),
            why
        );
    }
    assert_eq!(
        sandbox.run("predict --model run photos/4.png photos/7.png --csv").0.lines().count(),
        4
    );
    assert!(
        sandbox
            .run("evaluate --model run labels.csv --out judged")
            .0
            .contains("mean average precision")
    );
    let audit: Value = serde_json::from_str(&sandbox.run("audit run --json").0).unwrap();
    assert!(
        audit["labels"][0]["image"].as_str().unwrap().ends_with("/8.png")
            && audit["labels"][0]["suggested"] == "not top"
    );
    let server = Server::start(&sandbox, "run");
    let upload = server.json("/api/uploads", Some(&sandbox.bytes("photos/5.png")))["id"]
        .as_str()
        .unwrap()
        .to_owned();
    assert_eq!(
        server.json(&format!("/api/images/{upload}-0"), None)["explanation"]["prediction"],
        "not bottom"
    );
    assert!(
        [
            "/",
            "/images/3",
            "/images/3?box=0,0,50,50",
            "/classes/1",
            "/audit",
            "/training",
            "/training/3"
        ]
        .iter()
        .all(|path| server.ask(path, None).0 == 200)
    );
    let edits = serde_json::json!({"relabel": [{"image": audit["labels"][0]["image"], "label": "not top"}]});
    assert_eq!(
        server.ask("/api/save", Some(serde_json::json!({"edits": edits}).to_string().as_bytes())).0,
        200
    );
}
