use std::collections::HashMap;

use crate::sandbox::{Sandbox, number, repository};
use crate::seen::{SEEN, calibrated};

fn table(sandbox: &Sandbox, name: &str) -> Vec<HashMap<String, String>> {
    csv::Reader::from_path(sandbox.path(name)).unwrap().deserialize().map(Result::unwrap).collect()
}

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
    assert_eq!(sandbox.text("a/recovery.csv"), sandbox.text("b/recovery.csv"));
    assert!(sandbox.text("a/recovery.csv").starts_with("n,m,s,code,snr_db,rule,trials,recovery,"));
    assert!(
        sandbox
            .text("a/recovery.html")
            .contains(sandbox.text("a/recovery-256-gaussian.svg").trim())
    );
    let rows = table(&sandbox, "a/recovery.csv");
    let value = |key: [&str; 3], column: &str| -> f64 {
        rows.iter()
            .find(|row| ["m", "snr_db", "rule"].map(|name| row[name].as_str()) == key)
            .unwrap()[column]
            .parse()
            .unwrap()
    };
    for rule in ["omp", "ip-omp"] {
        // The authors' code gives 0.96 here, and 0.03 is three standard errors.
        assert!((value(["28", "", rule], "recovery") - 0.96).abs() < 0.03);
        assert_eq!(value(["4", "", rule], "recovery"), 0.0);
        assert!(
            value(["28", "5", rule], "median_error")
                > 10.0 * value(["28", "20", rule], "median_error")
        );
    }
    assert_eq!(value(["28", "", "mp"], "recovery"), 0.0);
    sandbox.write("grid.toml", GRID.replace("step = 24", "step = 0"));
    sandbox.refuses(2, "reproduce recovery --config grid.toml", &["rising ranges"]);
}

#[test]
fn accuracy_sweep_gives_what_a_run_at_that_sparsity_gives() {
    let sandbox = Sandbox::new().with_arrays();
    sandbox.run("reproduce accuracy --config arrays.toml --max-sparsity 5");
    let rows = table(&sandbox, "runs/arrays-accuracy/accuracy.csv");
    assert_eq!(rows.len(), 4 * 5 + 2);
    sandbox.run("--config arrays.toml --set coding.sparsity=3");
    let methods = &sandbox.json("runs/arrays/metrics.json")["methods"];
    for (curve, method) in [("grounded", "grounded"), ("ip-omp", "paper")] {
        let row = rows.iter().find(|row| row["method"] == curve && row["sparsity"] == "3").unwrap();
        for measure in ["accuracy", "concept_precision"] {
            assert_eq!(row[measure].parse::<f64>().unwrap(), number(&methods[method][measure]));
        }
    }
}

#[test]
fn accuracy_sweep_has_the_seen_method_even_in_a_config_of_the_papers() {
    let sandbox = calibrated();
    sandbox.run(&format!("{SEEN} --set coding.sparsity=3 --out run"));
    sandbox.run("reproduce accuracy --config run/config.toml --set coding.method=paper --max-sparsity 6 --out sweep");
    let rows = table(&sandbox, "sweep/accuracy.csv");
    let seen = Vec::from_iter(rows.iter().filter(|row| row["method"] == "seen"));
    assert_eq!(Vec::from_iter(seen.iter().map(|row| &row["sparsity"])), ["1", "2", "3", "5", "6"]);
    let metrics = sandbox.json("run/metrics.json");
    for measure in ["accuracy", "mean_concepts"] {
        assert_eq!(seen[2][measure].parse::<f64>().unwrap(), number(&metrics[measure]));
    }
}

/// Small trees in the official layouts. Class 0 is dark and class 1 is bright, with six training
/// pictures and two test pictures each.
pub fn write_trees(sandbox: &Sandbox) {
    let shade = |index: usize| (index % 2 * 200 + index) as u8;
    let picture = |path: String, index| {
        sandbox.write(&path, "");
        image::RgbImage::from_pixel(9, 7, [shade(index); 3].into())
            .save_with_format(sandbox.path(&path), image::ImageFormat::Png)
            .unwrap();
    };
    let records = |rows: std::ops::Range<usize>, coarse: &[u8]| {
        rows.flat_map(|i| [coarse, &[i as u8 % 2], &[shade(i); 3072]].concat()).collect::<Vec<_>>()
    };
    let lines = |rows: std::ops::Range<usize>, line: &dyn Fn(usize) -> String| {
        rows.map(|index| line(index) + "\n").collect::<String>()
    };
    for (batch, rows) in (1..).zip([0..2, 2..4, 4..6, 6..8, 8..12]) {
        sandbox.write(
            &format!("cifar10/cifar-10-batches-bin/data_batch_{batch}.bin"),
            records(rows, &[]),
        );
    }
    sandbox.write("cifar10/cifar-10-batches-bin/test_batch.bin", records(12..16, &[]));
    sandbox.write("cifar10/cifar-10-batches-bin/batches.meta.txt", "night_owl\nswan\n\n");
    sandbox.write("cifar100/cifar-100-binary/train.bin", records(0..12, &[19]));
    sandbox.write("cifar100/cifar-100-binary/test.bin", records(12..16, &[19]));
    sandbox.write("cifar100/cifar-100-binary/fine_label_names.txt", "night_owl\nswan\n");
    sandbox.write("cub/CUB_200_2011/classes.txt", "1 001.night_owl\n2 002.swan\n");
    sandbox.write(
        "cub/CUB_200_2011/images.txt",
        lines(0..16, &|i| format!("{} birds/{i}.jpg", i + 1)),
    );
    sandbox.write(
        "cub/CUB_200_2011/image_class_labels.txt",
        lines(0..16, &|i| format!("{} {}", i + 1, i % 2 + 1)),
    );
    sandbox.write(
        "cub/CUB_200_2011/train_test_split.txt",
        lines(0..16, &|i| format!("{} {}", i + 1, u8::from(i < 12))),
    );
    sandbox.write("places365/categories_places365.txt", "/n/night_owl 0\n/s/swan 1");
    sandbox.write(
        "places365/places365_train_standard.txt",
        lines(0..12, &|i| format!("/a/{i}.jpg {}", i % 2)),
    );
    sandbox.write("places365/places365_val.txt", lines(12..16, &|i| format!("{i}.jpg {}", i % 2)));
    sandbox.write(
        "kaggle/LOC_val_solution.csv",
        "ImageId,PredictionString\n".to_owned()
            + &lines(12..16, &|i| format!("v{i},n0{} 1 2 3 4", i % 2)),
    );
    sandbox.write("kaggle/LOC_synset_mapping.txt", "n01 swan\nn00 night owl, Strix\n");
    sandbox.write("imagenet/train/.ipynb_checkpoints/a.JPEG", "");
    for i in 0..16 {
        let (id, is_train) = (format!("n0{}", i % 2), i < 12);
        picture(format!("cub/CUB_200_2011/images/birds/{i}.jpg"), i);
        picture(
            format!("places365/{}/{i}.jpg", if is_train { "data_256/a" } else { "val_256" }),
            i,
        );
        picture(format!("imagenet/{}/{id}/{i}.JPEG", if is_train { "train" } else { "val" }), i);
        let file = if is_train { format!("train/{id}/{i}") } else { format!("val/v{i}") };
        picture(format!("kaggle/ILSVRC/Data/CLS-LOC/{file}.JPEG"), i);
    }
}

#[test]
fn each_paper_config_runs_on_a_tree_in_its_official_layout() {
    let sandbox = Sandbox::new().with_checkpoint("clip-quick_gelu", "clip");
    write_trees(&sandbox);
    sandbox.write("concepts.txt", std::fs::read(repository("concepts/cifar10.txt")).unwrap());
    for tree in ["cifar10", "cifar100", "cub", "places365", "imagenet", "kaggle"] {
        let config = format!("paper/{}.toml", tree.replace("kaggle", "imagenet"));
        let (_, notes) = sandbox.run(&format!("--config {config} --out out --set data.root={tree} --set encoder.model=clip --set concepts.file=concepts.txt"));
        let metrics = sandbox.json("out/metrics.json");
        assert_eq!(
            ["accuracy", "train_images", "test_images"].map(|key| number(&metrics[key])),
            [1.0, 12.0, 4.0],
            "{tree}"
        );
        let is_named = tree != "imagenet";
        assert_eq!(
            sandbox.json_lines("out/explanations.jsonl")[0]["label"],
            if is_named { "night owl" } else { "n00" }
        );
        assert_eq!(
            (metrics["zero_shot_accuracy"].is_number(), !notes.contains("zero-shot")),
            (is_named, is_named)
        );
    }
    std::fs::remove_file(sandbox.path("kaggle/LOC_val_solution.csv")).unwrap();
    let imagenet = "--config paper/imagenet.toml --set concepts.file=concepts.txt";
    sandbox.refuses(1, &format!("{imagenet} --set data.root=kaggle"), &["LOC_val_solution.csv"]);
    sandbox.refuses(1, imagenet, &["image-net.org", "data.root"]);
}

#[test]
fn large_download_is_not_started_without_consent() {
    let sandbox = Sandbox::new();
    sandbox.write("concepts.txt", "a roof");
    let places = "--config paper/places365.toml --set concepts.file=concepts.txt";
    sandbox.refuses(1, places, &["26.7 GB", "--yes"]);
    assert!(!sandbox.path("cache/datasets").exists());
}

#[test]
fn predict_draws_a_figure_per_picture_and_never_over_the_picture() {
    let sandbox = Sandbox::new().with_checkpoint("siglip", "tiny");
    sandbox.copy(&repository("crates/clip-embed/tests/golden/images"), "in");
    sandbox.write("concepts.txt", "<b>fur</b> & \"fins\"\nwheels\n");
    sandbox.run("--config cifar10.toml --set encoder.model=tiny --set concepts.file=concepts.txt --set coding.method=paper");
    sandbox.run("predict --model runs/cifar10 in/wide.png in/wide.png --figure out");
    assert!(sandbox.text("out/wide-2.svg").contains("&lt;b&gt;fur&lt;"));
    let figure = image::open(sandbox.path("out/wide.png")).unwrap().into_rgb8();
    assert!(
        figure
            .pixels()
            .filter(|pixel| matches!(pixel.0, [0, 0x72, 0xb2] | [0xd5, 0x5e, 0]))
            .count()
            > 5000
    );
    sandbox.refuses(
        1,
        "predict --model runs/cifar10 in/wide.png --figure in",
        &["would replace in/wide.png"],
    );
}
