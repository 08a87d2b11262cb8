//! Turns SVG figures into PNG files.

use std::io;

use explain_pixels::encode_png;
use explain_run::Context;
use image::RgbaImage;
use resvg::{tiny_skia, usvg};

/// The PNG has this many pixels for each unit of the SVG.
const ZOOM: f32 = 2.0;

/// A figure's text is set in one of these fonts, or else in whichever font is installed.
const SANS_SERIFS: [&str; 5] =
    ["DejaVu Sans", "Helvetica", "Arial", "Liberation Sans", "Noto Sans"];

/// A renderer that holds the system's fonts, which are slow to load.
pub(crate) struct Painter {
    options: usvg::Options<'static>,
}

impl Painter {
    pub(crate) fn new(context: &Context) -> Self {
        let mut fonts = usvg::fontdb::Database::new();
        fonts.load_system_fonts();

        match sans_serif_family(&fonts) {
            Some(family) => fonts.set_sans_serif_family(family),
            None => context.warn(
                "no font is installed, so the PNG figures have no text; install one, or use the \
                 SVG files",
            ),
        }
        Self { options: usvg::Options { fontdb: fonts.into(), ..Default::default() } }
    }

    pub(crate) fn png(&self, svg: &str) -> io::Result<Vec<u8>> {
        let tree =
            usvg::Tree::from_data(svg.as_bytes(), &self.options).map_err(io::Error::other)?;

        let width = (tree.size().width() * ZOOM) as u32;
        let height = (tree.size().height() * ZOOM) as u32;
        let mut pixels = tiny_skia::Pixmap::new(width, height)
            .ok_or_else(|| io::Error::other("the figure is too large"))?;

        resvg::render(&tree, tiny_skia::Transform::from_scale(ZOOM, ZOOM), &mut pixels.as_mut());

        // tiny-skia's own encoder compresses so hard that it takes longer than the drawing.
        let image = RgbaImage::from_vec(width, height, pixels.take_demultiplied());
        encode_png(&image.unwrap_or_default()).map_err(io::Error::other)
    }
}

fn sans_serif_family(fonts: &usvg::fontdb::Database) -> Option<String> {
    let first_families = fonts.faces().filter_map(|face| face.families.first());
    let installed: Vec<&str> = first_families.map(|(name, _language)| name.as_str()).collect();

    let preferred = installed.iter().find(|name| SANS_SERIFS.contains(name));
    preferred.or(installed.first()).map(|name| name.to_string())
}
