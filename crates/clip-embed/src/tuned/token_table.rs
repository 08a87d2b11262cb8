//! The text tower's table of token embeddings.
//!
//! SigLIP 2's table takes 786 MB, and a list of concepts uses few of its rows. So the table stays
//! on disk where the file's format allows that, and rows are read as they are needed.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use candle_core::{DType, Device, Result, Tensor, bail};
use safetensors::tensor::Metadata;

use super::Loader;
use crate::weights::is_pickle;

const TENSOR_NAME: &str = "text_model.embeddings.token_embedding.weight";

pub(super) enum TokenTable {
    /// The whole table is in memory, because a pickle cannot be read in part.
    InMemory { values: Vec<f32>, width: usize },
    /// The table is in a safetensors file, from the byte offset `start` on.
    OnDisk { file: Mutex<File>, start: u64, dtype: DType, width: usize },
}

impl TokenTable {
    /// Finds the table in one of the safetensors `files`, or else loads it whole from `root`.
    pub(super) fn open(
        root: &Loader,
        files: &[PathBuf],
        vocabulary_size: usize,
        width: usize,
    ) -> Result<Self> {
        for path in files.iter().filter(|path| !is_pickle(path)) {
            let shard = SafetensorsFile::open(path)?;
            let Some(tensor) = shard.header.info(TENSOR_NAME) else {
                continue;
            };

            let shape = &tensor.shape;
            let expected = [vocabulary_size, width];
            if *shape != expected {
                bail!("the tensor {TENSOR_NAME} has the shape {shape:?}, not {expected:?}");
            }

            let (offset_in_data, _) = tensor.data_offsets;
            return Ok(Self::OnDisk {
                file: shard.file.into(),
                start: shard.data_start + offset_in_data as u64,
                dtype: tensor.dtype.try_into()?,
                width,
            });
        }

        let values = root.values(TENSOR_NAME, (vocabulary_size, width))?;
        Ok(Self::InMemory { values, width })
    }

    /// Returns the embedding of the token `id`, which must be in the vocabulary.
    pub(super) fn row(&self, id: u32) -> Result<Vec<f32>> {
        match *self {
            Self::InMemory { ref values, width } => {
                Ok(values[id as usize * width..][..width].to_vec())
            }
            Self::OnDisk { ref file, start, dtype, width } => {
                let mut bytes = vec![0; width * dtype.size_in_bytes()];
                let row_start = start + u64::from(id) * bytes.len() as u64;

                let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
                file.seek(SeekFrom::Start(row_start))?;
                file.read_exact(&mut bytes)?;

                let row = Tensor::from_raw_buffer(&bytes, dtype, &[width], &Device::Cpu)?;
                row.to_dtype(DType::F32)?.to_vec1()
            }
        }
    }
}

/// An open safetensors file, of which only the header has been read.
struct SafetensorsFile {
    file: File,
    header: Metadata,
    /// The byte offset of the first tensor, from which the header's offsets count.
    data_start: u64,
}

impl SafetensorsFile {
    /// Opens a file whose header [`crate::weights::load`] has already checked.
    fn open(path: &Path) -> Result<Self> {
        let mut file = File::open(path)?;

        // The file starts with the length of its JSON header, as a little-endian u64.
        let mut length = [0; 8];
        file.read_exact(&mut length)?;

        let mut json = Vec::new();
        (&file).take(u64::from_le_bytes(length)).read_to_end(&mut json)?;
        let header = serde_json::from_slice(&json).map_err(candle_core::Error::msg)?;

        let data_start = (length.len() + json.len()) as u64;
        Ok(Self { file, header, data_start })
    }
}
