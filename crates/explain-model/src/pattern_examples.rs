//! Thumbnails of the training pictures that show each pattern.
//!
//! They are kept beside a model and never in it, so that a model can be shared without them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The beginnings that a thumbnail's URL may have.
const DATA_URL_PREFIXES: [&str; 2] = ["data:image/jpeg;base64,", "data:image/png;base64,"];

/// Thumbnails of the training pictures that show each of a model's patterns.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct PatternExamples(
    /// The thumbnails, by their pattern's index among the model's concepts.
    pub BTreeMap<usize, Vec<Thumbnail>>,
);

impl PatternExamples {
    /// Returns the thumbnails of the concept with the index `atom`. Only a pattern has any.
    pub fn of(&self, atom: usize) -> &[Thumbnail] {
        self.0.get(&atom).map_or(&[], Vec::as_slice)
    }
}

/// A small JPEG or PNG picture, as a `data:` URL.
///
/// Web pages include the URL unescaped, so any other text is refused when a thumbnail is made.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Thumbnail(String);

impl TryFrom<String> for Thumbnail {
    type Error = &'static str;

    fn try_from(url: String) -> Result<Self, Self::Error> {
        let data = DATA_URL_PREFIXES.iter().find_map(|prefix| url.strip_prefix(prefix));

        if data.is_some_and(is_base64) { Ok(Self(url)) } else { Err("a thumbnail is damaged") }
    }
}

fn is_base64(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte))
}
