//! Explanations and measures as people read them.

mod anchors;
mod confusion;
pub(crate) mod figure;
pub(crate) mod plot;
mod report;
mod strengths;
mod table;
mod terminal;
pub(crate) mod thumbnail;

use std::io::{self, Write};
use std::sync::LazyLock;

use minijinja::{AutoEscape, Environment, UndefinedBehavior};
use serde::Serialize;

pub(crate) use confusion::Confusion;
pub use figure::Figures;
pub(crate) use report::write_report;
pub(crate) use strengths::{Strength, strongest};
pub(crate) use table::cell;
pub use table::{save_table, write_table};
pub use terminal::printable;

macro_rules! templates {
    ($($name:literal,)*) => { &[$(($name, include_str!(concat!("templates/", $name)))),*] };
}

const TEMPLATES: &[(&str, &str)] = templates![
    "explanation.html",
    "figure.svg",
    "page.html",
    "parts.html",
    "plot.svg",
    "plots.html",
    "report.html",
    "style.css",
    "inspector/class.html",
    "inspector/classes.html",
    "inspector/concept.html",
    "inspector/concepts.html",
    "inspector/fix.html",
    "inspector/frame.html",
    "inspector/image.html",
    "inspector/images.html",
    "inspector/refusal.html",
    "inspector/style.css",
    "inspector/tiles.html",
];

/// Every value is escaped, whatever the template's kind.
static ENVIRONMENT: LazyLock<Environment> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_auto_escape_callback(|_| AutoEscape::Html);
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_trim_blocks(true);
    environment.set_lstrip_blocks(true);
    environment.add_filter("percent", percent);
    environment.add_filter("signed", signed);
    environment.add_filter("fixed", |value: f64, decimals: usize| format!("{value:.decimals$}"));
    for (name, source) in TEMPLATES {
        environment.add_template(name, source).expect("the compiled-in templates parse");
    }
    environment
});

pub(crate) fn fill(template: &str, values: impl Serialize) -> io::Result<String> {
    ENVIRONMENT
        .get_template(template)
        .and_then(|template| template.render(values))
        .map_err(io::Error::other)
}

fn render(template: &str, values: impl Serialize, file: &mut dyn Write) -> io::Result<()> {
    file.write_all(fill(template, values)?.as_bytes())
}

/// Orders test images so that each class shows its first, then each its second, and so on.
pub(crate) fn take_turns(images: &mut [usize], outcomes: &[crate::metrics::Outcome]) {
    let mut seen = std::collections::HashMap::new();
    let turn = |&image: &usize| {
        (*seen.entry(outcomes[image].label).and_modify(|count| *count += 1).or_insert(0), image)
    };
    let mut turns: Vec<(usize, usize)> = images.iter().map(turn).collect();
    turns.sort_unstable();
    images.iter_mut().zip(turns).for_each(|(place, (_, image))| *place = image);
}

fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

/// With a true minus sign, which is as wide as the plus.
fn signed(value: f64, decimals: usize) -> String {
    format!("{value:+.decimals$}").replace('-', "−")
}
