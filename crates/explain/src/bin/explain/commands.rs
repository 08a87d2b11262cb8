use std::io::{self, Write};
use std::path::{Path, PathBuf};

use explain::{
    Config, Context, Embedder, EncoderConfig, Error, Figures, Model, Predictor, RecoveryConfig,
    printable,
};
use image_sets::Picture;

use crate::arguments::{CodeArguments, EmbedArguments, Experiment, PredictArguments, RunArguments};
use crate::progress::say;

/// Why the program ends early.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Library(#[from] Error),
    #[error("cannot write to standard output: {0}")]
    Output(#[from] io::Error),
}

impl RunArguments {
    /// The config, and the folder to write: the one given, or one under `runs/` with this `suffix`.
    fn load(&self, suffix: &str, context: &Context) -> Result<(Config, PathBuf), Error> {
        let name = self
            .config
            .as_ref()
            .ok_or(Error::Config("name a config, such as --config cifar10.toml".into()))?;
        let config = Config::load(&Config::locate(name, context)?, &self.overrides)?;
        let stem = name.file_stem().unwrap_or_default().display();
        Ok((
            config,
            self.out.clone().unwrap_or_else(|| Path::new("runs").join(format!("{stem}{suffix}"))),
        ))
    }
}

pub fn run(arguments: &RunArguments, context: &Context) -> Result<(), Failure> {
    let (config, folder) = arguments.load("", context)?;
    explain::Run::check_folder(&folder)?;
    let run = explain::run(config, context)?;
    let report = run.save(&folder)?;
    Ok(writeln!(
        io::stdout(),
        "{}\n\nReport: {}",
        run.summary(),
        printable(&report.to_string_lossy())
    )?)
}

fn pictures(paths: &[PathBuf]) -> Result<Vec<Picture>, Error> {
    Ok(paths
        .iter()
        .map(|path| image_sets::pictures_at(path))
        .collect::<Result<Vec<_>, _>>()?
        .concat())
}

pub fn predict(arguments: &PredictArguments, context: &Context) -> Result<(), Failure> {
    let (model, pictures) = (Model::load(&arguments.model)?, pictures(&arguments.paths)?);
    let predictor = Predictor::new(model, arguments.encoder.as_deref(), context)?;
    let (mut out, mut unreadable) = (io::stdout().lock(), None);
    let mut figures = arguments.figure.as_ref().map(|folder| Figures::new(folder, context));
    for (picture, result) in pictures.iter().zip(predictor.explain(&pictures)?) {
        if let (Some(figures), Ok(why)) = (&mut figures, &result) {
            figures.save(picture, why)?;
        }
        match result {
            Ok(why) if arguments.json => {
                writeln!(out, "{}", serde_json::to_string(&why).map_err(io::Error::from)?)?
            }
            Ok(why) => writeln!(out, "{why}\n")?,
            // The last one is returned, and so printed by `main`.
            Err(error) => unreadable
                .replace(error)
                .iter()
                .for_each(|earlier| say(&format!("error: {earlier}"))),
        }
    }
    unreadable.map_or(Ok(()), |error| Err(error.into()))
}

pub fn embed(arguments: &EmbedArguments, context: &Context) -> Result<(), Failure> {
    let texts = arguments.texts.as_deref().map(explain::read_texts).transpose()?;
    let pictures = pictures(&arguments.images)?;
    explain::check_writable(&arguments.out)?;
    let mut config = EncoderConfig::default();
    (config.precision, config.backend) = (arguments.precision, arguments.backend);
    config.model = arguments.encoder.clone().unwrap_or(config.model);
    let embedder = if arguments.no_cache {
        Embedder::uncached(&config, context)
    } else {
        Embedder::new(&config, context)
    }?;
    let rows =
        texts.map_or_else(|| embedder.pictures(&pictures), |texts| embedder.texts(&texts))?;
    explain::save_embeddings(rows.view(), &arguments.out)?;
    let path = printable(&arguments.out.to_string_lossy());
    Ok(writeln!(io::stdout(), "{path}: {} rows of {} values", rows.nrows(), rows.ncols())?)
}

pub fn code(arguments: &CodeArguments, context: &Context) -> Result<(), Failure> {
    let CodeArguments { dictionary, signals, sparsity, rule, tolerance, out } = arguments;
    explain::check_writable(out)?;
    Ok(explain::code_arrays(dictionary, signals, (*rule, *sparsity, *tolerance), out, context)?)
}

pub fn reproduce(experiment: &Experiment, context: &Context) -> Result<(), Failure> {
    let page = match experiment {
        Experiment::Recovery(arguments) => {
            let mut config = RecoveryConfig::load(arguments.config.as_deref())?;
            config.mp |= arguments.mp;
            config.trials = if arguments.quick { config.trials.min(25) } else { config.trials };
            explain::check_writable(&arguments.out.join("recovery.csv"))?;
            explain::reproduce_recovery(&config, &arguments.out, context)?
        }
        Experiment::Accuracy { run, max_sparsity } => {
            let (config, folder) = run.load("-accuracy", context)?;
            explain::check_writable(&folder.join("accuracy.csv"))?;
            explain::reproduce_accuracy(&config, max_sparsity.get(), &folder, context)?
        }
    };
    let [table, page] =
        [page.with_extension("csv"), page].map(|path| printable(&path.to_string_lossy()));
    Ok(writeln!(io::stdout(), "Table: {table}\nPlots: {page}")?)
}
