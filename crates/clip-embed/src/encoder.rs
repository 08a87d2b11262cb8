use candle_core::Device;
use candle_nn::VarBuilder;
use encoder_kernels::Isa;
use serde::{Deserialize, Serialize};

use crate::architecture::Architecture;
use crate::towers::Engine;
use crate::{
    Checkpoint, Error, ImageTower, Precision, TextTower, Tokenizer, stock, tuned, weights,
};

/// Raised when a change to preprocessing or arithmetic moves embeddings by more than rounding.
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
    /// candle when this build can use a GPU and the precision allows f32; otherwise the tuned CPU path.
    #[default]
    Auto,
    /// candle-transformers' models, in f32, on a GPU if this build can use one.
    Candle,
}

/// A checkpoint with its arithmetic settled. Each tower is loaded only when it is asked for.
#[derive(Debug, Clone)]
pub struct Encoder {
    checkpoint: Checkpoint,
    precision: Precision,
    isa: Isa,
    /// Where candle runs, unless the tuned path does.
    device: Option<Device>,
}

impl Encoder {
    /// Settles `Auto` choices for this machine.
    pub fn new(
        checkpoint: Checkpoint,
        precision: Precision,
        backend: Backend,
    ) -> Result<Self, Error> {
        let device = match (backend, matches!(precision, Precision::Auto | Precision::F32)) {
            (Backend::Candle, false) => return Err(Error::CandlePrecision),
            (Backend::Candle, true) => Some(stock::device()),
            (Backend::Auto, true) => Some(stock::device()).filter(|device| !device.is_cpu()),
            (Backend::Auto, false) => None,
        };
        let isa = Isa::best();
        let precision =
            if device.is_some() { Precision::F32 } else { precision.resolve(&checkpoint, isa) };
        Ok(Self { checkpoint, precision, isa, device })
    }

    /// The model's files.
    pub fn checkpoint(&self) -> &Checkpoint {
        &self.checkpoint
    }

    /// The precision in use, which is never `Auto`.
    pub fn precision(&self) -> Precision {
        self.precision
    }

    /// Names everything but the input that affects an embedding, for use in a cache key.
    pub fn identity(&self) -> String {
        let backend = if self.device.is_some() { "candle" } else { "tuned" };
        format!(
            "{} {backend} {} v{}",
            self.checkpoint.fingerprint(),
            self.precision,
            arithmetic_version(self.precision)
        )
    }

    /// Loads the tokenizer alone.
    pub fn tokenizer(&self) -> Result<Tokenizer, Error> {
        Tokenizer::load(&self.checkpoint.tokenizer, &self.checkpoint.architecture)
    }

    /// Loads the weights that embed images.
    pub fn image_tower(&self) -> Result<ImageTower, Error> {
        Ok(ImageTower {
            engine: self.engine(stock::Tower::vision, tuned::Vision::load)?,
            architecture: self.checkpoint.architecture,
            preprocessor: self.checkpoint.preprocessor.clone(),
        })
    }

    /// Loads the tokenizer and the weights that embed texts.
    pub fn text_tower(&self) -> Result<TextTower, Error> {
        let tuned = |architecture: &Architecture, root: &tuned::Loader| {
            tuned::Text::load(architecture, root, &self.checkpoint.weights)
        };
        let (tokenizer, engine) =
            rayon::join(|| self.tokenizer(), || self.engine(stock::Tower::text, tuned));
        Ok(TextTower {
            tokenizer: tokenizer?,
            engine: engine?,
            dimensions: self.checkpoint.dimensions(),
        })
    }

    fn engine<T>(
        &self,
        stock: fn(&Architecture, VarBuilder) -> candle_core::Result<stock::Tower>,
        tuned: impl FnOnce(&Architecture, &tuned::Loader) -> candle_core::Result<T>,
    ) -> Result<Engine<T>, Error> {
        let (architecture, format) = (&self.checkpoint.architecture, self.precision.format());
        weights::load(
            &self.checkpoint.weights,
            self.device.as_ref().unwrap_or(&Device::Cpu),
            |tensors| match self.device {
                Some(_) => stock(architecture, tensors).map(Engine::Stock),
                None => tuned(architecture, &tuned::Loader { tensors, isa: self.isa, format })
                    .map(Engine::Tuned),
            },
        )
    }
}

#[cfg(test)]
#[path = "encoder_tests.rs"]
mod tests;
