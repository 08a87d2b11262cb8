//! The paper's experiments: the recovery grid, the accuracy sweep, its datasets and its figures.

use std::collections::HashMap;

use itertools::Itertools;

use crate::support::{SEEN, Sandbox, assert_close, assert_contains, golden, number, repository};

/// A row of a CSV file, by the titles of its columns.
type Row = HashMap<String, String>;

/// Returns the number in one column of a row.
fn cell(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap()
}

/// Finds the row that has each of these values in its column.
#[track_caller]
fn row_with<'a>(rows: &'a [Row], values: &[(&str, &str)]) -> &'a Row {
    let matches = |row: &&Row| values.iter().all(|&(column, value)| row[column] == value);
    rows.iter().find(matches).expect("no row has these values")
}

/// Codes of 4 atoms out of 256 are recovered from 4 and from 28 measurements, and then from 28
/// measurements with two levels of noise.
const GRID: &str = r#"
trials = 400

[[grid]]
n = 256
code = "gaussian"
s = { from = 4, to = 4, step = 1 }
m = { from = 4, to = 28, step = 24 }

[[grid]]
n = 256
code = "gaussian"
s = { from = 4, to = 4, step = 1 }
m = { from = 28, to = 28, step = 1 }
snr_db = [5, 20]
"#;

#[test]
fn recovery_agrees_with_the_authors_code_and_repeats_on_any_number_of_threads() {
    let sandbox = Sandbox::new();
    sandbox.write("grid.toml", GRID);
    sandbox.run("reproduce recovery --config grid.toml --mp --out a");
    sandbox.run("reproduce recovery --config grid.toml --mp --out b --threads 1");
    sandbox.assert_same_files("a", "b", &["recovery.csv"]);

    let plot = sandbox.text("a/recovery-256-gaussian.svg");
    assert_contains(&sandbox.text("a/recovery.html"), plot.trim());
    assert!(sandbox.text("a/recovery.csv").starts_with("n,m,s,code,snr_db,rule,trials,recovery,"));

    let rows = sandbox.table("a/recovery.csv");
    for rule in ["omp", "ip-omp"] {
        // The authors' code gives 0.96 here, and 0.03 is three standard errors.
        let enough = row_with(&rows, &[("rule", rule), ("m", "28"), ("snr_db", "")]);
        assert_close(cell(enough, "recovery"), 0.96, 0.03);

        let too_few = row_with(&rows, &[("rule", rule), ("m", "4"), ("snr_db", "")]);
        assert_eq!(cell(too_few, "recovery"), 0.0);

        let noisy = row_with(&rows, &[("rule", rule), ("m", "28"), ("snr_db", "5")]);
        let quiet = row_with(&rows, &[("rule", rule), ("m", "28"), ("snr_db", "20")]);
        assert!(cell(noisy, "median_error") > 10.0 * cell(quiet, "median_error"));
    }

    let matching_pursuit = row_with(&rows, &[("rule", "mp"), ("m", "28"), ("snr_db", "")]);
    assert_eq!(cell(matching_pursuit, "recovery"), 0.0);

    sandbox.replace_in("grid.toml", "step = 24", "step = 0");
    sandbox.refuses(2, "reproduce recovery --config grid.toml", &["rising ranges"]);
}

#[test]
fn accuracy_sweep_gives_what_a_run_at_that_sparsity_gives() {
    let sandbox = Sandbox::new().with_arrays();
    sandbox.run("reproduce accuracy --config arrays.toml --max-sparsity 5");
    sandbox.run("--config arrays.toml --set coding.sparsity=3");

    // There are five curves of five points, and a row each for the linear probe and zero-shot.
    let rows = sandbox.table("runs/arrays-accuracy/accuracy.csv");
    assert_eq!(rows.len(), 5 * 5 + 2);

    let methods = &sandbox.metrics("runs/arrays")["methods"];
    for (curve, method) in [("grounded", "grounded"), ("ip-omp", "paper")] {
        let row = row_with(&rows, &[("method", curve), ("sparsity", "3")]);
        for measure in ["accuracy", "concept_precision"] {
            assert_eq!(cell(row, measure), number(&methods[method][measure]), "{curve} {measure}");
        }
    }
}

#[test]
fn accuracy_sweep_has_the_seen_method_even_in_a_config_of_the_papers() {
    let sandbox = Sandbox::calibrated();
    sandbox.run(&format!("--images photos {SEEN} --set coding.sparsity=3 --out run"));
    sandbox.run(
        "reproduce accuracy --config run/config.toml --set coding.method=paper \
         --max-sparsity 6 --out sweep",
    );

    // The seen method is fitted anew for each point, so its curve has fewer of them.
    let rows = sandbox.table("sweep/accuracy.csv");
    let seen_rows = rows.iter().filter(|row| row["method"] == "seen");
    assert_eq!(seen_rows.map(|row| &row["sparsity"]).collect_vec(), ["1", "2", "3", "5", "6"]);

    let row = row_with(&rows, &[("method", "seen"), ("sparsity", "3")]);
    let metrics = sandbox.metrics("run");
    for measure in ["accuracy", "mean_concepts"] {
        assert_eq!(cell(row, measure), number(&metrics[measure]), "{measure}");
    }
}

#[test]
fn each_paper_config_runs_on_a_tree_in_its_official_layout() {
    let sandbox = Sandbox::new().with_checkpoint("clip-quick_gelu", "clip").with_official_layouts();
    sandbox.import(&repository("concepts/cifar10.txt"), "concepts.txt");

    for folder in ["cifar10", "cifar100", "cub", "places365", "imagenet", "kaggle"] {
        let dataset = if folder == "kaggle" { "imagenet" } else { folder };
        let printed = sandbox.run(&format!(
            "--config paper/{dataset}.toml --out out --set data.root={folder} \
             --set encoder.model=clip --set concepts.file=concepts.txt"
        ));

        let metrics = sandbox.metrics("out");
        assert_eq!(metrics["accuracy"], 1.0);
        assert_eq!(metrics["train_images"], 12);
        assert_eq!(metrics["test_images"], 4);

        // ImageNet's own archive has only ids for its classes, and zero-shot needs their names.
        let has_names = folder != "imagenet";
        let first_class = if has_names { "night owl" } else { "n00" };
        assert_eq!(sandbox.explanations("out")[0]["label"], first_class);
        assert_eq!(metrics["zero_shot_accuracy"].is_number(), has_names);
        assert_eq!(printed.stderr.contains("zero-shot"), !has_names);
    }

    let imagenet = "--config paper/imagenet.toml --set concepts.file=concepts.txt";
    sandbox.refuses(1, imagenet, &["image-net.org", "data.root"]);

    sandbox.remove("kaggle/LOC_val_solution.csv");
    sandbox.refuses(1, &format!("{imagenet} --set data.root=kaggle"), &["LOC_val_solution.csv"]);
}

#[test]
fn large_download_is_not_started_without_consent() {
    let sandbox = Sandbox::new();
    sandbox.write("concepts.txt", "a roof");

    let places = "--config paper/places365.toml --set concepts.file=concepts.txt";
    sandbox.refuses(1, places, &["26.7 GB", "--yes"]);
    assert!(!sandbox.exists("cache/datasets"));
}

#[test]
fn predict_draws_a_figure_per_picture_and_never_over_the_picture() {
    let sandbox = Sandbox::new().with_checkpoint("siglip", "tiny");
    sandbox.import(&golden("images"), "in");
    sandbox.write("concepts.txt", "<b>fur</b> & \"fins\"\nwheels\n");
    sandbox.run(
        "--config cifar10.toml --set encoder.model=tiny --set concepts.file=concepts.txt \
         --set coding.method=paper",
    );

    sandbox.run("predict --model runs/cifar10 in/wide.png in/wide.png --figure out");
    assert_contains(&sandbox.text("out/wide-2.svg"), "&lt;b&gt;fur&lt;");

    let bar_colours = [[0x00, 0x72, 0xb2], [0xd5, 0x5e, 0x00]];
    let figure = sandbox.picture("out/wide.png");
    let bar_pixels = figure.pixels().filter(|pixel| bar_colours.contains(&pixel.0));
    assert!(bar_pixels.count() > 5000);

    let over_the_picture = "predict --model runs/cifar10 in/wide.png --figure in";
    sandbox.refuses(1, over_the_picture, &["would replace in/wide.png"]);
}
