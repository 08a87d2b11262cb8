//! Finds the same mark in each of some pictures, to the pixel, by matching their gradients.

use explain_numeric::{parallel, quantile, shrink, top};
use image::RgbImage;
use image_sets::Edges;

use super::gradients::{Gradients, Window};

struct AlignmentParams {
    /// The wide search is made on copies with at most about this many pixels a side.
    coarse_side: u32,
    /// It reaches this share of the picture from the place that was given.
    reach: f32,
    /// The window is as large as the median box that was given, within these shares of the picture.
    window_shares: [f32; 2],
    /// This many pictures are tried as the first template.
    seeds: usize,
    /// The template is then replaced this many times by the median of the best matches.
    refinements: usize,
}

const PARAMS: AlignmentParams = AlignmentParams {
    coarse_side: 112,
    reach: 0.14,
    window_shares: [0.14, 0.4],
    seeds: 4,
    refinements: 2,
};

/// Where a template fits one picture best.
#[derive(Clone, Copy)]
struct Match {
    window: Window,
    cosine: f32,
}

/// Returns a window of one size in each picture, such that they all show the mark in one place.
/// `boxes` say roughly where the mark is.
pub(super) fn align(images: &[RgbImage], boxes: &[Edges]) -> Vec<Window> {
    let longer_sides = images.iter().map(|image| image.width().max(image.height()) as f32);
    let factor = (quantile(longer_sides.collect(), 0.5) as u32).div_ceil(PARAMS.coarse_side);
    let small = parallel::map(images, |image| {
        shrink(image, image.width().div_ceil(factor), image.height().div_ceil(factor))
    });

    let starts = starting_windows(&small, boxes);
    let reach = PARAMS.reach * small[0].width().max(small[0].height()) as f32;
    let search = Search::new(&small, &starts, reach.ceil() as usize);

    let from_seeds = (0..PARAMS.seeds.min(images.len())).map(|seed| search.matches_of(seed));
    let typical = |matches: &[Match]| quantile(cosines(matches), 0.5);
    let best = from_seeds.max_by(|a, b| typical(a).total_cmp(&typical(b))).unwrap_or_default();
    let coarse = search.refined(best);

    let enlarged = |found: &Match| Window {
        corner: found.window.corner.map(|start| start * factor as isize),
        size: found.window.size.map(|side| side * factor as usize),
    };
    let starts = Vec::from_iter(coarse.iter().map(enlarged));
    let search = Search::new(images, &starts, factor as usize + 1);

    let clearest = top(&cosines(&coarse), 1).pop().unwrap_or(0);
    search.refined(search.matches_of(clearest)).iter().map(|found| found.window).collect()
}

fn cosines(matches: &[Match]) -> Vec<f32> {
    matches.iter().map(|found| found.cosine).collect()
}

/// Centres a window of one size on each box.
fn starting_windows(images: &[RgbImage], boxes: &[Edges]) -> Vec<Window> {
    let length = |image: &RgbImage, axis: usize| [image.width(), image.height()][axis] as f32;
    let [least, most] = PARAMS.window_shares;

    let size = [0, 1].map(|axis| {
        let side = |(image, edges): (&RgbImage, &Edges)| {
            (edges[axis + 2] - edges[axis]).clamp(least, most) * length(image, axis)
        };
        quantile(images.iter().zip(boxes).map(side).collect(), 0.5).ceil() as usize
    });

    let centred = |(image, edges): (&RgbImage, &Edges)| {
        let middle = |axis: usize| edges[axis].midpoint(edges[axis + 2]) * length(image, axis);
        Window { corner: [0, 1].map(|axis| middle(axis) as isize - size[axis] as isize / 2), size }
    };
    images.iter().zip(boxes).map(centred).collect()
}

/// The places at which a template is tried in each picture.
struct Search<'a> {
    images: &'a [RgbImage],
    starts: &'a [Window],
    /// A window may move this many pixels from its start, along each axis.
    reach: usize,
    /// Each picture's gradients, as far as its window can move.
    areas: Vec<Gradients>,
}

impl<'a> Search<'a> {
    fn new(images: &'a [RgbImage], starts: &'a [Window], reach: usize) -> Self {
        let areas = parallel::map(images.iter().zip(starts), |(image, start)| {
            Gradients::of(image, start.grown(reach)).compressed()
        });
        Self { images, starts, reach, areas }
    }

    /// Matches the starting window of the picture at `index` in all the pictures.
    fn matches_of(&self, index: usize) -> Vec<Match> {
        self.matches(&Gradients::of(&self.images[index], self.starts[index]).compressed())
    }

    /// Matches the median of the better half of the matches, which has no background of its own.
    fn refined(&self, mut matches: Vec<Match>) -> Vec<Match> {
        for _ in 0..PARAMS.refinements {
            let better_half = top(&cosines(&matches), matches.len().div_ceil(2));
            let windows = parallel::map(better_half, |index| {
                Gradients::of(&self.images[index], matches[index].window).compressed()
            });
            let [template, _] = Gradients::median_and_spread(&windows);
            matches = self.matches(&template);
        }
        matches
    }

    fn matches(&self, template: &Gradients) -> Vec<Match> {
        parallel::map(self.areas.iter().zip(self.starts), |(area, &start)| {
            let mut best = Match { window: start, cosine: 0.0 };
            for top in 0..=2 * self.reach {
                for left in 0..=2 * self.reach {
                    let cosine = area.cosine_at(template, [left, top]);
                    if cosine > best.cosine {
                        let shift = [left, top].map(|it| it as isize - self.reach as isize);
                        best = Match { window: start.moved(shift), cosine };
                    }
                }
            }
            best
        })
    }
}
