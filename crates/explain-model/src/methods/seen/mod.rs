//! The seen method. A code first takes words that are found in the picture's regions, and then
//! unnamed patterns for what the words leave unexplained.

mod coding;
mod fit;
mod params;
mod pattern_texts;
mod patterns;
mod pursuit;

pub(crate) use self::pattern_texts::named_pattern;
use super::method::MethodKind;

pub(super) const SEEN: MethodKind = MethodKind {
    name: "seen",
    title: "seen method",
    needs_regions: true,
    asks: false,
    fit: fit::fit,
    load: coding::load,
};
