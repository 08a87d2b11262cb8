//! Datasets listed in a CSV file, as spreadsheets save it.

use std::collections::BTreeSet;
use std::path::Path;

use crate::walk::has_picture_extension;
use crate::{Dataset, Error, Picture, read_text};

const PATH_TITLES: [&str; 7] =
    ["path", "file", "filename", "filepath", "image", "imagepath", "picture"];
const LABEL_TITLES: [&str; 3] = ["label", "class", "category"];
const SPLIT_TITLES: [&str; 3] = ["split", "set", "subset"];

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Train,
    Validation,
    Test,
}

impl Part {
    fn named(name: &str) -> Option<Self> {
        match name.to_lowercase().as_str() {
            "train" | "training" => Some(Self::Train),
            "val" | "valid" | "validation" => Some(Self::Validation),
            "test" | "testing" => Some(Self::Test),
            _ => None,
        }
    }
}

struct Row {
    picture: Picture,
    label: String,
    part: Part,
}

/// Reads the columns `path`, `label` and optionally `split` of `train`, and of `test`, whose rows
/// are all for testing. Paths are relative to `root`, or else to their file. Validation rows are
/// the test split if there is no other, and are otherwise trained on.
pub fn table(train: &Path, test: Option<&Path>, root: Option<&Path>) -> Result<Dataset, Error> {
    let mut rows = read(train, root)?;
    if let Some(test) = test {
        rows.extend(read(test, root)?.into_iter().map(|row| Row { part: Part::Test, ..row }));
    }
    let has_test = rows.iter().any(|row| row.part == Part::Test);
    let is_test = |row: &Row| row.part == if has_test { Part::Test } else { Part::Validation };
    let labels: BTreeSet<_> = rows.iter().map(|row| row.label.clone()).collect();
    let mut dataset = Dataset::empty(labels.into_iter().collect());
    dataset.check_spellings(train)?;
    for row in rows {
        let label = dataset.classes.partition_point(|class| *class < row.label);
        let split = if is_test(&row) { &mut dataset.test } else { &mut dataset.train };
        split.push(row.picture, label);
    }
    Ok(dataset)
}

fn read(path: &Path, root: Option<&Path>) -> Result<Vec<Row>, Error> {
    let (text, beside) = (read_text(path)?, path.with_file_name(""));
    // Spreadsheets in much of the world part their cells with semicolons.
    let mut readings = [b',', b';', b'\t'].into_iter().filter_map(|delimiter| {
        let mut settings = csv::ReaderBuilder::new();
        settings.delimiter(delimiter).has_headers(false).flexible(true).trim(csv::Trim::All);
        let records = settings.from_reader(text.as_bytes()).into_records().map_while(Result::ok);
        let is_content = |record: &csv::StringRecord| {
            record.iter().any(|cell| !cell.is_empty()) && !record[0].starts_with("sep=")
        };
        let mut records = records.filter(is_content).peekable();
        Some((Columns::of(records.peek()?)?, records))
    });
    let no_titles = || {
        Error::layout(
            path,
            "its first row does not name each column once; title them path, label and optionally split",
        )
    };
    let (mut columns, records) = readings.next().ok_or_else(no_titles)?;
    let records: Vec<_> = records.skip(columns.are_titled.into()).collect();
    // A column that holds nothing but splits is the split, whatever its title.
    let holds_splits = |&column: &usize| {
        column != columns.label
            && records.iter().all(|record| record.get(column).and_then(Part::named).is_some())
    };
    columns.split = columns.split.or_else(|| (0..columns.count).find(holds_splits));
    let row = |record: csv::StringRecord| {
        columns.row(&record, root.unwrap_or(&beside)).map_err(|problem| {
            let line = record.position().map_or(0, csv::Position::record) + 1;
            Error::layout(path, format!("row {line} {problem}"))
        })
    };
    let rows: Vec<Row> = records.into_iter().map(row).collect::<Result<_, _>>()?;
    if rows.is_empty() {
        return Err(Error::layout(path, "it lists no pictures; add a row for each"));
    }
    Ok(rows)
}

struct Columns {
    path: usize,
    label: usize,
    split: Option<usize>,
    count: usize,
    are_titled: bool,
}

impl Columns {
    fn of(first: &csv::StringRecord) -> Option<Self> {
        let count = first.len();
        if count >= 2 && has_picture_extension(Path::new(&first[0])) {
            let split = first.get(2).filter(|cell| !cell.is_empty()).map(|_| 2);
            return Some(Self { path: 0, label: 1, split, count, are_titled: false });
        }
        let titles: Vec<_> =
            first.iter().map(|cell| cell.to_lowercase().replace([' ', '_'], "")).collect();
        let place = |name: &&str| titles.iter().position(|title| title == name);
        let last_place = |name: &&str| titles.iter().rposition(|title| title == name);
        let find = |names: &[&str]| names.iter().find_map(place);
        let mut known = PATH_TITLES.iter().chain(&LABEL_TITLES).chain(&SPLIT_TITLES);
        known.all(|name| place(name) == last_place(name)).then_some(Self {
            path: find(&PATH_TITLES)?,
            label: find(&LABEL_TITLES)?,
            split: find(&SPLIT_TITLES),
            count,
            are_titled: true,
        })
    }

    fn row(&self, record: &csv::StringRecord, root: &Path) -> Result<Row, String> {
        if record.iter().skip(self.count).any(|cell| !cell.is_empty()) {
            return Err(
                "has more cells than the first row; put a cell that holds a separator in quotes"
                    .into(),
            );
        }
        let later_lines = record.iter().flat_map(|cell| cell.split(['\n', '\r']).skip(1));
        if later_lines
            .flat_map(|line| line.split([',', ';', '\t']))
            .any(|text| has_picture_extension(Path::new(text.trim())))
        {
            return Err("opens a quote that swallows the rows after it; close the quote".into());
        }
        let cell = |column, title| match record.get(column).unwrap_or_default() {
            "" | "#N/A" | "#REF!" | "#VALUE!" | "#NAME?" | "#DIV/0!" => {
                Err(format!("has no {title}; fill it in, or remove the row"))
            }
            text if text.contains(['\n', '\r']) => {
                Err(format!("has a line break in its {title}; remove it, or close the quote"))
            }
            text => Ok(text),
        };
        let split = self.split.map_or(Ok("train"), |column| cell(column, "split"))?;
        let part = Part::named(split)
            .ok_or_else(|| format!("has the split \"{split}\"; write train, val or test"))?;
        // A list made on Windows parts its folders with backslashes.
        let picture = Picture::file(&root.join(cell(self.path, "path")?.replace('\\', "/")));
        let label = cell(self.label, "label")?.split_whitespace().collect::<Vec<_>>().join(" ");
        Ok(Row { picture, label, part })
    }
}
