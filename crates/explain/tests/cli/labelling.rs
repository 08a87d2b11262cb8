//! Labelling without a browser, training on the table that it gives, and searching.

use std::collections::HashMap;

use itertools::Itertools;

use crate::support::{
    GROUNDED, Sandbox, assert_close, assert_contains, assert_lacks, number, photo, string,
};

const LABEL: &str = "label photos --encoder tiny --classes red,green,blue";

type Row = HashMap<String, String>;

fn next(sandbox: &Sandbox, options: &str) -> Vec<Row> {
    sandbox.write("next.csv", sandbox.run(&format!("{LABEL} {options}")).stdout);
    sandbox.table("next.csv")
}

/// A photo's folder gives its colour, which the program is never told.
fn truthful_line(row: &Row) -> String {
    let colour = row["image"].split('/').nth(1).unwrap();
    format!("{},{colour},{}", row["image"], row["split"])
}

/// Answers `rounds` times ten questions, and returns the questions.
fn label_truthfully(sandbox: &Sandbox, rounds: usize, options: &str) -> Vec<Row> {
    let mut asked = Vec::new();
    for _ in 0..rounds {
        asked.extend(next(sandbox, &format!("--next 10 {options}")));
        let titles = ["image,label,split".to_owned()].into_iter();
        sandbox.write_lines("labels.csv", titles.chain(asked.iter().map(truthful_line)));
    }
    asked
}

#[test]
fn every_fifth_picture_is_for_testing_and_the_guesses_learn_from_the_others() {
    let sandbox = Sandbox::new().with_photos(40);
    assert_eq!(next(&sandbox, "--next 3"), next(&sandbox, "--next 3"));
    assert_ne!(next(&sandbox, "--next 3"), next(&sandbox, "--next 3 --seed 1"));
    assert!(!sandbox.exists("labels.csv"));

    let asked = label_truthfully(&sandbox, 3, "");
    assert!(asked.iter().map(|row| &row["image"]).all_unique());
    for (index, row) in asked.iter().enumerate() {
        assert_eq!(row["split"] == "test", index % 5 == 4);
        assert_eq!(row["split"] == "test", row["guess"].is_empty());
        assert_eq!(row["label"], "");
    }

    let rest = next(&sandbox, "--next 1000");
    assert_eq!(rest.len(), 90);
    for row in rest.iter().filter(|row| row["split"] == "train") {
        assert_contains(&row["image"], &format!("/{}/", row["guess"]));
    }

    // Wilson's interval for 6 of 6 starts at 0.6097.
    let said = sandbox.run(&format!("{LABEL} --next 0")).stderr;
    assert_contains(&said, "right on 6 of the 6 pictures");
    assert_contains(&said, "60% to 100%");
}

#[test]
fn pictures_for_testing_are_never_chosen_even_after_the_seed_changes() {
    let sandbox = Sandbox::new().with_photos(40);
    let tests_among = |rows: Vec<Row>| {
        let tests = rows.into_iter().filter(|row| row["split"] == "test");
        tests.map(|row| row["image"].clone()).sorted().collect_vec()
    };
    let reserved = tests_among(next(&sandbox, "--next 1000 --seed 1"));

    let mut asked = label_truthfully(&sandbox, 2, "--seed 1");
    asked.extend(next(&sandbox, "--next 1000 --seed 2"));
    assert_eq!(tests_among(asked), reserved);
}

#[test]
fn promises_of_a_labelled_table_rest_on_its_test_rows_alone() {
    let sandbox = Sandbox::new().with_photos(40);
    label_truthfully(&sandbox, 6, "");
    let train = |options: &str, run: &str| {
        let said = sandbox.run(&format!("--images labels.csv {GROUNDED} {options} --out {run}"));
        (sandbox.model(run), said.stderr)
    };

    let (model, said) = train("", "run");
    assert_contains(&said, "The training pictures were chosen");
    let counted = sandbox.explanations("run").iter().filter(|it| it["leaked"] != true).count();
    assert!((1..=counted).contains(&model.abstention().pictures()));

    let image = photo("red", 0);
    let declined = sandbox.run(&format!("predict --model run {image} --max-error 0.1"));
    assert_contains(&declined.stderr, "only the test split counts");

    sandbox.run("fix run --add snow --out fixed");
    assert_eq!(sandbox.model("fixed").abstention().pictures(), model.abstention().pictures());

    // Folds would test on chosen pictures, and learn from the random ones.
    let (model, said) = train("--folds 3", "folded");
    assert_contains(&said, "the model makes no promises");
    assert_eq!(model.abstention().threshold(0.5), None);
    let predicted = sandbox.predict("folded", &format!("{image} --max-error 0.5"));
    assert_eq!(predicted["review"], true);

    let (_, said) = train("--split-column none", "unsplit");
    assert_contains(&said, "the model makes no promises");

    let (model, said) = train("--set data.train_is_chosen=false", "overruled");
    assert_lacks(&said, "chosen");
    assert!(model.abstention().pictures() > counted);
}

#[test]
fn half_filled_table_trains_on_its_labelled_rows() {
    let sandbox = Sandbox::new().with_photos(12);
    let row = |(colour, index): (&str, usize)| match index {
        0 => format!("{},,", photo(colour, index)),
        1 => format!("{},,test", photo(colour, index)),
        2 => photo(colour, index),
        3..6 => format!("{},{colour},test", photo(colour, index)),
        _ => format!("{},{colour},train", photo(colour, index)),
    };
    let rows = ["red", "green", "blue"].into_iter().cartesian_product(0..12).map(row);
    sandbox.write_lines("labels.csv", ["image,label,split".into()].into_iter().chain(rows));

    let said = sandbox.run(&format!("--images labels.csv {GROUNDED} --out run")).stderr;
    assert_contains(&said, "9 pictures have no label");
    assert_lacks(&said, "chosen");
    assert_eq!(sandbox.metrics("run")["train_images"], 18);
    assert_eq!(sandbox.metrics("run")["test_images"], 9);

    sandbox.write("empty.csv", format!("image,label\n{},\n", photo("red", 0)));
    sandbox.refuses(
        1,
        "--images empty.csv",
        &["none of its pictures has a label", "explain label"],
    );
    sandbox.refuses(1, "--images photos/red", &["explain label"]);
}

#[test]
fn classes_and_tables_that_would_be_misread_are_refused() {
    let sandbox = Sandbox::new().with_photos(2);
    for (classes, phrase) in [
        ("red", "at least two"),
        ("red,Red", "twice"),
        ("red,NA", "missing label"),
        ("red,unlabelled", "missing label"),
        ("red,green;blue", "several labels"),
        ("red,=green", "formula"),
    ] {
        let command = format!("label photos --encoder tiny --next 1 --classes {classes}");
        sandbox.refuses(2, &command, &[phrase]);
    }

    let image = photo("red", 0);
    for (text, phrase) in [
        ("name,price\nsoap,3\n".to_owned(), "lacks the titles"),
        (format!("image,label,split\n{image},red,train\n{image},blue,train\n"), "disagree"),
        (format!("image,label,split\n{image},\"red,train\n"), "opens a quote"),
    ] {
        sandbox.write("labels.csv", &text);
        sandbox.refuses(1, &format!("{LABEL} --port 0"), &["labels.csv", phrase]);
        assert_eq!(sandbox.text("labels.csv"), text);
    }
}

#[test]
fn rows_that_were_edited_by_hand_are_read_as_a_run_would_read_them() {
    let sandbox = Sandbox::new().with_photos(3);
    sandbox.rename(&photo("red", 2), "photos/red/back\\slash.png");
    let lines = [
        "image,label,split".to_owned(),
        format!("./{},crimson,", photo("red", 0)),
        format!("{},?,train", photo("green", 0)),
        format!("{},,", photo("blue", 0)),
        "elsewhere.png,blue,train".to_owned(),
    ];
    sandbox.write_lines("labels.csv", lines);

    let said = sandbox.run(&format!("{LABEL} --next 100")).stderr;
    for phrase in ["slash.png", "folder for elsewhere.png", "no split", "class \"crimson\""] {
        assert_contains(&said, phrase);
    }

    let asked = next(&sandbox, "--next 100").into_iter().map(|row| row["image"].clone());
    let asked = asked.collect_vec();
    assert_eq!(asked.len(), 6);
    assert!(asked.contains(&photo("blue", 0)));
}

#[test]
fn search_ranks_by_the_cosine_of_the_embeddings() {
    let sandbox = Sandbox::new().with_photos(5);
    sandbox.write("query.txt", "sand");
    sandbox.run("embed --encoder tiny --texts query.txt --out query.npy");
    sandbox.run("embed --encoder tiny --images photos --out photos.npy");
    let cosines = sandbox.rows("photos.npy").dot(&sandbox.rows("query.npy").row(0));
    let expected = cosines.iter().sorted_by(|a, b| b.total_cmp(a));

    let found = sandbox.run("search photos sand --encoder tiny --json --top 4").json_lines();
    assert_eq!(found.len(), 4);
    for (found, &cosine) in found.iter().zip(expected) {
        assert_close(number(&found["similarity"]), cosine.into(), 1e-5);
    }

    let image = photo("blue", 3);
    let like = format!("search photos --like {image} --encoder tiny --json --top 5");
    let found = sandbox.run(&like).json_lines();
    assert_eq!(found[0]["image"], image);
    assert!(found.iter().all(|it| string(&it["image"]).contains("blue")));
}
