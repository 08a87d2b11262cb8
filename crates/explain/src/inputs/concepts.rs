use std::collections::{HashMap, HashSet};
use std::path::Path;

use concept_dict::{ClassConcepts, ConceptDictionary, ConceptList, comparison_key};

use crate::config::ConceptsConfig;
use crate::store::npy::Array;
use crate::store::read_text;
use crate::{Config, Context, Error};

/// The list, and its dictionary if the config gives ready embeddings.
pub(super) fn read(
    config: &ConceptsConfig,
    context: &Context,
) -> Result<(ConceptList, Option<ConceptDictionary>), Error> {
    let path = config.file.clone().unwrap_or_default();
    let list = ConceptList::parse(&read_text(&path)?).map_err(|cause| Error::file(&path, cause))?;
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
    let ready = ready.transpose()?;
    Ok((list, ready))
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

/// Which concepts are listed for which class. It serves scoring alone.
pub(crate) struct Relevance(HashSet<(usize, usize)>);

impl Relevance {
    pub(super) fn read(
        path: &Path,
        classes: &[String],
        list: &ConceptList,
        context: &Context,
    ) -> Result<Self, Error> {
        let lists =
            ClassConcepts::parse(&read_text(path)?).map_err(|cause| Error::file(path, cause))?;
        let class_key = |class: &str| comparison_key(&class.replace('_', " "));
        let lists: HashMap<_, _> =
            lists.iter().map(|(class, concepts)| (class_key(class), concepts)).collect();
        let atoms: HashMap<_, _> =
            list.concepts().iter().map(|text| comparison_key(text)).zip(0..).collect();
        let (mut pairs, mut unlisted) = (HashSet::new(), Vec::new());
        for (label, class) in classes.iter().enumerate() {
            match lists.get(&class_key(class)) {
                Some(concepts) => pairs.extend(
                    concepts
                        .iter()
                        .filter_map(|text| Some((label, *atoms.get(&comparison_key(text))?))),
                ),
                None => unlisted.push(class),
            }
        }
        if let Some(first) = unlisted.first() {
            let (path, count) = (path.display(), unlisted.len());
            context.warn(&format!("{path} has no list for {count} of the classes, such as \"{first}\", which lowers concept precision"));
        }
        Ok(Self(pairs))
    }

    pub(crate) fn lists(&self, class: usize, atom: usize) -> bool {
        self.0.contains(&(class, atom))
    }
}

#[cfg(test)]
impl<const N: usize> From<[(usize, usize); N]> for Relevance {
    fn from(pairs: [(usize, usize); N]) -> Self {
        Self(pairs.into())
    }
}
