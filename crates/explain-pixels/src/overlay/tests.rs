use explain_numeric::random_atoms;
use image::{Rgb, RgbImage, imageops};

use super::*;

const SIDE: u32 = 96;

/// Draws smooth blotches of colour, which differ with the seed.
fn scene(seed: u64, side: u32) -> RgbImage {
    let noise = random_atoms((36, 3), seed);
    let blotches = RgbImage::from_fn(6, 6, |x, y| {
        Rgb([0, 1, 2].map(|it| (120.0 + 70.0 * noise[[(6 * y + x) as usize, it]]) as u8))
    });
    imageops::resize(&blotches, side, side, FilterType::CatmullRom)
}

fn scenes(first_seed: u64) -> Vec<RgbImage> {
    (first_seed..first_seed + 20).map(|seed| scene(seed, SIDE)).collect()
}

/// Adds two white bars, far apart, through which the picture shows.
fn watermarked(image: &RgbImage) -> RgbImage {
    let mut image = image.clone();
    for (x, y, pixel) in image.enumerate_pixels_mut() {
        if (40..52).contains(&y) && ((8..30).contains(&x) || (66..88).contains(&x)) {
            pixel.0 = pixel.0.map(|level| (0.6 * f32::from(level) + 0.4 * 255.0).round() as u8);
        }
    }
    image
}

fn with_sticker(image: &RgbImage, [left, top]: [u32; 2]) -> RgbImage {
    let colour = |x, y| if x == y || x == 3 { Rgb([255, 255, 255]) } else { Rgb([200, 20, 30]) };
    let mut image = image.clone();
    imageops::replace(&mut image, &RgbImage::from_fn(14, 14, colour), left.into(), top.into());
    image
}

fn difference(a: &RgbImage, b: &RgbImage) -> f32 {
    a.iter().zip(b.iter()).map(|(a, b)| f32::from(a.abs_diff(*b))).sum()
}

fn all(images: &[RgbImage]) -> Vec<&RgbImage> {
    images.iter().collect()
}

#[test]
fn translucent_mark_in_two_parts_is_painted_as_it_was_planted() {
    let donors = Vec::from_iter(scenes(0).iter().map(watermarked));
    let overlay = Overlay::in_one_place(&all(&donors), &all(&scenes(100))).unwrap();

    let host = scene(200, SIDE);
    let real = watermarked(&host);
    let error = difference(&overlay.paint(host.clone(), 0), &real) / difference(&host, &real);
    assert!(error < 0.15, "{error}");

    let edges = overlay.fixed_box().unwrap().map(|edge| edge * SIDE as f32);
    let is_near = |(found, planted): (&f32, f32)| (found - planted).abs() <= 4.0;
    assert!(edges.iter().zip([8.0, 40.0, 88.0, 52.0]).all(is_near), "{edges:?}");
}

#[test]
fn what_every_class_shows_is_no_mark_and_neither_is_nothing() {
    let [donors, others] =
        [0, 100].map(|seed| Vec::from_iter(scenes(seed).iter().map(watermarked)));
    assert!(Overlay::in_one_place(&all(&donors), &all(&others)).is_none());

    let plain = scenes(0);
    assert!(Overlay::in_one_place(&all(&plain), &[]).is_none());
    assert!(Overlay::in_many_places(&all(&plain), &[[0.4, 0.4, 0.6, 0.6]; 20]).is_none());
}

#[test]
fn sticker_that_moves_is_painted_at_its_own_size_and_places_whatever_the_pictures_sizes() {
    for growth in [0, 3] {
        let mut donors = Vec::new();
        let mut boxes = Vec::new();
        let corner_in = |index: u32| [5 + 3 * index, 70 - 17 * index % 60];
        for index in 0..20 {
            let side = SIDE + growth * index;
            donors.push(with_sticker(&scene(index.into(), side), corner_in(index)));

            // The boxes are a few pixels off.
            let [left, top] = corner_in(index).map(|it| (it + index % 5) as f32 / side as f32);
            boxes.push([left, top, left + 0.15, top + 0.15]);
        }
        let overlay = Overlay::in_many_places(&all(&donors), &boxes).unwrap();

        for index in [0, 7] {
            let host = scene(200, SIDE + growth * index);
            let real = with_sticker(&host, corner_in(index));
            let painted = overlay.paint(host.clone(), index as usize);
            let error = difference(&painted, &real) / difference(&host, &real);
            assert!(error < 0.15, "{error} with a growth of {growth}");
        }
    }
}
