//! Reads COCO's annotations of objects. A picture's labels are the categories of the things in it.

use std::collections::HashMap;
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::rows::{Row, Rows};
use crate::{Error, read_text};

#[derive(Deserialize)]
struct File {
    images: Vec<Image>,
    annotations: Vec<Annotation>,
    categories: Vec<Category>,
}

/// The specification has integers as ids, but some tools write text.
#[derive(Deserialize)]
struct Image {
    id: Value,
    file_name: String,
}

#[derive(Deserialize)]
struct Annotation {
    image_id: Value,
    category_id: Value,
}

#[derive(Deserialize)]
struct Category {
    id: Value,
    name: String,
}

/// Returns whether a file is one JSON object with COCO's three lists.
pub(super) fn is_coco(path: &Path) -> bool {
    let Ok(text) = read_text(path) else { return false };
    let keys = serde_json::from_str::<HashMap<String, IgnoredAny>>(&text).unwrap_or_default();
    ["images", "annotations", "categories"].iter().all(|key| keys.contains_key(*key))
}

pub(super) fn read(path: &Path) -> Result<Rows, Error> {
    let fault = |cause: String| {
        Error::layout(path, format!("it is not as COCO specifies ({cause}); export it again"))
    };
    let file: File = serde_json::from_str(&read_text(path)?).map_err(|it| fault(it.to_string()))?;

    let names: HashMap<&Value, &str> =
        file.categories.iter().map(|category| (&category.id, category.name.trim())).collect();
    let row_by_id: HashMap<&Value, usize> =
        file.images.iter().map(|image| &image.id).zip(0..).collect();
    if row_by_id.len() < file.images.len() {
        return Err(fault("two images have one id".into()));
    }

    let mut rows =
        Vec::from_iter(file.images.iter().map(|it| Row::written(&it.file_name, Vec::new())));
    for Annotation { image_id, category_id } in &file.annotations {
        let name = names.get(category_id).filter(|name| !name.is_empty());
        let name = name.ok_or_else(|| fault(format!("the category {category_id} has no name")))?;

        // A subset often keeps the annotations of the pictures that it drops.
        if let Some(&row) = row_by_id.get(image_id) {
            rows[row].labels.push((*name).into());
        }
    }
    Ok(Rows::of_annotations(path, rows))
}
