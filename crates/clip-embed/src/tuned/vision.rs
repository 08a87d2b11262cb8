use candle_core::Result;
use encoder_kernels::{Linear, Norm, Prelude, Rows, Write};

use super::Loader;
use super::attention::{Attention, Queries};
use super::mlp::Mlp;
use super::transformer::{Keep, Transformer};
use super::workspace::{Workspace, Workspaces};
use crate::architecture::{Architecture, Family};
use crate::patches::{Groups, Parts, detail, group};

enum Head {
    /// CLIP's: a norm before the blocks, and a projection of the class token after them.
    ClassToken { first_norm: Norm, projection: Linear },
    /// SigLIP's: a learned probe attends to all patches.
    Probe { probe: Vec<f32>, attention: Attention, mlp: Mlp },
}

pub(crate) struct Vision {
    architecture: Architecture,
    patches: Linear,
    /// The stream before the patches are added: positions, and CLIP's class token.
    start: Vec<f32>,
    transformer: Transformer,
    last_norm: Norm,
    head: Head,
    workspaces: Workspaces,
}

impl Vision {
    pub(crate) fn load(architecture: &Architecture, root: &Loader) -> Result<Self> {
        let (stack, tower) = (&architecture.vision, root.at("vision_model"));
        let (width, patch, embeddings) =
            (stack.width, architecture.patch_size, tower.at("embeddings"));
        let tokens = architecture.patches() + usize::from(architecture.family == Family::Clip);
        let mut start = embeddings.values("position_embedding.weight", (tokens, width))?;
        let filters = embeddings.values("patch_embedding.weight", (width, 3, patch, patch))?;
        let (head, bias) = match architecture.family {
            Family::Clip => {
                let class = embeddings.values("class_embedding", width)?;
                start.iter_mut().zip(class).for_each(|(position, class)| *position += class);
                let projection =
                    root.values("visual_projection.weight", (architecture.dimensions, width))?;
                let projection = root.exact().pack(&projection, width, &[]);
                (
                    Head::ClassToken { first_norm: tower.norm("pre_layrnorm", stack)?, projection },
                    Vec::new(),
                )
            }
            Family::Siglip => {
                let head = tower.at("head");
                let probe = head.values("probe", (1, 1, width))?;
                let attention = Attention::load_joined(&head.at("attention"), stack)?;
                let mlp = Mlp::load(&head, "layernorm", stack)?;
                (
                    Head::Probe { probe, attention, mlp },
                    embeddings.values("patch_embedding.bias", width)?,
                )
            }
        };
        Ok(Self {
            architecture: *architecture,
            patches: root.finer().pack(&filters, 3 * patch * patch, &bias),
            start,
            transformer: Transformer::load(&tower, stack)?,
            last_norm: tower.norm("post_layernorm", stack)?,
            head,
            workspaces: Workspaces::new(root.isa),
        })
    }

    /// Embeds one image's planes on the calling thread.
    pub(crate) fn embed(&self, planes: &[f32]) -> Vec<f32> {
        self.workspaces.with(|workspace| {
            self.embed_patches(planes, workspace);
            self.pool(workspace, Keep::All).0
        })
    }

    /// The same embedding, with the regions of a model that has them.
    pub(crate) fn embed_parts(&self, planes: &[f32]) -> Option<Parts> {
        let Head::Probe { attention, mlp, .. } = &self.head else { return None };
        let width = self.architecture.vision.width;
        self.workspaces.with(|workspace| {
            self.embed_patches(planes, workspace);
            let inputs =
                workspace.stream.iter().zip(&self.start).map(|(sum, position)| sum - position);
            let detail = detail(&Vec::from_iter(inputs), width);
            let (embedding, flows) = self.pool(workspace, Keep::Flows);
            let Groups { owners, means } = group(&workspace.scratch.values, width);
            attention.start_from(workspace, &means);
            mlp.apply(&mut workspace.stream, &mut workspace.scratch);
            Some(Parts { embedding, regions: workspace.stream.to_vec(), owners, detail, flows })
        })
    }

    /// From the embedded patches, through the blocks and the head. Also returns any flows.
    fn pool(&self, workspace: &mut Workspace, keep: Keep) -> (Vec<f32>, Vec<f32>) {
        let width = self.architecture.vision.width;
        let lengths = [self.start.len() / width];
        match &self.head {
            Head::ClassToken { first_norm, projection } => {
                let Workspace { stream, scratch } = workspace;
                scratch.values.room(stream.len()).copy_from_slice(stream);
                for (from, to) in scratch.values.chunks(width).zip(stream.chunks_mut(width)) {
                    first_norm.apply(from, to);
                }
                self.transformer.apply(
                    &self.workspaces,
                    workspace,
                    &lengths,
                    Queries::All,
                    Keep::First,
                );
                (workspace.project(projection, width, Prelude::Norm(&self.last_norm)), Vec::new())
            }
            Head::Probe { probe, attention, mlp } => {
                let flows = self.transformer.apply(
                    &self.workspaces,
                    workspace,
                    &lengths,
                    Queries::All,
                    keep,
                );
                let Workspace { stream, scratch } = workspace;
                scratch.input.fill(
                    attention.format(),
                    Rows::dense(stream, width),
                    Prelude::Norm(&self.last_norm),
                );
                scratch.pooled_input.fill(
                    attention.format(),
                    Rows::dense(probe, width),
                    Prelude::None,
                );
                stream.room(width).fill(0.0);
                attention.apply(workspace, &lengths, Queries::Pooled);
                mlp.apply(&mut workspace.stream, &mut workspace.scratch);
                (workspace.stream.to_vec(), flows)
            }
        }
    }

    fn embed_patches(&self, planes: &[f32], Workspace { stream, scratch }: &mut Workspace) {
        let Architecture { image_size: side, patch_size: patch, .. } = self.architecture;
        let (across, width) = (side / patch, self.architecture.vision.width);
        let mut runs = scratch.hidden.room(across * across * 3 * patch * patch).chunks_mut(patch);
        for index in 0..across * across {
            let corner = (index / across * side + index % across) * patch;
            for plane in planes.chunks(side * side) {
                for (row, run) in plane[corner..].chunks(side).take(patch).zip(&mut runs) {
                    run.copy_from_slice(&row[..patch]);
                }
            }
        }
        scratch.input.fill(
            self.patches.format(),
            Rows::dense(&scratch.hidden, 3 * patch * patch),
            Prelude::None,
        );
        stream.room(self.start.len()).copy_from_slice(&self.start);
        let after_class_token = stream.len() - across * across * width;
        self.patches.apply(&scratch.input, &mut stream[after_class_token..], width, Write::Add);
    }
}
