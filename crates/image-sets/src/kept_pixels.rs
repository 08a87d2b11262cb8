//! Lets a picture and its crops share one decoding of their file.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use image::RgbImage;

use crate::Tones;
use crate::decode::Reduction;

/// The pictures of one list keep at most this many bytes of pixels together.
const MAX_BYTES_PER_LIST: usize = 256 << 20;

/// Everything but its bytes that a file's pixels depend on.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Decoding {
    pub tones: Tones,
    pub reduction: Reduction,
}

/// The pixels of a file's first decoding.
#[derive(Debug)]
pub(crate) struct KeptPixels {
    kept: OnceLock<(Decoding, RgbImage)>,
    /// The bytes that the pictures of the same list may still keep.
    room: Arc<AtomicUsize>,
}

impl KeptPixels {
    /// Returns a place for each picture of one list.
    pub(crate) fn for_list() -> impl Iterator<Item = Arc<Self>> {
        let room = Arc::new(AtomicUsize::new(MAX_BYTES_PER_LIST));
        std::iter::repeat_with(move || Arc::new(Self { kept: OnceLock::new(), room: room.clone() }))
    }

    /// Returns a copy of the kept pixels, if they were decoded in this way.
    pub(crate) fn get(&self, decoding: Decoding) -> Option<RgbImage> {
        let (kept_decoding, image) = self.kept.get()?;
        (*kept_decoding == decoding).then(|| image.clone())
    }

    /// Keeps a copy of the pixels, if they are the first and there is room for them.
    pub(crate) fn offer(&self, decoding: Decoding, image: &RgbImage) {
        let take_room = |room: usize| room.checked_sub(image.len());
        if self.kept.get().is_none() && self.room.fetch_update(Relaxed, Relaxed, take_room).is_ok()
        {
            self.kept.get_or_init(|| (decoding, image.clone()));
        }
    }
}
