//! Small copies of the training pictures that show each pattern. They are kept beside a model, never in it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Thumbnails of training pictures, by their pattern's index among the model's concepts.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct PatternExamples(pub BTreeMap<usize, Vec<Thumbnail>>);

/// A `data:` address. Pages take it as it is, so it must be a picture and nothing else.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Thumbnail(String);

impl TryFrom<String> for Thumbnail {
    type Error = &'static str;

    fn try_from(address: String) -> Result<Self, Self::Error> {
        let data = ["jpeg", "png"]
            .iter()
            .find_map(|kind| address.strip_prefix(&format!("data:image/{kind};base64,")));
        let is_base64 = |data: &str| {
            data.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte))
        };
        if data.is_some_and(is_base64) { Ok(Self(address)) } else { Err("a thumbnail is damaged") }
    }
}

impl PatternExamples {
    pub fn of(&self, atom: usize) -> &[Thumbnail] {
        self.0.get(&atom).map_or(&[], Vec::as_slice)
    }
}
