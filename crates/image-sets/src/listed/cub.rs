//! Reads CUB-200-2011, a dataset of birds whose pictures are also annotated with attributes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::List;
use crate::{Dataset, Error, Picture, Split};

/// An annotation has this certainty if that part of the bird could not be seen.
const NOT_VISIBLE: &str = "1";

/// Reads the folder `CUB_200_2011`, whose lists are joined by the id of each image.
pub(crate) fn cub(root: &Path) -> Result<Dataset, Error> {
    let classes = List::read(root.join("classes.txt"), ' ')?;
    let images = List::read(root.join("images.txt"), ' ')?;
    let image_classes = List::read(root.join("image_class_labels.txt"), ' ')?;
    let image_splits = List::read(root.join("train_test_split.txt"), ' ')?;

    let label_by_class: HashMap<&str, usize> = classes.pairs().map(|(id, _)| id).zip(0..).collect();
    let class_by_image: HashMap<&str, &str> = image_classes.pairs().collect();
    let split_by_image: HashMap<&str, &str> = image_splits.pairs().collect();

    // A class's name starts with its number, as in "001.Black_footed_Albatross".
    let names =
        classes.pairs().map(|(_, name)| name.split_once('.').map_or(name, |(_, name)| name));
    let mut dataset = Dataset::with_official_names(names);

    for (id, file) in images.pairs() {
        let label = class_by_image.get(id).and_then(|class| label_by_class.get(class));
        let label = label.ok_or_else(|| image_classes.bad_line_error(id))?;

        let split = match split_by_image.get(id) {
            Some(&"0") => &mut dataset.test,
            Some(&"1") => &mut dataset.train,
            _ => return Err(image_splits.bad_line_error(id)),
        };
        split.push(Picture::file(&root.join("images").join(file)), *label);
    }

    Ok(Dataset { cub_root: Some(root.into()), ..dataset })
}

impl Dataset {
    /// Adds a column of 0 and 1 for each of CUB's attributes that is `wanted`.
    ///
    /// An attribute is named like `has_bill_shape::dagger`, and `all` asks for every one. They are
    /// read only on request because they take millions of lines. Any other dataset is returned
    /// unchanged, since it has its columns already.
    pub fn with_attributes(mut self, wanted: &[String]) -> Result<Self, Error> {
        let Some(root) = self.cub_root.take().filter(|_| !wanted.is_empty()) else {
            return Ok(self);
        };

        let attributes = List::read(attribute_names_file(&root), ' ')?;
        let name_by_attribute: HashMap<&str, &str> = attributes
            .pairs()
            .filter(|(_, name)| wanted.iter().any(|title| title == name || title == "all"))
            .collect();

        let images = List::read(root.join("images.txt"), ' ')?;
        let annotations = List::read(root.join("attributes/image_attribute_labels.txt"), ' ')?;
        let mut annotations_by_image = annotations.pairs().into_group_map();
        let mut annotations_by_file: HashMap<PathBuf, Vec<&str>> = HashMap::new();
        for (id, file) in images.pairs() {
            let lines = annotations_by_image.remove(id).unwrap_or_default();
            annotations_by_file.insert(root.join("images").join(file), lines);
        }

        for split in [&mut self.train, &mut self.test] {
            add_attribute_columns(split, &name_by_attribute, &mut annotations_by_file);
        }
        Ok(self)
    }
}

/// Finds `attributes.txt`. The official archive has it beside the dataset's folder, and other
/// copies have it inside.
fn attribute_names_file(root: &Path) -> PathBuf {
    let folders = [root.join("attributes"), root.into(), root.join("..")];
    let files = folders.map(|folder| folder.join("attributes.txt"));
    files.iter().find(|file| file.is_file()).unwrap_or(&files[0]).clone()
}

/// Fills the split's columns from its pictures' annotations. A cell stays empty if the attribute
/// could not be seen.
fn add_attribute_columns(
    split: &mut Split,
    name_by_attribute: &HashMap<&str, &str>,
    annotations_by_file: &mut HashMap<PathBuf, Vec<&str>>,
) {
    let empty_column = || vec![String::new(); split.pictures.len()];

    for (row, picture) in split.pictures.iter().enumerate() {
        let lines = picture.path().and_then(|path| annotations_by_file.remove(path));

        for line in lines.unwrap_or_default() {
            let Some((id, is_present, certainty)) = line.split_whitespace().next_tuple() else {
                continue;
            };
            if certainty != NOT_VISIBLE
                && let Some(name) = name_by_attribute.get(id)
            {
                let column = split.columns.entry(name.to_string()).or_insert_with(empty_column);
                column[row] = is_present.into();
            }
        }
    }
}
