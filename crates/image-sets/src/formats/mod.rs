//! A small reader for each form in which labels come. All of them give the same rows.

mod arrays;
mod class_folders;
mod class_names;
mod coco;
mod cvat;
mod lists;
mod parquet;
mod parquet_columns;
mod parts;
mod reading;
mod recognition;
mod shards;
mod unreadable;
mod voc;
mod webdataset;
mod xml;
mod yolo;
mod yolo_config;

pub(crate) use self::reading::picture_root;
pub(crate) use self::recognition::{Format, LabelFile, label_files};
pub(crate) use self::shards::collection_of;
pub(crate) use self::unreadable::Unreadable;
pub(crate) use self::webdataset::is_shard;
