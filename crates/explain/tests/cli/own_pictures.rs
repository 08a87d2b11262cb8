//! Folders and tables of pictures, as people keep them.

use image::{GrayImage, Luma};
use itertools::Itertools;

use crate::support::{
    COLOURS, GROUNDED, Sandbox, assert_close, assert_contains, assert_contains_all, assert_lacks,
    photo, string,
};

/// Checks that the label and the prediction of every test picture are the name of its folder.
#[track_caller]
fn assert_labels_follow_folders(sandbox: &Sandbox, run: &str) {
    for explanation in sandbox.explanations(run) {
        let folder = string(&explanation["image"]).rsplit(['/', '\\']).nth(1).unwrap();
        assert_eq!(explanation["label"], folder);
        assert_eq!(explanation["prediction"], folder);
    }
}

#[test]
fn folder_runs_with_no_config_and_the_written_one_repeats_it() {
    let sandbox = Sandbox::new().with_photos(10);
    for litter in [".DS_Store", "red/Thumbs.db", "red/._0.png", "__MACOSX/a.png"] {
        sandbox.write(&format!("photos/{litter}"), "");
    }

    let printed = sandbox.run(&format!("--images photos {GROUNDED}"));
    assert_contains(&printed.stdout, "24 training and 6 held-out");
    assert_contains(&printed.stdout, "Config: runs/photos/config.toml");
    assert_lacks(&printed.stderr, "warning");
    assert_labels_follow_folders(&sandbox, "runs/photos");

    sandbox.run("--config runs/photos/config.toml --out again");
    sandbox.assert_same_files("runs/photos", "again", &["explanations.jsonl"]);
}

#[test]
fn unreadable_pictures_are_skipped_listed_and_counted_unless_the_run_is_strict() {
    let sandbox = Sandbox::new().with_photos(10);
    sandbox.write("photos/blue/000.png", "");
    sandbox.write("photos/green/phone.HEIC", b"\0\0\0\x18ftypheic\0\0\0\0");

    let printed = sandbox.run(&format!("--images photos {GROUNDED}"));
    assert_contains(&printed.stdout, "Skipped as unreadable: 2");
    assert_contains(&printed.stderr, "HEIC is not supported");

    let skipped = &sandbox.metrics("runs/photos")["skipped"];
    assert!(string(&skipped[0]["image"]).ends_with("000.png"));
    assert_contains(&sandbox.text("runs/photos/report.html"), "phone.HEIC");
    assert_labels_follow_folders(&sandbox, "runs/photos");

    sandbox.refuses(1, &format!("--images photos --strict {GROUNDED}"), &["is unreadable"]);
}

#[test]
fn test_classes_are_matched_by_name_and_copies_and_tiny_classes_are_warned_of() {
    let sandbox = Sandbox::new().with_photos(4);
    let call = format!("--images split {GROUNDED}");

    // The test split lacks the first class, so matching by position would shift its labels.
    sandbox.copy("photos", "split/train");
    sandbox.copy("photos/green/000.png", "split/val/green/copy.png");
    sandbox.copy("photos/red/000.png", "split/val/red/copy.png");

    let warnings = sandbox.run(&call).stderr;
    assert_contains_all(&warnings, &["also training images", "blue (4)", "no test picture"]);
    assert_labels_follow_folders(&sandbox, "runs/split");
    assert!(sandbox.metrics("runs/split")["balanced_accuracy"].is_null());

    sandbox.copy("photos/red", "split/val/pink");
    sandbox.refuses(1, &call, &["\"pink\" has no training pictures"]);
}

/// Returns the rows of a table of 24 photos, of which 6 are for the test. It has no titles.
fn rows_with_a_split() -> String {
    let mut rows = String::new();
    for colour in COLOURS {
        for index in 0..8 {
            let split = if index < 6 { "train" } else { "test" };
            rows += &format!("{},{colour},{split}\n", photo(colour, index));
        }
    }
    rows
}

/// Trains on a table, and returns the text of the run's explanations.
fn explanations_from(sandbox: &Sandbox, table: &str) -> String {
    sandbox.write("list.csv", table);
    sandbox.run(&format!("--images list.csv {GROUNDED}"));
    sandbox.text("runs/list/explanations.jsonl")
}

#[test]
fn table_gives_the_same_run_however_a_spreadsheet_saved_it() {
    let sandbox = Sandbox::new().with_photos(8);
    let rows = rows_with_a_split();
    let plain = format!("path,label,split\n{rows}");

    let expected = explanations_from(&sandbox, &plain);
    assert_eq!(expected.lines().count(), 6);
    assert_labels_follow_folders(&sandbox, "runs/list");

    for variant in [
        format!("\u{feff}{}", plain.replace('\n', "\r\n")),
        format!("sep=;\n{};;\n", plain.replace(',', ";")),
        format!("File name, Class, Split\n{}", rows.replace(',', " , ").replace('/', "\\")),
        rows.replace(',', "\t"),
        plain.replace("split", "partition"),
    ] {
        assert_eq!(explanations_from(&sandbox, &variant), expected, "{variant}");
    }
}

#[test]
fn table_with_a_faulty_row_is_refused() {
    let sandbox = Sandbox::new().with_photos(8);
    let plain = format!("path,label,split\n{}", rows_with_a_split());
    let with_notes = plain.replacen("split", "split,note", 1);

    for (table, complaint) in [
        (plain.replacen(",blue,", ",Blue,", 1), "differ only in case"),
        (plain.replacen(",blue,", ",#N/A,", 1), "row 2 has no label"),
        (plain.replacen(",train", ",later", 1), "row 2 has the split"),
        (with_notes.replacen(",train", ",train,\"blurry", 1), "row 2 opens a quote"),
    ] {
        sandbox.write("list.csv", table);
        sandbox.refuses(1, &format!("--images list.csv {GROUNDED}"), &["list.csv", complaint]);
    }
}

#[test]
fn ids_take_their_names_from_a_file_or_else_zero_shot_is_left_out() {
    let sandbox = Sandbox::new().with_photos(6);
    sandbox.copy("photos/blue", "ids/n01");
    sandbox.copy("photos/green", "ids/n02");
    sandbox.copy("photos/red", "ids/n010");

    let notes = sandbox.run(&format!("--images ids {GROUNDED}")).stderr;
    assert_contains(&notes, "only ids");
    assert!(sandbox.metrics("runs/ids")["zero_shot_accuracy"].is_null());

    // Each line is written in another of the ways in which datasets list their names.
    let names = "\"n010\",\"red\",\"rose\"\r\n\
                 n02\t7\tgreen;lime\r\n\
                 n01 deep blue\r\n\
                 n99 unused\r\n";
    sandbox.write("names.txt", names);

    let call = format!("--images ids --names names.txt {GROUNDED}");
    sandbox.run(&format!("{call} --out runs/ids"));
    assert!(sandbox.metrics("runs/ids")["zero_shot_accuracy"].is_number());
    assert_eq!(sandbox.model("runs/ids").classes(), ["deep blue", "red", "green"]);

    sandbox.write("names.txt", "n01 blue\nn010 red\n");
    sandbox.refuses(1, &call, &["names.txt", "n02"]);
}

#[test]
fn predict_writes_a_table_with_no_formulas_and_flags_the_picture_unlike_the_others() {
    let sandbox = Sandbox::new().with_photos(10);

    // A spreadsheet would run each of these concepts as a formula, and the picture's name too.
    sandbox.write("concepts.txt", "=1+1\n@sum\n-fur\n+wings\n");
    let stripes = GrayImage::from_fn(8, 8, |x, _| Luma([255 * (x % 2) as u8]));
    stripes.save(sandbox.path("=stripes.png")).unwrap();
    sandbox.run(&format!("--images photos {GROUNDED}"));

    let predict = "predict --model runs/photos";
    let pictures = "=stripes.png photos/red/001.png";
    sandbox.write("labels.csv", "path,label\n");
    let over_labels = format!("{predict} {pictures} --csv labels.csv");
    sandbox.refuses(2, &over_labels, &["would replace labels.csv"]);

    // The second table replaces the first. A picture after a bare `--csv` is not a file to write.
    sandbox.run(&format!("{predict} photos/blue --csv table.csv"));
    sandbox.run(&format!("{predict} {pictures} --csv table.csv"));
    let table = sandbox.run(&format!("{predict} --csv {pictures}")).stdout;
    assert_eq!(table, sandbox.text("table.csv"));

    // The columns are image, prediction, probability, unfamiliar, logit and bias, and then a
    // concept and its contribution in turn.
    let records = csv::Reader::from_reader(table.as_bytes()).into_records();
    let (striped, red) = records.map(Result::unwrap).collect_tuple().unwrap();
    assert_eq!([&striped[0], &striped[3]], ["'=stripes.png", "true"]);
    assert_eq!([&red[1], &red[3]], ["red", "false"]);
    assert!(red[6].starts_with('\''));

    let bias_and_contributions = red.iter().skip(5).step_by(2);
    let total = bias_and_contributions.filter_map(|cell| cell.parse::<f64>().ok()).sum();
    assert_close(total, red[4].parse().unwrap(), 1e-4);

    let text = sandbox.run(&format!("{predict} {pictures}")).stdout;
    assert_eq!(text.matches("unlike all the training images").count(), 1);
}

#[test]
fn split_folders_are_found_as_archives_leave_them_and_no_folder_is_dropped_in_silence() {
    let sandbox = Sandbox::new().with_photos(6);
    sandbox.copy("photos/red", "set/seg_train/seg_train/red");
    sandbox.copy("photos/blue", "set/seg_train/seg_train/blue");
    sandbox.copy("photos/red/000.png", "set/seg_train/seg_train/blue/twin.png");
    sandbox.copy("photos/red", "set/seg_test/red");
    sandbox.copy("photos/green", "set/extra");

    let printed = sandbox.run(&format!("--images set {GROUNDED}"));
    assert_contains(&printed.stdout, "2 classes, with 13 training and 6 test images");
    assert_contains_all(&printed.stderr, &["extra is not used", "also in another class"]);

    sandbox.copy("set/extra", "photos/green/test");
    let warnings = sandbox.run(&format!("--images photos {GROUNDED}")).stderr;
    assert_contains(&warnings, "not as a split");
}
