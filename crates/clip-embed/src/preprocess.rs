//! Resizes, crops and normalises an image as the checkpoint's `preprocessor_config.json` says.

use std::path::{Path, PathBuf};

use image::RgbImage;
use serde::Deserialize;

use crate::Error;
use crate::architecture::{Architecture, Family};
use crate::files::{PREPROCESSOR, PROCESSOR, find};
use crate::json::read_json;
use crate::resize::{Filter, Size, resize_and_crop};

/// transformers uses this size for an image's edge if the config gives none.
const DEFAULT_EDGE: usize = 224;

/// A config may resize an image to at most this many times the size of the crop that follows.
const MAX_RESIZE_TO_CROP_RATIO: usize = 16;

/// Pillow's numbers for its resampling filters, which the config's `resample` uses.
const PILLOW_BILINEAR: u32 = 2;
const PILLOW_BICUBIC: u32 = 3;

/// The steps from an image to the numbers that a model reads.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Preprocessor {
    resize: Resize,
    /// The side of the central square that is kept after resizing, in pixels.
    crop_side: usize,
    filter: Filter,
    /// Each byte is multiplied by this factor before it is normalised.
    rescale_factor: f32,
    normalisation: Normalisation,
}

/// How an image is resized before it is cropped.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Resize {
    /// The shorter side gets this length, and the aspect ratio is kept.
    ShortSide(usize),
    /// The image is stretched to this size.
    Exact(Size),
}

impl Resize {
    /// Returns the size that an image has after resizing. The image must not be empty.
    fn size_for(self, image: Size) -> Size {
        match self {
            Self::Exact(size) => size,
            Self::ShortSide(length) => {
                let short_side = image.width.min(image.height);
                Size {
                    width: length * image.width / short_side,
                    height: length * image.height / short_side,
                }
            }
        }
    }

    /// Returns the size that a square image has after resizing.
    fn size_for_square(self) -> Size {
        self.size_for(Size::square(1))
    }
}

/// The mean and standard deviation of the red, green and blue channels.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Normalisation {
    mean: [f32; 3],
    deviation: [f32; 3],
}

impl Normalisation {
    const NONE: Self = Self { mean: [0.0; 3], deviation: [1.0; 3] };
    const SIGLIP: Self = Self { mean: [0.5; 3], deviation: [0.5; 3] };
    const CLIP: Self = Self {
        mean: [0.481_454_66, 0.457_827_5, 0.408_210_73],
        deviation: [0.268_629_54, 0.261_302_6, 0.275_777_1],
    };
}

impl Preprocessor {
    /// Reads the preprocessing of the checkpoint in `folder`, and returns it with its file's path.
    ///
    /// As in transformers, image settings in `processor_config.json` override those in
    /// `preprocessor_config.json`.
    pub(crate) fn find(
        folder: &Path,
        architecture: &Architecture,
    ) -> Result<(Self, PathBuf), Error> {
        let processor_file = folder.join(PROCESSOR);
        let processor_has_image_settings = processor_file.is_file()
            && read_json::<Config>(&processor_file)?.image_processor.is_some();

        let path = if processor_has_image_settings {
            processor_file
        } else {
            find(folder, &[PREPROCESSOR, PROCESSOR], PREPROCESSOR)?
        };
        Ok((Self::read(&path, architecture)?, path))
    }

    /// Reads either kind of file, and checks that it gives images of the size that the model reads.
    pub(crate) fn read(path: &Path, architecture: &Architecture) -> Result<Self, Error> {
        let mut config: Config = read_json(path)?;
        if let Some(nested) = config.image_processor.take() {
            config = *nested;
        }

        let family = architecture.family;
        let side = architecture.image_size;
        if !config.gives_square_of(side, family) {
            let cause = format!("it does not give the {side} × {side} pixels that the model reads");
            return Err(Error::bad_file(path, cause));
        }

        Ok(Self {
            resize: interpret_size(config.size, family),
            crop_side: side,
            filter: config.filter(path)?,
            rescale_factor: config.rescale_factor(),
            normalisation: config.normalisation(family),
        })
    }

    /// Returns whether the model sees the whole of every image.
    pub(crate) fn never_crops(&self) -> bool {
        self.resize == Resize::Exact(Size::square(self.crop_side))
    }

    /// Returns the model's input for an image: all red values, then all green, then all blue.
    pub(crate) fn planes(&self, image: &RgbImage) -> Result<Vec<f32>, Error> {
        let size = Size { width: image.width() as usize, height: image.height() as usize };
        if size.width == 0 || size.height == 0 {
            return Err(Error::EmptyImage);
        }

        let resized = self.resize.size_for(size);
        let square = resize_and_crop(image, self.filter, resized, self.crop_side);
        let pixels = square.as_chunks::<3>().0;

        let mut planes = Vec::with_capacity(square.len());
        for channel in 0..3 {
            let mean = self.normalisation.mean[channel];
            let deviation = self.normalisation.deviation[channel];

            let values = pixels.iter().map(|pixel| f32::from(pixel[channel]));
            planes.extend(values.map(|value| (value * self.rescale_factor - mean) / deviation));
        }
        Ok(planes)
    }
}

/// The ways in which a config can give a size.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(untagged)]
enum ConfigSize {
    Number(usize),
    ShortSide { shortest_edge: usize },
    Exact { width: usize, height: usize },
}

/// Interprets a config's size. A bare number means the short side for CLIP, and both for SigLIP.
fn interpret_size(size: Option<ConfigSize>, family: Family) -> Resize {
    match size.unwrap_or(ConfigSize::Number(DEFAULT_EDGE)) {
        ConfigSize::Number(edge) if family == Family::Clip => Resize::ShortSide(edge),
        ConfigSize::Number(edge) => Resize::Exact(Size::square(edge)),
        ConfigSize::ShortSide { shortest_edge } => Resize::ShortSide(shortest_edge),
        ConfigSize::Exact { width, height } => Resize::Exact(Size { width, height }),
    }
}

/// The fields of `preprocessor_config.json` or `processor_config.json` that this crate uses.
#[derive(Deserialize)]
struct Config {
    /// In `processor_config.json`, the other fields are nested inside this one.
    image_processor: Option<Box<Config>>,
    size: Option<ConfigSize>,
    crop_size: Option<ConfigSize>,
    do_center_crop: Option<bool>,
    do_rescale: Option<bool>,
    do_normalize: Option<bool>,
    resample: Option<u32>,
    rescale_factor: Option<f32>,
    image_mean: Option<[f32; 3]>,
    image_std: Option<[f32; 3]>,
}

impl Config {
    /// Returns whether resizing and cropping turn every image into `side` × `side` pixels.
    fn gives_square_of(&self, side: usize, family: Family) -> bool {
        let resize = interpret_size(self.size, family);
        let crops = self.do_center_crop.unwrap_or(family == Family::Clip);
        if !crops {
            return resize == Resize::Exact(Size::square(side));
        }

        let crop = interpret_size(self.crop_size, family).size_for_square();
        let resized = resize.size_for_square();
        let allowed = side..=side * MAX_RESIZE_TO_CROP_RATIO;
        crop == Size::square(side)
            && allowed.contains(&resized.width)
            && allowed.contains(&resized.height)
    }

    fn filter(&self, path: &Path) -> Result<Filter, Error> {
        match self.resample.unwrap_or(PILLOW_BICUBIC) {
            PILLOW_BILINEAR => Ok(Filter::Bilinear),
            PILLOW_BICUBIC => Ok(Filter::Bicubic),
            other => Err(Error::unsupported(path, format!("resampling filter {other}"))),
        }
    }

    fn rescale_factor(&self) -> f32 {
        if self.do_rescale == Some(false) {
            return 1.0;
        }
        self.rescale_factor.unwrap_or(1.0 / 255.0)
    }

    fn normalisation(&self, family: Family) -> Normalisation {
        if self.do_normalize == Some(false) {
            return Normalisation::NONE;
        }

        let default = match family {
            Family::Clip => Normalisation::CLIP,
            Family::Siglip => Normalisation::SIGLIP,
        };
        Normalisation {
            mean: self.image_mean.unwrap_or(default.mean),
            deviation: self.image_std.unwrap_or(default.deviation),
        }
    }
}
