//! Tests tables as people fill them in, and in any order of their rows.

use image_sets::{Dataset, LabelValues, Reader, Split};
use itertools::Itertools;

/// Reads a training table, and a test table if one is given, beside the pictures `a` to `d`.
fn read_tables(train: &str, test: Option<&str>, reader: &Reader) -> Result<Dataset, String> {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, text).unwrap();
        path
    };
    for name in ["a.jpg", "b.jpg", "c.jpg", "inner/d.jpg"] {
        write(name, "");
    }

    let test = test.map(|text| write("test.csv", text));
    let dataset = reader.table(&write("train.csv", train), test.as_deref(), None);
    dataset.map_err(|error| error.to_string())
}

fn read(table: &str) -> Result<Dataset, String> {
    read_tables(table, None, &Reader::default())
}

/// Lists each picture as `NAME:LABEL+LABEL`, in sorted order. A bar comes before the test split.
fn summary(dataset: &Dataset) -> String {
    let list = |split: &Split| {
        let mut entries = Vec::new();
        for (row, picture) in split.pictures.iter().enumerate() {
            let labels = split.label_sets.get(row).cloned().unwrap_or(vec![split.labels[row]]);
            let names = labels.iter().map(|&label| &dataset.classes[label]).join("+");
            let stem = picture.path().unwrap().file_stem().unwrap();
            entries.push(format!("{}:{names}", stem.display()));
        }
        entries.iter().sorted().join(" ")
    };
    format!("{} | {}", list(&dataset.train), list(&dataset.test))
}

#[test]
fn columns_of_labels_are_read_as_people_mean_them_and_a_choice_is_told() {
    for (rows, note) in [
        ("a.jpg,1,-1\nb.jpg,1,1", "\"-1\" is read as no"),
        ("a.jpg,x,\nb.jpg,X,x", "and a blank as no"),
        ("a.jpg,1\nb.jpg,1,1", "a blank is read as no"),
        ("a.jpg,Y,N\nb.jpg,1.00,TRUE", "has a 1"),
    ] {
        let dataset = read(&format!("file,red,not red\n{rows}")).unwrap();

        assert_eq!(summary(&dataset), "a:red b:not red+red | ");
        assert!(dataset.notes.join("\n").contains(note), "{:?}", dataset.notes);
    }
}

#[test]
fn finding_is_yes_no_or_unknown_and_any_other_value_is_refused() {
    let read_cell = |cell: &str, values: &[&str]| {
        let reader = Reader {
            label_columns: vec!["cat".into(), "dog".into()],
            label_values: LabelValues::parse(&values.iter().map(|&it| it.into()).collect_vec())?,
            ..Reader::default()
        };
        let table = format!("file,cat,dog\na.jpg,1,0\nb.jpg,0,{cell}\nc.jpg,0,1");
        let train = read_tables(&table, None, &reader)?.train;
        Ok::<_, String>((train.label_sets.get(1).cloned(), train.unknown_labels.get(1).cloned()))
    };
    let no = Ok((Some(vec![]), Some(vec![])));
    let unknown = Ok((Some(vec![]), Some(vec![1])));

    assert_eq!(read_cell("", &[]), no);
    assert_eq!(read_cell("?", &[]), unknown);
    assert_eq!(read_cell("-1", &[]), unknown);
    assert_eq!(read_cell("-1.0", &["-1=no"]), no);
    assert_eq!(read_cell("", &["blank=unknown"]), unknown);
    assert_eq!(read_cell("2", &["2=Unknown"]), unknown);

    for cell in ["x", "2"] {
        let expected = format!("row 3 has neither 0 nor 1 under \"dog\", but \"{cell}\"");
        assert!(read_cell(cell, &[]).unwrap_err().contains(&expected));
    }
}

#[test]
fn question_mark_is_no_class_and_a_label_without_pictures_is_named() {
    let unsure = read("file,label\na.jpg,0\nb.jpg,1\nc.jpg,?").unwrap();
    assert_eq!(summary(&unsure), "a:0 b:1 | ");
    assert!(unsure.notes[0].contains("have no label, but \"?\""));

    let characters = read("file,label\na.jpg,a\nb.jpg,!\nc.jpg,?").unwrap();
    assert_eq!(summary(&characters), "a:a b:! c:? | ");

    let unused = read("file,cat,dog,owl\na.jpg,1,0,0\nb.jpg,0,1,0").unwrap();
    assert!(unused.notes.join("\n").contains("has these labels: owl"));
}

#[test]
fn titles_that_differ_only_in_a_hyphen_name_different_columns() {
    let reader = Reader { label_columns: vec!["A".into(), "A-".into()], ..Reader::default() };
    let dataset = read_tables("file,A,A-\na.jpg,1,0\nb.jpg,0,1", None, &reader).unwrap();

    assert_eq!(summary(&dataset), "a:A b:A- | ");
}

#[test]
fn splits_are_read_in_any_spelling() {
    for table in [
        "file,label,split\na.jpg,cat,Training set\nb.jpg,dog,ＴＲＡＩＮ\nc.jpg,cat,Test_Set\u{a0}",
        "file,label,is_test\na.jpg,cat,0.00\nb.jpg,dog,N\nc.jpg,cat,01",
    ] {
        assert_eq!(summary(&read(table).unwrap()), "a:cat b:dog | c:cat");
    }
}

#[test]
fn column_that_one_table_lacks_is_missing_there_and_not_blank() {
    let train = "file,label,wet\na.jpg,cat,\nb.jpg,dog,x";
    let dataset = read_tables(train, Some("file,label\nc.jpg,cat"), &Reader::default()).unwrap();

    assert_eq!(dataset.train.columns["wet"], ["", "x"]);
    assert_eq!(dataset.test.columns["wet"], ["NA"]);
}

#[test]
fn order_of_rows_changes_neither_the_classes_nor_what_is_found() {
    for (titles, rows, expected) in [
        (
            "file,label\n",
            &["a.jpg,owl", "b.jpg,cat.", "c.jpg,cat"][..],
            Some("a:owl b:cat c:cat | "),
        ),
        (
            "file,label\n",
            &["a.jpg,owl;cat", "a.jpg,cat;owl", "b.jpg,owl"],
            Some("a:cat+owl b:owl | "),
        ),
        // Two paths end as the third does, but that one has more of its picture's path.
        (
            "file,label\n",
            &["C:/x/d.jpg,cat", "C:/y/d.jpg,cat", "C:/inner/d.jpg,owl"],
            Some("d:cat d:cat d:owl | "),
        ),
        // A row without a split must not hide the splits of the others.
        ("", &["a.jpg,cat,", "b.jpg,owl,train", "c.jpg,cat,test"], None),
    ] {
        for order in rows.iter().permutations(rows.len()) {
            let table = format!("{titles}{}", order.iter().join("\n"));
            let dataset = read(&table).ok();

            assert_eq!(dataset.as_ref().map(summary).as_deref(), expected, "{table}");
            assert!(dataset.is_none_or(|dataset| dataset.classes == ["cat", "owl"]));
        }
    }
}

#[test]
fn rows_of_one_picture_are_merged_alike_in_any_order() {
    for order in ["a.jpg,cat,,0", "a.jpg,cat,P1,1", "a.jpg,cat,NA,?"].iter().permutations(3) {
        let dataset =
            read(&format!("file,label,patient,wet\n{}", order.iter().join("\n"))).unwrap();

        assert_eq!(dataset.train.columns["patient"], ["P1"]);
        assert_eq!(dataset.train.columns["wet"], ["1"]);
        assert!(dataset.notes.join("\n").contains("disagree under wet."));
    }
}

#[test]
fn one_foreign_path_in_a_long_table_is_found_in_any_row() {
    for position in [0, 1, 2] {
        let mut rows = vec!["a.jpg,cat"; 300];
        rows[position] = "C:/inner/d.jpg,owl";
        let dataset = read(&format!("file,label\n{}", rows.join("\n"))).unwrap();

        assert!(dataset.train.pictures.iter().all(|picture| !picture.name().contains("C:")));
    }
}
