//! Explanations and measures as people read them.

mod anchors;
mod figure;
pub(crate) mod plot;
mod report;
mod table;
mod terminal;
mod thumbnail;

use std::io::{self, Write};

use minijinja::{AutoEscape, Environment, UndefinedBehavior};
use serde::Serialize;

pub use figure::Figures;
pub(crate) use report::write_report;
pub(crate) use table::cell;
pub use table::{save_table, write_table};
pub use terminal::printable;

const TEMPLATES: &[(&str, &str)] = &[
    ("page.html", include_str!("templates/page.html")),
    ("style.css", include_str!("templates/style.css")),
    ("explanation.html", include_str!("templates/explanation.html")),
    ("figure.svg", include_str!("templates/figure.svg")),
    ("plot.svg", include_str!("templates/plot.svg")),
    ("plots.html", include_str!("templates/plots.html")),
    ("report.html", include_str!("templates/report.html")),
];

/// Fills a template. Every value is escaped, whatever the template's kind.
fn render(template: &str, values: impl Serialize, file: &mut dyn Write) -> io::Result<()> {
    let mut environment = Environment::new();
    environment.set_auto_escape_callback(|_| AutoEscape::Html);
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_trim_blocks(true);
    environment.set_lstrip_blocks(true);
    environment.add_filter("percent", percent);
    environment.add_filter("signed", signed);
    let text = TEMPLATES
        .iter()
        .try_for_each(|(name, source)| environment.add_template(name, source))
        .and_then(|()| environment.get_template(template)?.render(values));
    file.write_all(text.map_err(io::Error::other)?.as_bytes())
}

fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

/// With a true minus sign, which is as wide as the plus.
fn signed(value: f64, decimals: usize) -> String {
    format!("{value:+.decimals$}").replace('-', "−")
}
