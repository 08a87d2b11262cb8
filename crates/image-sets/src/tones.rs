//! The range of values that runs from black to white in pictures of more than 8 bits.

use serde::{Deserialize, Serialize};

/// How the values in a file become 8-bit colours.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Tones {
    /// The value that is shown as black, in pictures of more than 8 bits a channel.
    pub black: f32,
    /// The value that is shown as white in such pictures. The default is 65,535 for 16-bit
    /// pictures, and 1 for any others.
    pub white: Option<f32>,
    /// Whether to ignore colour profiles and a TIFF's tags about its channels. Models that were
    /// saved in formats 1 and 2 were trained on pictures that were read so.
    pub is_literal: bool,
}

/// Statistics of the values in one or more pictures of more than 8 bits a channel.
#[derive(Clone, Copy)]
pub(crate) struct Levels {
    /// This is the lowest value once a few outliers, such as dead pixels, are ignored.
    pub low: f32,
    /// This is the highest value once a few outliers, such as hot pixels, are ignored.
    pub high: f32,
    /// This is the highest value of all.
    pub largest: f32,
    /// This is white by the convention of the data type: 65,535 for 16 bits, and 1 for floats.
    pub nominal_white: f32,
}

impl Levels {
    /// Returns the levels that cover both `self` and `other`.
    pub(crate) fn union(self, other: Self) -> Self {
        Self {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
            largest: self.largest.max(other.largest),
            nominal_white: self.nominal_white.max(other.nominal_white),
        }
    }
}
