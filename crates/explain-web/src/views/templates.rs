//! The templates, which are compiled into the program, and the filters that they can use.

use std::io;
use std::sync::LazyLock;

use explain_base::files::digest;
use explain_base::numbers::{chance, percent, signed};
use minijinja::{AutoEscape, Environment, UndefinedBehavior, Value};
use serde::Serialize;

use super::maps::overlay;

/// Pairs each template's name with the text of its file.
macro_rules! templates {
    ($($name:literal,)*) => {
        &[$(($name, include_str!(concat!("../../templates/", $name)))),*]
    };
}

const TEMPLATES: &[(&str, &str)] = templates![
    "chain.html",
    "explanation.html",
    "figure.svg",
    "findings.html",
    "key.css",
    "key.html",
    "maps.html",
    "page.html",
    "parts.html",
    "plot.svg",
    "plots.html",
    "preview.html",
    "report.html",
    "style.css",
    "report/accuracy.html",
    "report/audit.html",
    "report/concepts.html",
    "report/data.html",
    "report/predictions.html",
    "report/record.html",
    "report/review.html",
    "report/trust.html",
    "inspector/audit.html",
    "inspector/class.html",
    "inspector/classes.html",
    "inspector/concept.html",
    "inspector/concepts.html",
    "inspector/controls.html",
    "inspector/fix.html",
    "inspector/frame.html",
    "inspector/image.html",
    "inspector/image/answer.html",
    "inspector/image/picture.html",
    "inspector/image/chain.html",
    "inspector/image/check.html",
    "inspector/image/signs.html",
    "inspector/image/versus.html",
    "inspector/image/waterfall.html",
    "inspector/images.html",
    "inspector/refusal.html",
    "inspector/search.html",
    "inspector/style.css",
    "inspector/teach.html",
    "inspector/tiles.html",
    "inspector/training.html",
    "inspector/training_picture.html",
    "inspector/uploads.html",
    "labeller/classes.html",
    "labeller/controls.html",
    "labeller/frame.html",
    "labeller/grid.html",
    "labeller/next.html",
    "labeller/refusal.html",
    "labeller/style.css",
    "site/locked.html",
    "site/message.html",
    "site/sign.svg",
    "service/answer.html",
    "service/page.html",
];

static ENVIRONMENT: LazyLock<Environment> = LazyLock::new(|| {
    let mut environment = Environment::new();

    // Values are escaped in every kind of template, because SVG needs that as much as HTML does.
    environment.set_auto_escape_callback(|_| AutoEscape::Html);
    environment.set_undefined_behavior(UndefinedBehavior::Strict);

    // A line that holds only a `{% tag %}` leaves no trace in the output.
    environment.set_trim_blocks(true);
    environment.set_lstrip_blocks(true);

    add_filters(&mut environment);
    for (name, source) in TEMPLATES {
        environment.add_template(name, source).expect("the compiled-in templates parse");
    }
    environment
});

fn add_filters(environment: &mut Environment) {
    environment.add_filter("percent", percent);
    environment.add_filter("whole_percent", |share: f64| format!("{:.0}%", 100.0 * share));
    environment.add_filter("chance", chance);
    environment.add_filter("signed", signed);
    environment.add_filter("fixed", |value: f64, decimals: usize| format!("{value:.decimals$}"));
    environment.add_filter("digest", |text: &str| digest(text));
    environment.add_filter("file_name", |path: &str| file_name(path).to_owned());

    environment.add_filter("overlay", |map: &str, contribution: f32, side: usize| {
        Value::from_safe_string(overlay(map, contribution, side).unwrap_or_default())
    });
}

/// Returns the last part of a picture's name, whichever system wrote its path.
pub(super) fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// Renders the compiled-in template of this name, such as `plots.html`, with `values`.
pub fn fill(template: &str, values: impl Serialize) -> io::Result<String> {
    let template = ENVIRONMENT.get_template(template).map_err(io::Error::other)?;
    template.render(values).map_err(io::Error::other)
}
