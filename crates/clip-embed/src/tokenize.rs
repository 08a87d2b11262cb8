use tokenizers::ModelWrapper;

use crate::architecture::Family;
use crate::{Checkpoint, Error};

/// Turns a text into the ids that the text tower reads.
pub struct Tokenizer {
    inner: tokenizers::Tokenizer,
    family: Family,
    context: usize,
    end: u32,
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
    pub(crate) fn load(checkpoint: &Checkpoint) -> Result<Self, Error> {
        let (path, architecture) = (&checkpoint.tokenizer, &checkpoint.architecture);
        let bad = |cause| Error::bad_file(path, cause);
        let bytes = std::fs::read(path).map_err(|cause| Error::unreadable(path, cause))?;
        let mut inner = tokenizers::Tokenizer::from_bytes(bytes).map_err(bad)?;
        inner.with_padding(None).with_truncation(None).map_err(bad)?;
        // A concept that spells a special token is still plain text.
        inner.set_encode_special_tokens(true);
        let end = match (architecture.family, inner.get_model()) {
            (Family::Clip, _) => "<|endoftext|>",
            (Family::Siglip, ModelWrapper::Unigram(_)) => "</s>",
            (Family::Siglip, _) => return Err(Error::unsupported(path, "SigLIP 2's tokenizer")),
        };
        let end = inner
            .token_to_id(end)
            .ok_or_else(|| Error::bad_file(path, format!("it has no token {end}")))?;
        if inner.get_vocab(true).into_values().any(|id| id as usize >= architecture.vocabulary) {
            return Err(Error::bad_file(path, "it has more tokens than the model"));
        }
        Ok(Self { inner, family: architecture.family, context: architecture.context, end })
    }

    /// Tokenises as transformers does. A text past the context is cut, and keeps its end token.
    pub fn encode(&self, text: &str) -> Result<Tokens, Error> {
        let text = match self.family {
            Family::Clip => text.to_owned(),
            // tokenizer.json keeps `/`, `<` and `>`, which the model's reference tokenizer drops.
            Family::Siglip => text.to_lowercase().replace(|c: char| c.is_ascii_punctuation(), ""),
        };
        let encoding = self
            .inner
            .encode_fast(text, true)
            .map_err(|cause| Error::Inference(cause.to_string()))?;
        let mut ids = encoding.get_ids().to_vec();
        let truncated = ids.len() > self.context;
        ids.pop_if(|last| *last == self.end);
        ids.truncate(self.context - 1);
        let length = if self.family == Family::Siglip { self.context } else { ids.len() + 1 };
        ids.resize(length, self.end);
        Ok(Tokens { ids, truncated })
    }
}
