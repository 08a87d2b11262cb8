//! From embeddings to codes. Each method is one module, and one line in `codebook.rs`.

mod anchor;
mod codebook;
mod grounded;
mod method;
mod paper;

mod seen;

pub use self::anchor::Anchor;
pub use self::codebook::{Codebook, MethodName};
pub use self::seen::named_pattern;

#[cfg(test)]
mod tests;
