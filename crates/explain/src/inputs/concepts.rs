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
    let path = match config {
        ConceptsConfig { file: None, url: Some(url), sha256: Some(sha256), .. } => {
            let remote = image_sets::Remote::new(url, sha256);
            remote.fetch(&context.cache.join("concepts"), &|done, total| {
                context.downloading(remote.file_name(), done, total)
            })?
        }
        _ => config.file.clone().unwrap_or_default(),
    };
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
    ) -> Result<Option<Self>, Error> {
        let lists =
            ClassConcepts::parse(&read_text(path)?).map_err(|cause| Error::file(path, cause))?;
        let class_key = |class: &str| comparison_key(&class.replace('_', " "));
        let labels: HashMap<_, _> = classes.iter().map(|class| class_key(class)).zip(0..).collect();
        let atoms: HashMap<_, _> =
            list.concepts().iter().map(|text| comparison_key(text)).zip(0..).collect();
        let (mut pairs, mut strangers) = (HashSet::new(), Vec::new());
        for (class, concepts) in lists.iter() {
            for text in concepts {
                match (labels.get(&class_key(class)), atoms.get(&comparison_key(text))) {
                    (Some(&label), Some(&atom)) => drop(pairs.insert((label, atom))),
                    _ => strangers.push(format!("{class}: {text}")),
                }
            }
        }
        if let Some(first) = strangers.first() {
            let (path, count) = (path.display(), strangers.len());
            context.warn(&format!("{path}: {count} entries match no class or no concept of this run, such as \"{first}\", and do not count"));
        }
        Ok((!pairs.is_empty()).then_some(Self(pairs)))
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
