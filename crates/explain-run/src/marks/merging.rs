//! One mark gives several candidates. These make them one again.

use std::collections::HashMap;

use super::candidates::LocatedMark;
use super::{FoundMark, MarkSighting};
use explain_numeric::{quantile, share, steps};

/// Joins the parts of one mark, such as the words of a stamp, into the first of them.
pub(super) fn with_parts_joined(located: Vec<LocatedMark>) -> Vec<LocatedMark> {
    let mut joined: Vec<LocatedMark> = Vec::new();
    for part in located {
        let Some(whole) = joined.iter_mut().find(|whole| are_parts(&whole.mark, &part.mark)) else {
            joined.push(part);
            continue;
        };
        let locations: HashMap<_, _> = part.mark.images.iter().zip(&part.mark.places).collect();
        for (image, location) in whole.mark.images.iter().zip(&mut whole.mark.places) {
            if let Some(other) = locations.get(image) {
                location.map =
                    location.map.chars().zip(other.map.chars()).map(|(a, b)| a.max(b)).collect();
            }
        }
    }
    joined
}

/// Parts come in the same pictures, nearly touch, and keep their positions toward each other. A sticker on
/// cardboard does the first two.
fn are_parts(a: &FoundMark, b: &FoundMark) -> bool {
    let locations: HashMap<_, _> = b.images.iter().zip(&b.places).collect();
    let pairs = Vec::from_iter(
        a.images.iter().zip(&a.places).filter_map(|(image, at)| Some([at, *locations.get(image)?])),
    );
    if pairs.is_empty() || 3 * pairs.len() < 2 * a.images.len().max(b.images.len()) {
        return false;
    }
    let (pairs, side) = (&pairs[..pairs.len().min(60)], pairs[0][0].map.len().isqrt());
    let cells = |location: &MarkSighting| {
        Vec::from_iter(location.map.match_indices('9').map(|(cell, _)| cell))
    };
    let meet = |&[a, b]: &[&MarkSighting; 2]| {
        let others = cells(b);
        cells(a).iter().any(|&cell| others.iter().any(|&other| steps(cell, other, side) <= 2))
    };
    let is_steady = |axis: usize| {
        let offsets = Vec::from_iter(pairs.iter().map(|[a, b]| a.point[axis] - b.point[axis]));
        (quantile(offsets.clone(), 0.75) - quantile(offsets, 0.25)) * (side as f32) < 2.5
    };
    share(pairs.iter().map(meet)) > 0.75 && is_steady(0) && is_steady(1)
}

/// Empty patches tell of a mark too, and give a candidate of their own. `shown[a][b]`
/// is whether pasting `a` brings `b` out. Of two that bring out each other, the more detailed stays.
pub(super) fn without_echoes(located: Vec<LocatedMark>, shown: &[Vec<bool>]) -> Vec<FoundMark> {
    let mut order =
        Vec::from_iter((0..located.len()).filter(|&index| !located[index].mark.images.is_empty()));
    order.sort_by(|&a, &b| {
        shown[b][b].cmp(&shown[a][a]).then(located[b].detail.total_cmp(&located[a].detail))
    });
    let mut kept: Vec<(usize, FoundMark)> = Vec::new();
    for index in order {
        let mark = &located[index].mark;
        let is_source = |(other, source): &&mut (usize, FoundMark)| {
            source.class == mark.class
                && shown[*other][index]
                && (shown[index][*other] || !shown[index][index])
        };
        match kept.iter_mut().find(is_source) {
            Some((_, source)) => source.gap = source.gap.max(mark.gap),
            None => kept.push((index, mark.clone())),
        }
    }
    kept.sort_by(|a, b| b.1.gap.total_cmp(&a.1.gap));
    kept.into_iter().map(|(_, mark)| mark).collect()
}
