//! Groups rows by their direction.

use ndarray::{Array2, ArrayView2, Axis};
use rand::Rng;
use rand_chacha::ChaCha8Rng;

use super::{map_products, top, unit};

const MOST_ROUNDS: usize = 30;
/// Starts that are drawn one by one, each far from those before. More are drawn in batches.
const SINGLE_STARTS: usize = 200;
/// A single start is the one of this many draws that brings the rows nearest.
const TRIALS: usize = 6;

/// At most `count` unit centres of these unit rows, by spherical k-means from a k-means++ start.
pub fn k_means(rows: ArrayView2<f32>, count: usize, rng: &mut ChaCha8Rng) -> Array2<f32> {
    let mut centres = rows.select(Axis(0), &starts(rows, count, rng));
    let mut owners = Vec::new();
    for _ in 0..MOST_ROUNDS {
        if centres.is_empty() {
            break;
        }
        let nearest = map_products(rows, centres.view(), |_, cosines| top(cosines, 1)[0]);
        if nearest == owners {
            break;
        }
        let mut sums = Array2::zeros(centres.dim());
        rows.outer_iter()
            .zip(&nearest)
            .for_each(|(row, &owner)| sums.row_mut(owner).scaled_add(1.0, &row));
        let sums = unit(sums);
        let used =
            (0..sums.nrows()).filter(|&centre| sums.row(centre).iter().any(|&value| value != 0.0));
        (centres, owners) = (sums.select(Axis(0), &Vec::from_iter(used)), nearest);
    }
    centres
}

fn starts(rows: ArrayView2<f32>, count: usize, rng: &mut ChaCha8Rng) -> Vec<usize> {
    // A row with no direction is never a start.
    let mut gaps: Vec<f32> = rows.outer_iter().map(|row| 2.0 * row.dot(&row)).collect();
    let (mut chosen, at_once) = (Vec::new(), count.div_ceil(SINGLE_STARTS));
    while chosen.len() < count {
        // The largest of these keys are a draw without replacement, in proportion to the gaps.
        let key = |&gap: &f32| {
            if gap > 1e-5 { rng.random::<f32>().ln() / gap } else { f32::NEG_INFINITY }
        };
        let keys: Vec<f32> = gaps.iter().map(key).collect();
        let drawn =
            top(&keys, if at_once == 1 { TRIALS } else { at_once.min(count - chosen.len()) });
        if drawn.is_empty() {
            break;
        }
        let narrowed = map_products(rows, rows.select(Axis(0), &drawn).view(), |row, cosines| {
            Vec::from_iter(cosines.iter().map(|cosine| gaps[row].min(1.0 - cosine)))
        });
        let mut kept = Vec::from_iter(0..drawn.len());
        if at_once == 1 {
            let gain = |&trial: &usize| -narrowed.iter().map(|gaps| gaps[trial]).sum::<f32>();
            kept = top(&Vec::from_iter(kept.iter().map(gain)), 1);
        }
        let nearest =
            |gaps: &Vec<f32>| kept.iter().fold(f32::MAX, |gap, &trial| gap.min(gaps[trial]));
        gaps = narrowed.iter().map(nearest).collect();
        chosen.extend(kept.iter().map(|&trial| drawn[trial]));
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{random_atoms, rng};

    #[test]
    fn planted_directions_are_found_and_copies_or_zeros_make_no_more() {
        let planted = random_atoms((4, 64), 0);
        let copies = planted.select(Axis(0), &Vec::from_iter((0..200).map(|row| row % 4)));
        let centres =
            k_means(unit(random_atoms((200, 64), 1) * 0.2 + &copies).view(), 4, &mut rng(0, ""));
        let found = map_products(planted.view(), centres.view(), |_, cosines| {
            cosines.iter().any(|&cosine| cosine > 0.99)
        });
        assert_eq!(found, [true; 4]);
        assert_eq!(k_means(copies.view(), 9, &mut rng(0, "")).nrows(), 4);
        assert_eq!(k_means(Array2::zeros((5, 64)).view(), 2, &mut rng(0, "")).nrows(), 0);
    }
}
