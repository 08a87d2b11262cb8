//! Decides whether a run can paint over the words in its test pictures.

use explain_model::{Examples, Recipe};
use explain_numeric::parallel;
use image_sets::Picture;

/// Of test pictures that came embedded, at most this many are painted, which takes a few minutes.
/// Whoever embedded more of them elsewhere did so to spare this machine.
const MAX_READY_PICTURES: usize = 2000;

/// Whether the `test` pictures and the encoder are at hand, and the work is not out of proportion.
pub(super) fn can_paint(test: &Examples, recipe: &Recipe, came_embedded: bool) -> bool {
    let is_possible = recipe.calibration.is_some() && recipe.encoder.is_some();
    if !is_possible || test.pictures.len() != test.len() {
        return false;
    }

    let all_decode = || !parallel::map(test.pictures.iter(), can_decode).contains(&false);
    !came_embedded || (test.len() <= MAX_READY_PICTURES && all_decode())
}

/// Whether a picture's file is there and sound.
pub(crate) fn can_decode(picture: &Picture) -> bool {
    picture.read().and_then(|content| content.decode_reduced(1)).is_ok()
}
