//! The backend that runs the models through candle, in f32.
//!
//! It is the only backend for GPUs. On a CPU it is a slower, independent check of the tuned one.

mod clip;
mod siglip;
mod siglip_vision;
mod towers;

pub(crate) use self::towers::{Text, Vision, best_device};
