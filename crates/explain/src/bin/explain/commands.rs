use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::CommandFactory;
use explain::{
    Config, Context, Embedder, EncoderConfig, Error, Inspector, RecoveryConfig, Review, printable,
};
use image_sets::Picture;
use indicatif::HumanBytes;

use crate::arguments::{
    Arguments, CacheAction, CodeArguments, EmbedArguments, Experiment, RunArguments, ServeArguments,
};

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
        let mut overrides = Vec::from_iter(self.strict.then(|| "data.strict=true".to_owned()));
        for (key, path) in [("concepts.file", &self.concepts), ("data.names", &self.names)] {
            overrides
                .extend(path.iter().map(|path| {
                    format!("{key}={}", toml::Value::from(path.display().to_string()))
                }));
        }
        overrides.extend_from_slice(&self.overrides);
        let (config, source) = match (&self.config, &self.images) {
            (Some(name), _) => {
                (Config::load(&Config::locate(name, context)?, &overrides)?, name.clone())
            }
            (_, Some(images)) => (
                Config::for_images(images, &overrides, context)?,
                images.canonicalize().unwrap_or_default(),
            ),
            _ => {
                return Err(Error::Config(
                    "name a config, such as --config cifar10.toml, or your pictures with --images"
                        .into(),
                ));
            }
        };
        // Many datasets have a `train`, and their runs should not replace each other.
        let is_split = self.images.is_some()
            && source.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("train"));
        let source = if is_split { source.with_file_name("") } else { source };
        let name = if source.is_dir() { source.file_name() } else { source.file_stem() };
        let default =
            Path::new("runs").join(format!("{}{suffix}", name.unwrap_or_default().display()));
        Ok((config, self.out.clone().unwrap_or(default)))
    }
}

pub fn shown(path: &Path) -> String {
    printable(&path.to_string_lossy())
}

pub fn run(arguments: &RunArguments, context: &Context) -> Result<(), Failure> {
    let (config, folder) = arguments.load("", context)?;
    explain::Run::check_folder(&folder)?;
    let run = explain::run(config, context)?;
    let (report, mut out) = (run.save(&folder)?, io::stdout());
    writeln!(out, "{}\n", run.summary())?;
    if arguments.images.is_some() {
        writeln!(out, "Config: {}", shown(&folder.join("config.toml")))?;
    }
    Ok(writeln!(out, "Inspect: explain serve {}\nReport: {}", shown(&folder), shown(&report))?)
}

pub fn concepts(arguments: &RunArguments, context: &Context) -> Result<(), Failure> {
    let (config, folder) = arguments.load("-concepts", context)?;
    explain::check_writable(&folder.join("kept.txt"))?;
    let review = Review::new(&config, context)?;
    let [kept, dropped] = review.save(&folder)?.map(|path| shown(&path));
    Ok(writeln!(io::stdout(), "{review}\n\nKept: {kept}\nDropped, with reasons: {dropped}")?)
}

pub fn serve(arguments: &ServeArguments, context: &Context) -> Result<(), Failure> {
    let inspector =
        Inspector::open(&arguments.folder, arguments.port, arguments.encoder.as_deref(), context)?;
    writeln!(io::stdout(), "Open http://{}/ in a browser. Ctrl-C ends it.", inspector.address())?;
    Ok(inspector.serve()?)
}

pub fn completions(shell: clap_complete::Shell) -> Result<(), Failure> {
    // The generator would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "explain", &mut script);
    Ok(io::stdout().write_all(&script)?)
}

pub fn cache(action: Option<CacheAction>, context: &Context) -> Result<(), Failure> {
    if let Some(CacheAction::Clear) = action {
        context.clear_cache()?;
    }
    let usage = context.cache_usage()?;
    let (folder, [bytes, datasets]) =
        (shown(&usage.folder), [usage.bytes, usage.dataset_bytes].map(HumanBytes));
    Ok(writeln!(
        io::stdout(),
        "{folder}\n  {} embeddings: {bytes}\n  datasets: {datasets}",
        usage.entries
    )?)
}

pub fn pictures(paths: &[PathBuf]) -> Result<Vec<Picture>, Error> {
    Ok(paths
        .iter()
        .map(|path| image_sets::pictures_at(path))
        .collect::<Result<Vec<_>, _>>()?
        .concat())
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
    let path = shown(&arguments.out);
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
    let [table, page] = [page.with_extension("csv"), page].map(|path| shown(&path));
    Ok(writeln!(io::stdout(), "Table: {table}\nPlots: {page}")?)
}
