//! What the classes are called.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use explain_base::files::read_lines;
use crate::{Config, Context, Error, Result, Unusable};

#[derive(Clone)]
pub struct Classes {
    /// By label.
    pub names: Vec<String>,
    /// Each name and each given synonym, with its label. Empty when the classes are only ids.
    pub words: Vec<(String, usize)>,
    /// The classes as the data has them, and the file that named them, if one did.
    pub renamed: Option<(Vec<String>, PathBuf)>,
}

impl Classes {
    pub(super) fn named(names: Vec<String>) -> Self {
        let words = names.iter().map(|name| spoken(name)).zip(0..).collect();
        Self { words, names, renamed: None }
    }

    /// `file` has lines of `id name` or `id name, synonym, ...`.
    pub(super) fn read(ids: Vec<String>, file: Option<&Path>, context: &Context) -> Result<Self> {
        let Some(file) = file else {
            if !ids.iter().all(|id| is_id(id)) {
                return Ok(Self::named(ids));
            }
            context.warn("the classes are only ids, so zero-shot is left out, and no concept is known as a class's name; give --names or data.names a file of \"id name\" lines");
            return Ok(Self { names: ids, words: Vec::new(), renamed: None });
        };
        let lines = read_lines(file)?;
        let (mut names, mut words) = (Vec::new(), Vec::new());
        for (label, id) in ids.iter().enumerate() {
            let given = words_for(id, &lines).map_err(|problem| Error::file(file, problem))?;
            let name = given[0].replace(char::is_whitespace, " ");
            names.push(if given[0] == id { id.clone() } else { name });
            words.extend(given.into_iter().map(|word| (spoken(word), label)));
        }
        if names == ids && words.len() == ids.len() {
            let advice = "start each line with a class's folder or label";
            context.warn(&format!("{} renames no class; {advice}", file.display()));
        }
        // In ImageNet, a bird and a machine are both "crane".
        let mut uses = HashMap::<String, usize>::new();
        names.iter().for_each(|name| *uses.entry(name.clone()).or_default() += 1);
        let distinct = |(name, id): (String, &String)| {
            if uses[&name] > 1 { format!("{name} ({id})") } else { name }
        };
        let names = names.into_iter().zip(&ids).map(distinct).collect();
        Ok(Self { names, words, renamed: Some((ids, file.into())) })
    }

    pub fn spoken_names(&self) -> Vec<String> {
        self.words.iter().map(|(word, _)| word.clone()).collect()
    }

    /// A text per class for zero-shot, unless they are only ids.
    pub(super) fn prompts(&self) -> Option<Vec<String>> {
        let (classes, prompt) = (self.words.chunk_by(|a, b| a.1 == b.1), "a photo of a");
        (!self.words.is_empty())
            .then(|| classes.map(|words| format!("{prompt} {}", words[0].0)).collect())
    }

    pub(super) fn check_trained(&self, labels: &[usize], config: &Config) -> Result<()> {
        let source = config.data.classes.as_ref().or(config.data.train.as_ref());
        let source = source.map_or("the dataset".into(), |path| path.display().to_string());
        if self.names.len() < 2 {
            return Err(Unusable::TooFewClasses(source).into());
        }
        let trained: HashSet<_> = labels.iter().collect();
        let Some(label) = (0..self.names.len()).find(|label| !trained.contains(label)) else {
            return Ok(());
        };
        Err(Unusable::UntrainedClass { class: self.names[label].clone(), dataset: source }.into())
    }
}

/// Unless they are only ids.
pub fn spoken_names(classes: &[String]) -> Vec<String> {
    let are_ids = classes.iter().all(|class| is_id(class));
    classes.iter().filter(|_| !are_ids).map(|class| spoken(class)).collect()
}

/// `001.Black_footed_Albatross` as one would say it.
fn spoken(name: &str) -> String {
    let numbered = name
        .split_once(['.', '_', '-'])
        .filter(|(id, rest)| id.len() > 1 && is_id(id) && rest.starts_with(char::is_alphabetic));
    numbered.map_or(name, |(_, rest)| rest).replace('_', " ")
}

/// Such as `n01440764`, `007` or `class_3`.
fn is_id(name: &str) -> bool {
    let letters: String = name.to_lowercase().chars().filter(|c| c.is_alphabetic()).collect();
    name.contains(|c: char| c.is_ascii_digit())
        && (letters.len() <= 1 || ["class", "label", "id"].contains(&letters.as_str()))
}

pub(super) fn name_in<'a>(id: &'a str, lines: &'a [String]) -> Option<&'a str> {
    words_for(id, lines).ok().map(|words| words[0])
}

/// The name and then the synonyms. A class that has a name of its own needs no line.
fn words_for<'a>(id: &'a str, lines: &'a [String]) -> Result<Vec<&'a str>, String> {
    let is_gap = |c: char| c.is_whitespace() || matches!(c, ',' | ';' | ':' | '=' | '"');
    let rests = lines
        .iter()
        .filter_map(|line| line.trim_start_matches('"').strip_prefix(id)?.strip_prefix(is_gap));
    let mut rests: Vec<_> =
        rests.map(|rest| rest.trim_matches(is_gap)).filter(|rest| !rest.is_empty()).collect();
    rests.dedup();
    match rests[..] {
        [rest] => {
            let words = rest.split([',', ';', '\t']).map(|word| word.trim_matches(is_gap));
            // Other columns often hold counts.
            let words: Vec<_> = words.filter(|word| word.contains(char::is_alphabetic)).collect();
            Ok(if words.is_empty() { vec![rest] } else { words })
        }
        [] if !is_id(id) => Ok(vec![id]),
        [] => Err(format!("it does not name the class {id}; add a line \"{id} NAME\"")),
        _ => Err(format!(
            "it has several lines for the class {id}; keep one, with synonyms after commas"
        )),
    }
}
