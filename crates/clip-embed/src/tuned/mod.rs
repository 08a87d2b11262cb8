//! The backend that is tuned for CPUs. One transformer serves both families and both towers.
//!
//! Each thread takes one image, or a few texts, through all the layers. Only when there is a single
//! input do the threads split it among them. The order of every sum is the same either way, so an
//! embedding depends neither on its batch nor on the number of threads.
//!
//! The **stream** is the transformer's residual stream, which has one row per token. The **mixed
//! values** are attention's weighted averages of value vectors, before its output projection.

mod attention;
mod block;
mod buffer;
mod loader;
mod mlp;
mod params;
mod text;
mod threads;
mod token_table;
mod transformer;
mod vision;
mod workspace;

pub(crate) use loader::{Loader, format_without_int8};
pub(crate) use text::Text;
pub(crate) use vision::Vision;
