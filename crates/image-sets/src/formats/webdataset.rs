//! Reads WebDataset's shards. A shard is a tar file in which the files of one sample follow each
//! other, and share the part of their name before its first dot.

use std::collections::HashSet;
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::class_names::with_names_nearby;
use super::shards::read_shards;
use super::yolo::is_file_of_boxes;
use crate::containers::path_inside;
use crate::containers::shard::{Member, visit_members};
use crate::rows::Rows;
use crate::table::{Field, Fields, PLACE_TITLE, add_json_fields};
use crate::walk::has_picture_extension;
use crate::{Error, Reader};

/// A member with one of these endings holds its sample's class.
const CLASS_ENDINGS: [&str; 4] = ["cls", "cls2", "class", "label"];
/// A label or a description takes at most this many bytes.
const MAX_FIELD_BYTES: u64 = 1 << 20;
/// A shard is recognised by this many members.
const SAMPLED_MEMBERS: usize = 8;

/// Splits a member's name into its sample's key and its ending in lower case.
fn key_and_ending(name: &str) -> (&str, String) {
    let file_start = name.rfind('/').map_or(0, |slash| slash + 1);
    match name[file_start..].split_once('.') {
        Some((stem, ending)) => (&name[..file_start + stem.len()], ending.to_lowercase()),
        None => (name, String::new()),
    }
}

fn is_field(ending: &str) -> bool {
    CLASS_ENDINGS.contains(&ending) || ending == "json" || ending == "txt"
}

/// Returns whether a tar file starts with a picture that has a class, a text or JSON beside it.
pub(crate) fn is_shard(path: &Path) -> bool {
    let mut names = Vec::new();
    // Damage further on is reported when the shard is read.
    let _ = visit_members(path, |member| {
        // A text beside a picture is its label, unless it is YOLO's file of boxes.
        let is_text = key_and_ending(&member.name).1 == "txt";
        let text = if is_text {
            io::read_to_string(member.content.take(MAX_FIELD_BYTES))?
        } else {
            String::new()
        };
        let is_boxes = is_text && (text.trim().is_empty() || is_file_of_boxes(&text));
        names.push(if is_boxes { String::new() } else { member.name });
        Ok(if names.len() < SAMPLED_MEMBERS {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        })
    });

    let has_label = |picture: &String| {
        names
            .iter()
            .map(|name| key_and_ending(name))
            .any(|(key, ending)| key == key_and_ending(picture).0 && (is_field(&ending)))
    };
    names.iter().any(|name| has_picture_extension(Path::new(name)) && has_label(name))
}

/// Reads the shards of one dataset. `source` is their folder, or the only one of them.
pub(super) fn read(shards: &[PathBuf], source: &Path, reader: &Reader) -> Result<Rows, Error> {
    let mut notes = Vec::new();
    let mut samples = read_shards(shards, source, &mut notes, |shard| {
        read_samples(shard).map_err(|cause| {
            Error::layout(shard, format!("it is not a whole shard ({cause}); fetch it again"))
        })
    })?;

    let without_picture = samples.extract_if(.., |it| !it.contains_key(PLACE_TITLE)).count();
    if without_picture > 0 {
        notes.push(format!("{without_picture} samples have no picture, and are left out"));
    }

    let has_title = |title: &&str| samples.first().is_some_and(|first| first.contains_key(*title));
    let likely_label = CLASS_ENDINGS.into_iter().find(has_title).map(String::from);
    let mut rows = reader.read_fields(samples, likely_label, source, source)?;
    rows.notes.extend(notes);
    with_names_nearby(rows)
}

fn read_samples(shard: &Path) -> io::Result<Vec<Fields>> {
    let mut samples: Vec<Fields> = Vec::new();
    let mut keys = HashSet::new();
    let mut last_key = None;

    visit_members(shard, |member| {
        let key = key_and_ending(&member.name).0.to_owned();
        if last_key.as_ref() != Some(&key) {
            if !keys.insert(key.clone()) {
                return Err(io::Error::other(format!(
                    "the files of {key} do not follow each other"
                )));
            }
            samples.push(Fields::new());
            last_key = Some(key);
        }

        if let Some(sample) = samples.last_mut() {
            add_member(member, shard, sample)?;
        }
        Ok(ControlFlow::Continue(()))
    })?;
    Ok(samples)
}

fn add_member(member: Member, shard: &Path, sample: &mut Fields) -> io::Result<()> {
    let (_, ending) = key_and_ending(&member.name);
    if has_picture_extension(Path::new(&member.name)) {
        // A longer ending, such as `seg.png`, is of a mask or of another view.
        if !ending.contains('.') || !sample.contains_key(PLACE_TITLE) {
            sample.insert(PLACE_TITLE.into(), Field::Text(path_inside(shard, &member.name)));
        }
        return Ok(());
    }
    if !is_field(&ending) {
        return Ok(());
    }

    let text = io::read_to_string(member.content.take(MAX_FIELD_BYTES))?;
    let text = text.trim_start_matches('\u{feff}').trim();
    if ending == "json" {
        add_json_fields(&ending, &serde_json::from_str(text)?, sample);
    } else {
        sample.insert(ending, Field::Text(text.into()));
    }
    Ok(())
}
