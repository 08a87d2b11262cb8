//! `config.json`, with the defaults that transformers leaves out of it.

use std::path::Path;

use encoder_kernels::Activation;
use serde::Deserialize;

use crate::Error;
use crate::json::read_json;

/// Above any published model, and low enough that a damaged config cannot exhaust memory.
const MAX_SIZE: usize = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Family {
    Clip,
    Siglip,
}

/// The shape of one tower's stack of blocks.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Stack {
    pub width: usize,
    pub hidden: usize,
    pub layers: usize,
    pub heads: usize,
    pub activation: Activation,
    pub epsilon: f64,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Architecture {
    pub family: Family,
    pub vision: Stack,
    pub text: Stack,
    pub image_size: usize,
    pub patch_size: usize,
    pub vocabulary: usize,
    pub context: usize,
    pub dimensions: usize,
}

#[derive(Deserialize)]
struct Config {
    model_type: Option<String>,
    vision_config: Option<TowerConfig>,
    text_config: Option<TowerConfig>,
    projection_dim: Option<usize>,
}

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
    fn stack(&self, path: &Path, family: Family, default_width: usize) -> Result<Stack, Error> {
        let activation = match (self.hidden_act.as_deref(), family) {
            (Some("quick_gelu"), Family::Clip) | (None, Family::Clip) => Activation::QuickGelu,
            (Some("gelu_pytorch_tanh" | "gelu_new"), _) | (None, Family::Siglip) => {
                Activation::TanhGelu
            }
            (Some("gelu"), _) => Activation::Gelu,
            (Some(other), _) => {
                return Err(Error::unsupported(path, format!("the activation {other:?}")));
            }
        };
        Ok(Stack {
            width: self.hidden_size.unwrap_or(default_width),
            hidden: self.intermediate_size.unwrap_or(4 * default_width),
            layers: self.num_hidden_layers.unwrap_or(12),
            heads: self.num_attention_heads.unwrap_or(default_width / 64),
            activation,
            epsilon: self.layer_norm_eps.unwrap_or(if family == Family::Clip {
                1e-5
            } else {
                1e-6
            }),
        })
    }
}

impl Architecture {
    pub(crate) fn read(path: &Path) -> Result<Self, Error> {
        let config: Config = read_json(path)?;
        let (family, text_width, patch_size, vocabulary, context) =
            match config.model_type.as_deref() {
                Some("clip") => (Family::Clip, 512, 32, 49_408, 77),
                Some("siglip") => (Family::Siglip, 768, 16, 32_000, 64),
                other => {
                    return Err(Error::unsupported(
                        path,
                        format!("the architecture {:?}", other.unwrap_or("")),
                    ));
                }
            };
        let (vision, text) =
            (config.vision_config.unwrap_or_default(), config.text_config.unwrap_or_default());
        let vision_stack = vision.stack(path, family, 768)?;
        let architecture = Self {
            family,
            vision: vision_stack,
            text: text.stack(path, family, text_width)?,
            image_size: vision.image_size.unwrap_or(224),
            patch_size: vision.patch_size.unwrap_or(patch_size),
            vocabulary: text.vocab_size.unwrap_or(vocabulary),
            context: text.max_position_embeddings.unwrap_or(context),
            dimensions: match family {
                Family::Clip => config.projection_dim.unwrap_or(512),
                Family::Siglip => vision_stack.width,
            },
        };
        if architecture.is_consistent() {
            Ok(architecture)
        } else {
            Err(Error::bad_file(
                path,
                "its sizes are zero, too large, or do not divide into heads and patches",
            ))
        }
    }

    fn is_consistent(&self) -> bool {
        let sane = |sizes: &[usize]| sizes.iter().all(|size| (1..=MAX_SIZE).contains(size));
        let stack_is_sane = |s: &Stack| {
            sane(&[s.width, s.hidden, s.layers, s.heads]) && s.width.is_multiple_of(s.heads)
        };
        stack_is_sane(&self.vision)
            && stack_is_sane(&self.text)
            && sane(&[
                self.image_size,
                self.patch_size,
                self.vocabulary,
                self.context,
                self.dimensions,
            ])
            && self.patch_size <= self.image_size
            && self.context >= 2
    }

    pub(crate) fn patches(&self) -> usize {
        (self.image_size / self.patch_size).pow(2)
    }
}
