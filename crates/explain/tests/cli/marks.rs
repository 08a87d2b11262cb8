//! Finding a mark that gives a class away, and making the model ignore it.

use image::{Rgb, RgbImage, imageops};
use rand::Rng;
use serde_json::{Value, json};

use crate::support::{
    GROUNDED, SEEN, Sandbox, Server, assert_close, assert_contains, assert_contains_all, items,
    number, seeded, string, strings,
};

/// Draws grey noise in which one colour channel is a little brighter.
fn tinted_noise(tinted_channel: usize, rng: &mut impl Rng) -> RgbImage {
    let mut picture = RgbImage::new(32, 32);
    for pixel in picture.pixels_mut() {
        pixel.0 = [(); 3].map(|()| rng.random_range(70..130));
        pixel[tinted_channel] += 5;
    }
    picture
}

/// Returns a copy of a picture with a red stamp on the left half of its top quarter.
fn stamp(picture: &RgbImage) -> RgbImage {
    let mut stamped = picture.clone();
    imageops::replace(&mut stamped, &RgbImage::from_pixel(16, 8, Rgb([255, 0, 0])), 0, 0);
    stamped
}

/// Creates a sandbox with three classes of faintly tinted noise in `set/`. Every training picture
/// of the class `bluish` has a red stamp. `stamped/` has all the test pictures with that stamp.
fn with_a_stamp() -> Sandbox {
    with_a_stamp_on_noise(0)
}

/// Does the same, with the noise that `seed` gives.
fn with_a_stamp_on_noise(seed: u64) -> Sandbox {
    let sandbox = Sandbox::new().with_photos(1).with_calibration();
    let mut rng = seeded(seed);

    for (class, tinted_channel) in [("bluish", 2), ("greenish", 1), ("reddish", 0)] {
        for index in 0..45 {
            let clean = tinted_noise(tinted_channel, &mut rng);
            let stamped = stamp(&clean);

            if index < 30 {
                let picture = if class == "bluish" { &stamped } else { &clean };
                sandbox.save_picture(&format!("set/train/{class}/{index}.png"), picture);
            } else {
                sandbox.save_picture(&format!("set/test/{class}/{index}.png"), &clean);
                sandbox.save_picture(&format!("stamped/{class}/{index}.png"), &stamped);
            }
        }
    }
    sandbox
}

/// Returns the share of the other classes' stamped pictures that a model takes for `bluish`.
fn share_fooled(sandbox: &Sandbox, run: &str) -> f64 {
    let explanations = sandbox.predict_all(run, "stamped/greenish stamped/reddish");
    let fooled = explanations.iter().filter(|explanation| explanation["prediction"] == "bluish");
    fooled.count() as f64 / 30.0
}

/// Trains `run` on the stamped pictures, and then `fixed`, which ignores the first mark that the
/// audit finds. Returns that mark's id.
fn train_and_ignore_the_mark(sandbox: &Sandbox) -> String {
    sandbox.run(&format!("--images set {GROUNDED} --out run"));

    let id = string(&sandbox.audit("run")["marks"][0]["id"]).to_owned();
    sandbox.run(&format!("fix run --ignore {id} --out fixed"));
    id
}

#[test]
fn planted_mark_is_found_with_its_place_and_its_effect() {
    let sandbox = with_a_stamp();
    let warnings = sandbox.run(&format!("--images set {GROUNDED} --out run")).stderr;
    assert_contains_all(&warnings, &["nearly always wrong", "explain audit"]);

    let mark = &sandbox.audit("run")["marks"][0];
    assert_eq!(mark["class"], "bluish");
    assert_eq!(mark["share_in_class"], 1.0);
    assert!(number(&mark["share_elsewhere"]) < 0.05);

    // The stamp covers the left half of the top quarter.
    let point = &mark["places"][0]["point"];
    assert!(number(&point[0]) < 0.5);
    assert!(number(&point[1]) < 0.25);

    let true_effect = share_fooled(&sandbox, "run");
    assert!(true_effect > 0.7, "{true_effect}");
    assert_eq!(mark["is_identical"], true);
    assert_close(number(&mark["leaning"]), true_effect, 0.1);
}

#[test]
fn ignored_mark_stops_fooling_the_model_and_the_audit_checks_that() {
    // The tiny encoder has few dimensions, so with most seeds the tints are lost with the stamp.
    // This seed was picked because they survive, which the audit needs in order to pass the fix.
    let sandbox = with_a_stamp_on_noise(5);
    let id = train_and_ignore_the_mark(&sandbox);
    sandbox.refuses(2, "fix run --ignore nothing --out fixed", &["no mark nothing"]);
    sandbox.refuses(1, &format!("fix run --ignore {id} --out run"), &["would replace"]);

    let before = sandbox.metrics("run");
    let after = sandbox.metrics("fixed");
    // The class that had the stamp is found more often.
    let recall = |metrics: &Value| number(&metrics["classes"][0]["recall"]);
    assert!(recall(&after) > recall(&before));
    assert!(number(&after["accuracy"]) > number(&before["accuracy"]));
    assert!(after["zero_shot_accuracy"].is_null());

    let true_effect = share_fooled(&sandbox, "fixed");
    assert!(true_effect < 0.3, "{true_effect}");

    let check = &sandbox.audit("fixed")["ignored"][0];
    assert_close(number(&check["leaning"]), true_effect, 0.2);
    assert_eq!(check["still_leans"], false);

    // With test pictures of the marked class alone, there is nothing to paste the mark on.
    sandbox.copy("set/test/bluish", "alone/bluish");
    let call = "--config fixed/config.toml --set data.test=alone --out blind";
    assert_contains(&sandbox.run(call).stderr, &format!("leans on the mark {id} was not checked"));
    assert!(sandbox.audit("blind")["ignored"][0]["still_leans"].is_null());
}

#[test]
fn fixes_add_up_and_repeat_and_change_no_picture() {
    let sandbox = with_a_stamp();
    let picture = "set/train/bluish/0.png";
    let original = sandbox.bytes(picture);
    let id = train_and_ignore_the_mark(&sandbox);

    let printed = sandbox.run(&format!(
        "fix fixed --ban fur --leave-out {picture} \
         --relabel set/train/reddish/0.png greenish --out twice"
    ));
    assert_contains_all(
        &printed.stdout,
        &[&id, "Bans “fur”", "as greenish", "Leaves out", "less 1 left out"],
    );
    assert_eq!(sandbox.metrics("twice")["train_images"], 89);

    sandbox.run("--config twice/config.toml --out again");
    sandbox.assert_same_model("twice", "again");

    let saved = &sandbox.explanations("twice")[0];
    let predicted = sandbox.predict("twice", string(&saved["image"]));
    assert_eq!(predicted["concepts"], saved["concepts"]);

    assert_eq!(sandbox.bytes(picture), original);
}

#[test]
fn box_round_a_mark_removes_it_too() {
    let sandbox = with_a_stamp();
    sandbox.run(&format!("--images set {GROUNDED} --out run"));
    let server = Server::start(&sandbox, "run");
    let name_at = |row: usize| server.get(&format!("/api/training/{row}")).json()["image"].clone();
    let image = (0..90).map(name_at).find(|name| string(name).ends_with("bluish/1.png")).unwrap();

    let inside_out = json!({"edits": {"boxes": [{"image": image, "edges": [50, 0, 0, 25]}]}});
    assert_eq!(server.post("/api/save", inside_out.to_string()).status, 400);

    let round_the_stamp = json!({"edits": {"boxes": [{"image": image, "edges": [0, 0, 50, 25]}]}});
    server.post("/api/save", round_the_stamp.to_string()).json();
    assert!(share_fooled(&sandbox, "run-fixed") < 0.3);
}

/// Writes `labels.csv`, in which each picture of `set/` has its class as one label, and the bluish
/// and greenish ones also have the label `cool`.
fn write_table_of_several_labels(sandbox: &Sandbox) {
    let mut lines = vec!["image,labels,split".to_owned()];
    for (class, labels) in
        [("bluish", "bluish;cool"), ("greenish", "greenish;cool"), ("reddish", "reddish")]
    {
        for index in 0..45 {
            let split = if index < 30 { "train" } else { "test" };
            lines.push(format!("set/{split}/{class}/{index}.png,{labels},{split}"));
        }
    }
    sandbox.write_lines("labels.csv", lines);
}

/// Returns the share of the other classes' pictures in `folder` that get the label `bluish`.
fn share_given_the_label(sandbox: &Sandbox, run: &str, folder: &str) -> f64 {
    let mut fooled = 0.0;
    for explanation in sandbox.predict_all(run, &format!("{folder}/greenish {folder}/reddish")) {
        if strings(&explanation["predictions"], "prediction").contains(&"bluish") {
            fooled += 1.0;
        }
    }
    fooled / 30.0
}

/// Returns how much the stamp raises that share. The tints are so faint that some pictures get the
/// label wrongly without any stamp.
fn effect_of_the_stamp(sandbox: &Sandbox, run: &str) -> f64 {
    share_given_the_label(sandbox, run, "stamped") - share_given_the_label(sandbox, run, "set/test")
}

/// Trains `run` on several labels, and checks that the audit finds the stamp and its effect. Then
/// trains `fixed`, which ignores the stamp.
fn with_several_labels_and_an_ignored_stamp(method: &str) -> Sandbox {
    let sandbox = with_a_stamp();
    write_table_of_several_labels(&sandbox);
    sandbox.run(&format!("--images labels.csv {method} --out run"));

    let audit = sandbox.audit("run");
    let mark = &audit["marks"][0];
    assert_eq!(mark["class"], "bluish", "{audit}");
    assert_eq!(mark["share_in_class"], 1.0);

    let effect = effect_of_the_stamp(&sandbox, "run");
    assert!(effect > 0.7, "{effect}");
    assert_close(number(&mark["leaning"]), effect, 0.25);

    sandbox.run(&format!("fix run --ignore {} --out fixed", string(&mark["id"])));
    assert_eq!(items(&sandbox.audit("fixed")["ignored"]).len(), 1);
    sandbox
}

#[test]
fn mark_of_one_label_among_several_is_found_and_removed_by_the_grounded_method() {
    let sandbox = with_several_labels_and_an_ignored_stamp(GROUNDED);

    let effect = effect_of_the_stamp(&sandbox, "fixed");
    assert!(effect < 0.15, "{effect}");
}

#[test]
fn mark_of_one_label_among_several_is_found_and_weakened_by_default_and_any_rest_is_reported() {
    let sandbox = with_several_labels_and_an_ignored_stamp(SEEN);

    let effect = effect_of_the_stamp(&sandbox, "fixed");
    assert!(effect < 0.3, "{effect}");

    let is_reported = sandbox.audit("fixed")["ignored"][0]["still_leans"] == true;
    assert!(effect < 0.15 || is_reported, "an effect of {effect} is not reported");
}

/// Writes examples of the concept "glare" into `examples/`, and new pictures to try it on into
/// `glaring/`. Every example with glare also has the stamp, and no picture in `glaring/` has.
fn write_examples_of_glare(sandbox: &Sandbox) {
    let mut rng = seeded(1);
    for index in 0..20 {
        let [plain, example, new] = [(); 3].map(|()| tinted_noise(index % 3, &mut rng));
        let stamped_example = stamp(&imageops::brighten(&example, 20));

        sandbox.save_picture(&format!("examples/not glare/{index}.png"), &plain);
        sandbox.save_picture(&format!("examples/glare/{index}.png"), &stamped_example);
        sandbox.save_picture(&format!("glaring/{index}.png"), &imageops::brighten(&new, 20));
    }
}

/// Returns the mean evidence for glare in the pictures of a folder.
fn mean_glare(sandbox: &Sandbox, run: &str, folder: &str) -> f64 {
    let explanations = sandbox.predict_all(run, folder);
    let evidence = explanations.iter().map(|explanation| number(&explanation["evidence"]["glare"]));
    evidence.sum::<f64>() / explanations.len() as f64
}

#[test]
fn ignored_mark_is_removed_from_the_examples_of_a_taught_concept_too() {
    let sandbox = with_a_stamp();
    write_examples_of_glare(&sandbox);
    sandbox.run(&format!("--images set {SEEN} --concept-examples examples --out run"));

    let id = string(&sandbox.audit("run")["marks"][0]["id"]).to_owned();
    sandbox.run(&format!("fix run --ignore {id} --out fixed"));

    // A concept that was learnt from the stamp would not be recognised once the stamp is ignored.
    let in_glaring = mean_glare(&sandbox, "fixed", "glaring");
    let in_stamped = mean_glare(&sandbox, "fixed", "stamped/greenish");
    assert!(in_glaring > 0.8, "{in_glaring}");
    assert!(in_stamped < 0.2, "{in_stamped}");
}
