//! Reads Places365-Standard, in its edition with pictures of 256 × 256 pixels.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::List;
use crate::{Dataset, Error, Picture, Split};

/// Reads the dataset in `root`. The validation pictures become the test split.
pub(crate) fn places365(root: &Path) -> Result<Dataset, Error> {
    let categories = List::read(root.join("categories_places365.txt"), ' ')?;
    let label_by_id: HashMap<&str, usize> = categories.pairs().map(|(_, id)| id).zip(0..).collect();

    // The category "/a/apartment_building/outdoor" becomes "apartment building, outdoor".
    let names = categories.pairs().map(|(category, _)| category.split('/').skip(2).join(", "));
    let mut dataset = Dataset::with_official_names(names);

    // The official archive unpacks to `data_256`, which torchvision renames.
    let renamed = root.join("data_256_standard");
    let train_folder = if renamed.is_dir() { renamed } else { root.join("data_256") };

    let train_list = root.join("places365_train_standard.txt");
    dataset.train = read_split(train_list, &train_folder, &label_by_id)?;

    let test_list = root.join("places365_val.txt");
    dataset.test = read_split(test_list, &root.join("val_256"), &label_by_id)?;
    Ok(dataset)
}

/// Reads a list in which each line holds the path of a picture under `folder` and its class's id.
fn read_split(
    list: PathBuf,
    folder: &Path,
    label_by_id: &HashMap<&str, usize>,
) -> Result<Split, Error> {
    // A missing folder is reported once here, instead of once for each of its pictures.
    folder.read_dir().map_err(Error::io(folder))?;

    let list = List::read(list, ' ')?;
    let mut split = Split::default();
    for (file, id) in list.pairs() {
        let label = label_by_id.get(id).ok_or_else(|| list.bad_line_error(file))?;
        split.push(Picture::file(&folder.join(file.trim_start_matches('/'))), *label);
    }
    Ok(split)
}
