//! The headings under which `--help` lists the options of more than one command.

/// What a command reads.
pub const INPUT: &str = "Input";
/// What a command prints or writes.
pub const OUTPUT: &str = "Output";
/// How a folder or a table of labelled pictures is read.
pub const READING: &str = "Reading the pictures and labels";
/// How the pictures are divided between training and testing.
pub const SPLITTING: &str = "Splitting into training and test sets";
/// The options of [`explain::Cautions`].
pub const CAUTION: &str = "Uncertain predictions";
