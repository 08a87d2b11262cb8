//! Chooses among the files of labels that a folder holds.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::layout::Layout;
use crate::archive::ArchiveFormat;
use crate::entries::list_names;
use crate::error::quoted;
use crate::formats::{Format, LabelFile, Unreadable, collection_of, picture_root};
use crate::inventory::Inventory;
use crate::splits::SplitKind;
use crate::{Error, Reader, class_key};

/// Returns the layout that some files of labels give. It fails if they give several that differ.
pub(super) fn choose(
    files: &[LabelFile],
    inventory: &Inventory,
    reader: &Reader,
) -> Result<Layout, Error> {
    let root = &inventory.root;
    let candidates = candidates(files, inventory);

    let Some(layout) = candidates.first() else {
        let file = &files[0];
        return Err(match file.format {
            Format::Unreadable(Unreadable::Archive) if ArchiveFormat::of(&file.path).is_some() => {
                let problem = "it holds an archive and no pictures; unpack that, or name it";
                Error::unclear(root, problem, format!("--images {}", quoted(file.path.display())))
            }
            Format::Unreadable(kind) => Error::layout(&file.path, kind.problem()),
            _ => unclear_error(std::slice::from_ref(&file.path), root),
        });
    };

    // Tools often export one set of labels in several formats.
    let mut layout = layout.clone();
    if candidates.len() > 1 {
        let contents = candidates.iter().map(|layout| labelled_pictures(layout, reader));
        if contents.map(Result::ok).all_equal_value().ok().flatten().is_none() {
            let rivals = candidates.iter().map(|layout| layout.train.clone()).unique();
            return Err(unclear_error(&rivals.collect_vec(), root));
        }

        let others = candidates[1..].iter().map(|layout| layout.train.clone()).collect_vec();
        layout.notes.push(format!("The same labels are in {}", list_names(&others, root)));
    }

    let is_used = |file: &LabelFile| {
        let mut sources = candidates.iter().flat_map(Layout::sources);
        file.format.is_collective() || sources.any(|source| *source == file.path)
    };
    let unused = files.iter().filter(|file| file.format != Format::UnclearTable && !is_used(file));
    let mut unused = unused.map(|file| file.path.clone()).collect_vec();

    // With labels for training and none for testing, a test folder's pictures have no labels.
    if layout.test.is_none() && SplitKind::in_path(&layout.train, root) == Some(SplitKind::Train) {
        let is_test = |folder: &PathBuf| SplitKind::in_name(folder) == Some(SplitKind::Test);
        unused.extend(inventory.picture_folders(root, reader).into_iter().filter(is_test));
    }
    Ok(layout.with_notes(&unused))
}

/// Lists each dataset that the files describe, with the likeliest first.
pub(super) fn candidates(files: &[LabelFile], inventory: &Inventory) -> Vec<Layout> {
    let has = |format: Format| files.iter().any(|file| file.format == format);
    let has_clear_labels = files.iter().any(|file| file.format < Format::UnclearTable);

    let mut layouts = Vec::new();
    for (format, files) in
        files.iter().into_group_map_by(|file| file.format).into_iter().sorted_by_key(|it| it.0)
    {
        let paths = files.iter().map(|file| file.path.clone()).collect_vec();
        match format {
            Format::Parquet | Format::WebDataset => {
                let folders =
                    paths.iter().map(|shard| collection_of(shard, &inventory.root)).unique();
                layouts
                    .extend(folders.map(|folder| with_root(Layout::of_labels(&folder), inventory)));
            }
            Format::YoloBoxes if has(Format::YoloConfig) => {}
            Format::Voc | Format::YoloBoxes => layouts.push(Layout::of_labels(&inventory.root)),
            // A table without clear labels is tried last, so that the error can say what it lacks.
            Format::UnclearTable if has_clear_labels => {}
            Format::Unreadable(_) => {}
            _ => layouts.extend(by_split(paths, inventory)),
        }
    }
    layouts
}

/// Pairs the files of one format by the splits in their paths. Each file that could be the training
/// split gives one layout.
fn by_split(mut paths: Vec<PathBuf>, inventory: &Inventory) -> Vec<Layout> {
    let root = &inventory.root;

    // A file further down is likelier to be a backup or a detail. A split's folder does not count.
    let depth = |path: &PathBuf| {
        let folders = path.strip_prefix(root).unwrap_or(path).ancestors().skip(1);
        folders.filter(|folder| SplitKind::in_name(folder).is_none()).count()
    };
    paths = paths.into_iter().min_set_by_key(depth);

    let of_split = |split: Option<SplitKind>| {
        paths.iter().filter(move |path| SplitKind::in_path(path, root) == split)
    };
    let mut layouts = Vec::new();
    for train in of_split(Some(SplitKind::Train)) {
        // Of several files for a split, the one whose path is most like this one belongs with it.
        let partner = |split| of_split(Some(split)).min_by_key(|it| difference(it, train)).cloned();
        layouts.push(Layout::of_labels(train).with_splits(partner));
    }
    if layouts.is_empty() {
        layouts.extend(paths.iter().map(|path| Layout::of_labels(path)));
    }
    layouts.into_iter().map(|layout| with_root(layout, inventory)).collect()
}

/// Counts the words that are in only one of two paths.
fn difference(first: &Path, second: &Path) -> usize {
    let words = |path: &Path| -> BTreeSet<String> {
        path.to_string_lossy().split(|c: char| !c.is_alphanumeric()).map(String::from).collect()
    };
    words(first).symmetric_difference(&words(second)).count()
}

/// Lets the paths start from the whole dataset's folder, if no picture lies where they would.
pub(super) fn with_root(layout: Layout, inventory: &Inventory) -> Layout {
    let own =
        if layout.train.is_dir() { layout.train.clone() } else { picture_root(&layout.train) };
    let needs_root = !inventory.pictures.is_empty() && !inventory.has_pictures_in(&own);
    Layout { root: needs_root.then(|| inventory.root.clone()), ..layout }
}

/// Lists each picture of a layout with its labels and its split, in a form that can be compared.
fn labelled_pictures(
    layout: &Layout,
    reader: &Reader,
) -> Result<BTreeSet<impl Ord + use<>>, Error> {
    let reader = Reader { validation: layout.validation.clone(), ..reader.clone() };
    let dataset = reader.table(&layout.train, layout.test.as_deref(), layout.root.as_deref())?;

    let mut all = BTreeSet::new();
    for (is_test, split) in [(false, &dataset.train), (true, &dataset.test)] {
        for (row, picture) in split.pictures.iter().enumerate() {
            let labels = split.label_sets.get(row).map_or(&split.labels[row..=row], Vec::as_slice);
            let names =
                labels.iter().map(|&label| class_key(&dataset.classes[label])).collect_vec();
            all.insert((PathBuf::from(picture.name()), names, is_test));
        }
    }
    Ok(all)
}

fn unclear_error(rivals: &[PathBuf], root: &Path) -> Error {
    let named = |path: &PathBuf| if path == root { "its annotations".into() } else { path.clone() };
    let problem = format!(
        "it is not clear which of these has the labels ({}); name one, or leave the others out",
        list_names(&rivals.iter().map(named).collect_vec(), root)
    );
    let example = rivals.iter().find(|path| *path != root).map_or(root, PathBuf::as_path);
    Error::unclear(root, problem, format!("--images {}", quoted(example.display())))
}
