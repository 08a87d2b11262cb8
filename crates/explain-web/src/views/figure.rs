//! The paper's figure for one picture: the picture, its coefficients, and the class's weights.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use image_sets::Picture;
use minijinja::context;
use resvg::{tiny_skia, usvg};

use super::fill;
use crate::files::printable;
use crate::output::{Manifest, OutputFolder, is_same_file};
use crate::run::thumbnail;
use crate::{Context, Explanation, PatternExamples, Result};

/// Pixels of the PNG per unit of the SVG.
const ZOOM: f32 = 2.0;
const SANS_SERIFS: [&str; 5] =
    ["DejaVu Sans", "Helvetica", "Arial", "Liberation Sans", "Noto Sans"];

impl Explanation {
    /// The paper's figure as SVG: the picture if there is one, any maps and `examples`, the
    /// coefficients, and the class's weights.
    pub fn to_svg(&self, picture: Option<&Picture>, examples: &PatternExamples) -> String {
        let (picture, size) =
            picture.and_then(|picture| thumbnail::with_size(picture, self.edges, 480)).unzip();
        let has_maps =
            picture.is_some() && self.concepts.iter().any(|concept| concept.map.is_some());
        let examples =
            Vec::from_iter(self.concepts.iter().map(|concept| examples.of(concept.atom)));
        // XML cannot hold control characters, which a user's text might.
        let texts = Vec::from_iter(self.concepts.iter().map(|concept| printable(&concept.text)));
        let (prediction, remarks, size) =
            (printable(&self.prediction), remarks(self), size.unwrap_or([1, 1]));
        let values = context! { why => self, name => printable(self.image.rsplit(['/', '\\']).next().unwrap_or_default()), prediction, texts, remarks, picture, size, has_maps, examples };
        fill("figure.svg", values).expect("the template takes any explanation")
    }
}

/// What must not be lost when a figure is passed on.
fn remarks(why: &Explanation) -> Vec<String> {
    let what_if = "A what-if: the picture or its concepts were changed by hand, so this is not the model's prediction.";
    let unfamiliar = "Unfamiliar: it is unlike all the training pictures.";
    let label = why.label.as_ref().map(|label| match *label == why.prediction {
        true => "Right: that is its true class.".into(),
        false => format!("Wrong: its true class is {}.", printable(label)),
    });
    let flags =
        [why.what_if.then_some(what_if), (why.unfamiliar == Some(true)).then_some(unfamiliar)];
    flags.into_iter().flatten().map(String::from).chain(label).collect()
}

/// Turns SVG into PNG, with the system's fonts.
pub(crate) struct Painter(usvg::FontdbResolver);

impl Painter {
    pub(crate) fn new(context: &Context) -> Self {
        let mut fonts = usvg::fontdb::Database::new();
        fonts.load_system_fonts();
        let families =
            Vec::from_iter(fonts.faces().filter_map(|face| Some(face.families.first()?.0.clone())));
        match families.iter().find(|family| SANS_SERIFS.contains(&family.as_str())).or(families.first()) {
            Some(family) => fonts.set_sans_serif_family(family),
            None => context.warn("no font is installed, so the PNG figures have no text; install one, or use the SVG files"),
        }
        Self(usvg::FontdbResolver::new(|| fonts))
    }

    pub(crate) fn png(&self, svg: &str) -> io::Result<Vec<u8>> {
        let resolvers = usvg::Resolvers { font: &self.0, ..Default::default() };
        let tree = usvg::Tree::from_data(svg.as_bytes(), &Default::default(), &resolvers)
            .map_err(io::Error::other)?;
        let [width, height] =
            [tree.size().width(), tree.size().height()].map(|side| (side * ZOOM) as u32);
        let mut pixels = tiny_skia::Pixmap::new(width, height)
            .ok_or(io::Error::other("the figure is too large"))?;
        resvg::render(&tree, tiny_skia::Transform::from_scale(ZOOM, ZOOM), &mut pixels.as_mut());
        pixels.encode_png().map_err(io::Error::other)
    }
}

/// A folder that gets `NAME.svg` and `NAME.png` for each picture. Pictures that share a name are numbered.
pub struct Figures {
    folder: PathBuf,
    names: Vec<[String; 2]>,
}

impl Figures {
    /// Takes out of `pictures` the figures that an earlier call left in the folder, but for those that
    /// `is_named` keeps. Fails if a figure of the rest would replace another's file.
    pub fn new(
        folder: &Path,
        pictures: &mut Vec<Picture>,
        is_named: impl Fn(&Picture) -> bool,
    ) -> Result<Self> {
        let manifest = Manifest::read(folder)?.unwrap_or_default();
        let is_figure = |path: &Path| {
            let name = path.file_name().unwrap_or_default().display().to_string();
            is_same_file(path, &folder.join(&name)) && manifest.vouches_for(folder, &name)
        };
        pictures.retain(|picture| is_named(picture) || !picture.path().is_some_and(is_figure));
        let mut taken = HashSet::new();
        let names = Vec::from_iter(pictures.iter().map(|picture| {
            let stem =
                Path::new(picture.name()).file_stem().unwrap_or_default().display().to_string();
            let mut candidates =
                [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}-{number}")));
            let name =
                candidates.find(|name| taken.insert(name.to_lowercase())).unwrap_or_default();
            ["svg", "png"].map(|extension| format!("{name}.{extension}"))
        }));
        let inputs =
            Vec::from_iter(pictures.iter().filter_map(|picture| Some(picture.path()?.to_owned())));
        OutputFolder::open(folder)?.check(names.as_flattened(), &inputs)?;
        Ok(Self { folder: folder.into(), names })
    }

    /// Draws those pictures, in their order. One with no explanation gets no figure.
    pub fn save<'a>(
        &self,
        explained: impl Iterator<Item = (&'a Picture, Option<&'a Explanation>)>,
        examples: &PatternExamples,
        context: &Context,
    ) -> Result<()> {
        let (painter, mut folder) = (Painter::new(context), OutputFolder::open(&self.folder)?);
        for ((picture, why), [svg_name, png_name]) in explained.zip(&self.names) {
            let Some(svg) = why.map(|why| why.to_svg(Some(picture), examples)) else { continue };
            folder.add(svg_name, |file| file.write_all(svg.as_bytes()))?;
            folder.add(png_name, |file| file.write_all(&painter.png(&svg)?))?;
        }
        folder.commit().map(drop)
    }
}
