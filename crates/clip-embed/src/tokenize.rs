use std::path::Path;

use tokenizers::ModelWrapper;

use crate::Error;
use crate::architecture::{Architecture, Family};

/// Turns a text into the ids that the text tower reads.
pub struct Tokenizer {
    inner: tokenizers::Tokenizer,
    spelling: Spelling,
    context: usize,
    vocabulary: usize,
    end: u32,
    /// What fills the context, if anything does.
    padding: Option<u32>,
}

/// How a model's texts were written when it was trained.
#[derive(Clone, Copy)]
enum Spelling {
    AsGiven,
    Lowercase,
    /// tokenizer.json keeps `/`, `<` and `>`, which SigLIP's reference tokenizer drops.
    LowercaseWithoutPunctuation,
}

/// One text's ids. SigLIP's are padded to its context, since it attends to the padding.
/// CLIP's are not, since nothing after the end token reaches it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tokens {
    /// The ids. The embedding is read at the last one.
    pub ids: Vec<u32>,
    /// Whether the text was cut to fit the model's context.
    pub truncated: bool,
}

impl Tokenizer {
    pub(crate) fn load(path: &Path, architecture: &Architecture) -> Result<Self, Error> {
        let bad = |cause| Error::bad_file(path, cause);
        let bytes = std::fs::read(path).map_err(|cause| Error::unreadable(path, cause))?;
        let mut inner = tokenizers::Tokenizer::from_bytes(bytes).map_err(bad)?;
        inner.with_padding(None).with_truncation(None).map_err(bad)?;
        // A concept that spells a special token is still plain text.
        inner.set_encode_special_tokens(true);
        let (spelling, end, padding) = match (architecture.family, inner.get_model()) {
            (Family::Clip, _) => (Spelling::AsGiven, "<|endoftext|>", None),
            (Family::Siglip, ModelWrapper::Unigram(_)) => {
                (Spelling::LowercaseWithoutPunctuation, "</s>", Some("</s>"))
            }
            (Family::Siglip, ModelWrapper::BPE(_)) => (Spelling::Lowercase, "<eos>", Some("<pad>")),
            (Family::Siglip, _) => return Err(Error::unsupported(path, "this kind of tokenizer")),
        };
        let id = |token: &str| {
            inner
                .token_to_id(token)
                .ok_or_else(|| Error::bad_file(path, format!("it has no token {token}")))
        };
        let (end, padding) = (id(end)?, padding.map(id).transpose()?);
        let added =
            inner.get_added_tokens_decoder().into_keys().max().map_or(0, |last| last as usize + 1);
        let vocabulary = architecture.vocabulary;
        if inner.get_vocab_size(false).max(added) > vocabulary {
            return Err(Error::bad_file(path, "it has more tokens than the model"));
        }
        Ok(Self { inner, spelling, context: architecture.context, vocabulary, end, padding })
    }

    /// Tokenises as transformers does. A text past the context is cut, and keeps its end token.
    pub fn encode(&self, text: &str) -> Result<Tokens, Error> {
        let text = match self.spelling {
            Spelling::AsGiven => text.to_owned(),
            Spelling::Lowercase => text.to_lowercase(),
            Spelling::LowercaseWithoutPunctuation => {
                text.to_lowercase().replace(|c: char| c.is_ascii_punctuation(), "")
            }
        };
        let encoding = self
            .inner
            .encode_fast(text, true)
            .map_err(|cause| Error::Inference(cause.to_string()))?;
        let mut ids = encoding.get_ids().to_vec();
        let truncated = ids.len() > self.context;
        ids.pop_if(|last| *last == self.end);
        ids.truncate(self.context - 1);
        ids.push(self.end);
        if let Some(padding) = self.padding {
            ids.resize(self.context, padding);
        }
        if let Some(id) = ids.iter().find(|&&id| id as usize >= self.vocabulary) {
            return Err(Error::Inference(format!(
                "the tokenizer gives the token {id}, which the model lacks"
            )));
        }
        Ok(Tokens { ids, truncated })
    }
}
