use ndarray::NdFloat;

use crate::product::Product;

/// The arithmetic of a pursuit: `f32` or `f64`.
pub trait Real: NdFloat + Into<f64> + Product {
    /// Rounds a double to this type.
    fn narrow(value: f64) -> Self;
}

impl Real for f32 {
    #[inline]
    fn narrow(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    #[inline]
    fn narrow(value: f64) -> Self {
        value
    }
}
