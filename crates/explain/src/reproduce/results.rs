//! An experiment's files: `NAME.csv`, `NAME.html` and an SVG file per plot.

use std::io;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::Error;
use crate::output::{FileSet, Kind, ProtectedInputs};
use crate::views::plot::{Plot, write_page};

pub(super) struct Results<'a> {
    pub folder: &'a Path,
    pub name: &'static str,
    /// How the table's header starts.
    pub columns: &'static str,
}

impl Results<'_> {
    pub(super) fn check(
        &self,
        plots: impl IntoIterator<Item = String>,
        inputs: &[PathBuf],
    ) -> Result<(), Error> {
        let Self { folder, name, columns } = *self;
        let mut files = vec![
            (folder.join(format!("{name}.csv")), Kind::Table(columns)),
            (folder.join(format!("{name}.html")), Kind::Page),
        ];
        files
            .extend(plots.into_iter().map(|plot| (folder.join(format!("{plot}.svg")), Kind::Plot)));
        ProtectedInputs::new(inputs.iter().map(PathBuf::as_path)).check(&files)
    }

    /// Returns the page's path.
    pub(super) fn save(
        &self,
        about: &str,
        rows: &[impl Serialize],
        plots: &[Plot],
    ) -> Result<PathBuf, Error> {
        let Self { folder, name, columns } = *self;
        let mut files = FileSet::new(folder)?;
        files.add(&format!("{name}.csv"), Kind::Table(columns), |file| {
            let mut table = csv::Writer::from_writer(file);
            rows.iter().try_for_each(|row| table.serialize(row)).map_err(io::Error::other)?;
            table.flush()
        })?;
        let page = format!("{name}.html");
        files.add(&page, Kind::Page, |file| write_page(name, about, plots, file))?;
        for plot in plots {
            files.add(&format!("{}.svg", plot.name), Kind::Plot, |file| plot.write(file))?;
        }
        files.commit().map(|()| folder.join(page))
    }
}
