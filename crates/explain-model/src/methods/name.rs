//! The list of the methods.

use serde::{Deserialize, Serialize};

use super::method::MethodKind;
use super::{grounded, paper, seen};

/// The default is the first of these that the data and the encoder allow.
const METHODS: &[&MethodKind] = &[&seen::SEEN, &grounded::GROUNDED, &paper::PAPER, &paper::IP];

/// One of the methods. It is written as its name in a config and in a model's file.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(try_from = "String", into = "&str")]
pub struct MethodName(&'static MethodKind);

impl MethodName {
    /// The method of the CLIP-IP-OMP paper.
    pub const PAPER: Self = Self(&paper::PAPER);

    /// Information Pursuit, which asks one question after another.
    pub const IP: Self = Self(&paper::IP);

    /// All the methods, best first.
    pub fn all() -> impl Iterator<Item = Self> {
        METHODS.iter().map(|kind| Self(kind))
    }

    /// The best method for data that has regions, or for data that has none.
    pub fn default_for(has_regions: bool) -> Self {
        Self::all().find(|method| has_regions || !method.needs_regions).unwrap_or(Self::PAPER)
    }
}

impl std::ops::Deref for MethodName {
    type Target = MethodKind;

    fn deref(&self) -> &MethodKind {
        self.0
    }
}

impl From<MethodName> for &str {
    fn from(method: MethodName) -> Self {
        method.name
    }
}

impl TryFrom<String> for MethodName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        Self::all().find(|method| method.name == name).ok_or_else(|| {
            let known = Vec::from_iter(Self::all().map(|method| method.name)).join("`, `");
            format!("unknown variant `{name}`, expected `{known}`")
        })
    }
}
