//! Checks that the keys of the `[data]` section suit its kind, and agree with each other.

use super::data::{DataConfig, DataKind};

/// Fails with `problem` unless the condition holds.
pub(super) fn require(holds: bool, problem: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(problem.into()) }
}

/// Returns the first problem with the section, if it has one.
pub(super) fn check_data(data: &DataConfig) -> Result<(), String> {
    let Some(kind) = data.kind else {
        return Err(
            "data.kind is missing; add a [data] section with a kind such as \"folder\"".into()
        );
    };

    check_paths(data, kind)?;
    if kind == DataKind::Npy {
        check_splits_of_embeddings(data)?;
    }
    check_groups_and_folds(data, kind)?;
    check_reading(data, kind)?;

    let has_empty_limit = data.train_limit == Some(0) || data.test_limit == Some(0);
    require(!has_empty_limit, "a limit must be at least 1")
}

/// Checks that the paths which this kind of data needs are given, and none that it cannot use.
fn check_paths(data: &DataConfig, kind: DataKind) -> Result<(), String> {
    for (key, path) in data.clone().paths() {
        if path.is_none() && is_needed(key, kind, data) {
            return Err(format!("data.{key} is missing; this kind of data needs it"));
        }
        if path.is_some() && !is_allowed(key, kind) {
            return Err(format!("data.{key} does not apply to this kind of data; remove it"));
        }
    }
    Ok(())
}

fn is_needed(key: &str, kind: DataKind, data: &DataConfig) -> bool {
    let is_cross_validated = data.folds.is_some() || data.train_folds.is_some();

    match (kind, key) {
        (DataKind::Folder | DataKind::Csv | DataKind::Annotated, "train") => true,
        (DataKind::Npy, "train" | "train_labels" | "classes") => true,
        // Cross-validation tests on the training rows, so it can do without a test split.
        (DataKind::Npy, "test" | "test_labels") => !is_cross_validated,
        _ => false,
    }
}

fn is_allowed(key: &str, kind: DataKind) -> bool {
    match kind {
        DataKind::Npy => !matches!(key, "root" | "validation"),
        DataKind::Folder => matches!(key, "train" | "validation" | "test" | "names"),
        DataKind::Csv | DataKind::Annotated => {
            matches!(key, "train" | "validation" | "test" | "names" | "root")
        }
        // The other kinds are the named datasets.
        _ => matches!(key, "root" | "names"),
    }
}

/// Checks that embeddings describe their test split as they do their training split, or have none.
fn check_splits_of_embeddings(data: &DataConfig) -> Result<(), String> {
    require(
        data.test.is_some() == data.test_labels.is_some(),
        "data.test and data.test_labels go together; give both, or neither",
    )?;
    if data.test.is_none() {
        return check_no_test_keys(data);
    }

    require(
        data.train_folds.is_none(),
        "data.train_folds cannot be used with a test split, because cross-validation tests on the \
         training rows; remove it, or remove data.test and the other test keys",
    )?;

    for (name, train, test) in [
        ("regions", &data.train_regions, &data.test_regions),
        ("groups", &data.train_groups, &data.test_groups),
        ("columns", &data.train_columns, &data.test_columns),
    ] {
        if train.is_some() != test.is_some() {
            return Err(format!("data.train_{name} and data.test_{name} go together; give both"));
        }
    }
    Ok(())
}

/// Refuses the keys that describe a test split, for embeddings that have none.
fn check_no_test_keys(data: &DataConfig) -> Result<(), String> {
    for (key, is_given) in [
        ("test_regions", data.test_regions.is_some()),
        ("test_pictures", data.test_pictures.is_some()),
        ("test_groups", data.test_groups.is_some()),
        ("test_columns", data.test_columns.is_some()),
        ("test_limit", data.test_limit.is_some()),
    ] {
        if is_given {
            return Err(format!(
                "data.{key} is given, but there is no test split; remove it, or give data.test and \
                 data.test_labels"
            ));
        }
    }
    Ok(())
}

fn check_groups_and_folds(data: &DataConfig, kind: DataKind) -> Result<(), String> {
    require(
        data.group.is_none() || data.group_pattern.is_none(),
        "data.group and data.group_pattern both give the groups; keep one",
    )?;

    if kind == DataKind::Npy {
        require(
            data.group.is_none() && data.group_pattern.is_none(),
            "embeddings take their groups from data.train_groups and data.test_groups",
        )?;
    }

    require(
        data.folds.is_none_or(|folds| (2..=100).contains(&folds)),
        "data.folds must be from 2 to 100",
    )
}

/// Checks the keys that say how to read pictures, tables and folders.
fn check_reading(data: &DataConfig, kind: DataKind) -> Result<(), String> {
    if let Some(tones) = data.tones() {
        let is_above_black = |white: f32| white > tones.black && (white - tones.black).is_finite();
        require(
            tones.white.is_some_and(is_above_black),
            "data.white must be given and be above data.black, which is 0 by default; for pictures \
             of 12 bits, set it to 4095",
        )?;
    }

    let names_columns = data.image_column.is_some()
        || data.label_column.is_some()
        || !data.label_columns.is_empty()
        || data.split_column.is_some();
    require(
        !names_columns || matches!(kind, DataKind::Csv | DataKind::Annotated),
        "columns are named, but the data is not read from a table; give --images the table",
    )?;

    let is_own_data = matches!(kind, DataKind::Folder | DataKind::Csv | DataKind::Annotated);
    image_sets::LabelValues::parse(&data.label_values)?;
    require(
        data.label_values.is_empty() || is_own_data,
        "data.label_values applies only to folders and tables; remove it",
    )?;
    require(
        data.exclude.is_empty() || is_own_data,
        "data.exclude applies only to folders and tables; remove it",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks embeddings that have the keys in `extra`, beside those that all embeddings need.
    fn check_embeddings(extra: &[&str]) -> Result<(), String> {
        let mut text = String::from("kind = 'npy'\n");
        for &key in ["train", "train_labels", "classes"].iter().chain(extra) {
            let value = if key == "folds" { "5" } else { "'file'" };
            text.push_str(&format!("{key} = {value}\n"));
        }
        check_data(&toml::from_str(&text).unwrap())
    }

    #[test]
    fn cross_validated_embeddings_need_no_test_split() {
        assert_eq!(check_embeddings(&["folds"]), Ok(()));
        assert_eq!(check_embeddings(&["folds", "test", "test_labels"]), Ok(()));
        assert_eq!(check_embeddings(&["train_folds", "train_groups", "train_columns"]), Ok(()));
    }

    #[test]
    fn test_keys_of_embeddings_must_agree_with_their_split() {
        let refusals: [(&[&str], &str); 5] = [
            (&[], "data.test is missing"),
            (&["folds", "test"], "data.test and data.test_labels go together"),
            (&["train_folds", "train_groups", "test_groups"], "there is no test split"),
            (&["train_folds", "test", "test_labels"], "data.train_folds cannot be used"),
            (&["test", "test_labels", "train_columns"], "data.test_columns go together"),
        ];

        for (keys, expected) in refusals {
            let problem = check_embeddings(keys).unwrap_err();
            assert!(problem.contains(expected), "{keys:?}: {problem}");
        }
    }

    #[test]
    fn keys_that_older_configs_lack_are_not_hashed_when_unset() {
        let hashed = serde_json::to_value(DataConfig::default()).unwrap();
        for key in ["train_folds", "train_columns", "test_columns"] {
            assert!(hashed.get(key).is_none(), "{key}");
        }
    }
}
