//! candle-transformers' models: the GPU path, and the oracle of the tuned one.

mod siglip_vision;
mod tower;

pub(crate) use self::tower::{Tower, device};
