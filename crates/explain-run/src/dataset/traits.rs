//! Keeps each picture's traits in the cache, so that it is decoded for them at most once.

use explain_base::Result;
use explain_numeric::parallel;
use explain_pixels::traits::Traits;
use image_sets::Picture;

use super::cached_encoder::{CachedEncoder, decode};
use super::inputs::Inputs;
use crate::cache::Key;

/// The key of the traits of a file that was decoded with at least `min_side` pixels a side.
pub(super) fn traits_key(content: u64, min_side: Option<u32>) -> Key {
    Key::of_sketch(&[b"traits 1", &content.to_le_bytes(), &min_side.unwrap_or(0).to_le_bytes()])
}

impl Inputs {
    /// Returns the traits of each picture that can be read. Each comes with its file's hash.
    ///
    /// Most were measured while their pictures were embedded. The others are decoded in the same
    /// way, since a picture that is decoded at another size seems to have another sharpness.
    pub(crate) fn traits_of(&self, pictures: &[(&Picture, u64)]) -> Result<Vec<Option<Traits>>> {
        let cache = self.context.open_cache()?;
        let min_side = self.encoder.as_ref().and_then(CachedEncoder::min_picture_side);
        let stage = self.context.stage("measuring the files", pictures.len());

        parallel::try_map(pictures, |&(picture, hash)| {
            stage.advance(1)?;
            let key = traits_key(hash, min_side);
            if let Some(traits) = cache.get_bytes(key)?.and_then(|it| Traits::from_bytes(&it)) {
                return Ok(Some(traits));
            }

            let Ok(content) = picture.read() else { return Ok(None) };
            let Ok(image) = decode(&content, min_side) else { return Ok(None) };
            let traits = Traits::measure(&content, &image);
            cache.put_bytes(key, traits.to_bytes())?;
            Ok(Some(traits))
        })
    }
}
