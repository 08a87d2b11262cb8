//! Reads ImageNet (ILSVRC 2012), either sorted into class folders or as Kaggle hands it out.

use std::path::Path;

use super::List;
use crate::entries::subfolders;
use crate::{Dataset, Error, Picture, Reader, Split};

/// Reads the `train/` and `val/` that are in `folder`. Kaggle's lists, if any, are in `root`.
pub(crate) fn imagenet(folder: &Path, root: &Path) -> Result<Dataset, Error> {
    let reader = Reader::default();
    let val = folder.join("val");
    let is_sorted = !subfolders(&val).is_empty();

    let mut dataset = reader.folders(&folder.join("train"), is_sorted.then_some(&val))?;
    if !is_sorted {
        val.read_dir().map_err(Error::io(&val))?;
        dataset.test = read_kaggle_validation(&val, root, &dataset.classes)?;
    }

    dataset.names = Some(root.join("LOC_synset_mapping.txt")).filter(|file| file.exists());
    Ok(dataset)
}

/// Labels a `val` that has no class folders from Kaggle's solution file. `class_ids` is sorted.
///
/// The official devkit's ground truth cannot be used, since it numbers the classes differently.
fn read_kaggle_validation(val: &Path, root: &Path, class_ids: &[String]) -> Result<Split, Error> {
    let Ok(solution) = List::read(root.join("LOC_val_solution.csv"), ',') else {
        let problem = "it has no class folders; sort it into them, \
                       or put Kaggle's LOC_val_solution.csv in data.root";
        return Err(Error::layout(val, problem));
    };

    // The first line holds the titles.
    let mut rows: Vec<_> = solution.pairs().skip(1).collect();
    rows.sort_unstable();

    let mut split = Split::default();
    for (image, boxes) in rows {
        // Each box is a class's id and four coordinates. All of an image's boxes have one class.
        let id = boxes.split(' ').next().unwrap_or_default();
        let label = class_ids.binary_search_by(|known| known.as_str().cmp(id));
        let label = label.map_err(|_| solution.bad_line_error(image))?;

        split.push(Picture::file(&val.join(format!("{image}.JPEG"))), label);
    }
    Ok(split)
}
