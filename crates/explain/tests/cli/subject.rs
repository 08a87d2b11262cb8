//! Cropping to a subject. The tiny encoder finds nothing real, so these test only the mechanism.

use image::{Rgb, RgbImage, imageops};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::{
    COLOURS, GROUNDED, SEEN, Sandbox, Server, assert_contains, items, number, photo, string,
};

const GREY: [u8; 3] = [90; 3];

fn is_whole(explanation: &Value) -> bool {
    explanation["box"] == json!([0.0, 0.0, 1.0, 1.0])
}

/// Creates a sandbox in which each photo has become the corner of a larger, grey picture.
fn with_small_things() -> Sandbox {
    let sandbox = Sandbox::calibrated();

    for colour in COLOURS {
        for index in 0..20 {
            let name = photo(colour, index);
            let mut picture = RgbImage::from_pixel(32, 32, Rgb(GREY));
            imageops::replace(&mut picture, &sandbox.picture(&name), 0, 0);
            sandbox.save_picture(&name, &picture);
        }
    }
    sandbox
}

/// Asks the inspector to explain a test picture with the changes in `query`.
fn what_if(server: &Server, index: usize, query: &str) -> Value {
    server.get(&format!("/images/{index}/explanation.json?{query}")).json()
}

#[test]
fn box_is_judged_as_a_file_of_its_pixels_would_be_and_nothing_outside_it_counts() {
    let sandbox = with_small_things();
    let call = format!("--images photos {SEEN} --subject fur,wings --out run");
    let summary = sandbox.run(&call).stdout;
    assert_contains(&summary, "crops pictures to their subject, as you asked: fur, wings");

    // Each entry of this file ends with the box that the model saw.
    let training = sandbox.json("run/training.json");
    let count = items(&training).iter().filter(|it| it[2] != json!([0.0, 0.0, 1.0, 1.0])).count();
    assert_contains(&summary, &format!("It cropped {count} of the 48 training pictures."));

    let explanations = sandbox.explanations("run");
    let index = explanations.iter().position(|explanation| !is_whole(explanation)).unwrap();
    let cropped = &explanations[index];
    let predicted = sandbox.predict("run", string(&cropped["image"]));
    assert_eq!(predicted["concepts"], cropped["concepts"]);

    // The inspector takes a box in percent.
    let server = Server::start(&sandbox, "run");
    let own_box = (0..4).map(|edge| 100.0 * number(&cropped["box"][edge])).join(",");
    let in_own_box = what_if(&server, index, &format!("box={own_box}"));
    assert_eq!(in_own_box["concepts"], cropped["concepts"]);

    let corner = what_if(&server, index, "box=0,0,50,50");
    assert_eq!(corner["box"], json!([0.0, 0.0, 0.5, 0.5]));
    assert_eq!(corner["what_if"], true);

    let covered_outside = what_if(&server, index, "box=0,0,50,50&cover=50,0,100,100;0,50,100,100");
    let covered_inside = what_if(&server, index, "box=0,0,50,50&cover=0,0,25,25");
    assert_eq!(covered_outside["logit"], corner["logit"]);
    assert_ne!(covered_inside["logit"], corner["logit"]);

    assert_eq!(server.get("/api/images/0?box=50,0,40,100").status, 400);

    // A box is drawn as a yellow outline, with the picture untouched inside it.
    let file = server.get(&format!("/images/{index}/picture?box=50,50,100,100")).body;
    let drawn = image::load_from_memory(&file).unwrap().into_rgb8();
    assert_eq!(drawn[(16, 24)].0, [255, 212, 0]);
    assert_eq!(drawn[(24, 24)].0, GREY);
}

/// Creates a sandbox in which every picture is large and shows a red thing in its top left corner.
/// To the calibration, that looks like "sand". A class is only a faint tint of the background.
fn with_a_shared_subject() -> Sandbox {
    let sandbox = Sandbox::calibrated();

    for (class, background) in [("dull", [60, 90, 90]), ("dim", [60, 100, 90])] {
        for index in 0..20 {
            let thing = sandbox.picture(&photo("red", index));
            let thing = imageops::resize(&thing, 64, 64, imageops::Nearest);

            let mut picture = RgbImage::from_pixel(128, 128, Rgb(background));
            imageops::replace(&mut picture, &thing, 0, 0);
            sandbox.save_picture(&format!("large/{class}/{index}.png"), &picture);
        }
    }
    sandbox
}

#[test]
fn subject_is_cropped_to_by_default_and_not_when_the_whole_is_asked_for() {
    let sandbox = with_a_shared_subject();

    let summary = sandbox.run(&format!("--images large {SEEN} --out cropped")).stdout;
    assert_contains(&summary, "crops pictures to their subject");
    assert!(!sandbox.explanations("cropped").iter().all(is_whole));

    let summary = sandbox.run(&format!("--images large {SEEN} --subject whole --out whole")).stdout;
    assert_contains(&summary, "whole picture is judged: you asked for that");
    assert!(sandbox.explanations("whole").iter().all(is_whole));
}

#[test]
fn subject_is_not_cropped_to_by_default_if_that_hides_a_taught_sign() {
    let sandbox = with_a_shared_subject();

    // Every other picture gets a flag in the corner that is farthest from the subject.
    let mut rows = vec!["image,label,flag".to_owned()];
    for (class, index) in ["dull", "dim"].into_iter().cartesian_product(0..20) {
        let name = format!("large/{class}/{index}.png");
        let mut picture = sandbox.picture(&name);
        if index % 2 == 1 {
            imageops::replace(
                &mut picture,
                &RgbImage::from_pixel(32, 32, Rgb([0, 255, 0])),
                96,
                96,
            );
        }
        sandbox.save_picture(&name, &picture);
        rows.push(format!("{name},{class},{}", index % 2));
    }
    sandbox.write_lines("flags.csv", rows);

    let untaught = format!("--images flags.csv {SEEN} --out run");
    assert_contains(&sandbox.run(&untaught).stdout, "crops pictures to their subject");

    let summary = sandbox.run(&format!("{untaught} --concept-columns flag")).stdout;
    assert_contains(&summary, "would hide taught concepts, such as “flag”");
    assert!(sandbox.explanations("run").iter().all(is_whole));
}

#[test]
fn whole_picture_is_judged_where_there_is_nothing_to_crop_and_the_run_says_why() {
    let sandbox = Sandbox::calibrated();

    for option in ["", "--subject whole"] {
        let summary = sandbox.run(&format!("--images photos {SEEN} {option} --out run")).stdout;
        assert_contains(&summary, "whole picture is judged");
        assert!(sandbox.explanations("run").iter().all(is_whole));

        if option.is_empty() {
            assert_contains(&summary, "too small to crop");
        }
    }

    let audit = sandbox.audit("run");
    assert!(audit["surroundings"].is_null());
    assert_contains(string(&audit["not_checked"]["surroundings"]), "explain audit --subject");

    // That advice works as it is given.
    let audit = sandbox.run("audit run --subject fur --json").json();
    assert!(number(&audit["surroundings"]["images"]) > 0.0);
    assert!(audit["not_checked"]["surroundings"].is_null());

    let without_regions = format!("--images photos {GROUNDED} --subject fur");
    sandbox.refuses(2, &without_regions, &["seen.subject", "seen method"]);
}
