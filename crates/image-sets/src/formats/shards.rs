//! What the formats share whose rows are spread over several files.

use std::path::{Path, PathBuf};

use crate::splits::SplitKind;
use crate::table::{Field, Fields, SPLIT_TITLE};

/// Returns the folder of the dataset that a shard belongs to, which lies above any split's folder.
pub(crate) fn collection_of(shard: &Path, root: &Path) -> PathBuf {
    let mut folders = shard.ancestors().skip(1);
    let is_collection = |folder: &&Path| *folder == root || SplitKind::in_name(folder).is_none();
    folders.find(is_collection).unwrap_or(root).into()
}

/// Joins the rows of the shards in `folder`, each with the split that its shard's path names.
///
/// If some are for training, a shard of no known split is left out. Hubs use such names as
/// `extra` and `unsupervised` for those.
pub(super) fn read_shards<E>(
    shards: &[PathBuf],
    folder: &Path,
    notes: &mut Vec<String>,
    mut read: impl FnMut(&Path) -> Result<Vec<Fields>, E>,
) -> Result<Vec<Fields>, E> {
    let split_of = |shard: &Path| SplitKind::in_path(shard, folder);
    let has_training = shards.iter().any(|shard| split_of(shard) == Some(SplitKind::Train));
    let has_splits = shards.iter().any(|shard| split_of(shard) != split_of(&shards[0]));

    let mut all = Vec::new();
    for shard in shards {
        if has_training && split_of(shard).is_none() {
            notes.push(format!("{} is in no known split, and is left out", shard.display()));
            continue;
        }

        let split = split_of(shard).unwrap_or(SplitKind::Train);
        for mut fields in read(shard)? {
            if has_splits {
                fields.insert(SPLIT_TITLE.into(), Field::Text(split.name().into()));
            }
            all.push(fields);
        }
    }
    Ok(all)
}
