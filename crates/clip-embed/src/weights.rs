//! Opens a checkpoint's tensors through candle, from one file or from several shards.

#![allow(unsafe_code)]

use std::path::{Path, PathBuf};

use candle_core::pickle::PthTensors;
use candle_core::safetensors::MmapedSafetensors;
use candle_core::{DType, Device, Shape, Tensor};
use candle_nn::var_builder::SimpleBackend;
use candle_nn::{Init, VarBuilder};

use crate::Error;

/// Returns whether a file of weights is in PyTorch's pickle format, and not in safetensors.
pub(crate) fn is_pickle(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "bin")
}

/// Calls `build` with the tensors of these files, converted to f32 on `device`.
///
/// Whatever `build` keeps is a copy, so the files are closed again when it returns.
pub(crate) fn load<T>(
    files: &[PathBuf],
    device: &Device,
    build: impl FnOnce(VarBuilder) -> candle_core::Result<T>,
) -> Result<T, Error> {
    let mut shards = Vec::new();
    for path in files {
        let shard = open_shard(path).map_err(|cause| Error::from_weights(path, &cause))?;
        shards.push(shard);
    }

    let tensors = VarBuilder::from_backend(Box::new(Shards(shards)), DType::F32, device.clone());
    build(tensors).map_err(|cause| Error::from_weights(&files[0], &cause))
}

fn open_shard(path: &Path) -> candle_core::Result<Box<dyn SimpleBackend>> {
    if is_pickle(path) {
        return Ok(Box::new(PthTensors::new(path, None)?));
    }

    // SAFETY: the file must not change while it is mapped. The map lives only until `load` returns,
    // and hub clients replace a file by renaming over it, which leaves the mapped one intact.
    let tensors = unsafe { MmapedSafetensors::new(path) }?;
    Ok(Box::new(tensors))
}

/// Presents several files of tensors to candle as one.
struct Shards(Vec<Box<dyn SimpleBackend>>);

impl Shards {
    /// Returns the shard that holds the tensor `name`.
    fn shard_with(&self, name: &str) -> candle_core::Result<&dyn SimpleBackend> {
        match self.0.iter().find(|shard| shard.contains_tensor(name)) {
            Some(shard) => Ok(shard.as_ref()),
            None => Err(candle_core::Error::CannotFindTensor { path: name.into() }),
        }
    }
}

impl SimpleBackend for Shards {
    fn get(
        &self,
        shape: Shape,
        name: &str,
        init: Init,
        dtype: DType,
        device: &Device,
    ) -> candle_core::Result<Tensor> {
        self.shard_with(name)?.get(shape, name, init, dtype, device)
    }

    fn get_unchecked(
        &self,
        name: &str,
        dtype: DType,
        device: &Device,
    ) -> candle_core::Result<Tensor> {
        self.shard_with(name)?.get_unchecked(name, dtype, device)
    }

    fn contains_tensor(&self, name: &str) -> bool {
        self.shard_with(name).is_ok()
    }
}
