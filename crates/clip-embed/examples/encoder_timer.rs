//! Times this crate's encoder for `scripts/bench.py encoder`.
//!
//! Run it as `encoder_timer MODEL_DIR PRECISION IMAGE_DIR TEXT_FILE`. Each line of standard input
//! names a job, and the program prints the seconds that the job took:
//!
//! - `images` embeds all images in one call.
//! - `regions` embeds all images and their regions in one call.
//! - `singly` embeds the images one call at a time.
//! - `texts` embeds all lines of the text file in one call.

use std::error::Error;
use std::time::Instant;

use clip_embed::{Backend, Checkpoint, Encoder};
use image::RgbImage;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [model_folder, precision, image_folder, text_file] = arguments.as_slice() else {
        return Err("expected MODEL_DIR PRECISION IMAGE_DIR TEXT_FILE".into());
    };

    let precision = serde_json::from_value(precision.as_str().into())?;
    let checkpoint = Checkpoint::open(model_folder.as_ref())?;
    let encoder = Encoder::new(checkpoint, precision, Backend::Auto)?;
    let image_tower = encoder.image_tower()?;
    let text_tower = encoder.text_tower()?;

    let images = read_images(image_folder)?;
    let texts = std::fs::read_to_string(text_file)?;
    let texts: Vec<&str> = texts.lines().collect();

    for job in std::io::stdin().lines() {
        let job = job?;
        let start = Instant::now();

        match job.as_str() {
            "images" => drop(image_tower.embed(&images)?),
            "regions" => drop(image_tower.embed_with_regions(&images)?),
            "singly" => rayon::scope(|_| {
                images.chunks(1).try_for_each(|image| image_tower.embed(image).map(drop))
            })?,
            _ => drop(text_tower.embed(&texts)?),
        }
        println!("{}", start.elapsed().as_secs_f64());
    }
    Ok(())
}

fn read_images(folder: &str) -> Result<Vec<RgbImage>, Box<dyn Error>> {
    let mut images = Vec::new();
    for entry in std::fs::read_dir(folder)? {
        images.push(image::open(entry?.path())?.into_rgb8());
    }
    Ok(images)
}
