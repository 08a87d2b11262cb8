//! Finds the GPU, in a build that has the feature `cuda` or `metal`.

use std::sync::LazyLock;

use candle_core::Device;

use crate::error::describe;

/// A process opens its GPU once, because that can take a second.
static GPU: LazyLock<Result<Option<Device>, String>> = LazyLock::new(open_gpu);

/// Returns the first GPU, unless this build has no support for one or it cannot be opened.
pub(crate) fn gpu() -> Option<Device> {
    GPU.clone().ok()?
}

/// Returns whether this build can use a GPU, and has found one.
pub fn has_gpu() -> bool {
    gpu().is_some()
}

/// Returns why a build that has support for a GPU could not open one.
pub(crate) fn gpu_failure() -> Option<&'static str> {
    GPU.as_ref().err().map(String::as_str)
}

fn open_gpu() -> Result<Option<Device>, String> {
    if cfg!(feature = "cuda") {
        return Device::new_cuda(0).map(Some).map_err(|cause| describe(&cause));
    }

    #[cfg(feature = "metal")]
    {
        // candle panics if the list of devices is empty, as it is in some virtual machines.
        if candle_metal_kernels::metal::Device::all().is_empty() {
            return Err("Metal lists no device".into());
        }
        Device::new_metal(0).map(Some).map_err(|cause| describe(&cause))
    }

    #[cfg(not(feature = "metal"))]
    Ok(None)
}
