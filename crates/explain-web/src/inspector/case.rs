//! A case is a picture with its explanation: one of the run's test pictures, or an upload.

use std::fmt;

use explain_model::Explanation;
use image_sets::Picture;

/// The id of an upload starts with this letter. The id of a test picture is its index.
pub(super) const UPLOAD_PREFIX: char = 'u';

/// A picture, and what a model made of it.
#[derive(Clone)]
pub(super) struct Case {
    /// This explains the whole picture, so it holds every head's answer.
    pub why: Explanation,
    /// This is the picture to show. A run on ready-made embeddings may have none.
    pub picture: Option<Picture>,
    /// An upload is shown by a small copy, but a what-if must start from the picture itself.
    pub upload: Option<Upload>,
    /// The picture's file had this hash when it was explained.
    pub file_hash: Option<u64>,
    /// This is its index among the run's test pictures. An upload has none.
    pub trial: Option<usize>,
}

/// A picture as the user sent it.
#[derive(Clone)]
pub(super) struct Upload {
    pub picture: Picture,
    pub bytes: usize,
}

impl Case {
    /// The size of the uploaded file that the case holds in memory.
    pub(super) fn upload_bytes(&self) -> usize {
        self.upload.as_ref().map_or(0, |upload| upload.bytes)
    }
}

/// The name of a picture in an address. It is written `PICTURE`, or `PICTURE-HEAD` to pick one
/// head's answer of a multi-label model.
#[derive(Clone, Copy)]
pub(super) struct ImageId<'a> {
    pub picture: &'a str,
    pub head: Option<usize>,
}

impl<'a> ImageId<'a> {
    pub(super) fn parse(text: &'a str) -> Option<Self> {
        match text.split_once('-') {
            Some((picture, head)) => Some(Self { picture, head: Some(head.parse().ok()?) }),
            None => Some(Self { picture: text, head: None }),
        }
    }

    pub(super) fn is_upload(&self) -> bool {
        self.picture.starts_with(UPLOAD_PREFIX)
    }
}

impl fmt::Display for ImageId<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.head {
            Some(head) => write!(out, "{}-{head}", self.picture),
            None => write!(out, "{}", self.picture),
        }
    }
}
