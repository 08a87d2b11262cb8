//! `explain concepts`, which checks a list of concepts against the training pictures.

use explain::{Context, Review};

use super::run::RunArguments;
use crate::failure::Failure;
use crate::terminal::{print, shown};

/// Saves the concepts to keep and those to drop, and prints how many there are of each.
pub fn concepts(arguments: &RunArguments, context: &Context) -> Result<(), Failure> {
    arguments.refuse_dry_run()?;

    let config = arguments.config(context)?;
    let destination = arguments.destination("-concepts");
    Review::check_destination(&destination, &config)?;

    let review = explain::review(&config, context)?;
    let [kept, dropped] = review.save(&destination)?.map(|path| shown(&path));

    print(format!("{review}\n\nKept: {kept}\nDropped, with reasons: {dropped}"))
}
