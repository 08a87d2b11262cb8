//! The image tower of either family.

use candle_core::Result;
use encoder_kernels::{Format, Linear, Norm, Prelude, Rows, Write};

use super::Loader;
use super::attention::{Attention, AttentionMode};
use super::block::PooledToken;
use super::buffer::add_assign;
use super::mlp::Mlp;
use super::transformer::{Outputs, Transformer};
use super::workspace::{Workspace, WorkspacePool};
use crate::architecture::{Architecture, Family, TransformerShape};
use crate::patches::{ImageFeatures, cluster_patches, patch_detail};

pub(crate) struct Vision {
    architecture: Architecture,
    /// The stream before the patches are added: the position embeddings, and CLIP's class token.
    initial_stream: Vec<f32>,
    patch_embedding: Linear,
    head: Head,
    transformer: Transformer,
    last_norm: Norm,
    pool: WorkspacePool,
}

/// The layers that make one embedding of an image's tokens.
enum Head {
    Clip(ClipHead),
    Siglip(SiglipHead),
}

impl Vision {
    pub(crate) fn load(architecture: &Architecture, root: &Loader) -> Result<Self> {
        let shape = &architecture.vision;
        let tower = root.at("vision_model");
        let embeddings = tower.at("embeddings");

        Ok(Self {
            architecture: *architecture,
            initial_stream: load_initial_stream(architecture, &embeddings)?,
            patch_embedding: load_patch_embedding(architecture, &embeddings)?,
            head: match architecture.family {
                Family::Clip => Head::Clip(ClipHead::load(architecture, root)?),
                Family::Siglip => Head::Siglip(SiglipHead::load(&tower.at("head"), shape)?),
            },
            transformer: Transformer::load(&tower, shape, AttentionMode::Full)?,
            last_norm: tower.norm("post_layernorm", shape)?,
            pool: WorkspacePool::new(root.isa),
        })
    }

    /// Returns the embedding of one preprocessed image, which is not normalised.
    pub(crate) fn embed(&self, planes: &[f32]) -> Vec<f32> {
        let width = self.architecture.vision.width;

        self.pool.with_workspace(|workspace| {
            self.embed_patches(planes, workspace);

            match &self.head {
                Head::Clip(head) => {
                    head.apply_first_norm(workspace, width);
                    self.run_transformer(workspace, Outputs::OneToken(PooledToken::First));
                    workspace.project(&head.projection, width, Prelude::Norm(&self.last_norm))
                }
                Head::Siglip(head) => {
                    self.run_transformer(workspace, Outputs::AllTokens);
                    head.embed_tokens(workspace, &self.last_norm)
                }
            }
        })
    }

    /// Embeds one preprocessed image, and keeps everything that its regions are made from.
    ///
    /// Returns `None` for CLIP, which has no regions.
    pub(crate) fn features(&self, planes: &[f32]) -> Option<ImageFeatures> {
        let Head::Siglip(head) = &self.head else {
            return None;
        };
        let width = self.architecture.vision.width;

        self.pool.with_workspace(|workspace| {
            self.embed_patches(planes, workspace);
            let detail = patch_detail(&self.without_positions(&workspace.stream), width);

            let flows = self.run_transformer(workspace, Outputs::AllTokensAndFlows);
            let embedding = head.embed_tokens(workspace, &self.last_norm);

            // A region's embedding is what the head gives if it attends evenly to its patches.
            let clustering = cluster_patches(&workspace.scratch.values, width);
            let region_embeddings = head.embed_mixed_values(&clustering.mean_values, workspace);

            Some(ImageFeatures {
                embedding,
                region_embeddings,
                region_of_patch: clustering.region_of_patch,
                detail,
                flows,
            })
        })
    }

    /// Sets the stream to the transformer's input: each patch's embedding plus its position's.
    fn embed_patches(&self, planes: &[f32], workspace: &mut Workspace) {
        let Workspace { stream, scratch } = workspace;
        let width = self.architecture.vision.width;
        let patches = self.architecture.patches();
        let values_per_patch = 3 * self.architecture.patch_size.pow(2);

        let pixels = scratch.hidden.resize(patches * values_per_patch);
        self.split_into_patches(planes, pixels);
        let pixels = Rows::dense(pixels, values_per_patch);
        scratch.input.fill(self.patch_embedding.format(), pixels, Prelude::None);

        // The patches are the stream's last rows, since CLIP's class token comes before them.
        stream.resize(self.initial_stream.len()).copy_from_slice(&self.initial_stream);
        let first_patch = stream.len() - patches * width;
        self.patch_embedding.apply(&scratch.input, &mut stream[first_patch..], width, Write::Add);
    }

    /// Copies an image's colour planes to `output`, ordered by patch, colour, row and column.
    fn split_into_patches(&self, planes: &[f32], output: &mut [f32]) {
        let Architecture { image_size, patch_size, .. } = self.architecture;
        let patches_per_side = image_size / patch_size;
        let mut output_rows = output.chunks_mut(patch_size);

        for patch in 0..self.architecture.patches() {
            let top = patch / patches_per_side * patch_size;
            let left = patch % patches_per_side * patch_size;

            for plane in planes.chunks(image_size * image_size) {
                let rows = plane[top * image_size + left..].chunks(image_size).take(patch_size);
                for (row, output_row) in rows.zip(&mut output_rows) {
                    output_row.copy_from_slice(&row[..patch_size]);
                }
            }
        }
    }

    /// Subtracts the position embeddings from the transformer's input, which leaves the patches'.
    fn without_positions(&self, stream: &[f32]) -> Vec<f32> {
        stream.iter().zip(&self.initial_stream).map(|(sum, position)| sum - position).collect()
    }

    /// Runs the transformer on the one image in the stream, and returns any attention flows.
    fn run_transformer(&self, workspace: &mut Workspace, outputs: Outputs) -> Vec<f32> {
        let tokens = self.initial_stream.len() / self.architecture.vision.width;
        self.transformer.apply(&self.pool, workspace, &[tokens], outputs)
    }
}

/// Loads the position embeddings. For CLIP, the class token is added to the first of them.
fn load_initial_stream(architecture: &Architecture, embeddings: &Loader) -> Result<Vec<f32>> {
    let width = architecture.vision.width;
    let has_class_token = architecture.family == Family::Clip;
    let tokens = architecture.patches() + usize::from(has_class_token);

    let mut stream = embeddings.values("position_embedding.weight", (tokens, width))?;
    if has_class_token {
        add_assign(&mut stream[..width], &embeddings.values("class_embedding", width)?);
    }
    Ok(stream)
}

/// Loads the convolution that embeds patches. They do not overlap, so it is a linear layer.
fn load_patch_embedding(architecture: &Architecture, embeddings: &Loader) -> Result<Linear> {
    let width = architecture.vision.width;
    let side = architecture.patch_size;

    let weights = embeddings.values("patch_embedding.weight", (width, 3, side, side))?;
    let bias = match architecture.family {
        Family::Clip => Vec::new(),
        Family::Siglip => embeddings.values("patch_embedding.bias", width)?,
    };
    Ok(embeddings.without_int8().pack(&weights, 3 * side * side, &bias))
}

/// The layers that only CLIP has: a norm before the blocks, and a projection of the class token.
struct ClipHead {
    first_norm: Norm,
    projection: Linear,
}

impl ClipHead {
    fn load(architecture: &Architecture, root: &Loader) -> Result<Self> {
        let shape = &architecture.vision;
        let projection_shape = (architecture.dimensions, shape.width);
        let projection = root.values("visual_projection.weight", projection_shape)?;

        Ok(Self {
            // The checkpoints misspell this name.
            first_norm: root.norm("vision_model.pre_layrnorm", shape)?,
            projection: root.in_f32().pack(&projection, shape.width, &[]),
        })
    }

    /// Normalises each row of the stream. A norm cannot work in place, so it reads from a copy.
    fn apply_first_norm(&self, workspace: &mut Workspace, width: usize) {
        let copy = workspace.scratch.values.resize(workspace.stream.len());
        copy.copy_from_slice(&workspace.stream);

        for (input, output) in copy.chunks(width).zip(workspace.stream.chunks_mut(width)) {
            self.first_norm.apply(input, output);
        }
    }
}

/// SigLIP's pooling head, in which one learned token, the probe, attends to all patches.
struct SiglipHead {
    probe: Vec<f32>,
    attention: Attention,
    mlp: Mlp,
}

impl SiglipHead {
    fn load(loader: &Loader, shape: &TransformerShape) -> Result<Self> {
        // The head's rounding errors are not averaged over tokens, and it is a small part of the
        // work. So it runs in int16 beside rotated int8.
        let is_rotated = loader.format == Format::RotatedInt8;
        let loader = &if is_rotated { loader.without_int8() } else { loader.clone() };

        Ok(Self {
            probe: loader.values("probe", (1, 1, shape.width))?,
            attention: Attention::load_joined(&loader.at("attention"), shape)?,
            mlp: Mlp::load(loader, "layernorm", shape)?,
        })
    }

    /// Pools the tokens in the stream into one embedding, after passing them through `last_norm`.
    ///
    /// Each token's value vector is left in the workspace's `scratch.values`.
    fn embed_tokens(&self, workspace: &mut Workspace, last_norm: &Norm) -> Vec<f32> {
        let Workspace { stream, scratch } = workspace;
        let width = self.attention.width();
        let format = self.attention.format();
        let tokens = stream.len() / width;

        scratch.input.fill(format, Rows::dense(stream, width), Prelude::Norm(last_norm));
        scratch.pooled_input.fill(format, Rows::dense(&self.probe, width), Prelude::None);

        // This attention has no residual connection, so its output is added to a row of zeros.
        stream.resize(width).fill(0.0);
        self.attention.apply(workspace, &[tokens], AttentionMode::Pooled);

        self.mlp.apply(&mut workspace.stream, &mut workspace.scratch);
        workspace.stream.to_vec()
    }

    /// Turns each row of averaged value vectors into an embedding, with the rest of the head.
    fn embed_mixed_values(&self, mixed: &[f32], workspace: &mut Workspace) -> Vec<f32> {
        self.attention.write_output(mixed, workspace);
        self.mlp.apply(&mut workspace.stream, &mut workspace.scratch);
        workspace.stream.to_vec()
    }
}
