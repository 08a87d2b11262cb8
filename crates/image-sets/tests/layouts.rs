//! Tests datasets in the forms in which hubs, competitions and labelling tools hand them out.

use std::io::Write;
use std::path::Path;

use image_sets::{LayoutKind, Official, Reader, Split, Watcher};

/// A watcher that shows no progress and allows no large download.
struct Quiet;

impl Watcher for Quiet {
    fn progress(&self, _: &str, _: u64, _: u64) {}

    fn allows(&self, _: &str, _: u64) -> bool {
        false
    }
}

/// Creates a temporary folder of files. Each is given as `NAME`, which is empty, or as `NAME=TEXT`.
fn folder_with(files: &[&str]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for file in files {
        let (name, text) = file.split_once('=').unwrap_or((file, ""));
        std::fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

/// A dataset as text, for comparing with what a test expects.
#[derive(Debug)]
struct Summary {
    /// This lists each picture as `NAME:LABEL+LABEL`. A bar separates training from testing.
    pictures: String,
    /// This holds all the notes and warnings, one on each line.
    notes: String,
}

fn read(path: &Path) -> Result<Summary, String> {
    read_as(path, &Reader::default())
}

/// Finds the layout at `path` and reads the dataset. An error is returned as its message.
fn read_as(path: &Path, reader: &Reader) -> Result<Summary, String> {
    let cache = tempfile::tempdir().unwrap();
    let layout =
        reader.find_layout(path, cache.path(), &Quiet).map_err(|error| error.to_string())?;

    let test = layout.test.as_deref();
    let reader = Reader { validation: layout.validation.clone(), ..reader.clone() };
    let dataset = if layout.kind != LayoutKind::Folders {
        reader.table(&layout.train, test, layout.root.as_deref())
    } else {
        reader.folders(&layout.train, test)
    };
    let dataset = dataset.map_err(|error| error.to_string())?;

    let splits =
        [&dataset.train, &dataset.test].map(|split| list_pictures(split, &dataset.classes));
    let notes = [layout.notes, layout.warnings, dataset.notes].concat();
    Ok(Summary { pictures: splits.join(" | "), notes: notes.join("\n") })
}

/// Lists a split's pictures with their labels, and checks that each file exists.
fn list_pictures(split: &Split, classes: &[String]) -> String {
    let mut entries = Vec::new();
    for (row, picture) in split.pictures.iter().enumerate() {
        let path = picture.path().unwrap();
        assert!(path.is_file(), "{}", picture.name());

        let labels = split.label_sets.get(row).cloned().unwrap_or(vec![split.labels[row]]);
        let names: Vec<&str> = labels.iter().map(|&label| classes[label].as_str()).collect();
        entries.push(format!("{}:{}", path.file_stem().unwrap().display(), names.join("+")));
    }
    entries.join(" ")
}

/// Returns a zip archive that has a short file under each of these names.
fn zip_of(names: &[&str]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for name in names {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(b"pixels").unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// Wraps the bytes in gzip without compressing them, so that a test can still find them.
fn gzip_of(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Saves an archive under `name`, and reads the dataset in it.
fn read_archive(name: &str, bytes: &[u8]) -> Result<Summary, String> {
    let folder = folder_with(&[]);
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    read(&path)
}

// Most cases describe one of these two small datasets.
const TRAIN_AND_TEST: &str = "a:cat b:dog | c:cat";
const TRAIN_ONLY: &str = "a:cat b:dog | ";

#[test]
fn each_layout_gives_its_classes_and_splits_and_says_how() {
    let flat = ["train/a.jpg", "train/b.jpg", "test/c.jpg"];
    let with = |tables: &[&'static str]| [&flat[..], tables].concat();

    for (files, expected, expected_note) in [
        (
            with(&[
                "train/metadata.csv=file_name,label\na.jpg,cat\nb.jpg,dog",
                "test/metadata.csv=file_name,label\nc.jpg,Cat",
            ]),
            TRAIN_AND_TEST,
            "the test split",
        ),
        (
            with(&[concat!(
                "train/metadata.jsonl=",
                r#"{"file_name":"a.jpg","label":"cat"} "#,
                r#"{"file_name":"b.jpg","label":["dog"]}"#
            )]),
            TRAIN_ONLY,
            "test is not used",
        ),
        (
            with(&[
                "train/_classes.csv=filename, cat, dog\na.jpg, 1, 0\nb.jpg, 0, 1",
                "test/_classes.csv=filename, cat, dog\nc.jpg, 1, 0",
            ]),
            TRAIN_AND_TEST,
            "has a 1",
        ),
        (
            with(&[
                "train.csv=id,label\na,cat\nb,dog",
                "test.csv=id\nc",
                "sample_submission.csv=id,label\nc,dog",
            ]),
            TRAIN_ONLY,
            "test is not used",
        ),
        (
            with(&[
                "train.csv=My labels\n\nid;label\na.jpg;cat\nb.jpg;dog",
                "test.csv=id,label\nc,cat",
            ]),
            TRAIN_AND_TEST,
            "found by the ends",
        ),
        (
            vec![
                "images/a.png",
                "images/b.png",
                "masks/z.png",
                "labels.csv=image_id,class\na,cat\nb,dog",
            ],
            TRAIN_ONLY,
            "labels.csv",
        ),
        (
            vec![
                "a.png",
                "b.png",
                "c.png",
                "list.csv=path,label,split\na,cat,train\nb,dog,val\nc,cat,test",
            ],
            TRAIN_AND_TEST,
            "are trained on",
        ),
        (
            vec![
                "my set/TrainSet/cat/a.jpg",
                "my set/TrainSet/dog/b.jpg",
                "my set/TestSet/cat/c.jpg",
                "my set/valid/cat/d.jpg",
            ],
            "a:cat b:dog d:cat | c:cat",
            "1 validation pictures are trained on",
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
        let Summary { pictures, notes } = read(folder_with(&files).path()).unwrap();
        assert_eq!(pictures, expected, "{files:?}");
        assert!(notes.contains(expected_note), "{files:?}: {notes}");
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
            "(no, shot, dx) have the pictures and the labels; name them, \
             with --image-column 'shot' --label-column 'dx'",
        ),
        (vec!["train/good/a.jpg", "test/good/b.jpg", "test/crack/c.jpg"], "anomaly detection"),
        (
            vec!["p/1.jpg", "x.csv=path,label\nC:/a/1.jpg,cat\nC:/b/1.jpg,dog"],
            "both \"C:/a/1.jpg\"",
        ),
        (vec!["Cat/a.jpg", "cat/b.jpg", "dog/c.jpg"], "differ only in case"),
    ] {
        let message = read(folder_with(&files).path()).unwrap_err();
        assert!(message.contains(words), "{files:?}: {message}");
    }
}

#[test]
fn archive_is_read_as_its_folder_and_cannot_write_outside() {
    let zip = zip_of(&["set/cat/a.jpg", "set/dog/b.jpg", "__MACOSX/set/._a.jpg"]);
    assert_eq!(read_archive("set.zip", &zip).unwrap().pictures, TRAIN_ONLY);

    let escaping = zip_of(&["../a.jpg"]);
    assert!(read_archive("set.zip", &escaping).unwrap_err().contains("outside the folder"));

    let mut tar = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), Default::default()));
    tar.append_dir_all("set", folder_with(&["cat/a.jpg", "dog/b.jpg"]).path()).unwrap();
    let tar_gz = tar.into_inner().unwrap().finish().unwrap();
    assert_eq!(read_archive("download", &tar_gz).unwrap().pictures, TRAIN_ONLY);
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
    let folder = folder_with(&files);
    let open = |official: Official, root| {
        official.open(Some(&folder.path().join(root)), &folder.path().join("cache"), &Quiet)
    };
    let refusal = |official, root| open(official, root).unwrap_err().to_string();

    assert_eq!(open(Official::ImageNet, "ILSVRC").unwrap().test.labels, [1]);

    assert!(
        refusal(Official::ImageNet, "ILSVRC2012_img_train.tar").contains("an archive per class")
    );
    assert!(refusal(Official::Cifar10, "torch").contains("binary version"));
    assert!(!folder.path().join("cache").exists());
}

#[test]
fn tables_from_other_tools_and_computers_are_read_rightly() {
    let label_studio = r#"x.json=[
        {
            "id": 1,
            "data": {"image": "/data/upload/7/0123abcd-a.jpg"},
            "predictions": [{"choices": ["dog"]}],
            "annotations": [{"id": 9, "result": [{"value": {"choices": ["cat"]}}]}]
        },
        {
            "data": {"image": "/files/?d=b.jpg"},
            "annotations": [{"result": [{"value": {"choices": ["dog"]}}]}]
        }
    ]"#;
    let label_studio_min = r#"x.json=[
        {"image": "/data/upload/7/0123abcd-a.jpg", "choices": "cat"},
        {"image": "/files/?d=b.jpg", "choices": "dog"}
    ]"#;
    let coco = r#"x.json={
        "images": [{"id": 1, "file_name": "a.jpg"}, {"id": 2, "file_name": "b.jpg"}],
        "categories": [{"id": 5, "name": "cat"}, {"id": 6, "name": "dog"}],
        "annotations": [
            {"image_id": 1, "category_id": 5},
            {"image_id": 1, "category_id": 6},
            {"image_id": 1, "category_id": 5}
        ]
    }"#;

    for (table, expected) in [
        (label_studio, TRAIN_ONLY),
        (label_studio_min, TRAIN_ONLY),
        (coco, "a:cat+dog b: | "),
        (
            "x.csv=annotator,choice,id,image\n\
             1,cat,4,/data/upload/7/a.jpg\n1,dog,5,/data/upload/7/b.jpg",
            TRAIN_ONLY,
        ),
        (
            "x.csv=fname,label,is_valid\na.jpg,cat,False\nb.jpg,dog,False\nc.jpg,cat,True",
            TRAIN_AND_TEST,
        ),
        ("x.csv=file,class,xmin\na.jpg,cat,1\na.jpg,cat,7\nb.jpg,dog,1", TRAIN_ONLY),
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
        let folder = folder_with(&["a.jpg", "b.jpg", "c.jpg", "d.jpg", table]);
        assert_eq!(read(folder.path()).unwrap().pictures, expected, "{table}");
    }
}

#[test]
fn paths_from_another_computer_are_matched_by_their_longest_suffix() {
    let folder = folder_with(&[
        "1.jpg",
        "cat/1.jpg",
        "dog/1.jpg",
        "x.csv=file,label\nD:\\shoot\\dog\\1.jpg,dog\n/old/cat/1.jpg,cat\n/old/cow/1.jpg.x,cow",
    ]);

    let dataset = Reader::default().table(&folder.path().join("x.csv"), None, None).unwrap();

    let pictures = dataset.train.pictures;
    assert!(pictures[0].name().ends_with("dog/1.jpg"));
    assert_eq!(pictures[1].path().unwrap(), folder.path().join("cat/1.jpg"));
    assert!(!pictures[2].path().unwrap().exists());
}

#[test]
fn columns_that_the_user_names_are_used() {
    let named = |title: &str| Some(title.into());
    let columns = Reader {
        image_column: named("shot"),
        label_columns: vec!["dx".into()],
        split_column: named("use"),
        ..Reader::default()
    };
    let clinic = folder_with(&[
        "p1/a.jpg",
        "p1/b.jpg",
        "p2/c.jpg",
        "x.csv=shot,label,dx,use\na,1,cat,train\nb,1,dog,train\nc,2,cat,test",
    ]);
    assert_eq!(read_as(clinic.path(), &columns).unwrap().pictures, TRAIN_AND_TEST);
}

#[test]
fn excluded_and_unlabelled_pictures_are_left_out_and_counted() {
    let excluding = Reader {
        exclude: vec!["*_old.*".into(), "dog/raw".into(), "spare/".into()],
        ..Reader::default()
    };
    let messy = folder_with(&[
        "cat/a.jpg",
        "cat/a_old.jpg",
        "dog/b.jpg",
        "dog/raw/x.jpg",
        "spare/y.jpg",
        "no_label/z.jpg",
    ]);

    let Summary { pictures, notes } = read_as(messy.path(), &excluding).unwrap();

    assert_eq!(pictures, TRAIN_ONLY);
    assert!(notes.contains("3 pictures of"), "{notes}");
    assert!(notes.contains("1 pictures have no label"), "{notes}");
}

#[test]
fn class_with_only_test_pictures_is_accepted_if_the_splits_are_pooled() {
    let folder = folder_with(&["train/good/a.jpg", "test/good/b.jpg", "test/crack/c.jpg"]);
    let pooling = Reader { pools: true, ..Reader::default() };

    assert_eq!(read_as(folder.path(), &pooling).unwrap().pictures, "a:good | c:crack b:good");
}

/// Reads a dataset in which each `.png` is a black and white mask, and any other file a gradient.
fn read_with_masks(files: &[&str]) -> Result<Summary, String> {
    let mask = image::GrayImage::from_fn(16, 16, |x, y| [255 * u8::from(x > y)].into());
    let gradient = image::GrayImage::from_fn(16, 16, |x, y| [(16 * x + y) as u8].into());

    let folder = folder_with(files);
    for file in files {
        let image = if file.ends_with(".png") { &mask } else { &gradient };
        image.save_with_format(folder.path().join(file), image::ImageFormat::Png).unwrap();
    }
    read(folder.path())
}

#[test]
fn masks_are_left_out_and_pictures_need_no_extension() {
    let mixed =
        read_with_masks(&["cat/a.jpg", "cat/a.png", "dog/b", "dog/masks/b_mask.png"]).unwrap();
    assert_eq!(mixed.pictures, TRAIN_ONLY);
    assert!(mixed.notes.contains("2 files"), "{}", mixed.notes);

    let segmentation = read_with_masks(&["images/a.jpg", "masks/a_mask.png"]);
    assert!(segmentation.unwrap_err().contains("masks that outline"));

    let class_named_mask = read_with_masks(&["mask/a.jpg", "no_mask/a.jpg"]).unwrap();
    assert_eq!(class_named_mask.pictures, "a:mask a:no_mask | ");
}

#[test]
fn tar_is_read_through_its_members_and_links_to_its_checksum() {
    let mut archive = tar::Builder::new(Vec::new());
    archive.append_dir_all("cat", folder_with(&["a.jpg=pixels"]).path()).unwrap();
    let link_offset = archive.get_ref().len();

    let mut header = tar::Header::new_gnu();
    header.set_entry_type(tar::EntryType::Link);
    header.set_size(0);
    archive.append_link(&mut header, "dog/b.jpg", "cat/a.jpg").unwrap();
    let tar = archive.into_inner().unwrap();

    // A gzip file may consist of several members, one after another.
    let two_members = [gzip_of(&tar[..link_offset]), gzip_of(&tar[link_offset..])].concat();
    assert_eq!(read_archive("set", &two_members).unwrap().pictures, TRAIN_ONLY);

    // Only gzip's checksum can reveal a flipped bit in a file's content.
    let mut damaged = gzip_of(&tar);
    let content = damaged.windows(6).position(|window| window == b"pixels").unwrap();
    damaged[content] ^= 1;
    assert!(read_archive("set", &damaged).unwrap_err().contains("it is damaged"));

    // An entry that claims 5 GiB is refused by its header alone.
    header.set_entry_type(tar::EntryType::Regular);
    header.set_size(5 << 30);
    header.set_cksum();
    let refusal = read_archive("set", header.as_bytes()).unwrap_err();
    assert!(refusal.contains("in all; unpack it yourself"));
}

#[test]
fn zip_in_deflate64_is_read() {
    const DEFLATE: u8 = 8;
    const DEFLATE64: u8 = 9;
    // Each file has a local and a central header, with the method at these offsets.
    const HEADERS: [(&[u8], usize); 2] = [(b"PK\x03\x04", 8), (b"PK\x01\x02", 10)];

    // A short Deflate stream is valid Deflate64 too, so only the method's number has to change.
    let mut bytes = zip_of(&["cat/a.jpg", "dog/b.jpg"]);
    let mut old_methods = Vec::new();
    for start in 0..bytes.len() {
        for (signature, offset) in HEADERS {
            if bytes[start..].starts_with(signature) {
                old_methods.push(std::mem::replace(&mut bytes[start + offset], DEFLATE64));
            }
        }
    }

    assert_eq!(old_methods, [DEFLATE; 4]);
    assert_eq!(read_archive("set.zip", &bytes).unwrap().pictures, TRAIN_ONLY);
}

#[test]
fn cub_gives_the_attributes_that_are_asked_for_and_could_be_seen() {
    let folder = folder_with(&[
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
