//! Embeddings that were made elsewhere, as files that a run takes.

use std::io::Write;
use std::path::{Path, PathBuf};

use ndarray::Array2;

use super::regions::open_regions;
use super::{CachedEncoder, Examples, Listing, MethodChoice, write_regions};
use crate::config::{DataConfig, DataKind};
use explain_base::files::{printable, write_array};
use explain_model::Signals;
use explain_base::output::OutputFolder;
use crate::{Config, Context, Result, Unusable};

const CONFIG: &str = "embedded.toml";

impl Listing {
    /// Whether a run on these pictures with this encoder would use their regions.
    pub fn needs_regions(&self, encoder: &CachedEncoder) -> Result<bool> {
        Ok(MethodChoice::new(&self.config, Some(encoder), true)?.name.needs_regions)
    }

    /// Fails if [`export`](Self::export) could not write into `folder`.
    pub fn check_export(&self, folder: &Path) -> Result<()> {
        let endings =
            [".npy", "_labels.npy", "_regions.npy", "_pictures.txt", "_images.txt", "_groups.txt"];
        let splits =
            ["train", "test"].map(|split| endings.map(|ending| format!("{split}{ending}")));
        let others = [CONFIG, "classes.txt", "skipped.txt"].map(String::from);
        OutputFolder::open(folder)?
            .check(&[splits.as_flattened(), &others].concat(), &self.config.inputs())
    }

    /// Writes the splits as arrays into `folder`, with a config that runs on them, and returns its path.
    /// `rows` and `unreadable` are what `encoder` would give for [`pictures`](Self::pictures). `regions`
    /// is a `.npy` file with a row per picture, each from [`Regions::to_bytes`](clip_embed::Regions::to_bytes).
    pub fn export(
        &self,
        encoder: &CachedEncoder,
        (rows, regions): (Array2<f32>, Option<&Path>),
        unreadable: &[(usize, String)],
        folder: &Path,
        context: &Context,
    ) -> Result<PathBuf> {
        let shape = (self.pictures().len(), encoder.checkpoint().dimensions());
        if rows.dim() != shape || unreadable.iter().any(|(row, _)| *row >= shape.0) {
            return Err(Unusable::Shape(shape).into());
        }
        if let Some((_, problem)) = unreadable.first().filter(|_| self.config.data.strict) {
            return Err(Unusable::UnreadablePicture(problem.clone()).into());
        }
        let regions = regions.map(|path| open_regions(path, shape)).transpose()?;
        let signals = Signals::new(rows, regions);
        // The arrays hold a plain split. A run on them pools it again, and deals folds of its own.
        let (mut plain, count) =
            (self.clone(), self.folds.iter().flatten().max().map(|last| last + 1));
        let folds = plain.config.data.folds.take().or(count);
        plain.folds = None;
        if self.label_sets.is_some() {
            return Err(Unusable::SeveralLabels("an export of embeddings").into());
        }
        let dataset = plain.assemble(signals, vec![0; shape.0], unreadable, context)?;
        let ((ids, names), file) =
            (dataset.classes.renamed.clone().unzip(), |name: &str| Some(name.into()));
        let has_regions = dataset.train.signals.regions.is_some();
        let data = DataConfig {
            kind: Some(DataKind::Npy),
            train: file("train.npy"),
            train_labels: file("train_labels.npy"),
            test: file("test.npy"),
            test_labels: file("test_labels.npy"),
            classes: file("classes.txt"),
            train_regions: file("train_regions.npy").filter(|_| has_regions),
            test_regions: file("test_regions.npy").filter(|_| has_regions),
            train_pictures: file("train_pictures.txt"),
            test_pictures: file("test_pictures.txt"),
            train_groups: file("train_groups.txt").filter(|_| dataset.grouping.is_some()),
            test_groups: file("test_groups.txt").filter(|_| dataset.grouping.is_some()),
            names,
            folds,
            black: Some(dataset.tones.black).filter(|&black| black != 0.0),
            white: dataset.tones.white,
            ..DataConfig::default()
        };
        let config = Config { encoder: encoder.settings().clone(), data, ..self.config.clone() };
        let mut files = OutputFolder::open(folder)?;
        files.add(CONFIG, |file| config.write(file))?;
        add_split(&mut files, "train", &dataset.train)?;
        add_split(&mut files, "test", &dataset.test)?;
        files
            .add("classes.txt", |file| write_lines(file, &ids.unwrap_or(dataset.classes.names)))?;
        files.add("skipped.txt", |file| {
            write_lines(file, dataset.skipped.iter().map(|skipped| &skipped.problem))
        })?;
        Ok(files.commit()?.join(CONFIG))
    }
}

fn add_split(files: &mut OutputFolder, name: &str, split: &Examples) -> Result<()> {
    let (Signals { embeddings, regions, .. }, count) = (&split.signals, split.len());
    files.add(&format!("{name}.npy"), |file| {
        write_array(file, embeddings.shape(), embeddings.iter().copied())
    })?;
    let labels = split.labels.iter().map(|&label| label as i64);
    files.add(&format!("{name}_labels.npy"), |file| write_array(file, &[count], labels))?;
    if let Some(regions) = regions {
        files.add(&format!("{name}_regions.npy"), |file| write_regions(file, regions, count))?;
    }
    let mut lines = split.pictures.iter().filter_map(|picture| picture.to_line());
    files.add(&format!("{name}_pictures.txt"), |file| {
        lines.try_for_each(|line| writeln!(file, "{line}"))
    })?;
    files.add(&format!("{name}_groups.txt"), |file| {
        split.groups.iter().try_for_each(|group| writeln!(file, "{group}"))
    })?;
    files.add(&format!("{name}_images.txt"), |file| write_lines(file, &*split.names))
}

fn write_lines<'a>(
    file: &mut dyn Write,
    lines: impl IntoIterator<Item = &'a String>,
) -> std::io::Result<()> {
    lines.into_iter().try_for_each(|line| writeln!(file, "{}", printable(line)))
}
