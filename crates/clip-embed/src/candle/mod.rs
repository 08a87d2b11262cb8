//! The backend that runs the models through candle, in f32.
//!
//! It is the only backend for GPUs. On a CPU it is a slower, independent check of the tuned one.

mod clip_vision;
mod gpu;
mod siglip_vision;
mod text;
mod transformer;
mod vision;

pub use self::gpu::has_gpu;
pub(crate) use self::gpu::{gpu, gpu_failure};
pub(crate) use self::text::Text;
pub(crate) use self::vision::Vision;
