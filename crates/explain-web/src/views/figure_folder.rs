//! Saves the figures of many pictures in one folder.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use explain_base::Result;
use explain_base::output::{Manifest, OutputFolder, is_same_file};
use explain_model::{Explanation, PatternExamples};
use explain_run::Context;
use image_sets::Picture;

use super::figure::to_svg;
use super::painter::Painter;

/// A folder that gets `NAME.svg` and `NAME.png` for each picture. Pictures that share a name are
/// numbered, as `NAME-2`.
pub struct Figures {
    folder: PathBuf,
    /// This has the name of the SVG and of the PNG for each picture.
    file_names: Vec<[String; 2]>,
}

impl Figures {
    /// Chooses the figures' names, and fails if one would replace a file that is not a figure.
    ///
    /// The pictures may have been listed from a folder that holds the figures of an earlier call.
    /// Those figures are removed from `pictures`, unless `is_named` says that the user asked for
    /// one by its name.
    pub fn new(
        folder: &Path,
        pictures: &mut Vec<Picture>,
        is_named: impl Fn(&Picture) -> bool,
    ) -> Result<Self> {
        let manifest = Manifest::read(folder)?.unwrap_or_default();
        pictures.retain(|picture| is_named(picture) || !is_figure(picture, folder, &manifest));

        let file_names = file_names_for(pictures);
        let inputs: Vec<_> = pictures.iter().filter_map(Picture::path).map(PathBuf::from).collect();
        OutputFolder::open(folder)?.check(file_names.as_flattened(), &inputs)?;

        Ok(Self { folder: folder.into(), file_names })
    }

    /// Draws the pictures that [`new`](Self::new) kept, which must come in the same order. A
    /// picture with no explanation gets no figure.
    pub fn save<'a>(
        &self,
        explained: impl Iterator<Item = (&'a Picture, Option<&'a Explanation>)>,
        examples: &PatternExamples,
        context: &Context,
    ) -> Result<()> {
        let painter = Painter::new(context);
        let mut folder = OutputFolder::open(&self.folder)?;

        for ((picture, why), [svg_name, png_name]) in explained.zip(&self.file_names) {
            let Some(why) = why else { continue };
            let svg = to_svg(why, Some(picture), examples);

            folder.add(svg_name, |file| file.write_all(svg.as_bytes()))?;
            folder.add(png_name, |file| file.write_all(&painter.png(&svg)?))?;
        }

        folder.commit()?;
        Ok(())
    }
}

/// Says whether a picture is a file that this program wrote in `folder`, and is still unchanged.
fn is_figure(picture: &Picture, folder: &Path, manifest: &Manifest) -> bool {
    let Some(path) = picture.path() else { return false };
    let name = path.file_name().unwrap_or_default().display().to_string();

    is_same_file(path, &folder.join(&name)) && manifest.vouches_for(folder, &name)
}

fn file_names_for(pictures: &[Picture]) -> Vec<[String; 2]> {
    let mut taken = HashSet::new();
    let mut file_names = Vec::new();

    for picture in pictures {
        let stem = Path::new(picture.name()).file_stem().unwrap_or_default().display().to_string();

        // Names are compared in lower case, because many file systems ignore case.
        let mut name = stem.clone();
        let mut number = 1;
        while !taken.insert(name.to_lowercase()) {
            number += 1;
            name = format!("{stem}-{number}");
        }

        file_names.push([format!("{name}.svg"), format!("{name}.png")]);
    }
    file_names
}
