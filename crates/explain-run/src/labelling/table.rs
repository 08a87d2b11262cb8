//! The file that keeps the user's answers. It is the only state that labelling has.
//!
//! The user may edit the file at any time. So every change starts by reading it again, touches only
//! the rows concerned, and is saved only if the file is still as it was read.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use explain_base::output::{read_or_empty, replace_if_unchanged};
use explain_base::{Error, Result};
use image_sets::{class_key, means_no_label};
use itertools::Itertools;

use super::answers::{Answer, Answers, LabelChange, LabelEntry, SplitName};
use super::class_names::{check_classes, tidied};
use super::collection::Collection;
use super::image_cells::ImageCells;
use super::sheet::{Column, Sheet};

/// The whole table is read and written for each answer.
const MAX_TABLE_BYTES: u64 = 256 << 20;

/// A table with the columns `image`, `label` and `split`, for the pictures of a collection.
pub struct LabelTable {
    path: PathBuf,
    images: ImageCells,
    /// The file's bytes, as they were last read or written.
    saved: Vec<u8>,
    pub(super) sheet: Sheet,
    /// The classes that the user has named, and any others that the table holds.
    classes: Vec<String>,
    /// The classes that the user has named, which stay even if no picture has them.
    pub(super) named: Vec<String>,
    /// By picture.
    pub(super) entries: Vec<Option<LabelEntry>>,
    /// This counts the changes, whether they were made here or in the file.
    version: u64,
    /// These pictures had a label, and have none since the file was changed elsewhere.
    lost: BTreeMap<usize, LabelEntry>,
}

impl LabelTable {
    /// Reads the table at `path`, if there is one. Nothing is written until the first change.
    pub fn open(path: &Path, classes: &[String], collection: &Collection) -> Result<Self> {
        if !path.extension().is_some_and(|it| it.eq_ignore_ascii_case("csv")) {
            return Err(Error::file(path, "labels are kept as CSV; name a file that ends in .csv"));
        }
        if path.metadata().is_ok_and(|it| !it.is_file() || it.len() > MAX_TABLE_BYTES) {
            return Err(Error::file(path, "it is not an ordinary file of at most 256 MiB"));
        }

        let classes = classes.iter().map(|name| tidied(name)).filter(|name| !name.is_empty());
        let classes = classes.collect_vec();
        check_classes(&classes)?;

        let mut table = Self {
            path: path.into(),
            images: ImageCells::new(path, collection.folder(), collection.relative_paths())?,
            saved: Vec::new(),
            sheet: Sheet::parse("").map_err(Error::Config)?,
            named: classes.clone(),
            classes,
            entries: vec![None; collection.pictures().len()],
            version: 0,
            lost: BTreeMap::new(),
        };
        table.refresh()?;

        if table.classes.len() < 2 {
            let advice = "name at least two classes, as in --classes \"glass,paper,metal\"";
            return Err(Error::Config(advice.into()));
        }
        Ok(table)
    }

    /// The file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The names of the classes.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// How the table names a picture.
    pub fn image(&self, picture: usize) -> &str {
        &self.images.cells[picture]
    }

    /// What the table says of a picture.
    pub fn entry(&self, picture: usize) -> Option<&LabelEntry> {
        self.entries.get(picture)?.as_ref()
    }

    /// The split of each entry.
    pub(super) fn splits(&self) -> impl Iterator<Item = SplitName> {
        self.entries.iter().flatten().map(|entry| entry.split)
    }

    /// A number that grows with every change to the entries or the classes.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// The number of labels that another program has removed from the file since it was opened.
    pub fn lost_count(&self) -> usize {
        self.lost.len()
    }

    /// Writes those labels into the table again.
    pub fn restore_lost(&mut self) -> Result<()> {
        self.refresh()?;
        let mut changes = Vec::new();
        for (&picture, entry) in &self.lost {
            let before = self.entries[picture].clone();
            changes.push(LabelChange { picture, before, after: Some(entry.clone()) });
        }
        self.change(&changes)
    }

    /// Stops counting those labels as lost.
    pub fn forget_lost(&mut self) {
        self.lost.clear();
    }

    /// The table as it is understood here, with one spelling for each class and a split for each
    /// label. A run refuses a table that leaves those open.
    pub fn settled_text(&self) -> String {
        let mut sheet = self.sheet.clone();
        for row in 0..sheet.rows.len() {
            let Some(entry) = sheet.rows[row].picture.and_then(|it| self.entry(it)) else {
                continue;
            };
            if !sheet.cell(row, Column::Label).is_empty() {
                sheet.set(row, Column::Label, entry.label.as_deref().unwrap_or_default());
                sheet.set(row, Column::Split, entry.split.as_str());
            }
        }
        sheet.text()
    }

    /// Returns a copy of the classes and the entries.
    pub fn answers(&self) -> Answers {
        let class_by_name: HashMap<_, _> = self.classes.iter().zip(0..).collect();
        let mut is_listed = vec![false; self.entries.len()];

        let mut all = Vec::new();
        for picture in self.sheet.rows.iter().filter_map(|row| row.picture) {
            if let Some(entry) = &self.entries[picture]
                && !std::mem::replace(&mut is_listed[picture], true)
            {
                let class = entry.label.as_ref().map(|name| class_by_name[name]);
                all.push(Answer { picture, class, split: entry.split });
            }
        }
        Answers { classes: self.classes.clone(), all }
    }

    /// Reads the file again, if it has changed.
    pub fn refresh(&mut self) -> Result<()> {
        let saved = read_or_empty(&self.path)?;
        if saved == self.saved {
            return Ok(());
        }

        let text = std::str::from_utf8(&saved).ok().filter(|text| !text.contains('\0'));
        let text = text.ok_or_else(|| self.fault("it is not UTF-8 text; save it as CSV UTF-8"))?;

        let mut sheet = Sheet::parse(text).map_err(|problem| self.fault(problem))?;
        for row in 0..sheet.rows.len() {
            sheet.rows[row].picture = self.images.find(sheet.cell(row, Column::Image));
        }
        let mut classes = self.classes.clone();
        let entries = self.read_entries(&sheet, &mut classes)?;

        for (picture, (old, new)) in self.entries.iter().zip(&entries).enumerate() {
            if has_label(old) && !has_label(new) {
                self.lost.extend(old.clone().map(|entry| (picture, entry)));
            }
        }
        self.lost.retain(|&picture, _| !has_label(&entries[picture]));

        // A misspelt class goes once the spelling is mended.
        let used = labels_in(entries.iter().flatten().chain(self.lost.values()));
        let is_needed = |class: &String| used.contains(class) || self.named.contains(class);
        if classes.iter().filter(|class| is_needed(class)).count() >= 2 {
            classes.retain(is_needed);
        }

        self.saved = saved;
        self.sheet = sheet;
        self.classes = classes;
        self.entries = entries;
        self.version += 1;
        Ok(())
    }

    /// Returns each picture's entry, and adds any new class to `classes`.
    fn read_entries(
        &self,
        sheet: &Sheet,
        classes: &mut Vec<String>,
    ) -> Result<Vec<Option<LabelEntry>>> {
        let mut name_by_key: HashMap<_, _> =
            classes.iter().map(|name| (class_key(name), name.clone())).collect();
        let mut entries: Vec<Option<LabelEntry>> = vec![None; self.entries.len()];

        for row in 0..sheet.rows.len() {
            let Some(picture) = sheet.rows[row].picture else { continue };
            let Some(mut entry) = entry_in(sheet, row) else { continue };

            if let Some(label) = &mut entry.label {
                let name = name_by_key.entry(class_key(label)).or_insert_with(|| {
                    classes.push(label.clone());
                    label.clone()
                });
                label.clone_from(name);
            }

            let earlier = entries[picture].as_ref().filter(|it| it.label.is_some());
            match earlier {
                None => entries[picture] = Some(entry),
                Some(earlier) if entry.label.is_none() || entry == *earlier => {}
                Some(_) => {
                    let image = self.image(picture);
                    return Err(self.fault(format!("its rows for {image} disagree; keep one")));
                }
            }
        }

        check_classes(classes).map_err(|problem| self.fault(problem))?;
        Ok(entries)
    }

    /// Makes all of these changes and saves the table, or makes none.
    pub fn change(&mut self, changes: &[LabelChange]) -> Result<()> {
        self.refresh()?;
        changes.iter().try_for_each(|change| self.check(change))?;

        self.edit(|table| {
            for change in changes {
                table.write_entry(change.picture, change.after.as_ref());
            }
        })?;

        for change in changes {
            self.entries[change.picture].clone_from(&change.after);
            self.lost.remove(&change.picture);
        }
        Ok(())
    }

    fn check(&self, change: &LabelChange) -> Result<()> {
        let Some(entry) = self.entries.get(change.picture) else {
            return Err(Error::Config(format!("there is no picture {}", change.picture)));
        };
        if let Some(label) = change.after.as_ref().and_then(|entry| entry.label.as_ref()) {
            self.class_index(label)?;
        }
        if *entry == change.before || *entry == change.after {
            return Ok(());
        }

        let state = match entry {
            Some(LabelEntry { label: Some(label), .. }) => format!("was labelled “{label}”"),
            Some(_) => "was skipped".into(),
            None => "lost its label".into(),
        };
        let image = self.image(change.picture);
        Err(Error::Config(format!(
            "{image} {state} in another tab or program meanwhile, so nothing was changed"
        )))
    }

    fn write_entry(&mut self, picture: usize, entry: Option<&LabelEntry>) {
        let sheet = &mut self.sheet;
        let mut rows =
            sheet.rows.iter().positions(|row| row.picture == Some(picture)).collect_vec();
        if rows.is_empty() {
            rows.push(sheet.push(picture, &self.images.cells[picture]));
        }

        for row in rows.into_iter().rev() {
            let label = entry.and_then(|entry| entry.label.as_deref());
            sheet.set(row, Column::Label, label.unwrap_or_default());
            // A split that means the same in other words, such as "val", stays as it is.
            let split = entry.map(|entry| entry.split);
            if split != split_in(sheet, row) {
                sheet.set(row, Column::Split, split.map_or("", SplitName::as_str));
            }

            if entry.is_none() && !sheet.has_other_cells(row) {
                sheet.rows.remove(row);
            }
        }
    }

    /// Adds a class. The table holds it once a picture has it.
    pub fn add_class(&mut self, name: &str) -> Result<()> {
        let classes = [&self.classes[..], &[tidied(name)]].concat();
        check_classes(&classes)?;

        self.named.clone_from(&classes);
        self.classes = classes;
        self.version += 1;
        Ok(())
    }

    /// Gives a class another name, in every row that has it.
    pub fn rename_class(&mut self, old_name: &str, name: &str) -> Result<()> {
        self.refresh()?;
        let name = tidied(name);
        if name != old_name && self.classes.contains(&name) {
            return Err(Error::Config(format!(
                "“{name}” is a class already; to join the two, list the pictures that are labelled \
                 “{old_name}” in the grid, and label them again"
            )));
        }

        let mut classes = self.classes.clone();
        classes[self.class_index(old_name)?].clone_from(&name);
        check_classes(&classes)?;

        let old_key = class_key(old_name);
        self.edit(|table| {
            for row in 0..table.sheet.rows.len() {
                if class_key(table.sheet.cell(row, Column::Label)) == old_key {
                    table.sheet.set(row, Column::Label, &name);
                }
            }
        })?;

        self.named.clone_from(&classes);
        self.classes = classes;
        let entries = self.entries.iter_mut().flatten().chain(self.lost.values_mut());
        let labels = entries.filter_map(|entry| entry.label.as_mut());
        labels.filter(|label| *label == old_name).for_each(|label| label.clone_from(&name));
        Ok(())
    }

    /// Removes a class that no picture has.
    pub fn remove_class(&mut self, name: &str) -> Result<()> {
        self.refresh()?;
        let class = self.class_index(name)?;

        if self.entries.iter().flatten().any(|entry| entry.label.as_deref() == Some(name)) {
            return Err(Error::Config(format!("some pictures are “{name}”; relabel those first")));
        }
        if self.classes.len() <= 2 {
            return Err(Error::Config("two classes must remain; add another first".into()));
        }

        self.classes.remove(class);
        self.named.clone_from(&self.classes);
        self.lost.retain(|_, entry| entry.label.as_deref() != Some(name));
        self.version += 1;
        Ok(())
    }

    fn class_index(&self, name: &str) -> Result<usize> {
        self.classes.iter().position(|class| class == name).ok_or_else(|| {
            Error::Config(format!("“{name}” is not a class, or has been renamed; choose again"))
        })
    }

    /// Changes the sheet with `apply`, and saves it. If that fails, the sheet is as it was.
    fn edit(&mut self, apply: impl FnOnce(&mut Self)) -> Result<()> {
        let unchanged = self.sheet.clone();
        apply(self);
        let text = self.sheet.text();

        let problem = "another program changed it just now, so nothing was saved; try again";
        let result = replace_if_unchanged(&self.path, &self.saved, text.as_bytes())
            .and_then(|is_saved| is_saved.then_some(()).ok_or_else(|| self.fault(problem)));

        match result {
            Ok(()) => self.saved = text.into(),
            Err(_) => self.sheet = unchanged,
        }
        self.version += 1;
        result
    }

    fn fault(&self, problem: impl ToString) -> Error {
        Error::file(&self.path, problem)
    }
}

/// A row with a split but no label is of a picture that was skipped. With neither, it only lists a
/// picture that is still to be labelled.
fn entry_in(sheet: &Sheet, row: usize) -> Option<LabelEntry> {
    let label = Some(tidied(sheet.cell(row, Column::Label))).filter(|it| !means_no_label(it));
    let split = split_in(sheet, row).or(label.as_ref().map(|_| SplitName::Train))?;
    Some(LabelEntry { label, split })
}

fn split_in(sheet: &Sheet, row: usize) -> Option<SplitName> {
    match sheet.cell(row, Column::Split).to_lowercase() {
        split if split.is_empty() => None,
        split if split.starts_with("test") => Some(SplitName::Test),
        _ => Some(SplitName::Train),
    }
}

fn has_label(entry: &Option<LabelEntry>) -> bool {
    entry.as_ref().is_some_and(|entry| entry.label.is_some())
}

pub(super) fn labels_in<'a>(entries: impl Iterator<Item = &'a LabelEntry>) -> HashSet<&'a String> {
    entries.filter_map(|entry| entry.label.as_ref()).collect()
}
