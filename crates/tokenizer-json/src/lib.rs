#![doc = include_str!("../README.md")]

use tokenizers::models::bpe::BPE;
use tokenizers::{
    DecoderWrapper, NormalizerWrapper, PostProcessorWrapper, PreTokenizerWrapper, Tokenizer,
    TokenizerImpl,
};

/// A tokenizer that works by byte-pair encoding, as those of CLIP and SigLIP 2 do.
type BpeTokenizer = TokenizerImpl<
    BPE,
    NormalizerWrapper,
    PreTokenizerWrapper,
    PostProcessorWrapper,
    DecoderWrapper,
>;

/// Parses the contents of a `tokenizer.json`.
pub fn parse(json: &[u8]) -> serde_json::Result<Tokenizer> {
    // The general parser copies the vocabulary twice before it knows the kind of model, which is
    // slow for SigLIP 2's quarter of a million tokens.
    match serde_json::from_slice::<BpeTokenizer>(json) {
        Ok(tokenizer) => Ok(tokenizer.into()),
        Err(_) => serde_json::from_slice(json),
    }
}
