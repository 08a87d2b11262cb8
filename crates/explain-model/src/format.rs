//! `model.safetensors`: f32 tensors, a JSON header under the metadata key `explain`, and a checksum.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use ndarray::{Array, ArrayD, ArrayView, Dimension, IntoDimension};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use xxhash_rust::xxh3::xxh3_128;

pub(super) const VERSION: u32 = 3;
const HEADER_KEY: &str = "explain";
/// The only tensor of bytes, and so the file's end. It is a hash of all before it.
const CHECKSUM: &str = "checksum";
/// A side of a shape that may have any length.
pub(super) const ANY: usize = usize::MAX;

/// Why bytes are not a model that this program can open.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error(
        "it is damaged or not a model of ours ({0}); use the model.safetensors of a run's folder"
    )]
    Damaged(String),
    #[error("it has format version {0}, newer than this program's {VERSION}; upgrade explain")]
    Newer(u32),
}

pub(super) fn damaged(cause: impl ToString) -> Fault {
    Fault::Damaged(cause.to_string())
}

/// A model's file in memory. Each part of a model keeps its own entries in it.
#[derive(Clone, Default)]
pub struct ModelFile {
    header: Map<String, Value>,
    pub(super) tensors: BTreeMap<String, ArrayD<f32>>,
}

impl ModelFile {
    pub(super) fn parse(bytes: &[u8]) -> Result<Self, Fault> {
        let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(damaged)?;
        let header = metadata.metadata().as_ref().and_then(|entries| entries.get(HEADER_KEY));
        let header = header.ok_or_else(|| damaged("it has no header of ours"))?;
        let mut file =
            Self { header: serde_json::from_str(header).map_err(damaged)?, ..Self::default() };
        let (version, tensors) =
            (file.version()?, SafeTensors::deserialize(bytes).map_err(damaged)?);
        let is_whole = bytes
            .split_last_chunk()
            .is_some_and(|(rest, end)| xxh3_128(rest).to_le_bytes() == *end);
        if !is_whole && (version == VERSION || tensors.tensor(CHECKSUM).is_ok()) {
            return Err(damaged("its checksum is wrong"));
        }
        if version > VERSION {
            return Err(Fault::Newer(version));
        }
        for (name, view) in tensors.iter().filter(|(_, view)| view.dtype() == Dtype::F32) {
            let values = view.data().as_chunks().0.iter().map(|&word| f32::from_le_bytes(word));
            let tensor = Array::from_shape_vec(view.shape(), values.collect()).map_err(damaged)?;
            file.tensors.insert(name.into(), tensor);
        }
        Ok(file)
    }

    pub(super) fn into_bytes(mut self) -> Vec<u8> {
        self.set("format_version", VERSION);
        let floats = self.tensors.iter().map(|(name, values)| {
            let bytes = Vec::from_iter(values.iter().flat_map(|value| value.to_le_bytes()));
            (name.as_str(), Dtype::F32, values.shape().to_vec(), bytes)
        });
        let tensors = Vec::from_iter(floats.chain([(CHECKSUM, Dtype::U8, vec![16], vec![0; 16])]));
        let views = tensors.iter().map(|(name, kind, shape, bytes)| {
            (name, TensorView::new(*kind, shape.clone(), bytes).expect("the bytes fit the shape"))
        });
        let metadata = HashMap::from([(HEADER_KEY.into(), Value::from(self.header).to_string())]);
        let mut bytes = safetensors::serialize(views, Some(metadata)).unwrap_or_default();
        if let Some((rest, end)) = bytes.split_last_chunk_mut() {
            *end = xxh3_128(rest).to_le_bytes();
        }
        bytes
    }

    pub(super) fn version(&self) -> Result<u32, Fault> {
        self.get("format_version")
    }

    /// As a method sees it, which does not know of this many concepts.
    pub(super) fn without_concepts(&self, count: usize) -> Result<Cow<'_, Self>, Fault> {
        let mut file = Cow::Borrowed(self);
        if count > 0 {
            file.to_mut().set("concepts", self.get::<Vec<String>>("concepts")?.get(count..));
        }
        Ok(file)
    }

    /// The number of concepts, and the length of an embedding.
    pub(super) fn shape(&self) -> Result<(usize, usize), Fault> {
        Ok((self.get::<Vec<String>>("concepts")?.len(), self.get("dimensions")?))
    }

    pub(super) fn set(&mut self, key: &str, value: impl Serialize) {
        self.header.insert(key.into(), serde_json::json!(value));
    }

    /// An entry that is absent reads as null.
    pub(super) fn get<T: DeserializeOwned>(&self, key: &str) -> Result<T, Fault> {
        let value = self.header.get(key).unwrap_or(&Value::Null);
        T::deserialize(value).map_err(|cause| damaged(format!("{key}: {cause}")))
    }

    pub(super) fn put<D: Dimension>(&mut self, name: &str, values: ArrayView<f32, D>) {
        self.tensors.insert(name.into(), values.into_dyn().to_owned());
    }

    pub(super) fn tensor<S: IntoDimension>(
        &self,
        name: &str,
        shape: S,
    ) -> Result<Array<f32, S::Dim>, Fault> {
        let shape = shape.into_dimension();
        let fits = |(&side, &wanted): (&usize, &usize)| side > 0 && [side, ANY].contains(&wanted);
        let is_sound = |found: &&ArrayD<f32>| {
            found.shape().iter().zip(shape.slice()).all(fits) && found.iter().all(|x| x.is_finite())
        };
        let found = self.tensors.get(name).filter(is_sound);
        found.and_then(|found| found.clone().into_dimensionality().ok()).ok_or_else(|| {
            damaged(format!("the tensor {name} is absent, has the wrong shape or is not finite"))
        })
    }
}
