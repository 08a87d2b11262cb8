//! An output replaces only a file that the program wrote itself, and never an input.

use crate::support::{GROUNDED, Sandbox, gaussian};

/// Checks that `call` is refused with the name of `file`, before anything is embedded, and that
/// the file stays as it was.
#[track_caller]
fn assert_spares(sandbox: &Sandbox, file: &str, call: &str) {
    if sandbox.exists("cache") {
        sandbox.remove("cache");
    }
    let original = sandbox.bytes(file);

    sandbox.refuses(1, call, &["would replace", file]);
    assert!(sandbox.bytes(file) == original, "{file} has changed");
    assert!(!sandbox.exists("cache"), "something was embedded before the refusal");
}

fn trained() -> Sandbox {
    Sandbox::new().with_photos(4).with_grounded_run()
}

#[test]
fn figure_replaces_no_picture_and_no_other_drawing() {
    let sandbox = trained();
    sandbox.copy("photos/red/000.png", "in/a.jpg");
    sandbox.copy("photos/red/000.png", "in/a.png");
    assert_spares(&sandbox, "in/a.png", "predict --model run in --figure in");
    assert_spares(&sandbox, "in/a.png", "predict --model run in/a.jpg --figure in");

    sandbox.write("out/a.svg", "<svg xmlns=\"http://www.w3.org/2000/svg\"/>");
    assert_spares(&sandbox, "out/a.svg", "predict --model run in/a.jpg --figure out");

    // The program replaces its own figure, but not a picture that has taken the figure's name.
    let draw = "predict --model run in/a.jpg --figure own";
    sandbox.run(draw);
    sandbox.remove("own/a.svg");
    sandbox.run(draw);
    sandbox.copy("photos/red/000.png", "own/a.png");
    assert_spares(&sandbox, "own/a.png", draw);
}

#[test]
fn run_replaces_only_a_run() {
    let sandbox = trained();
    let train = format!("--images photos {GROUNDED}");
    assert_spares(&sandbox, "tiny/model.safetensors", &format!("{train} --out tiny"));

    for name in ["config.toml", "metrics.json", "explanations.jsonl", "report.html"] {
        let file = format!("run/{name}");
        let original = sandbox.bytes(&file);

        sandbox.write(&file, "{\"accuracy\": \"mine\"}");
        assert_spares(&sandbox, &file, &format!("{train} --out run"));
        sandbox.write(&file, original);
    }

    let refusal = sandbox.model("run").save(&sandbox.path("tiny/model.safetensors")).unwrap_err();
    assert!(matches!(refusal, explain::Error::WouldReplace { .. }));
}

#[test]
fn run_from_its_own_edited_config_leaves_that_file_alone() {
    let sandbox = trained();
    sandbox.replace_in("run/config.toml", "sparsity = 3", "sparsity = 1 # mine");
    let edited = sandbox.text("run/config.toml");

    sandbox.run("--config run/config.toml --out run");
    assert_eq!(sandbox.text("run/config.toml"), edited);
    assert_eq!(sandbox.metrics("run")["mean_concepts"], 1.0);

    assert_spares(&sandbox, "run/config.toml", "--config run/config.toml --out run --set seed=1");
}

/// Returns an array of one zero, exactly as NumPy writes it.
fn array_from_numpy() -> Vec<u8> {
    let header = "{'descr': '<f4', 'fortran_order': False, 'shape': (1, 1), }";
    let padded_header = format!("{header:117}\n");
    [b"\x93NUMPY\x01\x00\x76\x00", padded_header.as_bytes(), &[0; 4]].concat()
}

#[test]
fn array_replaces_only_an_array_that_is_no_input() {
    let sandbox = Sandbox::new().with_photos(1);
    let picture = "photos/red/000.png";
    let embed_picture = format!("embed --encoder tiny --images {picture}");
    let embed_texts = "embed --encoder tiny --texts concepts.txt";
    let code = "code --dictionary x.npy --signals x.npy --sparsity 1";
    sandbox.save_rows("x.npy", &gaussian(0, (4, 3)));

    assert_spares(&sandbox, picture, &format!("{embed_picture} --out {picture}"));
    assert_spares(&sandbox, picture, &format!("{embed_texts} --out {picture}"));
    assert_spares(&sandbox, "concepts.txt", &format!("{embed_texts} --out ./concepts.txt"));
    assert_spares(&sandbox, "x.npy", &format!("{code} --out x.npy"));

    for _ in 0..2 {
        sandbox.run(&format!("{code} --out c.npz"));
        sandbox.run(&format!("{embed_texts} --out y.npy"));
    }
    assert_eq!(sandbox.rows("y.npy").nrows(), 8);

    sandbox.write("z.npy", array_from_numpy());
    assert_spares(&sandbox, "z.npy", &format!("{embed_texts} --out z.npy"));
}

#[test]
fn review_replaces_only_a_list_that_nobody_edited() {
    let sandbox = Sandbox::new().with_photos(4);
    let review = format!("concepts --images photos {GROUNDED} --out review");
    sandbox.run(&review);
    sandbox.write("concepts.txt", "sand\nsnow\nfur\n");
    sandbox.run(&review);

    let review_of_its_own_output = review.replace("concepts.txt", "review/kept.txt");
    assert_spares(&sandbox, "review/kept.txt", &review_of_its_own_output);

    sandbox.write("review/kept.txt", sandbox.text("review/kept.txt") + "mine\n");
    assert_spares(&sandbox, "review/kept.txt", &review);
}

#[test]
fn every_command_reruns_over_its_outputs_but_not_over_files_that_no_manifest_lists() {
    let sandbox = Sandbox::new().with_first_release();
    let data = "--images photos --concepts list.txt \
                --set encoder.model=tiny/siglip --set encoder.revision=seeded";
    let predict = "predict --model run photos/a/wide.png --figure figures --csv figures/table.csv";
    let review = format!("concepts {data} --out review");
    let recovery = "reproduce recovery --config grid.toml --out plots";
    let sweep = format!("reproduce accuracy {data} --out plots");

    // The first release wrote no manifest.
    assert_spares(&sandbox, "review/kept.txt", &review);

    sandbox.copy("review/grid.toml", "grid.toml");
    for folder in ["review", "figures", "plots", "run"] {
        sandbox.rename(folder, &format!("old-{folder}"));
    }

    for _ in 0..2 {
        sandbox.run(&format!("{data} --out run"));
        sandbox.run(predict);
        sandbox.run(&review);
        sandbox.run(recovery);
        sandbox.run(&format!("{sweep} --max-sparsity 1"));
    }

    sandbox.write("plots/iou-8-gaussian.svg", "<svg/>");
    assert_spares(&sandbox, "plots/iou-8-gaussian.svg", recovery);

    sandbox.write("plots/accuracy.csv", "epoch,accuracy\n");
    assert_spares(&sandbox, "plots/accuracy.csv", &sweep);
}

#[cfg(unix)]
#[test]
fn pipes_devices_and_links_are_written_through() {
    use std::os::unix::fs::symlink;
    use std::process::Command;

    let sandbox = trained();
    let predict = "predict --model run photos/red --csv";
    let table = sandbox.run(predict).stdout;
    assert_eq!(sandbox.run(&format!("{predict} /dev/stdout")).stdout, table);

    let pipe = sandbox.path("pipe.csv");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let reader = std::thread::spawn(move || std::fs::read_to_string(pipe).unwrap());
    sandbox.run(&format!("{predict} pipe.csv"));
    assert_eq!(reader.join().unwrap(), table);

    // The link's target does not exist the first time, and does the second time.
    symlink("elsewhere.csv", sandbox.path("link.csv")).unwrap();
    for _ in 0..2 {
        sandbox.run(&format!("{predict} link.csv"));
        assert!(sandbox.path("link.csv").is_symlink());
        assert_eq!(sandbox.text("elsewhere.csv"), table);
    }

    symlink("concepts.txt", sandbox.path("trap.npy")).unwrap();
    assert_spares(&sandbox, "trap.npy", "embed --encoder tiny --images photos --out trap.npy");
}

#[test]
fn files_of_ours_are_known_when_one_beside_them_is_gone() {
    let sandbox = trained();
    sandbox.remove("run/model.safetensors");
    sandbox.run(&format!("--images photos {GROUNDED} --out run"));

    let review = format!("concepts --images photos {GROUNDED} --out review");
    sandbox.run(&review);
    sandbox.remove("review/dropped.csv");
    sandbox.run(&review);
}

#[test]
fn figures_inside_the_folder_of_pictures_are_not_explained_in_turn() {
    let sandbox = trained();
    let call = "predict --model run photos/red --figure photos/red/figures";

    let first = sandbox.run(call);
    let second = sandbox.run(call);
    assert_eq!(second.stdout, first.stdout);
}

#[test]
fn table_replaces_no_table_with_columns_of_the_users() {
    let sandbox = trained();
    let call = "predict --model run photos/red --csv t.csv";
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
