//! Bad input ends in one line that names the culprit. The exit code is 2 for a wrong call or
//! config, and 1 for any other failure.

use crate::support::{Sandbox, assert_contains, gaussian};

#[test]
fn wrong_config_exits_with_2_and_names_the_place_and_the_nearest_key() {
    let sandbox = Sandbox::new().with_arrays();
    sandbox.write("typo.toml", sandbox.text("arrays.toml").replace("sparsity", "sparsety"));

    sandbox.refuses(2, "--config typo.toml", &["typo.toml, line 16", "did you mean `sparsity`"]);
    sandbox.refuses(2, "--config absent.toml", &["absent.toml", "cifar10.toml"]);

    for (setting, complaint) in [
        ("codng.sparsity=3", "did you mean `coding`"),
        ("coding.rule=ipomp", "did you mean `ip-omp`"),
        ("coding.sparsity=0", "at least 1"),
        ("coding.sparsity=many", "expected a whole number"),
        ("sparsity=3", "did you mean `coding.sparsity`"),
        ("classifier.l2=nan", "above 0"),
        ("data.root=.", "does not apply"),
        ("seed", "key=value"),
    ] {
        sandbox.refuses(2, &format!("--config arrays.toml --set {setting}"), &[complaint]);
    }
}

/// Writes arrays and lists that each have one fault, which their names say.
fn write_bad_files(sandbox: &Sandbox) {
    let mut rows = gaussian(0, (90, 32));
    rows.row_mut(7).fill(0.0);
    sandbox.save_rows("zero.npy", &rows);
    rows[[5, 1]] = f32::NAN;
    sandbox.save_rows("nan.npy", &rows);

    sandbox.save_rows("narrow.npy", &gaussian(0, (12, 31)));
    sandbox.save_array("high.npy", &[90], [3_u8; 90]);
    sandbox.write("cut.npy", &sandbox.bytes("train.npy")[..999]);
    sandbox.write("blank.txt", "\n \n");
    sandbox.write("latin.txt", b"caf\xe9");
}

#[test]
fn bad_file_exits_with_1_names_itself_and_leaves_the_last_run_alone() {
    let sandbox = Sandbox::new().with_arrays();
    write_bad_files(&sandbox);
    sandbox.run("--config arrays.toml");
    let metrics_before = sandbox.bytes("runs/arrays/metrics.json");

    for (key, file, complaint) in [
        ("concepts.file", "absent.txt", "cannot read"),
        ("concepts.file", "blank.txt", "no concepts"),
        ("concepts.file", "latin.txt", "save it as UTF-8"),
        ("concepts.embeddings", "narrow.npy", "31 dimensions"),
        ("concepts.embeddings", "test.npy", "12 entries but there are 30"),
        ("data.classes", "blank.txt", "fewer than two"),
        ("data.train", "nan.npy", "row 5 holds a NaN"),
        ("data.train", "zero.npy", "row 7 is zero"),
        ("data.train", "cut.npy", "claims more data"),
        ("data.train", "classes.txt", "not a NumPy array"),
        ("data.test", "narrow.npy", "31 dimensions"),
        ("data.train_labels", "high.npy", "label 3"),
        ("data.train_labels", "test_labels.npy", "30 labels for the 90 rows"),
    ] {
        sandbox.refuses(1, &format!("--config arrays.toml --set {key}={file}"), &[file, complaint]);
    }

    let unequal_widths = "code --dictionary narrow.npy --signals test.npy --sparsity 2 --out c.npz";
    sandbox.refuses(1, unequal_widths, &["test.npy", "31"]);
    sandbox.refuses(1, "predict --model train.npy .", &["train.npy", "not a model"]);

    assert_eq!(sandbox.bytes("runs/arrays/metrics.json"), metrics_before);
}

#[test]
fn unreachable_hub_gives_one_message() {
    let phrases = ["google/siglip2-base-patch16-224", "unreachable", "folder"];
    Sandbox::new().refuses(1, "--config cifar10.toml", &phrases);
}

#[test]
fn users_own_config_is_never_replaced_and_a_bad_destination_is_refused_first() {
    let sandbox = Sandbox::new().with_arrays();
    sandbox.copy("arrays.toml", "config.toml");
    sandbox.refuses(1, "--config config.toml --out .", &["config.toml", "would replace"]);

    // These calls would go on to fail at the download, so the destination was checked before it.
    sandbox.refuses(1, "--config cifar10.toml --out classes.txt", &["classes.txt", "cannot write"]);
    sandbox.refuses(1, "embed --texts classes.txt --out .", &["is a folder"]);
}

#[test]
fn relevance_lists_that_match_nothing_give_a_warning_and_no_score() {
    let sandbox = Sandbox::new().with_arrays();
    sandbox.write("relevant.json", r#"{"ant": ["legs"], "yak": ["c0"]}"#);

    let warnings = sandbox.run("--config arrays.toml").stderr;
    assert_contains(&warnings, "2 entries match no class or no concept");
    assert!(sandbox.metrics("runs/arrays")["concept_precision"].is_null());
}

#[test]
fn unreadable_picture_is_refused_before_the_weights_are_loaded() {
    let sandbox = Sandbox::new().with_checkpoint("siglip", "tiny");
    sandbox.write("tiny/model.safetensors", "loading this would fail");
    sandbox.write("notes.png", "no picture");

    sandbox.refuses(1, "embed --images notes.png --encoder tiny --out x.npy", &["notes.png"]);
}
