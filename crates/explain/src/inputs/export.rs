//! Embeddings that were made elsewhere, as files that a run takes.

use std::io::Write;
use std::path::{Path, PathBuf};

use ndarray::Array2;

use super::{Examples, Listing};
use crate::config::{DataConfig, DataKind};
use crate::store::FileSet;
use crate::store::npy::write_array;
use crate::{Config, Context, Embedder, Error};

const CONFIG: &str = "embedded.toml";

impl Listing {
    /// Writes the splits as arrays into `folder`, with a config that runs on them, and returns its path.
    /// `rows` and `unreadable` are what `embedder` would give for [`pictures`](Self::pictures).
    pub fn save_embedded(
        &self,
        embedder: &Embedder,
        rows: Array2<f32>,
        unreadable: &[(usize, String)],
        folder: &Path,
        context: &Context,
    ) -> Result<PathBuf, Error> {
        let shape = (self.pictures().len(), embedder.checkpoint().dimensions());
        if rows.dim() != shape || unreadable.iter().any(|(row, _)| *row >= shape.0) {
            return Err(Error::Data(format!(
                "the embeddings must have the shape {shape:?}, with a row per picture"
            )));
        }
        if let Some((_, problem)) = unreadable.first().filter(|_| self.config.data.strict) {
            return Err(Error::Data(problem.clone()));
        }
        let data = self.assemble(rows, unreadable, context)?;
        let mut files = FileSet::new(folder)?;
        add_split(&mut files, "train", &data.train)?;
        add_split(&mut files, "test", &data.test)?;
        let (ids, names) = data.classes.renamed.clone().unzip();
        files.add("classes.txt", |file| {
            write_lines(file, ids.unwrap_or(data.classes.names).into_iter())
        })?;
        files.add("skipped.txt", |file| {
            write_lines(file, data.skipped.iter().map(|skipped| skipped.problem.clone()))
        })?;
        let data = DataConfig {
            kind: Some(DataKind::Npy),
            train: Some("train.npy".into()),
            train_labels: Some("train_labels.npy".into()),
            test: Some("test.npy".into()),
            test_labels: Some("test_labels.npy".into()),
            classes: Some("classes.txt".into()),
            names,
            ..DataConfig::default()
        };
        let config = Config { data, encoder: embedder.settings().clone(), ..self.config.clone() };
        files.add(CONFIG, |file| config.write(file))?;
        files.commit().map(|()| folder.join(CONFIG))
    }
}

fn add_split(files: &mut FileSet, name: &str, split: &Examples) -> Result<(), Error> {
    let Examples { embeddings, labels, .. } = split;
    files.add(&format!("{name}.npy"), |file| {
        write_array(file, embeddings.shape(), embeddings.iter().copied())
    })?;
    files.add(&format!("{name}_labels.npy"), |file| {
        write_array(file, &[labels.len()], labels.iter().map(|&label| label as i64))
    })?;
    files.add(&format!("{name}_images.txt"), |file| {
        write_lines(file, (0..labels.len()).map(|row| split.name(row)))
    })
}

fn write_lines(
    file: &mut dyn Write,
    mut lines: impl Iterator<Item = String>,
) -> std::io::Result<()> {
    lines.try_for_each(|line| writeln!(file, "{}", crate::printable(&line)))
}
