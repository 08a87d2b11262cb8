//! The seen method: first the words that are seen in a picture's regions, then unnamed patterns.

mod coding;
mod fit;
mod patterns;
mod pursuit;

pub use self::patterns::named_pattern;
use super::method::MethodKind;

pub(super) const SEEN: MethodKind = MethodKind {
    name: "seen",
    title: "seen method",
    needs_regions: true,
    fit: fit::fit,
    load: coding::load,
};
