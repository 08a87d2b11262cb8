//! A run's folder holds one whole run, repeats it, and is not lost to the next run.

use std::collections::BTreeMap;
use std::process::Stdio;

use crate::support::{GROUNDED, Sandbox, assert_contains, assert_lacks};

const LIST_HAS_CHANGED: &str = "concepts.txt has changed";

fn trained() -> Sandbox {
    Sandbox::new().with_photos(4).with_grounded_run()
}

#[test]
fn saved_run_repeats_whatever_becomes_of_its_list() {
    let sandbox = trained();
    let repeat = "--config run/config.toml --out again";

    sandbox.write("concepts.txt", "sand\nsnow\n");
    assert_contains(&sandbox.run(repeat).stderr, LIST_HAS_CHANGED);
    sandbox.assert_same_model("run", "again");

    // Naming the list asks for its present contents.
    let printed = sandbox.run(&format!("{repeat} --concepts concepts.txt"));
    assert_lacks(&printed.stderr, LIST_HAS_CHANGED);
    assert!(sandbox.bytes("again/model.safetensors") != sandbox.bytes("run/model.safetensors"));

    sandbox.remove("concepts.txt");
    assert_lacks(&sandbox.run(repeat).stderr, LIST_HAS_CHANGED);
    sandbox.assert_same_model("run", "again");
}

#[test]
fn first_releases_run_that_is_repeated_in_place_keeps_its_list_too() {
    let sandbox = trained();
    let repeat = "--config run/config.toml --out run";

    // The first release saved no copy of the list in a run's config.
    let mut config = sandbox.config("run");
    config["concepts"].as_table_mut().unwrap().remove("copy").unwrap();
    sandbox.write("run/config.toml", config.to_string());

    sandbox.run(repeat);
    let model = sandbox.bytes("run/model.safetensors");

    sandbox.write("concepts.txt", "sand\nsnow\n");
    assert_contains(&sandbox.run(repeat).stderr, LIST_HAS_CHANGED);
    assert!(sandbox.bytes("run/model.safetensors") == model);
}

/// Reads the results in `run/` by their names, without the timings, which differ in every run.
fn results(sandbox: &Sandbox) -> BTreeMap<&'static str, Vec<u8>> {
    let mut files = BTreeMap::new();
    for name in ["model.safetensors", "explanations.jsonl", "config.toml", "report.html"] {
        files.insert(name, sandbox.bytes(&format!("run/{name}")));
    }

    let mut metrics = sandbox.metrics("run");
    metrics["seconds"].take();
    files.insert("metrics.json", metrics.to_string().into_bytes());
    files
}

fn inspector_opens(sandbox: &Sandbox) -> bool {
    explain::Inspector::open(&sandbox.path("run"), 0, None, None, &sandbox.context()).is_ok()
}

/// Starts `call`, and kills it as soon as it has replaced `file`.
fn kill_after_it_replaces(sandbox: &Sandbox, call: &str, file: &str) {
    let original = sandbox.bytes(file);
    let mut process = sandbox.command(call).stdout(Stdio::null()).spawn().unwrap();

    while sandbox.bytes(file) == original && process.try_wait().unwrap().is_none() {}
    process.kill().unwrap();
    process.wait().unwrap();
}

#[test]
fn kill_never_leaves_two_runs_mixed_unnoticed() {
    let sandbox = Sandbox::new().with_arrays();
    let old_call = "--config arrays.toml --out run --set coding.sparsity=1";
    let new_call = "--config arrays.toml --out run --set coding.sparsity=3";

    sandbox.run(old_call);
    let old_results = results(&sandbox);
    sandbox.run(new_call);
    let new_results = results(&sandbox);
    for (name, old_file) in &old_results {
        assert!(*old_file != new_results[name], "a mixture would not show in {name}");
    }

    // A mixture is likeliest just after one more file has been replaced.
    for file in ["run/model.safetensors", "run/explanations.jsonl", "run/config.toml"] {
        sandbox.run(old_call);
        kill_after_it_replaces(&sandbox, new_call, file);

        let found = results(&sandbox);
        let is_one_run = found == old_results || found == new_results;
        assert!(is_one_run || !inspector_opens(&sandbox), "after {file}");
    }

    sandbox.run(new_call);
    assert!(inspector_opens(&sandbox));

    sandbox.write("run/explanations.jsonl", &old_results["explanations.jsonl"]);
    assert!(!inspector_opens(&sandbox));
}

/// Runs a config with no `--out`, and returns the name of the folder in `runs/` that it chose.
fn folder_chosen_for(sandbox: &Sandbox, config: &str) -> String {
    let summary = sandbox.run(&format!("--config {config}")).stdout;

    let (_, report) = summary.rsplit_once("Report: runs/").unwrap();
    report.replace("/report.html\n", "")
}

#[test]
fn run_with_no_out_replaces_only_an_unedited_run_of_the_same_data_and_settings() {
    let sandbox = Sandbox::new().with_arrays();

    // These two configs have the same name. Their paths lead out of their folders to the arrays.
    let config = sandbox.text("arrays.toml").replace("= \"", "= \"../").replace("../npy", "npy");
    sandbox.write("a/config.toml", &config);
    sandbox.write("b/config.toml", config.replace("sparsity = 2", "sparsity = 1"));

    for _ in 0..2 {
        assert_eq!(folder_chosen_for(&sandbox, "a/config.toml"), "config");
        assert_eq!(folder_chosen_for(&sandbox, "b/config.toml"), "config-2");
    }

    let edited = sandbox.text("runs/config/config.toml") + "# mine\n";
    sandbox.write("runs/config/config.toml", &edited);
    assert_eq!(folder_chosen_for(&sandbox, "a/config.toml"), "config-3");

    sandbox.save_labels("train_labels.npy", (0..90).map(|row| (row + 1) % 3));
    assert_eq!(folder_chosen_for(&sandbox, "b/config.toml"), "config-4");

    assert_eq!(sandbox.text("runs/config/config.toml"), edited);
}

#[test]
fn fixes_that_only_one_folder_holds_are_not_replaced() {
    let sandbox = trained();
    sandbox.run("fix run --ban fur --out fixed");

    let without_the_ban = format!("--images photos {GROUNDED} --out fixed");
    sandbox.refuses(1, &without_the_ban, &["alone holds", "fur"]);

    sandbox.run("fix run --ban fur --ban wings --out fixed");
}
