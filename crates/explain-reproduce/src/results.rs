//! Writes an experiment's files: `NAME.csv`, `NAME.html`, and an SVG file for each plot.

use std::io::{self, Write};
use std::path::PathBuf;

use explain_base::Result;
use explain_base::output::Destination;
use explain_web::fill;
use explain_web::plot::Plot;
use minijinja::context;
use serde::Serialize;

/// Where one experiment's files go.
pub(super) struct Results<'a> {
    pub destination: &'a Destination,
    /// The name of the table and of the page, without an extension.
    pub name: &'static str,
    /// A hash of the experiment's data and settings.
    pub made_from: String,
}

impl Results<'_> {
    /// Fails if the files could not be written, or would replace one of the `inputs`. Call it with
    /// the plots' names before the experiment, so that no work is lost.
    pub(super) fn check(
        &self,
        plots: impl IntoIterator<Item = String>,
        inputs: &[PathBuf],
    ) -> Result<()> {
        let mut files: Vec<String> = plots.into_iter().map(|plot| plot_file(&plot)).collect();
        files.push(self.table_file());
        files.push(self.page_file());

        self.destination.check(&files, inputs)
    }

    /// Writes the table, the plots, and a page that opens with the text `about`. Returns the page's
    /// path.
    pub(super) fn save(
        &self,
        about: &str,
        rows: &[impl Serialize],
        plots: &[Plot],
    ) -> Result<PathBuf> {
        let mut folder = self.destination.open(&self.made_from)?;

        folder.add(&self.table_file(), |file| write_table(file, rows))?;
        folder.add(&self.page_file(), |file| self.write_page(file, about, plots))?;
        for plot in plots {
            folder.add(&plot_file(&plot.name), |file| file.write_all(plot.to_svg()?.as_bytes()))?;
        }

        Ok(folder.commit()?.join(self.page_file()))
    }

    fn write_page(&self, file: &mut dyn Write, about: &str, plots: &[Plot]) -> io::Result<()> {
        let drawings = plots.iter().map(Plot::to_svg).collect::<io::Result<Vec<_>>>()?;
        let page = fill("plots.html", context! { name => self.name, about, drawings })?;

        file.write_all(page.as_bytes())
    }

    fn table_file(&self) -> String {
        format!("{}.csv", self.name)
    }

    fn page_file(&self) -> String {
        format!("{}.html", self.name)
    }
}

fn plot_file(name: &str) -> String {
    format!("{name}.svg")
}

fn write_table(file: &mut dyn Write, rows: &[impl Serialize]) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(file);
    for row in rows {
        table.serialize(row).map_err(io::Error::other)?;
    }
    table.flush()
}
