use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fmt;

use serde::de::{Deserializer, MapAccess, Visitor};

use crate::{Error, MAX_CONCEPTS};

/// Distinct concepts, in the order first given.
#[derive(Debug, Clone, PartialEq)]
pub struct ConceptList {
    concepts: Vec<String>,
    /// Each concept's index among the entries.
    pub(crate) entry_indices: Vec<usize>,
    repeats: Vec<Repeat>,
    note: Option<String>,
}

/// An entry that was dropped because an earlier one differs only in case or spacing.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Repeat {
    /// The dropped entry.
    pub text: String,
    /// The entry that was kept.
    pub of: String,
}

/// The concepts listed for each class, as Label-free CBM and LaBo write them.
#[derive(Debug, Clone, PartialEq)]
pub struct ClassConcepts(Vec<(String, Vec<String>)>);

/// Reads an object in the file's order, which rows of ready embeddings follow. A map would sort it.
struct InOrder;

impl<'de> Visitor<'de> for InOrder {
    type Value = ClassConcepts;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<ClassConcepts, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose())
            .collect::<Result<_, _>>()
            .map(ClassConcepts)
    }
}

impl ClassConcepts {
    /// Reads JSON of the form `{"class": ["concept", ...]}`.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let mut json = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}'));
        let lists = json.deserialize_map(InOrder)?;
        json.end()?;
        Ok(lists)
    }

    /// Each class with its concepts, in the file's order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &[String])> {
        self.0.iter().map(|(class, concepts)| (class.as_str(), concepts.as_slice()))
    }
}

/// The form in which two concepts are equal when they differ only in case or spacing.
pub fn comparison_key(text: &str) -> String {
    tidy(text).to_lowercase()
}

fn tidy(text: &str) -> String {
    let gap = |c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}' | '\u{1a}');
    text.split(gap).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// Includes near misses, such as a JSON array or a Python dict, so that they are refused.
fn is_meant_as_json(text: &str) -> bool {
    let inside = text.trim_start_matches('\u{feff}').trim_start().strip_prefix(['{', '[']);
    inside.is_some_and(|inside| inside.trim_start().starts_with(['"', '\'', '}', ']']))
}

impl ConceptList {
    /// Reads lines, or JSON when the text opens as a JSON object. Numbering, bullets and headings are
    /// left out, a lone line is split at its commas, and a table gives its column `concept`.
    pub fn parse(text: &str) -> Result<Self, Error> {
        if is_meant_as_json(text) {
            return Self::new(
                ClassConcepts::parse(text)?.iter().flat_map(|(_, concepts)| concepts),
            );
        }
        let (entries, note) = crate::pasted::entries(text.trim_start_matches('\u{feff}'))?;
        Ok(Self { note, ..Self::new(entries)? })
    }

    /// Reads a concept per line with nothing left out but comments, as rows of ready embeddings follow it.
    pub fn as_written(text: &str) -> Result<Self, Error> {
        Self::new(
            text.trim_start_matches('\u{feff}')
                .split(['\n', '\r'])
                .filter(|line| !crate::is_comment(line)),
        )
    }

    /// Keeps the first of each entry, with its spacing tidied. Blank entries do not count.
    pub fn new(entries: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, Error> {
        let mut list = Self {
            concepts: Vec::new(),
            entry_indices: Vec::new(),
            repeats: Vec::new(),
            note: None,
        };
        let mut seen: HashMap<String, usize> = HashMap::new();
        for (index, entry) in entries.into_iter().enumerate() {
            let text = tidy(entry.as_ref());
            if text.is_empty() {
                continue;
            }
            if text.contains(char::is_control) {
                return Err(Error::ControlCharacter(index + 1));
            }
            match seen.entry(comparison_key(&text)) {
                Entry::Occupied(first) => {
                    list.repeats.push(Repeat { text, of: list.concepts[*first.get()].clone() });
                }
                Entry::Vacant(_) if list.concepts.len() == MAX_CONCEPTS => {
                    return Err(Error::TooMany);
                }
                Entry::Vacant(slot) => {
                    slot.insert(list.concepts.len());
                    list.entry_indices.push(list.entries());
                    list.concepts.push(text);
                }
            }
        }
        if list.concepts.is_empty() { Err(Error::Empty) } else { Ok(list) }
    }

    /// The distinct concepts.
    pub fn concepts(&self) -> &[String] {
        &self.concepts
    }

    /// How the text was read, unless each line was taken as it is written.
    pub fn note(&self) -> Option<&str> {
        self.note.as_deref()
    }

    /// The entries that were dropped as repeats.
    pub fn repeats(&self) -> &[Repeat] {
        &self.repeats
    }

    pub(crate) fn entries(&self) -> usize {
        self.concepts.len() + self.repeats.len()
    }
}
