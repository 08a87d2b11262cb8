//! The `[concepts]` section.

use std::collections::HashSet;
use std::path::Path;

use concept_dict::{ConceptDictionary, ConceptList, comparison_key};
use ndarray::Axis;

use crate::config::{ConceptsConfig, VOCABULARY};
use crate::sampling::pick;
use crate::store::npy::Array;
use crate::store::read_text;
use crate::{Config, Context, Embedder, Error};

pub(super) struct Concepts {
    pub list: ConceptList,
    /// The list's dictionary, if the config gives ready embeddings.
    pub ready: Option<ConceptDictionary>,
}

impl Concepts {
    pub(super) fn read(config: &ConceptsConfig, context: &Context) -> Result<Self, Error> {
        let path = match config {
            ConceptsConfig { file: Some(file), .. } => file.clone(),
            ConceptsConfig { url: Some(url), sha256: Some(sha256), .. } => {
                let remote = image_sets::Remote::new(url, sha256);
                remote.fetch(&context.cache.join("concepts"), &|done, total| {
                    context.downloading(remote.file_name(), done, total)
                })?
            }
            _ => return Ok(Self { list: ConceptList::parse(VOCABULARY)?, ready: None }),
        };
        let list =
            ConceptList::parse(&read_text(&path)?).map_err(|cause| Error::file(&path, cause))?;
        if path.extension().is_some_and(|ending| {
            ending.eq_ignore_ascii_case("csv") || ending.eq_ignore_ascii_case("tsv")
        }) {
            context.warn(&format!("{} is read as one concept a line, with its titles and all its columns; save the concepts alone as a text file", path.display()));
        }
        if let [first, others @ ..] = list.repeats() {
            let more = if others.is_empty() {
                String::new()
            } else {
                format!(", as are {} more repeats", others.len())
            };
            context.note(&format!(
                "{}: \"{}\" repeats \"{}\" and is dropped{more}",
                path.display(),
                first.text,
                first.of
            ));
        }
        let ready = config.embeddings.as_ref().map(|path| {
            ConceptDictionary::from_rows(&list, Array::open(path)?.rows()?.view())
                .map_err(|cause| Error::file(path, cause))
        });
        Ok(Self { ready: ready.transpose()?, list })
    }
}

pub(super) fn check_width(config: &Config, concepts: usize, images: usize) -> Result<(), Error> {
    if concepts == images {
        return Ok(());
    }
    let source = |path: Option<&Path>| {
        path.map_or(config.encoder.model.clone(), |path| path.display().to_string())
    };
    Err(Error::Data(format!(
        "the concepts from {} have {concepts} dimensions, but the images from {} have {images}; embed both with one encoder",
        source(config.concepts.embeddings.as_deref()),
        source(config.data.train.as_deref()),
    )))
}

/// The `picked` rows or else all, without `concepts.exclude` and with `concepts.add`.
pub(super) fn edit(
    whole: ConceptDictionary,
    picked: Option<Vec<usize>>,
    config: &ConceptsConfig,
    embedder: Option<&Embedder>,
    context: &Context,
) -> Result<ConceptDictionary, Error> {
    if picked.is_none() && config.exclude.is_empty() && config.add.is_empty() {
        return Ok(whole);
    }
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
    let texts = pick(whole.concepts(), &rows);
    let list =
        ConceptList::new(texts.iter().chain(config.add.iter().filter(|text| is_allowed(text))));
    let list = list.map_err(|cause| {
        Error::Config(format!("after concepts.exclude and concepts.add, {cause}"))
    })?;
    let mut atoms = whole.atoms().select(Axis(0), &rows);
    if let (Some(embedder), added @ [_, ..]) = (embedder, &list.concepts()[rows.len()..]) {
        let unfit = |_| {
            Error::Config("concepts.add needs the encoder that made concepts.embeddings; name it in encoder.model".into())
        };
        atoms.append(Axis(0), embedder.texts(added)?.view()).map_err(unfit)?;
    }
    Ok(ConceptDictionary::from_rows(&list, atoms.view())?)
}
