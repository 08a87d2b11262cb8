//! Writes a run's folder.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use explain_base::files::{digest, some_of};
use explain_base::output::{Destination, OutputFolder, is_same_file};
use explain_base::{Error, Result};
use explain_model::{EXAMPLES_FILE, Explanation, MODEL_FILE};

use super::folder::{
    DECISIONS_FILE, FOLDS_FILE, FORMAT_VERSION, REPORT_FILE, RESULT_FILES, read_metrics,
};
use super::migration;
use super::record::Run;
use crate::config::{
    CONFIG_FILE, Config, EXPLANATIONS_FILE, LIST_COPY_FILE, METRICS_FILE, TRAINING_FILE,
};
use crate::evaluation::Metrics;

impl Run {
    /// Fails now if a run of `config` could not be saved there later.
    pub fn check_destination(destination: &Destination, config: &Config) -> Result<()> {
        match destination {
            Destination::Named(path) => check_folder(&mut OutputFolder::open(path)?, config),
            Destination::Numbered(_) => destination.check(&RESULT_FILES, &[]),
        }
    }

    /// Writes the run's files, with a report that `write_report` fills, and returns their folder.
    /// No file of an earlier run is replaced until all the new ones are on disk.
    pub fn write(
        &self,
        destination: &Destination,
        write_report: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<PathBuf> {
        let config = &self.config;
        let mut folder = destination.open(&digest((config, &self.metrics.provenance.contents)))?;
        check_folder(&mut folder, config)?;

        let keeps_config = keeps_config(folder.path(), config);
        let metrics = self.metrics_as_saved_in(folder.path(), keeps_config);
        if !keeps_config {
            folder.add(CONFIG_FILE, |file| config.write(file))?;
        } else if let Some(copy) = &config.concepts.copy {
            folder.add(LIST_COPY_FILE, |file| {
                file.write_all(toml::to_string(copy).map_err(io::Error::other)?.as_bytes())
            })?;
        }
        folder.add(REPORT_FILE, write_report)?;

        // Opening a run checks the files below. They come last, so a run that opens is whole.
        folder.add(MODEL_FILE, |file| file.write_all(&self.model.to_bytes()))?;
        if self.model.task().is_multi_label() {
            let answers = self.trials.all().iter().flat_map(|trial| trial.why.answers());
            folder.add(DECISIONS_FILE, |file| write_json_lines(file, answers))?;
        }
        let explanations = self.trials.all().iter().map(|trial| &trial.why);
        folder.add(EXPLANATIONS_FILE, |file| write_json_lines(file, explanations))?;

        folder.add(EXAMPLES_FILE, |file| Ok(serde_json::to_writer(file, &self.examples)?))?;
        folder.add(TRAINING_FILE, |file| Ok(serde_json::to_writer(file, &self.training)?))?;
        folder.add(FOLDS_FILE, |file| Ok(serde_json::to_writer(file, &self.folds)?))?;
        folder.add(METRICS_FILE, |file| {
            writeln!(file, "{}", serde_json::to_string_pretty(&metrics)?)
        })?;
        folder.commit()
    }

    /// The metrics with a record of where they are saved, by which paths are followed after a move.
    fn metrics_as_saved_in(&self, folder: &Path, keeps_config: bool) -> Metrics {
        let mut metrics = self.metrics.clone();
        let provenance = &mut metrics.provenance;
        provenance.format_version = FORMAT_VERSION;
        provenance.saved_in = folder.canonicalize().ok().map(|path| path.display().to_string());
        provenance.config_saved_in = None;

        if keeps_config {
            // A config that stays has the paths of the place where it was first written.
            let earlier = read_metrics(folder).ok().map(|earlier| earlier.provenance);
            let first_place = earlier.and_then(|it| it.config_saved_in.or(it.saved_in));
            if first_place != provenance.saved_in {
                provenance.config_saved_in = first_place;
            }
            // It may also be the only file that has its fixes.
            provenance.fixes_were_given = false;
        }
        metrics
    }
}

fn write_json_lines<'a>(
    file: &mut dyn Write,
    explanations: impl Iterator<Item = &'a Explanation>,
) -> io::Result<()> {
    for why in explanations {
        writeln!(file, "{}", why.to_json()?)?;
    }
    Ok(())
}

/// Whether `config` is this folder's own, with nothing overridden. That file is then left as it is.
fn keeps_config(folder: &Path, config: &Config) -> bool {
    let source = &config.source;
    let is_here = |file: &PathBuf| is_same_file(file, &folder.join(CONFIG_FILE));
    !source.is_overridden && source.run.is_some() && source.file.as_ref().is_some_and(is_here)
}

/// Fails if a run of `config` would replace a file that was edited, a file that is not this
/// program's, or fixes that are saved nowhere else.
fn check_folder(folder: &mut OutputFolder, config: &Config) -> Result<()> {
    let replaces_config = !keeps_config(folder.path(), config);

    if let Ok(earlier) = read_metrics(folder.path()) {
        let own_files = [&RESULT_FILES[..], &[REPORT_FILE, LIST_COPY_FILE]].concat();
        migration::adopt_files(folder, &own_files, config);

        let earlier = earlier.provenance;
        if replaces_config && !earlier.fixes_were_given && !earlier.is_evaluation {
            check_no_fix_is_lost(folder.path().join(CONFIG_FILE), config)?;
        }
    }

    let config_file = if replaces_config { CONFIG_FILE } else { LIST_COPY_FILE };
    let written = [&RESULT_FILES[..], &[REPORT_FILE, config_file]].concat();
    folder.check(&written, &config.inputs())
}

/// Fails if the config at `path` has a fix that the `new` one lacks.
fn check_no_fix_is_lost(path: PathBuf, new: &Config) -> Result<()> {
    let Ok(earlier) = Config::load(&path, &[]) else { return Ok(()) };

    let kept = new.fixes_in_words();
    let mut lost = earlier.fixes_in_words();
    lost.retain(|fix| !kept.contains(fix));
    if lost.is_empty() {
        return Ok(());
    }
    Err(Error::would_replace(path, &format!("which alone holds these fixes: {}", some_of(&lost))))
}
