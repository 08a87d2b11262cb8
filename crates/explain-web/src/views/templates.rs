//! The compiled-in templates, and the ways that they write numbers.

use std::io;
use std::sync::LazyLock;

use minijinja::{AutoEscape, Environment, UndefinedBehavior, Value};
use serde::Serialize;

use super::maps::overlay;
use crate::files::digest;

macro_rules! templates {
    ($($name:literal,)*) => { &[$(($name, include_str!(concat!("templates/", $name)))),*] };
}

const TEMPLATES: &[(&str, &str)] = templates![
    "explanation.html",
    "figure.svg",
    "maps.html",
    "page.html",
    "parts.html",
    "plot.svg",
    "plots.html",
    "preview.html",
    "report.html",
    "service/answer.html",
    "service/page.html",
    "style.css",
    "inspector/audit.html",
    "inspector/class.html",
    "inspector/classes.html",
    "inspector/concept.html",
    "inspector/concepts.html",
    "inspector/fix.html",
    "inspector/frame.html",
    "inspector/image.html",
    "inspector/images.html",
    "inspector/locked.html",
    "inspector/refusal.html",
    "inspector/sign.svg",
    "inspector/style.css",
    "inspector/teach.html",
    "inspector/tiles.html",
    "inspector/training.html",
    "inspector/training_picture.html",
    "inspector/uploads.html",
];

/// Every value is escaped, whatever the template's kind.
static ENVIRONMENT: LazyLock<Environment> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_auto_escape_callback(|_| AutoEscape::Html);
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_trim_blocks(true);
    environment.set_lstrip_blocks(true);
    environment.add_filter("percent", percent);
    environment.add_filter("chance", chance);
    environment.add_filter("signed", signed);
    environment.add_filter("fixed", |value: f64, decimals: usize| format!("{value:.decimals$}"));
    environment.add_filter("digest", |text: &str| digest(text));
    environment.add_filter("overlay", |digits: &str, push: f32, side: usize| {
        Value::from_safe_string(overlay(digits, push, side).unwrap_or_default())
    });
    for (name, source) in TEMPLATES {
        environment.add_template(name, source).expect("the compiled-in templates parse");
    }
    environment
});

pub(crate) fn fill(template: &str, values: impl Serialize) -> io::Result<String> {
    let page = ENVIRONMENT.get_template(template).and_then(|template| template.render(values));
    page.map_err(io::Error::other)
}

/// What is short of all is never rounded up to it.
pub(super) fn percent(share: f64) -> String {
    if (0.9995..1.0).contains(&share) {
        format!("{:.2}%", (1e4 * share).floor() / 100.0)
    } else {
        format!("{:.1}%", 100.0 * share)
    }
}

/// No prediction is certain, though its probability may be 1 in 32 bits.
pub(super) fn chance(probability: f64) -> String {
    percent(probability.min(0.999_95))
}

/// With a true minus sign, which is as wide as the plus. What rounds to zero has no sign.
pub(super) fn signed(value: f64, decimals: usize) -> String {
    let (digits, sign) =
        (format!("{:.decimals$}", value.abs()), if value < 0.0 { "−" } else { "+" });
    if digits.parse() == Ok(0.0) { digits } else { format!("{sign}{digits}") }
}
