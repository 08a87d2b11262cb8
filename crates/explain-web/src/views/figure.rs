//! Draws one explanation as the paper does: the picture, its concepts' coefficients, and the
//! predicted class's weights.

use explain_base::files::printable;
use explain_model::{Explanation, PatternExamples};
use explain_pixels::thumbnail;
use image_sets::Picture;
use minijinja::Value;
use serde::Serialize;

use super::templates::{file_name, fill};

const PICTURE_SIDE: u32 = 480;

/// The values of the template `figure.svg`.
///
/// XML cannot hold control characters, which a user's text might. So every such text is repeated
/// here without them, and the template takes only numbers and flags from `why`.
#[derive(Serialize)]
struct Figure<'a> {
    why: &'a Explanation,
    name: String,
    prediction: String,
    /// This has the text of each concept, in the explanation's order.
    texts: Vec<String>,
    /// This has the example pictures of each concept. A word has none.
    examples: Vec<Value>,
    /// If the concepts are answers to questions, this names the classes that the chain follows.
    followed: Vec<String>,
    remarks: Vec<String>,
    /// The picture is a `data:` address, and `size` is its width and height.
    picture: Option<String>,
    size: [u32; 2],
    has_maps: bool,
}

/// Draws an explanation as SVG, with a bar for each concept's coefficient, weight and contribution.
/// For a chain of answers, the classes' probabilities stand in place of the first two.
///
/// With a `picture`, the figure also shows it, and where in it each concept is. A pattern is shown
/// by its `examples`.
pub fn to_svg(why: &Explanation, picture: Option<&Picture>, examples: &PatternExamples) -> String {
    let drawn = picture.and_then(|picture| thumbnail::with_size(picture, why.edges, PICTURE_SIDE));
    let (picture, size) = drawn.unzip();

    let concepts = || why.concepts.iter();
    let figure = Figure {
        why,
        name: printable(file_name(&why.image)),
        prediction: printable(&why.prediction),
        texts: concepts().map(|concept| printable(&concept.caption())).collect(),
        examples: concepts()
            .map(|concept| Value::from_serialize(examples.of(concept.shown_by())))
            .collect(),
        followed: why.prior.iter().map(|class| printable(&class.class)).collect(),
        remarks: remarks(why),
        has_maps: picture.is_some() && concepts().any(|concept| concept.map.is_some()),
        picture,
        size: size.unwrap_or([1, 1]),
    };
    fill("figure.svg", figure).expect("the template takes any explanation")
}

/// Lists the warnings that must stay with a figure when it is passed on without its page.
fn remarks(why: &Explanation) -> Vec<String> {
    let mut remarks = Vec::new();

    if why.what_if {
        remarks.push(
            "A what-if: the picture or its concepts were changed by hand, so this is not the \
             model's prediction."
                .into(),
        );
    }
    if why.unfamiliar == Some(true) {
        remarks.push("Unfamiliar: this picture is unlike all the training pictures.".into());
    }

    match &why.label {
        Some(label) if *label == why.prediction => {
            remarks.push("Right: that is the picture's true class.".into());
        }
        Some(label) => {
            remarks.push(format!("Wrong: the picture's true class is {}.", printable(label)));
        }
        None => {}
    }
    remarks
}
