//! Works on many pictures in parallel, in the order in which they are quickest to read.

use explain_base::Result;
use image_sets::Picture;
use itertools::Itertools;
use rayon::prelude::*;

/// Returns the result of `work` on each picture and its index, in the pictures' own order.
///
/// The threads take turns along one list, since each would otherwise decompress its own part of a
/// Parquet file.
pub fn map_pictures<T: Send>(
    pictures: &[Picture],
    work: impl Fn(usize, &Picture) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let rows = (0..pictures.len()).sorted_by_key(|&row| pictures[row].reading_order());
    let work_on = |row: usize| Ok((row, work(row, &pictures[row])?));

    let mut results: Vec<(usize, T)> = rows.par_bridge().map(work_on).collect::<Result<_>>()?;
    results.sort_unstable_by_key(|(row, _)| *row);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}
