//! Inputs and settings that are easily misread.

use image::{ImageBuffer, Luma};
use ndarray::Axis;

use crate::support::{GROUNDED, Sandbox, assert_contains, assert_lacks, gaussian, number, photo};

/// Turns the pictures in `photos/` grey, and writes a 12-bit twin of each into `deep/`.
fn with_twelve_bit_twins() -> Sandbox {
    let sandbox = Sandbox::new().with_photos(8);
    sandbox.copy("photos", "deep");

    for picture in image_sets::pictures_at(&sandbox.path("photos")).unwrap() {
        let grey = image::open(picture.name()).unwrap().into_luma8();
        grey.save(picture.name()).unwrap();

        let deep = ImageBuffer::from_fn(8, 8, |x, y| {
            let level = u32::from(grey[(x, y)][0]);
            Luma([(level * 4095 / 255) as u16])
        });
        deep.save(picture.name().replace("photos", "deep")).unwrap();
    }
    sandbox
}

#[test]
fn twelve_bit_pictures_give_the_run_of_their_eight_bit_twins_and_the_model_keeps_the_range() {
    let sandbox = with_twelve_bit_twins();

    // A test split is drawn from the files' contents. With folds, both models learn from all.
    sandbox.run(&format!("--images photos {GROUNDED} --folds 2"));
    let notes = sandbox.run(&format!("--images deep {GROUNDED} --folds 2")).stderr;
    assert_contains(&notes, "from 0 to 4095 (12 bits)");

    // Blue is the darkest colour in grey. Alone, a blue picture would pass for one of 10 bits.
    let shallow = sandbox.predict("runs/photos", "photos/blue/000.png");
    let deep = sandbox.predict("runs/deep", "deep/blue/000.png");
    assert_eq!(number(&deep["logit"]), number(&shallow["logit"]));

    let far_too_dark = format!("--images deep {GROUNDED} --set data.white=65535");
    sandbox.refuses(1, &far_too_dark, &["no picture can be read", "nearly flat"]);

    sandbox.run(&format!("--images deep {GROUNDED} --set data.white=16383 --out runs/dark"));
    let dark = sandbox.predict("runs/dark", "deep/blue/000.png");
    assert_ne!(number(&dark["logit"]), number(&deep["logit"]));

    let errors = sandbox.exits(1, "embed --encoder tiny --images deep --out x.npy").stderr;
    assert_contains(&errors, "--white 4095");
}

#[test]
fn saved_choices_end_with_the_settings_that_they_were_made_for() {
    let sandbox =
        Sandbox::new().with_photos(8).with_checkpoint("clip-gelu", "other").with_grounded_run();

    // Changing the method of a saved run, in its file or by an option, is like starting afresh.
    sandbox.run(&format!("--images photos {GROUNDED} --set coding.method=paper --out fresh"));
    sandbox.copy("run/config.toml", "edited.toml");
    sandbox.replace_in("edited.toml", "\"grounded\"", "\"paper\"");
    for call in ["--config edited.toml", "--config run/config.toml --set coding.method=paper"] {
        sandbox.run(&format!("{call} --out changed"));
        assert_eq!(sandbox.config("changed"), sandbox.config("fresh"));
    }

    // No search gives a penalty of 7, so only a run that reuses the saved choice can have it.
    let mut planted = sandbox.config("run");
    planted["chosen"]["l2"] = 7.0.into();
    sandbox.write("planted.toml", planted.to_string());

    let changes = [("", true), ("--encoder other", false), ("--set seen.patterns=1", false)];
    for (change, is_kept) in changes {
        sandbox.run(&format!("--config planted.toml {change} --out changed"));

        let config = sandbox.config("changed");
        assert_eq!(config["chosen"]["l2"].as_float() == Some(7.0), is_kept, "{change}");
        assert!(config["classifier"].get("l2").is_none());
    }

    // A penalty that the user gave is a setting, so it outlives a change of method.
    sandbox.run("--config run/config.toml --set classifier.l2=7 --out given");
    sandbox.run("--config given/config.toml --set coding.method=paper --out changed");
    assert_eq!(sandbox.config("changed")["classifier"]["l2"].as_float(), Some(7.0));
}

#[test]
fn sgd_says_that_it_ties_no_weights() {
    let sandbox = Sandbox::new().with_arrays();
    let call = "--config arrays.toml --set report.baselines=false";

    let warnings = sandbox.run(&format!("{call} --set classifier.solver=sgd")).stderr;
    assert_contains(&warnings, "grounding.tie is not used");

    assert_lacks(&sandbox.run(call).stderr, "warning");
}

#[test]
fn probe_learns_a_small_class() {
    let sandbox = Sandbox::new().with_arrays();
    let training_labels = [vec![0; 50], vec![1; 50], vec![2; 5]].concat();
    let test_labels = [0, 1, 2].repeat(20);

    // Like an encoder's embeddings, these rows have most of their length in common.
    let common_part = gaussian(3, (1, 32)) * 5.0;
    let class_parts = gaussian(4, (3, 32));
    for (split, labels) in [("train", training_labels), ("test", test_labels)] {
        let noise = gaussian(labels.len() as u64, (labels.len(), 32)) * 0.7;
        let rows = class_parts.select(Axis(0), &labels) + &common_part + noise;

        sandbox.save_rows(&format!("{split}.npy"), &rows);
        sandbox.save_labels(&format!("{split}_labels.npy"), labels);
    }

    sandbox.run("--config arrays.toml --out run");
    assert!(number(&sandbox.metrics("run")["linear_probe_accuracy"]) > 0.95);
}

#[test]
fn predict_goes_on_without_a_cache_that_it_cannot_write() {
    let sandbox = Sandbox::new().with_photos(6).with_grounded_run();
    let call = "predict --json --model run photos/red/000.png";
    let with_cache = sandbox.run(call);

    // Permissions do not stop the root user, so a file takes the place of the cache's folder.
    sandbox.remove("cache");
    sandbox.write("cache", "");

    let without_cache = sandbox.run(call);
    assert_eq!(without_cache.stdout, with_cache.stdout);
    assert_contains(&without_cache.stderr, "without the cache");
}

#[test]
fn no_break_space_in_a_names_file_is_a_space() {
    let sandbox = Sandbox::new().with_photos(6);
    sandbox.write("names.txt", "red red\u{a0}wine");
    sandbox.run(&format!("--images photos --names names.txt {GROUNDED} --out run"));

    assert_eq!(sandbox.metrics("run")["classes"][2]["name"], "red wine");
}

#[test]
fn dry_run_counts_and_draws_without_an_encoder_and_a_refusal_ends_with_its_command() {
    let sandbox = Sandbox::new().with_photos(10);
    let mut lines = vec!["shot;dx;how".to_owned()];
    for colour in ["blue", "red"] {
        lines.extend((0..10).map(|index| format!("{};{colour};by eye", photo(colour, index))));
    }
    sandbox.write_lines("clinic.csv", lines);

    // No title says which column holds the label, so the refusal proposes a command that does.
    let refusal = sandbox.exits(1, "run --images clinic.csv --dry-run").stderr;
    assert_contains(&refusal, "(shot, dx, how)");
    let (_, proposed) = refusal.trim().rsplit_once("as in: explain ").unwrap();

    let counts = sandbox.run(&proposed.replace('\'', "")).stdout;
    assert_contains(&counts, "2 classes, with 16 training and 4 test pictures");

    let preview = sandbox.text("runs/clinic-preview/preview.html");
    assert_eq!(preview.matches("<img ").count(), 10);
    assert!(!sandbox.exists("hub"));
}

#[test]
fn list_with_a_row_for_each_line_is_read_as_written() {
    let sandbox = Sandbox::new().with_arrays();

    // In a list without embeddings, a line that ends in a colon would be taken for a heading.
    sandbox.replace_in("concepts.txt", "c0\n", "such as:\n");
    sandbox.run("--config arrays.toml --out run");

    assert_contains(&sandbox.text("run/explanations.jsonl"), "such as:");
}
