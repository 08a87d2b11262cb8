//! SigLIP's picture tower. candle keeps the steps of its pooling head private, and regions need them.

use candle_core::{Module, Result, Tensor};
use candle_nn::{Conv2d, Conv2dConfig, LayerNorm, Linear, VarBuilder, conv2d, layer_norm, linear};
use candle_transformers::models::siglip;
use encoder_kernels::Activation;

use crate::architecture::{Architecture, Stack};
use crate::patches::{Groups, Parts, detail, group};

pub(super) fn siglip_activation(stack: &Stack) -> candle_nn::Activation {
    match stack.activation {
        Activation::Gelu => candle_nn::Activation::Gelu,
        _ => candle_nn::Activation::GeluPytorchTanh,
    }
}

pub(super) struct SiglipVision {
    stack: Stack,
    patches: Conv2d,
    blocks: siglip::VisionModel,
    /// The probe's query, by head.
    query: Tensor,
    keys: Linear,
    values: Linear,
    output: Linear,
    norm: LayerNorm,
    mlp: [Linear; 2],
}

impl SiglipVision {
    pub(super) fn load(architecture: &Architecture, weights: VarBuilder) -> Result<Self> {
        let (stack, tower) = (&architecture.vision, weights.pp("vision_model"));
        let config = siglip::VisionConfig {
            hidden_size: stack.width,
            intermediate_size: stack.hidden,
            num_hidden_layers: stack.layers,
            num_attention_heads: stack.heads,
            num_channels: 3,
            image_size: architecture.image_size,
            patch_size: architecture.patch_size,
            hidden_act: siglip_activation(stack),
            layer_norm_eps: stack.epsilon,
        };
        let (head, Stack { width, hidden, heads, .. }) = (tower.pp("head"), *stack);
        let weights = head.get((3 * width, width), "attention.in_proj_weight")?;
        let biases = head.get(3 * width, "attention.in_proj_bias")?;
        let third = |part: usize| {
            let [weight, bias] = [&weights, &biases].map(|all| all.narrow(0, part * width, width));
            Result::Ok(Linear::new(weight?, Some(bias?)))
        };
        let query = third(0)?.forward(&head.get((1, 1, width), "probe")?)?;
        let strided = Conv2dConfig { stride: architecture.patch_size, ..Default::default() };
        Ok(Self {
            stack: *stack,
            patches: conv2d(
                3,
                width,
                strided.stride,
                strided,
                tower.pp("embeddings.patch_embedding"),
            )?,
            blocks: siglip::VisionModel::new(&config, false, tower.clone())?,
            query: (query.reshape((heads, ()))? / ((width / heads) as f64).sqrt())?,
            keys: third(1)?,
            values: third(2)?,
            output: linear(width, width, head.pp("attention.out_proj"))?,
            norm: layer_norm(width, stack.epsilon, head.pp("layernorm"))?,
            mlp: [
                linear(width, hidden, head.pp("mlp.fc1"))?,
                linear(hidden, width, head.pp("mlp.fc2"))?,
            ],
        })
    }

    /// The embeddings, and each patch's value vector.
    pub(super) fn pool(&self, pixels: &Tensor) -> Result<(Tensor, Tensor)> {
        let tokens = self.blocks.forward(pixels)?;
        let (pictures, patches, width) = tokens.dims3()?;
        let (by_head, values) =
            ((pictures, patches, self.stack.heads, ()), tokens.apply(&self.values)?);
        let scores = tokens
            .apply(&self.keys)?
            .reshape(by_head)?
            .broadcast_mul(&self.query)?
            .sum_keepdim(3)?;
        let mixed = values
            .reshape(by_head)?
            .broadcast_mul(&candle_nn::ops::softmax(&scores, 1)?)?
            .sum(1)?;
        Ok((self.finish(&mixed.reshape((pictures, width))?)?, values))
    }

    pub(super) fn parts(&self, pixels: &Tensor) -> Result<Vec<Parts>> {
        let ((embeddings, values), width) = (self.pool(pixels)?, self.stack.width);
        let inputs = pixels.apply(&self.patches)?.flatten_from(2)?.transpose(1, 2)?;
        let parts = |picture: usize| {
            let of_picture = |all: &Tensor| all.get(picture)?.flatten_all()?.to_vec1::<f32>();
            let Groups { owners, means } = group(&of_picture(&values)?, width);
            let regions = self.finish(&Tensor::from_vec(means, ((), width), pixels.device())?)?;
            let (embedding, detail) =
                (of_picture(&embeddings)?, detail(&of_picture(&inputs)?, width));
            Ok(Parts { embedding, regions: regions.flatten_all()?.to_vec1()?, owners, detail })
        };
        (0..pixels.dim(0)?).map(parts).collect()
    }

    /// The head, from the mixed values on.
    fn finish(&self, mixed: &Tensor) -> Result<Tensor> {
        let stream = mixed.apply(&self.output)?;
        let hidden = stream
            .apply(&self.norm)?
            .apply(&self.mlp[0])?
            .apply(&siglip_activation(&self.stack))?;
        stream + hidden.apply(&self.mlp[1])?
    }
}
