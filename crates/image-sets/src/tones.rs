//! The range of a picture's values.

use serde::{Deserialize, Serialize};

/// How a file's values become colours.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Tones {
    /// The value of black in pictures of over 8 bits.
    pub black: f32,
    /// The value of white in them. Without one, it is 65,535 if they are 16-bit, and otherwise 1.
    pub white: Option<f32>,
    /// Whether colour profiles and a TIFF's notes on its channels are passed over, as for models of formats 1 and 2.
    pub is_literal: bool,
}

/// The values in pictures of over 8 bits.
#[derive(Clone, Copy)]
pub(crate) struct Levels {
    /// These two leave out a few dead or hot pixels.
    pub low: f32,
    pub high: f32,
    pub largest: f32,
    /// What their type takes for white.
    pub nominal: f32,
}

impl Levels {
    pub(crate) fn with(self, other: Self) -> Self {
        Self {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
            largest: self.largest.max(other.largest),
            nominal: self.nominal.max(other.nominal),
        }
    }
}
