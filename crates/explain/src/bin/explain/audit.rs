//! `explain audit` and `explain fix`.

use std::io::{self, Write};

use explain::{Context, Destination, Edits, Relabel, Run, shell_word};

use crate::arguments::{AuditArguments, FixArguments};
use crate::commands::{Failure, where_to_look};
use crate::progress::say;

pub fn audit(
    AuditArguments { folder, json }: &AuditArguments,
    context: &Context,
) -> Result<(), Failure> {
    let (audit, run) = (Run::open(folder, context)?.audit(context)?, shell_word(folder));
    audit.warnings.iter().for_each(|warning| say(&format!("warning: {warning}")));
    let text = match json {
        true => serde_json::to_string(&audit).map_err(io::Error::from)?,
        false => format!(
            "{audit}\nSee them: explain serve {run}, under Audit\nIgnore a mark: explain fix {run} --ignore ID --out DIR"
        ),
    };
    Ok(writeln!(io::stdout(), "{text}")?)
}

pub fn fix(arguments: FixArguments, context: &Context) -> Result<(), Failure> {
    let FixArguments { folder, ignore, ban, add, relabel, leave_out, out } = arguments;
    let pair =
        |[image, label]: &[String; 2]| Relabel { image: image.clone(), label: label.clone() };
    let relabel = relabel.as_chunks().0.iter().map(pair).collect();
    let edits = Edits { ignore, exclude: ban, add, relabel, leave_out, ..Edits::default() };
    let (run, destination) = (Run::open(&folder, context)?, Destination::Named(out));
    let fixed = run.fix(&edits, &destination, context)?;
    let (lines, before) =
        (where_to_look(&fixed.save_to(&destination)?), 100.0 * run.metrics().measures.accuracy);
    let before = format!("Before this fix, the accuracy was {before:.1}%.");
    Ok(writeln!(io::stdout(), "{}\n\n{before}\n{lines}", fixed.summary())?)
}
