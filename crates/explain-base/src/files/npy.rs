//! Reads NumPy's `.npy` files, and refuses damaged ones before allocating memory for them.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use image_sets::npy;
use ip_omp::Real;
use ndarray::{Array2, ArrayView1, ShapeBuilder};
use npyz::{NpyFile, Order, TypeChar};

use crate::{Error, Result};

/// An array must be smaller than this, which is six times the embeddings of Places365.
const MAX_BYTES: u64 = 32 << 30;

const TOO_LARGE: &str = "it does not fit in memory; save fewer rows";
const CUT_SHORT: &str = "its header claims more data than the file holds; copy or save it again";

/// A type in which the values of an array can be read, coded and written: `f32` or `f64`.
pub trait Float: Real + npyz::AutoSerialize + bytemuck::Pod {}

impl Float for f32 {}
impl Float for f64 {}

/// An open `.npy` file whose header has been checked against the file's size.
pub struct Array {
    file: NpyFile<BufReader<File>>,
    path: PathBuf,
    /// The kind of number in the array, and its size in bytes.
    element: (TypeChar, u64),
}

impl Array {
    /// Opens a file and checks its header, without reading its values yet.
    pub fn open(path: &Path) -> Result<Self> {
        let source = File::open(path).map_err(Error::reading(path))?;
        let file_bytes = source.metadata().map_err(Error::reading(path))?.len();

        let Some(file) = npy::open(BufReader::new(source)) else {
            let problem = "it is not a NumPy array of plain numbers; write it with numpy.save";
            return Err(Error::file(path, problem));
        };

        let Some(element) = npy::element_of(&file) else {
            return Err(Error::file(path, "it holds records; save plain numbers"));
        };

        let array = Self { file, path: path.to_owned(), element };
        array.check_size(file_bytes)?;
        Ok(array)
    }

    /// Refuses an array that is empty, too large, or larger than the file that should hold it.
    fn check_size(&self, file_bytes: u64) -> Result<()> {
        let shape = self.file.shape();
        if shape.contains(&0) {
            return self.refuse("the array is empty; save at least one row");
        }

        let (_, element_bytes) = self.element;
        let claimed = shape.iter().try_fold(element_bytes, |size, &side| size.checked_mul(side));
        match claimed {
            Some(MAX_BYTES..) => {
                self.refuse("its header claims the limit of 32 GiB or more; save fewer rows")
            }
            Some(claimed) if claimed <= file_bytes => Ok(()),
            _ => self.refuse(CUT_SHORT),
        }
    }

    /// Whether the array holds 64-bit floats.
    pub fn is_double(&self) -> bool {
        self.element == (TypeChar::Float, 8)
    }

    fn refuse<T>(&self, problem: &str) -> Result<T> {
        Err(Error::file(&self.path, problem))
    }

    /// Reads [rows](Self::rows) of f32. Unlike that generic method, it is always optimised.
    pub fn embeddings(self) -> Result<Array2<f32>> {
        self.rows()
    }

    /// Reads a matrix of finite floats of any precision. A vector is read as a single row.
    pub fn rows<T: Float>(self) -> Result<Array2<T>> {
        let shape = match *self.file.shape() {
            [columns] => (1, columns as usize),
            [rows, columns] => (rows as usize, columns as usize),
            ref other => {
                return self.refuse(&format!("its shape is {other:?}; save one vector per row"));
            }
        };
        let path = self.path.clone();
        let is_by_column = self.file.order() == Order::Fortran;

        let values = match self.element {
            _ if self.file.dtype() == T::default_dtype() => self.native_values(),
            (TypeChar::Float, 2) => self.values(|value: npyz::half::f16| T::narrow(value.into())),
            (TypeChar::Float, 4) => self.values(|value: f32| T::narrow(value.into())),
            (TypeChar::Float, 8) => self.values(T::narrow),
            _ => self.refuse("it does not hold floats; save it as float32"),
        }?;
        let rows = Array2::from_shape_vec(shape.set_f(is_by_column), values)
            .map_err(|_| Error::file(&path, CUT_SHORT))?;

        let is_bad = |row: ArrayView1<T>| row.fold(false, |bad, value| bad | !value.is_finite());
        if let Some(row) = rows.outer_iter().position(is_bad) {
            let problem = format!("row {row} holds a NaN or an infinity; remove or recompute it");
            return Err(Error::file(&path, problem));
        }
        Ok(if is_by_column { rows.as_standard_layout().into_owned() } else { rows })
    }

    /// Opens a matrix of bytes, so that the caller can read single rows without loading it all.
    /// It returns the file, the offset of the first row, and `[row count, row length]`.
    pub fn byte_rows(self) -> Result<(File, u64, [usize; 2])> {
        let is_row_major_bytes =
            self.element == (TypeChar::Uint, 1) && self.file.order() == Order::C;
        let (rows, length) = match *self.file.shape() {
            [rows, length] if is_row_major_bytes => (rows, length),
            _ => {
                let problem = "it is not rows of bytes; write it with explain embed --regions";
                return self.refuse(problem);
            }
        };

        let file = File::open(&self.path).map_err(Error::reading(&self.path))?;
        let file_bytes = file.metadata().map_err(Error::reading(&self.path))?.len();
        let offset = file_bytes - rows * length;
        Ok((file, offset, [rows as usize, length as usize]))
    }

    /// Whether the array has several columns, as a table with a column for each label has.
    pub fn has_several_columns(&self) -> bool {
        matches!(self.file.shape(), [_, (2..)])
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

    /// Reads a table with a row for each picture and a column for each of `labels` labels, in which
    /// 1 is yes, 0 is no and -1 is unknown. It returns the labels that each picture has, and those
    /// that are unknown.
    pub fn label_sets(self, labels: usize) -> Result<[Vec<Vec<usize>>; 2]> {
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

        if let Some(value) = values.iter().find(|value| ![1.0, 0.0, -1.0].contains(*value)) {
            let problem = format!(
                "it has the value {value}; save 1 for a label, 0 for none, and -1 if it is unknown"
            );
            return Err(Error::file(&path, problem));
        }
        let cell = |row: usize, label: usize| {
            values[if is_by_column { label * rows + row } else { row * labels + label }]
        };

        Ok([1.0, -1.0].map(|wanted| {
            let labels_of = |row| (0..labels).filter(|&label| cell(row, label) == wanted).collect();
            (0..rows).map(labels_of).collect()
        }))
    }

    /// Reads every element as a number, in the order in which the file stores them.
    fn numbers(self) -> Result<Vec<f64>> {
        let problem = match npy::numbers(self.file) {
            Some(Ok(values)) => return Ok(values),
            Some(Err(_)) => CUT_SHORT,
            None => "it does not hold numbers; save each class's number, from 0",
        };
        Err(Error::file(&self.path, problem))
    }

    /// Reads the elements of an array that is stored just as it will lie in memory.
    fn native_values<T: Float>(self) -> Result<Vec<T>> {
        let Ok(mut values) = bytemuck::try_zeroed_vec(self.file.len() as usize) else {
            return self.refuse(TOO_LARGE);
        };

        let read = self.file.into_inner().read_exact(bytemuck::cast_slice_mut(&mut values));
        read.map_err(|_| Error::file(&self.path, CUT_SHORT))?;
        Ok(values)
    }

    /// Reads every element as the stored type `S`, and passes it through `convert`.
    fn values<S: npyz::Deserialize, T>(self, convert: impl Fn(S) -> T) -> Result<Vec<T>> {
        let mut values = Vec::new();
        if values.try_reserve_exact(self.file.len() as usize).is_err() {
            return self.refuse(TOO_LARGE);
        }

        let stored = self.file.data().map_err(|cause| Error::file(&self.path, cause))?;
        for value in stored {
            let value = value.map_err(|_| Error::file(&self.path, CUT_SHORT))?;
            values.push(convert(value));
        }
        Ok(values)
    }
}
