//! The floating-point types in which a pursuit can run.

use ndarray::NdFloat;

use crate::product::Product;

/// A type in which a pursuit can compute. Only `f32` and `f64` implement it.
pub trait Real: NdFloat + Into<f64> + Product {
    /// Rounds an `f64` to this type.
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
