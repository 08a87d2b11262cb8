//! Chooses the values of black and white for a set of pictures of more than 8 bits a channel.

use crate::Picture;
use crate::sample::sample_by_content;
use crate::tones::{Levels, Tones};

/// The thresholds by which a set's range of values is chosen.
struct RangeParams {
    /// At most this many pictures are decoded.
    sampled_pictures: usize,
    /// A value may exceed a standard white by this much, since resizing makes floats overshoot.
    overshoot: f32,
    /// A standard range is kept only if no value lies below zero by more than white over this.
    /// Lower values are real data, as in CT scans, and would be lost as black.
    undershoot_divisor: f32,
    /// A standard range is kept only if the values span at least white over this. A narrower span,
    /// as in thermal pictures, would have too little contrast.
    span_divisor: f32,
}

const PARAMS: RangeParams = RangeParams {
    sampled_pictures: 200,
    overshoot: 0.25,
    undershoot_divisor: 16.0,
    span_divisor: 5.0,
};

/// These are the values of white in floats, and in sensors of 8, 10, 12, 14 and 16 bits.
const STANDARD_WHITES: [f32; 6] = [1.0, 255.0, 1023.0, 4095.0, 16_383.0, 65_535.0];

impl Tones {
    /// Chooses one range for all these pictures, from a sample of them that depends neither on
    /// their names nor on their order.
    ///
    /// It is a standard range, such as 0 to 4,095, if the values fill enough of one. Otherwise it
    /// is the range that the values actually take.
    pub fn usual(pictures: &[Picture]) -> Self {
        let sample = sample_by_content(pictures, PARAMS.sampled_pictures, Picture::may_be_deep);
        let sampled_levels = sample.into_iter().filter_map(|index| pictures[index].levels());
        let Some(levels) = sampled_levels.reduce(Levels::union) else {
            return Self::default();
        };

        let standard_white = STANDARD_WHITES
            .into_iter()
            .find(|white| levels.largest <= white + PARAMS.overshoot)
            .unwrap_or(levels.largest.floor());

        let starts_near_zero = levels.low > -standard_white / PARAMS.undershoot_divisor;
        let has_contrast = levels.high - levels.low >= standard_white / PARAMS.span_divisor;
        let is_constant = levels.high <= levels.low;

        if (starts_near_zero && has_contrast) || is_constant {
            let white = (standard_white != levels.nominal_white).then_some(standard_white);
            Self { white, ..Self::default() }
        } else {
            Self { black: levels.low, white: Some(levels.high), is_literal: false }
        }
    }
}
