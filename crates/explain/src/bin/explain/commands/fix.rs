//! `explain fix`, which trains a run again with the user's corrections.

use std::path::PathBuf;

use clap::Args;
use explain::{Context, Destination, Edits, Measures, Relabel, Run};
use explain_base::numbers::percent;

use crate::failure::Failure;
use crate::options::heading::OUTPUT;
use crate::terminal::{print, where_to_look};

const PICTURES: &str = "Corrections to the training pictures";
const CONCEPTS: &str = "Corrections to the concepts";

/// The arguments of `explain fix`.
#[derive(Args)]
pub struct FixArguments {
    /// The folder of the run to correct, which is not changed
    #[arg(value_name = "RUN")]
    folder: PathBuf,

    /// Make the model ignore a mark, such as a watermark, or a trait, such as a site
    ///
    /// "explain audit" lists those that it finds, each with its id.
    #[arg(long, value_name = "ID", help_heading = PICTURES, verbatim_doc_comment)]
    ignore: Vec<String>,

    /// Give a training picture another class
    ///
    /// With multi-label data, CLASS is a label to add, or "not LABEL" to remove one.
    #[arg(long, num_args = 2, value_names = ["PICTURE", "CLASS"])]
    #[arg(help_heading = PICTURES, verbatim_doc_comment)]
    relabel: Vec<String>,

    /// Leave a picture out of the training set
    #[arg(long, value_name = "PICTURE", help_heading = PICTURES)]
    leave_out: Vec<String>,

    /// Remove a concept from those that the model may use
    #[arg(long, value_name = "TEXT", help_heading = CONCEPTS)]
    ban: Vec<String>,

    /// Add a concept to those that the model may use
    #[arg(long, value_name = "TEXT", help_heading = CONCEPTS)]
    add: Vec<String>,

    /// The folder in which to save the new run
    #[arg(long, value_name = "DIR", help_heading = OUTPUT)]
    out: PathBuf,
}

/// Trains and saves the corrected run, and prints its summary beside the old run's score.
pub fn fix(arguments: FixArguments, context: &Context) -> Result<(), Failure> {
    let edits = Edits {
        ignore: arguments.ignore,
        exclude: arguments.ban,
        add: arguments.add,
        relabel: relabellings(&arguments.relabel),
        leave_out: arguments.leave_out,
        ..Edits::default()
    };
    let destination = Destination::Named(arguments.out);

    let original = Run::open(&arguments.folder, context)?;
    let fixed = original.fix(&edits, &destination, context)?;
    let folder = fixed.save_to(&destination)?;

    print(format!("{}\n", fixed.summary()))?;
    print(score_before(&original.metrics().measures))?;
    print(where_to_look(&folder))
}

/// Clap gives the values of every `--relabel` in one list: a picture, its class, and so on.
fn relabellings(values: &[String]) -> Vec<Relabel> {
    let pairs = values.chunks_exact(2);
    pairs.map(|pair| Relabel { image: pair[0].clone(), label: pair[1].clone() }).collect()
}

fn score_before(measures: &Measures) -> String {
    // The accuracy of an older multi-label run counted answers and not pictures, so only the mean
    // average precision is always comparable.
    match measures.mean_average_precision.map(percent) {
        Some(precision) => format!("Before this fix, the mean average precision was {precision}."),
        None => format!("Before this fix, the accuracy was {}.", percent(measures.accuracy)),
    }
}
