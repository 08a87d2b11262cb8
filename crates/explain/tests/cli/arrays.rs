use std::io::Cursor;

use ndarray::array;

use crate::sandbox::{Sandbox, number};

#[test]
fn run_finds_the_planted_concepts_and_every_explanation_adds_up() {
    let sandbox = Sandbox::new().with_arrays();
    for setting in ["coding.method=paper", "coding.rule=omp", "classifier.solver=linfa", "seed=1"] {
        let (summary, _) =
            sandbox.run(&format!("--config arrays.toml --set {setting} --out runs/arrays"));
        assert!(
            ["zero-shot", "linear probe", "█", "runs/arrays/report.html"]
                .iter()
                .all(|part| summary.contains(part))
        );
        let metrics = sandbox.json("runs/arrays/metrics.json");
        for key in [
            "/accuracy",
            "/linear_probe_accuracy",
            "/zero_shot_accuracy",
            "/methods/paper/concept_precision",
        ] {
            assert!(number(metrics.pointer(key).unwrap()) > 0.9, "{setting}: {key}");
        }
        let explanations = sandbox.json_lines("runs/arrays/explanations.jsonl");
        assert_eq!(explanations.len(), 30);
        for why in explanations {
            // Anchoring merges two concepts that only ever appear together, so only the first is sure.
            let planted = &sandbox.json("relevant.json")[why["label"].as_str().unwrap()];
            assert!(planted.as_array().unwrap().contains(&why["concepts"][0]["text"]), "{why}");
            let mut sum = number(&why["bias"]);
            for concept in why["concepts"].as_array().unwrap() {
                let product = number(&concept["coefficient"]) * number(&concept["weight"]);
                assert!((product - number(&concept["contribution"])).abs() < 1e-5);
                sum += number(&concept["contribution"]);
            }
            assert!((sum - number(&why["logit"])).abs() < 1e-4);
        }
    }
}

#[test]
fn saved_config_repeats_the_run_on_any_number_of_threads() {
    let sandbox = Sandbox::new().with_arrays();
    sandbox.run("run --config arrays.toml --set coding.sparsity=4 --out first --threads 3");
    sandbox.run("--threads 1 --config first/config.toml --out second");
    for file in ["model.safetensors", "explanations.jsonl", "report.html", "config.toml"] {
        assert!(
            sandbox.bytes(&format!("first/{file}")) == sandbox.bytes(&format!("second/{file}")),
            "{file}"
        );
    }
}

#[test]
fn test_data_has_no_part_in_the_model() {
    let sandbox = Sandbox::new().with_arrays();
    sandbox.run("--config arrays.toml --out first");
    sandbox.run("--config arrays.toml --out second --set data.test_limit=4");
    assert!(sandbox.bytes("first/model.safetensors") == sandbox.bytes("second/model.safetensors"));
}

#[test]
fn paths_in_a_config_follow_the_file_and_paths_in_overrides_follow_the_current_folder() {
    let sandbox = Sandbox::new().with_arrays();
    sandbox.write("inner/words.txt", sandbox.text("concepts.txt").replace('c', "word "));
    let mut command = sandbox.command("--config ../arrays.toml --set concepts.file=words.txt");
    assert!(command.current_dir(sandbox.path("inner")).output().unwrap().status.success());
    assert!(sandbox.text("inner/runs/arrays/explanations.jsonl").contains("word 0"));
}

#[test]
fn sparsity_above_the_rank_says_why_it_stopped() {
    let sandbox = Sandbox::new().with_arrays();
    let (_, notes) =
        sandbox.run("--config arrays.toml --set coding.sparsity=99 --set coding.method=paper");
    assert!(
        notes.contains("90 of 90 codes stopped short of the sparsity: they reached the rank"),
        "{notes}"
    );
    assert_eq!(sandbox.json("runs/arrays/metrics.json")["mean_concepts"], 12.0);
}

#[test]
fn markup_in_concepts_and_classes_stays_text() {
    let sandbox = Sandbox::new().with_arrays();
    sandbox.write("concepts.txt", sandbox.text("concepts.txt").replace('c', "<script>{{ x }} & "));
    sandbox.write("classes.txt", "<b>ant\x1b[2J\nbee\ncow\n");
    let (summary, warnings) = sandbox.run("--config arrays.toml");
    assert!(summary.contains("<script>{{ x }} & 0") && !(summary + &warnings).contains('\x1b'));
    let report = sandbox.text("runs/arrays/report.html");
    assert!(report.contains("&lt;script&gt;{{ x }} &amp; 0") && report.contains("&lt;b&gt;ant"));
    assert!(!report.contains("<script") && !report.contains("<b>ant"));
}

#[test]
fn code_writes_a_csr_matrix_for_atoms_of_any_norm() {
    let sandbox = Sandbox::new();
    sandbox.save_rows("d.npy", &array![[0.0, 0.0, 2.0], [0.0, 4.0, 0.0], [0.5, 0.0, 0.0]]);
    sandbox.save("x.npy", &[3, 3], [3.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.1, -8.0, 0.0_f64]);
    sandbox.run("code --dictionary d.npy --signals x.npy --sparsity 3 --tolerance 0.2 --out c.npz");
    let mut archive = zip::ZipArchive::new(Cursor::new(sandbox.bytes("c.npz"))).unwrap();
    let mut whole = |name| {
        npyz::NpyFile::new(archive.by_name(name).unwrap()).unwrap().into_vec::<i64>().unwrap()
    };
    assert_eq!(
        [whole("shape.npy"), whole("indptr.npy"), whole("indices.npy")],
        [vec![3, 3], vec![0, 2, 2, 3], vec![0, 2, 1]]
    );
    let data = npyz::NpyFile::new(archive.by_name("data.npy").unwrap())
        .unwrap()
        .into_vec::<f64>()
        .unwrap();
    assert!(
        data.iter().zip([0.5, 6.0, -2.0]).all(|(found, expected)| (found - expected).abs() < 1e-12)
    );
}
