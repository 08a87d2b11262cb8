//! Pictures, as a method takes them.

use clip_embed::Regions;
use ndarray::ArrayView2;

use crate::Error;

/// Gives each picture's regions when they are wanted, since all of them may not fit in memory.
pub(crate) trait RegionSource: Send + Sync {
    fn regions(&self, row: usize) -> Result<Regions, Error>;
}

impl RegionSource for Vec<Regions> {
    fn regions(&self, row: usize) -> Result<Regions, Error> {
        Ok(self[row].clone())
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Signals<'a> {
    /// A unit row per picture.
    pub embeddings: ArrayView2<'a, f32>,
    pub regions: Option<&'a dyn RegionSource>,
    /// Whether anyone will look at where the entries are.
    pub wants_maps: bool,
}

impl<'a> From<ArrayView2<'a, f32>> for Signals<'a> {
    fn from(embeddings: ArrayView2<'a, f32>) -> Self {
        Self { embeddings, regions: None, wants_maps: false }
    }
}
