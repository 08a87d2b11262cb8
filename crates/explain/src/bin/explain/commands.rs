//! Training, and the smaller commands.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::CommandFactory;
use explain::{
    CachedEncoder, Config, Context, Destination, EncoderConfig, Error, OutputKind, RecoveryConfig,
    Review, printable,
};
use image_sets::{Picture, Tones};
use indicatif::HumanBytes;

use crate::arguments::{
    Arguments, CacheAction, CodeArguments, DataArguments, EmbedArguments, Experiment, RunArguments,
};
use crate::progress::say;

/// Why the program ends early.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Library(#[from] Error),
    #[error("cannot write to standard output: {0}")]
    Output(#[from] io::Error),
    #[error("skipped as unreadable: {0} of {1}")]
    Unreadable(usize, usize),
}

/// The override that sets a key, if it has a value.
fn set(key: &str, value: Option<impl Into<toml::Value>>) -> Option<String> {
    value.map(|value| format!("{key}={}", value.into()))
}

fn text(path: &Option<PathBuf>) -> Option<String> {
    path.as_ref().map(|path| path.display().to_string())
}

fn list(values: &[String]) -> Option<Vec<String>> {
    (!values.is_empty()).then(|| values.into())
}

impl DataArguments {
    pub fn overrides(&self) -> Vec<String> {
        let all = [
            set("data.image_column", self.image_column.clone()),
            set("data.label_column", self.label_column.clone()),
            set("data.label_columns", list(&self.label_columns)),
            set("data.split_column", self.split_column.clone()),
            set("data.label_separator", self.label_separator.clone()),
            set("data.exclude", list(&self.exclude)),
            set("data.names", text(&self.names)),
            set("data.group", self.group.clone()),
            set("data.group_pattern", self.group_pattern.clone()),
        ];
        all.into_iter().flatten().collect()
    }
}

impl RunArguments {
    /// The config, and the folder to write: the one given, or one under `runs/` with this `suffix`.
    fn load(&self, suffix: &str, context: &Context) -> Result<(Config, Destination), Error> {
        if self.dry_run && suffix != "-preview" {
            return Err(Error::Config("--dry-run goes only with explain run".into()));
        }
        let flags = [
            set("data.strict", self.strict.then_some(true)),
            set("data.folds", self.folds.map(|count| count as i64)),
            set("concepts.file", text(&self.concepts)),
            set("concepts.columns", list(&self.concept_columns)),
            set("concepts.examples", text(&self.concept_examples)),
            set("concepts.only_taught", self.only_taught.then_some(true)),
            set("encoder.model", self.encoder.clone()),
            set("seen.subject", self.subject.clone()),
        ];
        let overrides =
            [flags.into_iter().flatten().collect(), self.data.overrides(), self.overrides.clone()]
                .concat();
        let unnamed =
            || Error::Config("name a config with --config, or pictures with --images".into());
        let source = self.config.as_ref().or(self.images.as_ref()).ok_or_else(unnamed)?;
        let (config, source) = match self.config {
            Some(_) => {
                (Config::load(&Config::locate(source, context)?, &overrides)?, source.clone())
            }
            None => (
                Config::for_images(source, &overrides, context)?,
                source.canonicalize().unwrap_or_default(),
            ),
        };
        // Many datasets have a `train`, which says nothing of them.
        let is_split = self.images.is_some()
            && source.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("train"));
        let source = if is_split { source.with_file_name("") } else { source };
        let name = if source.is_dir() { source.file_name() } else { source.file_stem() };
        let name = format!("{}{suffix}", name.unwrap_or_default().display());
        Ok((config, destination(&self.out, &name)))
    }
}

fn destination(out: &Option<PathBuf>, name: &str) -> Destination {
    out.clone()
        .map_or_else(|| Destination::Numbered(Path::new("runs").join(name)), Destination::Named)
}

pub fn shown(path: &Path) -> String {
    printable(&path.to_string_lossy())
}

/// Says what was written, and not into the output itself, which may be standard output.
pub fn tell_of(output: &Path, contents: &str) -> Result<(), Failure> {
    let line = format!("{}: {contents}", shown(output));
    if output.is_file() && !output.starts_with("/dev") {
        writeln!(io::stdout(), "{line}")?;
    } else {
        say(&line);
    }
    Ok(())
}

pub fn run(arguments: &RunArguments, context: &Context) -> Result<(), Failure> {
    if arguments.dry_run {
        let (config, destination) = arguments.load("-preview", context)?;
        let preview = explain::Preview::of(&explain::Listing::read(&config, context)?, context);
        return Ok(writeln!(
            io::stdout(),
            "{preview}\nPictures: {}",
            shown(&preview.save(&destination)?)
        )?);
    }
    let (config, destination) = arguments.load("", context)?;
    explain::Run::check_destination(&destination, &config)?;
    let run = explain::run(config, context)?;
    let (folder, mut out) = (run.save_to(&destination)?, io::stdout());
    writeln!(out, "{}\n", run.summary())?;
    if arguments.images.is_some() {
        writeln!(out, "Config: {}", shown(&folder.join("config.toml")))?;
    }
    Ok(writeln!(out, "{}", where_to_look(&folder))?)
}

pub fn where_to_look(folder: &Path) -> String {
    let (run, report) = (explain::shell_word(folder), shown(&folder.join("report.html")));
    let safe = "Of these files, only model.safetensors is safe to hand over. The others show or name your pictures.";
    format!("{safe}\nInspect: explain serve {run}\nReport: {report}")
}

pub fn concepts(arguments: &RunArguments, context: &Context) -> Result<(), Failure> {
    let (config, destination) = arguments.load("-concepts", context)?;
    Review::check_destination(&destination, &config)?;
    let review = explain::review(&config, context)?;
    let [kept, dropped] = review.save(&destination)?.map(|path| shown(&path));
    Ok(writeln!(io::stdout(), "{review}\n\nKept: {kept}\nDropped, with reasons: {dropped}")?)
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
    let entries = usage.entries;
    Ok(writeln!(io::stdout(), "{folder}\n  {entries} embeddings: {bytes}\n  datasets: {datasets}")?)
}

pub fn pictures(paths: &[PathBuf]) -> Result<Vec<Picture>, Error> {
    let found = paths.iter().map(|path| image_sets::pictures_at(path));
    Ok(found.collect::<Result<Vec<_>, _>>()?.concat())
}

/// One spelling for a file in a folder that exists, whether or not the file does.
fn canonical(path: &Path) -> PathBuf {
    let path = Path::new(".").join(path);
    let path = path.read_link().map_or(path.clone(), |next| path.with_file_name("").join(next));
    let folder = path.with_file_name("").canonicalize().unwrap_or_default();
    folder.join(path.file_name().unwrap_or_default())
}

pub fn embed(arguments: &EmbedArguments, context: &Context) -> Result<(), Failure> {
    let texts = arguments.texts.as_deref().map(explain::read_texts).transpose()?;
    let tones =
        Tones { black: arguments.black.unwrap_or(0.0), white: arguments.white, is_literal: false };
    if tones.white.is_some_and(|white| !(white - tones.black).is_normal() || white < tones.black) {
        return Err(Error::Config("--white must be above --black, or 0 without that".into()).into());
    }
    let pictures = Vec::from_iter(
        pictures(&arguments.images)?.into_iter().map(|picture| picture.with_tones(tones)),
    );
    // A few dark pictures cannot be told from those of a narrower range, so the user decides.
    if let Some(Tones { black, white: Some(white), .. }) =
        tones.white.is_none().then(|| Tones::usual(&pictures))
    {
        let floor = if black == 0.0 { String::new() } else { format!(" --black {black}") };
        say(&format!(
            "warning: these pictures seem to run from {black} to {white}; if they do, add --white {white}{floor}"
        ));
    }
    let inputs = pictures.iter().filter_map(Picture::path).chain(arguments.texts.as_deref());
    let inputs = Vec::from_iter(inputs.map(PathBuf::from));
    for output in [&arguments.out].into_iter().chain(&arguments.regions) {
        explain::check_output(output, OutputKind::Array, &inputs)?;
    }
    if arguments.regions.as_deref().map(canonical) == Some(canonical(&arguments.out)) {
        return Err(Error::Config("--regions and --out name one file; name two".into()).into());
    }
    let mut config = EncoderConfig::default();
    (config.precision, config.backend) = (arguments.precision, arguments.backend);
    config.model = arguments.encoder.clone().unwrap_or(config.model);
    let open = if arguments.no_cache { CachedEncoder::uncached } else { CachedEncoder::new };
    let encoder = open(&config, context)?;
    let rows = match (texts, &arguments.regions) {
        (Some(texts), _) => encoder.texts(&texts),
        (None, Some(regions)) => explain::save_regions(&encoder, &pictures, regions),
        (None, None) => encoder.pictures(&pictures),
    }?;
    explain::save_embeddings(rows.view(), &arguments.out)?;
    tell_of(&arguments.out, &format!("{} rows of {} values", rows.nrows(), rows.ncols()))
}

pub fn code(arguments: &CodeArguments, context: &Context) -> Result<(), Failure> {
    let CodeArguments { dictionary, signals, sparsity, rule, tolerance, out } = arguments;
    Ok(explain::code_arrays(dictionary, signals, (*rule, *sparsity, *tolerance), out, context)?)
}

pub fn reproduce(experiment: &Experiment, context: &Context) -> Result<(), Failure> {
    let page = match experiment {
        Experiment::Recovery(arguments) => {
            let mut config = RecoveryConfig::load(arguments.config.as_deref())?;
            config.mp |= arguments.mp;
            config.trials = if arguments.quick { config.trials.min(25) } else { config.trials };
            explain::reproduce_recovery(&config, &destination(&arguments.out, "recovery"), context)?
        }
        Experiment::Accuracy { run, max_sparsity } => {
            let (config, destination) = run.load("-accuracy", context)?;
            explain::reproduce_accuracy(&config, max_sparsity.get(), &destination, context)?
        }
    };
    let [table, page] = [page.with_extension("csv"), page].map(|path| shown(&path));
    Ok(writeln!(io::stdout(), "Table: {table}\nPlots: {page}")?)
}
