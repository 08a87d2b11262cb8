//! Datasets of picture files, whose labels come from their official lists.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::{Dataset, Error, Picture, Reader, Split, read_text};

/// A file of `key value` lines.
struct List {
    path: PathBuf,
    text: String,
    separator: char,
}

impl List {
    fn read(path: PathBuf, separator: char) -> Result<Self, Error> {
        Ok(Self { text: read_text(&path)?, path, separator })
    }

    fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        let lines = self.text.lines().map(str::trim).filter(|line| !line.is_empty());
        lines.map(|line| {
            line.split_once(self.separator).map_or((line, ""), |(key, value)| (key, value.trim()))
        })
    }

    fn no_sense(&self, key: &str) -> Error {
        Error::layout(
            &self.path,
            format!(
                "its line for {key} is missing or names no known class; fetch the dataset again"
            ),
        )
    }
}

pub(crate) fn cub(root: &Path) -> Result<Dataset, Error> {
    let list = |name| List::read(root.join(name), ' ');
    let (names, images, labels, splits) = (
        list("classes.txt")?,
        list("images.txt")?,
        list("image_class_labels.txt")?,
        list("train_test_split.txt")?,
    );
    let labels_by_id: HashMap<&str, usize> = names.pairs().map(|(id, _)| id).zip(0..).collect();
    let (label_of, split_of): (HashMap<_, _>, HashMap<_, _>) =
        (labels.pairs().collect(), splits.pairs().collect());
    let mut dataset = Dataset::of(
        names.pairs().map(|(_, name)| name.split_once('.').map_or(name, |(_, name)| name)),
    );
    for (id, file) in images.pairs() {
        let label = label_of
            .get(id)
            .and_then(|class| labels_by_id.get(class))
            .ok_or_else(|| labels.no_sense(id))?;
        let split = match split_of.get(id) {
            Some(&"0") => &mut dataset.test,
            Some(&"1") => &mut dataset.train,
            _ => return Err(splits.no_sense(id)),
        };
        split.push(Picture::file(&root.join("images").join(file)), *label);
    }
    Ok(Dataset { attributes: Some(root.into()), ..dataset })
}

impl Dataset {
    /// With a column for each of CUB's attributes that is `wanted`, such as `has_bill_shape::dagger`, or `all`.
    /// They take millions of lines, so they are read only then. Other datasets have their columns already.
    pub fn with_attributes(mut self, wanted: &[String]) -> Result<Self, Error> {
        let Some(root) = self.attributes.take().filter(|_| !wanted.is_empty()) else {
            return Ok(self);
        };
        // The official archive has the names beside its folder.
        let homes = [root.join("attributes"), root.clone(), root.join("..")]
            .map(|folder| folder.join("attributes.txt"));
        let names =
            List::read(homes.iter().find(|file| file.is_file()).unwrap_or(&homes[0]).clone(), ' ')?;
        let names: HashMap<_, _> = names
            .pairs()
            .filter(|(_, name)| wanted.iter().any(|title| title == name || title == "all"))
            .collect();
        let (images, answers) = (
            List::read(root.join("images.txt"), ' ')?,
            List::read(root.join("attributes/image_attribute_labels.txt"), ' ')?,
        );
        let mut by_image = answers.pairs().into_group_map();
        let mut by_file: HashMap<_, _> = images
            .pairs()
            .map(|(id, file)| (root.join("images").join(file), by_image.remove(id)))
            .collect();
        for split in [&mut self.train, &mut self.test] {
            for (row, picture) in split.pictures.iter().enumerate() {
                let lines =
                    picture.path().and_then(|path| by_file.remove(path)?).into_iter().flatten();
                // A certainty of 1 means that the part could not be seen.
                for (id, is_there, _) in lines
                    .filter_map(|line| line.split_whitespace().next_tuple::<(_, _, _)>())
                    .filter(|(.., certainty)| *certainty != "1")
                {
                    let Some(name) = names.get(id) else { continue };
                    split
                        .columns
                        .entry(name.to_string())
                        .or_insert_with(|| vec![String::new(); split.pictures.len()])[row] =
                        is_there.into();
                }
            }
        }
        Ok(self)
    }
}

pub(crate) fn places365(root: &Path) -> Result<Dataset, Error> {
    let names = List::read(root.join("categories_places365.txt"), ' ')?;
    let labels_by_id: HashMap<&str, usize> =
        names.pairs().map(|(_, number)| number).zip(0..).collect();
    let read = |list, folder: PathBuf| {
        folder.read_dir().map_err(Error::io(&folder))?;
        let (list, mut split) = (List::read(root.join(list), ' ')?, Split::default());
        for (file, number) in list.pairs() {
            let label = labels_by_id.get(number).ok_or_else(|| list.no_sense(file))?;
            split.push(Picture::file(&folder.join(file.trim_start_matches('/'))), *label);
        }
        Ok::<_, Error>(split)
    };
    let standard = Some(root.join("data_256_standard")).filter(|folder| folder.is_dir());
    // A category reads "/a/apartment_building/outdoor".
    let classes =
        names.pairs().map(|(name, _)| name.split('/').skip(2).collect::<Vec<_>>().join(", "));
    Ok(Dataset {
        train: read(
            "places365_train_standard.txt",
            standard.unwrap_or_else(|| root.join("data_256")),
        )?,
        test: read("places365_val.txt", root.join("val_256"))?,
        ..Dataset::of(classes)
    })
}

/// `folder` holds `train/` and `val/`. Kaggle's two lists lie in `root`.
pub(crate) fn imagenet(folder: &Path, root: &Path) -> Result<Dataset, Error> {
    let (train, val) = (folder.join("train"), folder.join("val"));
    let mut dataset = Reader::default().folders(&train, None)?;
    dataset.test = Reader::default().add_split(&val, &mut dataset)?;
    let Dataset { classes: ids, test, .. } = &mut dataset;
    if test.labels.is_empty() {
        // The devkit's ground truth is no way out: it numbers the classes in another order.
        let flat = |_| {
            Error::layout(
                &val,
                "it has no class folders; sort it into them, or put Kaggle's LOC_val_solution.csv in data.root",
            )
        };
        let solution = List::read(root.join("LOC_val_solution.csv"), ',').map_err(flat)?;
        let mut rows: Vec<_> = solution.pairs().skip(1).collect();
        rows.sort_unstable();
        for (image, boxes) in rows {
            let id = boxes.split(' ').next().unwrap_or_default();
            let label = ids
                .binary_search_by(|known| known.as_str().cmp(id))
                .map_err(|_| solution.no_sense(image))?;
            test.push(Picture::file(&val.join(format!("{image}.JPEG"))), label);
        }
    }
    dataset.names = Some(root.join("LOC_synset_mapping.txt")).filter(|file| file.exists());
    Ok(dataset)
}
