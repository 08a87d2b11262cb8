//! Finds marks: regions that one set of pictures has and another lacks, such as a watermark.
//!
//! The search needs no word for a mark. A mark is a centred unit region embedding, and a picture's
//! match to it is the best cosine of any of the picture's regions.

use clip_embed::Regions;
use explain_base::Result;
use explain_numeric::{Scorer, centred, mean_row, parallel, quantile, top, unit};
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};

use crate::projection::MARK_COSINE;
use crate::signals::RegionSource;

/// The tuned numbers of the search for marks.
///
/// A mark is ranked by its gap: a quantile of its matches in the set that is searched, minus a
/// quantile of its matches in other pictures.
struct MarkSearchParams {
    /// The usual region is the mean over at most this many pictures.
    mean_pictures: usize,
    /// Every region of this many pictures is tried as the seed of a mark.
    seed_pictures: usize,
    /// For each mark that is wanted, this many of the best seeds are considered.
    seeds_per_mark: usize,
    /// The quantile inside the set for a common mark, which is on two fifths of the pictures.
    common_quantile: f32,
    /// The quantile inside the set for a rare mark, which is on a fifth of the pictures.
    rare_quantile: f32,
    /// What is taken off the gap of a mark that counts as rare.
    rarity_cost: f32,
    /// The quantile in the other pictures, nearly all of which must lack the mark.
    outside_quantile: f32,
    /// How many times a seed is replaced by the mean of its best matches.
    refinements: usize,
}

const PARAMS: MarkSearchParams = MarkSearchParams {
    mean_pictures: 600,
    seed_pictures: 12,
    seeds_per_mark: 20,
    common_quantile: 0.6,
    rare_quantile: 0.8,
    rarity_cost: 0.15,
    outside_quantile: 0.98,
    refinements: 2,
};

/// Returns the usual region embedding of the first `count` pictures of `source`. Of a large set, it
/// reads a few hundred pictures at even steps.
pub fn mean_region(source: &RegionSource, count: usize) -> Result<Array1<f32>> {
    let step = count.div_ceil(PARAMS.mean_pictures).max(1);
    let rows: Vec<usize> = (0..count).step_by(step).collect();
    let pictures = read_regions(source, &rows)?;

    let mut sum = Array1::zeros(pictures.first().map_or(0, Regions::dimensions));
    for regions in &pictures {
        sum += &mean_row(regions.embeddings().view());
    }
    Ok(sum / pictures.len() as f32)
}

/// Returns the cosines of a picture's regions to `marks`, after the regions are centred on
/// `centre`. The result has a row for each region and a column for each mark.
pub fn cosines_to(
    marks: ArrayView2<f32>,
    regions: &Regions,
    centre: ArrayView1<f32>,
) -> Array2<f32> {
    centred(regions.embeddings().view(), centre).dot(&marks.t())
}

fn read_regions(source: &RegionSource, rows: &[usize]) -> Result<Vec<Regions>> {
    parallel::try_map(rows, |&row| source.get(row))
}

/// The region of one picture that is most like a mark.
#[derive(Clone, Copy)]
struct Match {
    cosine: f32,
    /// The region's row in its [`RegionSet`].
    row: usize,
}

/// Returns a quantile of the matches' cosines.
fn cosine_quantile(matches: &[Match], share: f32) -> f32 {
    quantile(matches.iter().map(|found| found.cosine).collect(), share)
}

/// The regions of some pictures, held in memory so that they can be searched for marks.
pub struct RegionSet {
    /// The centred unit regions, one picture after another.
    rows: Array2<f32>,
    /// Where each picture's rows start, and where the last picture's end.
    starts: Vec<usize>,
    /// The same rows, packed for fast products.
    scorer: Scorer,
}

impl RegionSet {
    /// Reads the regions of the pictures `rows`, and centres them on `centre`.
    pub fn read(source: &RegionSource, rows: &[usize], centre: ArrayView1<f32>) -> Result<Self> {
        let mut all_rows = Array2::zeros((0, centre.len()));
        let mut starts = vec![0];

        for regions in read_regions(source, rows)? {
            if regions.dimensions() != centre.len() {
                continue;
            }

            let centred_rows = centred(regions.embeddings().view(), centre);
            all_rows.append(Axis(0), centred_rows.view()).expect("the widths are equal");
            starts.push(all_rows.nrows());
        }

        Ok(Self { scorer: Scorer::new(all_rows.view(), &[]), rows: all_rows, starts })
    }

    /// Returns how well a mark matches the median picture.
    pub fn likeness(&self, mark: ArrayView1<f32>) -> f32 {
        cosine_quantile(&self.matches_of(mark), 0.5)
    }

    /// Turns a region into a mark by averaging its best matches. The mean depends less than the
    /// region does on the picture that it came from.
    pub fn refine(&self, region: ArrayView1<f32>) -> Array1<f32> {
        let mut mark = region.to_owned();

        for _ in 0..PARAMS.refinements {
            let matches = self.matches_of(mark.view());
            let min_cosine = cosine_quantile(&matches, PARAMS.rare_quantile).min(MARK_COSINE);

            let good = matches.iter().filter(|found| found.cosine >= min_cosine);
            let rows: Vec<usize> = good.map(|found| found.row).collect();

            let mean = mean_row(self.rows.select(Axis(0), &rows).view());
            mark = unit(mean.insert_axis(Axis(0))).remove_axis(Axis(0));
        }
        mark
    }

    /// Finds at most `count` distinct marks that these pictures have and `others` lack. Only those
    /// pictures of `others` count for whose index `is_other` returns true.
    ///
    /// Returns each mark's gap and the mark, widest gap first. The gap says how much better the
    /// mark matches these pictures than the others.
    pub fn marks(
        &self,
        others: &Self,
        is_other: impl Fn(usize) -> bool,
        count: usize,
    ) -> Vec<(f32, Array1<f32>)> {
        let seed_pictures = PARAMS.seed_pictures.min(self.starts.len() - 1);
        let seeds = self.rows.slice(s![..self.starts[seed_pictures], ..]);
        let seed_gaps = self.gaps(seeds, others, &is_other);

        let mut found: Vec<(f32, Array1<f32>)> = Vec::new();
        for row in top(&seed_gaps, PARAMS.seeds_per_mark * count) {
            if found.len() == count {
                break;
            }

            let is_new = |mark: ArrayView1<f32>| {
                found.iter().all(|(_, known)| known.dot(&mark) <= MARK_COSINE)
            };
            if !is_new(seeds.row(row)) {
                continue;
            }

            // Two different seeds can be refined into the same mark.
            let mark = self.refine(seeds.row(row));
            if !is_new(mark.view()) {
                continue;
            }

            if let Some(gap) = self.gaps(mark.view().insert_axis(Axis(0)), others, &is_other).pop()
            {
                found.push((gap, mark));
            }
        }

        found.sort_by(|a, b| b.0.total_cmp(&a.0));
        found
    }

    /// Returns how much better each mark matches these pictures than the others.
    fn gaps(
        &self,
        marks: ArrayView2<f32>,
        others: &Self,
        is_other: &impl Fn(usize) -> bool,
    ) -> Vec<f32> {
        let mut gaps = Vec::new();

        for (inside, outside) in self.matches(marks).into_iter().zip(others.matches(marks)) {
            let as_common = cosine_quantile(&inside, PARAMS.common_quantile);
            let as_rare = cosine_quantile(&inside, PARAMS.rare_quantile) - PARAMS.rarity_cost;

            let counted = (0..outside.len()).filter(|&picture| is_other(picture));
            let counted: Vec<Match> = counted.map(|picture| outside[picture]).collect();
            let elsewhere = cosine_quantile(&counted, PARAMS.outside_quantile);

            gaps.push(as_common.max(as_rare) - elsewhere);
        }
        gaps
    }

    /// Returns each picture's match to one mark.
    fn matches_of(&self, mark: ArrayView1<f32>) -> Vec<Match> {
        self.matches(mark.insert_axis(Axis(0))).concat()
    }

    /// Returns the matches by mark, and then by picture.
    fn matches(&self, marks: ArrayView2<f32>) -> Vec<Vec<Match>> {
        let cosines = self.scorer.scores(marks);
        let cosines_by_mark = cosines.chunks(self.rows.nrows().max(1));

        cosines_by_mark.map(|cosines| self.best_per_picture(cosines)).collect()
    }

    /// Picks each picture's best region, given a cosine for every region in the set.
    fn best_per_picture(&self, cosines: &[f32]) -> Vec<Match> {
        let best_between = |start: usize, end: usize| {
            let mut best = Match { cosine: -1.0, row: start };
            for (row, &cosine) in (start..).zip(&cosines[start..end]) {
                if cosine > best.cosine {
                    best = Match { cosine, row };
                }
            }
            best
        };

        self.starts.windows(2).map(|bounds| best_between(bounds[0], bounds[1])).collect()
    }
}
