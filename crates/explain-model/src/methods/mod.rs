//! The methods that turn embeddings into codes. Each is one module, and one entry in `name.rs`.

mod anchor;
mod codebook;
mod grounded;
mod method;
mod name;
mod paper;
mod seen;
mod what_if;

pub use self::anchor::Anchor;
pub(crate) use self::codebook::{Codebook, FittedCodebook};
pub use self::method::MethodKind;
pub use self::name::MethodName;
pub(crate) use self::seen::named_pattern;

#[cfg(test)]
mod tests;
