//! Which values are black and white in a set of pictures of over 8 bits.

use serde::{Deserialize, Serialize};

use crate::Picture;

const LOOKED_AT: usize = 200;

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

impl Tones {
    /// The range that suits these pictures. A few hundred of them are looked at.
    pub fn usual(pictures: &[Picture]) -> Self {
        let sample = pictures.iter().step_by(pictures.len().div_ceil(LOOKED_AT).max(1));
        let Some(all) = sample.filter_map(Picture::levels).reduce(Levels::with) else {
            return Self::default();
        };
        // Floats overshoot a little after resizing.
        let tops = [1.0, 255.0, 1023.0, 4095.0, 16_383.0, 65_535.0];
        let top =
            tops.into_iter().find(|top| all.largest <= top + 0.25).unwrap_or(all.largest.floor());
        let fills_it = all.low > -top / 16.0 && all.high - all.low >= top / 5.0;
        if fills_it || all.high <= all.low {
            Self { white: Some(top).filter(|&top| top != all.nominal), ..Self::default() }
        } else {
            Self { black: all.low, white: Some(all.high), is_literal: false }
        }
    }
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
    fn with(self, other: Self) -> Self {
        Self {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
            largest: self.largest.max(other.largest),
            nominal: self.nominal.max(other.nominal),
        }
    }
}
