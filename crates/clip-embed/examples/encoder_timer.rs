//! Our side of `scripts/bench.py encoder`: `encoder_timer MODEL_DIR PRECISION IMAGE_DIR TEXT_FILE`.
//! For each line `images`, `regions`, `singly` or `texts` on standard input, embeds them all and
//! prints the seconds.

use std::error::Error;
use std::time::Instant;

use clip_embed::{Backend, Checkpoint, Encoder};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [model, precision, images, texts] = arguments.as_slice() else {
        return Err("expected MODEL_DIR PRECISION IMAGE_DIR TEXT_FILE".into());
    };
    let precision = serde_json::from_value(precision.as_str().into())?;
    let encoder = Encoder::new(Checkpoint::open(model.as_ref())?, precision, Backend::Auto)?;
    let (image_tower, text_tower) = (encoder.image_tower()?, encoder.text_tower()?);
    let images =
        std::fs::read_dir(images)?.map(|entry| Ok(image::open(entry?.path())?.into_rgb8()));
    let images = images.collect::<Result<Vec<_>, Box<dyn Error>>>()?;
    let texts = std::fs::read_to_string(texts)?;
    let texts: Vec<&str> = texts.lines().collect();
    for request in std::io::stdin().lines() {
        let (request, start) = (request?, Instant::now());
        match request.as_str() {
            "images" => drop(image_tower.embed(&images)?),
            "regions" => drop(image_tower.embed_with_regions(&images)?),
            "singly" => rayon::scope(|_| {
                images.chunks(1).try_for_each(|one| image_tower.embed(one).map(drop))
            })?,
            _ => drop(text_tower.embed(&texts)?),
        }
        println!("{}", start.elapsed().as_secs_f64());
    }
    Ok(())
}
