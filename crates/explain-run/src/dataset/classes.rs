//! What the classes are called, and which words a text encoder should be given for them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use explain_base::files::read_lines;
use explain_base::{Error, Progress, Result, Unusable};
use itertools::Itertools;

use crate::config::Config;

/// The names of a dataset's classes.
#[derive(Clone)]
pub struct Classes {
    /// The name that is shown for each class, in the order of the classes' numbers.
    pub names: Vec<String>,
    /// Each class's name in ordinary words and then its synonyms, each with the class's number.
    /// It is empty if the classes are only ids.
    pub words: Vec<(String, usize)>,
    /// If a file of names was given: the classes as the data spells them, and that file.
    pub renamed: Option<(Vec<String>, PathBuf)>,
}

impl Classes {
    /// Takes the names as they are.
    pub(crate) fn named(names: Vec<String>) -> Self {
        let words = names.iter().map(|name| spoken(name)).zip(0..).collect();
        Self { words, names, renamed: None }
    }

    /// Names the classes that the data calls `ids`.
    ///
    /// `file`, if there is one, has lines of the form `id name` or `id name, synonym, ...`.
    pub(crate) fn read(ids: Vec<String>, file: Option<&Path>, progress: &Progress) -> Result<Self> {
        if let Some(file) = file {
            return Self::renamed_by(file, ids, progress);
        }
        if !are_only_ids(&ids) {
            return Ok(Self::named(ids));
        }

        progress.warn(
            "the classes are only ids, so the zero-shot baseline is left out, and concepts that \
             just name a class cannot be recognised; give --names or data.names a file of \
             \"id name\" lines",
        );
        Ok(Self { names: ids, words: Vec::new(), renamed: None })
    }

    fn renamed_by(file: &Path, ids: Vec<String>, progress: &Progress) -> Result<Self> {
        let lines = read_lines(file)?;
        let mut names = Vec::new();
        let mut words = Vec::new();

        for (class, id) in ids.iter().enumerate() {
            let given = words_for(id, &lines).map_err(|problem| Error::file(file, problem))?;
            if given[0] == id {
                names.push(id.clone());
            } else {
                names.push(given[0].replace(char::is_whitespace, " "));
            }
            words.extend(given.into_iter().map(|word| (spoken(word), class)));
        }

        let has_synonyms = words.len() > ids.len();
        if names == ids && !has_synonyms {
            progress.warn(&format!(
                "{} renames no class; start each line with a class's folder or label",
                file.display()
            ));
        }

        let names = made_distinct(&names, &ids);
        Ok(Self { names, words, renamed: Some((ids, file.into())) })
    }

    /// Returns every name and synonym in ordinary words, or none if the classes are only ids.
    pub fn spoken_names(&self) -> Vec<String> {
        self.words.iter().map(|(word, _)| word.clone()).collect()
    }

    /// Returns a prompt for each class, for the zero-shot baseline, unless they are only ids.
    pub(crate) fn prompts(&self) -> Option<Vec<String>> {
        if self.words.is_empty() {
            return None;
        }

        // A class's first word is its name.
        let names = self.words.iter().unique_by(|(_, class)| *class);
        Some(names.map(|(name, _)| prompt_for(name)).collect())
    }

    /// Fails unless there are at least two classes, and each occurs among the training `labels`.
    pub(crate) fn check_trained(&self, labels: &[usize], config: &Config) -> Result<()> {
        let dataset = match config.data.classes.as_ref().or(config.data.train.as_ref()) {
            Some(path) => path.display().to_string(),
            None => "the dataset".into(),
        };
        if self.names.len() < 2 {
            return Err(Unusable::TooFewClasses(dataset).into());
        }

        let trained: HashSet<usize> = labels.iter().copied().collect();
        for (class, name) in self.names.iter().enumerate() {
            if !trained.contains(&class) {
                return Err(Unusable::UntrainedClass { class: name.clone(), dataset }.into());
            }
        }
        Ok(())
    }
}

/// Returns the text whose embedding stands for a class, given its name in ordinary words.
pub(crate) fn prompt_for(name: &str) -> String {
    format!("a photo of a {name}")
}

/// Adds its id to each name that several classes share. In ImageNet, for example, a bird and a
/// machine are both called "crane".
fn made_distinct(names: &[String], ids: &[String]) -> Vec<String> {
    let uses = names.iter().counts();

    let mut distinct = Vec::new();
    for (name, id) in names.iter().zip(ids) {
        distinct.push(if uses[name] > 1 { format!("{name} ({id})") } else { name.clone() });
    }
    distinct
}

/// Returns the classes' names in ordinary words, or none if the classes are only ids.
pub fn spoken_names(classes: &[String]) -> Vec<String> {
    if are_only_ids(classes) {
        return Vec::new();
    }
    classes.iter().map(|class| spoken(class)).collect()
}

/// Turns a name such as `001.Black_footed_Albatross` into `Black footed Albatross`.
fn spoken(name: &str) -> String {
    let mut words = name;

    // A prefix of one character is kept, because it is often part of the name, as in `4_wheeler`.
    if let Some((prefix, rest)) = name.split_once(['.', '_', '-'])
        && prefix.len() > 1
        && is_id(prefix)
        && rest.starts_with(char::is_alphabetic)
    {
        words = rest;
    }
    words.replace('_', " ")
}

fn are_only_ids(classes: &[String]) -> bool {
    classes.iter().all(|class| is_id(class))
}

/// Returns whether a name means nothing to a text encoder, like `n01440764`, `007` or `class_3`.
fn is_id(name: &str) -> bool {
    let has_digit = name.contains(|c: char| c.is_ascii_digit());
    let letters: String = name.to_lowercase().chars().filter(|c| c.is_alphabetic()).collect();
    let has_no_meaning = letters.len() <= 1 || matches!(letters.as_str(), "class" | "label" | "id");

    has_digit && has_no_meaning
}

/// Returns the name that the `lines` of a file of names give to the class `id`.
pub(crate) fn name_in<'a>(id: &'a str, lines: &'a [String]) -> Option<&'a str> {
    words_for(id, lines).ok().map(|words| words[0])
}

/// Returns a class's name and then its synonyms, from the `lines` of a file of names. The list is
/// never empty. A class that has a meaningful name already needs no line.
fn words_for<'a>(id: &'a str, lines: &'a [String]) -> Result<Vec<&'a str>, String> {
    let mut entries: Vec<&str> = lines.iter().filter_map(|line| text_after_id(line, id)).collect();
    entries.dedup();

    match entries[..] {
        [entry] => Ok(split_synonyms(entry)),
        [] if !is_id(id) => Ok(vec![id]),
        [] => Err(format!("it does not name the class {id}; add a line \"{id} NAME\"")),
        _ => Err(format!(
            "it has several lines for the class {id}; keep one, with synonyms after commas"
        )),
    }
}

/// Returns the rest of a line that starts with `id` and a separator, unless there is no rest.
fn text_after_id<'a>(line: &'a str, id: &str) -> Option<&'a str> {
    let rest = line.trim_start_matches('"').strip_prefix(id)?;
    let rest = rest.strip_prefix(is_separator)?.trim_matches(is_separator);
    (!rest.is_empty()).then_some(rest)
}

fn split_synonyms(entry: &str) -> Vec<&str> {
    let fields = entry.split([',', ';', '\t']).map(|field| field.trim_matches(is_separator));

    // A field without letters is no synonym. Such files often have a column of counts.
    let words: Vec<&str> = fields.filter(|field| field.contains(char::is_alphabetic)).collect();
    if words.is_empty() { vec![entry] } else { words }
}

/// Returns whether a character may stand between an id and a name, in plain text, CSV or the like.
fn is_separator(character: char) -> bool {
    character.is_whitespace() || matches!(character, ',' | ';' | ':' | '=' | '"')
}
