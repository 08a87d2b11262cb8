//! The paper's figure for one image: the picture, its coefficients, and the class's weights.

use std::io;
use std::path::{Path, PathBuf};

use image::{ImageEncoder, codecs::png::PngEncoder};
use image_sets::Picture;
use minijinja::context;
use resvg::{tiny_skia, usvg};

use super::{fill, printable, thumbnail};
use crate::store::write_file;
use crate::{Context, Error, Explanation};

/// Pixels of the PNG per unit of the SVG.
const ZOOM: f32 = 2.0;
const SANS_SERIFS: [&str; 5] =
    ["DejaVu Sans", "Helvetica", "Arial", "Liberation Sans", "Noto Sans"];

impl Explanation {
    /// The paper's figure as SVG: the picture if there is one, the coefficients, and the class's weights.
    pub fn to_svg(&self, picture: Option<&Picture>) -> String {
        // XML cannot hold control characters, which a class's name might.
        let values = context! {
            why => self,
            prediction => printable(&self.prediction),
            picture => picture.and_then(|picture| thumbnail::data_url(picture, 480)),
        };
        fill("figure.svg", values).expect("the template takes any explanation")
    }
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
        PngEncoder::new(file)
            .write_image(pixels.data(), width, height, image::ExtendedColorType::Rgba8)
            .map_err(io::Error::other)
    }
}

/// Draws figures into a folder.
pub struct Figures {
    folder: PathBuf,
    painter: Painter,
    names: std::collections::HashSet<String>,
}

impl Figures {
    /// Finds the system's fonts, which the PNG files are drawn with.
    pub fn new(folder: &Path, context: &Context) -> Self {
        Self {
            folder: folder.to_owned(),
            painter: Painter::new(context),
            names: Default::default(),
        }
    }

    /// Writes `NAME.svg` and `NAME.png`. Pictures that share a name are numbered.
    pub fn save(&mut self, picture: &Picture, explanation: &Explanation) -> Result<(), Error> {
        let stem = Path::new(picture.name()).file_stem().unwrap_or_default().display().to_string();
        let mut candidates =
            std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}-{number}")));
        let name =
            candidates.find(|name| self.names.insert(name.to_lowercase())).unwrap_or_default();
        let [svg_path, png_path] =
            ["svg", "png"].map(|extension| self.folder.join(format!("{name}.{extension}")));
        if png_path
            .canonicalize()
            .is_ok_and(|path| Path::new(picture.name()).canonicalize().is_ok_and(|own| own == path))
        {
            return Err(Error::file(
                &png_path,
                "the figure would replace the picture itself; give --figure another folder",
            ));
        }
        let svg = explanation.to_svg(Some(picture));
        write_file(&svg_path, |file| file.write_all(svg.as_bytes()))?;
        write_file(&png_path, |file| self.painter.write_png(&svg, file))
    }
}
