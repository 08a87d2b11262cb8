//! Datasets as hubs, competitions and labelling tools hand them out.

use std::io::Write;
use std::path::Path;

use image_sets::{Official, Reader, Watcher};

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
    read_as(path, &Reader::default())
}

fn read_as(path: &Path, reader: &Reader) -> Result<(String, String), String> {
    let cache = tempfile::tempdir().unwrap();
    let layout =
        reader.find_layout(path, cache.path(), &Quiet).map_err(|error| error.to_string())?;
    let (train, test) = (&layout.train, layout.test.as_deref());
    let dataset =
        if layout.is_table { reader.table(train, test, None) } else { reader.folders(train, test) }
            .map_err(|error| error.to_string())?;
    let listed = [&dataset.train, &dataset.test].map(|split| {
        let entry = |(row, picture): (usize, &image_sets::Picture)| {
            let labels = split.label_sets.get(row).cloned().unwrap_or(vec![split.labels[row]]);
            assert!(picture.path().unwrap().is_file(), "{}", picture.name());
            format!(
                "{}:{}",
                picture.path().unwrap().file_stem().unwrap().display(),
                Vec::from_iter(labels.iter().map(|&label| &*dataset.classes[label])).join("+")
            )
        };
        Vec::from_iter(split.pictures.iter().enumerate().map(entry)).join(" ")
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
            "found by the ends",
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
        (
            labelled("x.csv=no,shot,dx\n1,a,cat\n2,b,dog\n3,a,cat\n4,b,dog"),
            "(no, shot, dx) have the pictures and the labels; name them, with --image-column 'shot' --label-column 'dx'",
        ),
        (vec!["train/good/a.jpg", "test/good/b.jpg", "test/crack/c.jpg"], "anomaly detection"),
        (
            vec!["p/1.jpg", "x.csv=path,label\nC:/a/1.jpg,cat\nC:/b/1.jpg,dog"],
            "both \"C:/a/1.jpg\"",
        ),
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

#[test]
fn tables_from_other_tools_and_computers_are_read_rightly() {
    let task = r#"x.json=[{"id": 1, "data": {"image": "/data/upload/7/0123abcd-a.jpg"}, "predictions": [{"choices": ["dog"]}],
        "annotations": [{"id": 9, "result": [{"value": {"choices": ["cat"]}}]}]}, {"image": "/files/?d=b.jpg", "choices": "dog"}]"#;
    let coco = r#"x.json={"images": [{"id": 1, "file_name": "a.jpg"}, {"id": 2, "file_name": "b.jpg"}], "categories": [{"id": 5, "name": "cat"}, {"id": 6, "name": "dog"}],
        "annotations": [{"image_id": 1, "category_id": 5}, {"image_id": 1, "category_id": 6}, {"image_id": 1, "category_id": 5}]}"#;
    for (table, expected) in [
        (task, WHOLE),
        (coco, "a:cat+dog b: | "),
        (
            "x.csv=annotator,choice,id,image\n1,cat,4,/data/upload/7/a.jpg\n1,dog,5,/data/upload/7/b.jpg",
            WHOLE,
        ),
        ("x.csv=fname,label,is_valid\na.jpg,cat,False\nb.jpg,dog,False\nc.jpg,cat,True", SPLIT),
        ("x.csv=file,class,xmin\na.jpg,cat,1\na.jpg,cat,7\nb.jpg,dog,1", WHOLE),
        ("x.csv=file,class,xmin\na.jpg,cat,1\na.jpg,dog,7\nb.jpg,dog,1", "a:cat+dog b:dog | "),
        ("x.csv=file,label\na.jpg,0\nb.jpg,1\nc.jpg,-1", "a:0 b:1 | "),
        ("x.csv=file,label\na.jpg,cat\nb.jpg,dog\nc.jpg,cat.", "a:cat b:dog c:cat | "),
        ("x.csv=file,label\na.jpg,1\nb.jpg,-1", "a:1 b:-1 | "),
        ("x.csv=file,label\na.jpg,cat;wet\nb.jpg,\nc.jpg,dog", "a:cat+wet b: c:dog | "),
        ("x.csv=file,label\na.jpg,\"cat,wet\"\nb.jpg,dog", "a:cat+wet b:dog | "),
        ("x.csv=file,label\na.jpg,glass\nb.jpg,\"glass, dirty\"", "a:glass b:dirty+glass | "),
        (
            "x.csv=file,label\na.jpg,cat\nb.jpg,cat wet\nc.jpg,dog\nd.jpg,dog wet",
            "a:cat b:cat+wet c:dog d:dog+wet | ",
        ),
        (
            "x.csv=file,label\na.jpg,\"church, indoor\"\nb.jpg,hot dog\nc.jpg,dog",
            "a:church, indoor b:hot dog c:dog | ",
        ),
        ("x.csv=file,cat,dog\na.jpg,1,1\nb.jpg,0,1", "a:cat+dog b:dog | "),
    ] {
        assert_eq!(
            read(made(&["a.jpg", "b.jpg", "c.jpg", "d.jpg", table]).path()).unwrap().0,
            expected,
            "{table}"
        );
    }
    let folder = made(&[
        "1.jpg",
        "cat/1.jpg",
        "dog/1.jpg",
        "x.csv=file,label\nD:\\shoot\\dog\\1.jpg,dog\n/old/cat/1.jpg,cat\n/old/cow/1.jpg.x,cow",
    ]);
    let pictures =
        Reader::default().table(&folder.path().join("x.csv"), None, None).unwrap().train.pictures;
    assert!(
        pictures[0].name().ends_with("dog/1.jpg")
            && pictures[1].path() == Some(&folder.path().join("cat/1.jpg"))
            && !pictures[2].path().unwrap().exists()
    );
}

#[test]
fn users_word_settles_columns_exclusions_and_pooling() {
    let named = |title: &str| Some(title.into());
    let columns = Reader {
        image_column: named("shot"),
        label_columns: vec!["dx".into()],
        split_column: named("use"),
        ..Reader::default()
    };
    let clinic = made(&[
        "p1/a.jpg",
        "p1/b.jpg",
        "p2/c.jpg",
        "x.csv=shot,label,dx,use\na,1,cat,train\nb,1,dog,train\nc,2,cat,test",
    ]);
    assert_eq!(read_as(clinic.path(), &columns).unwrap().0, SPLIT);
    let excluding = Reader {
        exclude: vec!["*_old.*".into(), "dog/raw".into(), "spare/".into()],
        ..Reader::default()
    };
    let messy = made(&[
        "cat/a.jpg",
        "cat/a_old.jpg",
        "dog/b.jpg",
        "dog/raw/x.jpg",
        "spare/y.jpg",
        "no_label/z.jpg",
    ]);
    let (found, notes) = read_as(messy.path(), &excluding).unwrap();
    assert!(
        found == WHOLE
            && notes.contains("3 pictures of")
            && notes.contains("1 pictures have no label"),
        "{found}\n{notes}"
    );
    let good = made(&["train/good/a.jpg", "test/good/b.jpg", "test/crack/c.jpg"]);
    assert_eq!(
        read_as(good.path(), &Reader { pools: true, ..Reader::default() }).unwrap().0,
        "a:good | c:crack b:good"
    );
}

#[test]
fn masks_are_left_out_and_pictures_need_no_extension() {
    let with = |files: &[&str]| {
        let folder = made(files);
        for file in files {
            let is_mask = file.ends_with(".png");
            let image = image::GrayImage::from_fn(16, 16, |x, y| {
                [if is_mask { 255 * u8::from(x > y) } else { (16 * x + y) as u8 }].into()
            });
            image.save_with_format(folder.path().join(file), image::ImageFormat::Png).unwrap();
        }
        read(folder.path())
    };
    let (found, notes) =
        with(&["cat/a.jpg", "cat/a.png", "dog/b", "dog/masks/b_mask.png"]).unwrap();
    assert!(found == WHOLE && notes.contains("2 files"), "{found}\n{notes}");
    assert!(
        with(&["images/a.jpg", "masks/a_mask.png"]).unwrap_err().contains("masks that outline")
    );
    assert_eq!(with(&["mask/a.jpg", "no_mask/a.jpg"]).unwrap().0, "a:mask a:no_mask | ");
}

#[test]
fn tar_is_read_through_its_members_and_links_to_its_checksum() {
    let mut archive = tar::Builder::new(Vec::new());
    archive.append_dir_all("cat", made(&["a.jpg=pixels"]).path()).unwrap();
    let (mut link, cut) = (tar::Header::new_gnu(), archive.get_ref().len());
    link.set_entry_type(tar::EntryType::Link);
    link.set_size(0);
    archive.append_link(&mut link, "dog/b.jpg", "cat/a.jpg").unwrap();
    let (whole, folder) = (archive.into_inner().unwrap(), made(&[]));
    let packed = |bytes: &[u8]| {
        let mut member = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
        member.write_all(bytes).and_then(|()| member.finish()).unwrap()
    };
    let opened = |bytes: Vec<u8>| {
        std::fs::write(folder.path().join("set"), bytes).unwrap();
        read(&folder.path().join("set"))
    };
    assert_eq!(opened([packed(&whole[..cut]), packed(&whole[cut..])].concat()).unwrap().0, WHOLE);
    let mut damaged = packed(&whole);
    let at = damaged.windows(6).position(|window| window == b"pixels").unwrap();
    damaged[at] ^= 1;
    assert!(opened(damaged).unwrap_err().contains("it is damaged"));
    link.set_entry_type(tar::EntryType::Regular);
    link.set_size(5 << 30);
    link.set_cksum();
    assert!(opened(link.as_bytes().to_vec()).unwrap_err().contains("in all; unpack it yourself"));
}

#[test]
fn zip_in_deflate64_is_read() {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for name in ["cat/a.jpg", "dog/b.jpg"] {
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(b"pixels").unwrap();
    }
    // A short Deflate stream is Deflate64 too, so only the method's number changes.
    let (mut bytes, folder) = (archive.finish().unwrap().into_inner(), made(&[]));
    let mut methods = 0;
    for at in 0..bytes.len() - 4 {
        if let Some((_, offset)) = [(b"PK\x03\x04", 8), (b"PK\x01\x02", 10)]
            .iter()
            .find(|(mark, _)| bytes[at..].starts_with(*mark))
        {
            methods += std::mem::replace(&mut bytes[at + offset], 9);
        }
    }
    std::fs::write(folder.path().join("set.zip"), bytes).unwrap();
    assert_eq!((methods, &*read(&folder.path().join("set.zip")).unwrap().0), (4 * 8, WHOLE));
}

#[test]
fn cub_gives_the_attributes_that_are_asked_for_and_could_be_seen() {
    let folder = made(&[
        "images/x/a.jpg",
        "classes.txt=1 001.Gull\n2 002.Tern",
        "images.txt=1 x/a.jpg\n2 x/b.jpg\n3 x/c.jpg",
        "image_class_labels.txt=1 1\n2 2\n3 2",
        "train_test_split.txt=1 1\n2 1\n3 1",
        "attributes/attributes.txt=1 has_crest::red\n2 has_bill::long",
        "attributes/image_attribute_labels.txt=1 1 1 4 2.5\n1 2 1 4 2.5\n2 1 0 1 3.0\n3 1 0 3 1.0",
    ]);
    let dataset =
        Official::Cub.open(Some(folder.path()), &folder.path().join("cache"), &Quiet).unwrap();
    let columns = dataset.with_attributes(&["has_crest::red".into()]).unwrap().train.columns;
    assert_eq!(
        Vec::from_iter(columns),
        [("has_crest::red".into(), ["1", "", "0"].map(String::from).to_vec())]
    );
}
