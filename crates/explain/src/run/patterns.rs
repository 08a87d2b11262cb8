//! Gives a model's patterns their example pictures, and the names that users chose.

use crate::config::PatternName;
use crate::model::{Pattern, SHOWN_EXAMPLES};
use crate::numeric::parallel;
use crate::views::{PicturesByName, thumbnail};
use crate::{Context, Error, Model};

const THUMBNAIL_SIDE: u32 = 80;
/// With more patterns than this allows, each keeps fewer.
const MOST_THUMBNAILS: usize = 8000;

pub(super) fn illustrate(model: &mut Model, pictures: &PicturesByName) {
    let count = SHOWN_EXAMPLES.min(MOST_THUMBNAILS / model.patterns.len().max(1));
    parallel::map(&mut model.patterns, |pattern| {
        let drawn = pattern
            .examples
            .iter()
            .filter_map(|name| thumbnail::data_url(pictures.get(name)?, THUMBNAIL_SIDE));
        pattern.thumbnails = drawn.take(count).collect();
    });
}

/// A name goes to the pattern that has most of its examples, if that is over half of them.
pub(super) fn apply_names(
    model: &mut Model,
    names: &[PatternName],
    context: &Context,
) -> Result<(), Error> {
    for PatternName { name, examples } in names {
        let shared = |pattern: &Pattern| {
            examples.iter().filter(|own| pattern.examples.contains(own)).count()
        };
        match model.patterns.iter().map(shared).zip(1..).max() {
            Some((count, number)) if 2 * count > examples.len() => model.name_pattern(number, name)?,
            _ => context.warn(&format!("no pattern has the examples of \"{name}\" any more, so that name is not used; name it again in the inspector")),
        }
    }
    Ok(())
}
