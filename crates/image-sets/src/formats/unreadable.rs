//! The kinds of file that may well hold a dataset's labels, but that this program does not read.

use std::path::Path;

use crate::entries::letters_of;
use crate::walk::extension_of;

/// An array or a pickle holds labels only if its name says so.
const LABEL_WORDS: [&str; 7] = ["label", "anno", "target", "class", "truth", "ytrain", "ytest"];

/// Why a file cannot be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Unreadable {
    Spreadsheet,
    /// It is JSON or XML of an unknown tool.
    Markup,
    /// It is an array or an object that another program saved.
    Data,
    /// It is a class's number from a WebDataset shard that was unpacked.
    LooseSample,
    /// It holds pictures and labels in a form that only one library reads.
    Records,
    Archive,
}

impl Unreadable {
    /// Recognises such a file by its name.
    pub(crate) fn of(path: &Path) -> Option<Self> {
        let says_labels = || LABEL_WORDS.iter().any(|word| letters_of(path).contains(word));

        match extension_of(path).as_str() {
            "xlsx" | "xlsm" | "xls" | "ods" | "numbers" => Some(Self::Spreadsheet),
            "mat" | "npy" | "pkl" | "pickle" | "pt" | "h5" | "hdf5" if says_labels() => {
                Some(Self::Data)
            }
            "cls" => Some(Self::LooseSample),
            "tfrecord" | "tfrecords" | "tfrec" | "arrow" | "mdb" | "h5" | "hdf5" => {
                Some(Self::Records)
            }
            "zip" | "tar" | "gz" | "tgz" | "7z" | "rar" | "xz" | "bz2" | "zst" => {
                Some(Self::Archive)
            }
            _ => None,
        }
    }

    /// Returns whether such a file would hold pictures. Beside pictures, it is only their source.
    pub(crate) fn holds_pictures(self) -> bool {
        matches!(self, Self::Records | Self::Archive)
    }

    /// Gives the cause and the next step.
    pub(crate) fn problem(self) -> &'static str {
        match self {
            Self::Spreadsheet => {
                "it may hold the labels, but spreadsheets are not read; save it as CSV in UTF-8 \
                 beside the pictures"
            }
            Self::Markup => {
                "it seems to hold labels, in a format that is not read; export them as CSV, COCO, \
                 Pascal VOC or YOLO"
            }
            Self::Data => {
                "it seems to hold labels, in a format that is not read; write them as CSV, with \
                 the columns path and label"
            }
            Self::LooseSample => {
                "it is from a WebDataset shard that was compressed or unpacked; name the shard as \
                 a plain .tar file, which gunzip makes of a .tar.gz"
            }
            Self::Records => {
                "pictures in this format are not read; save the dataset as Parquet, or as a folder \
                 for each class"
            }
            Self::Archive => {
                "only zip, tar and tar.gz archives are read; unpack it, and name its folder"
            }
        }
    }
}
