//! The `[concepts]` section.

use std::collections::HashSet;
use std::path::Path;

use concept_dict::{ConceptDictionary, ConceptList, Repeat, comparison_key};
use ndarray::Axis;

use crate::config::{ConceptsConfig, ListCopy, VOCABULARY};
use explain_base::files::{Array, read_text};
use explain_numeric::select;
use crate::{CachedEncoder, Config, Context, Error, Result, Unusable};

pub struct Concepts {
    pub list: ConceptList,
    /// The list's dictionary, if the config gives ready embeddings.
    pub ready: Option<ConceptDictionary>,
    /// The text of `concepts.file`.
    pub copy: Option<ListCopy>,
}

impl Concepts {
    pub fn read(config: &ConceptsConfig, context: &Context) -> Result<Self> {
        let path = match config {
            ConceptsConfig { file: Some(file), .. } => file.clone(),
            ConceptsConfig { url: Some(url), sha256: Some(sha256), .. } => {
                let remote = image_sets::Remote::new(url, sha256);
                remote.fetch(&context.cache.join("concepts"), &|done, total| {
                    context.downloading(remote.file_name(), done, total)
                })?
            }
            _ => {
                return Ok(Self { list: ConceptList::parse(VOCABULARY)?, ready: None, copy: None });
            }
        };
        let text = match config.copy_of(&path) {
            Some(ListCopy { text, .. }) => {
                if read_text(&path).is_ok_and(|now| now != *text) {
                    context.warn(&format!("{} has changed since the run that saved this config, so that run's copy is used; to use the file, give it to --concepts", path.display()));
                }
                text.clone()
            }
            None => read_text(&path)?,
        };
        let rows = config
            .embeddings
            .as_ref()
            .map(|path| Ok::<_, Error>((path, Array::open(path)?.rows()?)))
            .transpose()?;
        let has_a_row_each = |list: &ConceptList| {
            rows.as_ref().is_some_and(|(_, rows)| {
                rows.nrows() == list.concepts().len() + list.repeats().len()
            })
        };
        let written = ConceptList::as_written(&text).ok().filter(has_a_row_each);
        let list = written
            .map_or_else(|| ConceptList::parse(&text), Ok)
            .map_err(|cause| Error::file(&path, cause))?;
        let (name, is_named) = (path.display(), |ending| {
            path.extension().is_some_and(|found| found.eq_ignore_ascii_case(ending))
        });
        if let Some(note) = list.note() {
            context.note(&format!("{name}: {note}"));
        } else if is_named("csv") || is_named("tsv") {
            context.warn(&format!("{name} is read as one concept a line, with its titles and all its columns; title the concepts' column \"concept\""));
        }
        if let [Repeat { text, of, .. }, others @ ..] = list.repeats() {
            let more = if others.is_empty() {
                String::new()
            } else {
                format!(", as are {} more repeats", others.len())
            };
            context.note(&format!("{name}: \"{text}\" repeats \"{of}\" and is dropped{more}"));
        }
        let ready = rows.map(|(path, rows)| {
            ConceptDictionary::from_rows(&list, rows.view())
                .map_err(|cause| Error::file(path, cause))
        });
        let copy = config.file.clone().map(|of| ListCopy { of, text });
        Ok(Self { ready: ready.transpose()?, list, copy })
    }
}

pub(super) fn check_width(config: &Config, concepts: usize, images: usize) -> Result<()> {
    if concepts == images {
        return Ok(());
    }
    let source = |path: Option<&Path>| {
        path.map_or(config.encoder.model.clone(), |path| path.display().to_string())
    };
    let sources = [
        format!("the concepts from {} have", source(config.concepts.embeddings.as_deref())),
        format!("the images from {} have", source(config.data.train.as_deref())),
    ];
    Err(Unusable::Dimensions { sources, dimensions: [concepts, images] }.into())
}

/// The `picked` rows or else all, without `concepts.exclude` and with `concepts.add`.
pub(super) fn edit(
    whole: &ConceptDictionary,
    picked: Option<Vec<usize>>,
    config: &ConceptsConfig,
    encoder: Option<&CachedEncoder>,
    context: &Context,
) -> Result<ConceptDictionary> {
    let keys =
        |texts: &[String]| texts.iter().map(|text| comparison_key(text)).collect::<HashSet<_>>();
    let known = &keys(whole.concepts()) | &keys(&config.add);
    for stranger in config.exclude.iter().filter(|text| !known.contains(&comparison_key(text))) {
        context.warn(&format!(
            "concepts.exclude names \"{stranger}\", which is not in the list; check its spelling"
        ));
    }
    let banned = keys(&config.exclude);
    let is_allowed = |text: &String| !banned.contains(&comparison_key(text));
    let mut rows = picked.unwrap_or_else(|| (0..whole.concepts().len()).collect());
    rows.retain(|&row| is_allowed(&whole.concepts()[row]));
    let texts = select(whole.concepts(), &rows);
    let list =
        ConceptList::new(texts.iter().chain(config.add.iter().filter(|text| is_allowed(text))));
    let list = list.map_err(|cause| {
        Error::Config(format!("after concepts.exclude and concepts.add, {cause}"))
    })?;
    let mut atoms = whole.atoms().select(Axis(0), &rows);
    if let (Some(encoder), added @ [_, ..]) = (encoder, &list.concepts()[rows.len()..]) {
        let unfit = |_| {
            Error::Config("concepts.add needs the encoder that made concepts.embeddings; name it in encoder.model".into())
        };
        atoms.append(Axis(0), encoder.texts(added)?.view()).map_err(unfit)?;
    }
    Ok(ConceptDictionary::from_rows(&list, atoms.view())?)
}
