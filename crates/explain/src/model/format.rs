//! `model.safetensors`: f32 tensors, and one JSON header under the metadata key `explain`.
//!
//! These types are the format. They change only with its version, whatever becomes of the settings.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};

use ndarray::{Array, ArrayView, Dimension, IntoDimension};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::de::{DeserializeOwned, IntoDeserializer, value};
use serde::{Deserialize, Serialize};

use super::encoder::{EncoderConfig, EncoderIdentity};
use super::hold_back::HoldBack;
use super::pattern::Pattern;
use super::settings::CodingSettings;

/// Version 2 adds the seen method, ignored marks and `white`. A model that needs none is written as version 1.
pub(super) const VERSION: u32 = 2;
/// Starts the names of the seen method's tensors. The others are its model for whole embeddings.
pub(super) const SEEN_PREFIX: &str = "seen.";
const HEADER_KEY: &str = "explain";

#[derive(Serialize, Deserialize)]
pub(crate) struct Header {
    pub format_version: u32,
    pub encoder: Option<StoredEncoder>,
    pub dimensions: usize,
    pub concepts: Vec<String>,
    pub classes: Vec<String>,
    pub coding: StoredCoding,
    pub grounding: Option<StoredGrounding>,
    /// The number of kept training pictures, and the threshold.
    pub familiar: Option<(usize, f32)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seen: Option<StoredSeen>,
    /// The numbers of directions that are taken out of every embedding, and of ignored marks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blind: Option<(usize, usize)>,
    /// The value of white in pictures of over 8 bits.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub white: Option<u32>,
    /// The first release passes over the next three, and needs none of them.
    #[serde(default)]
    pub hold_back: HoldBack,
    /// How many held-out training pictures have a score for novelty.
    #[serde(default)]
    pub novelty: Option<usize>,
    /// The side of the training pictures, if they were tiny.
    #[serde(default)]
    pub small_side: Option<u32>,
}

impl Header {
    /// Of a tensor with a row per concept.
    pub(super) fn shape(&self) -> (usize, usize) {
        (self.concepts.len(), self.dimensions)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredEncoder {
    config: StoredCheckpoint,
    fingerprint: String,
}

#[derive(Serialize, Deserialize)]
struct StoredCheckpoint {
    model: String,
    revision: Option<String>,
    precision: String,
    backend: String,
}

impl StoredEncoder {
    pub(super) fn of(EncoderIdentity { config, fingerprint }: &EncoderIdentity) -> Self {
        let config = StoredCheckpoint {
            model: config.model.clone(),
            revision: config.revision.clone(),
            precision: name_of(config.precision),
            backend: name_of(config.backend),
        };
        Self { config, fingerprint: fingerprint.clone() }
    }

    pub(super) fn identity(&self) -> Result<EncoderIdentity, String> {
        let config = EncoderConfig {
            model: self.config.model.clone(),
            revision: self.config.revision.clone(),
            precision: named(&self.config.precision)?,
            backend: named(&self.config.backend)?,
        };
        Ok(EncoderIdentity { config, fingerprint: self.fingerprint.clone() })
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredCoding {
    method: String,
    rule: String,
    sparsity: usize,
    tolerance: Option<f64>,
}

impl StoredCoding {
    pub(super) fn of(settings: CodingSettings) -> Self {
        Self {
            method: name_of(settings.method),
            rule: name_of(settings.rule),
            sparsity: settings.sparsity,
            tolerance: settings.tolerance,
        }
    }

    pub(super) fn settings(&self) -> Result<CodingSettings, String> {
        Ok(CodingSettings {
            method: named(&self.method)?,
            rule: named(&self.rule)?,
            sparsity: self.sparsity,
            tolerance: self.tolerance,
        })
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct StoredGrounding {
    pub centre: bool,
    pub non_negative: bool,
    pub anchor: f64,
    pub gate: f64,
    pub prior: f64,
    pub tie: f64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredSeen {
    pub threshold: f32,
    /// How many of a code's places are kept for patterns.
    pub pattern_places: usize,
    pub tie: f64,
    pub patterns: Vec<StoredPattern>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct StoredPattern {
    classes: Vec<usize>,
    examples: Vec<String>,
    thumbnails: Vec<String>,
    name: Option<String>,
}

impl StoredPattern {
    pub(super) fn of(pattern: &Pattern) -> Self {
        let Pattern { classes, examples, thumbnails, name } = pattern.clone();
        Self { classes, examples, thumbnails, name }
    }

    /// Pages and figures take a thumbnail as it is, so it must be a picture and nothing else.
    pub(super) fn pattern(&self, classes: usize) -> Result<Pattern, String> {
        let is_picture = |address: &String| {
            let data = ["jpeg", "png"]
                .iter()
                .find_map(|kind| address.strip_prefix(&format!("data:image/{kind};base64,")));
            data.is_some_and(|data| {
                data.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte))
            })
        };
        if self.classes.iter().any(|&class| class >= classes)
            || !self.thumbnails.iter().all(is_picture)
        {
            return Err("a pattern has an unknown class or a damaged thumbnail".into());
        }
        Ok(Pattern {
            classes: self.classes.clone(),
            examples: self.examples.clone(),
            thumbnails: self.thumbnails.clone(),
            name: self.name.clone(),
        })
    }
}

fn name_of(choice: impl Serialize) -> String {
    serde_json::json!(choice).as_str().unwrap_or_default().into()
}

fn named<T: DeserializeOwned>(name: &str) -> Result<T, String> {
    T::deserialize(name.into_deserializer()).map_err(|cause: value::Error| cause.to_string())
}

/// The one field that every version's header has.
#[derive(Deserialize)]
struct Version {
    format_version: u32,
}

/// Why bytes are not a model that this program can open.
#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error(
        "it is damaged or not a model of ours ({0}); use the model.safetensors of a run's folder"
    )]
    Damaged(String),
    #[error("it has format version {0}, newer than this program's {VERSION}; upgrade explain")]
    Newer(u32),
}

fn damaged(cause: impl ToString) -> Fault {
    Fault::Damaged(cause.to_string())
}

/// A model's file in memory.
pub(crate) struct ModelFile {
    pub header: Header,
    /// Each one's shape and little-endian values.
    tensors: BTreeMap<String, (Vec<usize>, Vec<u8>)>,
}

impl ModelFile {
    pub(super) fn new(header: Header) -> Self {
        Self { header, tensors: BTreeMap::new() }
    }

    pub(super) fn parse(bytes: &[u8]) -> Result<Self, Fault> {
        let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(damaged)?;
        let header = metadata.metadata().as_ref().and_then(|entries| entries.get(HEADER_KEY));
        let header = header.ok_or_else(|| damaged("it has no header of ours"))?;
        let Version { format_version } = serde_json::from_str(header).map_err(damaged)?;
        if format_version > VERSION {
            return Err(Fault::Newer(format_version));
        }
        let tensors = SafeTensors::deserialize(bytes).map_err(damaged)?;
        let floats = tensors.iter().filter(|(_, view)| view.dtype() == Dtype::F32);
        Ok(Self {
            header: serde_json::from_str(header).map_err(damaged)?,
            tensors: floats
                .map(|(name, view)| (name.into(), (view.shape().into(), view.data().into())))
                .collect(),
        })
    }

    pub(super) fn write(&self, file: &mut dyn Write) -> io::Result<()> {
        let views = self.tensors.iter().map(|(name, (shape, bytes))| {
            Ok((name, TensorView::new(Dtype::F32, shape.clone(), bytes)?))
        });
        let metadata = HashMap::from([(HEADER_KEY.into(), serde_json::to_string(&self.header)?)]);
        let bytes = views
            .collect::<Result<Vec<_>, _>>()
            .and_then(|views| safetensors::serialize(views, Some(metadata)));
        file.write_all(&bytes.map_err(io::Error::other)?)
    }

    pub(super) fn put<D: Dimension>(&mut self, name: &str, values: ArrayView<f32, D>) {
        let bytes = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        self.tensors.insert(name.into(), (values.shape().to_vec(), bytes));
    }

    pub(super) fn tensor<S: IntoDimension>(
        &self,
        name: &str,
        shape: S,
    ) -> Result<Array<f32, S::Dim>, String> {
        let shape = shape.into_dimension();
        let found = self.tensors.get(name).filter(|(own, _)| own == shape.slice());
        let words = found.iter().flat_map(|(_, bytes)| bytes.as_chunks().0);
        let values: Vec<f32> = words.map(|&bytes| f32::from_le_bytes(bytes)).collect();
        let is_sound = !values.is_empty() && values.iter().all(|value| value.is_finite());
        (is_sound.then(|| Array::from_shape_vec(shape, values).ok()).flatten()).ok_or_else(|| {
            format!("the tensor {name} is absent, has the wrong shape or is not finite")
        })
    }
}
