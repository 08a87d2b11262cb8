//! The number formats that the encoder can compute in, and the automatic choice among them.

use std::fmt;

use encoder_kernels::{Format, Isa};
use serde::{Deserialize, Serialize};

use crate::Checkpoint;

/// The fingerprints of SigLIP and SigLIP 2 B/16 at their pinned revisions.
///
/// For these checkpoints, the cosine of int8 and bf16 embeddings to the f32 ones was measured to be
/// at least 0.995 for each input, and 0.998 on average.
const SAFE_TO_QUANTISE: [&str; 2] =
    ["6da7937efbf54f7d7553e525a46a803b", "c536012be1524f047409849125b5f1a8"];

/// The number format of the encoder's large matrix products. Every format runs on every CPU.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Precision {
    /// The fastest format on this CPU that was measured to stay close to f32 for this checkpoint.
    /// A checkpoint that was not measured runs in f32.
    #[default]
    Auto,
    /// 32-bit floats, which give the same embeddings as transformers does, to rounding.
    F32,
    /// bfloat16, which is faster than f32 only with AVX-512 BF16 or AMX, and is emulated elsewhere.
    Bf16,
    /// 8-bit integers with one scale for every 64 values.
    Int8,
    /// 8-bit integers with one scale for every 256 values, which are rotated first. The products
    /// that need more bits are in 16-bit integers. This is faster than `Int8`, and gives the same
    /// bits on every CPU that has a fused multiply-add. It also lets large JPEG files be decoded at
    /// a reduced size.
    #[serde(rename = "int8-rotated")]
    RotatedInt8,
}

impl Precision {
    /// Replaces `Auto` by the precision that it stands for, and leaves any other as it is.
    pub(crate) fn resolve(self, checkpoint: &Checkpoint, isa: Isa) -> Self {
        if self != Self::Auto {
            return self;
        }

        let is_safe_to_quantise = SAFE_TO_QUANTISE.contains(&checkpoint.fingerprint());
        if !is_safe_to_quantise || !isa.has_fast_int8() {
            Self::F32
        } else if isa.has_tiles() {
            Self::Bf16
        } else {
            Self::RotatedInt8
        }
    }

    /// Returns the kernels' name for this precision.
    pub(crate) fn format(self) -> Format {
        match self {
            Self::Auto | Self::F32 => Format::F32,
            Self::Bf16 => Format::Bf16,
            Self::Int8 => Format::Int8,
            Self::RotatedInt8 => Format::RotatedInt8,
        }
    }
}

impl fmt::Display for Precision {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}
