//! An output replaces only its own kind, and never an input.

use crate::sandbox::{PHOTOS, Sandbox, gaussian, repository};

const TINY: &str = "--set encoder.model=tiny/siglip --set encoder.revision=seeded";

/// The call is refused with the file's name, before any embedding, and the file stays.
fn assert_spares(sandbox: &Sandbox, file: &str, call: &str) {
    let _ = std::fs::remove_dir_all(sandbox.path("cache"));
    let before = sandbox.bytes(file);
    sandbox.refuses(1, call, &["would replace", file]);
    assert!(sandbox.bytes(file) == before && !sandbox.path("cache").exists(), "{call}");
}

fn with_run() -> Sandbox {
    let sandbox = Sandbox::new().with_photos(4);
    sandbox.run(&format!("--images photos {PHOTOS} --out run"));
    sandbox
}

/// Holds what the first release wrote, and the inputs that it had.
pub fn with_first_release() -> Sandbox {
    let sandbox =
        Sandbox::new().with_checkpoint("siglip", "hub/hub/models--tiny--siglip/snapshots/seeded");
    for folder in ["run", "review", "figures", "plots"] {
        sandbox.copy(&repository("crates/explain/tests/frozen/v1-outputs").join(folder), folder);
    }
    for (class, name) in [("a", "wide"), ("a", "tall"), ("b", "small"), ("b", "exact")] {
        let picture = repository(&format!("crates/clip-embed/tests/golden/images/{name}.png"));
        sandbox.write(&format!("photos/{class}/{name}.png"), std::fs::read(picture).unwrap());
    }
    sandbox.write("list.txt", sandbox.bytes("review/list.txt"));
    sandbox
}

#[test]
fn figure_replaces_no_picture_and_no_other_drawing() {
    let sandbox = with_run();
    let picture = sandbox.bytes("photos/red/000.png");
    sandbox.write("in/a.jpg", &picture);
    sandbox.write("in/a.png", &picture);
    assert_spares(&sandbox, "in/a.png", "predict --model run in --figure in");
    assert_spares(&sandbox, "in/a.png", "predict --model run in/a.jpg --figure in");
    sandbox.write("out/a.svg", "<svg xmlns=\"http://www.w3.org/2000/svg\"/>");
    assert_spares(&sandbox, "out/a.svg", "predict --model run in/a.jpg --figure out");

    sandbox.run("predict --model run in/a.jpg --figure own");
    std::fs::remove_file(sandbox.path("own/a.svg")).unwrap();
    sandbox.run("predict --model run in/a.jpg --figure own");
    sandbox.write("own/a.png", &picture);
    assert_spares(&sandbox, "own/a.png", "predict --model run in/a.jpg --figure own");
}

#[test]
fn run_replaces_only_a_run() {
    let (sandbox, call) = (with_run(), format!("--images photos {PHOTOS} --out"));
    assert_spares(&sandbox, "tiny/model.safetensors", &format!("{call} tiny"));
    for name in ["config.toml", "metrics.json", "explanations.jsonl", "report.html"] {
        let (file, ours) = (format!("run/{name}"), sandbox.bytes(&format!("run/{name}")));
        sandbox.write(&file, "{\"accuracy\": \"mine\"}");
        assert_spares(&sandbox, &file, &format!("{call} run"));
        sandbox.write(&file, ours);
    }
    let model = explain::Model::load(&sandbox.path("run")).unwrap();
    let refusal = model.save(&sandbox.path("tiny/model.safetensors")).unwrap_err();
    assert!(matches!(refusal, explain::Error::WouldReplace { .. }));
}

#[test]
fn run_from_its_own_edited_config_leaves_that_file_alone() {
    let sandbox = with_run();
    let edited = sandbox.text("run/config.toml").replace("sparsity = 3", "sparsity = 1 # mine");
    sandbox.write("run/config.toml", &edited);
    sandbox.run("--config run/config.toml --out run");
    assert_eq!(sandbox.text("run/config.toml"), edited);
    assert_eq!(sandbox.json("run/metrics.json")["mean_concepts"], 1.0);
    assert_spares(&sandbox, "run/config.toml", "--config run/config.toml --out run --set seed=1");
}

#[test]
fn array_replaces_only_an_array_that_is_no_input() {
    let sandbox = Sandbox::new().with_photos(1);
    let (embed, picture) = ("embed --encoder tiny", "photos/red/000.png");
    assert_spares(&sandbox, picture, &format!("{embed} --images {picture} --out {picture}"));
    assert_spares(&sandbox, picture, &format!("{embed} --texts concepts.txt --out {picture}"));
    assert_spares(
        &sandbox,
        "concepts.txt",
        &format!("{embed} --texts concepts.txt --out ./concepts.txt"),
    );
    sandbox.save_rows("x.npy", &gaussian(0, (4, 3)));
    let code = "code --dictionary x.npy --signals x.npy --sparsity 1 --out";
    assert_spares(&sandbox, "x.npy", &format!("{code} x.npy"));
    for _ in 0..2 {
        sandbox.run(&format!("{code} c.npz"));
    }
    for _ in 0..2 {
        sandbox.run(&format!("{embed} --texts concepts.txt --out y.npy"));
    }
    assert_eq!(sandbox.rows("y.npy").len(), 8);
    // As NumPy writes it.
    let header = format!("{:117}\n", "{'descr': '<f4', 'fortran_order': False, 'shape': (1, 1), }");
    sandbox.write("z.npy", [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), &[0; 4]].concat());
    assert_spares(&sandbox, "z.npy", &format!("{embed} --texts concepts.txt --out z.npy"));
}

#[test]
fn review_replaces_only_a_list_that_nobody_edited() {
    let sandbox = Sandbox::new().with_photos(4);
    let review = format!("concepts --images photos {PHOTOS} --out d");
    sandbox.run(&review);
    sandbox.write("concepts.txt", "sand\nsnow\nfur\n");
    sandbox.run(&review);
    assert_spares(&sandbox, "d/kept.txt", &review.replace("concepts.txt", "d/kept.txt"));
    sandbox.write("d/kept.txt", sandbox.text("d/kept.txt") + "mine\n");
    assert_spares(&sandbox, "d/kept.txt", &review);
}

#[test]
fn saved_run_repeats_whatever_becomes_of_its_list() {
    let sandbox = with_run();
    let repeat = |options: &str| {
        let (_, warnings) = sandbox.run(&format!("--config run/config.toml --out again {options}"));
        let [then, now] =
            ["run", "again"].map(|run| sandbox.bytes(&format!("{run}/model.safetensors")));
        (then == now, warnings.contains("concepts.txt has changed"))
    };
    sandbox.write("concepts.txt", "sand\nsnow\n");
    assert_eq!(repeat(""), (true, true));
    assert_eq!(repeat("--concepts concepts.txt"), (false, false));
    std::fs::remove_file(sandbox.path("concepts.txt")).unwrap();
    assert_eq!(repeat(""), (true, false));
}

#[test]
fn every_command_reruns_over_its_outputs_but_not_over_files_that_no_manifest_lists() {
    let sandbox = with_first_release();
    let data = format!("--images photos --concepts list.txt {TINY}");
    assert_spares(&sandbox, "review/kept.txt", &format!("concepts {data} --out review"));
    sandbox.write("grid.toml", sandbox.bytes("review/grid.toml"));
    for folder in ["review", "figures", "plots", "run"] {
        std::fs::rename(sandbox.path(folder), sandbox.path(&format!("old-{folder}"))).unwrap();
    }
    for _ in 0..2 {
        sandbox.run(&format!("{data} --out run"));
        sandbox
            .run("predict --model run photos/a/wide.png --figure figures --csv figures/table.csv");
        sandbox.run(&format!("concepts {data} --out review"));
        sandbox.run("reproduce recovery --config grid.toml --out plots");
        sandbox.run(&format!("reproduce accuracy {data} --max-sparsity 1 --out plots"));
    }
    sandbox.write("plots/iou-8-gaussian.svg", "<svg/>");
    assert_spares(
        &sandbox,
        "plots/iou-8-gaussian.svg",
        "reproduce recovery --config grid.toml --out plots",
    );
    sandbox.write("plots/accuracy.csv", "epoch,accuracy\n");
    assert_spares(
        &sandbox,
        "plots/accuracy.csv",
        &format!("reproduce accuracy {data} --out plots"),
    );
}

#[cfg(unix)]
#[test]
fn pipes_devices_and_links_are_written_through() {
    let (sandbox, predict) = (with_run(), "predict --model run photos/red --csv");
    let (table, _) = sandbox.run(predict);
    assert_eq!(sandbox.run(&format!("{predict} /dev/stdout")).0, table);

    let pipe = sandbox.path("pipe.csv");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let reader = std::thread::spawn(move || std::fs::read_to_string(pipe).unwrap());
    sandbox.run(&format!("{predict} pipe.csv"));
    assert_eq!(reader.join().unwrap(), table);

    for (link, target) in [("link.csv", "elsewhere.csv"), ("trap.npy", "concepts.txt")] {
        std::os::unix::fs::symlink(target, sandbox.path(link)).unwrap();
    }
    for _ in 0..2 {
        sandbox.run(&format!("{predict} link.csv"));
        assert!(sandbox.path("link.csv").is_symlink() && sandbox.text("elsewhere.csv") == table);
    }
    assert_spares(&sandbox, "trap.npy", "embed --encoder tiny --images photos --out trap.npy");
}

#[test]
fn kill_never_leaves_two_runs_mixed_unnoticed() {
    let sandbox = Sandbox::new().with_arrays();
    let call = |sparsity: usize| {
        format!("--config arrays.toml --out run --set coding.sparsity={sparsity}")
    };
    let files = || {
        let mut metrics = sandbox.json("run/metrics.json");
        metrics["seconds"].take();
        let names = ["model.safetensors", "explanations.jsonl", "config.toml", "report.html"];
        (names.map(|name| sandbox.bytes(&format!("run/{name}"))), metrics)
    };
    let whole = [1, 3].map(|sparsity| (sandbox.run(&call(sparsity)), files()).1);
    assert!(whole[0].0.iter().zip(&whole[1].0).all(|(a, b)| a != b) && whole[0].1 != whole[1].1);
    let context = explain::Context::new(sandbox.path("cache"), explain::Hub::new(""));
    let opens = || explain::Inspector::open(&sandbox.path("run"), 0, None, None, &context).is_ok();
    // Each kill comes as soon as one more file has changed, which is when a mixture is likeliest.
    for (index, name) in
        ["model.safetensors", "explanations.jsonl", "config.toml"].iter().enumerate()
    {
        sandbox.run(&call(1));
        let mut child =
            sandbox.command(&call(3)).stdout(std::process::Stdio::null()).spawn().unwrap();
        while sandbox.bytes(&format!("run/{name}")) == whole[0].0[index] {
            if child.try_wait().unwrap().is_some() {
                break;
            }
        }
        child.kill().and_then(|()| child.wait()).unwrap();
        assert!(whole.contains(&files()) || !opens(), "after {name}");
    }
    sandbox.run(&call(3));
    assert!(opens());
    sandbox.write("run/explanations.jsonl", &whole[0].0[1]);
    assert!(!opens());
}

#[test]
fn first_releases_run_that_is_repeated_in_place_keeps_its_list_too() {
    let (sandbox, repeat) = (with_run(), "--config run/config.toml --out run");
    let mut config: toml::Table = sandbox.text("run/config.toml").parse().unwrap();
    config["concepts"].as_table_mut().unwrap().remove("copy").unwrap();
    sandbox.write("run/config.toml", config.to_string());
    sandbox.run(repeat);
    let model = sandbox.bytes("run/model.safetensors");
    sandbox.write("concepts.txt", "sand\nsnow\n");
    assert!(sandbox.run(repeat).1.contains("concepts.txt has changed"));
    assert!(sandbox.bytes("run/model.safetensors") == model);
}

#[test]
fn files_of_ours_are_known_when_one_beside_them_is_gone() {
    let sandbox = with_run();
    std::fs::remove_file(sandbox.path("run/model.safetensors")).unwrap();
    sandbox.run(&format!("--images photos {PHOTOS} --out run"));
    let review = format!("concepts --images photos {PHOTOS} --out d");
    sandbox.run(&review);
    std::fs::remove_file(sandbox.path("d/dropped.csv")).unwrap();
    sandbox.run(&review);
}

#[test]
fn figures_inside_the_folder_of_pictures_are_not_explained_in_turn() {
    let (sandbox, call) =
        (with_run(), "predict --model run photos/red --figure photos/red/figures");
    assert_eq!(sandbox.run(call).0, sandbox.run(call).0);
}

#[test]
fn table_replaces_no_table_with_columns_of_the_users() {
    let (sandbox, call) = (with_run(), "predict --model run photos/red --csv t.csv");
    sandbox.run(call);
    let annotated = sandbox.text("t.csv").replacen('\n', ",checked\n", 1);
    for table in ["image,prediction,checked\n", &annotated] {
        sandbox.write("t.csv", table);
        sandbox.refuses(2, call, &["would replace", "t.csv"]);
        assert_eq!(sandbox.text("t.csv"), table);
    }
}

#[test]
fn two_outputs_of_one_call_are_two_files() {
    let call = "embed --encoder tiny --images photos --out z.npy --regions photos/../z.npy";
    Sandbox::new().with_photos(1).refuses(2, call, &["name one file"]);
}

#[test]
fn run_with_no_out_replaces_only_an_unedited_run_of_the_same_data_and_settings() {
    let sandbox = Sandbox::new().with_arrays();
    let elsewhere = sandbox.text("arrays.toml").replace("= \"", "= \"../").replace("../npy", "npy");
    sandbox.write("a/config.toml", &elsewhere);
    sandbox.write("b/config.toml", elsewhere.replace("sparsity = 2", "sparsity = 1"));
    let folder = |config: &str| {
        let (printed, _) = sandbox.run(&format!("--config {config}/config.toml"));
        printed.rsplit_once("Report: runs/").unwrap().1.replace("/report.html\n", "")
    };
    assert_eq!(["a", "b", "a", "b"].map(folder), ["config", "config-2", "config", "config-2"]);
    let edited = sandbox.text("runs/config/config.toml") + "# mine\n";
    sandbox.write("runs/config/config.toml", &edited);
    assert_eq!(folder("a"), "config-3");
    sandbox.save("train_labels.npy", &[90], (1..91_i64).map(|row| row % 3));
    assert_eq!(folder("b"), "config-4");
    assert_eq!(sandbox.text("runs/config/config.toml"), edited);
}

#[test]
fn fixes_that_only_one_folder_holds_are_not_replaced() {
    let sandbox = with_run();
    sandbox.run("fix run --ban fur --out fixed");
    sandbox.refuses(1, &format!("--images photos {PHOTOS} --out fixed"), &["alone holds", "fur"]);
    sandbox.run("fix run --ban fur --ban wings --out fixed");
}
