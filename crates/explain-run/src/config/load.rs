//! Finds and loads a config, or makes one for a folder of pictures.

use std::path::{Path, PathBuf};

use explain_base::{Error, Result};
use image_sets::LayoutKind;

use super::data::DataKind;
use super::keys::Config;
use super::parsing::{parse_toml, read_config_text, read_toml};
use super::saved_run::{CONFIG_FILE, LIST_COPY_FILE, SavedRun};
use super::{builtin, migration};
use crate::context::Context;

impl Config {
    /// Finds the config file `name`: as given, then in `configs/`, then among the built-in ones.
    pub fn locate(name: &Path, context: &Context) -> Result<PathBuf> {
        for path in [name.to_owned(), Path::new("configs").join(name)] {
            if path.is_file() {
                return Ok(path);
            }
        }
        builtin::unpack(name, &context.cache)
    }

    /// Reads a config, applies `overrides` of the form `coding.sparsity=5`, and checks the result.
    ///
    /// Paths in the file are relative to the file. Paths in an override are relative to the current
    /// folder.
    pub fn load(path: &Path, overrides: &[String]) -> Result<Self> {
        let mut config = Self::read(path)?;

        let file = absolute(path)?;
        let folder = file.with_file_name("");
        config.make_paths_absolute(&folder);
        config.source.file = Some(file);

        if path.ends_with(CONFIG_FILE)
            && let Some(run) = SavedRun::read(&folder)
        {
            config.read_list_copy(&folder)?;
            config.attach_to(run);
        }
        config.finish(overrides, path)
    }

    /// Makes the default config for `images`, with `overrides` as in [`Config::load`].
    ///
    /// `images` is a folder, a file of labels or an archive, in any layout that is recognised.
    pub fn for_images(images: &Path, overrides: &[String], context: &Context) -> Result<Self> {
        images.metadata().map_err(Error::reading(images))?;

        // Overrides such as `data.exclude` affect the layout, so they are needed already. A wrong
        // one is passed over here, because `finish` refuses it.
        let mut asked = Self::default();
        for assignment in overrides {
            if let Ok(overridden) = asked.with_override(assignment) {
                asked = overridden;
            }
        }

        let layout = asked.data.reader().find_layout(images, &context.datasets(), context)?;
        for note in &layout.notes {
            context.note(note);
        }
        for warning in &layout.warnings {
            context.warn(warning);
        }

        let mut config = Self::default();
        config.data.kind = Some(match layout.kind {
            LayoutKind::Folders => DataKind::Folder,
            LayoutKind::Table => DataKind::Csv,
            _ => DataKind::Annotated,
        });
        config.data.train = Some(layout.train);
        config.data.test = layout.test;
        config.data.validation = layout.validation;
        config.data.root = layout.root;
        config.data.names = layout.names;
        config.finish(overrides, images)
    }

    /// Parses a config file, in today's form or in that of an earlier release.
    fn read(path: &Path) -> Result<Self> {
        let text = read_config_text(path)?;
        let Some(migrated) = migration::without_retired_keys(&text) else {
            return parse_toml(&text, path);
        };

        let mut config = parse_toml(&migrated, path)?;
        migration::clear_chosen_keys(&mut config);
        Ok(config)
    }

    /// Takes the copy of the concept list from the run's `folder`, if the config itself holds none.
    fn read_list_copy(&mut self, folder: &Path) -> Result<()> {
        let Some(list) = &self.concepts.file else { return Ok(()) };

        let copy = folder.join(LIST_COPY_FILE);
        if self.concepts.copy_of(list).is_none() && copy.is_file() {
            self.concepts.copy = Some(read_toml(&copy)?);
        }
        Ok(())
    }

    /// Ties the config to the run in whose folder it lies, so that it repeats that run.
    fn attach_to(&mut self, mut run: SavedRun) {
        self.follow_move(&run.of_config());

        // Only early releases saved no hash of the split's settings.
        if run.split_settings.is_none() {
            migration::judge_whole_pictures(self);
            run.split_settings = Some(self.split_settings());
        }
        self.source.run = Some(run);
    }

    /// Updates every path, if the run was moved or copied together with its pictures.
    fn follow_move(&mut self, run: &SavedRun) {
        if let Some(before) = self.data.train.clone().or(self.data.root.clone()) {
            let now = run.follow(&before);
            if now != before {
                self.source.followed = Some([now, before]);
            }
        }

        for path in self.paths_mut() {
            *path = run.follow(path);
        }
        run.rename(&mut self.encoder.model);

        for name in self.picture_names_mut() {
            run.rename(name);
        }

        // These pictures are the keys of a map, so they cannot be renamed in place.
        for (mut image, class) in std::mem::take(&mut self.fixes.relabel) {
            run.rename(&mut image);
            self.fixes.relabel.insert(image, class);
        }
    }

    /// Returns the name of every picture that the config mentions, except the relabelled ones.
    fn picture_names_mut(&mut self) -> Vec<&mut String> {
        let mut names: Vec<&mut String> = self.fixes.leave_out.iter_mut().collect();

        for mark in &mut self.fixes.ignore {
            names.extend(mark.places.iter_mut().map(|location| &mut location.image));
        }
        for ignored in &mut self.fixes.ignore_traits {
            names.extend(ignored.with.iter_mut().chain(&mut ignored.without));
        }
        for pattern in &mut self.seen.names {
            names.extend(&mut pattern.examples);
        }
        for concept in &mut self.concepts.taught {
            names.extend(&mut concept.yes);
            names.extend(&mut concept.no);
            names.extend(concept.boxes.iter_mut().map(|drawn| &mut drawn.image));
        }
        names
    }

    /// Applies the overrides and checks the result. An error names `origin`, the config's source.
    fn finish(self, overrides: &[String], origin: &Path) -> Result<Self> {
        let mut config = self.with_overrides(overrides)?;
        config.make_paths_absolute(&absolute(Path::new("."))?);

        match config.check() {
            Ok(()) => Ok(config),
            Err(problem) => Err(Error::Config(format!("{}: {problem}", origin.display()))),
        }
    }

    /// Resolves relative paths from `base`. Links are resolved too, where the file exists.
    fn make_paths_absolute(&mut self, base: &Path) {
        for path in self.paths_mut() {
            let joined = base.join(&path);
            *path = joined.canonicalize().unwrap_or(joined);
        }

        if let Some(folder) = self.encoder.folder(base) {
            self.encoder.model = folder.canonicalize().unwrap_or(folder).display().to_string();
        }
    }
}

fn absolute(path: &Path) -> Result<PathBuf> {
    std::path::absolute(path).map_err(Error::reading(path))
}
