//! Tests concept columns as people fill them in.

use std::sync::{Arc, Mutex};

use explain_base::Event;

use super::*;

/// What some columns teach, as text.
#[derive(Debug)]
struct Taught {
    /// Each lesson is `TEXT=ANSWERS`, with `y`, `n` or `?` for each row.
    lessons: Vec<String>,
    notes: String,
}

/// Teaches from columns that are written as `TITLE=CELL|CELL`. An error is returned as its message.
fn teach(titles: &[&str], written_columns: &[&str]) -> Result<Taught, String> {
    let mut columns = Columns::new();
    for written in written_columns {
        let (title, cells) = written.split_once('=').unwrap();
        columns.insert(title.into(), cells.split('|').map(String::from).collect());
    }
    let row_count = columns.values().map(Vec::len).max().unwrap();
    let names = (0..row_count).map(|row| row.to_string()).collect_vec();
    let titles = titles.iter().map(|title| title.to_string()).collect_vec();

    let notes = Arc::new(Mutex::new(String::new()));
    let heard = notes.clone();
    let progress = Progress::default().on_event(move |event| {
        if let Event::Note(note) = event {
            heard.lock().unwrap().push_str(note);
        }
    });

    let lessons = of_columns(&titles, &columns, &names, &vec![0; row_count], &progress);
    let lessons = lessons.map_err(|error| error.to_string())?;
    let lessons = lessons.iter().map(|lesson| describe(lesson, &names)).collect();
    Ok(Taught { lessons, notes: notes.lock().unwrap().clone() })
}

fn describe(lesson: &Lesson, names: &[String]) -> String {
    let letter = |name| match lesson.answers.get(name) {
        Some(true) => 'y',
        Some(false) => 'n',
        None => '?',
    };
    format!("{}={}", lesson.text, String::from_iter(names.iter().map(letter)))
}

#[test]
fn marks_are_read_as_people_mean_them_and_a_choice_is_told() {
    for (column, lesson, note) in [
        ("wet=1|0|?|NA", "wet=yn??", "\"?\" or \"NA\" is read as not known"),
        ("wet=1|-1|", "wet=yn?", "\"-1\" is read as no"),
        ("wet=1|-1|0", "wet=y?n", "\"-1\" is read as not known"),
        ("wet=x||NA", "wet=yn?", "\"x\" is read as yes, and a blank as no"),
    ] {
        for title in ["wet", "all"] {
            let taught = teach(&[title], &[column]).unwrap();
            assert_eq!(taught.lessons, [lesson]);
            assert!(taught.notes.contains(note), "{taught:?}");
        }
        assert!(teach(&[], &[column]).unwrap().notes.contains("could teach concepts: wet"));
    }
    assert_eq!(teach(&["all"], &["wet=1|0|"]).unwrap().notes, "");
}

#[test]
fn unclear_column_is_refused_with_its_values_and_the_advice_works() {
    let with_a_slip = format!("wet={}ys", "1|0|".repeat(10));

    for (column, value) in [("wet=1|0|x", "x"), (with_a_slip.as_str(), "ys")] {
        for title in ["wet", "all"] {
            let message = teach(&[title], &[column]).unwrap_err();
            assert!(message.contains(&format!("\"{value}\"")), "{message}");
            assert!(teach(&[title], &[&column.replace(value, "?")]).is_ok());
        }
    }
}

#[test]
fn all_names_the_columns_that_it_leaves_out() {
    let taught = teach(&["all"], &["wet=1|0|0", "grade=0|1|2", "seen=1|1|?"]).unwrap();
    assert_eq!(taught.lessons, ["wet=ynn"]);
    assert!(taught.notes.contains(r#"seen ("1", "?"), grade ("0", "1", "2")"#), "{taught:?}");

    assert!(teach(&["all"], &["grade=0|1|2"]).unwrap_err().contains("grade (\"0\""));
    assert_eq!(teach(&["grade"], &["grade=0|1|2"]).unwrap().lessons.len(), 3);
}

#[test]
fn spellings_of_a_value_are_one_concept_and_an_unknown_is_none() {
    let taught = teach(&["size"], &["size=2|2.0|Very big|very  big|?"]).unwrap();

    assert_eq!(taught.lessons, ["size: 2=yynn?", "size: very  big=nnyy?"]);
    assert!(taught.notes.contains("\"?\" is read as not known"));
}

#[test]
fn red_and_not_red_are_different_concepts() {
    let columns = ["red=1|0|0", "not red=0|1|0", "hue=red|not red|red"];
    let taught = teach(&["red", "not red", "hue", "Red"], &columns).unwrap();

    assert_eq!(taught.lessons, ["red=ynn", "not red=nyn", "hue: not red=nyn", "hue: red=yny"]);
}
