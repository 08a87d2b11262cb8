//! `explain search`, which finds pictures by a few words or by their likeness to one picture.

use std::path::PathBuf;

use clap::{ArgGroup, Args};
use explain::{Config, Context, printable};
use explain_run::Collection;
use serde_json::json;

use crate::failure::Failure;
use crate::options::Overrides;
use crate::options::heading::{INPUT, OUTPUT};
use crate::terminal::print;

/// The arguments of `explain search`.
#[derive(Args)]
#[command(group = ArgGroup::new("query").required(true))]
pub struct SearchArguments {
    /// The folder of pictures, which may have subfolders
    #[arg(value_name = "PICTURES")]
    pictures: PathBuf,

    /// What to look for, such as "a rusty can"
    #[arg(value_name = "WORDS", group = "query")]
    words: Option<String>,

    /// Look for pictures that are like this one, in place of WORDS
    #[arg(long, value_name = "FILE", group = "query", help_heading = INPUT)]
    like: Option<PathBuf>,

    /// The pretrained model that embeds pictures [default: siglip2]
    #[arg(long, value_name = "ID_OR_DIR", help_heading = INPUT)]
    encoder: Option<String>,

    /// The number of pictures to list
    #[arg(long, default_value = "10", value_name = "N", help_heading = OUTPUT)]
    top: usize,

    /// Print a line of JSON for each picture, with its image and its similarity
    #[arg(long, help_heading = OUTPUT)]
    json: bool,
}

/// Prints the best matches, each with the cosine similarity of its embedding to the query's.
pub fn search(arguments: &SearchArguments, context: &Context) -> Result<(), Failure> {
    let mut overrides = Overrides::default();
    overrides.set("encoder.model", arguments.encoder.as_deref());
    let config = Config::default().with_overrides(&overrides.into_vec())?;
    let collection = Collection::open(&arguments.pictures, &config, context)?;

    // A query that cannot be used is refused before the long wait for the pictures.
    let query = match &arguments.like {
        Some(file) => collection.embed_other(file)?,
        None => {
            collection.encoder().search_words(arguments.words.as_deref().unwrap_or_default())?
        }
    };
    collection.embed(|_| false, || {})?;

    for found in collection.search(query.view(), arguments.top) {
        let image = collection.pictures()[found.picture].name();
        if arguments.json {
            print(json!({ "image": image, "similarity": found.similarity }))?;
        } else {
            print(format!("{:6.3}  {}", found.similarity, printable(image)))?;
        }
    }
    Ok(())
}
