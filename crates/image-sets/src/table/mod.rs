//! Reads labels that come as a table, as spreadsheets, labelling tools and hubs save them.
//!
//! A file is parsed into `records`, whose `columns` are identified. Each record then gives one row.

mod class_names;
mod columns;
mod findings;
mod json;
mod label_studio;
mod listing;
mod params;
mod record;
mod records;
mod rows;
mod separators;
mod suggestion;

pub use self::class_names::{means_no_label, why_not_class_names};
pub(crate) use self::json::add_json_fields;
pub(crate) use self::record::{Field, Fields, PLACE_TITLE, SPLIT_TITLE};
