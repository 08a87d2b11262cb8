//! Embeddings that were made elsewhere, as files that a run takes.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::data::{Data, Examples};
use super::regions::write_regions;
use crate::config::{DataConfig, DataKind};
use crate::files::npy::write_array;
use crate::files::text::printable;
use crate::output::{FileSet, Kind, ProtectedInputs};
use crate::{Config, Error};

const CONFIG: &str = "embedded.toml";
const ARRAY: Kind = Kind::Beside(&[(CONFIG, Kind::Config)], Some(&Kind::Array));
const LIST: Kind = Kind::Beside(&[(CONFIG, Kind::Config)], None);

pub(super) fn check_folder(folder: &Path, config: &Config) -> Result<(), Error> {
    let arrays = ["train", "train_labels", "train_regions", "test", "test_labels", "test_regions"]
        .map(|name| (format!("{name}.npy"), ARRAY));
    let lists =
        ["train_images", "test_images", "train_pictures", "test_pictures", "classes", "skipped"]
            .map(|name| (format!("{name}.txt"), LIST));
    let files = [(CONFIG.into(), Kind::Config)].into_iter().chain(arrays).chain(lists);
    let files: Vec<_> = files.map(|(name, kind)| (folder.join(name), kind)).collect();
    ProtectedInputs::new(config.inputs().iter().map(PathBuf::as_path)).check(&files)
}

/// Returns the path of the config that runs on the arrays.
pub(super) fn save(data: &Data, mut config: Config, folder: &Path) -> Result<PathBuf, Error> {
    let (ids, names) = data.classes.renamed.clone().unzip();
    config.data = DataConfig {
        kind: Some(DataKind::Npy),
        train: Some("train.npy".into()),
        train_labels: Some("train_labels.npy".into()),
        test: Some("test.npy".into()),
        test_labels: Some("test_labels.npy".into()),
        classes: Some("classes.txt".into()),
        train_regions: data.train.regions.as_ref().map(|_| "train_regions.npy".into()),
        test_regions: data.test.regions.as_ref().map(|_| "test_regions.npy".into()),
        train_pictures: Some("train_pictures.txt".into()),
        test_pictures: Some("test_pictures.txt".into()),
        names,
        white: data.white,
        ..DataConfig::default()
    };
    let mut files = FileSet::new(folder)?;
    // First, since the others are known as ours by it.
    files.add(CONFIG, Kind::Config, |file| config.write(file))?;
    add_split(&mut files, "train", &data.train)?;
    add_split(&mut files, "test", &data.test)?;
    files.add("classes.txt", LIST, |file| {
        write_lines(file, ids.unwrap_or(data.classes.names.clone()).into_iter())
    })?;
    files.add("skipped.txt", LIST, |file| {
        write_lines(file, data.skipped.iter().map(|skipped| skipped.problem.clone()))
    })?;
    files.commit().map(|()| folder.join(CONFIG))
}

fn add_split(files: &mut FileSet, name: &str, split: &Examples) -> Result<(), Error> {
    let Examples { embeddings, labels, .. } = split;
    files.add(&format!("{name}.npy"), ARRAY, |file| {
        write_array(file, embeddings.shape(), embeddings.iter().copied())
    })?;
    files.add(&format!("{name}_labels.npy"), ARRAY, |file| {
        write_array(file, &[labels.len()], labels.iter().map(|&label| label as i64))
    })?;
    if let Some(regions) = &split.regions {
        files.add(&format!("{name}_regions.npy"), ARRAY, |file| {
            write_regions(file, &**regions, labels.len())
        })?;
    }
    files.add(&format!("{name}_pictures.txt"), LIST, |file| {
        let mut lines = (0..labels.len()).filter_map(|row| split.picture(row)?.to_line());
        lines.try_for_each(|line| writeln!(file, "{line}"))
    })?;
    files.add(&format!("{name}_images.txt"), LIST, |file| {
        write_lines(file, (0..labels.len()).map(|row| split.name(row)))
    })
}

fn write_lines(
    file: &mut dyn Write,
    mut lines: impl Iterator<Item = String>,
) -> std::io::Result<()> {
    lines.try_for_each(|line| writeln!(file, "{}", printable(&line)))
}
