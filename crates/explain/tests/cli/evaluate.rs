//! Judging a trained model, holding back, and handing a run over. `tests/scripts` compares the
//! measures with scikit-learn's and SciPy's.

use serde_json::{Value, json};

use crate::inspector::Server;
use crate::sandbox::{PHOTOS, Sandbox, number};

fn trained(count: usize) -> Sandbox {
    let sandbox = Sandbox::new().with_photos(count);
    sandbox.run(&format!("--images photos {PHOTOS} --out run"));
    sandbox
}

fn printed(sandbox: &Sandbox, call: &str) -> (Value, String) {
    let (output, warnings) = sandbox.run(call);
    (serde_json::from_str(&output).unwrap(), warnings)
}

#[test]
fn lone_model_is_judged_with_unknown_labels_apart_and_training_pictures_warned_of() {
    let sandbox = trained(10);
    sandbox.write("lone.safetensors", sandbox.bytes("run/model.safetensors"));
    sandbox.copy(&sandbox.path("photos/red"), "new/RED");
    sandbox.copy(&sandbox.path("photos/blue"), "new/pink");
    std::fs::remove_dir_all(sandbox.path("photos")).unwrap();
    for (model, trained_on, counted) in
        [("run", "trained on 8 of these", 2), ("lone.safetensors", "was not checked", 10)]
    {
        let (found, warnings) =
            printed(&sandbox, &format!("evaluate --model {model} new --json --out judged"));
        assert_eq!(
            [&found["accuracy"], &found["unknown_labels"], &found["classes"][2]["support"]],
            [&json!(1.0), &json!({"pink": 10}), &json!(counted)]
        );
        assert!(
            found["classes"][0]["recall"].is_null()
                && warnings.contains(trained_on)
                && warnings.contains("pink (10)"),
            "{warnings}"
        );
    }
    let server = Server::start(&sandbox, "judged");
    assert_eq!(server.json("/api/run", None)["images"], 10);
    for page in ["/", "/images/0", "/images/0/tile", "/classes/0", "/concepts/0"] {
        assert_eq!(server.ask(page, None).0, 200, "{page}");
    }
    assert!(sandbox.text("judged/report.html").contains("It is right on 100.0% of 10"));
    sandbox.refuses(2, "audit judged", &["an evaluation"]);
    sandbox.refuses(1, "evaluate --model run new --out run", &["would replace"]);
    std::fs::remove_dir_all(sandbox.path("new/RED")).unwrap();
    sandbox.refuses(
        1,
        "evaluate --model run new",
        &["no readable picture of the model's classes", "pink"],
    );
}

#[test]
fn predictions_have_probabilities_novelty_and_a_review_when_asked() {
    let sandbox = trained(20);
    let call = |options: &str| {
        printed(&sandbox, &format!("predict --json --model run photos/red/000.png {options}"))
    };
    let (why, _) = call("");
    let chances = Vec::from_iter(
        why["probabilities"].as_array().unwrap().iter().map(|class| number(&class["probability"])),
    );
    assert!(
        why["probabilities"][0]["class"] == "red"
            && chances.is_sorted_by(|a, b| a >= b)
            && (chances.iter().sum::<f64>() - 1.0).abs() < 1e-5
    );
    assert!(why["review"].is_null() && number(&why["novelty"]) < 1.0);
    assert_eq!(call("--max-error 0.5").0["review"], false);
    let (why, warnings) = call("--max-error 0.02");
    assert!(
        why["review"] == true && warnings.contains("too few pictures") && warnings.contains("189"),
        "{warnings}"
    );
    sandbox.refuses(2, "predict --model run photos --max-error 2", &["between 0 and 1"]);

    let tests = sandbox.json_lines("run/explanations.jsonl");
    let pictures = Vec::from_iter(tests.iter().map(|why| why["image"].as_str().unwrap())).join(" ");
    let (lines, _) =
        sandbox.run(&format!("predict --json --model run --false-alarms 0.5 {pictures}"));
    let expected = tests.iter().filter(|why| number(&why["novelty"]) > 0.5).count();
    assert!(
        (1..12).contains(&expected) && lines.matches(r#""unfamiliar":true"#).count() == expected
    );

    image::RgbImage::from_fn(64, 64, |x, _| [255 * (x / 8 % 2) as u8; 3].into())
        .save(sandbox.path("large.png"))
        .unwrap();
    assert!(sandbox.run("predict --model run large.png").0.contains("trained on 8-pixel pictures"));
}

#[test]
fn near_certainty_is_not_printed_as_certainty() {
    let sandbox = trained(6);
    let mut why: explain::Explanation =
        serde_json::from_value(sandbox.json_lines("run/explanations.jsonl").remove(0)).unwrap();
    for (probability, shown) in
        [(0.99994, "(99.99%)"), (1.0, "(99.99%)"), (0.99955, "(99.95%)"), (0.9994, "(99.9%)")]
    {
        why.probability = probability;
        assert!(
            why.to_string().contains(shown)
                && why.to_svg(None, &Default::default()).contains(shown),
            "{why}"
        );
    }
}

#[test]
fn run_that_is_copied_or_moved_with_its_pictures_opens_and_repeats() {
    let sandbox = trained(10);
    let tested = sandbox.text("run/explanations.jsonl");
    let picture = (0..10)
        .map(|index| format!("photos/red/{index:03}.png"))
        .find(|name| !tested.contains(name))
        .unwrap();
    sandbox.run(&format!("fix run --relabel {picture} blue --out runs/fixed"));
    let expected = sandbox.text("runs/fixed/explanations.jsonl");
    for folder in ["photos/red", "photos/green", "photos/blue", "tiny", "runs/fixed"] {
        sandbox.copy(&sandbox.path(folder), &format!("far/away/{folder}"));
    }
    for is_moved in [false, true] {
        if is_moved {
            ["photos", "tiny", "runs"]
                .iter()
                .for_each(|folder| std::fs::remove_dir_all(sandbox.path(folder)).unwrap());
        }
        let (_, warnings) = sandbox.run("--config far/away/runs/fixed/config.toml --out again");
        assert!(!warnings.contains("not used") && warnings.contains("has moved"), "{warnings}");
        assert_eq!(
            sandbox.text("again/explanations.jsonl"),
            expected.replace("/photos/", "/far/away/photos/")
        );
        let server = Server::start(&sandbox, "far/away/runs/fixed");
        assert!(
            ["/images/0/tile", "/concepts/0", "/api/audit"]
                .iter()
                .all(|path| server.ask(path, None).0 == 200)
        );
        assert_eq!(server.json("/api/refit", Some(b"{}"))["draft"]["broken"]["count"], 0);
    }
    sandbox.run("--config far/away/runs/fixed/config.toml --out far/away/runs/fixed");
    std::fs::rename(sandbox.path("far"), sandbox.path("further")).unwrap();
    let server = Server::start(&sandbox, "further/away/runs/fixed");
    assert!(["/images/0/tile", "/api/audit"].iter().all(|path| server.ask(path, None).0 == 200));
}
