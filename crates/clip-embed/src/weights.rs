//! Opens a checkpoint's tensors through candle.
#![allow(unsafe_code)]

use std::path::{Path, PathBuf};

use candle_core::safetensors::MmapedSafetensors;
use candle_core::{DType, Device, Shape, Tensor};
use candle_nn::var_builder::SimpleBackend;
use candle_nn::{Init, VarBuilder};

use crate::Error;

pub(crate) fn is_pickle(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "bin")
}

/// Runs `build` on the tensors of these files. Whatever it keeps is a copy, so they are unmapped after.
pub(crate) fn load<T>(
    files: &[PathBuf],
    device: &Device,
    build: impl FnOnce(VarBuilder) -> candle_core::Result<T>,
) -> Result<T, Error> {
    let open = |path: &PathBuf| {
        let shard: candle_core::Result<Box<dyn SimpleBackend>> = if is_pickle(path) {
            candle_core::pickle::PthTensors::new(path, None).map(|tensors| Box::new(tensors) as _)
        } else {
            // SAFETY: the file must not change while it is mapped. The map lives only for this call,
            // and hub clients replace a file by renaming over it, which leaves the mapped one intact.
            unsafe { MmapedSafetensors::new(path) }.map(|tensors| Box::new(tensors) as _)
        };
        shard.map_err(|cause| Error::from_weights(path, &cause))
    };
    let shards = Shards(files.iter().map(open).collect::<Result<_, _>>()?);
    build(VarBuilder::from_backend(Box::new(shards), DType::F32, device.clone()))
        .map_err(|cause| Error::from_weights(&files[0], &cause))
}

struct Shards(Vec<Box<dyn SimpleBackend>>);

impl Shards {
    fn holding(&self, name: &str) -> candle_core::Result<&dyn SimpleBackend> {
        let shard = self.0.iter().find(|shard| shard.contains_tensor(name));
        shard
            .map(|shard| &**shard)
            .ok_or(candle_core::Error::CannotFindTensor { path: name.into() })
    }
}

impl SimpleBackend for Shards {
    fn get(
        &self,
        shape: Shape,
        name: &str,
        init: Init,
        kind: DType,
        device: &Device,
    ) -> candle_core::Result<Tensor> {
        self.holding(name)?.get(shape, name, init, kind, device)
    }

    fn get_unchecked(
        &self,
        name: &str,
        kind: DType,
        device: &Device,
    ) -> candle_core::Result<Tensor> {
        self.holding(name)?.get_unchecked(name, kind, device)
    }

    fn contains_tensor(&self, name: &str) -> bool {
        self.holding(name).is_ok()
    }
}
