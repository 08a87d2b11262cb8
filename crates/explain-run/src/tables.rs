//! Explanations as a spreadsheet.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::Path;

use explain_base::files::cell;
use explain_base::output::{OutputKind, PREDICTION_COLUMNS, check_output, write_file};
use crate::{Explanation, Model, Result};

/// Writes CSV with a row per explanation, whose concepts go from the largest contribution down. Each of
/// the `classes` gets a column of its probabilities.
pub fn write_table(
    explanations: &[Explanation],
    classes: &[String],
    file: &mut dyn Write,
) -> io::Result<()> {
    // With several labels, a picture has a row for each that it gets, or one with no prediction.
    let rows = |why: &Explanation| match why.predictions.as_deref() {
        None => vec![why.clone()],
        Some([]) => {
            vec![Explanation { prediction: String::new(), concepts: Vec::new(), ..why.clone() }]
        }
        Some(all) => all
            .iter()
            .map(|one| Explanation {
                probabilities: why.probabilities.clone(),
                review: why.review,
                ..one.clone()
            })
            .collect(),
    };
    let explanations = &Vec::from_iter(explanations.iter().flat_map(rows));
    let longest = explanations.iter().map(|why| why.concepts.len()).max().unwrap_or(0);
    let mut titles = Vec::from_iter(PREDICTION_COLUMNS.split(',').map(String::from));
    titles.extend(
        (1..=longest).flat_map(|rank| [format!("concept_{rank}"), format!("contribution_{rank}")]),
    );
    // Last, so that the other columns stay where they are.
    let has_reviews = explanations.iter().any(|why| why.review.is_some());
    let width = titles.len();
    titles.extend(has_reviews.then(|| "review".into()));
    titles.extend(classes.iter().map(|class| format!("probability_{class}")));
    let mut table = csv::Writer::from_writer(Vec::new());
    table.write_record(&titles)?;
    for why in explanations {
        let unfamiliar = why.unfamiliar.map_or(String::new(), |flag| flag.to_string());
        let mut row =
            vec![cell(&why.image), cell(&why.prediction), why.probability.to_string(), unfamiliar];
        row.extend([why.logit, why.bias].map(|value| value.to_string()));
        let mut concepts: Vec<_> = why.concepts.iter().collect();
        concepts.sort_by(|a, b| b.contribution.total_cmp(&a.contribution));
        for concept in concepts {
            row.extend([cell(&concept.text), concept.contribution.to_string()]);
        }
        row.resize(width, String::new());
        row.extend(has_reviews.then(|| (why.review == Some(true)).to_string()));
        let chances: HashMap<_, _> =
            why.probabilities.iter().map(|it| (&it.class, it.probability)).collect();
        row.extend(
            classes.iter().map(|class| chances.get(class).map_or(String::new(), f32::to_string)),
        );
        table.write_record(&row)?;
    }
    // Written apart from the CSV writer, which would hide a closed pipe in an error of its own.
    file.write_all(&table.into_inner().map_err(|error| error.into_error())?)
}

/// Writes [the table](write_table) to a file, whole or not at all, and over no other kind of file.
pub fn save_table(explanations: &[Explanation], classes: &[String], path: &Path) -> Result<()> {
    write_file(path, OutputKind::Predictions, |file| write_table(explanations, classes, file))
}

fn code_titles(model: &Model) -> (Vec<String>, OutputKind) {
    let titles = Vec::from_iter(
        ["image".into()].into_iter().chain(model.concepts().iter().map(|text| cell(text))),
    );
    let kind = OutputKind::Codes(xxhash_rust::xxh3::xxh3_64(titles.concat().as_bytes()));
    (titles, kind)
}

/// Fails now if [`save_codes`] could not write there later.
pub fn check_codes(model: &Model, path: &Path) -> Result<()> {
    check_output(path, code_titles(model).1, &[])
}

/// Writes CSV with each explanation's [`Model::code_row`], over no file but such a table of the same concepts.
pub fn save_codes(model: &Model, explanations: &[Explanation], path: &Path) -> Result<()> {
    let (titles, kind) = code_titles(model);
    write_file(path, kind, |file| {
        let mut table = csv::Writer::from_writer(file);
        table.write_record(titles)?;
        for why in explanations {
            table.write_record(
                [cell(&why.image)]
                    .into_iter()
                    .chain(model.code_row(why).iter().map(f32::to_string)),
            )?;
        }
        table.flush()
    })
}
