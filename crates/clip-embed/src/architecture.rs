//! Reads a model's sizes from its `config.json`.
//!
//! transformers leaves a setting out of that file when it has its default value, so the defaults
//! are repeated here.

use std::path::Path;

use encoder_kernels::Activation;
use serde::Deserialize;

use crate::Error;
use crate::json::read_json;

/// The limit on every size in a config. No published model reaches it, and it keeps a damaged
/// config from exhausting memory.
const MAX_SIZE: usize = 1 << 20;

const DEFAULT_VISION_WIDTH: usize = 768;
const DEFAULT_HEAD_WIDTH: usize = 64;
const DEFAULT_LAYERS: usize = 12;
const DEFAULT_IMAGE_SIZE: usize = 224;
const DEFAULT_CLIP_DIMENSIONS: usize = 512;

/// The kind of model. SigLIP 2 has the same architecture as SigLIP.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Family {
    Clip,
    Siglip,
}

/// The defaults of transformers that differ between the families.
struct FamilyDefaults {
    text_width: usize,
    patch_size: usize,
    vocabulary_size: usize,
    context_length: usize,
    activation: Activation,
    norm_epsilon: f64,
}

impl Family {
    fn defaults(self) -> FamilyDefaults {
        match self {
            Self::Clip => FamilyDefaults {
                text_width: 512,
                patch_size: 32,
                vocabulary_size: 49_408,
                context_length: 77,
                activation: Activation::QuickGelu,
                norm_epsilon: 1e-5,
            },
            Self::Siglip => FamilyDefaults {
                text_width: 768,
                patch_size: 16,
                vocabulary_size: 32_000,
                context_length: 64,
                activation: Activation::TanhGelu,
                norm_epsilon: 1e-6,
            },
        }
    }
}

/// The shape of the transformer in one tower.
#[derive(Debug, Clone, Copy)]
pub(crate) struct TransformerShape {
    /// The length of a token's vector.
    pub width: usize,
    /// The number of hidden units in each block's MLP.
    pub mlp_width: usize,
    pub layers: usize,
    pub heads: usize,
    pub activation: Activation,
    pub norm_epsilon: f64,
}

impl TransformerShape {
    /// Returns the length of one attention head's queries, keys and values.
    pub(crate) fn head_width(&self) -> usize {
        self.width / self.heads
    }

    fn is_consistent(&self) -> bool {
        let sizes = [self.width, self.mlp_width, self.layers, self.heads];
        are_in_range(&sizes) && self.width.is_multiple_of(self.heads)
    }
}

/// The checked sizes of both towers of a model.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Architecture {
    pub family: Family,
    pub vision: TransformerShape,
    pub text: TransformerShape,
    /// The side of the square image that the model reads, in pixels.
    pub image_size: usize,
    /// The side of a patch, in pixels.
    pub patch_size: usize,
    pub vocabulary_size: usize,
    /// The largest number of tokens in a text.
    pub context_length: usize,
    /// The length of an embedding.
    pub dimensions: usize,
}

impl Architecture {
    /// Reads a `config.json`, and refuses a model that this crate cannot run.
    pub(crate) fn read(path: &Path) -> Result<Self, Error> {
        let config: Config = read_json(path)?;
        let family = config.family(path)?;
        let defaults = family.defaults();

        let vision_config = config.vision_config.unwrap_or_default();
        let text_config = config.text_config.unwrap_or_default();
        let vision = vision_config.shape(path, family, DEFAULT_VISION_WIDTH)?;
        let text = text_config.shape(path, family, defaults.text_width)?;

        let architecture = Self {
            family,
            vision,
            text,
            image_size: vision_config.image_size.unwrap_or(DEFAULT_IMAGE_SIZE),
            patch_size: vision_config.patch_size.unwrap_or(defaults.patch_size),
            vocabulary_size: text_config.vocab_size.unwrap_or(defaults.vocabulary_size),
            context_length: text_config.max_position_embeddings.unwrap_or(defaults.context_length),
            dimensions: match family {
                Family::Clip => config.projection_dim.unwrap_or(DEFAULT_CLIP_DIMENSIONS),
                Family::Siglip => vision.width,
            },
        };

        if !architecture.is_consistent() {
            let cause = "its sizes are zero, too large, or do not divide into heads and patches";
            return Err(Error::bad_file(path, cause));
        }
        Ok(architecture)
    }

    /// Returns the number of patches in an image.
    pub(crate) fn patches(&self) -> usize {
        (self.image_size / self.patch_size).pow(2)
    }

    fn is_consistent(&self) -> bool {
        let sizes = [
            self.image_size,
            self.patch_size,
            self.vocabulary_size,
            self.context_length,
            self.dimensions,
        ];

        self.vision.is_consistent()
            && self.text.is_consistent()
            && are_in_range(&sizes)
            && self.patch_size <= self.image_size
            && self.context_length >= 2
    }
}

fn are_in_range(sizes: &[usize]) -> bool {
    sizes.iter().all(|size| (1..=MAX_SIZE).contains(size))
}

/// The fields of `config.json` that this crate uses.
#[derive(Deserialize)]
struct Config {
    model_type: Option<String>,
    vision_config: Option<TowerConfig>,
    text_config: Option<TowerConfig>,
    projection_dim: Option<usize>,
}

impl Config {
    fn family(&self, path: &Path) -> Result<Family, Error> {
        match self.model_type.as_deref().unwrap_or_default() {
            "clip" => Ok(Family::Clip),
            "siglip" => Ok(Family::Siglip),
            other => Err(Error::unsupported(path, format!("the architecture {other:?}"))),
        }
    }
}

/// The fields of either tower's section of `config.json`.
#[derive(Deserialize, Default)]
struct TowerConfig {
    hidden_size: Option<usize>,
    intermediate_size: Option<usize>,
    num_hidden_layers: Option<usize>,
    num_attention_heads: Option<usize>,
    hidden_act: Option<String>,
    layer_norm_eps: Option<f64>,
    image_size: Option<usize>,
    patch_size: Option<usize>,
    vocab_size: Option<usize>,
    max_position_embeddings: Option<usize>,
}

impl TowerConfig {
    fn shape(
        &self,
        path: &Path,
        family: Family,
        default_width: usize,
    ) -> Result<TransformerShape, Error> {
        Ok(TransformerShape {
            width: self.hidden_size.unwrap_or(default_width),
            mlp_width: self.intermediate_size.unwrap_or(4 * default_width),
            layers: self.num_hidden_layers.unwrap_or(DEFAULT_LAYERS),
            heads: self.num_attention_heads.unwrap_or(default_width / DEFAULT_HEAD_WIDTH),
            activation: self.activation(path, family)?,
            norm_epsilon: self.layer_norm_eps.unwrap_or(family.defaults().norm_epsilon),
        })
    }

    fn activation(&self, path: &Path, family: Family) -> Result<Activation, Error> {
        match self.hidden_act.as_deref() {
            None => Ok(family.defaults().activation),
            Some("gelu") => Ok(Activation::Gelu),
            Some("gelu_pytorch_tanh" | "gelu_new") => Ok(Activation::TanhGelu),
            Some("quick_gelu") if family == Family::Clip => Ok(Activation::QuickGelu),
            Some(other) => Err(Error::unsupported(path, format!("the activation {other:?}"))),
        }
    }
}
