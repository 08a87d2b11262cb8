//! A config for those who have only their pictures.

use std::path::Path;

use super::{Config, DataKind};
use crate::{Context, Error};

impl Config {
    /// The defaults for `images`, with `overrides` as in [`Config::load`]. `images` is a folder, a table
    /// or an archive, in any layout that [`image_sets::find_layout`] knows.
    pub fn for_images(
        images: &Path,
        overrides: &[String],
        context: &Context,
    ) -> Result<Self, Error> {
        let mut config = Self::default();
        images.metadata().map_err(Error::reading(images))?;
        let layout = image_sets::find_layout(images, &context.datasets(), context)?;
        layout.notes.iter().for_each(|note| context.note(note));
        layout.warnings.iter().for_each(|warning| context.warn(warning));
        config.data.kind = Some(if layout.is_table { DataKind::Csv } else { DataKind::Folder });
        (config.data.train, config.data.test) = (Some(layout.train), layout.test);
        config.finish(overrides, images)
    }
}
