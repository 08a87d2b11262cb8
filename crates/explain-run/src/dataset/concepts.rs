//! Reads the concept list that a config's `[concepts]` section names.

use std::path::{Path, PathBuf};

use concept_dict::{ConceptDictionary, ConceptList};
use explain_base::files::{Array, read_text};
use explain_base::{Error, Progress, Result};
use ndarray::Array2;

use crate::config::{ConceptsConfig, ListCopy, VOCABULARY};
use crate::context::Context;

pub(super) struct Concepts {
    /// The user's list, or else the general vocabulary.
    pub list: ConceptList,
    /// The list with its embeddings, if the config gives those ready.
    pub ready: Option<ConceptDictionary>,
    /// The text of `concepts.file`, which a run keeps so that it can be repeated.
    pub copy: Option<ListCopy>,
}

impl Concepts {
    pub fn read(config: &ConceptsConfig, context: &Context) -> Result<Self> {
        let Some(path) = list_path(config, context)? else {
            return Ok(Self { list: ConceptList::parse(VOCABULARY)?, ready: None, copy: None });
        };
        let text = list_text(config, &path, context)?;

        let read_rows = |path: &PathBuf| Array::open(path)?.embeddings();
        let rows = config.embeddings.as_ref().map(read_rows).transpose()?;
        let list = parse(&text, rows.as_ref()).map_err(|cause| Error::file(&path, cause))?;
        say_how_it_was_read(&list, &path, context);

        let mut ready = None;
        if let (Some(rows), Some(rows_path)) = (rows, &config.embeddings) {
            let dictionary = ConceptDictionary::from_rows(&list, rows.view());
            ready = Some(dictionary.map_err(|cause| Error::file(rows_path, cause))?);
        }
        let copy = config.file.clone().map(|of| ListCopy { of, text });
        Ok(Self { list, ready, copy })
    }
}

/// Where the list is, after any download. There is none if the config names no list.
fn list_path(config: &ConceptsConfig, context: &Context) -> Result<Option<PathBuf>> {
    if config.file.is_some() {
        return Ok(config.file.clone());
    }
    let (Some(url), Some(sha256)) = (&config.url, &config.sha256) else { return Ok(None) };

    let remote = image_sets::Remote::new(url, sha256);
    let report = |done, total| context.downloading(remote.file_name(), done, total);
    Ok(Some(remote.fetch(&context.cache.join("concepts"), &report)?))
}

/// The list's text. A saved run's own copy wins over the file, which may have changed since.
fn list_text(config: &ConceptsConfig, path: &Path, progress: &Progress) -> Result<String> {
    let Some(copy) = config.copy_of(path) else { return read_text(path) };

    if read_text(path).is_ok_and(|now| now != copy.text) {
        progress.warn(&format!(
            "{} has changed since the run that saved this config, so that run's copy is used; to \
             use the file, give it to --concepts",
            path.display()
        ));
    }
    Ok(copy.text.clone())
}

/// Parses the list. If ready embeddings have a row for each of its lines, the lines are taken as
/// they are written, so that the two stay in step.
fn parse(text: &str, rows: Option<&Array2<f32>>) -> Result<ConceptList, concept_dict::Error> {
    if let Some(rows) = rows
        && let Ok(list) = ConceptList::as_written(text)
        && rows.nrows() == list.concepts().len() + list.repeats().len()
    {
        return Ok(list);
    }
    ConceptList::parse(text)
}

fn say_how_it_was_read(list: &ConceptList, path: &Path, progress: &Progress) {
    let name = path.display();
    let extension = path.extension().unwrap_or_default();
    let is_table = extension.eq_ignore_ascii_case("csv") || extension.eq_ignore_ascii_case("tsv");

    if let Some(note) = list.note() {
        progress.note(&format!("{name}: {note}"));
    } else if is_table {
        progress.warn(&format!(
            "{name} is read as one concept a line, with its titles and all its columns; title the \
             concepts' column \"concept\""
        ));
    }

    if let [first, others @ ..] = list.repeats() {
        let mut note =
            format!("{name}: \"{}\" repeats \"{}\" and is dropped", first.text, first.of);
        if !others.is_empty() {
            note += &format!(", as are {} more repeats", others.len());
        }
        progress.note(&note);
    }
}
