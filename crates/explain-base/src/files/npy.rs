//! NumPy's array files, and SciPy's sparse ones.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Write};
use std::path::{Path, PathBuf};

use ip_omp::{Real, SparseCode};
use ndarray::{Array2, ArrayView1, ShapeBuilder};
use npyz::{DType, NpyFile, Order, TypeChar, WriteOptions, WriterBuilder};
use zip::write::SimpleFileOptions;

use crate::{Error, Result};

/// Six times the embeddings of Places365.
const MAX_BYTES: u64 = 32 << 30;
const MAX_HEADER_BYTES: usize = 4096;
const CUT_SHORT: &str = "its header claims more data than the file holds; copy or save it again";

/// An open file whose header claims no more than the file holds.
pub struct Array {
    file: NpyFile<BufReader<File>>,
    path: PathBuf,
    element: (TypeChar, u64),
}

impl Array {
    pub fn open(path: &Path) -> Result<Self> {
        let source = File::open(path).map_err(Error::reading(path))?;
        let size = source.metadata().map_err(Error::reading(path))?.len();
        let (mut source, refuse) =
            (BufReader::new(source), |problem| Err(Error::file(path, problem)));
        let is_plain = has_plain_header(source.fill_buf().map_err(Error::reading(path))?);
        let Some(file) = is_plain.then(|| NpyFile::new(source).ok()).flatten() else {
            return refuse("it is not a NumPy array of plain numbers; write it with numpy.save");
        };
        let DType::Plain(plain) = file.dtype() else {
            return refuse("it holds records; save plain numbers");
        };
        let element @ (_, bytes) = (plain.type_char(), plain.size_field());
        match file.shape().iter().try_fold(bytes, |bytes, &length| bytes.checked_mul(length)) {
            _ if file.shape().contains(&0) => refuse("the array is empty; save at least one row"),
            Some(MAX_BYTES..) => {
                refuse("its header claims the limit of 32 GiB or more; save fewer rows")
            }
            Some(claimed) if claimed <= size => Ok(Self { file, path: path.to_owned(), element }),
            _ => refuse(CUT_SHORT),
        }
    }

    pub fn is_double(&self) -> bool {
        self.element == (TypeChar::Float, 8)
    }

    fn refuse<T>(&self, problem: &str) -> Result<T> {
        Err(Error::file(&self.path, problem))
    }

    /// Finite rows of any float type. A vector is one row.
    pub fn rows<T: Real>(self) -> Result<Array2<T>> {
        let (path, by_column) = (self.path.clone(), self.file.order() == Order::Fortran);
        let shape = match *self.file.shape() {
            [columns] => (1, columns as usize),
            [rows, columns] => (rows as usize, columns as usize),
            ref other => {
                self.refuse(&format!("its shape is {other:?}; save one vector per row"))?
            }
        };
        let values = match self.element {
            (TypeChar::Float, 2) => self.values(|value: npyz::half::f16| T::narrow(value.into())),
            (TypeChar::Float, 4) => self.values(|value: f32| T::narrow(value.into())),
            (TypeChar::Float, 8) => self.values(T::narrow),
            _ => self.refuse("it does not hold floats; save it as float32"),
        }?;
        let rows = Array2::from_shape_vec(shape.set_f(by_column), values);
        let rows = rows.map_err(|_| Error::file(&path, CUT_SHORT))?;
        let is_bad = |row: ArrayView1<T>| row.fold(false, |bad, value| bad | !value.is_finite());
        if let Some(row) = rows.outer_iter().position(is_bad) {
            let problem = format!("row {row} holds a NaN or an infinity; remove or recompute it");
            return Err(Error::file(&path, problem));
        }
        Ok(if by_column { rows.as_standard_layout().into_owned() } else { rows })
    }

    /// The file, where its rows of bytes start, and their number and length.
    pub fn byte_rows(self) -> Result<(File, u64, [usize; 2])> {
        let layout = (self.file.shape(), self.element, self.file.order());
        let (&[rows, length], (TypeChar::Uint, 1), Order::C) = layout else {
            return self.refuse("it is not rows of bytes; write it with explain embed --regions");
        };
        let file = File::open(&self.path).map_err(Error::reading(&self.path))?;
        let size = file.metadata().map_err(Error::reading(&self.path))?.len();
        Ok((file, size - rows * length, [rows as usize, length as usize]))
    }

    /// Whether the array has several columns, as a table with a column for each label has.
    pub fn has_several_columns(&self) -> bool {
        matches!(self.file.shape(), [_, 2..])
    }

    /// Reads one class number for each picture. Each must be a whole number below `classes`.
    pub fn labels(self, classes: usize) -> Result<Vec<usize>> {
        if !matches!(self.file.shape(), [_] | [_, 1]) {
            return self.refuse("it is not a vector; save one label per image");
        }
        let path = self.path.clone();
        let values = self.numbers()?;

        let is_bad = |value: &f64| value.fract() != 0.0 || !(0.0..classes as f64).contains(value);
        if let Some((row, value)) = values.iter().enumerate().find(|(_, value)| is_bad(value)) {
            let problem = format!("row {row} has label {value}, but {classes} classes are named");
            return Err(Error::file(&path, problem + "; number them from 0"));
        }
        Ok(values.into_iter().map(|value| value as usize).collect())
    }

    /// Reads a table of 0 and 1, with a row for each picture and a column for each of `labels`
    /// labels. It returns the labels that each picture has.
    pub fn label_sets(self, labels: usize) -> Result<Vec<Vec<usize>>> {
        let rows = match *self.file.shape() {
            [rows, columns] if columns == labels as u64 => rows as usize,
            _ => {
                return self.refuse(&format!(
                    "it is not a table with a column for each of the {labels} labels; save one \
                     class number per image, or a row of 0 and 1"
                ));
            }
        };
        let path = self.path.clone();
        let is_by_column = self.file.order() == Order::Fortran;
        let values = self.numbers()?;

        if let Some(value) = values.iter().find(|&&value| value != 0.0 && value != 1.0) {
            let problem = format!("it has the value {value}; save 1 for a label, and 0 otherwise");
            return Err(Error::file(&path, problem));
        }
        let has = |row: usize, label: usize| {
            let index = if is_by_column { label * rows + row } else { row * labels + label };
            values[index] == 1.0
        };
        let labels_of = |row: usize| (0..labels).filter(|&label| has(row, label)).collect();
        Ok((0..rows).map(labels_of).collect())
    }

    /// Reads every element as a number, in the order in which the file stores them.
    fn numbers(self) -> Result<Vec<f64>> {
        match self.element {
            (TypeChar::Bool, _) => self.values(<f64 as From<bool>>::from),
            (TypeChar::Int, 1) => self.values(<f64 as From<i8>>::from),
            (TypeChar::Int, 2) => self.values(<f64 as From<i16>>::from),
            (TypeChar::Int, 4) => self.values(<f64 as From<i32>>::from),
            (TypeChar::Int, 8) => self.values(|value: i64| value as f64),
            (TypeChar::Uint, 1) => self.values(<f64 as From<u8>>::from),
            (TypeChar::Uint, 2) => self.values(<f64 as From<u16>>::from),
            (TypeChar::Uint, 4) => self.values(<f64 as From<u32>>::from),
            (TypeChar::Uint, 8) => self.values(|value: u64| value as f64),
            (TypeChar::Float, 2) => self.values(npyz::half::f16::to_f64),
            (TypeChar::Float, 4) => self.values(<f64 as From<f32>>::from),
            (TypeChar::Float, 8) => self.values(|value: f64| value),
            _ => self.refuse("it does not hold numbers; save each class's number, from 0"),
        }
    }

    fn values<S: npyz::Deserialize, T>(self, convert: impl Fn(S) -> T) -> Result<Vec<T>> {
        let mut values = Vec::new();
        if values.try_reserve_exact(self.file.len() as usize).is_err() {
            return self.refuse("it does not fit in memory; save fewer rows");
        }
        for value in self.file.data().map_err(|cause| Error::file(&self.path, cause))? {
            values.push(convert(value.map_err(|_| Error::file(&self.path, CUT_SHORT))?));
        }
        Ok(values)
    }
}

/// npyz allocates whatever length a header claims, and takes exponential time over nested brackets.
fn has_plain_header(start: &[u8]) -> bool {
    let (length, rest) = match start.get(6..).unwrap_or_default() {
        [1, _, low, high, rest @ ..] | [2 | 3, _, low, high, 0, 0, rest @ ..] => {
            (u16::from_le_bytes([*low, *high]), rest)
        }
        _ => return false,
    };
    let brackets = rest.iter().take(length.into()).filter(|byte| b"([{".contains(byte));
    usize::from(length) <= MAX_HEADER_BYTES && brackets.count() <= 4
}

pub fn write_array<T: npyz::AutoSerialize>(
    file: &mut dyn Write,
    shape: &[usize],
    values: impl IntoIterator<Item = T>,
) -> io::Result<()> {
    let shape: Vec<u64> = shape.iter().map(|&length| length as u64).collect();
    let mut writer = WriteOptions::new().default_dtype().shape(&shape).writer(file).begin_nd()?;
    writer.extend(values)?;
    writer.finish()
}

/// One row per code, as `scipy.sparse.save_npz` writes a CSR matrix.
pub fn write_csr<T: Real + npyz::AutoSerialize>(
    file: &mut dyn Write,
    codes: &[SparseCode<T>],
    atoms: usize,
) -> io::Result<()> {
    let (mut entries, mut ends) = (Vec::new(), vec![0_i64]);
    for code in codes {
        let start = entries.len();
        entries.extend(code.atoms().iter().zip(code.coefficients()));
        entries[start..].sort_by_key(|entry| entry.0);
        ends.push(entries.len() as i64);
    }
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default()
        .compression_method(zip::CompressionMethod::Stored)
        .large_file(true);
    archive.start_file("data.npy", options)?;
    write_array(&mut archive, &[entries.len()], entries.iter().map(|entry| *entry.1))?;
    archive.start_file("indices.npy", options)?;
    write_array(&mut archive, &[entries.len()], entries.iter().map(|entry| *entry.0 as i64))?;
    archive.start_file("indptr.npy", options)?;
    write_array(&mut archive, &[ends.len()], ends)?;
    archive.start_file("shape.npy", options)?;
    write_array(&mut archive, &[2], [codes.len() as i64, atoms as i64])?;
    archive.start_file("format.npy", options)?;
    let three_bytes = DType::Plain("|S3".parse().map_err(io::Error::other)?);
    let scalar = WriteOptions::<[u8]>::new().dtype(three_bytes).shape(&[]);
    let mut format = scalar.writer(&mut archive).begin_nd()?;
    format.push(b"csr")?;
    format.finish()?;
    file.write_all(archive.finish()?.get_ref())
}
