//! Which values are black and white in a set of pictures of over 8 bits.

use crate::Picture;
use crate::tones::{Levels, Tones};

const LOOKED_AT: usize = 200;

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
