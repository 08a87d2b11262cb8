//! Prepares an audit's findings about the classes' origins, for the report and the inspector.

use explain_run::Origin;
use itertools::Itertools;
use minijinja::{Value, context};

/// A finding shows this many pictures that follow it, and as many that go against it.
const SHOWN_PICTURES: usize = 8;

/// Gathers the findings of each class. `show` turns a picture's name into what the page shows of
/// it, and is called only for the first `illustrated` findings of a class.
pub(crate) fn origin_cards(
    origins: &[Origin],
    illustrated: usize,
    show: impl Fn(&String) -> Option<Value>,
) -> Vec<Vec<Value>> {
    let card = |(rank, origin): (usize, &Origin)| {
        let count = if rank < illustrated { SHOWN_PICTURES } else { 0 };
        let shown = |names: &[String]| names.iter().take(count).filter_map(&show).collect_vec();

        context! {
            headline => origin.headline(),
            sentences => [origin.evidence(), origin.about_the_embedding(), origin.meaning()],
            remedy => origin.remedy(),
            examples => shown(&origin.examples),
            against => shown(&origin.against),
            ..Value::from_serialize(origin)
        }
    };

    let by_class = Origin::by_class(origins).into_iter();
    by_class.map(|origins| origins.into_iter().enumerate().map(card).collect()).collect()
}
