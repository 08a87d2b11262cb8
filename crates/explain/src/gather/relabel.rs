//! Gives training pictures other labels, or leaves them out, after the split is drawn.

use super::data::Data;
use crate::{Config, Context, Error};

pub(super) fn relabel(data: &mut Data, config: &Config, context: &Context) -> Result<(), Error> {
    let fixes = &config.fixes;
    if fixes.relabel.is_empty() && fixes.leave_out.is_empty() {
        return Ok(());
    }
    let known = data.train.rows_by_name();
    for image in
        fixes.relabel.keys().chain(&fixes.leave_out).filter(|image| !known.contains_key(*image))
    {
        context.warn(&format!(
            "the fix for {image} is not used, since that is not a training picture any more"
        ));
    }
    for row in 0..data.train.labels.len() {
        let Some(class) = fixes.relabel.get(&data.train.name(row)) else { continue };
        let unknown = || {
            Error::Config(format!(
                "fixes.relabel names \"{class}\", which is not a class; check its spelling"
            ))
        };
        data.train.labels[row] =
            data.classes.names.iter().position(|name| name == class).ok_or_else(unknown)?;
    }
    let gone = std::collections::HashSet::<&String>::from_iter(&fixes.leave_out);
    data.train = data.train.subset(&Vec::from_iter(
        (0..data.train.labels.len()).filter(|&row| !gone.contains(&data.train.name(row))),
    ));
    let left_out = known.len().saturating_sub(data.train.labels.len());
    if left_out > 0 {
        data.description += &format!(", less {left_out} left out");
    }
    for group in data.copies.iter_mut().flatten() {
        group.retain(|name| !(gone.contains(name) && known.contains_key(name)));
    }
    data.copies.iter_mut().for_each(|groups| groups.retain(|group| group.len() > 1));
    data.classes.check_trained(&data.train.labels, config)
}
