//! `explain label`, which helps a user to label a folder of pictures.

use std::io;
use std::path::PathBuf;

use clap::Args;
use explain::{Context, Labeller, LabellerOptions};
use explain_run::{Adviser, write_next_pictures};

use crate::failure::Failure;
use crate::options::heading::{INPUT, OUTPUT};
use crate::options::{Overrides, ServerArguments, destination};
use crate::terminal::{print, shown};

const MODEL: &str = "Model";

/// The arguments of `explain label`.
#[derive(Args)]
pub struct LabelArguments {
    /// The folder of pictures, which may have subfolders
    #[arg(value_name = "PICTURES")]
    pictures: PathBuf,

    /// The classes, with commas between them
    ///
    /// Plain words, such as "glass bottle", give the best first guesses. Classes that the
    /// table has already need not be named again.
    #[arg(long, value_name = "A,B", help_heading = INPUT, verbatim_doc_comment)]
    #[arg(value_delimiter = ',')]
    classes: Vec<String>,

    /// The table that keeps the labels, which is made if it does not exist
    #[arg(long, default_value = "labels.csv", value_name = "FILE", help_heading = OUTPUT)]
    labels: PathBuf,

    /// Print the next N pictures and their guesses as CSV, and start no server
    ///
    /// The columns are image, label, split and guess. Fill in each label, and add the first
    /// three columns to the table. A picture whose split is "test" has no guess.
    #[arg(long, value_name = "N", help_heading = OUTPUT, verbatim_doc_comment)]
    #[arg(conflicts_with_all = ["port", "token", "out", "concepts"])]
    next: Option<usize>,

    /// The folder for a model that the page trains [default: runs/NAME, after the table]
    #[arg(long, value_name = "DIR", help_heading = OUTPUT)]
    out: Option<PathBuf>,

    /// The seed of the random choices [default: 0]
    #[arg(long, value_name = "N", help_heading = MODEL)]
    seed: Option<u32>,

    /// The pretrained model that embeds pictures [default: siglip2]
    #[arg(long, value_name = "ID_OR_DIR", help_heading = MODEL)]
    encoder: Option<String>,

    /// A file of the words that the trained model's explanations may use
    #[arg(long, value_name = "FILE", help_heading = MODEL)]
    concepts: Option<PathBuf>,

    /// Set any key of the config, as in coding.sparsity=5
    #[arg(long = "set", value_name = "KEY=VALUE", help_heading = MODEL)]
    overrides: Vec<String>,

    #[command(flatten)]
    server: ServerArguments,
}

/// Serves the labelling pages until the user stops the program, or prints the next pictures.
pub fn label(arguments: &LabelArguments, context: &Context) -> Result<(), Failure> {
    let options = arguments.options();
    if let Some(count) = arguments.next {
        return print_next(&options, count, context);
    }

    let token = arguments.server.token();
    let labeller = Labeller::open(options, arguments.server.port, token.as_deref(), context)?;

    print(format!("Open {} in a browser. Press Ctrl-C to stop.", labeller.url()))?;
    context.note(&format!("Each answer is saved at once in {}", shown(&arguments.labels)));
    Ok(labeller.serve()?)
}

fn print_next(options: &LabellerOptions, count: usize, context: &Context) -> Result<(), Failure> {
    let (collection, table) = options.open(context)?;
    for warning in table.warnings() {
        context.warn(&warning);
    }

    collection.embed(|_| false, || {})?;
    let count = count.min(collection.pictures().len());
    let advice = Adviser::new(&collection).advise(&table.answers(), count)?;
    if let Some(accuracy) = advice.accuracy {
        context.note(&accuracy.in_words());
    }

    let next = advice.next(&table, &[], count);
    Ok(write_next_pictures(&next, &advice, &table, &mut io::stdout())?)
}

impl LabelArguments {
    fn options(&self) -> LabellerOptions {
        let mut own = Overrides::default();
        own.set("seed", self.seed.map(i64::from));
        own.set("encoder.model", self.encoder.as_deref());
        own.set_path("concepts.file", self.concepts.as_deref());

        let name = self.labels.file_stem().unwrap_or_default().to_string_lossy();
        LabellerOptions {
            pictures: self.pictures.clone(),
            table: self.labels.clone(),
            classes: self.classes.clone(),
            overrides: [own.into_vec(), self.overrides.clone()].concat(),
            destination: destination(self.out.as_deref(), &name),
        }
    }
}
