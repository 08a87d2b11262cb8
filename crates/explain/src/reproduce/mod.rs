//! The paper's experiments, each as a table, plots and a page.

mod accuracy;
mod estimate;
mod grid;
mod recovery;
mod recovery_plots;

use std::io;
use std::path::{Path, PathBuf};

use serde::Serialize;

pub use self::accuracy::reproduce_accuracy;
pub use self::grid::RecoveryConfig;
pub use self::recovery::reproduce_recovery;
use crate::Error;
use crate::store::FileSet;
use crate::views::plot::{Plot, write_page};

/// Writes `NAME.csv`, an SVG file per plot and `NAME.html`, and returns the page's path.
fn save(
    folder: &Path,
    name: &str,
    about: &str,
    rows: &[impl Serialize],
    plots: &[Plot],
) -> Result<PathBuf, Error> {
    let mut files = FileSet::new(folder)?;
    files.add(&format!("{name}.csv"), |file| {
        let mut table = csv::Writer::from_writer(file);
        rows.iter().try_for_each(|row| table.serialize(row)).map_err(io::Error::other)?;
        table.flush()
    })?;
    let page = format!("{name}.html");
    files.add(&page, |file| write_page(name, about, plots, file))?;
    for plot in plots {
        files.add(&format!("{}.svg", plot.name), |file| plot.write(file))?;
    }
    files.commit().map(|()| folder.join(page))
}
