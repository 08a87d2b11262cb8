//! Writes NumPy's `.npy` files, and SciPy's `.npz` files of sparse matrices.

use std::io::{self, BufWriter, Cursor, Write};

use ip_omp::{Real, SparseCode};
use ndarray::ArrayView2;
use npyz::{DType, WriteOptions, WriterBuilder};
use zip::write::SimpleFileOptions;

/// Writes an array of this `shape` as `numpy.save` does. The `values` come row by row.
pub fn write_array<T: npyz::AutoSerialize>(
    file: &mut dyn Write,
    shape: &[usize],
    values: impl IntoIterator<Item = T>,
) -> io::Result<()> {
    let shape: Vec<u64> = shape.iter().map(|&length| length as u64).collect();

    // npyz writes one value at a time, which is slow through a `dyn Write`.
    let mut buffered = BufWriter::new(file);
    let options = WriteOptions::new().default_dtype().shape(&shape);
    let mut writer = options.writer(&mut buffered).begin_nd()?;
    writer.extend(values)?;
    writer.finish()?;
    buffered.flush()
}

/// Writes a matrix of embeddings as `numpy.save` does.
pub fn write_rows(file: &mut dyn Write, rows: ArrayView2<f32>) -> io::Result<()> {
    write_array(file, rows.shape(), rows.iter().copied())
}

/// Writes a matrix of bytes as `numpy.save` does, with only one of its rows in memory at a time.
pub fn write_byte_rows(
    file: &mut dyn Write,
    shape: [usize; 2],
    rows: &mut dyn Iterator<Item = Vec<u8>>,
) -> io::Result<()> {
    write_array(file, &shape, rows.flatten())
}

/// Writes sparse codes as `scipy.sparse.save_npz` writes a CSR matrix. The matrix has a row for
/// each code, and a column for each of the dictionary's `atoms`.
pub fn write_csr<T: Real + npyz::AutoSerialize>(
    file: &mut dyn Write,
    codes: &[SparseCode<T>],
    atoms: usize,
) -> io::Result<()> {
    let mut entries = Vec::new();
    let mut row_ends = vec![0_i64];
    for code in codes {
        let row_start = entries.len();
        entries.extend(code.atoms().iter().zip(code.coefficients()));
        entries[row_start..].sort_by_key(|&(atom, _)| atom);
        row_ends.push(entries.len() as i64);
    }

    // A zip writer must seek, and `file` may be a pipe, so the archive is made in memory.
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default()
        .compression_method(zip::CompressionMethod::Stored)
        .large_file(true);

    archive.start_file("data.npy", options)?;
    write_array(&mut archive, &[entries.len()], entries.iter().map(|&(_, &value)| value))?;

    archive.start_file("indices.npy", options)?;
    write_array(&mut archive, &[entries.len()], entries.iter().map(|&(&atom, _)| atom as i64))?;

    archive.start_file("indptr.npy", options)?;
    write_array(&mut archive, &[row_ends.len()], row_ends)?;

    archive.start_file("shape.npy", options)?;
    write_array(&mut archive, &[2], [codes.len() as i64, atoms as i64])?;

    archive.start_file("format.npy", options)?;
    write_format_name(&mut archive)?;

    file.write_all(archive.finish()?.get_ref())
}

/// Writes the scalar byte string `csr`, from which SciPy learns the matrix's format.
fn write_format_name(file: &mut dyn Write) -> io::Result<()> {
    let three_bytes = DType::Plain("|S3".parse().map_err(io::Error::other)?);
    let scalar = WriteOptions::<[u8]>::new().dtype(three_bytes).shape(&[]);

    let mut writer = scalar.writer(file).begin_nd()?;
    writer.push(b"csr")?;
    writer.finish()
}
