//! The text tower's row for each token. SigLIP 2's table is 786 MB, of which a list uses a few.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use candle_core::{DType, Device, Result, Tensor, bail};
use safetensors::tensor::Metadata;

use super::Loader;
use crate::weights::is_pickle;

const NAME: &str = "text_model.embeddings.token_embedding.weight";

pub(super) enum WordTable {
    /// A pickle cannot be read in part.
    InMemory {
        values: Vec<f32>,
        width: usize,
    },
    OnDisk {
        file: Mutex<File>,
        start: u64,
        kind: DType,
        width: usize,
    },
}

impl WordTable {
    pub(super) fn open(
        root: &Loader,
        files: &[PathBuf],
        (words, width): (usize, usize),
    ) -> Result<Self> {
        for path in files.iter().filter(|path| !is_pickle(path)) {
            let (file, metadata, data_start) = read_header(path)?;
            let Some(info) = metadata.info(NAME) else { continue };
            if info.shape != [words, width] {
                bail!("the tensor {NAME} has the shape {:?}, not {:?}", info.shape, [words, width]);
            }
            let start = data_start + info.data_offsets.0 as u64;
            return Ok(Self::OnDisk {
                file: file.into(),
                start,
                kind: info.dtype.try_into()?,
                width,
            });
        }
        Ok(Self::InMemory { values: root.values(NAME, (words, width))?, width })
    }

    /// `id` is inside the vocabulary.
    pub(super) fn row(&self, id: u32) -> Result<Vec<f32>> {
        match *self {
            Self::InMemory { ref values, width } => {
                Ok(values[id as usize * width..][..width].to_vec())
            }
            Self::OnDisk { ref file, start, kind, width } => {
                let mut bytes = vec![0; width * kind.size_in_bytes()];
                let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
                file.seek(SeekFrom::Start(start + u64::from(id) * bytes.len() as u64))?;
                file.read_exact(&mut bytes)?;
                Tensor::from_raw_buffer(&bytes, kind, &[width], &Device::Cpu)?
                    .to_dtype(DType::F32)?
                    .to_vec1()
            }
        }
    }
}

/// The open file, its header, and where its data starts. The loader has checked the header already.
fn read_header(path: &Path) -> Result<(File, Metadata, u64)> {
    let (mut file, mut length, mut header) = (File::open(path)?, [0; 8], Vec::new());
    file.read_exact(&mut length)?;
    (&file).take(u64::from_le_bytes(length)).read_to_end(&mut header)?;
    let metadata = serde_json::from_slice(&header).map_err(candle_core::Error::msg)?;
    Ok((file, metadata, 8 + header.len() as u64))
}
