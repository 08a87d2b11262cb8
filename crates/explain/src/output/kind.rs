//! How each kind of output is told from a user's file. The signs hold for every release's files.

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;

/// The `Software` entry of a figure's PNG file.
pub(crate) const FIGURE_SOFTWARE: &str = "explain figure";
/// The first columns of a table of predictions.
pub(crate) const PREDICTION_COLUMNS: &str = "image,prediction,probability,unfamiliar,logit,bias";
/// All the signs lie within this many bytes of a file's start.
const START_BYTES: u64 = 1 << 20;

/// What a command writes at a path that its user names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum OutputKind {
    /// A `.npy` array.
    Array,
    /// A table of predictions.
    Predictions,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Kind<'a> {
    Array,
    SparseArray,
    Model,
    /// With every section filled in, as no person writes one.
    Config,
    Metrics,
    Explanations,
    Page,
    Plot,
    FigureSvg,
    FigurePng,
    /// With no column that a user added.
    Predictions,
    /// CSV whose header starts so.
    Table(&'a str),
    /// A file that has no sign of its own, or none that is enough, beside one of these names and kinds.
    Beside(&'a [(&'a str, Kind<'a>)], Option<&'a Kind<'a>>),
    /// A list whose hash is one of these.
    Unedited(&'a [u128]),
    /// A file in the program's cache, or one whose name only this program uses.
    Private,
}

impl From<OutputKind> for Kind<'_> {
    fn from(kind: OutputKind) -> Self {
        match kind {
            OutputKind::Array => Self::Array,
            OutputKind::Predictions => Self::Predictions,
        }
    }
}

impl Kind<'_> {
    pub(crate) fn describes(self, path: &Path) -> bool {
        let start = start_of(path);
        let text = String::from_utf8_lossy(&start);
        let holds = |opening: &str, signs: &[&str]| {
            text.trim_start().starts_with(opening) && signs.iter().all(|sign| text.contains(sign))
        };
        match self {
            Self::Array => start.starts_with(b"\x93NUMPY"),
            Self::SparseArray => File::open(path).is_ok_and(|file| {
                zip::ZipArchive::new(file)
                    .is_ok_and(|zip| zip.index_for_name("indptr.npy").is_some())
            }),
            Self::Model => start
                .get(8..)
                .is_some_and(|header| header.starts_with(br#"{"__metadata__":{"explain":"#)),
            Self::Config => holds("", &["[encoder]", "[coding]", "[grounding]", "[report]"]),
            Self::Metrics => holds("{", &["\"mean_concepts\"", "\"top_deletion\""]),
            Self::Explanations => holds("{\"image\":", &["\"logit\":", "\"unexplained\":"]),
            Self::Page => holds("<!doctype html>", &["--for: #0072b2; --against:"]),
            Self::Plot => holds("<svg ", &["role=\"img\"", "<g transform=\"translate(72 40)\">"]),
            Self::FigureSvg => {
                holds("<svg ", &["font-weight=\"bold\">Weight for the class</text>"])
            }
            Self::FigurePng => {
                holds("", &[&format!("tEXtSoftware\0{FIGURE_SOFTWARE}")])
                    || is_unsigned_figure(path)
            }
            Self::Predictions => {
                let is_own = |title: &str| {
                    PREDICTION_COLUMNS.split(',').any(|own| own == title)
                        || ["concept_", "contribution_", "review"]
                            .iter()
                            .any(|own| title.starts_with(own))
                };
                text.starts_with("image,prediction,")
                    && text.lines().take(1).flat_map(|header| header.split(',')).all(is_own)
            }
            Self::Table(header) => holds(header, &[]),
            Self::Beside(siblings, own) => {
                siblings.iter().any(|(name, kind)| kind.describes(&path.with_file_name(name)))
                    && own.is_none_or(|own| own.describes(path))
            }
            Self::Unedited(hashes) => std::fs::read(path)
                .is_ok_and(|list| hashes.contains(&xxhash_rust::xxh3::xxh3_128(&list))),
            Self::Private => true,
        }
    }

    pub(super) fn refusal(self) -> &'static str {
        match self {
            Self::Array | Self::SparseArray => "which is not an array of the kind that it writes",
            Self::Unedited(_) => "which was edited, or cannot be told from an edited list",
            _ => "which this program did not write",
        }
    }
}

/// Empty for anything but an ordinary file that can be read.
fn start_of(path: &Path) -> Vec<u8> {
    let mut start = Vec::new();
    if path.is_file() {
        let _ = File::open(path).and_then(|file| file.take(START_BYTES).read_to_end(&mut start));
    }
    start
}

/// The first release's PNG figures have no `Software` entry. Each is twice the size of its SVG.
fn is_unsigned_figure(path: &Path) -> bool {
    let (svg, mut figure) =
        (path.with_extension("svg"), png::Decoder::new(Cursor::new(start_of(path))));
    Kind::FigureSvg.describes(&svg)
        && figure.read_header_info().is_ok_and(|&png::Info { width, height, .. }| {
            let size = format!("width=\"{}\" height=\"{}\" font-family", width / 2, height / 2);
            String::from_utf8_lossy(&start_of(&svg)).contains(&size)
        })
}
