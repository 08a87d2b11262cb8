//! Opens a checkpoint's tensors through candle.
#![allow(unsafe_code)]

use candle_core::{DType, Device};
use candle_nn::VarBuilder;

use crate::{Checkpoint, Error};

/// Runs `build` on the checkpoint's tensors. Whatever it keeps is a copy, so the file is unmapped after.
pub(crate) fn load<T>(
    checkpoint: &Checkpoint,
    device: &Device,
    build: impl FnOnce(VarBuilder) -> candle_core::Result<T>,
) -> Result<T, Error> {
    let path = &checkpoint.weights;
    let tensors = if path.extension().is_some_and(|extension| extension == "bin") {
        VarBuilder::from_pth(path, DType::F32, device)
    } else {
        // SAFETY: the file must not change while it is mapped. The map lives only for this call,
        // and hub clients replace a file by renaming over it, which leaves the mapped one intact.
        unsafe { VarBuilder::from_mmaped_safetensors(&[path], DType::F32, device) }
    };
    tensors.and_then(build).map_err(|cause| Error::from_weights(path, &cause))
}
