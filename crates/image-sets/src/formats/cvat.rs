//! Reads the XML that CVAT exports as "CVAT for images 1.1".

use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::xml;
use crate::Error;
use crate::rows::{Row, Rows};
use crate::splits::SplitKind;

#[derive(Deserialize)]
struct File {
    #[serde(default)]
    image: Vec<Image>,
    #[serde(default)]
    track: Vec<IgnoredAny>,
}

#[derive(Deserialize)]
struct Image {
    #[serde(rename = "@name")]
    name: String,
    #[serde(default, rename = "@subset")]
    subset: String,
    /// A tag is a label of the whole picture.
    #[serde(default)]
    tag: Vec<Marked>,
    /// These are its boxes, polygons, masks and so on.
    #[serde(default, rename = "$value")]
    shapes: Vec<Shape>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Shape {
    #[serde(alias = "box", alias = "polygon", alias = "polyline", alias = "points")]
    #[serde(alias = "cuboid", alias = "ellipse", alias = "mask", alias = "skeleton")]
    Drawn(Marked),
}

#[derive(Deserialize)]
struct Marked {
    #[serde(rename = "@label")]
    label: String,
}

pub(super) fn read(path: &Path) -> Result<Rows, Error> {
    let file: File = xml::read(path, "CVAT")?;
    if !file.track.is_empty() {
        let problem = "it holds the tracks of a video; export it as \"CVAT for images\"";
        return Err(Error::layout(path, problem));
    }

    let mut rows = Rows::of_annotations(path, Vec::new());

    // A few tags among many shapes are remarks, such as "blurry", and the other way round.
    let tagged = file.image.iter().filter(|image| !image.tag.is_empty()).count();
    let drawn_on = file.image.iter().filter(|image| !image.shapes.is_empty()).count();
    let has_tags = tagged >= drawn_on;
    if tagged > 0 && drawn_on > 0 {
        let [used, unused] = if has_tags { ["tags", "shapes"] } else { ["shapes", "tags"] };
        let path = path.display();
        rows.notes.push(format!(
            "The labels of {path} are its {used}, and not its {unused}, which are fewer"
        ));
    }

    for image in file.image {
        let drawn = image.shapes.into_iter().map(|Shape::Drawn(marked)| marked);
        let marked = if has_tags { image.tag } else { drawn.collect() };
        let labels = marked.into_iter().map(|it| it.label.trim().to_owned()).collect();

        // A project's export has the pictures of each subset in a folder of that name.
        let written = if image.subset.is_empty() {
            image.name
        } else {
            format!("{}/{}", image.subset, image.name)
        };
        let split = SplitKind::named(&image.subset).unwrap_or(SplitKind::Train);
        rows.rows.push(Row { split, ..Row::written(&written, labels) });
    }
    Ok(rows)
}
