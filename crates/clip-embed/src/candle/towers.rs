//! Either tower of either family.

use std::sync::Arc;

use candle_core::{Device, IndexOp, Module, Result, Tensor};
use candle_nn::{
    Conv2dConfig, LayerNorm, VarBuilder, conv2d_no_bias, embedding, layer_norm, linear_no_bias,
};
use candle_transformers::models::chinese_clip::vision_model::{
    ChineseClipVisionConfig, ChineseClipVisionEncoder,
};
use candle_transformers::models::{chinese_clip, siglip};
use encoder_kernels::Activation;

use super::siglip_vision::{SiglipVision, siglip_activation};
use crate::architecture::{Architecture, Family, Stack};
use crate::patches::Parts;

type Forward = Box<dyn Fn(&Tensor) -> Result<Tensor> + Send + Sync>;

pub(crate) struct Tower {
    forward: Forward,
    with_regions: Option<Arc<SiglipVision>>,
    device: Device,
}

/// The first GPU that this build can use, or else the CPU.
pub(crate) fn device() -> Device {
    Device::new_cuda(0).or_else(|_| Device::new_metal(0)).unwrap_or(Device::Cpu)
}

impl Tower {
    pub(crate) fn vision(architecture: &Architecture, weights: VarBuilder) -> Result<Self> {
        let device = weights.device().clone();
        if architecture.family == Family::Clip {
            return Ok(Self {
                forward: clip_vision(architecture, weights)?,
                with_regions: None,
                device,
            });
        }
        let model = Arc::new(SiglipVision::load(architecture, weights)?);
        let with_regions = Some(model.clone());
        Ok(Self {
            forward: Box::new(move |pixels| Ok(model.pool(pixels)?.0)),
            with_regions,
            device,
        })
    }

    pub(crate) fn text(architecture: &Architecture, weights: VarBuilder) -> Result<Self> {
        let device = weights.device().clone();
        let forward = match architecture.family {
            Family::Clip => clip_text(architecture, weights)?,
            Family::Siglip => siglip_text(architecture, weights)?,
        };
        Ok(Self { forward, with_regions: None, device })
    }

    pub(crate) fn embed_images(&self, planes: &[Vec<f32>], side: usize) -> Result<Vec<f32>> {
        (self.forward)(&self.pixels(planes, side)?)?.flatten_all()?.to_vec1()
    }

    pub(crate) fn embed_parts(
        &self,
        planes: &[Vec<f32>],
        side: usize,
    ) -> Result<Option<Vec<Parts>>> {
        self.with_regions.as_ref().map(|model| model.parts(&self.pixels(planes, side)?)).transpose()
    }

    fn pixels(&self, planes: &[Vec<f32>], side: usize) -> Result<Tensor> {
        Tensor::from_vec(planes.concat(), (planes.len(), 3, side, side), &self.device)
    }

    pub(crate) fn embed_texts(&self, texts: &[Vec<u32>]) -> Result<Vec<f32>> {
        let mut rows = Vec::new();
        for equally_long in texts.chunk_by(|a, b| a.len() == b.len()) {
            let ids =
                Tensor::from_vec(equally_long.concat(), (equally_long.len(), ()), &self.device)?;
            rows.extend((self.forward)(&ids)?.flatten_all()?.to_vec1::<f32>()?);
        }
        Ok(rows)
    }
}

fn siglip_text(architecture: &Architecture, weights: VarBuilder) -> Result<Forward> {
    let stack = &architecture.text;
    let config = siglip::TextConfig {
        vocab_size: architecture.vocabulary,
        max_position_embeddings: architecture.context,
        hidden_size: stack.width,
        intermediate_size: stack.hidden,
        num_hidden_layers: stack.layers,
        num_attention_heads: stack.heads,
        hidden_act: siglip_activation(stack),
        layer_norm_eps: stack.epsilon,
        ..siglip::Config::base_patch16_224().text_config
    };
    let model = siglip::TextModel::new(&config, weights.pp("text_model"))?;
    Ok(Box::new(move |ids| model.forward(ids)))
}

/// candle's CLIP knows only QuickGELU. Its Chinese CLIP has the same blocks with any activation.
fn clip_blocks(stack: &Stack, tower: &VarBuilder) -> Result<ChineseClipVisionEncoder> {
    let config = ChineseClipVisionConfig {
        hidden_size: stack.width,
        intermediate_size: stack.hidden,
        num_hidden_layers: stack.layers,
        num_attention_heads: stack.heads,
        layer_norm_eps: stack.epsilon,
        hidden_act: match stack.activation {
            Activation::QuickGelu => chinese_clip::Activation::QuickGelu,
            Activation::TanhGelu => chinese_clip::Activation::GeluNew,
            _ => chinese_clip::Activation::Gelu,
        },
        ..Default::default()
    };
    ChineseClipVisionEncoder::new(tower.pp("encoder"), &chinese_clip::EncoderConfig::Vision(config))
}

fn norm(stack: &Stack, weights: VarBuilder) -> Result<LayerNorm> {
    layer_norm(stack.width, stack.epsilon, weights)
}

fn clip_vision(architecture: &Architecture, weights: VarBuilder) -> Result<Forward> {
    let (stack, tower) = (&architecture.vision, weights.pp("vision_model"));
    let (width, patch) = (stack.width, architecture.patch_size);
    let strided = Conv2dConfig { stride: patch, ..Default::default() };
    let patches = conv2d_no_bias(3, width, patch, strided, tower.pp("embeddings.patch_embedding"))?;
    let class = tower.get(width, "embeddings.class_embedding")?;
    let positions =
        tower.get((architecture.patches() + 1, width), "embeddings.position_embedding.weight")?;
    let (first, last) =
        (norm(stack, tower.pp("pre_layrnorm"))?, norm(stack, tower.pp("post_layernorm"))?);
    let blocks = clip_blocks(stack, &tower)?;
    let projection =
        linear_no_bias(width, architecture.dimensions, weights.pp("visual_projection"))?;
    Ok(Box::new(move |pixels| {
        let patches = pixels.apply(&patches)?.flatten_from(2)?.transpose(1, 2)?;
        let tokens = Tensor::cat(&[class.expand((pixels.dim(0)?, 1, width))?, patches], 1)?;
        let tokens = blocks
            .forward(&tokens.broadcast_add(&positions)?.contiguous()?.apply(&first)?, None)?;
        tokens.i((.., 0))?.contiguous()?.apply(&last)?.apply(&projection)
    }))
}

fn clip_text(architecture: &Architecture, weights: VarBuilder) -> Result<Forward> {
    let (stack, tower) = (&architecture.text, weights.pp("text_model"));
    let words =
        embedding(architecture.vocabulary, stack.width, tower.pp("embeddings.token_embedding"))?;
    let positions =
        tower.get((architecture.context, stack.width), "embeddings.position_embedding.weight")?;
    let (blocks, last) = (clip_blocks(stack, &tower)?, norm(stack, tower.pp("final_layer_norm"))?);
    let projection =
        linear_no_bias(stack.width, architecture.dimensions, weights.pp("text_projection"))?;
    Ok(Box::new(move |ids| {
        let length = ids.dim(1)?;
        let future =
            (0..length * length).map(|at| if at % length > at / length { f32::MIN } else { 0.0 });
        let mask = Tensor::from_iter(future, ids.device())?.reshape((length, length))?;
        let tokens = ids.apply(&words)?.broadcast_add(&positions.narrow(0, 0, length)?)?;
        blocks
            .forward(&tokens, Some(&mask))?
            .i((.., length - 1))?
            .contiguous()?
            .apply(&last)?
            .apply(&projection)
    }))
}
