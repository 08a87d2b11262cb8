//! Tokenises texts as each model's reference tokenizer does.

use std::path::Path;

use tokenizers::ModelWrapper;

use crate::Error;
use crate::architecture::{Architecture, Family};

/// Turns a text into the token ids that the text tower reads.
pub struct Tokenizer {
    inner: tokenizers::Tokenizer,
    normalisation: TextNormalisation,
    context_length: usize,
    vocabulary_size: usize,
    end_id: u32,
    /// The token that fills a text up to the context length, if the model needs that.
    padding_id: Option<u32>,
}

/// The token ids of one text.
///
/// SigLIP attends to padding, so its ids are padded to the context length. CLIP's are not, because
/// nothing after the end token affects its embedding.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tokens {
    /// The ids. The text's embedding comes from the output at the last one.
    pub ids: Vec<u32>,
    /// Whether the text was cut to fit the model's context.
    pub truncated: bool,
}

/// What was done to a model's training texts, beyond what its `tokenizer.json` does.
#[derive(Clone, Copy)]
enum TextNormalisation {
    None,
    Lowercase,
    /// SigLIP's reference tokenizer drops `/`, `<` and `>`, which its `tokenizer.json` keeps.
    LowercaseWithoutPunctuation,
}

impl TextNormalisation {
    fn apply(self, text: &str) -> String {
        match self {
            Self::None => text.to_owned(),
            Self::Lowercase => text.to_lowercase(),
            Self::LowercaseWithoutPunctuation => {
                text.to_lowercase().replace(|c: char| c.is_ascii_punctuation(), "")
            }
        }
    }
}

/// How one kind of model expects its texts to be written, ended and padded.
struct Conventions {
    normalisation: TextNormalisation,
    end_token: &'static str,
    padding_token: Option<&'static str>,
}

impl Conventions {
    const CLIP: Self = Self {
        normalisation: TextNormalisation::None,
        end_token: "<|endoftext|>",
        padding_token: None,
    };
    const SIGLIP: Self = Self {
        normalisation: TextNormalisation::LowercaseWithoutPunctuation,
        end_token: "</s>",
        padding_token: Some("</s>"),
    };
    const SIGLIP_2: Self = Self {
        normalisation: TextNormalisation::Lowercase,
        end_token: "<eos>",
        padding_token: Some("<pad>"),
    };

    /// Picks a model's conventions. SigLIP and SigLIP 2 are told apart by their tokenizers' kind.
    fn of(family: Family, tokenizer: &tokenizers::Tokenizer) -> Option<Self> {
        match (family, tokenizer.get_model()) {
            (Family::Clip, _) => Some(Self::CLIP),
            (Family::Siglip, ModelWrapper::Unigram(_)) => Some(Self::SIGLIP),
            (Family::Siglip, ModelWrapper::BPE(_)) => Some(Self::SIGLIP_2),
            (Family::Siglip, _) => None,
        }
    }
}

impl Tokenizer {
    /// Reads a `tokenizer.json`, and checks that it fits the model.
    pub(crate) fn load(path: &Path, architecture: &Architecture) -> Result<Self, Error> {
        let inner = read_tokenizer(path)?;
        let conventions = Conventions::of(architecture.family, &inner)
            .ok_or_else(|| Error::unsupported(path, "this kind of tokenizer"))?;

        let id_of = |token: &str| {
            let id = inner.token_to_id(token);
            id.ok_or_else(|| Error::bad_file(path, format!("it has no token {token}")))
        };
        let end_id = id_of(conventions.end_token)?;
        let padding_id = conventions.padding_token.map(id_of).transpose()?;

        if id_count(&inner) > architecture.vocabulary_size {
            return Err(Error::bad_file(path, "it has more tokens than the model"));
        }

        Ok(Self {
            inner,
            normalisation: conventions.normalisation,
            context_length: architecture.context_length,
            vocabulary_size: architecture.vocabulary_size,
            end_id,
            padding_id,
        })
    }

    /// Tokenises a text as transformers does.
    ///
    /// A text that is longer than the model's context is cut, and keeps its end token.
    pub fn encode(&self, text: &str) -> Result<Tokens, Error> {
        let text = self.normalisation.apply(text);
        let encoding = self
            .inner
            .encode_fast(text, true)
            .map_err(|cause| Error::Inference(cause.to_string()))?;

        let mut ids = encoding.get_ids().to_vec();
        let truncated = ids.len() > self.context_length;

        // The end token is taken off and put back, so that it survives the cut.
        ids.pop_if(|last| *last == self.end_id);
        ids.truncate(self.context_length - 1);
        ids.push(self.end_id);

        if let Some(padding_id) = self.padding_id {
            ids.resize(self.context_length, padding_id);
        }

        if let Some(id) = ids.iter().find(|&&id| id as usize >= self.vocabulary_size) {
            let cause = format!("the tokenizer gives the token {id}, which the model lacks");
            return Err(Error::Inference(cause));
        }
        Ok(Tokens { ids, truncated })
    }
}

/// Reads a `tokenizer.json`, and turns off its own padding and truncation.
fn read_tokenizer(path: &Path) -> Result<tokenizers::Tokenizer, Error> {
    let bytes = std::fs::read(path).map_err(|cause| Error::unreadable(path, cause))?;
    let mut tokenizer =
        tokenizer_json::parse(&bytes).map_err(|cause| Error::bad_file(path, cause))?;

    tokenizer.with_padding(None);
    tokenizer.with_truncation(None).map_err(|cause| Error::bad_file(path, cause))?;

    // A text that spells out a special token, such as `</s>`, is tokenised as plain text.
    tokenizer.set_encode_special_tokens(true);
    Ok(tokenizer)
}

/// Returns the number of ids that a tokenizer uses, including those of its added tokens.
fn id_count(tokenizer: &tokenizers::Tokenizer) -> usize {
    let last_added_id = tokenizer.get_added_tokens_decoder().into_keys().max();
    let count_with_added = last_added_id.map_or(0, |id| id as usize + 1);
    tokenizer.get_vocab_size(false).max(count_with_added)
}
