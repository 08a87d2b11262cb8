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
mod rowwise;
mod scalar;
#[cfg(target_arch = "x86_64")]
mod tiled;

pub use activation::Activation;
pub use flow::add_flow;
pub use isa::Isa;
pub use layout::{Format, Rows};
pub use linear::Linear;
pub use operand::Operand;
pub use product::Write;
pub use rowwise::{Norm, Prelude};
