//! The format of `model.safetensors`: f32 tensors, a JSON header under the metadata key `explain`,
//! and a checksum.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use explain_numeric::floats_from_bytes;
use ndarray::{Array, ArrayD, ArrayView, Dimension, IntoDimension};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use xxhash_rust::xxh3::xxh3_128;

/// The version of the format that this program writes.
pub(crate) const VERSION: u32 = 4;
/// From this version on, a file must have a checksum.
const FIRST_VERSION_WITH_CHECKSUM: u32 = 3;

const HEADER_KEY: &str = "explain";

/// The name of the tensor that holds a hash of all the bytes before it. Safetensors stores the
/// narrowest type last, so this only tensor of bytes is the end of the file.
const CHECKSUM: &str = "checksum";
const CHECKSUM_BYTES: usize = 16;

/// Stands for a side of any length in the shape that [`ModelFile::tensor`] expects.
pub(crate) const ANY: usize = usize::MAX;

/// Why some bytes are not a model that this program can open.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    /// The file is not a sound model, for the given reason.
    #[error(
        "it is damaged or not a model of ours ({0}); use the model.safetensors of a run's folder"
    )]
    Damaged(String),
    /// The file has this format version, which a later release introduced.
    #[error("it has format version {0}, newer than this program's {VERSION}; upgrade explain")]
    Newer(u32),
}

/// Makes the fault of a damaged file from any cause.
pub(crate) fn damaged(cause: impl ToString) -> Fault {
    Fault::Damaged(cause.to_string())
}

/// A model's file in memory. Each part of a model reads and writes its own entries in it.
#[derive(Clone, Default)]
pub struct ModelFile {
    header: Map<String, Value>,
    pub(crate) tensors: BTreeMap<String, ArrayD<f32>>,
}

impl ModelFile {
    /// Reads a file of this version of the format, or of an older one, which it does not convert.
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, Fault> {
        let mut file = Self { header: read_header(bytes)?, tensors: BTreeMap::new() };
        let version = file.version()?;
        let tensors = SafeTensors::deserialize(bytes).map_err(damaged)?;

        // A checksum that is present is always checked, since the version may be what is damaged.
        let needs_checksum = (FIRST_VERSION_WITH_CHECKSUM..=VERSION).contains(&version)
            || tensors.tensor(CHECKSUM).is_ok();
        if needs_checksum && !ends_with_checksum(bytes) {
            return Err(damaged("its checksum is wrong"));
        }
        if version > VERSION {
            return Err(Fault::Newer(version));
        }

        for (name, view) in tensors.iter() {
            if view.dtype() == Dtype::F32 {
                file.tensors.insert(name.into(), read_tensor(&view)?);
            }
        }
        Ok(file)
    }

    /// Writes the file in the current version of the format.
    pub(crate) fn into_bytes(mut self) -> Vec<u8> {
        self.set("format_version", VERSION);
        let metadata = HashMap::from([(HEADER_KEY.into(), Value::from(self.header).to_string())]);

        let tensor_bytes: Vec<Vec<u8>> = self.tensors.values().map(little_endian_bytes).collect();
        let mut views = Vec::new();
        for ((name, values), bytes) in self.tensors.iter().zip(&tensor_bytes) {
            views.push((name.as_str(), tensor_view(Dtype::F32, values.shape(), bytes)));
        }

        // The checksum is written as zeros, and filled in once all the bytes before it are known.
        views.push((CHECKSUM, tensor_view(Dtype::U8, &[CHECKSUM_BYTES], &[0; CHECKSUM_BYTES])));
        let mut bytes = safetensors::serialize(views, Some(metadata)).unwrap_or_default();
        if let Some((content, end)) = bytes.split_last_chunk_mut() {
            *end = checksum(content);
        }
        bytes
    }

    /// Returns the version of the format in which the file was written.
    pub(crate) fn version(&self) -> Result<u32, Fault> {
        self.get("format_version")
    }

    /// Returns the file with `count` fewer concepts. A method reads this view, because it has no
    /// atoms for the taught concepts and checks its tensors against the number of concepts.
    pub(crate) fn without_concepts(&self, count: usize) -> Result<Cow<'_, Self>, Fault> {
        let mut file = Cow::Borrowed(self);
        if count > 0 {
            let concepts: Vec<String> = self.get("concepts")?;
            file.to_mut().set("concepts", concepts.get(count..));
        }
        Ok(file)
    }

    /// Returns the number of concepts, and the number of dimensions of an embedding.
    pub(crate) fn shape(&self) -> Result<(usize, usize), Fault> {
        let concepts: Vec<String> = self.get("concepts")?;
        Ok((concepts.len(), self.get("dimensions")?))
    }

    /// Writes an entry of the header.
    pub(crate) fn set(&mut self, key: &str, value: impl Serialize) {
        self.header.insert(key.into(), serde_json::json!(value));
    }

    /// Reads an entry of the header. An absent entry reads as null, and so as `None`.
    pub(crate) fn get<T: DeserializeOwned>(&self, key: &str) -> Result<T, Fault> {
        let value = self.header.get(key).unwrap_or(&Value::Null);
        T::deserialize(value).map_err(|cause| damaged(format!("{key}: {cause}")))
    }

    /// Writes a tensor.
    pub(crate) fn put<D: Dimension>(&mut self, name: &str, values: ArrayView<f32, D>) {
        self.tensors.insert(name.into(), values.into_dyn().to_owned());
    }

    /// Reads a tensor, which must have this shape, no empty side, and only finite values.
    pub(crate) fn tensor<S: IntoDimension>(
        &self,
        name: &str,
        shape: S,
    ) -> Result<Array<f32, S::Dim>, Fault> {
        let fault = || {
            damaged(format!("the tensor {name} is absent, has the wrong shape or is not finite"))
        };
        let found = self.tensors.get(name).ok_or_else(fault)?;

        let expected = shape.into_dimension();
        let mut sides = found.shape().iter().zip(expected.slice());
        let fits = sides.all(|(&side, &wanted)| side > 0 && (wanted == ANY || wanted == side));
        if !fits || !found.iter().all(|value| value.is_finite()) {
            return Err(fault());
        }

        found.clone().into_dimensionality().map_err(|_| fault())
    }
}

fn read_header(bytes: &[u8]) -> Result<Map<String, Value>, Fault> {
    let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(damaged)?;
    let text = metadata.metadata().as_ref().and_then(|entries| entries.get(HEADER_KEY));
    let text = text.ok_or_else(|| damaged("it has no header of ours"))?;

    serde_json::from_str(text).map_err(damaged)
}

fn read_tensor(view: &TensorView) -> Result<ArrayD<f32>, Fault> {
    let values = floats_from_bytes(view.data());
    Array::from_shape_vec(view.shape(), values).map_err(damaged)
}

fn little_endian_bytes(values: &ArrayD<f32>) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn tensor_view<'a>(dtype: Dtype, shape: &[usize], bytes: &'a [u8]) -> TensorView<'a> {
    TensorView::new(dtype, shape.to_vec(), bytes).expect("the bytes fit the shape")
}

fn checksum(content: &[u8]) -> [u8; CHECKSUM_BYTES] {
    xxh3_128(content).to_le_bytes()
}

fn ends_with_checksum(bytes: &[u8]) -> bool {
    bytes.split_last_chunk().is_some_and(|(content, end)| checksum(content) == *end)
}
