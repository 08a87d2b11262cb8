//! `model.safetensors`: f32 tensors, and one JSON header under the metadata key `explain`.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::Path;

use ndarray::{Array, ArrayView, Dimension, IntoDimension};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};

use super::{EncoderIdentity, Familiar, Model};
use crate::Error;
use crate::classifier::Classifier;
use crate::coding::{Codebook, Grounding};
use crate::config::{CodingConfig, GroundingConfig};

const FORMAT_VERSION: u32 = 1;
/// Twice a model of 200,000 concepts and 1,000 classes.
const MAX_BYTES: u64 = 4 << 30;
const HEADER_KEY: &str = "explain";

#[derive(Serialize, Deserialize)]
struct Header {
    format_version: u32,
    encoder: Option<EncoderIdentity>,
    dimensions: usize,
    concepts: Vec<String>,
    classes: Vec<String>,
    coding: CodingConfig,
    grounding: Option<GroundingConfig>,
    /// The number of kept training images, and the threshold.
    familiar: Option<(usize, f32)>,
}

/// The one field that every version's header has.
#[derive(Deserialize)]
struct Version {
    format_version: u32,
}

impl Model {
    /// Opens a `model.safetensors`, or the run folder that holds one.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let path = if path.is_dir() { &path.join(crate::run_folder::MODEL) } else { path };
        if path.metadata().map_err(Error::reading(path))?.len() > MAX_BYTES {
            return Err(Error::file(path, unusable("it is past the limit of 4 GiB")));
        }
        let bytes = std::fs::read(path).map_err(Error::reading(path))?;
        Self::parse(&bytes).map_err(|problem| Error::file(path, problem))
    }

    /// Writes a `model.safetensors`, whole or not at all.
    pub fn save(&self, path: &Path) -> Result<(), Error> {
        crate::store::write_file(path, |file| self.write(file))
    }

    /// Reads what [`write`](Self::write) gave.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        Self::parse(bytes).map_err(|problem| Error::Data(format!("the model: {problem}")))
    }

    fn parse(bytes: &[u8]) -> Result<Self, String> {
        let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(unusable)?;
        let header = metadata.metadata().as_ref().and_then(|entries| entries.get(HEADER_KEY));
        let header = header.ok_or_else(|| unusable("it has no header of ours"))?;
        let Version { format_version } = serde_json::from_str(header).map_err(unusable)?;
        if format_version > FORMAT_VERSION {
            return Err(format!(
                "it has format version {format_version}, newer than this program's {FORMAT_VERSION}; upgrade explain"
            ));
        }
        let Header { encoder, dimensions, concepts, classes, coding, grounding, familiar, .. } =
            serde_json::from_str(header).map_err(unusable)?;
        let tensors = SafeTensors::deserialize(bytes).map_err(unusable)?;
        let shape = (concepts.len(), dimensions);
        let grounding = match grounding {
            Some(settings) => Some(Grounding {
                settings,
                image_mean: tensor(&tensors, "image_mean", dimensions)?,
                gate: tensor(&tensors, "gate", shape)?,
                gate_bias: tensor(&tensors, "gate_bias", concepts.len())?,
            }),
            None => None,
        };
        let codebook =
            Codebook { settings: coding, atoms: tensor(&tensors, "atoms", shape)?, grounding };
        let classifier = Classifier {
            weights: tensor(&tensors, "weights", (concepts.len(), classes.len()))?,
            bias: tensor(&tensors, "bias", classes.len())?,
        };
        let familiar = familiar.map(|(count, threshold)| {
            tensor(&tensors, "familiar_images", (count, dimensions))
                .map(|images| Familiar { images, threshold })
        });
        Ok(Self {
            encoder,
            concepts,
            classes,
            codebook,
            classifier,
            familiar: familiar.transpose()?,
        })
    }

    /// Writes the contents of a `model.safetensors`.
    pub fn write(&self, file: &mut dyn Write) -> io::Result<()> {
        let header = Header {
            format_version: FORMAT_VERSION,
            encoder: self.encoder.clone(),
            dimensions: self.codebook.atoms.ncols(),
            concepts: self.concepts.clone(),
            classes: self.classes.clone(),
            coding: self.codebook.settings,
            grounding: self.codebook.grounding.as_ref().map(|grounding| grounding.settings),
            familiar: self
                .familiar
                .as_ref()
                .map(|familiar| (familiar.images.nrows(), familiar.threshold)),
        };
        let mut tensors = vec![
            flatten("atoms", self.codebook.atoms.view()),
            flatten("weights", self.classifier.weights.view()),
            flatten("bias", self.classifier.bias.view()),
        ];
        if let Some(Grounding { image_mean, gate, gate_bias, .. }) = &self.codebook.grounding {
            tensors.push(flatten("image_mean", image_mean.view()));
            tensors.push(flatten("gate", gate.view()));
            tensors.push(flatten("gate_bias", gate_bias.view()));
        }
        tensors.extend(
            self.familiar.iter().map(|familiar| flatten("familiar_images", familiar.images.view())),
        );
        let views = tensors.iter().map(|(name, shape, bytes)| {
            Ok((*name, TensorView::new(Dtype::F32, shape.clone(), bytes)?))
        });
        let metadata = HashMap::from([(HEADER_KEY.to_owned(), serde_json::to_string(&header)?)]);
        let bytes = views
            .collect::<Result<Vec<_>, _>>()
            .and_then(|views| safetensors::serialize(views, Some(metadata)));
        file.write_all(&bytes.map_err(io::Error::other)?)
    }
}

fn unusable(cause: impl ToString) -> String {
    format!(
        "it is damaged or not a model of ours ({}); use the model.safetensors of a run's folder",
        cause.to_string()
    )
}

fn flatten<D: Dimension>(
    name: &'static str,
    values: ArrayView<f32, D>,
) -> (&'static str, Vec<usize>, Vec<u8>) {
    (name, values.shape().to_vec(), values.iter().flat_map(|value| value.to_le_bytes()).collect())
}

fn tensor<S: IntoDimension>(
    tensors: &SafeTensors,
    name: &str,
    shape: S,
) -> Result<Array<f32, S::Dim>, String> {
    let (view, shape) = (tensors.tensor(name).map_err(unusable)?, shape.into_dimension());
    let values: Vec<f32> =
        view.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
    let fits = view.dtype() == Dtype::F32 && view.shape() == shape.slice() && !values.is_empty();
    if !(fits && values.iter().all(|value| value.is_finite())) {
        return Err(unusable(format!("the tensor {name} has the wrong shape or is not finite")));
    }
    Array::from_shape_vec(shape, values).map_err(unusable)
}
