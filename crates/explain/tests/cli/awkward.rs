//! Inputs and settings that are easily misread.

use image::{ImageBuffer, Luma};
use ndarray::Array2;
use serde_json::Value;

use crate::sandbox::{PHOTOS, Sandbox, gaussian, number};

#[test]
fn twelve_bit_pictures_give_the_run_of_their_eight_bit_twins_and_the_model_keeps_the_range() {
    let sandbox = Sandbox::new().with_photos(8);
    for picture in image_sets::pictures_at(&sandbox.path("photos")).unwrap() {
        let (grey, name) = (image::open(picture.name()).unwrap().into_luma8(), picture.name());
        let deep = ImageBuffer::from_fn(8, 8, |x, y| {
            Luma([(u32::from(grey[(x, y)][0]) * 4095 / 255) as u16])
        });
        sandbox.write(&name.replace("photos", "deep"), "");
        deep.save(name.replace("photos", "deep")).and_then(|()| grey.save(name)).unwrap();
    }
    sandbox.run(&format!("--images photos {PHOTOS}"));
    let (_, notes) = sandbox.run(&format!("--images deep {PHOTOS}"));
    assert!(notes.contains("from 0 to 4095 (12 bits)"), "{notes}");
    // Blue is the darkest in grey, and would pass for 10 bits alone.
    let logit = |run: &str, set: &str| {
        let (line, _) =
            sandbox.run(&format!("predict --json --model runs/{run} {set}/blue/000.png"));
        number(&serde_json::from_str::<Value>(&line).unwrap()["logit"])
    };
    assert_eq!(logit("deep", "deep"), logit("photos", "photos"));
    sandbox.refuses(
        1,
        &format!("--images deep {PHOTOS} --set data.white=65535"),
        &["no picture can be read", "nearly flat"],
    );
    sandbox.run(&format!("--images deep {PHOTOS} --set data.white=16383 --out runs/dark"));
    assert_ne!(logit("dark", "deep"), logit("deep", "deep"));
    assert!(
        sandbox
            .exits(1, "embed --encoder tiny --images deep --out x.npy")
            .1
            .contains("--white 4095")
    );
}

#[test]
fn saved_choices_end_with_the_settings_that_they_were_made_for() {
    let sandbox = Sandbox::new().with_photos(8).with_checkpoint("clip-gelu", "other");
    let config =
        |run: &str| sandbox.text(&format!("{run}/config.toml")).parse::<toml::Table>().unwrap();
    sandbox.run(&format!("--images photos {PHOTOS} --out run"));
    sandbox.run(&format!("--images photos {PHOTOS} --set coding.method=paper --out fresh"));
    sandbox
        .write("edited.toml", sandbox.text("run/config.toml").replace("\"grounded\"", "\"paper\""));
    for call in ["--config edited.toml", "--config run/config.toml --set coding.method=paper"] {
        sandbox.run(&format!("{call} --out changed"));
        assert_eq!(config("changed"), config("fresh"));
    }
    // No search gives this penalty, so it is kept only by a run that does not search.
    let mut planted = config("run");
    planted["chosen"]["l2"] = 7.0.into();
    sandbox.write("planted.toml", planted.to_string());
    for (change, is_kept) in
        [("", true), ("--encoder other", false), ("--set seen.patterns=1", false)]
    {
        sandbox.run(&format!("--config planted.toml {change} --out changed"));
        assert_eq!(config("changed")["chosen"]["l2"] == 7.0.into(), is_kept, "{change}");
        assert!(config("changed")["classifier"].get("l2").is_none());
    }
    sandbox.run("--config run/config.toml --set classifier.l2=7 --out given");
    sandbox.run("--config given/config.toml --set coding.method=paper --out changed");
    assert_eq!(config("changed")["classifier"]["l2"].as_float(), Some(7.0));
}

#[test]
fn sgd_says_that_it_ties_no_weights() {
    let sandbox = Sandbox::new().with_arrays();
    let call = "--config arrays.toml --set report.baselines=false";
    assert!(
        sandbox
            .run(&format!("{call} --set classifier.solver=sgd"))
            .1
            .contains("grounding.tie is not used")
    );
    assert!(!sandbox.run(call).1.contains("warning"));
}

#[test]
fn probe_learns_a_small_class() {
    let sandbox = Sandbox::new().with_arrays();
    // As an encoder's, these rows share most of their length.
    let (common, classes) = (gaussian(3, (1, 32)) * 5.0, gaussian(4, (3, 32)));
    for (name, labels) in
        [("train", [vec![0; 50], vec![1; 50], vec![2; 5]].concat()), ("test", [0, 1, 2].repeat(20))]
    {
        let rows: Array2<f32> = classes.select(ndarray::Axis(0), &labels)
            + &common
            + gaussian(labels.len() as u64, (labels.len(), 32)) * 0.7;
        sandbox.save_rows(&format!("{name}.npy"), &rows);
        sandbox.save(
            &format!("{name}_labels.npy"),
            &[labels.len()],
            labels.iter().map(|&label| label as i64),
        );
    }
    sandbox.run("--config arrays.toml --out run");
    assert!(number(&sandbox.json("run/metrics.json")["linear_probe_accuracy"]) > 0.95);
}

#[test]
fn predict_goes_on_without_a_cache_that_it_cannot_write() {
    let sandbox = Sandbox::new().with_photos(6);
    sandbox.run(&format!("--images photos {PHOTOS} --out run"));
    let call = "predict --json --model run photos/red/000.png";
    let (expected, _) = sandbox.run(call);
    // Permissions do not bind every user that tests run as.
    std::fs::remove_dir_all(sandbox.path("cache")).unwrap();
    sandbox.write("cache", "");
    let (found, warnings) = sandbox.run(call);
    assert!(found == expected && warnings.contains("without the cache"), "{warnings}");
}

#[test]
fn no_break_space_in_a_names_file_is_a_space() {
    let sandbox = Sandbox::new().with_photos(6);
    sandbox.write("names.txt", "red red\u{a0}wine");
    sandbox.run(&format!("--images photos --names names.txt {PHOTOS} --out run"));
    assert_eq!(sandbox.json("run/metrics.json")["classes"][2]["name"], "red wine");
}

#[test]
fn dry_run_counts_and_draws_without_an_encoder_and_a_refusal_ends_with_its_command() {
    let sandbox = Sandbox::new().with_photos(10);
    let rows = ["blue", "red"].map(|class| {
        String::from_iter((0..10).map(|at| format!("photos/{class}/{at:03}.png;{class};by eye\n")))
    });
    sandbox.write("clinic.csv", format!("shot;dx;how\n{}", rows.concat()));
    let (_, refusal) = sandbox.exits(1, "run --images clinic.csv --dry-run");
    assert!(refusal.contains("(shot, dx, how)"), "{refusal}");
    let command = refusal.trim().rsplit_once("as in: explain ").unwrap().1.replace('\'', "");
    let (printed, _) = sandbox.run(&command);
    assert!(printed.contains("2 classes, with 16 training and 4 test pictures"), "{printed}");
    assert_eq!(sandbox.text("runs/clinic-preview/preview.html").matches("<img ").count(), 10);
    assert!(!sandbox.path("hub").exists());
}

#[test]
fn list_with_a_row_for_each_line_is_read_as_written() {
    let sandbox = Sandbox::new().with_arrays();
    sandbox.write("concepts.txt", sandbox.text("concepts.txt").replace("c0\n", "such as:\n"));
    sandbox.run("--config arrays.toml --out run");
    assert!(sandbox.text("run/explanations.jsonl").contains("such as:"));
}
