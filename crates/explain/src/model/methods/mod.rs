//! From embeddings to codes. Each method is one file behind [`method::Method`].

mod anchor;
mod codebook;
mod grounded;
mod method;
mod paper;
mod seen;

pub(crate) use self::anchor::Anchor;
pub(crate) use self::codebook::Codebook;
pub(crate) use self::method::Words;

#[cfg(test)]
mod tests;
