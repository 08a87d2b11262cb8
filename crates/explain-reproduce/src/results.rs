//! An experiment's files: `NAME.csv`, `NAME.html` and an SVG file per plot.

use std::io;
use std::path::PathBuf;

use minijinja::context;
use serde::Serialize;

use crate::views::fill;
use crate::views::plot::Plot;
use crate::{Destination, Result};

pub(super) struct Results<'a> {
    pub destination: &'a Destination,
    pub name: &'static str,
    /// A hash of the experiment's data and settings.
    pub made_from: String,
}

impl Results<'_> {
    pub(super) fn check(
        &self,
        plots: impl IntoIterator<Item = String>,
        inputs: &[PathBuf],
    ) -> Result<()> {
        let tables = ["csv", "html"].map(|ending| format!("{}.{ending}", self.name));
        let names = plots.into_iter().map(|plot| format!("{plot}.svg")).chain(tables);
        self.destination.check(&Vec::from_iter(names), inputs)
    }

    /// Returns the page's path.
    pub(super) fn save(
        &self,
        about: &str,
        rows: &[impl Serialize],
        plots: &[Plot],
    ) -> Result<PathBuf> {
        let (name, mut folder) = (self.name, self.destination.open(&self.made_from)?);
        folder.add(&format!("{name}.csv"), |file| {
            let mut table = csv::Writer::from_writer(file);
            rows.iter().try_for_each(|row| table.serialize(row)).map_err(io::Error::other)?;
            table.flush()
        })?;
        let page = format!("{name}.html");
        folder.add(&page, |file| {
            let drawings: Vec<_> = plots.iter().map(Plot::to_svg).collect::<Result<_, _>>()?;
            file.write_all(fill("plots.html", context! { name, about, drawings })?.as_bytes())
        })?;
        for plot in plots {
            folder.add(&format!("{}.svg", plot.name), |file| {
                file.write_all(plot.to_svg()?.as_bytes())
            })?;
        }
        Ok(folder.commit()?.join(page))
    }
}
