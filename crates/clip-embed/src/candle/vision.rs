//! Converts the inputs and outputs of either family's image tower to and from tensors.

use candle_core::{Device, Result, Tensor};
use candle_nn::VarBuilder;

use super::clip_vision::ClipVision;
use super::siglip_vision::SiglipVision;
use crate::architecture::{Architecture, Family};
use crate::patches::ImageFeatures;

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
