//! `explain run`, which trains a model, tests it and writes a report.

use std::path::{Path, PathBuf};

use clap::Args;
use explain::{Config, Context, Destination, Listing, Preview, Run};

use crate::failure::Failure;
use crate::options::heading::{INPUT, OUTPUT, READING, SPLITTING};
use crate::options::{DataArguments, Overrides, destination};
use crate::terminal::{print, shown, where_to_look};

const CONCEPTS: &str = "Concepts";
const MODEL: &str = "Model";

/// The arguments of `explain run`, which `concepts` and `reproduce accuracy` take too.
#[derive(Args, Default, PartialEq)]
pub struct RunArguments {
    /// Labelled pictures: a folder, a table or an archive
    ///
    /// A folder has a subfolder for each class, or for each split. A table, such as a CSV
    /// file, has a row for each picture, with its path and its label.
    #[arg(long, value_name = "PATH", help_heading = INPUT, verbatim_doc_comment)]
    #[arg(conflicts_with = "config")]
    pub images: Option<PathBuf>,

    /// A config file that describes the run, in place of --images
    ///
    /// Give a path, the name of a file in configs/, or a built-in name such as cifar10.toml.
    #[arg(long, value_name = "FILE", help_heading = INPUT, verbatim_doc_comment)]
    pub config: Option<PathBuf>,

    /// The folder to write [default: runs/NAME, after the input]
    #[arg(long, value_name = "DIR", help_heading = OUTPUT)]
    pub out: Option<PathBuf>,

    /// Show how the data would be read, and do not train
    ///
    /// This counts the pictures of each class, and writes a page that shows some of them.
    /// It needs no encoder, so it is quick. Only "explain run" takes it.
    #[arg(long, help_heading = OUTPUT, verbatim_doc_comment)]
    pub dry_run: bool,

    #[command(flatten)]
    pub data: DataArguments,

    /// Stop at an unreadable picture, instead of skipping it
    #[arg(long, help_heading = READING)]
    pub strict: bool,

    /// Test by N-fold cross-validation
    ///
    /// Every picture is tested, by a model that was trained without that picture's group.
    /// The saved model is then trained on all the pictures.
    #[arg(long, value_name = "N", help_heading = SPLITTING, verbatim_doc_comment)]
    pub folds: Option<usize>,

    /// Let every class count equally, however few pictures it has
    ///
    /// The model then finds more of a rare class, and is wrong more often about the common ones.
    /// Its probabilities stay calibrated, so it may predict a class that is not the likeliest.
    #[arg(long, help_heading = "Training", verbatim_doc_comment)]
    pub balance: bool,

    /// A file of the words that explanations may use, one on each line
    ///
    /// By default, the run uses the config's list. If there is none, it picks words from a
    /// built-in general vocabulary.
    #[arg(long, value_name = "FILE", help_heading = CONCEPTS, verbatim_doc_comment)]
    pub concepts: Option<PathBuf>,

    /// Teach a concept from each of these columns of the table
    ///
    /// Each column says which pictures show its concept. With "all", every column of 0 and 1
    /// teaches a concept.
    #[arg(long, value_name = "A,B", help_heading = CONCEPTS, verbatim_doc_comment)]
    #[arg(value_delimiter = ',')]
    pub concept_columns: Vec<String>,

    /// Teach a concept from each subfolder of example pictures
    #[arg(long, value_name = "DIR", help_heading = CONCEPTS)]
    pub concept_examples: Option<PathBuf>,

    /// Predict from the taught concepts alone, with no other concepts
    #[arg(long, help_heading = CONCEPTS)]
    pub only_taught: bool,

    /// The pretrained model that embeds pictures [default: siglip2]
    ///
    /// Give siglip2, siglip, the Hugging Face id of another CLIP or SigLIP model, or a folder.
    /// This replaces any encoder that the config names.
    #[arg(long, value_name = "ID_OR_DIR", help_heading = MODEL, verbatim_doc_comment)]
    pub encoder: Option<String>,

    /// What to crop each picture to [default: auto]
    ///
    /// Give words such as "a bird", or "whole" for no cropping. With "auto", the run decides
    /// from the training pictures.
    #[arg(long, value_name = "WORDS", help_heading = MODEL, verbatim_doc_comment)]
    pub subject: Option<String>,

    /// Set any key of the config, as in coding.sparsity=5
    #[arg(long = "set", value_name = "KEY=VALUE", help_heading = MODEL)]
    pub overrides: Vec<String>,
}

/// Trains, tests and saves a model, and prints its summary.
pub fn run(arguments: &RunArguments, context: &Context) -> Result<(), Failure> {
    if arguments.dry_run {
        return dry_run(arguments, context);
    }

    let config = arguments.config(context)?;
    let destination = arguments.destination("");
    Run::check_destination(&destination, &config)?;

    let run = explain::run(config, context)?;
    let folder = run.save_to(&destination)?;

    print(format!("{}\n", run.summary()))?;
    if arguments.images.is_some() {
        print(format!("Config: {}", shown(&folder.join("config.toml"))))?;
    }
    print(where_to_look(&folder))
}

/// Says how the data would be read, and saves a page with some pictures of each class.
fn dry_run(arguments: &RunArguments, context: &Context) -> Result<(), Failure> {
    let config = arguments.config(context)?;
    let listing = Listing::read(&config, context)?;

    let preview = Preview::of(&listing, context)?;
    let page = preview.save(&arguments.destination("-preview"))?;

    print(format!("{preview}\nPictures: {}", shown(&page)))
}

impl RunArguments {
    /// Fails if `--dry-run` was given, for the commands that share these options but not that one.
    pub fn refuse_dry_run(&self) -> Result<(), Failure> {
        if self.dry_run {
            return Err(Failure::usage("--dry-run goes only with explain run"));
        }
        Ok(())
    }

    /// Loads the config that `--config` names, or makes one for `--images`.
    pub fn config(&self, context: &Context) -> Result<Config, Failure> {
        let overrides = self.all_overrides();

        if let Some(name) = &self.config {
            let path = Config::locate(name, context)?;
            return Ok(Config::load(&path, &overrides)?);
        }
        if let Some(images) = &self.images {
            return Ok(Config::for_images(images, &overrides, context)?);
        }
        Err(Failure::usage("name a config with --config, or pictures with --images"))
    }

    /// Returns the folder to write. By default its name is that of the input, and then `suffix`.
    pub fn destination(&self, suffix: &str) -> Destination {
        let input = match &self.images {
            Some(images) => dataset_path(images),
            None => self.config.clone().unwrap_or_default(),
        };

        let name = if input.is_dir() { input.file_name() } else { input.file_stem() };
        let name = format!("{}{suffix}", name.unwrap_or_default().display());
        destination(self.out.as_deref(), &name)
    }

    /// Returns every option as an override of the config. Those of `--set` come last, and so win.
    fn all_overrides(&self) -> Vec<String> {
        let mut own = Overrides::default();

        own.set_flag("data.strict", self.strict);
        own.set("data.folds", self.folds.map(|count| count as i64));
        own.set_path("concepts.file", self.concepts.as_deref());
        own.set_list("concepts.columns", &self.concept_columns);
        own.set_path("concepts.examples", self.concept_examples.as_deref());
        own.set_flag("concepts.only_taught", self.only_taught);
        own.set_flag("classifier.balance", self.balance);
        own.set("encoder.model", self.encoder.as_deref());
        own.set("seen.subject", self.subject.as_deref());

        [own.into_vec(), self.data.overrides(), self.overrides.clone()].concat()
    }
}

/// Returns the path whose last part best names the dataset at `images`.
fn dataset_path(images: &Path) -> PathBuf {
    let path = images.canonicalize().unwrap_or_default();

    // Many datasets have a `train` or a `train.csv`, so the folder around it is a better name.
    let is_split = path.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("train"));
    if is_split { path.with_file_name("") } else { path }
}
