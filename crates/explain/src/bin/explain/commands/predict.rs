//! `explain predict`, which classifies and explains new pictures.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use explain::{
    Cautions, Context, Error, Explanation, Figures, Model, OutputKind, PatternExamples, Predictor,
    Scrutiny, Topic,
};
use image_sets::Picture;

use crate::failure::Failure;
use crate::options::heading::{CAUTION, INPUT, OUTPUT};
use crate::options::{ModelEncoder, pictures_at};
use crate::terminal::{announce_output, row_count, say};

/// The arguments of `explain predict`.
#[derive(Args)]
pub struct PredictArguments {
    /// Pictures, or folders of pictures
    #[arg(required_unless_present = "csv", value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// The model: a run's folder, or its model.safetensors
    #[arg(long, value_name = "FILE", help_heading = INPUT)]
    model: PathBuf,

    #[command(flatten)]
    encoder: ModelEncoder,

    /// Stop at an unreadable picture, instead of skipping it
    #[arg(long, help_heading = INPUT)]
    strict: bool,

    /// Print each explanation as one line of JSON
    #[arg(long, help_heading = OUTPUT)]
    json: bool,

    /// Print the predictions as a CSV table, or save them in X.csv
    ///
    /// The name of the file must end in .csv. Any other path is taken as a picture to explain.
    #[arg(long, num_args = 0..=1, conflicts_with = "json", value_name = "X.csv")]
    #[arg(help_heading = OUTPUT, verbatim_doc_comment)]
    csv: Option<Option<PathBuf>>,

    /// Also save a table with a row per picture and a column per concept
    #[arg(long, value_name = "X.csv", help_heading = OUTPUT)]
    codes: Option<PathBuf>,

    /// Also save a figure of each explanation here, as SVG and PNG
    #[arg(long, value_name = "DIR", help_heading = OUTPUT)]
    figure: Option<PathBuf>,

    /// Paint over each word, and show how far the score really falls
    #[arg(long, conflicts_with = "csv", help_heading = OUTPUT)]
    check: bool,

    /// Give only the classes and their probabilities, which is faster
    #[arg(long, conflicts_with_all = ["check", "figure"], help_heading = OUTPUT)]
    no_explain: bool,

    #[command(flatten, next_help_heading = CAUTION)]
    cautions: Cautions,
}

/// Explains each picture, and prints or saves the explanations in the forms that are asked for.
pub fn predict(mut arguments: PredictArguments, context: &Context) -> Result<(), Failure> {
    arguments.take_pictures_from_csv();
    if arguments.paths.is_empty() {
        return Err(Failure::usage("name pictures to explain, or a folder of them"));
    }

    let (model, examples) = arguments.load_model()?;
    let mut pictures = model.adapt(&pictures_at(&arguments.paths)?);

    // The outputs are checked first, so that a refusal costs no time.
    arguments.check_tables(&model)?;
    let figures = match &arguments.figure {
        Some(folder) => Some(Figures::new(folder, &mut pictures, |it| arguments.names(it))?),
        None => None,
    };

    let predictor = Predictor::new(model, arguments.encoder.location(), context)?
        .with_cautions(arguments.cautions.clone())?
        .with_scrutiny(arguments.scrutiny())?;
    let results = explain_each(&predictor, &pictures, arguments.strict)?;

    if let Some(figures) = figures {
        let pairs = pictures.iter().zip(results.iter().map(Option::as_ref));
        figures.save(pairs, &examples, context)?;
    }

    let unreadable = unreadable(&pictures, &results);
    let mut explanations: Vec<_> = results.into_iter().flatten().collect();
    arguments.save_codes(predictor.model(), &explanations)?;

    if arguments.no_explain {
        explanations.iter_mut().for_each(Explanation::drop_concepts);
    }
    arguments.save_predictions(predictor.model(), &explanations)?;
    arguments.print(predictor.model(), &explanations)?;

    arguments.report_unreadable(&unreadable, pictures.len())
}

/// Returns each picture's explanation, or `None` for a picture that is skipped as unreadable.
fn explain_each(
    predictor: &Predictor,
    pictures: &[Picture],
    is_strict: bool,
) -> Result<Vec<Option<Explanation>>, Failure> {
    let may_skip = !is_strict && pictures.len() > 1;
    let mut results = Vec::new();

    for result in predictor.explain(pictures)? {
        match result {
            Ok(why) => results.push(Some(why)),
            Err(error) if may_skip => {
                say(&format!("warning: skipped: {error}"));
                results.push(None);
            }
            Err(error) => return Err(error.into()),
        }
    }
    Ok(results)
}

/// Returns the pictures that have no explanation.
fn unreadable<'a>(pictures: &'a [Picture], results: &[Option<Explanation>]) -> Vec<&'a Picture> {
    let skipped = pictures.iter().zip(results).filter(|(_, why)| why.is_none());
    skipped.map(|(picture, _)| picture).collect()
}

impl PredictArguments {
    /// In `--csv photos/`, clap takes the pictures for the table's name. This moves them back.
    fn take_pictures_from_csv(&mut self) {
        let Some(Some(path)) = &self.csv else { return };

        let has_csv_ending = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("csv"));
        let is_special_file = path.exists() && !path.is_file() && !path.is_dir();
        let is_stream = path.starts_with("/dev") || is_special_file;

        // A stream may carry a picture in, or the table out. It is the table if there are pictures.
        let is_table = has_csv_ending || (is_stream && !self.paths.is_empty());
        if !is_table {
            self.paths.insert(0, path.clone());
            self.csv = Some(None);
        }
    }

    fn scrutiny(&self) -> Scrutiny {
        if self.no_explain {
            Scrutiny::Untested
        } else if self.check {
            Scrutiny::Checked
        } else {
            Scrutiny::Tested
        }
    }

    /// Whether the user named this picture's own file, and not just its folder.
    fn names(&self, picture: &Picture) -> bool {
        self.paths.iter().any(|path| picture.path() == Some(path))
    }

    /// Loads the model, and the example pictures of its patterns if a figure needs those.
    fn load_model(&self) -> explain::Result<(Model, PatternExamples)> {
        if self.figure.is_some() {
            return Model::load_with_examples(&self.model);
        }
        Ok((Model::load(&self.model)?, PatternExamples::default()))
    }

    /// Fails if the table of `--csv` or that of `--codes` could not be saved.
    fn check_tables(&self, model: &Model) -> explain::Result<()> {
        if let Some(Some(file)) = &self.csv {
            check_table_of_predictions(file)?;
        }
        if let Some(file) = &self.codes {
            explain::check_codes(model, file)?;
        }
        Ok(())
    }

    /// Saves the table of `--codes`, unless it would have no row.
    fn save_codes(&self, model: &Model, explanations: &[Explanation]) -> Result<(), Failure> {
        if let Some(file) = &self.codes
            && !explanations.is_empty()
        {
            explain::save_codes(model, explanations, file)?;
            say(&format!("{}: {}", file.display(), row_count(explanations.len())));
        }
        Ok(())
    }

    /// Saves the table of `--csv`, unless it would have no row.
    fn save_predictions(&self, model: &Model, explanations: &[Explanation]) -> Result<(), Failure> {
        if let Some(Some(file)) = &self.csv
            && !explanations.is_empty()
        {
            explain::save_table(explanations, &self.probability_columns(model), file)?;
            announce_output(file, &row_count(explanations.len()))?;
        }
        Ok(())
    }

    /// Prints the explanations as a table, as JSON or as bars, unless they go to a table's file.
    fn print(&self, model: &Model, explanations: &[Explanation]) -> io::Result<()> {
        let mut out = io::stdout().lock();

        match self.csv {
            Some(Some(_)) => Ok(()),
            Some(None) => {
                explain::write_table(explanations, &self.probability_columns(model), &mut out)
            }
            None if self.json => write_json_lines(explanations, &mut out),
            None if self.no_explain => write_classes(explanations, &mut out),
            None => write_bars(model, explanations, &mut out),
        }
    }

    /// Returns the classes that get a column of their own in the table of predictions.
    fn probability_columns(&self, model: &Model) -> Vec<String> {
        if self.cautions.all_classes { model.task().names() } else { Vec::new() }
    }

    /// Counts the skipped pictures. It fails if the user named one of them, or if no other is left.
    fn report_unreadable(&self, unreadable: &[&Picture], total: usize) -> Result<(), Failure> {
        let failure = Failure::Unreadable { skipped: unreadable.len(), total };

        if unreadable.len() == total || unreadable.iter().any(|picture| self.names(picture)) {
            return Err(failure);
        }
        if !unreadable.is_empty() {
            say(&failure.to_string());
        }
        Ok(())
    }
}

/// Fails if `--csv` would replace a file that is not a table of predictions.
///
/// `--images` reads a CSV file, so a user may name their labels here in the belief that `--csv`
/// reads one too. The refusal therefore counts as a mistake on the command line.
fn check_table_of_predictions(file: &Path) -> explain::Result<()> {
    explain::check_output(file, OutputKind::Predictions, &[]).map_err(|error| match error {
        Error::WouldReplace { .. } => Error::Config(error.to_string()),
        other => other,
    })
}

fn write_json_lines(explanations: &[Explanation], out: &mut impl Write) -> io::Result<()> {
    for why in explanations {
        writeln!(out, "{}", why.to_json()?)?;
    }
    Ok(())
}

fn write_classes(explanations: &[Explanation], out: &mut impl Write) -> io::Result<()> {
    for why in explanations {
        writeln!(out, "{}", why.brief())?;
    }
    Ok(())
}

fn write_bars(model: &Model, explanations: &[Explanation], out: &mut impl Write) -> io::Result<()> {
    if model.topic() == Some(Topic::Signs) {
        say("This model asks about signs. Each line is a question, with the encoder's answer.");
    } else if !model.sees() {
        say(
            "This model's words are resemblances: the things they name need not be in the picture.",
        );
    } else if !model.tests_words() {
        say("This model does not test its words, so a word may be credited with what the rest of \
             the picture says. See how far with --check, or train the model again.");
    }

    for why in explanations {
        writeln!(out, "{why}\n")?;
    }
    Ok(())
}
