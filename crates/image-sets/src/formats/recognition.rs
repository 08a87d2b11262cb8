//! Tells which files hold labels, and in which format. Their contents decide, and not their names.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::unreadable::Unreadable;
use super::{arrays, coco, lists, webdataset, xml, yolo, yolo_config};
use crate::Reader;
use crate::entries::{letters_of, name_of};
use crate::inventory::Inventory;
use crate::splits::SplitKind;
use crate::walk::{extension_of, has_picture_extension, read_start};

/// A text file is recognised by this many bytes from its start.
const START_BYTES: usize = 1 << 16;
/// A folder with more files of one kind than this has one for each picture, or is a set of shards.
const MAX_SEPARATE_FILES: usize = 32;
/// Files of these names may list pictures, but not their labels.
const UNRELATED_NAMES: [&str; 6] =
    ["license", "licence", "readme", "attribution", "credits", "checksums"];
/// Markup that names a picture and has one of these words looks like labels.
const LABEL_WORDS: [&str; 5] = ["label", "class", "categor", "annotat", "region"];

/// A form in which labels come, other than the names of folders.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Format {
    Parquet,
    WebDataset,
    Arrays,
    Coco,
    Cvat,
    /// YOLO's `data.yaml`, which says where the pictures and their files of boxes are.
    YoloConfig,
    Voc,
    /// YOLO's files of boxes, one for each picture.
    YoloBoxes,
    /// CSV or JSON with a column of pictures and one of labels.
    Table,
    /// Lines of a path and a label.
    List,
    /// A table in which those columns are not clear.
    UnclearTable,
    Unreadable(Unreadable),
}

/// A file that looks like labels.
#[derive(Debug, Clone)]
pub(crate) struct LabelFile {
    pub path: PathBuf,
    pub format: Format,
}

impl Format {
    /// Returns the format of a file, if it looks like labels.
    pub(crate) fn of(path: &Path, reader: &Reader) -> Option<Self> {
        let table = || if reader.has_labels(path) { Self::Table } else { Self::UnclearTable };

        match extension_of(path).as_str() {
            "csv" | "tsv" | "jsonl" | "ndjson" => Some(table()),
            "parquet" => Some(Self::Parquet),
            "npz" => arrays::may_hold_pictures(path).then_some(Self::Arrays),
            "tar" if webdataset::is_shard(path) => Some(Self::WebDataset),
            "yaml" | "yml" => yolo_config::is_config(&start_of(path)).then_some(Self::YoloConfig),
            "json" => Self::of_json(path, reader),
            "xml" => Self::of_xml(&start_of(path)),
            "txt" | "lst" | "list" => Self::of_text(path, reader),
            _ => Unreadable::of(path).map(Self::Unreadable),
        }
    }

    fn of_json(path: &Path, reader: &Reader) -> Option<Self> {
        let start = start_of(path);
        if coco::is_coco(path) {
            Some(Self::Coco)
        } else if start.contains("\"shapes\"") {
            Some(Self::Unreadable(Unreadable::Markup))
        } else if reader.has_labels(path) {
            Some(Self::Table)
        } else {
            // Reading it as a table will say whether it is damaged, or which columns it has.
            mentions_labelled_pictures(&start).then_some(Self::UnclearTable)
        }
    }

    fn of_xml(start: &str) -> Option<Self> {
        match xml::root_name(start).as_deref() {
            Some("annotation") => Some(Self::Voc),
            Some("annotations") => Some(Self::Cvat),
            _ => mentions_labelled_pictures(start).then_some(Self::Unreadable(Unreadable::Markup)),
        }
    }

    fn of_text(path: &Path, reader: &Reader) -> Option<Self> {
        let start = start_of(path);
        if lists::is_list(&start) {
            Some(Self::List)
        } else if yolo::is_file_of_boxes(&start) {
            Some(Self::YoloBoxes)
        } else {
            let is_table = !lists::has_measurements(&start) && reader.has_labels(path);
            is_table.then_some(Self::Table)
        }
    }

    /// Returns whether a dataset in this format consists of many files, which are read together.
    pub(crate) fn is_collective(self) -> bool {
        matches!(self, Self::Parquet | Self::WebDataset | Self::Voc | Self::YoloBoxes)
    }
}

/// Lists the files of an inventory that look like labels.
pub(crate) fn label_files(inventory: &Inventory, reader: &Reader) -> Vec<LabelFile> {
    let is_unrelated = |file: &PathBuf| {
        let name = letters_of(&file.with_extension(""));
        // The labels in a competition's sample submission are made up.
        UNRELATED_NAMES.contains(&name.as_str()) || name.contains("submission")
    };
    let files = inventory.other_files.iter().filter(|file| !is_unrelated(file));

    let mut found = Vec::new();
    for mut alike in
        files.into_group_map_by(|file| (file.parent(), extension_of(file))).into_values()
    {
        // COCO's captions and key points take long to parse, and hold no classes.
        let is_instances = |file: &&PathBuf| name_of(file).starts_with("instances_");
        if alike.iter().any(is_instances) {
            alike.retain(is_instances);
        }

        let recognise = |path: &&PathBuf| {
            Some(LabelFile { format: Format::of(path, reader)?, path: path.to_path_buf() })
        };
        // Of a file for each picture, a sample is enough. A list among them has a name of letters.
        let is_sampled = |index: usize, path: &Path| {
            let has_number = || name_of(path).contains(|c: char| c.is_ascii_digit());
            index.is_multiple_of(alike.len().div_ceil(MAX_SEPARATE_FILES)) || !has_number()
        };
        let sample = alike.iter().enumerate().filter(|(index, path)| is_sampled(*index, path));
        found.extend(sample.filter_map(|(_, path)| recognise(path)));
    }

    // Any file of numbers looks like boxes, so it counts only if a picture has its name.
    if found.iter().any(|file| file.format == Format::YoloBoxes) {
        let stems: HashSet<_> = inventory.pictures.iter().map(|it| it.file_stem()).collect();
        found.retain(|it| it.format != Format::YoloBoxes || stems.contains(&it.path.file_stem()));
    }

    // A table with the same titles as a clear one is another split of the same data.
    let titles_of = |file: &LabelFile| start_of(&file.path).lines().next().map(String::from);
    let clear =
        found.iter().filter(|it| it.format == Format::Table && extension_of(&it.path) != "json");
    let clear_titles: HashSet<String> = clear.filter_map(titles_of).collect();
    for file in found.iter_mut().filter(|it| it.format == Format::UnclearTable) {
        let is_split = SplitKind::in_path(&file.path, &inventory.root).is_some();
        let has_answers = || reader.has_answers(&file.path);
        if is_split && titles_of(file).is_some_and(|it| clear_titles.contains(&it)) && has_answers()
        {
            file.format = Format::Table;
        }
    }

    found.sort_by(|a, b| a.path.cmp(&b.path));
    found
}

/// Returns the start of a file, as far as it can be read as text. Text in another encoding must be
/// recognised too, so that reading it can name that as the cause.
fn start_of(path: &Path) -> String {
    let bytes = read_start(path, START_BYTES).unwrap_or_default();
    String::from_utf8_lossy(&bytes).replace(['\0', '\u{feff}', '\u{fffd}'], "")
}

fn mentions_labelled_pictures(text: &str) -> bool {
    let mut words = text.split(['"', '\'', '<', '>']);
    let lowercase = text.to_lowercase();
    words.any(|word| has_picture_extension(Path::new(word)))
        && LABEL_WORDS.iter().any(|word| lowercase.contains(word))
}
