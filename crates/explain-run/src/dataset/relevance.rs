//! Which words are listed as relevant to which class. This scores explanations, and trains nothing.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use concept_dict::{ClassConcepts, comparison_key};
use explain_base::files::read_text;
use explain_base::{Error, Progress, Result};

/// The lists of `concepts.relevant`, as the file spells them.
pub(super) struct RelevanceFile {
    path: PathBuf,
    lists: ClassConcepts,
}

/// The words that are relevant to each class, spelt as the run spells them.
#[derive(Clone)]
pub struct Relevance {
    pub(crate) words_by_class: Vec<HashSet<String>>,
}

impl RelevanceFile {
    pub fn read(path: &Path) -> Result<Self> {
        let lists = ClassConcepts::parse(&read_text(path)?);
        Ok(Self { path: path.into(), lists: lists.map_err(|cause| Error::file(path, cause))? })
    }

    /// Matches the lists with a run's classes and words, and warns of entries that match neither.
    pub fn matched(
        &self,
        classes: &[String],
        words: &[String],
        progress: &Progress,
    ) -> Option<Relevance> {
        let class_key = |class: &str| comparison_key(&class.replace('_', " "));
        let class_by_key: HashMap<_, _> = classes.iter().map(|it| class_key(it)).zip(0..).collect();
        let word_by_key: HashMap<_, _> = words.iter().map(|it| (comparison_key(it), it)).collect();

        let mut words_by_class = vec![HashSet::new(); classes.len()];
        let mut unmatched = Vec::new();
        for (name, listed) in self.lists.iter() {
            let class: Option<&usize> = class_by_key.get(&class_key(name));
            for text in listed {
                match (class, word_by_key.get(&comparison_key(text))) {
                    (Some(&class), Some(&word)) => _ = words_by_class[class].insert(word.clone()),
                    _ => unmatched.push(format!("{name}: {text}")),
                }
            }
        }

        if let Some(first) = unmatched.first() {
            progress.warn(&format!(
                "{}: {} entries match no class or no concept of this run, such as \"{first}\", and \
                 do not count",
                self.path.display(),
                unmatched.len()
            ));
        }
        let has_any = words_by_class.iter().any(|words| !words.is_empty());
        has_any.then_some(Relevance { words_by_class })
    }
}

impl Relevance {
    /// Whether a word is listed for a class.
    pub(crate) fn lists(&self, class: usize, word: &str) -> bool {
        self.words_by_class[class].contains(word)
    }
}
