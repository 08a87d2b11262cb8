//! Datasets as hubs, competitions and labelling tools hand them out.

use std::io::Write;
use std::path::Path;

use image_sets::{Official, Watcher, find_layout, folders, table};

struct Quiet;

impl Watcher for Quiet {
    fn progress(&self, _: &str, _: u64, _: u64) {}

    fn allows(&self, _: &str, _: u64) -> bool {
        false
    }
}

/// Each file is `NAME` or `NAME=TEXT`.
fn made(files: &[&str]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for file in files {
        let (name, text) = file.split_once('=').unwrap_or((file, ""));
        std::fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

/// Each picture with its class, the test split after a bar, and then what was said.
fn read(path: &Path) -> Result<(String, String), String> {
    let cache = tempfile::tempdir().unwrap();
    let layout = find_layout(path, cache.path(), &Quiet).map_err(|error| error.to_string())?;
    let (train, test) = (&layout.train, layout.test.as_deref());
    let dataset = if layout.is_table { table(train, test, None) } else { folders(train, test) }
        .map_err(|error| error.to_string())?;
    let listed = [&dataset.train, &dataset.test].map(|split| {
        let entry = |(picture, &label): (&image_sets::Picture, &usize)| {
            assert!(picture.path().unwrap().is_file(), "{}", picture.name());
            format!(
                "{}:{}",
                picture.path().unwrap().file_stem().unwrap().display(),
                dataset.classes[label]
            )
        };
        Vec::from_iter(split.pictures.iter().zip(&split.labels).map(entry)).join(" ")
    });
    Ok((listed.join(" | "), [layout.notes, layout.warnings, dataset.notes].concat().join("\n")))
}

const SPLIT: &str = "a:cat b:dog | c:cat";
const WHOLE: &str = "a:cat b:dog | ";

#[test]
fn each_layout_gives_its_classes_and_splits_and_says_how() {
    let flat = ["train/a.jpg", "train/b.jpg", "test/c.jpg"];
    let with = |tables: &[&'static str]| [&flat[..], tables].concat();
    for (files, expected, said) in [
        (
            with(&[
                "train/metadata.csv=file_name,label\na.jpg,cat\nb.jpg,dog",
                "test/metadata.csv=file_name,label\nc.jpg,Cat",
            ]),
            SPLIT,
            "the test split",
        ),
        (
            with(&[
                r#"train/metadata.jsonl={"file_name":"a.jpg","label":"cat"} {"file_name":"b.jpg","label":["dog"]}"#,
            ]),
            WHOLE,
            "test is not used",
        ),
        (
            with(&[
                "train/_classes.csv=filename, cat, dog\na.jpg, 1, 0\nb.jpg, 0, 1",
                "test/_classes.csv=filename, cat, dog\nc.jpg, 1, 0",
            ]),
            SPLIT,
            "has a 1",
        ),
        (
            with(&[
                "train.csv=id,label\na,cat\nb,dog",
                "test.csv=id\nc",
                "sample_submission.csv=id,label\nc,dog",
            ]),
            WHOLE,
            "test is not used",
        ),
        (
            with(&[
                "train.csv=My labels\n\nid;label\na.jpg;cat\nb.jpg;dog",
                "test.csv=id,label\nc,cat",
            ]),
            SPLIT,
            "found by name",
        ),
        (
            vec![
                "images/a.png",
                "images/b.png",
                "masks/z.png",
                "labels.csv=image_id,class\na,cat\nb,dog",
            ],
            WHOLE,
            "labels.csv",
        ),
        (
            vec![
                "a.png",
                "b.png",
                "c.png",
                "list.csv=path,label,split\na,cat,train\nb,dog,val\nc,cat,test",
            ],
            SPLIT,
            "are trained on",
        ),
        (
            vec![
                "my set/TrainSet/cat/a.jpg",
                "my set/TrainSet/dog/b.jpg",
                "my set/TestSet/cat/c.jpg",
                "my set/valid/cat/d.jpg",
            ],
            SPLIT,
            "valid is not used",
        ),
        (vec!["bus/a.jpg", "train/b.jpg", "notes.csv=path,label\nx.jpg,y"], "a:bus b:train | ", ""),
        (
            vec![
                "train/café x/a.jpg",
                "train/1/b.jpg",
                "train/1.0/d.jpg",
                "test/Cafe\u{301}\u{a0}x/c.jpg",
            ],
            "b:1 d:1 a:café x | c:café x",
            "one class",
        ),
        (vec!["cat/a.jpg", "ｃａｔ/b.jpg", "dog/c.jpg"], "a:cat c:dog b:cat | ", "one class"),
    ] {
        let (found, notes) = read(made(&files).path()).unwrap();
        assert!(found == expected && notes.contains(said), "{files:?}: {found}\n{notes}");
    }
}

#[test]
fn what_is_unclear_is_named() {
    let labelled = |table| vec!["a.jpg", "b.jpg", table];
    for (files, words) in [
        (vec!["train/a.jpg", "test/b.jpg"], "holds the splits test, train"),
        (
            vec!["a.jpg", "x.csv=path,label\na.jpg,cat", "y.csv=path,label\na.jpg,dog"],
            "x.csv, y.csv",
        ),
        (vec!["one/a.jpg", "images/a.jpg", "x.csv=id,label\na,cat"], "in both"),
        (labelled("x.csv=id,label\nq,cat"), "data.root"),
        (labelled("x.csv=path,label\na.jpg,cat\nb.jpg,NA"), "row 3 has no label"),
        (labelled("x.csv=path,label\na.jpg,glass\nb.jpg,glass|dirty"), "row 3 has several labels"),
        (
            labelled("x.csv=path,label\na.jpg,glass\nb.jpg,\"glass, dirty\""),
            "row 3 has several labels",
        ),
        (labelled("x.csv=path,cat,dog\na.jpg,1,1\nb.jpg,0,1"), "row 2 has several labels"),
        (vec!["Cat/a.jpg", "cat/b.jpg", "dog/c.jpg"], "differ only in case"),
    ] {
        let message = read(made(&files).path()).unwrap_err();
        assert!(message.contains(words), "{files:?}: {message}");
    }
}

#[test]
fn archive_is_read_as_its_folder_and_cannot_write_outside() {
    let folder = made(&[]);
    let zipped = |names: &[&str]| {
        let mut archive =
            zip::ZipWriter::new(std::fs::File::create(folder.path().join("set.zip")).unwrap());
        for name in names {
            archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
            archive.write_all(b"pixels").unwrap();
        }
        archive.finish().unwrap();
        read(&folder.path().join("set.zip"))
    };
    assert_eq!(
        zipped(&["set/cat/a.jpg", "set/dog/b.jpg", "__MACOSX/set/._a.jpg"]).unwrap().0,
        WHOLE
    );
    assert!(zipped(&["../a.jpg"]).unwrap_err().contains("outside the folder"));

    let file = std::fs::File::create(folder.path().join("download")).unwrap();
    let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(file, Default::default()));
    archive.append_dir_all("set", made(&["cat/a.jpg", "dog/b.jpg"]).path()).unwrap();
    archive.into_inner().unwrap().finish().unwrap();
    assert_eq!(read(&folder.path().join("download")).unwrap().0, WHOLE);
}

#[test]
fn official_sets_open_from_kaggles_folder_and_other_editions_are_told_apart() {
    let files = [
        "ILSVRC/Data/CLS-LOC/train/n1/a.JPEG",
        "ILSVRC/Data/CLS-LOC/train/n2/b.JPEG",
        "ILSVRC/Data/CLS-LOC/val/c.JPEG",
        "LOC_val_solution.csv=id,box\nc,n2 1",
        "ILSVRC2012_img_train.tar",
        "torch/cifar-10-batches-py/batches.meta",
    ];
    let folder = made(&files);
    let open = |official: Official, root| {
        official.open(Some(&folder.path().join(root)), &folder.path().join("cache"), &Quiet)
    };
    assert_eq!(open(Official::ImageNet, "ILSVRC").unwrap().test.labels, [1]);
    assert!(
        open(Official::ImageNet, "ILSVRC2012_img_train.tar")
            .unwrap_err()
            .to_string()
            .contains("an archive per class")
    );
    assert!(open(Official::Cifar10, "torch").unwrap_err().to_string().contains("binary version"));
    assert!(!folder.path().join("cache").exists());
}
