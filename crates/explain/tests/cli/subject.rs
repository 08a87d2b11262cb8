//! Cropping to a subject. The tiny checkpoint finds nothing real, so these test the mechanism.

use serde_json::{Value, json};

use crate::inspector::Server;
use crate::sandbox::{PHOTOS, Sandbox, number};
use crate::seen::{SEEN, calibrated};

/// Each photo becomes a busy corner of a larger, plain picture.
pub fn with_small_things() -> Sandbox {
    let sandbox = calibrated();
    for class in sandbox.path("photos").read_dir().unwrap() {
        for file in class.unwrap().path().read_dir().unwrap() {
            let (path, mut large) =
                (file.unwrap().path(), image::RgbImage::from_pixel(32, 32, [90; 3].into()));
            image::imageops::replace(&mut large, &image::open(&path).unwrap().into_rgb8(), 0, 0);
            large.save(path).unwrap();
        }
    }
    sandbox
}

#[test]
fn box_is_judged_as_a_file_of_its_pixels_would_be_and_nothing_outside_it_counts() {
    let sandbox = with_small_things();
    let (summary, _) = sandbox.run(&format!("{SEEN} --subject fur,wings --out run"));
    assert!(summary.contains("cropped to its subject, as you asked: fur, wings"), "{summary}");
    let whys = sandbox.json_lines("run/explanations.jsonl");
    let index = whys.iter().position(|why| why["box"] != json!([0.0, 0.0, 1.0, 1.0])).unwrap();
    let (why, server) = (&whys[index], Server::start(&sandbox, "run"));
    let predicted =
        sandbox.run(&format!("predict --json --model run {}", why["image"].as_str().unwrap())).0;
    assert_eq!(serde_json::from_str::<Value>(&predicted).unwrap()["concepts"], why["concepts"]);

    let asked =
        |query: &str| server.json(&format!("/images/{index}/explanation.json?{query}"), None);
    let edges = [0, 1, 2, 3].map(|edge| (100.0 * number(&why["box"][edge])).to_string()).join(",");
    assert_eq!(asked(&format!("box={edges}"))["concepts"], why["concepts"]);
    let corner = asked("box=0,0,50,50");
    assert_eq!((&corner["box"], &corner["what_if"]), (&json!([0.0, 0.0, 0.5, 0.5]), &json!(true)));
    assert_eq!(asked("box=0,0,50,50&cover=50,0,100,100;0,50,100,100")["logit"], corner["logit"]);
    assert_ne!(asked("box=0,0,50,50&cover=0,0,25,25")["logit"], corner["logit"]);
    assert_eq!(server.ask("/api/images/0?box=50,0,40,100", None).0, 400);

    let drawn = image::load_from_memory(
        &server.ask(&format!("/images/{index}/picture?box=50,50,100,100"), None).1,
    )
    .unwrap()
    .into_rgb8();
    assert_eq!([drawn[(16, 24)].0, drawn[(24, 24)].0], [[255, 212, 0], [90; 3]]);
}

#[test]
fn whole_picture_is_judged_where_there_is_nothing_to_crop_and_the_run_says_why() {
    let sandbox = calibrated();
    for (option, cause) in
        [("", "too small to crop"), ("--subject whole", "whole picture is judged")]
    {
        assert!(sandbox.run(&format!("{SEEN} {option} --out run")).0.contains(cause));
        assert!(
            sandbox
                .json_lines("run/explanations.jsonl")
                .iter()
                .all(|why| why["box"] == json!([0.0, 0.0, 1.0, 1.0]))
        );
    }
    let audit: Value = serde_json::from_str(&sandbox.run("audit run --json").0).unwrap();
    assert!(audit["surroundings"].is_null() && audit["not_checked"]["surroundings"].is_string());
    sandbox.refuses(
        2,
        &format!("--images photos {PHOTOS} --subject fur"),
        &["seen.subject", "seen method"],
    );
}
