//! Explanations as CSV files: a table of predictions, and a table of sparse codes.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::Path;

use explain_base::Result;
use explain_base::files::cell;
use explain_base::output::{OutputKind, PREDICTION_COLUMNS, check_output, write_file};
use explain_model::{ConceptContribution, Explanation, Model};
use xxhash_rust::xxh3::xxh3_64;

/// One row of the table of predictions.
struct Row<'a> {
    /// The explanation of the whole picture, which gives the probabilities and the review flag.
    picture: &'a Explanation,
    /// The decision that the row is about. With one label per picture, this is `picture` itself.
    decision: &'a Explanation,
    prediction: &'a str,
    concepts: &'a [ConceptContribution],
}

impl<'a> Row<'a> {
    fn new(picture: &'a Explanation, decision: &'a Explanation) -> Self {
        Self { picture, decision, prediction: &decision.prediction, concepts: &decision.concepts }
    }

    /// Returns a picture's rows. A multi-label model gives a row for each label that the picture
    /// gets, or one row without a prediction if it gets none.
    fn all_of(picture: &'a Explanation) -> Vec<Self> {
        match picture.predictions.as_deref() {
            None => vec![Self::new(picture, picture)],
            Some([]) => vec![Self { picture, decision: picture, prediction: "", concepts: &[] }],
            Some(labels) => labels.iter().map(|label| Self::new(picture, label)).collect(),
        }
    }
}

/// The columns of the table of predictions that depend on its rows and on the model.
struct Layout<'a> {
    /// The most concepts in any row. Each takes two columns.
    concept_count: usize,
    has_review: bool,
    classes: &'a [String],
}

impl Layout<'_> {
    fn titles(&self) -> Vec<String> {
        let mut titles: Vec<String> = PREDICTION_COLUMNS.split(',').map(String::from).collect();
        for rank in 1..=self.concept_count {
            titles.push(format!("concept_{rank}"));
            titles.push(format!("contribution_{rank}"));
        }

        // The optional columns come last, so that they do not move the others.
        if self.has_review {
            titles.push("review".into());
        }
        titles.extend(self.classes.iter().map(|class| format!("probability_{class}")));
        titles
    }

    fn cells(&self, row: &Row) -> Vec<String> {
        let decision = row.decision;
        let mut cells = vec![
            cell(&decision.image),
            cell(row.prediction),
            decision.probability.to_string(),
            decision.unfamiliar.map_or(String::new(), |flag| flag.to_string()),
            decision.logit.to_string(),
            decision.bias.to_string(),
        ];
        let concepts_end = cells.len() + 2 * self.concept_count;

        let mut concepts: Vec<_> = row.concepts.iter().collect();
        concepts.sort_by(|a, b| b.contribution.total_cmp(&a.contribution));
        for concept in concepts {
            cells.push(cell(&concept.statement()));
            cells.push(concept.contribution.to_string());
        }
        cells.resize(concepts_end, String::new());

        if self.has_review {
            let needs_review = row.picture.review == Some(true);
            cells.push(needs_review.to_string());
        }

        let listed = row.picture.probabilities.iter();
        let probabilities: HashMap<_, _> =
            listed.map(|entry| (&entry.class, entry.probability)).collect();
        for class in self.classes {
            cells.push(probabilities.get(class).map_or(String::new(), f32::to_string));
        }
        cells
    }
}

/// Writes predictions as CSV.
///
/// There is a row for each explanation, or with a multi-label model for each predicted label. Its
/// concepts are ordered from the largest contribution down. Each of `classes` gets a column of
/// probabilities.
pub fn write_table(
    explanations: &[Explanation],
    classes: &[String],
    file: &mut dyn Write,
) -> io::Result<()> {
    let rows: Vec<Row> = explanations.iter().flat_map(Row::all_of).collect();
    let layout = Layout {
        concept_count: rows.iter().map(|row| row.concepts.len()).max().unwrap_or(0),
        has_review: rows.iter().any(|row| row.picture.review.is_some()),
        classes,
    };

    let records = rows.iter().map(|row| layout.cells(row));
    write_csv(std::iter::once(layout.titles()).chain(records), file)
}

/// Writes records as CSV. The text is built in memory, because the CSV writer would hide a closed
/// pipe inside an error of its own.
pub(crate) fn write_csv(
    records: impl Iterator<Item = Vec<String>>,
    file: &mut dyn Write,
) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(Vec::new());
    for record in records {
        table.write_record(record)?;
    }

    let bytes = table.into_inner().map_err(|error| error.into_error())?;
    file.write_all(&bytes)
}

/// Saves [the table of predictions](write_table) at `path`.
///
/// The file is written whole or not at all. It may only replace another table of predictions.
pub fn save_table(explanations: &[Explanation], classes: &[String], path: &Path) -> Result<()> {
    write_file(path, OutputKind::Predictions, |file| write_table(explanations, classes, file))
}

/// Fails if [`save_codes`] could not write to `path`, so that this is known before any work.
pub fn check_codes(model: &Model, path: &Path) -> Result<()> {
    check_output(path, codes_kind(&code_titles(model)), &[])
}

/// Saves a CSV file with each explanation's [`Model::code_row`], which has a column per concept.
///
/// It may only replace a table of codes that has the same concepts.
pub fn save_codes(model: &Model, explanations: &[Explanation], path: &Path) -> Result<()> {
    let titles = code_titles(model);

    write_file(path, codes_kind(&titles), |file| {
        let mut table = csv::Writer::from_writer(file);
        table.write_record(&titles)?;

        for explanation in explanations {
            let mut cells = vec![cell(&explanation.image)];
            cells.extend(model.code_row(explanation).iter().map(f32::to_string));
            table.write_record(cells)?;
        }
        table.flush()
    })
}

fn code_titles(model: &Model) -> Vec<String> {
    let mut titles = vec!["image".to_owned()];
    titles.extend(model.concepts().iter().map(|text| cell(text)));
    titles
}

/// An earlier table of codes is recognised by a hash of its titles.
fn codes_kind(titles: &[String]) -> OutputKind {
    OutputKind::Codes(xxh3_64(titles.concat().as_bytes()))
}
