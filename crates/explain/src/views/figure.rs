//! The paper's figure for one image: the picture, its coefficients, and the class's weights.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use image_sets::Picture;
use minijinja::context;
use resvg::{tiny_skia, usvg};

use super::{examples_for, fill, thumbnail};
use crate::files::text::printable;
use crate::output::{FIGURE_SOFTWARE, Kind, ProtectedInputs, is_same_file, write_file};
use crate::{Context, Error, Explanation, Model};

/// Pixels of the PNG per unit of the SVG.
const ZOOM: f32 = 2.0;
const SANS_SERIFS: [&str; 5] =
    ["DejaVu Sans", "Helvetica", "Arial", "Liberation Sans", "Noto Sans"];

impl Explanation {
    /// The paper's figure as SVG: the picture if there is one, the coefficients, and the class's weights.
    pub fn to_svg(&self, picture: Option<&Picture>) -> String {
        draw(self, picture, None)
    }

    /// As [`to_svg`](Self::to_svg), with each pattern's example pictures, which `model` keeps.
    pub fn to_svg_with(&self, picture: Option<&Picture>, model: &Model) -> String {
        draw(self, picture, Some(model))
    }
}

fn draw(why: &Explanation, picture: Option<&Picture>, model: Option<&Model>) -> String {
    let drawn = picture.and_then(|picture| thumbnail::with_size(picture, 480));
    let values = context! {
            why,
            // XML cannot hold control characters, which a class's name might.
            prediction => printable(&why.prediction),
            texts => Vec::from_iter(why.concepts.iter().map(|concept| printable(&concept.text))),
            remarks => remarks(why),
    picture => drawn.as_ref().map(|(address, _)| address),
            size => drawn.as_ref().map_or([1, 1], |(_, size)| *size),
            has_maps => drawn.is_some() && why.concepts.iter().any(|concept| concept.map.is_some()),
            examples => model.map_or(vec![&[][..]; why.concepts.len()], |model| examples_for(model, why)),
        };
    fill("figure.svg", values).expect("the template takes any explanation")
}

/// What must not be lost when a figure is passed on.
fn remarks(why: &Explanation) -> Vec<String> {
    let label = why.label.as_ref().map(|label| {
        if *label == why.prediction {
            "Right: that is its true class.".into()
        } else {
            format!("Wrong: its true class is {}.", printable(label))
        }
    });
    let flags = [
        (
            why.what_if,
            "A what-if: concepts were changed by hand, so this is not the model's prediction.",
        ),
        (why.unfamiliar == Some(true), "Unfamiliar: it is unlike all the training pictures."),
    ];
    flags
        .into_iter()
        .filter(|(is_set, _)| *is_set)
        .map(|(_, text)| text.into())
        .chain(label)
        .collect()
}

/// Turns SVG into PNG, with the system's fonts.
pub(crate) struct Painter(usvg::FontdbResolver);

impl Painter {
    pub(crate) fn new(context: &Context) -> Self {
        let mut fonts = usvg::fontdb::Database::new();
        fonts.load_system_fonts();
        let families: Vec<String> =
            fonts.faces().filter_map(|face| Some(face.families.first()?.0.clone())).collect();
        match families.iter().find(|family| SANS_SERIFS.contains(&family.as_str())).or(families.first()) {
            Some(family) => fonts.set_sans_serif_family(family),
            None => context.warn("no font is installed, so the PNG figures have no text; install one, or use the SVG files"),
        }
        Self(usvg::FontdbResolver::new(|| fonts))
    }

    pub(crate) fn write_png(&self, svg: &str, file: &mut dyn io::Write) -> io::Result<()> {
        let resolvers = usvg::Resolvers { font: &self.0, ..Default::default() };
        let tree = usvg::Tree::from_data(svg.as_bytes(), &Default::default(), &resolvers)
            .map_err(io::Error::other)?;
        let (width, height) =
            ((tree.size().width() * ZOOM) as u32, (tree.size().height() * ZOOM) as u32);
        let mut pixels = tiny_skia::Pixmap::new(width, height)
            .ok_or(io::Error::other("the figure is too large"))?;
        resvg::render(&tree, tiny_skia::Transform::from_scale(ZOOM, ZOOM), &mut pixels.as_mut());
        let mut encoder = png::Encoder::new(file, width, height);
        encoder.set_color(png::ColorType::Rgba);
        encoder.set_compression(png::Compression::Fast);
        encoder.add_text_chunk("Software".into(), FIGURE_SOFTWARE.into())?;
        let mut writer = encoder.write_header()?;
        writer.write_image_data(pixels.data())?;
        Ok(writer.finish()?)
    }
}

/// Draws figures into a folder.
pub struct Figures {
    folder: PathBuf,
    painter: Painter,
    model: Option<Model>,
    names: HashSet<String>,
}

impl Figures {
    /// Finds the system's fonts, which the PNG files are drawn with.
    pub fn new(folder: &Path, context: &Context) -> Self {
        Self {
            folder: folder.to_owned(),
            painter: Painter::new(context),
            model: None,
            names: Default::default(),
        }
    }

    /// Draws each pattern's example pictures too, which `model` keeps.
    pub fn with_examples_of(self, model: &Model) -> Self {
        Self { model: model.sees().then(|| model.clone()), ..self }
    }

    /// Whether this picture is a figure that an earlier call left in the folder.
    pub fn drew(&self, picture: &Picture) -> bool {
        picture.path().is_some_and(|path| {
            is_same_file(path, &self.folder.join(path.file_name().unwrap_or_default()))
                && Kind::FigurePng.describes(path)
        })
    }

    /// Fails if the figures of these pictures would replace one of them, or a file that is no figure.
    pub fn check(&self, pictures: &[Picture]) -> Result<(), Error> {
        let mut names = self.names.clone();
        let outputs =
            pictures.iter().flat_map(|picture| outputs(&self.folder, picture, &mut names));
        ProtectedInputs::new(pictures.iter().filter_map(Picture::path))
            .check(&Vec::from_iter(outputs))
    }

    /// Leaves out a picture that was [checked](Self::check), so that the others keep their names.
    pub fn skip(&mut self, picture: &Picture) {
        outputs(&self.folder, picture, &mut self.names);
    }

    /// Writes `NAME.svg` and `NAME.png`. Pictures that share a name are numbered.
    pub fn save(&mut self, picture: &Picture, explanation: &Explanation) -> Result<(), Error> {
        let outputs = outputs(&self.folder, picture, &mut self.names);
        ProtectedInputs::new(picture.path()).check(&outputs)?;
        let [(svg_path, svg_kind), (png_path, png_kind)] = outputs;
        let svg = draw(explanation, Some(picture), self.model.as_ref());
        // The PNG goes first, since an old one is known by its SVG.
        write_file(&png_path, png_kind, |file| self.painter.write_png(&svg, file))?;
        write_file(&svg_path, svg_kind, |file| file.write_all(svg.as_bytes()))
    }
}

/// A figure's two files, under the first name that is not `taken`.
fn outputs(
    folder: &Path,
    picture: &Picture,
    taken: &mut HashSet<String>,
) -> [(PathBuf, Kind<'static>); 2] {
    let stem = Path::new(picture.name()).file_stem().unwrap_or_default().display().to_string();
    let mut candidates =
        std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}-{number}")));
    let name = candidates.find(|name| taken.insert(name.to_lowercase())).unwrap_or_default();
    [("svg", Kind::FigureSvg), ("png", Kind::FigurePng)]
        .map(|(extension, kind)| (folder.join(format!("{name}.{extension}")), kind))
}
