//! Chooses the backend and precision for a checkpoint, and loads its towers.

use candle_core::Device;
use candle_nn::VarBuilder;
use encoder_kernels::{Format, Isa};
use serde::{Deserialize, Serialize};

use crate::architecture::Architecture;
use crate::towers::Engine;
use crate::{
    Checkpoint, Error, ImageTower, Precision, TextTower, Tokenizer, candle, tuned, weights,
};

/// A reduced picture keeps this many pixels along each pixel of the model's input.
///
/// With 1.5, a 12-megapixel JPEG was decoded at an eighth of its size, and its embedding's cosine
/// to a full decoding's fell to 0.996. At a quarter of its size, the lowest was 0.998.
const MIN_PIXELS_PER_INPUT_PIXEL: f32 = 2.5;

/// Returns the version of a precision's arithmetic, which is part of a cached embedding's key.
///
/// Raise it when a change to preprocessing or arithmetic moves embeddings by more than rounding.
const fn arithmetic_version(precision: Precision) -> u32 {
    match precision {
        Precision::Bf16 => 2,
        _ => 1,
    }
}

/// Which implementation runs the model.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Backend {
    /// The model runs on a GPU through candle if this build can use one and the precision is
    /// `Auto` or `F32`. Otherwise it runs on this crate's tuned CPU code.
    #[default]
    Auto,
    /// The model runs through candle in f32: on a GPU if this build can use one, or on the CPU.
    Candle,
}

/// A checkpoint, with the backend and precision that will run it.
///
/// The model has two halves, or towers: one for images and one for texts. Each is loaded only when
/// it is asked for.
#[derive(Debug, Clone)]
pub struct Encoder {
    checkpoint: Checkpoint,
    precision: Precision,
    isa: Isa,
    /// The device on which candle runs the model, or `None` if the tuned CPU code runs it.
    candle_device: Option<Device>,
    gpu_failure: Option<&'static str>,
}

impl Encoder {
    /// Creates an encoder, and resolves an `Auto` precision or backend for this machine.
    pub fn new(
        checkpoint: Checkpoint,
        precision: Precision,
        backend: Backend,
    ) -> Result<Self, Error> {
        let allows_f32 = matches!(precision, Precision::Auto | Precision::F32);
        let candle_device = match backend {
            Backend::Candle if allows_f32 => Some(candle::gpu().unwrap_or(Device::Cpu)),
            Backend::Candle => return Err(Error::CandlePrecision),
            Backend::Auto if allows_f32 => candle::gpu(),
            Backend::Auto => None,
        };

        let gpu_failure = if allows_f32 { candle::gpu_failure() } else { None };

        let isa = Isa::best();
        let precision = match candle_device {
            Some(_) => Precision::F32,
            None => precision.resolve(&checkpoint, isa),
        };
        Ok(Self { checkpoint, precision, isa, candle_device, gpu_failure })
    }

    /// Returns the model's files.
    pub fn checkpoint(&self) -> &Checkpoint {
        &self.checkpoint
    }

    /// Returns the precision in use, which is never `Auto`.
    pub fn precision(&self) -> Precision {
        self.precision
    }

    /// Names everything but the input that affects an embedding, for use in a cache key.
    pub fn identity(&self) -> String {
        let fingerprint = self.checkpoint.fingerprint();
        let backend = if self.candle_device.is_some() { "candle" } else { "tuned" };
        let precision = self.precision;
        let version = arithmetic_version(precision);
        let variant = self.variant_on_this_cpu();
        format!("{fingerprint} {backend} {precision} v{version}{variant}")
    }

    /// Names what this CPU does differently from others in the same precision, if anything.
    ///
    /// Rounding to 8 bits turns any such difference into one as large as its own error.
    fn variant_on_this_cpu(&self) -> &'static str {
        let format = self.precision.format();
        match self.precision {
            Precision::Int8 if tuned::format_without_int8(format, self.isa) == Format::Bf16 => {
                " with bf16"
            }
            Precision::Int8 | Precision::RotatedInt8 if !self.isa.has_fma() => " without fma",
            _ => "",
        }
    }

    /// Returns whether the encoder runs on a GPU.
    pub fn uses_gpu(&self) -> bool {
        self.candle_device.as_ref().is_some_and(|device| !device.is_cpu())
    }

    /// Returns why the encoder runs on the CPU, if it would have used a GPU that failed to open.
    pub fn gpu_failure(&self) -> Option<&str> {
        self.gpu_failure
    }

    /// Returns the side to which a large picture may be reduced while it is decoded.
    ///
    /// Only [`Precision::RotatedInt8`] allows that. In the other precisions, the model gets the
    /// pixels that Pillow would give it.
    pub fn min_picture_side(&self) -> Option<u32> {
        let side = MIN_PIXELS_PER_INPUT_PIXEL * self.checkpoint.architecture.image_size as f32;
        (self.precision == Precision::RotatedInt8).then_some(side as u32)
    }

    /// Loads the tokenizer, without any weights.
    pub fn tokenizer(&self) -> Result<Tokenizer, Error> {
        Tokenizer::load(&self.checkpoint.tokenizer, &self.checkpoint.architecture)
    }

    /// Loads the weights that embed images.
    pub fn image_tower(&self) -> Result<ImageTower, Error> {
        Ok(ImageTower {
            engine: self.load_engine(candle::Vision::load, tuned::Vision::load)?,
            architecture: self.checkpoint.architecture,
            preprocessor: self.checkpoint.preprocessor.clone(),
        })
    }

    /// Loads the tokenizer and the weights that embed texts.
    pub fn text_tower(&self) -> Result<TextTower, Error> {
        let load_tuned = |architecture: &Architecture, root: &tuned::Loader| {
            tuned::Text::load(architecture, root, &self.checkpoint.weights)
        };
        let (tokenizer, engine) =
            rayon::join(|| self.tokenizer(), || self.load_engine(candle::Text::load, load_tuned));

        Ok(TextTower {
            tokenizer: tokenizer?,
            engine: engine?,
            dimensions: self.checkpoint.dimensions(),
        })
    }

    /// Opens the weights, and builds one tower with the function of this encoder's backend.
    fn load_engine<Tuned, Candle>(
        &self,
        load_candle: fn(&Architecture, VarBuilder) -> candle_core::Result<Candle>,
        load_tuned: impl FnOnce(&Architecture, &tuned::Loader) -> candle_core::Result<Tuned>,
    ) -> Result<Engine<Tuned, Candle>, Error> {
        let architecture = &self.checkpoint.architecture;
        let device = self.candle_device.as_ref().unwrap_or(&Device::Cpu);

        weights::load(&self.checkpoint.weights, device, |tensors| {
            if self.candle_device.is_some() {
                return load_candle(architecture, tensors).map(Engine::Candle);
            }

            let root = tuned::Loader { tensors, isa: self.isa, format: self.precision.format() };
            load_tuned(architecture, &root).map(Engine::Tuned)
        })
    }
}

#[cfg(test)]
#[path = "encoder_tests.rs"]
mod tests;
