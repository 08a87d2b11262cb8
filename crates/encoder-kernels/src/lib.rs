#![doc = include_str!("../README.md")]

mod encode;
mod isa;
mod layout;
mod linear;
mod operand;
mod product;
mod rowwise;

pub use isa::Isa;
pub use layout::{Format, Rows};
pub use linear::{Linear, Write};
pub use operand::Operand;
pub use rowwise::{Activation, Norm, Prelude};
