//! The blind baselines, which find a class that can be told by where its pictures came from.

use image::codecs::jpeg::JpegEncoder;
use image::{Rgb, RgbImage, imageops};
use rand::Rng;
use serde_json::Value;

use crate::support::{
    GROUNDED, Sandbox, assert_contains, assert_contains_all, assert_lacks, cifar10_pictures, items,
    number, seeded, string, strings,
};

const CLASSES: [&str; 3] = ["ant", "bee", "cow"];

/// Makes a picture's file.
type Saver = fn(&RgbImage) -> Vec<u8>;

fn jpeg(picture: &RgbImage, quality: u8) -> Vec<u8> {
    let mut bytes = Vec::new();
    picture.write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, quality)).unwrap();
    bytes
}

/// Creates a sandbox with 90 photographs in `set/`, whose classes have nothing to do with them.
/// `save_bee` makes the files of the class `bee`.
fn with_unrelated_classes(save_bee: Saver) -> Sandbox {
    let sandbox = Sandbox::new().with_encoder_and_concepts();
    for (index, picture) in cifar10_pictures(90).iter().enumerate() {
        let class = CLASSES[index % 3];
        let bytes = if class == "bee" { save_bee(picture) } else { jpeg(picture, 90) };
        sandbox.write(&format!("set/{class}/{index}.jpg"), bytes);
    }
    sandbox
}

fn smaller(picture: &RgbImage) -> Vec<u8> {
    jpeg(&imageops::thumbnail(picture, 24, 24), 90)
}

fn as_png(picture: &RgbImage) -> Vec<u8> {
    let mut file = std::io::Cursor::new(Vec::new());
    picture.write_to(&mut file, image::ImageFormat::Png).unwrap();
    file.into_inner()
}

fn with_black_edge(picture: &RgbImage) -> Vec<u8> {
    let mut framed = RgbImage::new(32, 32);
    imageops::replace(&mut framed, &imageops::crop_imm(picture, 1, 1, 30, 30).to_image(), 1, 1);
    jpeg(&framed, 90)
}

fn result_of<'a>(audit: &'a Value, name: &str) -> &'a str {
    let check = items(&audit["checks"]).iter().find(|check| check["check"] == name);
    string(&check.unwrap()["result"])
}

#[test]
fn class_that_was_saved_another_way_is_the_first_finding() {
    let cases: [(&str, Saver, &str); 5] = [
        (
            "size",
            smaller,
            "all 24 “bee” pictures are 24 × 24 pixels, against none of the 48 others",
        ),
        ("format", as_png, "are PNG files"),
        ("JPEG quality", |picture| jpeg(picture, 40), "have a JPEG quality of 40"),
        ("sharpness", |picture| jpeg(&imageops::blur(picture, 2.0), 90), "have a sharpness of"),
        ("border", with_black_edge, "have an edge whose brightness is"),
    ];

    for (name, save_bee, description) in cases {
        let sandbox = with_unrelated_classes(save_bee);
        sandbox.run(&format!("--images set {GROUNDED} --out run"));

        let audit = sandbox.audit("run");
        let first = &audit["origins"][0];
        assert_eq!([&first["class"], &first["trait"]], ["bee", name], "{first}");
        assert!(number(&first["balanced_accuracy"]) > 0.95, "{first}");
        assert_contains(string(&first["description"]), description);

        // That the other classes' files are large says nothing more.
        assert!(strings(&audit["origins"], "class").iter().all(|&class| class == "bee"));
        assert_eq!(sandbox.metrics("run")["audit"]["origins"], audit["origins"]);
    }
}

#[test]
fn class_that_cannot_be_told_from_its_source_is_warned_of_above_the_accuracy() {
    let sandbox = with_unrelated_classes(smaller);
    let printed = sandbox.run(&format!("--images set {GROUNDED} --out run"));
    assert_contains(&printed.stderr, "warning: “bee” can be told by where its files came from");

    let sentence = "this data cannot tell the class from its source, and no fix can";
    let report = sandbox.text("run/report.html");
    for (text, accuracy) in [(&printed.stdout, "  accuracy"), (&report, "<h1>")] {
        assert!(text.find(sentence).unwrap() < text.find(accuracy).unwrap());
    }

    let id = string(&sandbox.audit("run")["origins"][0]["id"]).to_owned();
    sandbox.refuses(2, &format!("fix run --ignore {id} --out fixed"), &["cannot be ignored"]);
}

#[test]
fn verdict_says_not_found_only_of_what_was_tried() {
    let sandbox = with_unrelated_classes(|picture| jpeg(picture, 90)).with_arrays();
    let printed = sandbox.run(&format!("--images set {GROUNDED} --out run"));
    assert_lacks(&printed.stderr, "came from");
    assert_contains_all(&printed.stdout, &["not found    files", "not checked  surroundings"]);

    let quick = &sandbox.metrics("run")["audit"];
    assert!(items(&quick["origins"]).is_empty());
    for name in ["files", "appearance", "border", "copies", "file names"] {
        assert_eq!(result_of(quick, name), "not_found", "{name}");
    }
    for name in ["columns", "surroundings", "marks"] {
        assert_eq!(result_of(quick, name), "not_checked", "{name}");
    }

    sandbox.run("--config arrays.toml --out unseen");
    let audit = sandbox.audit("unseen");
    for name in ["files", "appearance", "border", "marks", "copies", "file names"] {
        assert_eq!(result_of(&audit, name), "not_checked", "{name}");
    }
}

#[test]
fn source_of_very_few_groups_is_not_ruled_out() {
    let sandbox = with_unrelated_classes(smaller);
    let row = |index: usize| format!("set/{0}/{index}.jpg,{0},p{1}", CLASSES[index % 3], index % 6);
    sandbox.write_lines(
        "labels.csv",
        ["image,label,patient".into()].into_iter().chain((0..90).map(row)),
    );
    sandbox.run(&format!("--images labels.csv {GROUNDED} --group patient --folds 2 --out run"));

    assert_eq!(result_of(&sandbox.metrics("run")["audit"], "files"), "not_checked");
}

/// Creates a sandbox whose table says at which of two sites each picture of faintly tinted noise
/// was taken. The north's pictures are much brighter, and 85% of them are reddish.
fn with_two_sites() -> Sandbox {
    let sandbox = Sandbox::new().with_encoder_and_concepts();
    let mut rng = seeded(0);
    let mut lines = vec!["image,label,split,Site,row".to_owned()];

    for index in 0..400 {
        let is_reddish = index < 200;
        let is_north = is_reddish == (index % 20 >= 3);
        let tinted_channel = if is_reddish { 0 } else { 2 };
        let picture = RgbImage::from_fn(32, 32, |_, _| {
            let mut levels = [(); 3].map(|()| rng.random_range(60..120) + 25 * u8::from(is_north));
            levels[tinted_channel] += 2;
            Rgb(levels)
        });
        sandbox.save_picture(&format!("{index}.png"), &picture);

        let label = if is_reddish { "reddish" } else { "bluish" };
        let split = if index / 20 % 2 == 0 { "train" } else { "test" };
        let site = if is_north { "<north>" } else { "south" };
        lines.push(format!("{index}.png,{label},{split},{site},{index}"));
    }
    sandbox.write_lines("labels.csv", lines);
    sandbox
}

fn finding_about_the_site(audit: &Value) -> &Value {
    items(&audit["origins"]).iter().find(|origin| origin["trait"] == "column Site").unwrap()
}

#[test]
fn site_in_a_column_is_found_measured_and_ignored() {
    let sandbox = with_two_sites();
    let printed = sandbox.run(&format!("--images labels.csv {GROUNDED} --out run"));
    assert_contains(&printed.stderr, "can be told by where its pictures came from");
    assert_lacks(&sandbox.text("run/report.html"), "<north>");

    let audit = sandbox.audit("run");
    assert_contains(&audit["checks"].to_string(), "not tried: row");
    let before = finding_about_the_site(&audit);
    assert_eq!(before["balanced_accuracy"], 0.85);
    assert_eq!([&before["images_against"], &before["test_images_against"]], [30, 30]);
    assert_eq!(before["embedding"]["is_within_class"], true);
    assert_eq!(before["embedding"]["carries_the_trait"], true);
    assert_eq!(before["leans"], true, "{before}");

    // The accuracy against the trait is that of the pictures whose site is the other class's.
    let is_against = |why: &&Value| {
        let name = string(&why["image"]).rsplit('/').next().unwrap();
        name.trim_end_matches(".png").parse::<usize>().unwrap() % 20 < 3
    };
    let explanations = sandbox.explanations("run");
    let right = explanations.iter().filter(is_against).filter(|it| it["label"] == it["prediction"]);
    assert_eq!(before["accuracy_against"], right.count() as f64 / 30.0);

    let fixed = sandbox.run(&format!("fix run --ignore {} --out fixed", string(&before["id"])));
    assert_contains(&fixed.stdout, "Ignores the trait column Site");
    let audit = sandbox.audit("fixed");
    let after = finding_about_the_site(&audit);
    assert!(
        number(&after["accuracy_against"]) > number(&before["accuracy_against"]) + 0.2,
        "{after}"
    );

    let retest = &sandbox.metrics("fixed")["retests"][0];
    assert_eq!(retest["worked"] == true, number(&after["largest_gap"]) <= 0.2, "{retest}");
    assert_contains(&(fixed.stdout + &fixed.stderr), string(&retest["finding"]));

    // The fix is in the model's file, in the config, and in each fold.
    let saved = &sandbox.explanations("fixed")[0];
    assert_eq!(sandbox.predict("fixed", string(&saved["image"]))["concepts"], saved["concepts"]);
    sandbox.run("--config fixed/config.toml --out again");
    sandbox.assert_same_model("fixed", "again");
    sandbox.run("--config fixed/config.toml --folds 3 --out folded");
    assert_eq!(finding_about_the_site(&sandbox.audit("folded"))["test_images_against"], 60);
}

#[test]
fn patients_in_file_names_are_found_and_the_suggested_pattern_groups_them() {
    let sandbox = Sandbox::new().with_encoder_and_concepts();
    let mut rng = seeded(0);
    for patient in 0..40 {
        let colour = [(); 3].map(|()| rng.random_range(20..200));
        for visit in 0..3 {
            let noise = |_, _| Rgb(colour.map(|level: u8| level + rng.random_range(0..40)));
            let name = format!("set/{}/{visit}_p{patient}_x.png", CLASSES[patient % 2]);
            sandbox.save_picture(&name, &RgbImage::from_fn(32, 32, noise));
        }
    }

    let warnings = sandbox.run(&format!("--images set {GROUNDED} --out run")).stderr;
    let found = &sandbox.audit("run")["name_groups"];
    let pattern = string(&found["pattern"]);
    assert_contains(&warnings, &format!("--group-pattern '{pattern}'"));
    assert_eq!(found["groups"], 40);

    sandbox.run(&format!("--images set {GROUNDED} --group-pattern {pattern} --out grouped"));
    assert_eq!(sandbox.metrics("grouped")["test_groups"], 8);
    assert!(sandbox.audit("grouped")["name_groups"].is_null());
}

#[test]
fn many_colourful_classes_do_not_crowd_out_a_finding_about_a_source() {
    let sandbox = Sandbox::new().with_encoder_and_concepts();
    let mut rng = seeded(0);
    for class in 0..10 {
        let colour = [(); 3].map(|()| rng.random_range(0..200));
        for index in 0..30 {
            let side = if class == 0 && index < 21 { 24 } else { 32 };
            let noise = |_, _| Rgb(colour.map(|level: u8| level + rng.random_range(0..40)));
            sandbox.save_picture(
                &format!("set/c{class}/{index}.png"),
                &RgbImage::from_fn(side, side, noise),
            );
        }
    }

    let warnings = sandbox.run(&format!("--images set {GROUNDED} --out run")).stderr;
    assert_contains(&warnings, "“c0” can be told by where its files came from");
    assert!(items(&sandbox.audit("run")["origins"]).len() > 20);
}
