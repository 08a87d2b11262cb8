//! Scales vectors to unit norm, without overflow or underflow.

use crate::Real;
use crate::dot::dot;

/// Scales `values` to unit norm, and returns the norm that they had. A zero vector stays zero.
///
/// It returns `None` if a value or the norm is not finite.
pub(crate) fn normalise<T: Real>(values: &mut [T]) -> Option<T> {
    let mut square = dot(values, values);
    let mut scale = T::one();

    let square_is_accurate = square.is_finite() && square > T::min_positive_value().sqrt();
    if !square_is_accurate {
        if values.iter().any(|value| !value.is_finite()) {
            return None;
        }

        // The squares are too large or too small for the type, so the values are first divided by
        // the largest of them.
        scale = values.iter().fold(T::zero(), |largest, value| largest.max(value.abs()));
        if scale == T::zero() {
            return Some(T::zero());
        }
        values.iter_mut().for_each(|value| *value /= scale);
        square = dot(values, values);
    }

    let inverse = square.sqrt().recip();
    values.iter_mut().for_each(|value| *value *= inverse);

    let norm = square.sqrt() * scale;
    norm.is_finite().then_some(norm)
}
