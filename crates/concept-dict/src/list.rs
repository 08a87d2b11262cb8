//! A list of distinct concepts, read from lines of text or from JSON.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fmt;

use serde::de::{Deserializer, MapAccess, Visitor};

use crate::pasted::read_entries;
use crate::{Error, MAX_CONCEPTS, is_comment};

/// Some editors start a UTF-8 file with this invisible character.
const BYTE_ORDER_MARK: char = '\u{feff}';

/// A list of distinct concepts, in the order in which they first appeared.
#[derive(Debug, Clone, PartialEq)]
pub struct ConceptList {
    concepts: Vec<String>,
    /// For each concept, this is its index among all the entries, with repeats counted.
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

/// Reads a JSON object's fields in the file's order. A map would sort them, and the concepts would
/// then no longer line up with rows of precomputed embeddings.
struct InOrder;

impl<'de> Visitor<'de> for InOrder {
    type Value = ClassConcepts;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<ClassConcepts, A::Error> {
        let mut classes = Vec::new();
        while let Some(class) = entries.next_entry()? {
            classes.push(class);
        }
        Ok(ClassConcepts(classes))
    }
}

impl ClassConcepts {
    /// Reads JSON of the form `{"class": ["concept", ...]}`.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let mut json = serde_json::Deserializer::from_str(text.trim_start_matches(BYTE_ORDER_MARK));
        let lists = json.deserialize_map(InOrder)?;
        json.end()?;
        Ok(lists)
    }

    /// Iterates over each class and its concepts, in the file's order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &[String])> {
        self.0.iter().map(|(class, concepts)| (class.as_str(), concepts.as_slice()))
    }
}

/// Returns a key that is equal for two concepts that differ only in case or spacing.
pub fn comparison_key(text: &str) -> String {
    normalise_spacing(text).to_lowercase()
}

/// Trims the text, and leaves a single space between its words.
fn normalise_spacing(text: &str) -> String {
    let words: Vec<&str> = text.split(is_spacing).filter(|word| !word.is_empty()).collect();
    words.join(" ")
}

/// Returns whether a character is whitespace, or one of the invisible marks that editors leave.
fn is_spacing(character: char) -> bool {
    const ZERO_WIDTH_SPACE: char = '\u{200b}';
    const DOS_END_OF_FILE: char = '\u{1a}';

    character.is_whitespace()
        || matches!(character, BYTE_ORDER_MARK | ZERO_WIDTH_SPACE | DOS_END_OF_FILE)
}

/// Returns whether the text starts as JSON does. A JSON array or a Python dict counts too, so that
/// it is refused with a helpful error instead of being read as lines of concepts.
fn is_meant_as_json(text: &str) -> bool {
    let inside = text.trim_start().strip_prefix(['{', '[']);
    inside.is_some_and(|inside| inside.trim_start().starts_with(['"', '\'', '}', ']']))
}

impl ConceptList {
    /// Reads one concept a line, or JSON if the text starts as a JSON object.
    ///
    /// Numbering, bullets and headings are left out. A text of one line is split at its commas, and
    /// a table is read from its column `concept`.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let text = text.trim_start_matches(BYTE_ORDER_MARK);
        if is_meant_as_json(text) {
            let classes = ClassConcepts::parse(text)?;
            return Self::new(classes.iter().flat_map(|(_, concepts)| concepts));
        }

        let entries = read_entries(text)?;
        let list = Self::new(entries.texts)?;
        Ok(Self { note: entries.note, ..list })
    }

    /// Reads one concept a line, and leaves out only comments and blank lines.
    ///
    /// Use this when the lines must stay aligned with rows of precomputed embeddings.
    pub fn as_written(text: &str) -> Result<Self, Error> {
        let lines = text.trim_start_matches(BYTE_ORDER_MARK).split(['\n', '\r']);
        Self::new(lines.filter(|line| !is_comment(line)))
    }

    /// Builds a list from its entries, with their spacing tidied. Blank entries are skipped, and
    /// only the first is kept of entries that differ only in case or spacing.
    pub fn new(entries: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, Error> {
        let mut list = Self {
            concepts: Vec::new(),
            entry_indices: Vec::new(),
            repeats: Vec::new(),
            note: None,
        };
        let mut concept_by_key: HashMap<String, usize> = HashMap::new();

        for (index, entry) in entries.into_iter().enumerate() {
            let text = normalise_spacing(entry.as_ref());
            if text.is_empty() {
                continue;
            }
            if text.contains(char::is_control) {
                return Err(Error::ControlCharacter(index + 1));
            }

            match concept_by_key.entry(comparison_key(&text)) {
                Entry::Occupied(first) => {
                    let kept = list.concepts[*first.get()].clone();
                    list.repeats.push(Repeat { text, of: kept });
                }
                Entry::Vacant(_) if list.concepts.len() == MAX_CONCEPTS => {
                    return Err(Error::TooMany);
                }
                Entry::Vacant(slot) => {
                    slot.insert(list.concepts.len());
                    list.entry_indices.push(list.entry_count());
                    list.concepts.push(text);
                }
            }
        }

        if list.concepts.is_empty() { Err(Error::Empty) } else { Ok(list) }
    }

    /// Returns the distinct concepts.
    pub fn concepts(&self) -> &[String] {
        &self.concepts
    }

    /// Returns a note for the user on how the text was read, unless each line was taken as written.
    pub fn note(&self) -> Option<&str> {
        self.note.as_deref()
    }

    /// Returns the entries that were dropped as repeats.
    pub fn repeats(&self) -> &[Repeat] {
        &self.repeats
    }

    /// Counts the entries that were not blank, with their repeats.
    pub(crate) fn entry_count(&self) -> usize {
        self.concepts.len() + self.repeats.len()
    }
}
