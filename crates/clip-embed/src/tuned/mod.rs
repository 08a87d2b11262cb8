//! The tuned CPU path: one transformer for both families and both towers.
//!
//! A thread takes one image, or a few texts, through all the layers. Threads share only an input
//! that is alone, and no sum's order depends on the batch or the thread count.

mod attention;
mod buffer;
mod loader;
mod mlp;
mod text;
mod together;
mod transformer;
mod vision;
mod words;
mod workspace;

pub(crate) use loader::Loader;
pub(crate) use text::Text;
pub(crate) use vision::Vision;
