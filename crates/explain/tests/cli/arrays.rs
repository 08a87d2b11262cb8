//! Runs on ready embeddings, in which the right concepts are planted.

use std::io::Cursor;

use ndarray::array;

use crate::support::{
    Sandbox, assert_adds_up, assert_close, assert_contains, assert_contains_all, assert_lacks,
    items, number, string,
};

#[test]
fn run_finds_the_planted_concepts_and_every_explanation_adds_up() {
    let sandbox = Sandbox::new().with_arrays();
    let planted = sandbox.json("relevant.json");

    for setting in ["coding.method=paper", "coding.rule=omp", "classifier.solver=linfa", "seed=1"] {
        let call = format!("--config arrays.toml --set {setting} --out runs/arrays");
        let summary = sandbox.run(&call).stdout;
        assert_contains_all(
            &summary,
            &["zero-shot", "linear probe", "█", "runs/arrays/report.html"],
        );

        let metrics = sandbox.metrics("runs/arrays");
        assert!(number(&metrics["accuracy"]) > 0.9);
        assert!(number(&metrics["linear_probe_accuracy"]) > 0.9);
        assert!(number(&metrics["zero_shot_accuracy"]) > 0.9);
        assert!(number(&metrics["methods"]["paper"]["concept_precision"]) > 0.9);

        let explanations = sandbox.explanations("runs/arrays");
        assert_eq!(explanations.len(), 30);

        for explanation in explanations {
            // Anchoring merges two concepts that always appear together, so only the first concept
            // of an explanation is sure to be a planted one.
            let of_class = items(&planted[string(&explanation["label"])]);
            assert!(of_class.contains(&explanation["concepts"][0]["text"]), "{explanation}");

            for concept in items(&explanation["concepts"]) {
                let product = number(&concept["coefficient"]) * number(&concept["weight"]);
                assert_close(number(&concept["contribution"]), product, 1e-5);
            }
            assert_adds_up(&explanation);
        }
    }
}

#[test]
fn saved_config_repeats_the_run_on_any_number_of_threads() {
    let sandbox = Sandbox::new().with_arrays();
    sandbox.run("run --config arrays.toml --set coding.sparsity=4 --out first --threads 3");
    sandbox.run("--threads 1 --config first/config.toml --out second");

    let files = ["model.safetensors", "explanations.jsonl", "report.html", "config.toml"];
    sandbox.assert_same_files("first", "second", &files);
}

#[test]
fn test_data_has_no_part_in_the_model() {
    let sandbox = Sandbox::new().with_arrays();
    sandbox.run("--config arrays.toml --out first");
    sandbox.run("--config arrays.toml --out second --set data.test_limit=4");

    sandbox.assert_same_model("first", "second");
}

#[test]
fn paths_in_a_config_follow_the_file_and_paths_in_overrides_follow_the_current_folder() {
    let sandbox = Sandbox::new().with_arrays();
    sandbox.write("inner/words.txt", sandbox.text("concepts.txt").replace('c', "word "));

    let mut command = sandbox.command("--config ../arrays.toml --set concepts.file=words.txt");
    command.current_dir(sandbox.path("inner"));
    assert!(command.output().unwrap().status.success());

    assert_contains(&sandbox.text("inner/runs/arrays/explanations.jsonl"), "word 0");
}

#[test]
fn sparsity_above_the_rank_says_why_it_stopped() {
    let sandbox = Sandbox::new().with_arrays();
    let call = "--config arrays.toml --set coding.sparsity=99 --set coding.method=paper";
    let notes = sandbox.run(call).stderr;

    assert_contains(&notes, "90 of 90 codes stopped short of the sparsity: they reached the rank");
    assert_eq!(sandbox.metrics("runs/arrays")["mean_concepts"], 12.0);
}

#[test]
fn markup_in_concepts_and_classes_stays_text() {
    let sandbox = Sandbox::new().with_arrays();
    sandbox.replace_in("concepts.txt", "c", "<script>{{ x }} & ");
    sandbox.write("classes.txt", "<b>ant\x1b[2J\nbee\ncow\n");

    let printed = sandbox.run("--config arrays.toml");
    assert_contains(&printed.stdout, "<script>{{ x }} & 0");
    assert_lacks(&printed.stdout, "\x1b");
    assert_lacks(&printed.stderr, "\x1b");

    let report = sandbox.text("runs/arrays/report.html");
    assert_contains_all(&report, &["&lt;script&gt;{{ x }} &amp; 0", "&lt;b&gt;ant"]);
    assert_lacks(&report, "<script");
    assert_lacks(&report, "<b>ant");
}

/// Reads the array `name` from the bytes of an `.npz` archive.
fn array_in<T: npyz::Deserialize>(archive: &[u8], name: &str) -> Vec<T> {
    let mut archive = zip::ZipArchive::new(Cursor::new(archive)).unwrap();
    let file = archive.by_name(name).unwrap();
    npyz::NpyFile::new(file).unwrap().into_vec().unwrap()
}

#[test]
fn code_writes_a_csr_matrix_for_atoms_of_any_norm() {
    let sandbox = Sandbox::new();
    sandbox.save_rows("d.npy", &array![[0.0, 0.0, 2.0], [0.0, 4.0, 0.0], [0.5, 0.0, 0.0]]);
    sandbox.save_array("x.npy", &[3, 3], [3.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.1, -8.0, 0.0_f64]);
    sandbox.run("code --dictionary d.npy --signals x.npy --sparsity 3 --tolerance 0.2 --out c.npz");

    let archive = sandbox.bytes("c.npz");
    assert_eq!(array_in::<i64>(&archive, "shape.npy"), [3, 3]);
    assert_eq!(array_in::<i64>(&archive, "indptr.npy"), [0, 2, 2, 3]);
    assert_eq!(array_in::<i64>(&archive, "indices.npy"), [0, 2, 1]);

    let coefficients = array_in::<f64>(&archive, "data.npy");
    assert_eq!(coefficients.len(), 3);
    for (found, expected) in coefficients.into_iter().zip([0.5, 6.0, -2.0]) {
        assert_close(found, expected, 1e-12);
    }
}
