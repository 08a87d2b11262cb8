//! Makes small copies of large pictures. The `image` crate's `thumbnail` does the same, but it
//! reads pixel by pixel and takes longer than decoding the picture.

use std::ops::Range;

use image::{Rgb, RgbImage};

/// Shrinks a picture to at most `width` by `height`, neither of which may be zero. Each new pixel
/// is the mean of the block of old pixels that it covers. A side that is already smaller is kept.
pub fn shrink(image: &RgbImage, width: u32, height: u32) -> RgbImage {
    let width = width.min(image.width());
    let height = height.min(image.height());
    let column_blocks = blocks(image.width(), width);
    let row_blocks = blocks(image.height(), height);

    let row_bytes = 3 * image.width() as usize;
    let mut column_sums = vec![0_u64; row_bytes];
    let mut small = RgbImage::new(width, height);

    for (rows, pixels) in row_blocks.into_iter().zip(small.rows_mut()) {
        // Whole rows are added first, because that reads the memory in order.
        column_sums.fill(0);
        let band = &image.as_raw()[rows.start * row_bytes..rows.end * row_bytes];
        for row in band.chunks(row_bytes) {
            column_sums.iter_mut().zip(row).for_each(|(sum, &level)| *sum += u64::from(level));
        }

        let (colour_sums, _) = column_sums.as_chunks::<3>();
        for (columns, pixel) in column_blocks.iter().zip(pixels) {
            *pixel = mean_colour(&colour_sums[columns.clone()], rows.len());
        }
    }
    small
}

/// Returns the rounded mean colour of a block, given each of its columns summed over `rows` rows.
fn mean_colour(column_sums: &[[u64; 3]], rows: usize) -> Rgb<u8> {
    let pixel_count = (rows * column_sums.len()) as u64;
    Rgb(std::array::from_fn(|channel| {
        let sum: u64 = column_sums.iter().map(|sums| sums[channel]).sum();
        ((sum + pixel_count / 2) / pixel_count) as u8
    }))
}

/// Cuts `0..length` into `count` ranges of nearly equal length.
fn blocks(length: u32, count: u32) -> Vec<Range<usize>> {
    let edge = |block: u32| (u64::from(block) * u64::from(length)).div_ceil(count.into()) as usize;
    (0..count).map(|block| edge(block)..edge(block + 1)).collect()
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;

    #[test]
    fn shrinking_equals_the_librarys_thumbnail() {
        let mut rng = crate::rng(0, "shrink");
        let image = RgbImage::from_fn(101, 67, |_, _| rng.random::<[u8; 3]>().into());

        // The library computes its edges in f32, which is exact for these sizes.
        for (width, height) in [(1, 1), (32, 16), (64, 64), (101, 67)] {
            let theirs = image::imageops::thumbnail(&image, width, height);
            assert_eq!(shrink(&image, width, height), theirs, "{width} × {height}");
        }
        assert_eq!(shrink(&image, 500, 500), image);
    }
}
