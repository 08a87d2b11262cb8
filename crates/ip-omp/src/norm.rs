//! Scaling to unit norm without overflow.

use crate::Real;
use crate::kernel::dot;

/// Scales `values` to unit norm and returns the norm they had, or `None` if one is not finite.
/// A zero vector stays zero.
pub(crate) fn normalise<T: Real>(values: &mut [T]) -> Option<T> {
    let mut square = dot(values, values);
    let mut peak = T::one();
    if !(square.is_finite() && square > T::min_positive_value().sqrt()) {
        if values.iter().any(|value| !value.is_finite()) {
            return None;
        }
        // The squares left the type's range, though the values are inside it.
        peak = values.iter().fold(T::zero(), |peak, v| peak.max(v.abs()));
        if peak == T::zero() {
            return Some(peak);
        }
        values.iter_mut().for_each(|value| *value /= peak);
        square = dot(values, values);
    }
    let inverse = square.sqrt().recip();
    values.iter_mut().for_each(|value| *value *= inverse);
    Some(square.sqrt() * peak).filter(|norm| norm.is_finite())
}
