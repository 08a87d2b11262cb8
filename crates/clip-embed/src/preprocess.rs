//! `preprocessor_config.json`: from a picture to the numbers that the model reads.

use std::path::{Path, PathBuf};

use image::RgbImage;
use serde::Deserialize;

use crate::Error;
use crate::architecture::{Architecture, Family};
use crate::files::{PREPROCESSOR, PROCESSOR, find};
use crate::json::read_json;
use crate::resize::{Filter, resize_and_crop};

const CLIP_MEAN: [f32; 3] = [0.481_454_66, 0.457_827_5, 0.408_210_73];
const CLIP_DEVIATION: [f32; 3] = [0.268_629_54, 0.261_302_6, 0.275_777_1];

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(untagged)]
enum Size {
    Bare(usize),
    ShortSide { shortest_edge: usize },
    Exact { width: usize, height: usize },
}

#[derive(Deserialize)]
struct Config {
    /// Where a saved processor keeps all of the following.
    image_processor: Option<Box<Config>>,
    size: Option<Size>,
    crop_size: Option<Size>,
    do_center_crop: Option<bool>,
    do_rescale: Option<bool>,
    do_normalize: Option<bool>,
    resample: Option<u32>,
    rescale_factor: Option<f32>,
    image_mean: Option<[f32; 3]>,
    image_std: Option<[f32; 3]>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Preprocessor {
    /// The size before the crop. With `keeps_shape`, both are the short side's.
    resized: (usize, usize),
    keeps_shape: bool,
    side: usize,
    filter: Filter,
    rescale: f32,
    mean: [f32; 3],
    deviation: [f32; 3],
}

impl Preprocessor {
    /// As in transformers, a processor's own settings for pictures win. Also returns their file.
    pub(crate) fn find(
        folder: &Path,
        architecture: &Architecture,
    ) -> Result<(Self, PathBuf), Error> {
        let processor = folder.join(PROCESSOR);
        let wins =
            processor.is_file() && read_json::<Config>(&processor)?.image_processor.is_some();
        let path =
            if wins { processor } else { find(folder, &[PREPROCESSOR, PROCESSOR], PREPROCESSOR)? };
        Ok((Self::read(&path, architecture)?, path))
    }

    pub(crate) fn read(path: &Path, architecture: &Architecture) -> Result<Self, Error> {
        let mut config: Config = read_json(path)?;
        let config = config.image_processor.take().map_or(config, |nested| *nested);
        let (side, is_clip) = (architecture.image_size, architecture.family == Family::Clip);
        let unfold = |size: Option<Size>| match size.unwrap_or(Size::Bare(224)) {
            Size::Bare(edge) => ((edge, edge), is_clip),
            Size::ShortSide { shortest_edge } => ((shortest_edge, shortest_edge), true),
            Size::Exact { width, height } => ((width, height), false),
        };
        let (resized, keeps_shape) = unfold(config.size);
        let fits = if config.do_center_crop.unwrap_or(is_clip) {
            let covers = |edge| (side..=side * 16).contains(&edge);
            unfold(config.crop_size).0 == (side, side) && covers(resized.0) && covers(resized.1)
        } else {
            resized == (side, side) && !keeps_shape
        };
        if !fits {
            return Err(Error::bad_file(
                path,
                format!("it does not give the {side} × {side} pixels that the model reads"),
            ));
        }
        let filter = match config.resample.unwrap_or(3) {
            2 => Filter::Bilinear,
            3 => Filter::Bicubic,
            other => return Err(Error::unsupported(path, format!("resampling filter {other}"))),
        };
        let (mean, deviation) = match (config.do_normalize, is_clip) {
            (Some(false), _) => ([0.0; 3], [1.0; 3]),
            (_, true) => {
                (config.image_mean.unwrap_or(CLIP_MEAN), config.image_std.unwrap_or(CLIP_DEVIATION))
            }
            (_, false) => {
                (config.image_mean.unwrap_or([0.5; 3]), config.image_std.unwrap_or([0.5; 3]))
            }
        };
        let rescale = match config.do_rescale {
            Some(false) => 1.0,
            _ => config.rescale_factor.unwrap_or(1.0 / 255.0),
        };
        Ok(Self { resized, keeps_shape, side, filter, rescale, mean, deviation })
    }

    /// Whether the model reads the whole picture.
    pub(crate) fn never_crops(&self) -> bool {
        self.resized == (self.side, self.side) && !self.keeps_shape
    }

    /// The red, green and blue planes of the model's input.
    pub(crate) fn planes(&self, image: &RgbImage) -> Result<Vec<f32>, Error> {
        let (width, height) = (image.width() as usize, image.height() as usize);
        let short = width.min(height);
        if short == 0 {
            return Err(Error::EmptyImage);
        }
        let (across, down) = self.resized;
        let resized = if self.keeps_shape {
            (across * width / short, down * height / short)
        } else {
            self.resized
        };
        let square = resize_and_crop(image, self.filter, resized, self.side);
        let mut planes = Vec::with_capacity(square.len());
        for channel in 0..3 {
            let (mean, deviation) = (self.mean[channel], self.deviation[channel]);
            let bytes = square.as_chunks::<3>().0.iter().map(|pixel| f32::from(pixel[channel]));
            planes.extend(bytes.map(|byte| (byte * self.rescale - mean) / deviation));
        }
        Ok(planes)
    }
}
