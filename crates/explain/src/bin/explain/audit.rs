use std::io::{self, Write};

use explain::{Context, Edits, Relabel, Run, shell_word};

use crate::arguments::{AuditArguments, FixArguments};
use crate::commands::{Failure, where_to_look};
use crate::progress::say;

pub fn audit(
    AuditArguments { folder, json }: &AuditArguments,
    context: &Context,
) -> Result<(), Failure> {
    let audit = Run::open(folder, context)?.audit(context)?;
    audit.warnings.iter().for_each(|warning| say(&format!("warning: {warning}")));
    if *json {
        return Ok(writeln!(
            io::stdout(),
            "{}",
            serde_json::to_string(&audit).map_err(io::Error::from)?
        )?);
    }
    let run = shell_word(folder);
    Ok(writeln!(
        io::stdout(),
        "{audit}\n\nSee them: explain serve {run}, under Audit\nIgnore a mark: explain fix {run} --ignore ID --out DIR"
    )?)
}

pub fn fix(arguments: FixArguments, context: &Context) -> Result<(), Failure> {
    let FixArguments { folder, ignore, ban, add, relabel, leave_out, out } = arguments;
    let mut edits = Edits::default();
    (edits.ignore, edits.exclude, edits.add, edits.leave_out) = (ignore, ban, add, leave_out);
    for [image, label] in relabel.as_chunks().0 {
        let mut own = Relabel::default();
        (own.image, own.label) = (image.clone(), label.clone());
        edits.relabel.push(own);
    }
    let run = Run::open(&folder, context)?;
    run.check_folder_for_fix(&out)?;
    let fixed = run.fix(&edits, context)?;
    let (report, before) = (fixed.save(&out)?, 100.0 * run.metrics().accuracy);
    Ok(writeln!(
        io::stdout(),
        "{}\n\nBefore this fix, the accuracy was {before:.1}%.\n{}",
        fixed.summary(),
        where_to_look(&out, &report)
    )?)
}
