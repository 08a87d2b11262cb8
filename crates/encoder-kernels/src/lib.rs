#![doc = include_str!("../README.md")]

mod activation;
mod flow;
mod isa;
mod layout;
mod linear;
pub mod logistic;
mod operand;
mod pack;
mod product;
mod quantise;
pub mod resample;
mod rotation;
mod rowwise;
mod scalar;
mod tile;
#[cfg(target_arch = "x86_64")]
mod tiled;

pub use activation::Activation;
pub use flow::softmax_and_add_flow;
pub use isa::Isa;
pub use layout::{Format, Rows};
pub use linear::Linear;
pub use operand::Operand;
pub use product::Write;
pub use rowwise::{Norm, Prelude};
