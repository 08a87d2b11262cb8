//! `explain embed`, which writes the embeddings of pictures or texts.

use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};
use explain::{Backend, CachedEncoder, Context, EncoderConfig, OutputKind, Precision};
use image_sets::{Picture, Tones};
use serde::de::DeserializeOwned;

use crate::failure::Failure;
use crate::options::heading::{INPUT, OUTPUT};
use crate::options::pictures_at;
use crate::terminal::{announce_output, row_count, say};

const ENCODER: &str = "Encoder";
const DEEP_PICTURES: &str = "Pictures of more than 8 bits";

/// The arguments of `explain embed`.
#[derive(Args)]
#[command(group = ArgGroup::new("input").required(true))]
pub struct EmbedArguments {
    /// Pictures, or folders of pictures, which are read in sorted order
    #[arg(long, group = "input", num_args = 1.., value_name = "PATH", help_heading = INPUT)]
    images: Vec<PathBuf>,

    /// A file with one text on each line, in place of --images
    ///
    /// Blank lines, and lines that start with "# ", are skipped and get no row.
    #[arg(long, group = "input", value_name = "FILE", help_heading = INPUT, verbatim_doc_comment)]
    texts: Option<PathBuf>,

    /// The array to write, with a row for each picture or text
    #[arg(long, value_name = "X.npy", help_heading = OUTPUT)]
    out: PathBuf,

    /// Also write the embeddings of each picture's regions
    ///
    /// To train on embeddings with the default method, "seen", you need this file too.
    #[arg(long, value_name = "R.npy", help_heading = OUTPUT, verbatim_doc_comment)]
    #[arg(conflicts_with = "texts")]
    regions: Option<PathBuf>,

    /// The pretrained model that makes the embeddings [default: siglip2]
    ///
    /// Give siglip2, siglip, the Hugging Face id of another CLIP or SigLIP model, or a folder.
    #[arg(long, value_name = "ID_OR_DIR", help_heading = ENCODER, verbatim_doc_comment)]
    encoder: Option<String>,

    /// The encoder's arithmetic: auto, f32, bf16, int8 or int8-rotated
    #[arg(long, default_value = "auto", value_name = "P", help_heading = ENCODER)]
    #[arg(value_parser = by_config_name::<Precision>)]
    precision: Precision,

    /// What runs the encoder: auto, or the library candle
    #[arg(long, default_value = "auto", value_name = "B", help_heading = ENCODER)]
    #[arg(value_parser = by_config_name::<Backend>)]
    backend: Backend,

    /// Neither read nor write the cache of embeddings
    #[arg(long, help_heading = ENCODER)]
    no_cache: bool,

    /// The pixel value that is white, such as 4095 for 12 bits
    #[arg(long, conflicts_with = "texts", value_name = "N", help_heading = DEEP_PICTURES)]
    white: Option<f32>,

    /// The pixel value that is black [default: 0]
    #[arg(long, requires = "white", value_name = "N", help_heading = DEEP_PICTURES)]
    #[arg(allow_negative_numbers = true)]
    black: Option<f32>,
}

/// Reads a value by the name that it has in a config.
fn by_config_name<T: DeserializeOwned>(name: &str) -> Result<T, serde_json::Error> {
    serde_json::from_value(name.into())
}

/// Embeds the pictures or the texts, and writes the array.
pub fn embed(arguments: &EmbedArguments, context: &Context) -> Result<(), Failure> {
    let texts = arguments.texts.as_deref().map(explain::read_texts).transpose()?;
    let pictures = arguments.pictures()?;
    arguments.check_outputs(&pictures)?;

    let encoder = arguments.open_encoder(context)?;
    let rows = if let Some(texts) = texts {
        encoder.texts(&texts)?
    } else if let Some(regions_file) = &arguments.regions {
        explain::save_regions(&encoder, &pictures, regions_file)?
    } else {
        encoder.pictures(&pictures)?
    };

    explain::save_embeddings(rows.view(), &arguments.out)?;

    let contents = format!("{} of {} values", row_count(rows.nrows()), rows.ncols());
    announce_output(&arguments.out, &contents)
}

impl EmbedArguments {
    /// Lists the pictures, each with the range of pixel values that the options give.
    fn pictures(&self) -> Result<Vec<Picture>, Failure> {
        let tones = self.tones()?;

        let listed = pictures_at(&self.images)?.into_iter();
        let pictures: Vec<_> = listed.map(|picture| picture.with_tones(tones)).collect();

        if self.white.is_none() {
            suggest_tones(&pictures);
        }
        Ok(pictures)
    }

    /// Returns the range from `--black` to `--white`, and fails if it is empty or not finite.
    fn tones(&self) -> Result<Tones, Failure> {
        let black = self.black.unwrap_or(0.0);

        if let Some(white) = self.white {
            let range = white - black;
            if !range.is_normal() || range < 0.0 {
                return Err(Failure::usage("--white must be above --black, which is 0 by default"));
            }
        }
        Ok(Tones { black, white: self.white, is_literal: false })
    }

    /// Fails before any work is done if an output would replace an input, or the other output.
    fn check_outputs(&self, pictures: &[Picture]) -> Result<(), Failure> {
        let mut inputs: Vec<_> =
            pictures.iter().filter_map(Picture::path).map(Into::into).collect();
        inputs.extend(self.texts.clone());

        explain::check_output(&self.out, OutputKind::Array, &inputs)?;

        if let Some(regions) = &self.regions {
            explain::check_output(regions, OutputKind::Array, &inputs)?;
            if canonical(regions) == canonical(&self.out) {
                return Err(Failure::usage("--regions and --out name one file; name two"));
            }
        }
        Ok(())
    }

    fn open_encoder(&self, context: &Context) -> explain::Result<CachedEncoder> {
        let mut config = EncoderConfig {
            precision: self.precision,
            backend: self.backend,
            ..EncoderConfig::default()
        };
        if let Some(model) = &self.encoder {
            config.model.clone_from(model);
        }

        if self.no_cache {
            CachedEncoder::uncached(&config, context)
        } else {
            CachedEncoder::new(&config, context)
        }
    }
}

/// Warns if the pictures seem to use only part of their format's range of pixel values.
///
/// A few dark pictures cannot be told from pictures of a narrower range, so the user must decide.
fn suggest_tones(pictures: &[Picture]) {
    let Tones { black, white: Some(white), .. } = Tones::usual(pictures) else { return };

    let mut options = format!("--white {white}");
    if black != 0.0 {
        options += &format!(" --black {black}");
    }

    say(&format!(
        "warning: the pixel values of these pictures seem to run from {black} to {white}; if they \
         do, add {options}"
    ));
}

/// Returns the same path for any spelling of a file. Its folder must exist, but the file need not.
fn canonical(path: &Path) -> PathBuf {
    // A bare file name has no folder until it gets this one.
    let mut path = Path::new(".").join(path);

    if let Ok(target) = path.read_link() {
        path = path.with_file_name("").join(target);
    }

    let folder = path.with_file_name("").canonicalize().unwrap_or_default();
    folder.join(path.file_name().unwrap_or_default())
}
