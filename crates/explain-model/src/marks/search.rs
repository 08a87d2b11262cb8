//! Finds the regions that one set of pictures has and another lacks. It needs no word.

use clip_embed::Regions;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};

use crate::Result;
use crate::{MARK_COSINE, RegionSource};
use explain_numeric::{Scorer, centred, mean_row, parallel, quantile, top, unit};

/// The pictures whose regions are tried as marks.
const SEED_PICTURES: usize = 12;
/// Each picture has a best cosine to a mark. The mark's gap is the quantile `MOST` of those in its class,
/// less the quantile `ELSEWHERE` of those in other classes. A rarer mark may use `SOME`, less `RARITY`.
const MOST: f32 = 0.6;
const SOME: f32 = 0.8;
const ELSEWHERE: f32 = 0.98;
/// What a mark gives up for being on only a fifth of the pictures.
const RARITY: f32 = 0.15;

/// For each picture, the best cosine and the row that has it.
type Matches = Vec<(f32, usize)>;

fn cosines(matches: &Matches) -> Vec<f32> {
    matches.iter().map(|(cosine, _)| *cosine).collect()
}

fn read(source: &RegionSource, rows: &[usize]) -> Result<Vec<Regions>> {
    parallel::try_map(rows, |&row| source.get(row))
}

/// The usual region of pictures, from a few hundred of these `count`.
pub fn mean_region(source: &RegionSource, count: usize) -> Result<Array1<f32>> {
    let all = read(source, &Vec::from_iter((0..count).step_by(count.div_ceil(600).max(1))))?;
    let mut sum = Array1::zeros(all.first().map_or(0, Regions::dimensions));
    all.iter().for_each(|regions| sum += &mean_row(regions.embeddings().view()));
    Ok(sum / all.len() as f32)
}

/// By region and mark.
pub fn cosines_to(
    marks: ArrayView2<f32>,
    regions: &Regions,
    centre: ArrayView1<f32>,
) -> Array2<f32> {
    centred(regions.embeddings().view(), centre).dot(&marks.t())
}

/// The centred unit regions of some pictures.
pub struct RegionSet {
    rows: Array2<f32>,
    /// Where each picture's rows start, and where the last one's end.
    starts: Vec<usize>,
    scorer: Scorer,
}

impl RegionSet {
    pub fn read(
        source: &RegionSource,
        rows: &[usize],
        centre: ArrayView1<f32>,
    ) -> Result<Self> {
        Ok(Self::of(&read(source, rows)?, centre))
    }

    fn of(pictures: &[Regions], centre: ArrayView1<f32>) -> Self {
        let (mut rows, mut starts) = (Array2::zeros((0, centre.len())), vec![0]);
        for regions in pictures.iter().filter(|regions| regions.dimensions() == centre.len()) {
            // The widths agree.
            let _ = rows.append(Axis(0), centred(regions.embeddings().view(), centre).view());
            starts.push(rows.nrows());
        }
        Self { scorer: Scorer::new(rows.view(), &[]), rows, starts }
    }

    fn matches(&self, marks: ArrayView2<f32>) -> Vec<Matches> {
        let best = |cosines: &[f32], rows: &[usize]| {
            (rows[0]..rows[1]).fold((-1.0, rows[0]), |best, row| {
                if cosines[row] > best.0 { (cosines[row], row) } else { best }
            })
        };
        let per_picture =
            |cosines: &[f32]| self.starts.windows(2).map(|rows| best(cosines, rows)).collect();
        self.scorer.scores(marks).chunks(self.rows.nrows().max(1)).map(per_picture).collect()
    }

    /// The median over the pictures of a mark's best cosine.
    pub fn likeness(&self, mark: ArrayView1<f32>) -> f32 {
        quantile(cosines(&self.matches(mark.insert_axis(Axis(0))).concat()), 0.5)
    }

    /// The mean of a region's best matches, which is freer of any one picture.
    pub fn refine(&self, region: ArrayView1<f32>) -> Array1<f32> {
        let mut mark = region.to_owned().insert_axis(Axis(0));
        for _ in 0..2 {
            let matches = self.matches(mark.view()).concat();
            let bar = quantile(cosines(&matches), SOME).min(MARK_COSINE);
            let rows =
                Vec::from_iter(matches.iter().filter(|found| found.0 >= bar).map(|found| found.1));
            mark = unit(mean_row(self.rows.select(Axis(0), &rows).view()).insert_axis(Axis(0)));
        }
        mark.remove_axis(Axis(0))
    }

    /// At most `count` marks with their gaps, widest first. Of `others`, only those pictures count that `is_other` lets.
    pub fn marks(
        &self,
        others: &Self,
        is_other: impl Fn(usize) -> bool,
        count: usize,
    ) -> Vec<(f32, Array1<f32>)> {
        let gaps = |marks: ArrayView2<f32>| {
            let gap = |(inside, outside): (Matches, Matches)| {
                let inside = cosines(&inside);
                let outside =
                    outside.into_iter().enumerate().filter(|(picture, _)| is_other(*picture));
                let reach = quantile(inside.clone(), MOST).max(quantile(inside, SOME) - RARITY);
                reach - quantile(outside.map(|(_, (cosine, _))| cosine).collect(), ELSEWHERE)
            };
            Vec::from_iter(self.matches(marks).into_iter().zip(others.matches(marks)).map(gap))
        };
        let seeds =
            self.rows.slice(s![..self.starts[SEED_PICTURES.min(self.starts.len() - 1)], ..]);
        let mut found: Vec<(f32, Array1<f32>)> = Vec::new();
        for seed in top(&gaps(seeds), 20 * count).into_iter().map(|row| seeds.row(row)) {
            let is_new = |mark: ArrayView1<f32>| {
                found.iter().all(|(_, known)| known.dot(&mark) <= MARK_COSINE)
            };
            let mark = (found.len() < count && is_new(seed))
                .then(|| self.refine(seed))
                .filter(|mark| is_new(mark.view()));
            let gap = mark.as_ref().and_then(|mark| gaps(mark.view().insert_axis(Axis(0))).pop());
            found.extend(gap.zip(mark));
        }
        found.sort_by(|a, b| b.0.total_cmp(&a.0));
        found
    }
}
