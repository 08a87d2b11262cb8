//! `explain audit`, which looks for shortcuts, wrong labels and near-copies.

use std::io;
use std::path::PathBuf;

use clap::Args;
use explain::{Context, Run, shell_word};

use crate::failure::Failure;
use crate::terminal::{print, say};

/// The arguments of `explain audit`.
#[derive(Args)]
pub struct AuditArguments {
    /// The folder of the run to audit
    #[arg(value_name = "RUN")]
    folder: PathBuf,

    /// Check the surroundings of this thing, such as "a bird"
    ///
    /// The default is the run's own subject. The model is not changed.
    #[arg(long, value_name = "WORDS", verbatim_doc_comment)]
    subject: Option<String>,

    /// Print every finding as JSON, instead of a summary
    #[arg(long)]
    json: bool,
}

/// Audits a run, and prints the findings.
pub fn audit(arguments: &AuditArguments, context: &Context) -> Result<(), Failure> {
    let run = Run::open(&arguments.folder, context)?;
    let audit = match &arguments.subject {
        Some(subject) => run.audit_with_subject(subject, context)?,
        None => run.audit(context)?,
    };

    for warning in &audit.warnings {
        say(&format!("warning: {warning}"));
    }

    if arguments.json {
        return print(serde_json::to_string(&audit).map_err(io::Error::from)?);
    }

    let folder = shell_word(&arguments.folder);
    print(audit)?;
    print(format!("To see these pictures, open the Audit page of: explain serve {folder}"))?;
    print(format!("To ignore a mark or a trait: explain fix {folder} --ignore ID --out DIR"))
}
