//! Converts the inputs and outputs of either family's towers to and from tensors.

use candle_core::{Device, Result, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::siglip::TextModel as SiglipText;

use super::clip::{ClipText, ClipVision};
use super::siglip;
use super::siglip_vision::SiglipVision;
use crate::architecture::{Architecture, Family};
use crate::patches::ImageFeatures;

/// Returns the first GPU that this build can use, or the CPU if there is none.
pub(crate) fn best_device() -> Device {
    Device::new_cuda(0).or_else(|_| Device::new_metal(0)).unwrap_or(Device::Cpu)
}

/// The image tower of either family.
pub(crate) struct Vision {
    model: VisionModel,
    image_size: usize,
    device: Device,
}

enum VisionModel {
    Clip(Box<ClipVision>),
    Siglip(Box<SiglipVision>),
}

impl Vision {
    pub(crate) fn load(architecture: &Architecture, weights: VarBuilder) -> Result<Self> {
        let model = match architecture.family {
            Family::Clip => VisionModel::Clip(ClipVision::load(architecture, &weights)?.into()),
            Family::Siglip => {
                VisionModel::Siglip(SiglipVision::load(architecture, &weights)?.into())
            }
        };
        Ok(Self { model, image_size: architecture.image_size, device: weights.device().clone() })
    }

    /// Returns the embeddings of preprocessed images, one after another and not normalised.
    pub(crate) fn embed(&self, images: &[Vec<f32>]) -> Result<Vec<f32>> {
        let pixels = self.to_tensor(images)?;
        let embeddings = match &self.model {
            VisionModel::Clip(model) => model.embed(&pixels)?,
            VisionModel::Siglip(model) => model.embed(&pixels)?,
        };
        embeddings.flatten_all()?.to_vec1()
    }

    /// Returns what each image's regions are made from, or `None` for CLIP, which has no regions.
    pub(crate) fn features(&self, images: &[Vec<f32>]) -> Result<Option<Vec<ImageFeatures>>> {
        match &self.model {
            VisionModel::Clip(_) => Ok(None),
            VisionModel::Siglip(model) => model.features(&self.to_tensor(images)?).map(Some),
        }
    }

    fn to_tensor(&self, images: &[Vec<f32>]) -> Result<Tensor> {
        let shape = (images.len(), 3, self.image_size, self.image_size);
        Tensor::from_vec(images.concat(), shape, &self.device)
    }
}

/// The text tower of either family.
pub(crate) struct Text {
    model: TextModel,
    device: Device,
}

enum TextModel {
    Clip(Box<ClipText>),
    Siglip(Box<SiglipText>),
}

impl Text {
    pub(crate) fn load(architecture: &Architecture, weights: VarBuilder) -> Result<Self> {
        let model = match architecture.family {
            Family::Clip => TextModel::Clip(ClipText::load(architecture, &weights)?.into()),
            Family::Siglip => TextModel::Siglip(siglip::load_text(architecture, &weights)?.into()),
        };
        Ok(Self { model, device: weights.device().clone() })
    }

    /// Returns the embeddings of tokenised texts, one after another and not normalised.
    pub(crate) fn embed(&self, texts: &[Vec<u32>]) -> Result<Vec<f32>> {
        let mut values = Vec::new();

        // CLIP's texts are not padded, so only neighbours of equal length can share a tensor.
        for batch in texts.chunk_by(|a, b| a.len() == b.len()) {
            let ids = Tensor::from_vec(batch.concat(), (batch.len(), ()), &self.device)?;
            let embeddings = match &self.model {
                TextModel::Clip(model) => model.embed(&ids)?,
                TextModel::Siglip(model) => ids.apply(model.as_ref())?,
            };
            values.extend(embeddings.flatten_all()?.to_vec1::<f32>()?);
        }
        Ok(values)
    }
}
