use std::fmt;

use encoder_kernels::{Format, Isa};
use serde::{Deserialize, Serialize};

use crate::Checkpoint;

/// Fingerprints of the checkpoints whose int8 and bf16 embeddings were measured to keep a cosine to f32 of
/// at least 0.995 each and 0.998 on average: SigLIP and SigLIP 2 B/16 at their pinned revisions.
const FAITHFUL: [&str; 2] =
    ["6da7937efbf54f7d7553e525a46a803b", "c536012be1524f047409849125b5f1a8"];

/// The arithmetic of the encoder's large products. Each one runs on every CPU.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Precision {
    /// The fastest precision that was measured to be faithful for this checkpoint and CPU.
    #[default]
    Auto,
    /// As the checkpoint's own framework computes.
    F32,
    /// bfloat16. It is faster than f32 only with AVX-512 BF16 or AMX, and is emulated elsewhere.
    Bf16,
    /// 8-bit integers with a scale per 64 values.
    Int8,
}

impl Precision {
    pub(crate) fn resolve(self, checkpoint: &Checkpoint, isa: Isa) -> Self {
        match self {
            Self::Auto if isa.has_fast_int8() && FAITHFUL.contains(&checkpoint.fingerprint()) => {
                if isa.has_tiles() {
                    Self::Bf16
                } else {
                    Self::Int8
                }
            }
            Self::Auto => Self::F32,
            chosen => chosen,
        }
    }

    pub(crate) fn format(self) -> Format {
        match self {
            Self::Auto | Self::F32 => Format::F32,
            Self::Bf16 => Format::Bf16,
            Self::Int8 => Format::Int8,
        }
    }
}

impl fmt::Display for Precision {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}
