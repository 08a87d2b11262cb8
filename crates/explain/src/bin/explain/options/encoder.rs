//! The option `--encoder` of the commands that load a trained model.

use clap::Args;

use super::heading::INPUT;

/// Where to find a trained model's encoder, if the model itself cannot tell.
#[derive(Args)]
pub struct ModelEncoder {
    /// Where the model's encoder is: a Hugging Face model id or a folder
    ///
    /// You need this only if the encoder's folder has moved, or if the model was trained on
    /// embeddings that you supplied.
    #[arg(long, value_name = "ID_OR_DIR", help_heading = INPUT, verbatim_doc_comment)]
    encoder: Option<String>,
}

impl ModelEncoder {
    /// Returns the id or the folder that the user gave, if any.
    pub fn location(&self) -> Option<&str> {
        self.encoder.as_deref()
    }
}
