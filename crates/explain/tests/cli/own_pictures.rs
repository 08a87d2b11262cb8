//! Folders and tables, as people keep them.

use crate::sandbox::{PHOTOS, Sandbox};

fn assert_labels_follow_folders(sandbox: &Sandbox, run: &str) {
    for why in sandbox.json_lines(&format!("{run}/explanations.jsonl")) {
        let folder = why["image"].as_str().unwrap().rsplit(['/', '\\']).nth(1).unwrap();
        assert_eq!([&why["label"], &why["prediction"]], [folder, folder]);
    }
}

#[test]
fn folder_runs_with_no_config_and_the_written_one_repeats_it() {
    let sandbox = Sandbox::new().with_photos(10);
    for litter in
        ["photos/.DS_Store", "photos/red/Thumbs.db", "photos/red/._0.png", "photos/__MACOSX/a.png"]
    {
        sandbox.write(litter, "");
    }
    let (summary, warnings) = sandbox.run(&format!("--images photos {PHOTOS}"));
    assert!(
        summary.contains("24 training and 6 held-out")
            && summary.contains("Config: runs/photos/config.toml")
    );
    assert!(!warnings.contains("warning"), "{warnings}");
    assert_labels_follow_folders(&sandbox, "runs/photos");
    sandbox.run("--config runs/photos/config.toml --out again");
    assert_eq!(
        sandbox.bytes("again/explanations.jsonl"),
        sandbox.bytes("runs/photos/explanations.jsonl")
    );
}

#[test]
fn unreadable_pictures_are_skipped_listed_and_counted_unless_the_run_is_strict() {
    let sandbox = Sandbox::new().with_photos(10);
    sandbox.write("photos/blue/000.png", "");
    sandbox.write("photos/green/phone.HEIC", b"\0\0\0\x18ftypheic\0\0\0\0");
    let (summary, warnings) = sandbox.run(&format!("--images photos {PHOTOS}"));
    assert!(
        summary.contains("Skipped as unreadable: 2") && warnings.contains("HEIC is not supported")
    );
    assert!(
        sandbox.json("runs/photos/metrics.json")["skipped"][0]["image"]
            .as_str()
            .unwrap()
            .ends_with("000.png")
    );
    assert!(sandbox.text("runs/photos/report.html").contains("phone.HEIC"));
    assert_labels_follow_folders(&sandbox, "runs/photos");
    sandbox.refuses(1, &format!("--images photos --strict {PHOTOS}"), &["is unreadable"]);
}

#[test]
fn test_classes_are_matched_by_name_and_copies_and_tiny_classes_are_warned_of() {
    let sandbox = Sandbox::new().with_photos(4);
    for class in ["blue", "green", "red"] {
        sandbox.copy(&sandbox.path(&format!("photos/{class}")), &format!("split/train/{class}"));
    }
    for class in ["green", "red"] {
        sandbox.write(
            &format!("split/val/{class}/copy.png"),
            sandbox.bytes(&format!("photos/{class}/000.png")),
        );
    }
    let (_, warnings) = sandbox.run(&format!("--images split {PHOTOS}"));
    assert!(
        warnings.contains("also training images") && warnings.contains("blue (4)"),
        "{warnings}"
    );
    assert_labels_follow_folders(&sandbox, "runs/split");
    assert!(
        sandbox.json("runs/split/metrics.json")["balanced_accuracy"].is_null()
            && warnings.contains("no test picture")
    );
    sandbox.copy(&sandbox.path("photos/red"), "split/val/pink");
    sandbox.refuses(1, &format!("--images split {PHOTOS}"), &["\"pink\" has no training pictures"]);
}

#[test]
fn table_gives_the_same_run_however_a_spreadsheet_saved_it() {
    let sandbox = Sandbox::new().with_photos(8);
    let rows = ["blue", "green", "red"].into_iter().flat_map(|class| {
        (0..8).map(move |index| {
            format!(
                "photos/{class}/{index:03}.png,{class},{}\n",
                if index < 6 { "train" } else { "test" }
            )
        })
    });
    let rows: String = rows.collect();
    let clean = format!("path,label,split\n{rows}");
    let run = |table: &str| {
        sandbox.write("list.csv", table);
        sandbox.run(&format!("--images list.csv {PHOTOS}"));
        sandbox.text("runs/list/explanations.jsonl")
    };
    let expected = run(&clean);
    assert_eq!(expected.lines().count(), 6);
    assert_labels_follow_folders(&sandbox, "runs/list");
    for saved in [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        format!("sep=;\n{};;\n", clean.replace(',', ";")),
        format!("File name, Class, Split\n{}", rows.replace(',', " , ").replace('/', "\\")),
        rows.replace(',', "\t"),
        clean.replace("split", "partition"),
    ] {
        assert_eq!(run(&saved), expected, "{saved}");
    }
    for (wrong, words) in [
        (clean.replacen(",blue,", ",Blue,", 1), "differ only in case"),
        (clean.replacen(",blue,", ",,", 1), "row 2 has no label"),
        (clean.replacen(",blue,", ",#N/A,", 1), "row 2 has no label"),
        (clean.replacen(",train", ",later", 1), "row 2 has the split"),
        (
            clean.replacen("split", "split,note", 1).replacen(",train", ",train,\"blurry", 1),
            "row 2 opens a quote",
        ),
    ] {
        sandbox.write("list.csv", wrong);
        sandbox.refuses(1, &format!("--images list.csv {PHOTOS}"), &["list.csv", words]);
    }
}

#[test]
fn ids_take_their_names_from_a_file_or_else_zero_shot_is_left_out() {
    let sandbox = Sandbox::new().with_photos(6);
    for (class, id) in [("blue", "n01"), ("green", "n02"), ("red", "n010")] {
        sandbox.copy(&sandbox.path(&format!("photos/{class}")), &format!("ids/{id}"));
    }
    let zero_shot = || sandbox.json("runs/ids/metrics.json")["zero_shot_accuracy"].clone();
    assert!(
        sandbox.run(&format!("--images ids {PHOTOS}")).1.contains("only ids")
            && zero_shot().is_null()
    );
    sandbox.write(
        "names.txt",
        "\"n010\",\"red\",\"rose\"\r\nn02\t7\tgreen;lime\r\nn01 deep blue\r\nn99 unused\r\n",
    );
    sandbox.run(&format!("--images ids --names names.txt {PHOTOS} --out runs/ids"));
    assert!(zero_shot().is_number());
    assert_eq!(
        explain::Model::load(&sandbox.path("runs/ids")).unwrap().classes(),
        ["deep blue", "red", "green"]
    );
    sandbox.write("names.txt", "n01 blue\nn010 red\n");
    sandbox.refuses(1, &format!("--images ids --names names.txt {PHOTOS}"), &["names.txt", "n02"]);
}

#[test]
fn predict_writes_a_table_with_no_formulas_and_flags_the_picture_unlike_the_others() {
    let sandbox = Sandbox::new().with_photos(10);
    sandbox.write("concepts.txt", "=1+1\n@sum\n-fur\n+wings\n");
    sandbox.run(&format!("--images photos {PHOTOS}"));
    let stripes = image::GrayImage::from_fn(8, 8, |x, _| image::Luma([255 * (x % 2) as u8]));
    stripes.save(sandbox.path("=stripes.png")).unwrap();
    let call = "predict --model runs/photos =stripes.png photos/red/001.png";
    sandbox.write("labels.csv", "path,label\n");
    sandbox.refuses(2, &format!("{call} --csv labels.csv"), &["would replace labels.csv"]);
    sandbox.run("predict --model runs/photos photos/blue --csv table.csv");
    sandbox.run(&format!("{call} --csv table.csv"));
    let (printed, _) = sandbox.run(&call.replace("=stripes", "--csv =stripes"));
    assert_eq!(printed, sandbox.text("table.csv"));
    let rows: Vec<_> =
        csv::Reader::from_reader(printed.as_bytes()).into_records().map(Result::unwrap).collect();
    assert_eq!(
        [&rows[0][0], &rows[0][3], &rows[1][1], &rows[1][3]],
        ["'=stripes.png", "true", "red", "false"]
    );
    assert!(rows[1][6].starts_with('\''));
    let parts = rows[1].iter().skip(5).step_by(2).filter_map(|cell| cell.parse::<f32>().ok());
    assert!((parts.sum::<f32>() - rows[1][4].parse::<f32>().unwrap()).abs() < 1e-4);
    assert_eq!(sandbox.run(call).0.matches("unlike all the training images").count(), 1);
}

#[test]
fn split_folders_are_found_as_archives_leave_them_and_no_folder_is_dropped_in_silence() {
    let sandbox = Sandbox::new().with_photos(6);
    for (from, to) in [
        ("red", "seg_train/seg_train/red"),
        ("blue", "seg_train/seg_train/blue"),
        ("red", "seg_test/red"),
        ("green", "extra"),
    ] {
        sandbox.copy(&sandbox.path(&format!("photos/{from}")), &format!("set/{to}"));
    }
    sandbox.write("set/seg_train/seg_train/blue/twin.png", sandbox.bytes("photos/red/000.png"));
    let (summary, warnings) = sandbox.run(&format!("--images set {PHOTOS}"));
    assert!(summary.contains("2 classes, with 13 training and 6 test images"), "{summary}");
    assert!(
        warnings.contains("extra is not used") && warnings.contains("also in another class"),
        "{warnings}"
    );
    sandbox.copy(&sandbox.path("set/extra"), "photos/green/test");
    assert!(sandbox.run(&format!("--images photos {PHOTOS}")).1.contains("not as a split"));
}
