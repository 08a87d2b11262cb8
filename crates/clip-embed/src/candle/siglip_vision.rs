//! SigLIP's picture tower. candle keeps its attention and the steps of its pooling head private, and
//! regions need both.

use candle_core::{Module, Result, Tensor};
use candle_nn::{Conv2d, Conv2dConfig, LayerNorm, Linear, VarBuilder, conv2d, layer_norm, linear};

use encoder_kernels::Activation;

use crate::architecture::{Architecture, Stack};
use crate::patches::{Groups, Parts, detail, group};
use crate::rollout::first_traced_layer;

pub(super) fn siglip_activation(stack: &Stack) -> candle_nn::Activation {
    match stack.activation {
        Activation::Gelu => candle_nn::Activation::Gelu,
        _ => candle_nn::Activation::GeluPytorchTanh,
    }
}

pub(super) struct SiglipVision {
    stack: Stack,
    patches: Conv2d,
    positions: Tensor,
    blocks: Vec<Block>,
    last_norm: LayerNorm,
    /// The probe's query, by head.
    query: Tensor,
    keys: Linear,
    values: Linear,
    output: Linear,
    mlp: Mlp,
}

struct Mlp(LayerNorm, [Linear; 2], candle_nn::Activation);

impl Mlp {
    fn load(weights: &VarBuilder, norm: &str, stack: &Stack) -> Result<Self> {
        let Stack { width, hidden, epsilon, .. } = *stack;
        let layers = [
            linear(width, hidden, weights.pp("mlp.fc1"))?,
            linear(hidden, width, weights.pp("mlp.fc2"))?,
        ];
        Ok(Self(layer_norm(width, epsilon, weights.pp(norm))?, layers, siglip_activation(stack)))
    }

    fn add_to(&self, stream: &Tensor) -> Result<Tensor> {
        let Self(norm, [up, down], activation) = self;
        stream + stream.apply(norm)?.apply(up)?.apply(activation)?.apply(down)?
    }
}

struct Block {
    norm: LayerNorm,
    /// For queries, keys, values and the output.
    projections: [Linear; 4],
    mlp: Mlp,
}

impl Block {
    fn load(weights: &VarBuilder, stack: &Stack) -> Result<Self> {
        let dense = |name| linear(stack.width, stack.width, weights.pp("self_attn").pp(name));
        Ok(Self {
            norm: layer_norm(stack.width, stack.epsilon, weights.pp("layer_norm1"))?,
            projections: [dense("q_proj")?, dense("k_proj")?, dense("v_proj")?, dense("out_proj")?],
            mlp: Mlp::load(weights, "layer_norm2", stack)?,
        })
    }

    /// The next stream, and the flow between its tokens.
    fn forward(&self, stream: &Tensor, heads: usize) -> Result<(Tensor, Tensor)> {
        let ((pictures, tokens, width), input) = (stream.dims3()?, stream.apply(&self.norm)?);
        let by_head = |layer: usize| {
            input
                .apply(&self.projections[layer])?
                .reshape((pictures, tokens, heads, ()))?
                .transpose(1, 2)?
                .contiguous()
        };
        let scores = (by_head(0)?.matmul(&by_head(1)?.t()?)? / ((width / heads) as f64).sqrt())?;
        let (attention, values) = (candle_nn::ops::softmax_last_dim(&scores)?, by_head(2)?);
        let mixed = attention.matmul(&values)?.transpose(1, 2)?.reshape(stream.shape())?;
        let flow = attention.broadcast_mul(&values.sqr()?.sum(3)?.sqrt()?.unsqueeze(2)?)?.sum(1)?;
        Ok((self.mlp.add_to(&(stream + mixed.apply(&self.projections[3])?)?)?, flow))
    }
}

impl SiglipVision {
    pub(super) fn load(architecture: &Architecture, weights: VarBuilder) -> Result<Self> {
        let (stack, tower) = (&architecture.vision, weights.pp("vision_model"));
        let block = |index| Block::load(&tower.pp("encoder.layers").pp(index), stack);
        let (head, Stack { width, heads, .. }) = (tower.pp("head"), *stack);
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
            positions: tower
                .get((architecture.patches(), width), "embeddings.position_embedding.weight")?,
            blocks: (0..stack.layers).map(block).collect::<Result<_>>()?,
            last_norm: layer_norm(width, stack.epsilon, tower.pp("post_layernorm"))?,
            query: (query.reshape((heads, ()))? / ((width / heads) as f64).sqrt())?,
            keys: third(1)?,
            values: third(2)?,
            output: linear(width, width, head.pp("attention.out_proj"))?,
            mlp: Mlp::load(&head, "layernorm", stack)?,
        })
    }

    /// The embeddings, each patch's value vector, and the traced layers' flows.
    pub(super) fn pool(&self, pixels: &Tensor) -> Result<(Tensor, Tensor, Tensor)> {
        let (mut stream, mut flows) =
            (self.inputs(pixels)?.broadcast_add(&self.positions)?.contiguous()?, Vec::new());
        for block in &self.blocks {
            let (next, flow) = block.forward(&stream, self.stack.heads)?;
            stream = next;
            flows.push(flow);
        }
        let flows = Tensor::stack(&flows[first_traced_layer(flows.len())..], 1)?;
        let tokens = stream.apply(&self.last_norm)?;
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
        Ok((self.finish(&mixed.reshape((pictures, width))?)?, values, flows))
    }

    fn inputs(&self, pixels: &Tensor) -> Result<Tensor> {
        pixels.apply(&self.patches)?.flatten_from(2)?.transpose(1, 2)
    }

    pub(super) fn parts(&self, pixels: &Tensor) -> Result<Vec<Parts>> {
        let ((embeddings, values, flows), width) = (self.pool(pixels)?, self.stack.width);
        let inputs = self.inputs(pixels)?;
        let parts = |picture: usize| {
            let of_picture = |all: &Tensor| all.get(picture)?.flatten_all()?.to_vec1::<f32>();
            let Groups { owners, means } = group(&of_picture(&values)?, width);
            let regions = self.finish(&Tensor::from_vec(means, ((), width), pixels.device())?)?;
            let (embedding, detail) =
                (of_picture(&embeddings)?, detail(&of_picture(&inputs)?, width));
            Ok(Parts {
                embedding,
                regions: regions.flatten_all()?.to_vec1()?,
                owners,
                detail,
                flows: of_picture(&flows)?,
            })
        };
        (0..pixels.dim(0)?).map(parts).collect()
    }

    /// The head, from the mixed values on.
    fn finish(&self, mixed: &Tensor) -> Result<Tensor> {
        self.mlp.add_to(&mixed.apply(&self.output)?)
    }
}
