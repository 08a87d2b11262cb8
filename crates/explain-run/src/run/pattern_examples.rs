//! Picks the thumbnails that show each pattern.

use explain_model::{Anchor, PatternExamples};
use explain_numeric::parallel;
use explain_pixels::thumbnail::data_url;
use image_sets::{Picture, WHOLE};

/// How many examples are kept, and how large they are.
struct ExampleParams {
    /// The number of examples that show a pattern.
    examples_per_pattern: usize,
    /// With many patterns each gets fewer examples, so that their file holds at most this many.
    max_examples: usize,
    /// The longer side of an example, in pixels.
    example_side: u32,
}

const PARAMS: ExampleParams =
    ExampleParams { examples_per_pattern: 4, max_examples: 8000, example_side: 80 };

/// Makes thumbnails of the training pictures that best show each pattern.
///
/// There is an anchor for each of the model's concepts, and those after the first `words` are of
/// patterns. An anchor's images are indices into `pictures`.
pub(crate) fn pattern_examples(
    anchors: &[Anchor],
    words: usize,
    pictures: &[Picture],
) -> PatternExamples {
    let pattern_count = anchors.len().saturating_sub(words);
    let per_pattern = PARAMS.examples_per_pattern.min(PARAMS.max_examples / pattern_count.max(1));

    let thumbnail_of = |row: usize| {
        let url = data_url(pictures.get(row)?, WHOLE, PARAMS.example_side)?;
        url.try_into().ok()
    };
    let examples = parallel::map(words..anchors.len(), |atom| {
        let rows = anchors[atom].images.iter().copied();
        let thumbnails = rows.filter_map(thumbnail_of).take(per_pattern).collect();
        (atom, thumbnails)
    });
    PatternExamples(examples.into_iter().collect())
}
