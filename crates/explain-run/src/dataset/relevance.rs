//! Which concepts are listed for which class. It serves scoring alone.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use concept_dict::{ClassConcepts, comparison_key};

use explain_base::files::read_text;
use explain_model::Code;
use explain_numeric::share;
use crate::{Context, Error, Result};

pub struct RelevanceFile<'a>(&'a Path, ClassConcepts);

/// Pairs of a class and a concept, and the number of concepts.
pub struct Relevance(HashSet<(usize, usize)>, usize);

impl<'a> RelevanceFile<'a> {
    pub fn read(path: &'a Path) -> Result<Self> {
        let lists = ClassConcepts::parse(&read_text(path)?);
        Ok(Self(path, lists.map_err(|cause| Error::file(path, cause))?))
    }

    pub fn of(
        &self,
        classes: &[String],
        concepts: &[String],
        context: &Context,
    ) -> Option<Relevance> {
        let Self(path, lists) = self;
        let class_key = |class: &str| comparison_key(&class.replace('_', " "));
        let labels: HashMap<_, _> = classes.iter().map(|class| class_key(class)).zip(0..).collect();
        let atoms: HashMap<_, _> =
            concepts.iter().map(|text| comparison_key(text)).zip(0..).collect();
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
        (!pairs.is_empty()).then_some(Relevance(pairs, concepts.len()))
    }
}

impl Relevance {
    /// The share of the named words that are positive and listed for their picture's class.
    pub fn precision<'c>(&self, codes: impl Iterator<Item = (&'c Code, usize)>) -> f64 {
        share(codes.flat_map(|(code, label)| {
            let words = code.entries.iter().filter(|entry| entry.atom < self.1);
            words.map(move |entry| entry.coefficient > 0.0 && self.0.contains(&(label, entry.atom)))
        }))
    }
}

#[cfg(test)]
impl<const N: usize> From<[(usize, usize); N]> for Relevance {
    fn from(pairs: [(usize, usize); N]) -> Self {
        Self(pairs.into(), usize::MAX)
    }
}
