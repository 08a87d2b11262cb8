//! `explain evaluate`, which tests a trained model on labelled pictures.

use std::io;
use std::path::{Path, PathBuf};

use clap::Args;
use explain::{Cautions, Context, Evaluation, Metrics};

use crate::failure::Failure;
use crate::options::heading::{CAUTION, INPUT, OUTPUT};
use crate::options::{DataArguments, ModelEncoder};
use crate::terminal::{print, say, where_to_look};

/// The arguments of `explain evaluate`.
#[derive(Args)]
pub struct EvaluateArguments {
    /// Labelled pictures: a folder, a table or an archive
    ///
    /// If the pictures are divided into splits, only the test split is used.
    /// For ready embeddings, give a config file whose [data] section names them.
    #[arg(value_name = "PATH", verbatim_doc_comment)]
    path: PathBuf,

    /// The model to test: a run's folder, or its model.safetensors
    #[arg(long, value_name = "RUN", help_heading = INPUT)]
    model: PathBuf,

    /// Another model to test on the same pictures, and to compare with
    #[arg(long, value_name = "RUN", help_heading = INPUT)]
    versus: Option<PathBuf>,

    #[command(flatten)]
    encoder: ModelEncoder,

    /// Print the metrics as JSON, instead of a summary
    #[arg(long, help_heading = OUTPUT)]
    json: bool,

    /// Also save the results and a report here, for the inspector to open
    #[arg(long, value_name = "DIR", help_heading = OUTPUT)]
    out: Option<PathBuf>,

    #[command(flatten)]
    data: DataArguments,

    #[command(flatten, next_help_heading = CAUTION)]
    cautions: Cautions,
}

/// Tests a model, saves the results if that is asked for, and prints them.
pub fn evaluate(arguments: &EvaluateArguments, context: &Context) -> Result<(), Failure> {
    let out = arguments.out.as_deref();
    if let Some(folder) = out {
        Evaluation::check_destination(folder)?;
    }

    let encoder = arguments.encoder.location();
    let evaluation = Evaluation::new(&arguments.model, encoder, context)?
        .with_cautions(arguments.cautions.clone())?;
    let other = match &arguments.versus {
        Some(model) => Some(open_other(model, encoder, context)?),
        None => None,
    };

    let run = evaluation.judge(&arguments.path, &arguments.data.overrides(), other.as_ref())?;
    if let Some(folder) = out {
        run.save(folder)?;
    }

    if arguments.json {
        return print_json(run.metrics(), out);
    }

    print(run.summary())?;
    if let Some(folder) = out {
        print(format!("\n{}", where_to_look(folder)))?;
    }
    Ok(())
}

/// Opens the model of `--versus`. Its encoder may differ, so `--encoder` is only a fallback.
fn open_other(
    model: &Path,
    encoder: Option<&str>,
    context: &Context,
) -> explain::Result<Evaluation> {
    match Evaluation::new(model, None, context) {
        Ok(with_its_own) if with_its_own.has_encoder() => Ok(with_its_own),
        _ => Evaluation::new(model, encoder, context),
    }
}

/// Prints the metrics, and keeps everything else off standard output.
fn print_json(metrics: &Metrics, saved_in: Option<&Path>) -> Result<(), Failure> {
    if let Some(folder) = saved_in {
        for line in where_to_look(folder).lines() {
            say(line);
        }
    }

    // The hashes of the pictures are long, and of use only to a saved run.
    let mut json = serde_json::to_value(metrics).map_err(io::Error::from)?;
    if let Some(fields) = json.as_object_mut() {
        fields.remove("contents");
    }
    print(format!("{json:#}"))
}
