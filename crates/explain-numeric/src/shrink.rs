//! Small copies of large pictures. `image`'s own reads pixel by pixel, and takes longer than decoding.

use std::ops::Range;

use image::RgbImage;

/// Each pixel is the mean of its block. Neither side may be zero, and neither grows.
pub fn shrink(image: &RgbImage, width: u32, height: u32) -> RgbImage {
    let (width, height) = (width.min(image.width()), height.min(image.height()));
    let (length, columns) = (3 * image.width() as usize, blocks(image.width(), width));
    let (mut small, mut sums) = (RgbImage::new(width, height), vec![0_u64; length]);
    for (rows, pixels) in blocks(image.height(), height).into_iter().zip(small.rows_mut()) {
        sums.fill(0);
        for row in image.as_raw()[rows.start * length..rows.end * length].chunks(length) {
            sums.iter_mut().zip(row).for_each(|(sum, &level)| *sum += u64::from(level));
        }
        for (columns, pixel) in columns.iter().zip(pixels) {
            let (block, count) =
                (&sums.as_chunks::<3>().0[columns.clone()], (rows.len() * columns.len()) as u64);
            for channel in 0..3 {
                let sum: u64 = block.iter().map(|sums| sums[channel]).sum();
                pixel.0[channel] = ((sum + count / 2) / count) as u8;
            }
        }
    }
    small
}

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
        // Powers of two, at which the library's f32 edges are exact.
        for (width, height) in [(1, 1), (32, 16), (64, 64), (101, 67)] {
            let theirs = image::imageops::thumbnail(&image, width, height);
            assert_eq!(shrink(&image, width, height), theirs, "{width} × {height}");
        }
        assert_eq!(shrink(&image, 500, 500), image);
    }
}
